// An eighth of the drawn divisors are 0.
// RUN: ebb-run %s --outputs=/dev/null,/dev/null,%t.npy
// RUN: %python -c "import sys; data = open(sys.argv[1], 'rb').read()[-256:]; \
// RUN:   assert set(memoryview(data).cast('i')) == {-2**31, 2**30}" %t.npy

!t = tensor<64xi32>
func.func @main(%x: !t, %y: !t, %z: tensor<64xi1>) -> (!t, !t, !t) {
  %mapped = arith.remui %x, %y : !t
  %nested = linalg.map ins(%x, %y : !t, !t) outs(%x : !t)
      (%a: i32, %b: i32, %unused: i32) {
    %isLarger = arith.cmpi sgt, %a, %b : i32
    %quotient = scf.if %isLarger -> i32 {
      %0 = arith.floordivsi %a, %b : i32
      scf.yield %0 : i32
    } else {
      scf.yield %a : i32
    }
    linalg.yield %quotient : i32
  }
  %least = arith.constant dense<-2147483648> : !t
  %minusOne = arith.constant dense<-1> : !t
  %minusTwo = arith.constant dense<-2> : !t
  %divisor = arith.select %z, %minusOne, %minusTwo : tensor<64xi1>, !t
  %overflow = arith.divsi %least, %divisor : !t
  return %mapped, %nested, %overflow : !t, !t, !t
}

// A loop that stacks two values for each of its 101 trips, and one that reads
// them in reverse. Integers make the printed sum exact.
!t = tensor<256xi32>
!stack = tensor<101x256xi32>

func.func @step(%x: !t, %w: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %c101 = arith.constant 101 : index
  %empty = tensor.empty() : !t
  %none = tensor.empty() : !stack
  %h:3 = scf.for %i = %c0 to %c101 step %c1 iter_args(%h = %x, %as = %none, %bs = %none) -> (!t, !stack, !stack) {
    %a = linalg.mul ins(%h, %w : !t, !t) outs(%empty : !t) -> !t
    %b = linalg.add ins(%a, %x : !t, !t) outs(%empty : !t) -> !t
    %next = linalg.sub ins(%b, %w : !t, !t) outs(%h : !t) -> !t
    %as1 = tensor.insert_slice %a into %as[%i, 0] [1, 256] [1, 1] : !t into !stack
    %bs1 = tensor.insert_slice %b into %bs[%i, 0] [1, 256] [1, 1] : !t into !stack
    scf.yield %next, %as1, %bs1 : !t, !stack, !stack
  }
  %g = scf.for %j = %c0 to %c101 step %c1 iter_args(%g = %h#0) -> !t {
    %i = arith.subi %c100, %j : index
    %a = tensor.extract_slice %h#1[%i, 0] [1, 256] [1, 1] : !stack to !t
    %b = tensor.extract_slice %h#2[%i, 0] [1, 256] [1, 1] : !stack to !t
    %scaled = linalg.mul ins(%g, %w : !t, !t) outs(%empty : !t) -> !t
    %product = linalg.mul ins(%a, %b : !t, !t) outs(%empty : !t) -> !t
    %next = linalg.add ins(%scaled, %product : !t, !t) outs(%g : !t) -> !t
    scf.yield %next : !t
  }
  return %g : !t
}

func.func @main() {
  %x = tensor.generate {
  ^bb0(%i: index):
    %value = arith.index_cast %i : index to i32
    tensor.yield %value : i32
  } : !t
  // An odd multiplier loses no bits, so every trip shows in the sum.
  %w = arith.constant dense<1103515245> : !t
  %g = call @step(%x, %w) : (!t, !t) -> !t
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.dot ins(%g, %x : !t, !t) outs(%zero : tensor<i32>) -> tensor<i32>
  %value = tensor.extract %sum[] : tensor<i32>
  vector.print %value : i32
  return
}

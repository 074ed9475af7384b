// A fit must see what happens inside the computations that an op runs.

// RUN: split-file %s %t

// The second call could free %early by running first, but both callees print.
// RUN: ebb-opt %t/effects.mlir --ebb-fit=budget=min 2>&1 | FileCheck %s --check-prefix=KEPT
// KEPT: peak 8.01 KiB (budget min
// KEPT-NEXT: no lower peak was found
// RUN: sed 's/has_side_effect = true//' %t/effects.mlir | ebb-opt --ebb-fit=budget=min 2>&1 | FileCheck %s --check-prefix=MOVED
// MOVED: peak 4.01 KiB

// The loop's body reads %captured, so that is alive beside the body's own buffers.
// RUN: not ebb-opt %t/captured.mlir --ebb-fit="budget=15KiB target=ebb" 2>&1 | FileCheck %s --check-prefix=ALIVE
// ALIVE: the least peak found is 16.00 KiB
// RUN: ebb-run %t/captured.mlir

//--- effects.mlir
!s = tensor<f32>
!t = tensor<32x32xf32>
func.func private @first() -> !t attributes {no_inline} {
  %0 = stablehlo.custom_call @make() {has_side_effect = true} : () -> !t
  return %0 : !t
}
func.func private @second(%x: !t) -> !s attributes {no_inline} {
  %0 = stablehlo.custom_call @take(%x) {has_side_effect = true} : (!t) -> !s
  return %0 : !s
}
func.func @main() -> !s {
  %early = stablehlo.custom_call @once() : () -> !t
  %0 = call @first() : () -> !t
  %1 = call @second(%early) : (!t) -> !s
  %2 = stablehlo.custom_call @last(%0, %1) : (!t, !s) -> !s
  return %2 : !s
}

//--- captured.mlir
!i = tensor<i32>
!t = tensor<32x32xf32>
func.func @main() {
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %two = stablehlo.constant dense<2> : !i
  %ones = stablehlo.constant dense<1.0> : !t
  %captured = stablehlo.dot_general %ones, %ones, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %0:2 = stablehlo.while(%n = %zero, %x = %ones) : !i, !t
  cond {
    %go = stablehlo.compare LT, %n, %two : (!i, !i) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %a = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!t, !t) -> !t
    %b = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (!t, !t) -> !t
    %c = stablehlo.divide %b, %captured : !t
    %next = stablehlo.add %n, %one : !i
    stablehlo.return %next, %c : !i, !t
  }
  // 1 becomes 2^10 in the first trip, and 2^50 in the second.
  %expected = stablehlo.constant dense<1125899906842624.0> : !t
  stablehlo.custom_call @check.expect_eq(%0#1, %expected) {has_side_effect = true} : (!t, !t) -> ()
  return
}

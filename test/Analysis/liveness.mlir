// RUN: split-file %s %t
// DEFINE: %{print} = ebb-opt -o /dev/null --ebb-print-liveness
// DEFINE: %{check} = FileCheck --match-full-lines
// RUN: %{print} %t/loop.mlir 2>&1 | %{check} %t/loop.mlir
// RUN: %{print} %t/branch.mlir 2>&1 | %{check} %t/branch.mlir
// RUN: %{print} %t/calls.mlir 2>&1 | %{check} %t/calls.mlir
// RUN: %{print} %t/donation.mlir 2>&1 | %{check} %t/donation.mlir
// RUN: %{print} %t/returned.mlir 2>&1 | %{check} %t/returned.mlir --check-prefix=SEQ
// RUN: %{print}=by=dependence %t/returned.mlir 2>&1 | %{check} %t/returned.mlir --check-prefix=DEP

//--- loop.mlir
// A start value that nothing else reads is dead in the condition, the body and
// the result. What the body captures lives for the whole loop.
!t = tensor<f32>
func.func @main(%x: !t) -> (!t, !t) {
  %start = stablehlo.abs %x {tag = "start"} : !t
  %kept = stablehlo.sine %x {tag = "kept"} : !t
  %captured = stablehlo.negate %x {tag = "captured"} : !t
  %0:2 = stablehlo.while(%c = %start, %d = %kept) : !t, !t attributes {tag = "loop"}
  cond {
    %go = stablehlo.compare LT, %c, %d {tag = "go"} : (!t, !t) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %sum = stablehlo.add %c, %captured {tag = "sum"} : !t
    %late = stablehlo.abs %d {tag = "late"} : !t
    stablehlo.return %sum, %late : !t, !t
  }
  return %0#0, %kept : !t, !t
}
// CHECK: buffer start
// CHECK-NEXT: handed over to loop
// CHECK: start interferes with: kept captured
// CHECK-NEXT: kept interferes with: start captured loop.arg0 loop.arg1 go sum late loop#0 loop#1
// CHECK-NEXT: captured interferes with: start kept loop.arg0 loop.arg1 go sum late loop#0 loop#1
// CHECK-NEXT: loop.arg0 interferes with: kept captured loop.arg1 go sum

//--- branch.mlir
!t = tensor<f32>
func.func @main(%x: !t, %p: tensor<i1>) -> !t {
  %input = stablehlo.abs %x {tag = "input"} : !t
  %0 = "stablehlo.if"(%p) ({
    %a = stablehlo.sine %input {tag = "then1"} : !t
    %b = stablehlo.sine %a {tag = "then2"} : !t
    stablehlo.return %b : !t
  }, {
    %c = stablehlo.cosine %input {tag = "else"} : !t
    stablehlo.return %c : !t
  }) {tag = "result"} : (tensor<i1>) -> !t
  return %0 : !t
}
// CHECK: input interferes with: then1 else
// CHECK-NEXT: then1 interferes with: input then2
// CHECK-NEXT: then2 interferes with: then1
// CHECK-NEXT: else interferes with: input
// CHECK-NEXT: result interferes with:

//--- calls.mlir
// An alias that comes back through a callee keeps its buffer alive.
!t = tensor<4xf32>
!m = tensor<2x2xf32>
func.func private @fold(%x: !t) -> !m {
  %scratch = stablehlo.abs %x {tag = "scratch"} : !t
  %0 = stablehlo.reshape %x {tag = "view"} : (!t) -> !m
  return %0 : !m
}
func.func @main(%x: !t) -> !m {
  %a = stablehlo.sine %x {tag = "a"} : !t
  %folded = call @fold(%a) {tag = "folded"} : (!t) -> !m
  %b = stablehlo.cosine %x {tag = "b"} : !t
  %held = stablehlo.optimization_barrier {tag = "held"} %folded : !m
  %c = stablehlo.abs %held {tag = "c"} : !m
  return %c : !m
}
// CHECK: buffer a
// CHECK-NEXT: aliases: @fold:%arg0, view, folded, held
// CHECK: scratch interferes with: a
// CHECK-NEXT: a interferes with: scratch b c
// CHECK-NEXT: b interferes with: a

//--- donation.mlir
!t = tensor<4xf32>
func.func @main(%donated: !t {tf.aliasing_output = 0 : i32}, %x: tensor<1xf32>,
                %i: tensor<i32>) -> !t {
  %0 = stablehlo.dynamic_update_slice %donated, %x, %i : (!t, tensor<1xf32>, tensor<i32>) -> !t
  return %0 : !t
}
// CHECK: buffer @main:%arg0
// CHECK: buffer @main:%arg1, resident
// CHECK: @main:%arg0 interferes with: @main:%arg1 @main:%arg2
// CHECK: @main:%0 interferes with: @main:%arg1 @main:%arg2

//--- returned.mlir
// A returned value outlives ops that are written after it.
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %a = stablehlo.sine %x {tag = "returned"} : !t
  %b = stablehlo.cosine %x {tag = "unused1"} : !t
  %c = stablehlo.abs %x {tag = "unused2"} : !t
  return %a : !t
}
// SEQ: returned interferes with: unused1 unused2
// SEQ-NEXT: unused1 interferes with: returned
// DEP: unused1 interferes with: returned unused2

// RUN: split-file %s %t
// DEFINE: %{print} = ebb-opt -o /dev/null --ebb-print-ordering
// RUN: %{print} %t/callees.mlir 2>&1 | FileCheck %t/callees.mlir --check-prefixes=CHECK,SEQ
// RUN: %{print}=by=dependence %t/callees.mlir 2>&1 | FileCheck %t/callees.mlir --check-prefixes=CHECK,DEP
// RUN: %{print} %t/twice.mlir 2>&1 | FileCheck %t/twice.mlir
// RUN: %{print}=by=dependence %t/control.mlir 2>&1 | FileCheck %t/control.mlir
// RUN: %{print}=by=dependence %t/effects.mlir 2>&1 | FileCheck %t/effects.mlir
// RUN: %{print} %t/contexts.mlir 2>&1 | FileCheck %t/contexts.mlir

//--- callees.mlir
// Ops in different callees, and in nested ones, stand as their call sites do.
!t = tensor<4xf32>
func.func private @inner(%x: !t) -> !t {
  %0 = stablehlo.sine %x {tag = "a_inner"} : !t
  return %0 : !t
}
func.func private @outer(%x: !t) -> !t {
  %0 = call @inner(%x) : (!t) -> !t
  %1 = stablehlo.cosine %0 {tag = "b_outer"} : !t
  return %1 : !t
}
func.func private @apart(%x: !t) -> !t {
  %0 = stablehlo.tanh %x {tag = "c_apart"} : !t
  return %0 : !t
}
func.func private @reader(%x: !t) -> !t {
  %0 = stablehlo.abs %x {tag = "d_reader"} : !t
  return %0 : !t
}
func.func @main(%x: !t) -> !t {
  %0 = call @outer(%x) {tag = "e_call"} : (!t) -> !t
  %1 = call @apart(%x) : (!t) -> !t
  %2 = call @reader(%0) : (!t) -> !t
  return {tag = "f_return"} %2 : !t
}
// CHECK: a_inner before b_outer
// SEQ-NEXT: a_inner before c_apart
// DEP-NEXT: a_inner unordered c_apart
// CHECK-NEXT: a_inner before d_reader
// CHECK-NEXT: a_inner within e_call
// CHECK-NEXT: a_inner before f_return
// SEQ: c_apart before d_reader
// DEP: c_apart unordered d_reader
// SEQ-NEXT: c_apart after e_call
// DEP-NEXT: c_apart unordered e_call
// CHECK-NEXT: c_apart before f_return
// CHECK-NEXT: d_reader after e_call

//--- twice.mlir
!t = tensor<4xf32>
func.func private @callee(%x: !t) -> !t {
  %0 = stablehlo.sine %x {tag = "a_shared"} : !t
  %1 = stablehlo.sine %0 {tag = "b_shared"} : !t
  return %1 : !t
}
func.func @main(%x: !t) -> !t {
  %0 = stablehlo.abs %x {tag = "c_first"} : !t
  %1 = call @callee(%0) : (!t) -> !t
  %2 = stablehlo.abs %1 {tag = "d_between"} : !t
  %3 = call @callee(%2) : (!t) -> !t
  %4 = stablehlo.abs %3 {tag = "e_last"} : !t
  return %4 : !t
}
// CHECK: @callee: sequential
// CHECK-COUNT-2: run by 'func.call'
// CHECK: a_shared before b_shared
// CHECK-NEXT: a_shared after c_first
// CHECK-NEXT: a_shared unordered d_between
// CHECK-NEXT: a_shared before e_last

//--- control.mlir
!t = tensor<f32>
func.func @main(%x: !t, %p: tensor<i1>) -> !t {
  %start = stablehlo.abs %x {tag = "a_start"} : !t
  %captured = stablehlo.negate %x {tag = "b_captured"} : !t
  %0 = stablehlo.while(%c = %start) : !t
  cond {
    %go = stablehlo.compare LT, %c, %x {tag = "c_condition"} : (!t, !t) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %c, %captured {tag = "d_body"} : !t
    stablehlo.return %next : !t
  }
  %1 = "stablehlo.if"(%p) ({
    %then = stablehlo.sine %0 {tag = "e_then"} : !t
    stablehlo.return %then : !t
  }, {
    %else = stablehlo.cosine %x {tag = "f_else"} : !t
    stablehlo.return %else : !t
  }) : (tensor<i1>) -> !t
  %2 = stablehlo.abs %1 {tag = "g_result"} : !t
  return %2 : !t
}
// CHECK: a_start unordered b_captured
// CHECK-NEXT: a_start before c_condition
// CHECK-NEXT: a_start before d_body
// CHECK: b_captured before c_condition
// CHECK: c_condition before d_body
// CHECK: d_body before e_then
// CHECK-NEXT: d_body before f_else
// CHECK-NEXT: d_body before g_result
// CHECK-NEXT: e_then exclusive f_else
// CHECK-NEXT: e_then before g_result

//--- effects.mlir
// Effects keep their order without a value between them, also from a callee.
!t = tensor<4xf32>
func.func private @prints(%x: !t) {
  stablehlo.custom_call @print(%x) {has_side_effect = true, tag = "a_print"} : (!t) -> ()
  return
}
func.func @main(%x: !t) {
  call @prints(%x) : (!t) -> ()
  %0 = stablehlo.custom_call @pure(%x) {tag = "b_pure"} : (!t) -> !t
  stablehlo.custom_call @print(%x) {has_side_effect = true, tag = "c_print"} : (!t) -> ()
  return
}
// CHECK: c_print follows 'func.call'
// CHECK: a_print unordered b_pure
// CHECK-NEXT: a_print before c_print
// CHECK-NEXT: b_pure unordered c_print

//--- contexts.mlir
!s = tensor<f32>
func.func private @both(%a: !s, %b: !s) -> !s {
  %0 = stablehlo.add %a, %b : !s
  return %0 : !s
}
func.func private @decomposition(%a: !s) -> !s {
  return %a : !s
}
func.func private @unreached() {
  return
}
func.func @main(%x: tensor<4xf32>, %zero: !s) -> !s {
  %0 = "stablehlo.reduce"(%x, %zero) <{dimensions = array<i64: 0>}> ({
  ^bb0(%a: !s, %b: !s):
    %sum = func.call @both(%a, %b) : (!s, !s) -> !s
    stablehlo.return %sum : !s
  }) : (tensor<4xf32>, !s) -> !s
  %1 = call @both(%0, %0) : (!s, !s) -> !s
  %2 = stablehlo.composite "my.op" %1 {decomposition = @decomposition} : (!s) -> !s
  return %2 : !s
}
// CHECK: @main: sequential
// CHECK: @decomposition: sequential
// CHECK-NEXT: run by 'stablehlo.composite'
// CHECK: the body of 'stablehlo.reduce' at {{.*}}: parallel
// CHECK: @both: sequential and parallel
// CHECK-NOT: unreached

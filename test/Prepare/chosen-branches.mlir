// A branch that a constant chooses is inlined, so that what it returns can be
// computed again. The others never run, and take no memory.

// RUN: split-file %s %t
// RUN: ebb-opt %t/fit.mlir --ebb-fit=budget=min | FileCheck %s
// RUN: ebb-opt %t/choices.mlir --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=PEAK

// CHECK-NOT: stablehlo.case
// CHECK: @lapack_spotrf_ffi
// CHECK: @read
// CHECK: @lapack_spotrf_ffi{{.*}}ebb.recomputed

// PEAK: target xla: 16 B

//--- fit.mlir
!t = tensor<64x64xf32>
!large = tensor<4x64x64xf32>
!s = tensor<f32>
func.func @main(%x: !t) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = "stablehlo.case"(%one) ({
    %s = stablehlo.custom_call @never() {has_side_effect = true} : () -> !s
    stablehlo.return %x, %s : !t, !s
  }, {
    %y = stablehlo.custom_call @lapack_spotrf_ffi(%x) : (!t) -> !t
    %s = stablehlo.custom_call @read(%y) {has_side_effect = true} : (!t) -> !s
    stablehlo.return %y, %s : !t, !s
  }) : (tensor<i32>) -> (!t, !s)
  %1 = stablehlo.custom_call @grow(%0#1) {has_side_effect = true} : (!s) -> !large
  %2 = stablehlo.custom_call @shrink(%1) {has_side_effect = true} : (!large) -> !s
  stablehlo.custom_call @read(%0#0, %2) {has_side_effect = true} : (!t, !s) -> ()
  return
}

//--- choices.mlir
func.func @main() {
  %negative = stablehlo.constant dense<-1> : tensor<i32>
  "stablehlo.case"(%negative) ({
    %0 = stablehlo.custom_call @never() {has_side_effect = true} : () -> tensor<99xf32>
    stablehlo.return
  }, {
    %0 = stablehlo.custom_call @always() {has_side_effect = true} : () -> tensor<2xf32>
    stablehlo.return
  }) : (tensor<i32>) -> ()
  %true = stablehlo.constant dense<true> : tensor<i1>
  "stablehlo.if"(%true) ({
    %0 = stablehlo.custom_call @always() {has_side_effect = true} : () -> tensor<4xf32>
    stablehlo.return
  }, {
    %0 = stablehlo.custom_call @never() {has_side_effect = true} : () -> tensor<99xf32>
    stablehlo.return
  }) : (tensor<i1>) -> ()
  return
}

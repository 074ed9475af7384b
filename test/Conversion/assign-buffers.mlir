// RUN: ebb-opt %s --split-input-file --ebb-assign-buffers | FileCheck %s
// RUN: ebb-opt %s --split-input-file --ebb-assign-buffers --ebb-assign-buffers | FileCheck %s

!m = tensor<4x4xf32>

// A product cannot write over its operand, but an elementwise op can, and the
// last one writes to the donated argument.
// CHECK: module attributes {ebb.arena_bytes = 192 : i64}
// CHECK: @main({{.*}} attributes {ebb.places = ["arena+0"]}
// CHECK-NEXT: dot_general {{.*}} {ebb.places = ["frame+[[FIRST:[0-9]+]]"]}
// CHECK-NEXT: tanh {{.*}} {ebb.places = ["frame+[[FIRST]]"]}
// CHECK-NEXT: dot_general {{.*}} {ebb.places = ["frame+64"]}
// CHECK-NEXT: negate %2 :
// CHECK-NEXT: add {{.*}} {ebb.places = ["arena+0"]}
func.func @main(%x: !m {tf.aliasing_output = 0 : i32}) -> !m {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %1 = stablehlo.tanh %0 : !m
  %2 = stablehlo.dot_general %1, %1, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %3 = stablehlo.negate %2 : !m
  %4 = stablehlo.add %3, %x : !m
  return %4 : !m
}

// -----

!m = tensor<4x4xf32>

// The callee keeps its first product where its result will be. Each call puts
// the callee's frame where there is room at that time.
// CHECK: module attributes {ebb.arena_bytes = 256 : i64}
// CHECK: @cube
// CHECK-NEXT: {ebb.places = ["result0+0"]}
// CHECK-NEXT: {ebb.places = ["frame+0"]}
// CHECK-NEXT: {ebb.places = ["result0+0"]}
func.func private @cube(%x: !m) -> !m {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %1 = stablehlo.dot_general %0, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %2 = stablehlo.dot_general %1, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  return %2 : !m
}

// CHECK: call @cube(%arg0) {ebb.places = ["frame+0"], ebb.workspace = "frame+64"}
// CHECK: call @cube(%0) {ebb.places = ["frame+64"], ebb.workspace = "frame+128"}
func.func @main(%x: !m) -> !m {
  %0 = call @cube(%x) : (!m) -> !m
  %1 = call @cube(%0) : (!m) -> !m
  return %1 : !m
}

// -----

!v = tensor<16xf32>

// Two arguments, two carries, and a place to swap them through.
// CHECK: module attributes {ebb.arena_bytes = 320 : i64}
// CHECK: } {ebb.places = ["frame+0", "frame+64"], ebb.workspace = "frame+128"}
func.func @main(%x: !v, %y: !v) -> (!v, !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x, %b = %y) -> (!v, !v) {
    scf.yield %b, %a : !v, !v
  }
  return %0#0, %0#1 : !v, !v
}

// RUN: ebb-opt %s --split-input-file --ebb-insert-profiling -o %t.once
// RUN: ebb-opt %t.once --split-input-file --mlir-print-local-scope | FileCheck %s

// Twice is the same as once, even if the locations are lost in between.
// RUN: ebb-opt %t.once --split-input-file --ebb-insert-profiling | diff %t.once -

// RUN: ebb-opt %t.once --split-input-file --ebb-insert-profiling=computations-only --mlir-print-local-scope \
// RUN:   | grep ebb.timed | FileCheck %s --check-prefix=COARSE --implicit-check-not=ebb.timed
// COARSE-COUNT-9: ebb.timed #ebb.site<id = {{[0-9]+}}, computation = true

// RUN: ebb-opt %t.once --split-input-file --ebb-strip | not grep ebb.

// Hooks change no figure of the report.
// RUN: ebb-opt %s --split-input-file --ebb-report 2>&1 >/dev/null | grep -o '[0-9.]* [KMG]*i*B' > %t.plain
// RUN: ebb-opt %s --split-input-file --ebb-insert-profiling --ebb-report 2>&1 >/dev/null \
// RUN:   | grep -o '[0-9.]* [KMG]*i*B' | diff %t.plain -

// A hook holds the ops that are fused into its instruction alone.
// CHECK-LABEL: func.func @fused
// CHECK-NEXT: ebb.timed #ebb.site<id = 0, computation = true, name = "@fused"
// CHECK-NEXT:   stablehlo.negate
// CHECK-NEXT:   %[[SUM:.*]] = ebb.timed {{.*}} name = "stablehlo.add", line = "{{.*}}insert.mlir:[[#@LINE+17]]"
// CHECK-SAME:       detail = "tensor<64xf32> (with negate, tanh)"
// CHECK-SAME:       flops = 192, bytes = 512, liveBytes = {{[0-9]+}}>
// CHECK-NEXT:     stablehlo.tanh
// CHECK-NEXT:     stablehlo.add
// CHECK-NEXT:     ebb.yield
// CHECK-NEXT:   }
// CHECK-NEXT:   stablehlo.optimization_barrier{{.*}}%[[SUM]]
// CHECK-NEXT:   ebb.timed {{.*}} name = "stablehlo.multiply", {{.*}} recomputed = true>
// CHECK-NEXT:     stablehlo.multiply
// CHECK-NEXT:     ebb.yield
// CHECK-NEXT:   }
// CHECK-NEXT:   ebb.yield
// CHECK-NEXT: }
func.func @fused(%x: tensor<64xf32>) -> tensor<64xf32> {
  %own = stablehlo.tanh %x : tensor<64xf32>
  %shared = stablehlo.negate %x : tensor<64xf32>
  %sum = stablehlo.add %own, %shared : tensor<64xf32>
  %hidden = stablehlo.optimization_barrier %sum : tensor<64xf32>
  %y = stablehlo.multiply %hidden, %shared {ebb.recomputed} : tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// CHECK-LABEL: func.func @control
// CHECK: name = "stablehlo.while"
// CHECK: computation = true, name = "the condition of 'stablehlo.while'"
// CHECK: name = "stablehlo.compare"
// CHECK: computation = true, name = "the body of 'stablehlo.while'"
// CHECK: name = "stablehlo.case"
// CHECK: computation = true, name = "branch 0 of 'stablehlo.case'"
// CHECK: name = "stablehlo.add"
// CHECK: computation = true, name = "branch 1 of 'stablehlo.case'"
func.func @control(%i: tensor<i32>, %n: tensor<i32>) -> tensor<i32> {
  %last = stablehlo.while(%j = %i) : tensor<i32> cond {
    %more = stablehlo.compare LT, %j, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = "stablehlo.case"(%j) ({
      %sum = stablehlo.add %j, %n : tensor<i32>
      stablehlo.return %sum : tensor<i32>
    }, {
      stablehlo.return %n : tensor<i32>
    }) : (tensor<i32>) -> tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  return %last : tensor<i32>
}

// -----

// A function that also runs per element is copied. Scalar arithmetic gets no hook.
// CHECK-LABEL: func.func private @square(
// CHECK-NEXT: arith.mulf
// CHECK-LABEL: func.func private @square_timed(
// CHECK-NEXT: ebb.timed {{.*}} name = "@square_timed"
// CHECK-NEXT: arith.mulf
func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}

// CHECK-LABEL: func.func private @outer(
// CHECK-NEXT: call @square(
// CHECK-LABEL: func.func private @outer_timed(
// CHECK: call @square_timed(
func.func private @outer(%x: f32) -> f32 {
  %y = call @square(%x) : (f32) -> f32
  return %y : f32
}

// CHECK-LABEL: func.func @both
// CHECK: call @outer_timed(
// CHECK: name = "linalg.map"
// CHECK-NEXT: linalg.map { func.call {callee = @outer} }
func.func @both(%x: tensor<8xf32>, %s: f32) -> (tensor<8xf32>, f32) {
  %t = call @outer(%s) : (f32) -> f32
  %empty = tensor.empty() : tensor<8xf32>
  %y = linalg.map ins(%x : tensor<8xf32>) outs(%empty : tensor<8xf32>) (%in: f32, %out: f32) {
    %z = func.call @outer(%in) : (f32) -> f32
    linalg.yield %z : f32
  }
  return %y, %t : tensor<8xf32>, f32
}

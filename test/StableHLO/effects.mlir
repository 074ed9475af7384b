// RUN: ebb-opt %s --cse --canonicalize | FileCheck %s
// RUN: ebb-opt %s --inline --symbol-dce | FileCheck %s --check-prefix=INLINE

!s = tensor<f32>
!b = tensor<i1>

// CHECK-LABEL: func @dead
//  CHECK-NEXT:   return
func.func @dead(%x: !s, %p: !b) {
  %0 = stablehlo.tanh %x : !s
  %1 = chlo.erf %0 : !s -> !s
  %2 = stablehlo.optimization_barrier %1 : !s
  %3 = stablehlo.custom_call @solve(%2) : (!s) -> !s
  %4 = "stablehlo.if"(%p) ({ stablehlo.return %3 : !s }, { stablehlo.return %x : !s }) : (!b) -> !s
  return
}

// CHECK-LABEL: func @equal
//  CHECK-NEXT:   %[[A:.*]] = stablehlo.compare LT
//  CHECK-NEXT:   %[[B:.*]] = stablehlo.compare GT
//  CHECK-NEXT:   return %[[A]], %[[A]], %[[B]]
func.func @equal(%x: !s, %y: !s) -> (!b, !b, !b) {
  %0 = stablehlo.compare LT, %x, %y : (!s, !s) -> !b
  %1 = "stablehlo.compare"(%x, %y) {comparison_direction = #stablehlo<comparison_direction LT>} : (!s, !s) -> !b
  %2 = stablehlo.compare GT, %x, %y : (!s, !s) -> !b
  return %0, %1, %2 : !b, !b, !b
}

// CHECK-LABEL: func @barriers
//  CHECK-NEXT:   %[[A:.*]] = stablehlo.optimization_barrier %arg0
//  CHECK-NEXT:   %[[B:.*]] = stablehlo.optimization_barrier %arg0
//  CHECK-NEXT:   stablehlo.tanh %arg0
//  CHECK-NEXT:   stablehlo.tanh %[[A]]
//  CHECK-NEXT:   stablehlo.tanh %[[B]]
func.func @barriers(%x: !s) -> (!s, !s, !s) {
  %a = stablehlo.optimization_barrier %x : !s
  %b = stablehlo.optimization_barrier %x : !s
  %0 = stablehlo.tanh %x : !s
  %1 = stablehlo.tanh %a : !s
  %2 = stablehlo.tanh %b : !s
  return %0, %1, %2 : !s, !s, !s
}

// CHECK-LABEL: func @effects
// CHECK-COUNT-2: stablehlo.custom_call @print
// CHECK-COUNT-2: stablehlo.rng
//       CHECK:   stablehlo.collective_permute
//       CHECK:   stablehlo.custom_call @ordered
//       CHECK:   stablehlo.while
//       CHECK:     stablehlo.outfeed
func.func @effects(%x: !s, %p: !b, %shape: tensor<0xi64>, %token: !stablehlo.token) {
  stablehlo.custom_call @print(%x) {has_side_effect = true} : (!s) -> ()
  stablehlo.custom_call @print(%x) {has_side_effect = true} : (!s) -> ()
  %0 = stablehlo.rng %x, %x, %shape, distribution = UNIFORM : (!s, !s, tensor<0xi64>) -> !s
  %1 = stablehlo.rng %x, %x, %shape, distribution = UNIFORM : (!s, !s, tensor<0xi64>) -> !s
  %2 = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (!s) -> !s
  %3 = stablehlo.custom_call @ordered(%token) : (!stablehlo.token) -> !stablehlo.token
  stablehlo.while() cond {
    stablehlo.return %p : !b
  } do {
    %4 = "stablehlo.outfeed"(%x, %token) : (!s, !stablehlo.token) -> !stablehlo.token
    stablehlo.return
  }
  return
}

// INLINE-LABEL: func @inlines
//       INLINE:   } do {
//  INLINE-NEXT:     stablehlo.transpose %iterArg, dims = [] {note}
//       INLINE:   stablehlo.composite
//   INLINE-NOT: @callee
//       INLINE: func private @decomposition
func.func @inlines(%x: !s, %p: !b) -> !s {
  %0 = stablehlo.while(%y = %x) : !s cond {
    stablehlo.return %p : !b
  } do {
    %1 = func.call @callee(%y) : (!s) -> !s
    stablehlo.return %1 : !s
  }
  %2 = stablehlo.composite "my.op" %0 {decomposition = @decomposition} : (!s) -> !s
  return %2 : !s
}

func.func private @callee(%x: !s) -> !s {
  %0 = stablehlo.transpose %x, dims = [] {note} : (!s) -> !s
  return %0 : !s
}

func.func private @decomposition(%x: !s) -> !s {
  return %x : !s
}

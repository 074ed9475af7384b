// UNSUPPORTED: sanitizers
// RUN: mlir-opt %s --allow-unregistered-dialect --load-dialect-plugin=%ebb_build_dir/lib/EbbPlugin.so \
// RUN:   --pass-pipeline='builtin.module(ebb-report)' -o /dev/null 2>&1 | FileCheck %s

// Without the reader, properties are opaque to MLIR. Still, the two constants
// differ, and @twice outlives the inlining of its call.

// CHECK: arguments 8 B, results 8 B, constants 16 B
// CHECK: run by 'stablehlo.composite'

!t = tensor<2xf32>
#batched = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0]>

func.func private @twice(%x: !t) -> !t {
  %0 = "stablehlo.dot_general"(%x, %x) <{dot_dimension_numbers = #batched}> : (!t, !t) -> !t
  %1 = "stablehlo.dot_general"(%0, %0) <{dot_dimension_numbers = #batched}> : (!t, !t) -> !t
  %2 = "stablehlo.dot_general"(%1, %1) <{dot_dimension_numbers = #batched}> : (!t, !t) -> !t
  return %2 : !t
}

func.func @main(%x: !t) -> !t {
  %a = "stablehlo.constant"() <{value = dense<[1.0, 2.0]> : !t}> : () -> !t
  %b = "stablehlo.constant"() <{value = dense<[3.0, 4.0]> : !t}> : () -> !t
  %0 = "stablehlo.clamp"(%a, %x, %b) : (!t, !t, !t) -> !t
  %1 = call @twice(%0) : (!t) -> !t
  %2 = "stablehlo.composite"(%1) <{name = "my.twice", decomposition = @twice}> : (!t) -> !t
  %3 = "stablehlo.add"(%1, %2) : (!t, !t) -> !t
  return %3 : !t
}

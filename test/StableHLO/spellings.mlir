// RUN: ebb-opt %s --mlir-print-op-generic | FileCheck %s
// RUN: ebb-opt %s | FileCheck %s --check-prefix=CUSTOM
// RUN: %python %S/Inputs/round_trip.py %s

// Passes read attributes from their printed form, so each has just one.

!s = tensor<f32>
!m = tensor<4x4xf32>
!image = tensor<1x4x4xf32>
!q = tensor<4x4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: sym_name = "fields"
func.func @fields(%m: !m) {
  // CHECK: <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision HIGH>]}> {note}
  %0 = "stablehlo.dot_general"(%m, %m) {
    note,
    dot_dimension_numbers = #stablehlo.dot<
      rhs_contracting_dimensions=[0],
      lhs_batching_dimensions = [],
      lhs_contracting_dimensions = [ 1 ],
    >,
    precision_config = [#stablehlo<precision   HIGH>, #stablehlo<precision HIGH>]
  } : (!m, !m) -> !m
  // CHECK: <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction LT>}>
  %1 = stablehlo.compare  LT, %m, %m,  FLOAT : (!m, !m) -> tensor<4x4xi1>
  return
}

// CHECK-LABEL: sym_name = "convolutions"
func.func @convolutions(%x: !image) {
  // CHECK: dimension_numbers = #stablehlo.conv<[b, 0, f]x[o, i, 0]->[b, f, 0]>
  %0 = "stablehlo.convolution"(%x, %x) {
    dimension_numbers = #stablehlo.conv<raw
      input_batch_dimension = 0, input_feature_dimension = 2, input_spatial_dimensions = [1],
      kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 0, kernel_spatial_dimensions = [2],
      output_batch_dimension = 0, output_feature_dimension = 1, output_spatial_dimensions = [2]>,
    batch_group_count = 1, feature_group_count = 1
  } : (!image, !image) -> tensor<1x1x1xf32>
  // CHECK: padding = dense<0> : tensor<1x2xi64>, window_reversal = array<i1: true>, window_strides = array<i64: 2>
  %1 = stablehlo.convolution(%x, %x) dim_numbers = [b,0,f]x[o,i,0]->[b,f,0],
      window = {reverse = [1], pad = [[0, 0]], stride = [2]}
      {batch_group_count = 1, feature_group_count = 1} : (!image, !image) -> tensor<1x1x1xf32>
  return
}

// CHECK: function_type = (tensor<?x4xf32, #stablehlo.bounds<8, ?>>) -> (), sym_name = "bounds"
func.func @bounds(%x: tensor<?x4xf32, #stablehlo.type_extensions<bounds = [8, ?]>>) {
  return
}

// CHECK-LABEL: sym_name = "scalars"
func.func @scalars(%s: !s) {
  // CHECK-COUNT-2: "stablehlo.dynamic_slice"(%{{.*}}) <{slice_sizes = array<i64>}>
  %0 = stablehlo.dynamic_slice %s, sizes = [] : (!s) -> !s
  %1 = stablehlo.dynamic_slice %s, , sizes = [] : (!s) -> !s
  // CHECK: sharding = #sdy.sharding<@mesh, [], replicated={"a//b"}>
  %2 = sdy.reshard %s <@mesh, // The comment is no part of it.
                       [], replicated={"a//b"}> : !s
  return
}

// CUSTOM-LABEL: func @quantized
func.func @quantized(%m: !m) {
  // CUSTOM: stablehlo.uniform_quantize %arg0 : (tensor<4x4xf32>) -> tensor<4x4x!quant.uniform<i8:f32, 5.000000e-01>>
  %0 = stablehlo.uniform_quantize %m : (!m) -> !q
  // CUSTOM: "stablehlo.constant"() <{value = dense<1> : tensor<4x4xi8>}> : () -> tensor<4x4x!quant
  %1 = stablehlo.constant() <{value = dense<1> : tensor<4x4xi8>}> : () -> !q
  %2 = stablehlo.add %0, %1 : (!q, !q) -> tensor<4x4x!quant.uniform<i8:f32, 2.0>>
  // CUSTOM: stablehlo.uniform_dequantize %{{.*}} -> tensor<4x4xf32>
  %3 = stablehlo.uniform_dequantize %0 : (!q) -> !m
  return
}

// What a newer StableHLO may add is kept.
// CUSTOM-LABEL: func @newer
func.func @newer(%s: !s) {
  // CUSTOM: "stablehlo.abs"(%arg0) <{novelty = #stablehlo.novelty<a = [1]>}>
  %0 = "stablehlo.abs"(%s) <{novelty = #stablehlo.novelty<a = [1]>}> : (!s) -> !s
  return
}

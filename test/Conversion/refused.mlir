// RUN: ebb-opt %s --split-input-file --ebb-emit-kernels --verify-diagnostics

func.func @main(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @below {{cannot run 'stablehlo.cholesky': it is not supported}}
  %0 = stablehlo.cholesky %x : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{cannot run 'stablehlo.tanh': it is not supported on i32}}
  %0 = stablehlo.tanh %x : tensor<4xi32>
  %1 = stablehlo.add %0, %x : tensor<4xi32>
  return %1 : tensor<4xi32>
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{cannot run the type 'tensor<4xf8E3M4>'}}
  %0 = stablehlo.convert %x : (tensor<4xf32>) -> tensor<4xf8E3M4>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @below {{it has the target 'other', which is not supported}}
  stablehlo.custom_call @other(%x) : (tensor<4xf32>) -> ()
  return
}

// -----

func.func private @elsewhere()
func.func @main() {
  // expected-error @below {{does not call one function that has a body}}
  call @elsewhere() : () -> ()
  return
}

// -----

// expected-error @below {{its arguments and results must be tensors, but one is 'f32'}}
func.func @main(%x: f32) {
  return
}

// -----

func.func @main(%x: tensor<1x8x1xf32>, %w: tensor<3x1x1xf32>) -> tensor<1x9x1xf32> {
  // expected-error @below {{has a window or groups that do not match its types}}
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x8x1xf32>, tensor<3x1x1xf32>) -> tensor<1x9x1xf32>
  return %0 : tensor<1x9x1xf32>
}

// -----

func.func @main(%x: tensor<4x2xf32>, %i: tensor<3x1xi32>) -> tensor<3x9xf32> {
  // expected-error @below {{has dimension numbers that do not match its types}}
  %0 = "stablehlo.gather"(%x, %i) <{slice_sizes = array<i64: 1, 2>,
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
                                          start_index_map = [0], index_vector_dim = 1>}>
    : (tensor<4x2xf32>, tensor<3x1xi32>) -> tensor<3x9xf32>
  return %0 : tensor<3x9xf32>
}

// -----

func.func @main(%x: tensor<4xf8E5M2>) -> tensor<4xf8E5M2> {
  // expected-error @below {{is not supported on floats of 8 bits}}
  %0 = arith.addf %x, %x : tensor<4xf8E5M2>
  return %0 : tensor<4xf8E5M2>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<5xf32> {
  // expected-error @below {{has types that do not agree}}
  %0:2 = chlo.top_k(%x, k = 5) : tensor<4xf32> -> (tensor<5xf32>, tensor<5xi32>)
  return %0#0 : tensor<5xf32>
}

// -----

func.func @main(%x: tensor<4x6xf32>, %w: tensor<2x6x3xf32>, %sizes: tensor<3xi32>) -> tensor<4x3xf32> {
  // expected-error @below {{is not supported with these dimensions}}
  %0 = "chlo.ragged_dot"(%x, %w, %sizes) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<
    lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
    lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}>
    : (tensor<4x6xf32>, tensor<2x6x3xf32>, tensor<3xi32>) -> tensor<4x3xf32>
  return %0 : tensor<4x3xf32>
}

// -----

func.func @main(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  // expected-error @below {{is supported only as a running total}}
  %0:2 = chlo.scan(%x) inits (%start) dimension=0 {
  ^bb0(%input: tensor<f32>, %carry: tensor<f32>):
    stablehlo.return %carry, %input : tensor<f32>, tensor<f32>
  } : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>)
  return %0#0 : tensor<4xf32>
}

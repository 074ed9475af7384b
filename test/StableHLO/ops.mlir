// Every op of StableHLO but the two for quantization (see spellings.mlir).
//
// The module is written as JAX prints it, so it must come back unchanged, also
// by way of the generic form and of bytecode.
// RUN: grep -v '^//' %s > %t
// RUN: ebb-opt %s | diff %t -
// RUN: ebb-opt %s --mlir-print-op-generic | ebb-opt | diff %t -
// RUN: ebb-opt %s --emit-bytecode | ebb-opt --mlir-print-debuginfo=false \
// RUN:   | diff %t -
module {
  sdy.mesh @mesh = <["a"=2, "b"=2]>
  func.func private @identity(%arg0: tensor<4xf32>) -> tensor<4xf32> {
    return %arg0 : tensor<4xf32>
  }
  func.func @unary(%arg0: tensor<4xf32>, %arg1: tensor<4xi32>, %arg2: tensor<4xcomplex<f32>>) {
    %0 = stablehlo.abs %arg0 : tensor<4xf32>
    %1 = stablehlo.cbrt %arg0 : tensor<4xf32>
    %2 = stablehlo.ceil %arg0 : tensor<4xf32>
    %3 = stablehlo.cosine %arg0 : tensor<4xf32>
    %4 = stablehlo.exponential %arg0 : tensor<4xf32>
    %5 = stablehlo.exponential_minus_one %arg0 : tensor<4xf32>
    %6 = stablehlo.floor %arg0 : tensor<4xf32>
    %7 = stablehlo.log %arg0 : tensor<4xf32>
    %8 = stablehlo.log_plus_one %arg0 : tensor<4xf32>
    %9 = stablehlo.logistic %arg0 : tensor<4xf32>
    %10 = stablehlo.negate %arg0 : tensor<4xf32>
    %11 = stablehlo.round_nearest_afz %arg0 : tensor<4xf32>
    %12 = stablehlo.round_nearest_even %arg0 : tensor<4xf32>
    %13 = stablehlo.rsqrt %arg0 : tensor<4xf32>
    %14 = stablehlo.sign %arg0 : tensor<4xf32>
    %15 = stablehlo.sine %arg0 : tensor<4xf32>
    %16 = stablehlo.sqrt %arg0 : tensor<4xf32>
    %17 = stablehlo.tan %arg0 : tensor<4xf32>
    %18 = stablehlo.tanh %arg0 : tensor<4xf32>
    %19 = stablehlo.count_leading_zeros %arg1 : tensor<4xi32>
    %20 = stablehlo.not %arg1 : tensor<4xi32>
    %21 = stablehlo.popcnt %arg1 : tensor<4xi32>
    %22 = stablehlo.abs %arg2 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %23 = stablehlo.real %arg2 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %24 = stablehlo.imag %arg2 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %25 = stablehlo.convert %arg0 : (tensor<4xf32>) -> tensor<4xi32>
    %26 = stablehlo.convert %arg0 : tensor<4xf32>
    %27 = stablehlo.bitcast_convert %arg0 : (tensor<4xf32>) -> tensor<4xi32>
    %28 = stablehlo.is_finite %arg0 : (tensor<4xf32>) -> tensor<4xi1>
    %29 = stablehlo.reduce_precision %arg0, format = e5m10 : tensor<4xf32>
    %30 = stablehlo.exponential %arg0 {result_accuracy = #stablehlo.result_accuracy<atol = 1.000000e-05, rtol = 0.123456789, ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<4xf32>
    %31 = stablehlo.tanh %arg0 {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<4xf32>
    return
  }
  func.func @binary(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4xi32>, %arg3: tensor<4xi1>, %arg4: tensor<i1>, %arg5: tensor<?xf32>) {
    %0 = stablehlo.add %arg0, %arg0 : tensor<4xf32>
    %1 = stablehlo.atan2 %arg0, %arg0 : tensor<4xf32>
    %2 = stablehlo.divide %arg0, %arg0 : tensor<4xf32>
    %3 = stablehlo.maximum %arg0, %arg0 : tensor<4xf32>
    %4 = stablehlo.minimum %arg0, %arg0 : tensor<4xf32>
    %5 = stablehlo.multiply %arg0, %arg0 : tensor<4xf32>
    %6 = stablehlo.power %arg0, %arg0 : tensor<4xf32>
    %7 = stablehlo.remainder %arg0, %arg0 : tensor<4xf32>
    %8 = stablehlo.subtract %arg0, %arg0 : tensor<4xf32>
    %9 = stablehlo.and %arg2, %arg2 : tensor<4xi32>
    %10 = stablehlo.or %arg2, %arg2 : tensor<4xi32>
    %11 = stablehlo.xor %arg2, %arg2 : tensor<4xi32>
    %12 = stablehlo.shift_left %arg2, %arg2 : tensor<4xi32>
    %13 = stablehlo.shift_right_arithmetic %arg2, %arg2 : tensor<4xi32>
    %14 = stablehlo.shift_right_logical %arg2, %arg2 : tensor<4xi32>
    %15 = stablehlo.add %arg0, %arg5 {note = "kept"} : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
    %16 = stablehlo.complex %arg0, %arg0 : tensor<4xcomplex<f32>>
    %17 = stablehlo.complex %arg0, %arg5 : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xcomplex<f32>>
    %18 = stablehlo.compare LT, %arg0, %arg0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
    %19 = stablehlo.compare GE, %arg0, %arg0, TOTALORDER : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
    %20 = stablehlo.clamp %arg0, %arg0, %arg0 : tensor<4xf32>
    %21 = stablehlo.clamp %arg1, %arg0, %arg1 : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %22 = stablehlo.select %arg3, %arg0, %arg0 : tensor<4xi1>, tensor<4xf32>
    %23 = stablehlo.select %arg4, %arg0, %arg5 : (tensor<i1>, tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
    return
  }
  func.func @shapes(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4x4xf32>) {
    %cst = stablehlo.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
    %c = stablehlo.constant {note = "kept"} dense<7> : tensor<i32>
    %0 = stablehlo.iota dim = 0 : tensor<4xi32>
    %1 = stablehlo.broadcast %arg0, sizes = [4] : (tensor<4xf32>) -> tensor<4x4xf32>
    %2 = stablehlo.broadcast_in_dim %arg0, dims = [1] : (tensor<4xf32>) -> tensor<4x4xf32>
    %3 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<4x4xf32>
    %4 = stablehlo.concatenate %arg0, %arg0, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    %5 = stablehlo.pad %arg0, %arg1, low = [-1], high = [2], interior = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<8xf32>
    %6 = stablehlo.reshape %arg2 : (tensor<4x4xf32>) -> tensor<16xf32>
    %7 = stablehlo.reverse %arg2, dims = [0, 1] : tensor<4x4xf32>
    %8 = stablehlo.transpose %arg2, dims = [1, 0] : (tensor<4x4xf32>) -> tensor<4x4xf32>
    return
  }
  func.func @dynamic_shapes(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4x4xf32>, %arg3: tensor<i32>, %arg4: tensor<1xi32>, %arg5: tensor<?xf32>) {
    %0 = stablehlo.dynamic_broadcast_in_dim %arg0, %arg4, dims = [0] {known_expanding_dimensions = array<i64>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<1xi32>) -> tensor<?xf32>
    %1 = stablehlo.dynamic_iota %arg4, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
    %2 = stablehlo.dynamic_pad %arg0, %arg1, %arg4, %arg4, %arg4 : (tensor<4xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    %3 = stablehlo.dynamic_reshape %arg2, %arg4 : (tensor<4x4xf32>, tensor<1xi32>) -> tensor<?xf32>
    %4 = stablehlo.real_dynamic_slice %arg0, %arg4, %arg4, %arg4 : (tensor<4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    %5 = stablehlo.get_dimension_size %arg5, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %6 = stablehlo.set_dimension_size %arg2, %arg3, dim = 0 : (tensor<4x4xf32>, tensor<i32>) -> tensor<?x4xf32, #stablehlo.bounds<4, ?>>
    return
  }
  func.func @indexing(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4x4xf32>, %arg3: tensor<i32>, %arg4: tensor<1xi32>, %arg5: tensor<4xi32>) {
    %0 = stablehlo.slice %arg2 [0:2, 1:4:2] : (tensor<4x4xf32>) -> tensor<2x2xf32>
    %1 = stablehlo.slice %arg1 [] : (tensor<f32>) -> tensor<f32>
    %2 = stablehlo.dynamic_slice %arg2, %arg3, %arg3, sizes = [1, 2] : (tensor<4x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %3 = stablehlo.dynamic_update_slice %arg0, %arg0, %arg3 : (tensor<4xf32>, tensor<4xf32>, tensor<i32>) -> tensor<4xf32>
    %4 = "stablehlo.gather"(%arg0, %arg4) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0]>, indices_are_sorted = true, slice_sizes = array<i64: 1>}> : (tensor<4xf32>, tensor<1xi32>) -> tensor<f32>
    %5 = stablehlo.reshape %arg5 : (tensor<4xi32>) -> tensor<4x1xi32>
    %6 = "stablehlo.gather"(%arg2, %5) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<4x4xf32>, tensor<4x1xi32>) -> tensor<4x1xf32>
    %7 = "stablehlo.dynamic_gather"(%arg0, %arg4, %arg4) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0]>}> : (tensor<4xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<f32>
    %8 = "stablehlo.scatter"(%arg0, %arg4, %arg1) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg6: tensor<f32>, %arg7: tensor<f32>):
      %11 = stablehlo.add %arg6, %arg7 : tensor<f32>
      stablehlo.return %11 : tensor<f32>
    }) : (tensor<4xf32>, tensor<1xi32>, tensor<f32>) -> tensor<4xf32>
    %9 = "stablehlo.scatter"(%arg2, %5, %arg0) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>}> ({
    ^bb0(%arg6: tensor<f32>, %arg7: tensor<f32>):
      %11 = stablehlo.add %arg6, %arg7 : tensor<f32>
      stablehlo.return %11 : tensor<f32>
    }) : (tensor<4x4xf32>, tensor<4x1xi32>, tensor<4xf32>) -> tensor<4x4xf32>
    %10 = "stablehlo.torch_index_select"(%arg0, %arg3) <{batch_dims = 0 : i64, dim = 0 : i64}> : (tensor<4xf32>, tensor<i32>) -> tensor<f32>
    return
  }
  func.func @linear_algebra(%arg0: tensor<4xf32>, %arg1: tensor<4x4xf32>, %arg2: tensor<4xcomplex<f32>>, %arg3: tensor<1x4x4x2xf32>, %arg4: tensor<3x3x2x2xf32>) {
    %0 = stablehlo.dot %arg1, %arg1 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = stablehlo.dot %arg1, %arg0, precision = [HIGH, HIGHEST] : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %2 = stablehlo.dot_general %arg1, %arg1, contracting_dims = [1] x [0] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %3 = stablehlo.dot_general %arg0, %arg0, contracting_dims = [] x [] : (tensor<4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
    %4 = stablehlo.dot_general %arg1, %arg1, batching_dims = [0] x [1], contracting_dims = [1] x [0], precision = [HIGH, HIGHEST] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4xf32>
    %5 = stablehlo.dot_general %arg1, %arg1, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %6 = stablehlo.einsum %arg1, %arg1, config = "ab,bc->ac" : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %7 = stablehlo.unary_einsum %arg1, config = "ab->a" : (tensor<4x4xf32>) -> tensor<4xf32>
    %8 = stablehlo.convolution(%arg3, %arg4) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x2x2x2xf32>
    %9 = stablehlo.convolution(%arg3, %arg4) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [1, 0]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [true, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision HIGHEST>]} : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x2x2x2xf32>
    %c = stablehlo.constant dense<0> : tensor<2x2xi64>
    %10 = "stablehlo.dynamic_conv"(%arg3, %arg4, %c) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1 : i64}> : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>, tensor<2x2xi64>) -> tensor<1x2x2x2xf32>
    %11 = stablehlo.cholesky %arg1 : tensor<4x4xf32>
    %12 = stablehlo.cholesky %arg1, lower = true : tensor<4x4xf32>
    %13 = "stablehlo.triangular_solve"(%arg1, %arg1) <{left_side = true, lower = true, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %14 = stablehlo.fft %arg2, type = IFFT, length = [4] : (tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
    %output, %batch_mean, %batch_var = "stablehlo.batch_norm_training"(%arg1, %arg0, %arg0) <{epsilon = 1.000000e-03 : f32, feature_index = 1 : i64}> : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>)
    %15 = "stablehlo.batch_norm_inference"(%arg1, %arg0, %arg0, %arg0, %arg0) <{epsilon = 1.000000e-03 : f32, feature_index = 1 : i64}> : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
    %grad_operand, %grad_scale, %grad_offset = "stablehlo.batch_norm_grad"(%arg1, %arg0, %arg0, %arg0, %arg1) <{epsilon = 1.000000e-03 : f32, feature_index = 1 : i64}> : (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>)
    return
  }
  func.func @reductions(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4x4xf32>, %arg3: tensor<i32>, %arg4: tensor<4xi32>) {
    %0 = stablehlo.reduce(%arg2 init: %arg1) applies stablehlo.add across dimensions = [1] {note = "kept"} : (tensor<4x4xf32>, tensor<f32>) -> tensor<4xf32>
    %1 = stablehlo.reduce(%arg0 init: %arg1) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
     reducer(%arg5: tensor<f32>, %arg6: tensor<f32>)  {
      %7 = stablehlo.subtract %arg5, %arg6 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }
    %2:2 = stablehlo.reduce(%arg0 init: %arg1), (%arg4 init: %arg3) across dimensions = [0] : (tensor<4xf32>, tensor<4xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
     reducer(%arg5: tensor<f32>, %arg7: tensor<f32>) (%arg6: tensor<i32>, %arg8: tensor<i32>)  {
      stablehlo.return %arg5, %arg8 : tensor<f32>, tensor<i32>
    }
    %3 = "stablehlo.reduce_window"(%arg0, %arg1) <{base_dilations = array<i64: 1>, padding = dense<[[0, 1]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %7 = stablehlo.add %arg5, %arg6 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %4 = "stablehlo.select_and_scatter"(%arg0, %arg0, %arg1) <{padding = dense<0> : tensor<1x2xi64>, window_dimensions = array<i64: 1>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %7 = stablehlo.compare GT, %arg5, %arg6 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %7 : tensor<i1>
    }, {
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %7 = stablehlo.add %arg5, %arg6 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }) : (tensor<4xf32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %5 = "stablehlo.sort"(%arg0) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %7 = stablehlo.compare GT, %arg5, %arg6 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %7 : tensor<i1>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    %6 = "stablehlo.map"(%arg0, %arg0) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg5: tensor<f32>, %arg6: tensor<f32>):
      %7 = stablehlo.add %arg5, %arg6 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    return
  }
  func.func @control(%arg0: tensor<4xf32>, %arg1: tensor<i32>, %arg2: tensor<i1>) {
    %0 = "stablehlo.if"(%arg2) ({
      stablehlo.return %arg0 : tensor<4xf32>
    }, {
      stablehlo.return %arg0 : tensor<4xf32>
    }) : (tensor<i1>) -> tensor<4xf32>
    %1 = "stablehlo.case"(%arg1) ({
      stablehlo.return %arg0 : tensor<4xf32>
    }, {
      stablehlo.return %arg0 : tensor<4xf32>
    }, {
      stablehlo.return %arg0 : tensor<4xf32>
    }) : (tensor<i32>) -> tensor<4xf32>
    %2:2 = stablehlo.while(%iterArg = %arg2, %iterArg_0 = %arg0) : tensor<i1>, tensor<4xf32> attributes {note = "kept"}
    cond {
      stablehlo.return %iterArg : tensor<i1>
    } do {
      %10 = func.call @identity(%iterArg_0) : (tensor<4xf32>) -> tensor<4xf32>
      stablehlo.return %iterArg, %10 : tensor<i1>, tensor<4xf32>
    }
    stablehlo.while()
    cond {
      stablehlo.return %arg2 : tensor<i1>
    } do {
      stablehlo.return 
    }
    %3:2 = stablehlo.optimization_barrier {note = "kept"} %arg0, %arg1 : tensor<4xf32>, tensor<i32>
    stablehlo.optimization_barrier()
    %4 = stablehlo.tuple %arg0, %arg1 : tuple<tensor<4xf32>, tensor<i32>>
    %5 = stablehlo.tuple  : tuple<>
    %6 = stablehlo.get_tuple_element %4[1] : (tuple<tensor<4xf32>, tensor<i32>>) -> tensor<i32>
    %7 = stablehlo.composite "my.identity" %arg0 {composite_attributes = {n = 2 : i64}, decomposition = @identity, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
    %8 = stablehlo.composite "my.identity" %arg0 ({
    ^bb0(%arg3: tensor<4xf32>):
      stablehlo.return %arg3 : tensor<4xf32>
    }) {decomposition = @identity} : (tensor<4xf32>) -> tensor<4xf32>
    stablehlo.custom_call @"a name"() {has_side_effect = true} : () -> ()
    %9:2 = stablehlo.custom_call @solve(%arg0) {api_version = 4 : i32, backend_config = {n = 2 : i64}, called_computations = [@identity], operand_layouts = [dense<0> : tensor<1xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>], result_layouts = [dense<0> : tensor<1xindex>, dense<> : tensor<0xindex>]} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<i32>)
    return
  }
  func.func @collectives(%arg0: tensor<4xf32>) {
    %0 = "stablehlo.all_gather"(%arg0) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids}> : (tensor<4xf32>) -> tensor<8xf32>
    %1:2 = "stablehlo.all_reduce"(%arg0, %arg0) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %12 = stablehlo.add %arg1, %arg2 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
    %2 = "stablehlo.all_reduce"(%arg0) <{replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "a">]>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %12 = stablehlo.add %arg1, %arg2 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    %3 = "stablehlo.all_to_all"(%arg0) <{concat_dimension = 0 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, split_count = 2 : i64, split_dimension = 0 : i64}> : (tensor<4xf32>) -> tensor<4xf32>
    %4 = "stablehlo.collective_broadcast"(%arg0) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
    %5 = "stablehlo.collective_permute"(%arg0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
    %6 = "stablehlo.reduce_scatter"(%arg0) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, scatter_dimension = 0 : i64}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %12 = stablehlo.add %arg1, %arg2 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<4xf32>) -> tensor<2xf32>
    %7 = "stablehlo.cross-replica-sum"(%arg0) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
    %8 = stablehlo.partition_id : tensor<ui32>
    %9 = stablehlo.replica_id : tensor<ui32>
    %10 = "stablehlo.async_start"(%arg0) ({
    ^bb0(%arg1: tensor<4xf32>):
      %12 = "stablehlo.collective_permute"(%arg1) <{source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>) -> tensor<4xf32>
      stablehlo.return %12 : tensor<4xf32>
    }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
    %11 = "stablehlo.async_done"(%10) : (!stablehlo.future<tensor<4xf32>>) -> tensor<4xf32>
    return
  }
  func.func @state(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<2xui64>, %arg3: !stablehlo.token) {
    %0 = stablehlo.create_token : !stablehlo.token
    %1 = stablehlo.after_all %arg3, %arg3 : !stablehlo.token
    %2 = stablehlo.after_all  : !stablehlo.token
    %3:2 = "stablehlo.infeed"(%arg3) <{infeed_config = "in", layout = [[0]]}> : (!stablehlo.token) -> (tensor<4xf32>, !stablehlo.token)
    %4 = "stablehlo.outfeed"(%arg0, %arg3) <{outfeed_config = "out"}> : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token
    %5 = "stablehlo.send"(%arg0, %arg3) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token
    %6:2 = "stablehlo.recv"(%arg3) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 3>, is_host_transfer = true}> : (!stablehlo.token) -> (tensor<4xf32>, !stablehlo.token)
    %c = stablehlo.constant dense<4> : tensor<1xi64>
    %7 = stablehlo.rng %arg1, %arg1, %c, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<4xf32>
    %output_state, %output = stablehlo.rng_bit_generator %arg2, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<4xi32>)
    return
  }
}

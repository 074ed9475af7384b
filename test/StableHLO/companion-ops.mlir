// Every op of CHLO and Shardy, and those of MHLO that are read.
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
  func.func @chlo(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<4x4xf32>, %arg3: tensor<1xi32>, %arg4: tensor<4xi32>, %arg5: tensor<4xcomplex<f32>>) {
    %0 = chlo.acos %arg0 : tensor<4xf32> -> tensor<4xf32>
    %1 = chlo.acosh %arg0 : tensor<4xf32> -> tensor<4xf32>
    %2 = chlo.asin %arg0 : tensor<4xf32> -> tensor<4xf32>
    %3 = chlo.asinh %arg0 : tensor<4xf32> -> tensor<4xf32>
    %4 = chlo.atan %arg0 : tensor<4xf32> -> tensor<4xf32>
    %5 = chlo.atanh %arg0 : tensor<4xf32> -> tensor<4xf32>
    %6 = chlo.bessel_i1e %arg0 : tensor<4xf32> -> tensor<4xf32>
    %7 = chlo.conj %arg0 : tensor<4xf32> -> tensor<4xf32>
    %8 = chlo.cosh %arg0 : tensor<4xf32> -> tensor<4xf32>
    %9 = chlo.digamma %arg0 : tensor<4xf32> -> tensor<4xf32>
    %10 = chlo.erf %arg0 : tensor<4xf32> -> tensor<4xf32>
    %11 = chlo.erf_inv %arg0 : tensor<4xf32> -> tensor<4xf32>
    %12 = chlo.erfc %arg0 : tensor<4xf32> -> tensor<4xf32>
    %13 = chlo.lgamma %arg0 : tensor<4xf32> -> tensor<4xf32>
    %14 = chlo.sinh %arg0 : tensor<4xf32> -> tensor<4xf32>
    %15 = chlo.square %arg0 : tensor<4xf32> -> tensor<4xf32>
    %16 = chlo.tan %arg0 : tensor<4xf32> -> tensor<4xf32>
    %17 = chlo._asin_acos_kernel %arg5 : tensor<4xcomplex<f32>> -> tensor<4xcomplex<f32>>
    %18 = chlo.is_inf %arg0 : tensor<4xf32> -> tensor<4xi1>
    %19 = chlo.is_neg_inf %arg0 : tensor<4xf32> -> tensor<4xi1>
    %20 = chlo.is_pos_inf %arg0 : tensor<4xf32> -> tensor<4xi1>
    %21 = chlo.next_after %arg0, %arg0 : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
    %22 = chlo.polygamma %arg0, %arg0 : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
    %23 = chlo.zeta %arg0, %arg0 : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
    %24 = chlo.mulhi %arg4, %arg4 : tensor<4xi32>, tensor<4xi32> -> tensor<4xi32>
    %25 = chlo.constant dense<1.000000e+00> : tensor<f32>
    %26 = "chlo.constant_like"(%arg0) <{value = 1.000000e+00 : f32}> : (tensor<4xf32>) -> tensor<4xf32>
    %values, %indices = chlo.top_k(%arg0, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
    %27 = stablehlo.reshape %arg2 : (tensor<4x4xf32>) -> tensor<1x4x4xf32>
    %28 = "chlo.ragged_dot"(%arg2, %27, %arg3) <{precision_config = [#chlo<precision HIGH>, #chlo<precision HIGHEST>], ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<4x4xf32>, tensor<1x4x4xf32>, tensor<1xi32>) -> tensor<4x4xf32>
    %29:2 = chlo.scan(%arg0) inits (%arg1) dimension=0  attributes {is_reverse = true, scan_dim_size = 4 : i64} {
    ^bb0(%input: tensor<f32>, %carry: tensor<f32>):
      stablehlo.return %input, %carry : tensor<f32>, tensor<f32>
    } : (tensor<4xf32>, tensor<f32>) -> (tensor<4xf32>, tensor<f32>)
    return
  }
  func.func @chlo_broadcasting(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<4xi32>, %arg4: tensor<i1>) {
    %0 = chlo.broadcast_add %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %1 = chlo.broadcast_atan2 %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %2 = chlo.broadcast_divide %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %3 = chlo.broadcast_maximum %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %4 = chlo.broadcast_minimum %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %5 = chlo.broadcast_multiply %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %6 = chlo.broadcast_next_after %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %7 = chlo.broadcast_polygamma %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %8 = chlo.broadcast_power %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %9 = chlo.broadcast_remainder %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %10 = chlo.broadcast_subtract %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %11 = chlo.broadcast_zeta %arg0, %arg1 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %12 = chlo.broadcast_and %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %13 = chlo.broadcast_or %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %14 = chlo.broadcast_xor %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %15 = chlo.broadcast_shift_left %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %16 = chlo.broadcast_shift_right_arithmetic %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %17 = chlo.broadcast_shift_right_logical %arg3, %arg2 : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
    %18 = chlo.broadcast_complex %arg0, %arg0 {broadcast_dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xcomplex<f32>>
    %19 = chlo.broadcast_compare %arg0, %arg1 {compare_type = #chlo<comparison_type FLOAT>, comparison_direction = #chlo<comparison_direction NE>} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
    %20 = chlo.broadcast_select %arg4, %arg0, %arg1 : (tensor<i1>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    return
  }
  func.func @mhlo(%arg0: tensor<4xf32>, %arg1: tensor<4x4xf32>, %arg2: tensor<1xi32>) {
    %0 = mhlo.acos %arg0 : tensor<4xf32>
    %1 = mhlo.acosh %arg0 : tensor<4xf32>
    %2 = mhlo.asin %arg0 : tensor<4xf32>
    %3 = mhlo.asinh %arg0 : tensor<4xf32>
    %4 = mhlo.atanh %arg0 : tensor<4xf32>
    %5 = mhlo.copy %arg0 : tensor<4xf32>
    %6 = mhlo.cosh %arg0 : tensor<4xf32>
    %7 = mhlo.erf %arg0 : tensor<4xf32>
    %8 = mhlo.sinh %arg0 : tensor<4xf32>
    %9 = mhlo.tan %arg0 : tensor<4xf32>
    %values, %indices = mhlo.topk(%arg0, k = 4, largest = false) : tensor<4xf32> -> (tensor<4xf32>, tensor<4xi32>)
    %10 = stablehlo.reshape %arg1 : (tensor<4x4xf32>) -> tensor<1x4x4xf32>
    %11 = "mhlo.ragged_dot"(%arg1, %10, %arg2) <{precision_config = [#mhlo<precision HIGH>, #mhlo<precision HIGHEST>], ragged_dot_dimension_numbers = #mhlo.ragged_dot<dot_dimension_numbers = #mhlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>, lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<4x4xf32>, tensor<1x4x4xf32>, tensor<1xi32>) -> tensor<4x4xf32>
    return
  }
  func.func @shardy(%arg0: tensor<4xf32>, %arg1: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}]>}, %arg2: tensor<4x4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {}]>}, %arg3: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}], unreduced={"a"}>}) {
    %0 = sdy.constant dense<1.000000e+00> : tensor<4xf32>
    %1 = sdy.sharding_constraint %arg0 <@mesh, [{"a", ?}]> : tensor<4xf32>
    %2 = sdy.reshard %arg0 <mesh<["c"=4], device_ids=[3, 2, 1, 0]>, [{"c":(1)2, ?}p1], replicated={"c":(2)2}> : tensor<4xf32>
    %3 = stablehlo.negate %arg0 {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"b"}]>]>, sdy.sharding_rule = #sdy.op_sharding_rule<([i])->([i]) {i=4}>} : tensor<4xf32>
    %4 = sdy.data_flow_edge %3 sharding=<@mesh, [{"a"}]> : tensor<4xf32>
    %5 = stablehlo.negate %arg0 : tensor<4xf32>
    %6 = sdy.data_flow_edge %5 : tensor<4xf32>
    %7 = call @identity(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
    %8 = sdy.func_data_flow_edge %7 : tensor<4xf32>
    %9 = sdy.propagation_barrier %arg0 allowed_direction=BACKWARD : tensor<4xf32>
    sdy.sharding_group %arg0 group_id=3 : tensor<4xf32>
    %10 = sdy.all_gather [{"a"}] %arg1 out_sharding=<@mesh, [{}]> : tensor<4xf32>
    %11 = sdy.all_slice [{"a"}] %arg0 out_sharding=<@mesh, [{"a"}]> : tensor<4xf32>
    %12 = sdy.all_reduce {"a"} %arg3 out_sharding=<@mesh, [{}]> : tensor<4xf32>
    %13 = sdy.all_to_all [{"a"}: 0->1] %arg2 out_sharding=<@mesh, [{}, {"a"}]> : tensor<4x4xf32>
    %14 = sdy.collective_permute %arg1 out_sharding=<@mesh, [{"b"}]> : tensor<4xf32>
    %15 = sdy.reduce_scatter [{"a"}] %arg3 out_sharding=<@mesh, [{"a"}]> : tensor<4xf32>
    %16 = sdy.replicated_to_unreduced {"b"} %arg1 out_sharding=<@mesh, [{"a"}], unreduced={"b"}> : tensor<4xf32>
    %17 = sdy.sharded_to_unreduced [{"a"}] %arg1 out_sharding=<@mesh, [{}], unreduced={"a"}> : tensor<4xf32>
    %18 = sdy.named_computation<"plain">(%arg0) (%arg4: tensor<4xf32>) {
      sdy.return %arg4 : tensor<4xf32>
    } : (tensor<4xf32>) -> tensor<4xf32>
    %19 = sdy.named_computation<"sharded">(%arg0) in_shardings=[<@mesh, [{"a"}]>] out_shardings=[<@mesh, [{"a"}]>] (%arg4: tensor<4xf32>) {
      sdy.return %arg4 : tensor<4xf32>
    } : (tensor<4xf32>) -> tensor<4xf32>
    %20 = sdy.manual_computation(%arg0) in_shardings=[<@mesh, [{"a"}]>] out_shardings=[<@mesh, [{"a"}]>] manual_axes={"a"} (%arg4: tensor<2xf32>) {
      sdy.return %arg4 : tensor<2xf32>
    } {note = "kept"} : (tensor<4xf32>) -> tensor<4xf32>
    sdy.manual_computation() in_shardings=[] out_shardings=[] manual_axes={} () {
      sdy.return
    } : () -> ()
    return
  }
}

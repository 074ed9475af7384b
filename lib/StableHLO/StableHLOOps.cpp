//===- StableHLOOps.cpp - The table of StableHLO's ops --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/OpTable.h"
#include "StableHLO/Verifiers.h"

using namespace mlir;
using namespace mlir::ebb::hlo;
using K = AttrKind;

static void addElementwiseOps(OpTable &t) {
  auto elementwise = [&](StringRef name, unsigned operands) -> OpSpec & {
    return t.op(name, operands).syntax(kSameTypes).check(verifySameElements);
  };
  for (StringRef name :
       {"ceil", "count_leading_zeros", "floor", "negate", "not", "popcnt",
        "round_nearest_afz", "round_nearest_even", "sign"})
    elementwise(name, 1);
  for (StringRef name : {"cbrt", "cosine", "exp2", "exponential",
                         "exponential_minus_one", "log", "log2", "log_plus_one",
                         "logistic", "rsqrt", "sine", "sqrt", "tan", "tanh"})
    elementwise(name, 1).optional("result_accuracy", K::Compound,
                                  "result_accuracy");
  for (StringRef name : {"abs", "convert", "imag", "real", "uniform_dequantize",
                         "uniform_quantize"})
    elementwise(name, 1).check(verifySameShapes);
  for (StringRef name :
       {"add", "and", "maximum", "minimum", "multiply", "or", "xor"})
    elementwise(name, 2).is(Commutative);
  for (StringRef name :
       {"atan2", "divide", "power", "remainder", "shift_left",
        "shift_right_arithmetic", "shift_right_logical", "subtract"})
    elementwise(name, 2);
  elementwise("fma", 3);

  t.op("bitcast_convert", 1).syntax(kFunctional);
  t.op("clamp", 3).syntax(kSameTypes).check(verifyClamp);
  t.op("compare", 2)
      .attr("comparison_direction", K::Enum, "comparison_direction")
      .optional("compare_type", K::Enum, "comparison_type")
      .syntax(" $comparison_direction, @operands{, $compare_type}@dict : "
              "@functional")
      .check(verifySameShapes);
  t.op("complex", 2)
      .syntax(" @operands@dict : @complex")
      .check(verifySameShapes);
  t.op("is_finite", 1).syntax(kFunctional).check(verifySameShapes);
  elementwise("reduce_precision", 1)
      .attr("exponent_bits", K::I32)
      .attr("mantissa_bits", K::I32)
      .syntax(" @operands, format = @bits@dict : @same");
  t.op("select", 3).syntax(" @operands@dict : @select").check(verifySelect);
}

static void addShapeOps(OpTable &t) {
  t.op("broadcast", 1)
      .attr("broadcast_sizes", K::Dims)
      .syntax(" @operands, sizes = $broadcast_sizes@dict : @functional");
  t.op("broadcast_in_dim", 1)
      .attr("broadcast_dimensions", K::Dims)
      .syntax(" @operands, dims = $broadcast_dimensions@dict : @functional")
      .check(verifyBroadcastInDim);
  t.op("concatenate", kSome)
      .attr("dimension", K::I64)
      .syntax(" @operands, dim = $dimension@dict : @functional")
      .check(verifyConcatenate);
  t.op("constant", 0)
      .attr("value", K::Elements)
      .syntax("@constant")
      .check(verifyConstant);
  t.op("dynamic_broadcast_in_dim", 2)
      .attr("broadcast_dimensions", K::Dims)
      .optional("known_expanding_dimensions", K::Dims)
      .optional("known_nonexpanding_dimensions", K::Dims)
      .syntax(" @operands, dims = $broadcast_dimensions@dict : @functional")
      .check(verifyBroadcastInDim);
  t.op("dynamic_iota", 1)
      .attr("iota_dimension", K::I64)
      .syntax(" @operands, dim = $iota_dimension@dict : @functional")
      .check(verifyIota);
  t.op("dynamic_pad", 5).syntax(kFunctional);
  t.op("dynamic_reshape", 2).syntax(kFunctional);
  t.op("get_dimension_size", 1)
      .attr("dimension", K::I64)
      .syntax(" @operands, dim = $dimension@dict : @functional")
      .check(verifyDimension);
  t.op("iota", 0)
      .attr("iota_dimension", K::I64)
      .syntax(" dim = $iota_dimension@dict : @same")
      .check(verifyIota);
  t.op("pad", 2)
      .attr("edge_padding_low", K::Dims)
      .attr("edge_padding_high", K::Dims)
      .attr("interior_padding", K::Dims)
      .syntax(" @operands, low = $edge_padding_low, high = $edge_padding_high, "
              "interior = $interior_padding@dict : @functional")
      .check(verifyPad);
  t.op("reshape", 1).syntax(kFunctional).check(verifyReshape);
  t.op("reverse", 1)
      .attr("dimensions", K::Dims)
      .syntax(" @operands, dims = $dimensions@dict : @same")
      .check(verifyReverse);
  t.op("set_dimension_size", 2)
      .attr("dimension", K::I64)
      .syntax(" @operands, dim = $dimension@dict : @functional")
      .check(verifyDimension);
  t.op("transpose", 1)
      .attr("permutation", K::Dims)
      .syntax(" @operands, dims = $permutation@dict : @functional")
      .check(verifyTranspose);
}

static void addIndexingOps(OpTable &t) {
  t.op("dynamic_gather", 3)
      .attr("dimension_numbers", K::Compound, "gather")
      .optional("indices_are_sorted", K::Bool);
  t.op("dynamic_slice", kSome)
      .attr("slice_sizes", K::Dims)
      .syntax(" @operands, sizes = $slice_sizes@dict : @functional")
      .check(verifyDynamicSlice);
  t.op("dynamic_update_slice", Arity::atLeast(2))
      .syntax(kFunctional)
      .check(verifyDynamicUpdateSlice);
  t.op("gather", 2)
      .attr("dimension_numbers", K::Compound, "gather")
      .attr("slice_sizes", K::Dims)
      .optional("indices_are_sorted", K::Bool)
      .check(verifyGather);
  t.op("real_dynamic_slice", 4).syntax(kFunctional);
  t.op("scatter", Arity::atLeast(3), kSome)
      .withRegions(1)
      .attr("scatter_dimension_numbers", K::Compound, "scatter")
      .optional("indices_are_sorted", K::Bool)
      .optional("unique_indices", K::Bool)
      .check(verifyScatter);
  t.op("slice", 1)
      .attr("start_indices", K::Dims)
      .attr("limit_indices", K::Dims)
      .attr("strides", K::Dims)
      .syntax(" @operands @ranges@dict : @functional")
      .check(verifySlice);
  t.op("torch_index_select", 2).attr("dim", K::I64).attr("batch_dims", K::I64);
}

static void addLinearAlgebraOps(OpTable &t) {
  auto batchNorm = [&](StringRef name, unsigned operands,
                       unsigned results) -> OpSpec & {
    return t.op(name, operands, results)
        .attr("epsilon", K::F32)
        .attr("feature_index", K::I64);
  };
  batchNorm("batch_norm_grad", 5, 3)
      .names({"grad_operand", "grad_scale", "grad_offset"});
  batchNorm("batch_norm_inference", 5, 1);
  batchNorm("batch_norm_training", 3, 3)
      .names({"output", "batch_mean", "batch_var"});

  auto convolution = [&](StringRef name, unsigned operands) -> OpSpec & {
    return t.op(name, operands)
        .attr("dimension_numbers", K::Compound, "conv")
        .attr("batch_group_count", K::I64)
        .attr("feature_group_count", K::I64)
        .optional("window_strides", K::Dims)
        .optional("lhs_dilation", K::Dims)
        .optional("rhs_dilation", K::Dims)
        .optional("window_reversal", K::Bools)
        .optional("precision_config", K::Enums, "precision")
        .check(verifyConvolution);
  };
  convolution("convolution", 2)
      .optional("padding", K::Pairs)
      .syntax("(@operands) dim_numbers = @layouts, window = @window@dict : "
              "@functional");
  convolution("dynamic_conv", 3);

  t.op("cholesky", 1)
      .optional("lower", K::Bool)
      .syntax(" @operands{, lower = $lower}@dict : @same")
      .check(verifySameElements);
  t.op("dot", 2)
      .optional("precision_config", K::Enums, "precision")
      .syntax(" @operands{, precision = $precision_config}@dict : @functional");
  t.op("dot_general", 2)
      .attr("dot_dimension_numbers", K::Compound, "dot")
      .optional("precision_config", K::Enums, "precision")
      .optional("algorithm", K::Compound, "dot_algorithm")
      .syntax(" @operands, @contraction{, precision = $precision_config}{, "
              "algorithm = $algorithm}@dict : @functional")
      .check(verifyDotGeneral);
  for (auto [name, operands] : {std::pair{"einsum", 2U}, {"unary_einsum", 1U}})
    t.op(name, operands)
        .attr("einsum_config", K::String)
        .syntax(" @operands, config = $einsum_config@dict : @functional");
  t.op("fft", 1)
      .attr("fft_type", K::Enum, "fft_type")
      .attr("fft_length", K::Dims)
      .syntax(" @operands, type = $fft_type, length = $fft_length@dict : "
              "@functional");
  t.op("triangular_solve", 2)
      .attr("left_side", K::Bool)
      .attr("lower", K::Bool)
      .attr("unit_diagonal", K::Bool)
      .attr("transpose_a", K::Enum, "transpose");
}

/// Ops whose regions compute on single elements.
static void addReductionOps(OpTable &t) {
  t.op("map", kSome)
      .withRegions(1)
      .attr("dimensions", K::Dims)
      .check(verifyMap);
  t.op("reduce", Arity::atLeast(2), kSome)
      .withRegions(1)
      .attr("dimensions", K::Dims)
      .syntax("@reduce")
      .check(verifyReduce);
  t.op("reduce_window", Arity::atLeast(2), kSome)
      .withRegions(1)
      .attr("window_dimensions", K::Dims)
      .optional("window_strides", K::Dims)
      .optional("base_dilations", K::Dims)
      .optional("window_dilations", K::Dims)
      .optional("padding", K::Pairs)
      .check(verifyReduceWindow);
  t.op("select_and_scatter", 3)
      .withRegions(2)
      .optional("window_dimensions", K::Dims)
      .optional("window_strides", K::Dims)
      .optional("padding", K::Pairs)
      .check(verifySelectAndScatter);
  t.op("sort", kSome, kSome)
      .withRegions(1)
      .optional("dimension", K::I64)
      .optional("is_stable", K::Bool)
      .check(verifySort);
}

static void addControlOps(OpTable &t) {
  t.op("case", 1, kAny).withRegions(kSome).is(AnyTypes).check(verifyBranches);
  // A composite does whatever its decomposition does.
  t.op("composite", kAny, kAny)
      .withRegions(kAny)
      .is(AnyTypes | Effectful)
      .attr("name", K::String)
      .attr("decomposition", K::SymbolRef)
      .optional("composite_attributes", K::Dictionary)
      .optional("version", K::I32)
      .syntax(" $name @operands@regions@dict : @functional");
  t.op("custom_call", kAny, kAny)
      .is(AnyTypes)
      .attr("call_target_name", K::SymbolName)
      .optional("has_side_effect", K::Bool)
      .optional("backend_config", K::Any)
      .optional("api_version", K::I32)
      .optional("called_computations", K::SymbolRefs)
      .optional("operand_layouts", K::Array)
      .optional("result_layouts", K::Array)
      .optional("result_tilings", K::Array)
      .optional("output_operand_aliases", K::Array)
      .syntax(" $call_target_name(@operands)@dict : @functional")
      .check(verifyCustomCall);
  t.op("get_tuple_element", 1)
      .is(AnyTypes)
      .attr("index", K::I32)
      .syntax(" @operands[$index]@dict : @functional")
      .check(verifyGetTupleElement);
  t.op("if", 1, kAny).withRegions(2).is(AnyTypes).check(verifyBranches);
  t.op("optimization_barrier", kAny, kAny)
      .is(AnyTypes | Unmergeable)
      .syntax("@dict@barrier")
      .check(verifyPassThrough);
  t.op("return", kAny, 0)
      .is(AnyTypes | Terminator)
      .syntax(" @operands@dict@types");
  t.op("tuple", kAny)
      .is(AnyTypes)
      .syntax(" @operands@dict : @tuple")
      .check(verifyTuple);
  t.op("while", kAny, kAny)
      .withRegions(2)
      .is(AnyTypes)
      .syntax("@while")
      .check(verifyWhile);
}

static void addCollectiveOps(OpTable &t) {
  auto collective = [&](StringRef name, Arity count) -> OpSpec & {
    // The groups are a tensor, or a list of a mesh's axes.
    return t.op(name, count, count)
        .is(Effectful)
        .attr("replica_groups", K::Any)
        .optional("channel_handle", K::Compound, "channel_handle")
        .check(verifyCollective);
  };
  collective("all_gather", kSome)
      .attr("all_gather_dim", K::I64)
      .optional("use_global_device_ids", K::Unit);
  collective("all_reduce", kSome)
      .withRegions(1)
      .optional("use_global_device_ids", K::Unit);
  collective("all_to_all", kSome)
      .attr("split_dimension", K::I64)
      .attr("concat_dimension", K::I64)
      .attr("split_count", K::I64);
  collective("collective_broadcast", kSome)
      .optional("has_dynamic_root", K::Unit);
  collective("collective_reduce", kSome)
      .withRegions(1)
      .optional("has_dynamic_root", K::Unit)
      .optional("use_global_device_ids", K::Unit);
  collective("reduce_scatter", 1)
      .withRegions(1)
      .attr("scatter_dimension", K::I64)
      .optional("use_global_device_ids", K::Unit);
  t.op("collective_permute", 1)
      .is(Effectful)
      .attr("source_target_pairs", K::Pairs)
      .optional("channel_handle", K::Compound, "channel_handle")
      .check(verifySameElements);
  t.op("cross-replica-sum", 1)
      .is(Effectful)
      .attr("replica_groups", K::Elements);

  t.op("async_done", 1, kSome).is(AnyTypes | Effectful);
  t.op("async_start", kAny)
      .withRegions(1)
      .is(AnyTypes | Effectful)
      .check(verifyRegionTakesOperands);
  for (StringRef name : {"partition_id", "replica_id"})
    t.op(name, 0).syntax("@dict : @same");
}

/// Tokens, transfers and random numbers.
static void addStatefulOps(OpTable &t) {
  constexpr unsigned kTokenOp = AnyTypes | Effectful;
  t.op("after_all", kAny).is(kTokenOp).syntax(kSameTypes);
  t.op("create_token", 0).is(kTokenOp).syntax("@dict : @same");
  t.op("infeed", 1, kSome)
      .is(kTokenOp)
      .optional("infeed_config", K::String)
      .optional("layout", K::Array);
  t.op("outfeed", kSome).is(kTokenOp).optional("outfeed_config", K::String);
  auto transfer = [&](StringRef name, Arity operands, Arity results) {
    t.op(name, operands, results)
        .is(kTokenOp)
        .attr("channel_handle", K::Compound, "channel_handle")
        .optional("is_host_transfer", K::Bool)
        .optional("source_target_pairs", K::Elements);
  };
  transfer("recv", 1, kSome);
  transfer("send", kSome, 1);

  t.op("rng", 3)
      .is(Effectful)
      .attr("rng_distribution", K::Enum, "rng_distribution")
      .syntax(
          " @operands, distribution = $rng_distribution@dict : @functional");
  // This one carries its state in an operand and a result, so it is pure.
  t.op("rng_bit_generator", 1, 2)
      .attr("rng_algorithm", K::Enum, "rng_algorithm")
      .syntax(" @operands, algorithm = $rng_algorithm@dict : @functional")
      .names({"output_state", "output"});
}

void mlir::ebb::hlo::addStableHLOOps(OpTable &table) {
  addElementwiseOps(table);
  addShapeOps(table);
  addIndexingOps(table);
  addLinearAlgebraOps(table);
  addReductionOps(table);
  addControlOps(table);
  addCollectiveOps(table);
  addStatefulOps(table);
}

//===- CompanionOps.cpp - The tables of CHLO, MHLO and Shardy ops ---------===//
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

static void addRaggedDot(OpTable &t) {
  t.op("ragged_dot", 3)
      .attr("ragged_dot_dimension_numbers", K::Compound, "ragged_dot")
      .optional("precision_config", K::Enums, "precision");
}

void mlir::ebb::hlo::addCHLOOps(OpTable &t) {
  constexpr StringLiteral kArrow = " @operands@dict : @arrow";
  for (StringRef name : {"_asin_acos_kernel",
                         "acos",
                         "acosh",
                         "asin",
                         "asinh",
                         "atan",
                         "atanh",
                         "bessel_i1e",
                         "conj",
                         "cosh",
                         "digamma",
                         "erf",
                         "erf_inv",
                         "erfc",
                         "is_inf",
                         "is_neg_inf",
                         "is_pos_inf",
                         "lgamma",
                         "sinh",
                         "square",
                         "tan"})
    t.op(name, 1).syntax(kArrow).check(verifySameShapes);
  for (StringRef name : {"mulhi", "next_after", "polygamma", "zeta"})
    t.op(name, 2).syntax(kArrow).check(verifySameElements);

  auto broadcasting = [&](StringRef name) -> OpSpec & {
    return t.op("broadcast_" + name, 2)
        .optional("broadcast_dimensions", K::Dims)
        .syntax(kFunctional);
  };
  for (StringRef name :
       {"add", "and", "atan2", "complex", "divide", "maximum", "minimum",
        "multiply", "next_after", "or", "polygamma", "power", "remainder",
        "shift_left", "shift_right_arithmetic", "shift_right_logical",
        "subtract", "xor", "zeta"})
    broadcasting(name);
  broadcasting("compare")
      .attr("comparison_direction", K::Enum, "comparison_direction")
      .optional("compare_type", K::Enum, "comparison_type");
  t.op("broadcast_select", 3).syntax(kFunctional);

  t.op("constant", 0)
      .attr("value", K::Elements)
      .syntax("@constant")
      .check(verifyConstant);
  t.op("constant_like", 1).attr("value", K::Any).check(verifySameShapes);
  addRaggedDot(t);
  t.op("scan", kAny, kAny)
      .withRegions(1)
      .attr("dimension", K::I64)
      .attr("operandSegmentSizes", K::Any)
      .attr("resultSegmentSizes", K::Any)
      .optional("scan_dim_size", K::I64)
      .optional("is_reverse", K::Bool)
      .optional("is_associative", K::Bool)
      .syntax("@scan")
      .check(verifyScan);
  t.op("top_k", 1, 2)
      .attr("k", K::I64)
      .optional("is_stable", K::Bool)
      .syntax("(@operands, k = $k)@dict : @arrow")
      .names({"values", "indices"});
}

/// Only the ops that stand for something that StableHLO lacks. JAX once emitted
/// them, and XLA still lowers CHLO to them.
void mlir::ebb::hlo::addMHLOOps(OpTable &t) {
  for (StringRef name : {"acos", "acosh", "asin", "asinh", "atanh", "cosh",
                         "erf", "sinh", "tan"})
    t.op(name, 1)
        .optional("result_accuracy", K::Compound, "result_accuracy")
        .syntax(kSameTypes)
        .check(verifySameElements);
  t.op("copy", 1)
      .is(AnyTypes)
      .optional("cross_program_prefetch_index", K::I32)
      .syntax(kSameTypes);
  addRaggedDot(t);
  t.op("topk", 1, 2)
      .attr("k", K::I64)
      .optional("largest", K::Bool)
      .syntax("(@operands, k = $k{, largest = $largest})@dict : @arrow")
      .names({"values", "indices"});
}

void mlir::ebb::hlo::addShardyOps(OpTable &t) {
  auto annotation = [&](StringRef name) -> OpSpec & {
    return t.op(name, 1).is(AnyTypes).check(verifyPassThrough);
  };
  annotation("data_flow_edge")
      .optional("sharding", K::Compound, "sharding")
      .syntax(" @operands{ sharding=$sharding}@dict : @same");
  annotation("func_data_flow_edge").syntax(kSameTypes);
  annotation("propagation_barrier")
      .attr("allowed_direction", K::I32)
      .syntax(" @operands allowed_direction=@direction@dict : @same");
  annotation("reshard")
      .attr("sharding", K::Compound, "sharding")
      .syntax(" @operands $sharding@dict : @same");
  // Even an unused constraint says how its operand is sharded.
  annotation("sharding_constraint")
      .is(Effectful)
      .attr("sharding", K::Compound, "sharding")
      .syntax(" @operands $sharding@dict : @same");

  auto collective = [&](StringRef name) -> OpSpec & {
    return annotation(name).is(Effectful).attr("out_sharding", K::Compound,
                                               "sharding");
  };
  constexpr StringLiteral kAxes = "axis_ref_list";
  constexpr StringLiteral kAxesPerDim = "list_of_axis_ref_lists";
  collective("all_gather")
      .attr("gathering_axes", K::Compound, kAxesPerDim)
      .syntax(
          " $gathering_axes @operands out_sharding=$out_sharding@dict : @same");
  collective("all_reduce")
      .attr("reduction_axes", K::Compound, kAxes)
      .syntax(
          " $reduction_axes @operands out_sharding=$out_sharding@dict : @same");
  collective("all_slice")
      .attr("slicing_axes", K::Compound, kAxesPerDim)
      .syntax(
          " $slicing_axes @operands out_sharding=$out_sharding@dict : @same");
  collective("all_to_all")
      .attr("params", K::Compound, "all_to_all_param_list")
      .syntax(" $params @operands out_sharding=$out_sharding@dict : @same");
  collective("collective_permute")
      .syntax(" @operands out_sharding=$out_sharding@dict : @same");
  collective("reduce_scatter")
      .attr("reduce_scatter_axes", K::Compound, kAxesPerDim)
      .syntax(" $reduce_scatter_axes @operands out_sharding=$out_sharding@dict "
              ": @same");
  for (auto [name, axes] : {std::pair{"replicated_to_unreduced", kAxes},
                            {"sharded_to_unreduced", kAxesPerDim}})
    collective(name)
        .attr("axes", K::Compound, axes)
        .syntax(" $axes @operands out_sharding=$out_sharding@dict : @same");

  t.op("manual_computation", kAny, kAny)
      .withRegions(1)
      .is(AnyTypes | Isolated)
      .attr("in_shardings", K::List, "sharding_per_value")
      .attr("out_shardings", K::List, "sharding_per_value")
      .attr("manual_axes", K::Compound, "manual_axes")
      .syntax(
          "(@operands) in_shardings=$in_shardings out_shardings=$out_shardings "
          "manual_axes=$manual_axes @body@dict : @functional")
      .check(verifyComputation);
  t.op("named_computation", kAny, kAny)
      .withRegions(1)
      .is(AnyTypes | Isolated)
      .attr("name", K::String)
      .optional("in_shardings", K::List, "sharding_per_value")
      .optional("out_shardings", K::List, "sharding_per_value")
      .syntax("<$name>(@operands){ in_shardings=$in_shardings}{ "
              "out_shardings=$out_shardings} @body@dict : @functional")
      .check(verifyComputation);
  t.op("return", kAny, 0).is(AnyTypes | Terminator).syntax("@dict@values");

  // Shardy gives each use of a constant a copy, to shard them separately.
  t.op("constant", 0)
      .is(Unmergeable)
      .attr("value", K::Elements)
      .syntax("@constant")
      .check(verifyConstant);
  t.op("mesh", 0, 0)
      .is(Effectful)
      .attr("sym_name", K::SymbolName)
      .attr("mesh", K::Compound, "mesh")
      .syntax(" $sym_name = $mesh@dict");
  t.op("sharding_group", 1, 0)
      .is(Effectful)
      .attr("group_id", K::I64)
      .syntax(" @operands group_id=$group_id@dict@types");
}

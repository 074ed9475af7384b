//===- StableHLORules.cpp - Dimension rules of StableHLO ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/CustomCalls.h"
#include "Model/DimensionRule.h"
#include "Model/Indexing.h"
#include "Model/Linearity.h"
#include "Model/OpModel.h"
#include "Model/StableHLOAttributes.h"
#include "Support/AttributeText.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr int kWhole = Factor::kWhole;
using Dims = SmallVector<int>;

static Dims toDims(ArrayRef<int64_t> numbers) { return Dims(numbers); }

static ArrayRef<int64_t> getArray(Operation *op, StringRef name) {
  auto array = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return array ? array.asArrayRef() : ArrayRef<int64_t>();
}

static int64_t getInteger(Operation *op, StringRef name, int64_t otherwise) {
  auto number = op->getAttrOfType<IntegerAttr>(name);
  return number ? number.getValue().getSExtValue() : otherwise;
}

/// Adds each dimension of the first result that `op` leaves as it is.
static void addAlignedIf(Operation *op, DimensionRule &rule,
                         function_ref<bool(int)> isUntouched) {
  for (int dim : llvm::seq(getRank(op->getResult(0))))
    if (isUntouched(dim))
      rule.addAligned(dim);
}

static void addLeading(DimensionRule &rule, int64_t numDims) {
  for (int dim = 0; dim < numDims; ++dim)
    rule.addAligned(dim);
}

//===----------------------------------------------------------------------===//
// Ops that move elements
//===----------------------------------------------------------------------===//

static void addElementwise(Operation *op, DimensionRule &rule) {
  // The operands are scalars or alike, but for the last dimension of a bitcast.
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  for (Value operand : op->getOperands()) {
    if (getRank(operand) == 0)
      continue;
    if (op->getNumOperands() == 1)
      shape = shape.take_front(getRank(operand));
    else if (getShape(operand) != shape)
      return;
  }
  addLeading(rule, static_cast<int64_t>(shape.size()));
}

static void addBroadcast(Operation *op, DimensionRule &rule) {
  Dims mapped = toDims(getArray(op, "broadcast_dimensions"));
  Value operand = op->getOperand(0), result = op->getResult(0);
  // `broadcast` has no such list, and adds dimensions in front.
  if (op->hasAttr("broadcast_sizes"))
    mapped = llvm::to_vector(
        llvm::seq(getRank(result) - getRank(operand), getRank(result)));
  for (int dim : llvm::seq(getRank(result))) {
    int source = getPosition(mapped, dim);
    bool isStretched = source == kWhole || getShape(operand)[source] == 1;
    rule.add(isStretched ? kWhole : source, dim);
  }
}

static void addTranspose(Operation *op, DimensionRule &rule) {
  for (auto [dim, source] : llvm::enumerate(getArray(op, "permutation")))
    rule.add(static_cast<int>(source), static_cast<int>(dim));
}

/// A dynamic slice, an update or a join leaves alone the dimensions whose
/// extent it keeps. The start of a whole extent is clamped to 0.
static void addEqualExtents(Operation *op, DimensionRule &rule) {
  addAlignedIf(op, rule, [&](int dim) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      return getRank(operand) == 0 ||
             getShape(operand)[dim] == getShape(op->getResult(0))[dim];
    });
  });
}

/// Adds `dim` of an op that keeps its first elements in place, if only a few
/// are dropped or added at the end.
static void addPrefix(Operation *op, int dim, DimensionRule &rule) {
  auto [least, most] = std::minmax(
      {getShape(op->getOperand(0))[dim], getShape(op->getResult(0))[dim]});
  if (least == most)
    rule.addAligned(dim);
  else if (most - least <= least / 8)
    rule.add({{dim}, {dim}, least, most, /*isRagged=*/true});
}

static void addSlice(Operation *op, DimensionRule &rule) {
  for (int dim : llvm::seq(getRank(op->getResult(0))))
    if (getArray(op, "start_indices")[dim] == 0 &&
        getArray(op, "strides")[dim] == 1)
      addPrefix(op, dim, rule);
}

static void addPad(Operation *op, DimensionRule &rule) {
  for (int dim : llvm::seq(getRank(op->getResult(0))))
    if (getArray(op, "edge_padding_low")[dim] == 0 &&
        getArray(op, "interior_padding")[dim] == 0)
      addPrefix(op, dim, rule);
}

static void addReverse(Operation *op, DimensionRule &rule) {
  addAlignedIf(op, rule, [&](int dim) {
    return !llvm::is_contained(getArray(op, "dimensions"), dim);
  });
}

static void addGather(Operation *op, DimensionRule &rule) {
  for (auto [array, indices, slices] : Indexing(op).findTriples())
    rule.add({array, indices}, slices);
}

static void addScatter(Operation *op, DimensionRule &rule) {
  unsigned count = op->getNumResults();
  for (auto [array, indices, slices] : Indexing(op).findTriples()) {
    Dims operands(count, array);
    operands.push_back(indices);
    operands.append(count, slices);
    if (array != kWhole)
      rule.add(operands, Dims(count, array));
    else if (count == 1)
      rule.add(operands, Factor::kUpdated);
  }
}

//===----------------------------------------------------------------------===//
// Ops that combine elements
//===----------------------------------------------------------------------===//

static void addDotGeneral(Operation *op, DimensionRule &rule) {
  auto get = [numbers = op->getAttr("dot_dimension_numbers")](StringRef name) {
    return toDims(getField(numbers, name));
  };
  Dims leftBatch = get("lhs_batching_dimensions");
  Dims rightBatch = get("rhs_batching_dimensions");
  Dims leftSummed = get("lhs_contracting_dimensions");
  Dims rightSummed = get("rhs_contracting_dimensions");
  int next = 0;
  for (auto [left, right] : llvm::zip(leftBatch, rightBatch))
    rule.add({left, right}, next++);
  for (int left : getOtherDims(op->getOperand(0), leftBatch, leftSummed))
    rule.add({left, kWhole}, next++);
  for (int right : getOtherDims(op->getOperand(1), rightBatch, rightSummed))
    rule.add({kWhole, right}, next++);
  for (auto [left, right] : llvm::zip(leftSummed, rightSummed))
    rule.add({left, right}, Factor::kReduced);
}

static void addDot(Operation *op, DimensionRule &rule) {
  int leftRank = getRank(op->getOperand(0));
  if (leftRank == 2)
    rule.add({0, kWhole}, 0);
  if (getRank(op->getOperand(1)) == 2)
    rule.add({kWhole, 1}, leftRank - 1);
  rule.add({leftRank - 1, 0}, Factor::kReduced);
}

static void addConvolution(Operation *op, DimensionRule &rule) {
  auto layouts = getConvLayouts(op->getAttr("dimension_numbers"));
  auto get = [&](unsigned index, StringRef label) {
    return static_cast<int>(llvm::find(layouts[index], label) -
                            layouts[index].begin());
  };
  bool groupsBatch = getInteger(op, "batch_group_count", 1) != 1;
  bool groupsFeatures = getInteger(op, "feature_group_count", 1) != 1;
  if (!groupsBatch)
    rule.add({get(0, "b"), kWhole}, get(2, "b"));
  if (!groupsBatch && !groupsFeatures)
    rule.add({kWhole, get(1, "o")}, get(2, "f"));
  // Under `vmap`, each example is a group.
  if (groupsBatch != groupsFeatures)
    rule.add({{get(0, groupsBatch ? "b" : "f"), get(1, "o")},
              {get(2, "f")},
              getInteger(
                  op, groupsBatch ? "batch_group_count" : "feature_group_count",
                  1)});
  // In the gradient of the kernel, these features are the batch.
  if (!groupsFeatures)
    rule.add({get(0, "f"), get(1, "i")}, Factor::kReduced);
}

static void addReduce(Operation *op, DimensionRule &rule) {
  unsigned count = op->getNumResults();
  Dims reduced = toDims(getArray(op, "dimensions"));
  int next = 0;
  for (int dim : getOtherDims(op->getOperand(0), reduced))
    rule.add(Dims(count, dim), Dims(count, next++));
  // Each chunk starts from the initial value, which must not count twice.
  StringRef combiner = getCombiner(op);
  bool counts = combiner == "add" || combiner == "multiply";
  if (!combiner.empty() &&
      (!counts || isFilledWith(op->getOperand(1), combiner == "add" ? 0 : 1)))
    for (int dim : reduced)
      rule.add(dim, Factor::kReduced);
}

static void addWindows(Operation *op, DimensionRule &rule) {
  auto padding = op->getAttrOfType<DenseIntElementsAttr>("padding");
  addAlignedIf(op, rule, [&](int dim) {
    for (StringRef name : {"window_dimensions", "window_strides",
                           "base_dilations", "window_dilations"})
      if (!getArray(op, name).empty() && getArray(op, name)[dim] != 1)
        return false;
    auto isZero = [&](size_t side) {
      return padding.getValues<APInt>()[2 * static_cast<size_t>(dim) + side]
          .isZero();
    };
    return !padding || (isZero(0) && isZero(1));
  });
}

static void addSort(Operation *op, DimensionRule &rule) {
  int64_t sorted = getInteger(op, "dimension", -1);
  sorted += sorted < 0 ? getRank(op->getResult(0)) : 0;
  addAlignedIf(op, rule, [&](int dim) { return dim != sorted; });
}

static void addTopK(Operation *op, DimensionRule &rule) {
  addLeading(rule, getRank(op->getResult(0)) - 1);
}

static void addMatrices(Operation *op, DimensionRule &rule) {
  addLeading(rule, getRank(op->getResult(0)) - 2);
}

static void addTriangularSolve(Operation *op, DimensionRule &rule) {
  addMatrices(op, rule);
  // Each right-hand side is solved for by itself.
  int dim =
      getRank(op->getResult(0)) - (getInteger(op, "left_side", 0) ? 1 : 2);
  rule.add({kWhole, dim}, dim);
}

static void addFft(Operation *op, DimensionRule &rule) {
  addLeading(rule, getRank(op->getResult(0)) -
                       static_cast<int>(getArray(op, "fft_length").size()));
}

static void addBatchNormInference(Operation *op, DimensionRule &rule) {
  for (int dim : llvm::seq(getRank(op->getResult(0)))) {
    Dims dims(op->getNumOperands(),
              dim == getInteger(op, "feature_index", 0) ? 0 : kWhole);
    dims.front() = dim;
    rule.add(dims, dim);
  }
}

/// The statistics of a batch need all of it, so only the features are cut.
static void addBatchNormFeatures(Operation *op, DimensionRule &rule) {
  auto getDim = [&](Value value) {
    return getRank(value) == 1
               ? 0
               : static_cast<int>(getInteger(op, "feature_index", 0));
  };
  rule.add(llvm::map_to_vector(op->getOperands(), getDim),
           llvm::map_to_vector(op->getResults(), getDim));
}

static void addCustomCall(Operation *op, DimensionRule &rule) {
  StringRef target = getCustomCallTarget(op);
  if (target == "mhlo.topk")
    addTopK(op, rule);
  else if (isElementwiseCall(target) || target == kCopyTarget)
    addElementwise(op, rule);
  else
    addLeading(rule, countBatchDimensions(op));
}

void ebb::addStableHLOFactors(Operation *op, DimensionRule &rule) {
  StringRef name = op->getName().stripDialect();
  OpKind kind = getTraits(op).kind;
  if (kind == OpKind::Elementwise || kind == OpKind::Splat)
    return addElementwise(op, rule);
  if (name == "reshape")
    return rule.addReshape();
  // A barrier of unrelated values has as many rules as operands.
  if (name == "optimization_barrier" &&
      !llvm::all_equal(llvm::map_range(op->getOperands(), getShape)))
    return;

  auto *addFactors =
      llvm::StringSwitch<void (*)(Operation *, DimensionRule &)>(name)
          .Cases({"iota", "map", "optimization_barrier"}, addElementwise)
          .Cases({"broadcast", "broadcast_in_dim"}, addBroadcast)
          .StartsWith("broadcast_", addElementwise)
          .Case("transpose", addTranspose)
          .Case("slice", addSlice)
          .Cases({"dynamic_slice", "dynamic_update_slice", "concatenate"},
                 addEqualExtents)
          .Case("pad", addPad)
          .Case("reverse", addReverse)
          .Case("gather", addGather)
          .Case("scatter", addScatter)
          .Case("dot_general", addDotGeneral)
          .Case("dot", addDot)
          .Case("convolution", addConvolution)
          .Case("reduce", addReduce)
          .Cases({"reduce_window", "select_and_scatter"}, addWindows)
          .Case("sort", addSort)
          .Case("top_k", addTopK)
          .Case("cholesky", addMatrices)
          .Case("triangular_solve", addTriangularSolve)
          .Case("fft", addFft)
          .Case("batch_norm_inference", addBatchNormInference)
          .Cases({"batch_norm_training", "batch_norm_grad"},
                 addBatchNormFeatures)
          .Case("custom_call", addCustomCall)
          .Default(nullptr);
  if (addFactors)
    addFactors(op, rule);
}

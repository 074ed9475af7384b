//===- Indexing.cpp - The dimensions of gather and scatter ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Indexing.h"

#include "Model/DimensionRule.h"
#include "Model/Linearity.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Support/AttributeText.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

Indexing::Indexing(Operation *op)
    : array(op->getOperand(0)), indices(op->getOperand(op->getNumResults())) {
  bool gathers = isStableHLOOp(op, "gather");
  slices = gathers ? op->getResult(0) : op->getOperands().back();
  Attribute numbers =
      op->getAttr(gathers ? "dimension_numbers" : "scatter_dimension_numbers");
  auto get = [&](StringRef ofGather, StringRef ofScatter) {
    return llvm::to_vector_of<int>(
        getField(numbers, gathers ? ofGather : ofScatter));
  };
  window = get("offset_dims", "update_window_dims");
  batchOfIndices =
      get("start_indices_batching_dims", "scatter_indices_batching_dims");
  collapsed = get("collapsed_slice_dims", "inserted_window_dims");
  batch = get("operand_batching_dims", "input_batching_dims");
  indexed = get("start_index_map", "scatter_dims_to_operand_dims");
  // The field is not printed if it is 0.
  for (int dim : get("index_vector_dim", "index_vector_dim"))
    indexVector = dim;
}

/// Whether `condition` is false if `index` is not negative. JAX wraps a
/// negative index around with `select(i < 0, i + n, i)`, and folds the test of
/// a constant.
static bool isNeverTrue(Value condition, Value index) {
  Operation *test = condition.getDefiningOp();
  return isFilledWith(condition, 0) ||
         (test && isStableHLOOp(test, "compare") &&
          getComparisonDirection(test) == "LT" &&
          test->getOperand(0) == index && isFilledWith(test->getOperand(1), 0));
}

/// Whether each element of `value` is its own position along `dim`.
static bool countsAlong(Value value, int dim) {
  while (Operation *op = value.getDefiningOp()) {
    auto isOp = [&](StringRef name) { return isStableHLOOp(op, name); };
    // A narrower number could wrap around.
    if (auto type = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
        !type || type.getWidth() < 32)
      return false;
    if (isOp("iota"))
      return op->getAttrOfType<IntegerAttr>("iota_dimension").getInt() == dim;
    if (isOp("constant")) {
      auto numbers = op->getAttrOfType<DenseIntElementsAttr>("value");
      return numbers && getRank(value) == 1 &&
             llvm::all_of(llvm::enumerate(numbers), [](const auto &any) {
               return any.value() == any.index();
             });
    }

    Value source = op->getNumOperands() ? op->getOperands().back() : Value();
    if (isOp("broadcast_in_dim")) {
      int64_t extent = getShape(value)[dim];
      dim = getPosition(
          llvm::to_vector_of<int>(
              op->getAttrOfType<DenseI64ArrayAttr>("broadcast_dimensions")
                  .asArrayRef()),
          dim);
      if (dim < 0 || getShape(source)[dim] != extent)
        return false;
    } else if (isOp("select")) {
      if (!isNeverTrue(op->getOperand(0), source))
        return false;
    } else if (!isOp("convert")) {
      return false;
    }
    value = source;
  }
  return false;
}

/// Returns the dimensions of the array whose index is always the position along
/// `dim` of the indices: the rows in `x[arange(n), labels]`, and both the rows
/// and the columns of a diagonal.
static SmallVector<int> findCountedDims(const Indexing &indexing, int dim) {
  SmallVector<Value> columns = {indexing.indices};
  Operation *join = indexing.indices.getDefiningOp();
  if (join && isStableHLOOp(join, "concatenate") &&
      join->getAttrOfType<IntegerAttr>("dimension").getInt() ==
          indexing.indexVector)
    columns = join->getOperands();
  SmallVector<int> dims;
  if (columns.size() == indexing.indexed.size())
    for (auto [column, target] : llvm::zip_equal(columns, indexing.indexed))
      if (llvm::is_contained(indexing.collapsed, target) &&
          getShape(indexing.array)[target] == getShape(indexing.indices)[dim] &&
          countsAlong(column, dim))
        dims.push_back(target);
  return dims;
}

SmallVector<Indexing::Triple> Indexing::findTriples() const {
  SmallVector<Triple> triples;
  for (auto [source, dim] :
       llvm::zip(getOtherDims(array, collapsed, batch), window))
    if (getShape(array)[source] == getShape(slices)[dim] &&
        !llvm::is_contained(indexed, source))
      triples.push_back({source, Factor::kWhole, dim});

  for (auto [source, dim] : llvm::zip(getOtherDims(indices, indexVector),
                                      getOtherDims(slices, window))) {
    int position = getPosition(batchOfIndices, source);
    SmallVector<int> targets = position >= 0 ? SmallVector<int>{batch[position]}
                                             : findCountedDims(*this, source);
    if (targets.empty())
      targets.push_back(Factor::kWhole);
    for (int target : targets)
      triples.push_back({target, source, dim});
  }
  return triples;
}

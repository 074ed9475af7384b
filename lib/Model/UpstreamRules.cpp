//===- UpstreamRules.cpp - Dimension rules of other dialects --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/DimensionRule.h"
#include "Model/Numerics.h"
#include "ebb/Dialect/Interfaces.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/TilingInterface.h"

using namespace mlir;
using namespace mlir::ebb;

/// Reads a rule such as "ik,kj->ij".
static void addLabelled(Operation *op, StringRef labels, DimensionRule &rule) {
  auto [before, after] = labels.split("->");
  auto operands = llvm::to_vector(llvm::split(before, ','));
  auto results = llvm::to_vector(llvm::split(after, ','));
  if (operands.size() != op->getNumOperands())
    return;
  for (char label = 'a'; label <= 'z'; ++label) {
    auto findIn = [&](ArrayRef<StringRef> values, int otherwise) {
      return llvm::map_to_vector(values, [&](StringRef value) {
        return value.contains(label) ? static_cast<int>(value.find(label))
                                     : otherwise;
      });
    };
    auto hasTwice = [&](StringRef value) { return value.count(label) > 1; };
    if (llvm::none_of(llvm::concat<StringRef>(operands, results), hasTwice))
      rule.add(findIn(operands, Factor::kWhole),
               findIn(results, Factor::kReduced));
  }
}

/// Returns the dimension that is indexed by `loop` alone. Fails for a window,
/// or a diagonal.
static FailureOr<int> findDim(AffineMap map, unsigned loop) {
  int found = Factor::kWhole;
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    if (!index.isFunctionOfDim(loop))
      continue;
    if (!isa<AffineDimExpr>(index) || found != Factor::kWhole)
      return failure();
    found = static_cast<int>(dim);
  }
  return found;
}

static void addLoop(linalg::LinalgOp op, unsigned loop, DimensionRule &rule) {
  bool hasOuterReduction =
      llvm::is_contained(ArrayRef(op.getIteratorTypesArray()).take_front(loop),
                         utils::IteratorType::reduction);
  Factor factor;
  for (OpOperand &operand : op->getOpOperands()) {
    FailureOr<int> dim = findDim(op.getMatchingIndexingMap(&operand), loop);
    if (failed(dim))
      return;
    factor.operandDims.push_back(*dim);
    if (!op.isDpsInit(&operand))
      continue;
    // A narrow total would be rounded after each chunk. To cut an inner loop
    // would change the order of the updates, and so which of two ties wins.
    if (*dim == Factor::kWhole &&
        (isNarrowFloat(operand.get()) || hasOuterReduction))
      return;
    factor.resultDims.push_back(*dim == Factor::kWhole ? Factor::kUpdated
                                                       : *dim);
  }
  rule.add(std::move(factor));
}

/// Returns the one dimension in which `slice` has only the last element.
static FailureOr<int> findTiledDim(Value slice, Value whole, int64_t extent) {
  if (slice == whole)
    return Factor::kWhole;
  auto op = slice.getDefiningOp<tensor::ExtractSliceOp>();
  if (!op || op.getSource() != whole || getRank(slice) != getRank(whole))
    return failure();
  int found = Factor::kWhole;
  for (int dim : llvm::seq(getRank(whole))) {
    if (getShape(slice)[dim] == getShape(whole)[dim])
      continue;
    if (found != Factor::kWhole || getShape(whole)[dim] != extent ||
        getShape(slice)[dim] != 1 ||
        !isConstantIntValue(op.getMixedOffsets()[dim], extent - 1))
      return failure();
    found = dim;
  }
  return found;
}

/// The interface does not say what a tile reads, so this builds the last one
/// along each loop, and looks. A tile must be the same op on slices.
static void addTiles(TilingInterface op, DimensionRule &rule) {
  auto destinations = dyn_cast<DestinationStyleOpInterface>(*op);
  if (!destinations || op->getNumRegions() > 0)
    return;
  Block scratch;
  OpBuilder builder(op.getContext());
  builder.setInsertionPointToEnd(&scratch);
  SmallVector<Range> domain = op.getIterationDomain(builder);
  for (auto [loop, type] : llvm::enumerate(op.getLoopIteratorTypes())) {
    auto offsets = llvm::map_to_vector(domain, std::mem_fn(&Range::offset));
    auto sizes = llvm::map_to_vector(domain, std::mem_fn(&Range::size));
    int64_t extent = getConstantIntValue(sizes[loop]).value_or(0);
    if (type != utils::IteratorType::parallel || extent < 2)
      continue;
    offsets[loop] = builder.getIndexAttr(extent - 1);
    sizes[loop] = builder.getIndexAttr(1);
    FailureOr<TilingResult> tiled =
        op.getTiledImplementation(builder, offsets, sizes);
    if (failed(tiled) || tiled->tiledOps.size() != 1)
      continue;
    Operation *tile = tiled->tiledOps.front();
    if (tile->getName() != op->getName() ||
        tile->getAttrDictionary() != op->getAttrDictionary() ||
        tile->getNumOperands() != op->getNumOperands())
      continue;

    SmallVector<int> dims;
    for (auto [slice, whole] :
         llvm::zip_equal(tile->getOperands(), op->getOperands()))
      if (FailureOr<int> dim = findTiledDim(slice, whole, extent);
          succeeded(dim))
        dims.push_back(*dim);
    if (dims.size() != op->getNumOperands())
      continue;
    auto results = llvm::map_to_vector(op->getOpResults(), [&](OpResult any) {
      return dims[destinations.getTiedOpOperand(any)->getOperandNumber()];
    });
    if (!llvm::is_contained(results, Factor::kWhole))
      rule.add(dims, results);
  }
}

void ebb::addUpstreamFactors(Operation *op, DimensionRule &rule) {
  auto plannable = dyn_cast<PlannableOpInterface>(op);
  std::string labels = plannable ? plannable.getDimensionLabels() : "";
  SplatElementsAttr splat;
  if (!labels.empty()) {
    addLabelled(op, labels, rule);
  } else if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    for (unsigned loop : llvm::seq(structured.getNumLoops()))
      addLoop(structured, loop, rule);
  } else if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op)) {
    rule.addReshape();
  } else if (isa<tensor::EmptyOp, tensor::SplatOp>(op) ||
             op->hasTrait<OpTrait::Elementwise>() ||
             (op->hasAttr("value") && matchPattern(op, m_Constant(&splat)))) {
    for (int dim : llvm::seq(getRank(op->getResult(0))))
      rule.addAligned(dim);
  } else if (auto tileable = dyn_cast<TilingInterface>(op)) {
    addTiles(tileable, rule);
  }
}

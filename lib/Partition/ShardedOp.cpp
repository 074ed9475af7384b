//===- ShardedOp.cpp - One op as each device runs it ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/ShardedOp.h"

#include "Model/Indexing.h"
#include "Model/Linearity.h"
#include "Model/Sharding.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Partition/Lookups.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

/// What a device computes, or moves in its own memory, while it sends a byte.
/// These only rank the ways to cut one op, so they need not be the card's.
static constexpr double kFlopsPerSentByte = 1500, kBytesPerSentByte = 8;

//===----------------------------------------------------------------------===//
// The factors
//===----------------------------------------------------------------------===//

/// A collective along manual axes leaves alone the dimensions that it does not
/// name.
static void addCollectiveFactors(Operation *op, DimensionRule &rule) {
  auto isNamed = [&](int dim) {
    for (StringRef name : {"all_gather_dim", "scatter_dimension",
                           "split_dimension", "concat_dimension"})
      if (auto named = op->getAttrOfType<IntegerAttr>(name);
          named && named.getInt() == dim)
        return true;
    return false;
  };
  if (op->getNumOperands() == 1)
    for (int dim : llvm::seq(getRank(op->getOperand(0))))
      if (!isNamed(dim))
        rule.addAligned(dim);
}

static SmallVector<Factor, 0> findFactors(Operation *op) {
  DimensionRule rule(op);
  if (isCollective(op))
    addCollectiveFactors(op, rule);
  addLookupFactor(op, rule);
  SmallVector<Factor, 0> factors;
  for (Factor factor : rule.getFactors()) {
    // Devices cannot update one array in turn, but they can each fill zeros.
    if (factor.resultDims.front() == Factor::kUpdated && isSumFromZero(op))
      factor.resultDims.front() = Factor::kReduced;
    if (!factor.isRagged && factor.resultDims.front() != Factor::kUpdated)
      factors.push_back(std::move(factor));
  }
  return factors;
}

/// Whether a chunk of `factor` must know where it starts.
static bool needsOffset(Operation *op, const Factor &factor) {
  if (isStableHLOOp(op, "gather") || isStableHLOOp(op, "scatter"))
    return llvm::is_contained(Indexing(op).indexed, factor.operandDims.front());
  auto counted = op->getAttrOfType<IntegerAttr>("iota_dimension");
  return counted && counted.getInt() == factor.resultDims.front();
}

//===----------------------------------------------------------------------===//
// Choosing the axes
//===----------------------------------------------------------------------===//

int ShardedOp::getDim(const Factor &factor, size_t index) const {
  size_t numOperands = factor.operandDims.size();
  return index < numOperands ? factor.operandDims[index]
                             : factor.resultDims[index - numOperands];
}

Sharding ShardedOp::getSharding(const Assignment &axes, size_t index) const {
  Sharding sharding(given[index].size());
  for (auto [factor, own] : llvm::zip_equal(factors, axes))
    if (int dim = getDim(factor, index); dim >= 0 && !own.empty())
      sharding[dim] = own;
  return sharding;
}

Axes ShardedOp::getUnreduced(const Assignment &axes) const {
  Axes unreduced;
  for (auto [factor, own] : llvm::zip_equal(factors, axes))
    if (!factor.isParallel())
      unreduced.append(own);
  return unreduced;
}

Reshard ShardedOp::getReshard(const Assignment &axes, size_t index) const {
  Sharding own = getSharding(axes, index);
  return values[index].getDefiningOp() == op
             ? Reshard(own, given[index], getUnreduced(axes))
             : Reshard(given[index], own);
}

bool ShardedOp::canUse(const Assignment &axes, size_t factor) const {
  const Factor &own = factors[factor];
  auto clashes = [&](const Factor &other) {
    return llvm::any_of(llvm::seq(values.size()),
                        [&](size_t index) {
                          return getDim(own, index) >= 0 &&
                                 getDim(own, index) == getDim(other, index);
                        }) ||
           (needsOffset(op, own) && needsOffset(op, other));
  };
  return llvm::none_of(llvm::seq(factors.size()), [&](size_t other) {
    return other != factor && !axes[other].empty() && clashes(factors[other]);
  });
}

void ShardedOp::follow(size_t index, Assignment &axes) const {
  auto isUsed = [&](Axis axis) {
    return llvm::any_of(
        axes, [&](const Axes &any) { return llvm::is_contained(any, axis); });
  };
  for (auto [number, factor, own] : llvm::enumerate(factors, axes)) {
    int dim = getDim(factor, index);
    ArrayRef<Axis> wanted = dim >= 0 ? given[index][dim] : ArrayRef<Axis>();
    if (wanted.size() <= own.size() ||
        wanted.take_front(own.size()) != ArrayRef(own) || !canUse(axes, number))
      continue;
    for (Axis axis : wanted.drop_front(own.size())) {
      if (isUsed(axis) || factor.numParts % (countShards(own) * axis.size) != 0)
        break;
      own.push_back(axis);
    }
  }
}

double ShardedOp::estimateCost(const Assignment &axes) const {
  double cost = OpModel::get(op).getWork(op).matrixFlops / kFlopsPerSentByte /
                static_cast<double>(countShards(axes));
  for (auto [index, value] : llvm::enumerate(values)) {
    auto numShards = static_cast<double>(countShards(getSharding(axes, index)));
    cost += static_cast<double>(getByteSize(value.getType())) *
            (getReshard(axes, index).getTraffic() +
             1 / kBytesPerSentByte / numShards);
  }
  return cost;
}

ShardedOp::ShardedOp(Operation *op, ArrayRef<Sharding> shardings)
    : op(op), values(getRuleOperands(op)), given(shardings) {
  llvm::append_range(values, op->getResults());
  auto sharded = llvm::filter_to_vector(
      llvm::reverse(llvm::seq(values.size())),
      [&](size_t index) { return countShards(given[index]) > 1; });
  if (sharded.empty())
    return;
  factors = findFactors(op);

  // Each of the first few values has its way in turn, and the rest fill in.
  constexpr size_t kMaxLeaders = 4;
  double least = HUGE_VAL;
  for (size_t leader : ArrayRef(sharded).take_front(kMaxLeaders)) {
    Assignment axes(factors.size());
    follow(leader, axes);
    for (size_t index : sharded)
      follow(index, axes);
    if (axes == assigned)
      continue;
    if (double cost = estimateCost(axes); cost < least) {
      least = cost;
      assigned = std::move(axes);
    }
  }

  for (size_t index : sharded) {
    Sharding cut(given[index].size());
    for (const Factor &factor : factors)
      if (int dim = getDim(factor, index); dim >= 0)
        cut[dim] = given[index][dim];
    if (cut != given[index])
      uncutBytes = std::max(
          uncutBytes, getByteSize(getShardType(values[index].getType(), cut)));
  }
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

SmallVector<Value> ShardedOp::writeChunks(OpBuilder &builder,
                                          ValueRange operands) const {
  // A chunk finds its offset from the whole operands, so that factor is last.
  auto order =
      llvm::filter_to_vector(llvm::seq(factors.size()), [&](size_t number) {
        return !assigned[number].empty() && !isLookup(op, factors[number]);
      });
  for (size_t &number : order)
    if (needsOffset(op, factors[number]))
      std::swap(number, order.back());

  if (order.empty()) {
    IRMapping copies;
    return cloneWithOperands(builder, op, operands, copies)->getResults();
  }

  ArrayRef<Value> wholes = ArrayRef(values).drop_back(op->getNumResults());
  SmallVector<Value> results;
  Operation *partly = op;
  for (size_t number : order) {
    results = getStableHLOChunkModel().buildChunk(
        builder, partly, factors[number],
        number == order.back() ? operands : wholes,
        buildOwnChunk(builder, op->getLoc(), assigned[number]));
    if (Operation *old = std::exchange(partly, results.front().getDefiningOp());
        old != op)
      old->erase();
  }
  return results;
}

SmallVector<Value> ShardedOp::write(OpBuilder &builder, const Mesh &mesh,
                                    ValueRange operands) const {
  Location loc = op->getLoc();
  SmallVector<Value> results = writeChunks(builder, operands);
  for (auto [factor, axes] : llvm::zip_equal(factors, assigned))
    if (!axes.empty() && isLookup(op, factor))
      results.front() =
          restrictLookup(builder, results.front().getDefiningOp(), axes);

  StringRef combiner = isStableHLOOp(op, "reduce") ? getCombiner(op) : "add";
  for (auto [number, result] : llvm::enumerate(results))
    result = getReshard(operands.size() + number)
                 .write(builder, loc, mesh, result, combiner);
  return results;
}

//===- RegionCost.cpp - What a loop over chunks costs ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/RegionCost.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

/// To store a large value whole counts as much as copying it this often.
static constexpr double kCopiesPerStore = 32;

/// Returns the time of `op` as a kernel of its own, or of the ops within it.
static double estimateSeconds(Operation *op, const Machine &machine) {
  const OpModel &model = OpModel::get(op);
  OpTraits traits = model.getTraits(op);
  if (traits.control == Control::Loop || traits.control == Control::Branch) {
    double once = 0;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        if (getTraits(&inner).kind == OpKind::Kernel)
          once += estimateSeconds(&inner, machine);
    return once * static_cast<double>(model.getTripCount(op).value_or(1));
  }
  return machine.estimateSeconds(
      2 * static_cast<double>(machine.getBytes(op->getResults())),
      model.getWork(op),
      op->getNumOperands() ? getElementTypeOrSelf(op->getOperand(0)) : Type());
}

RegionCost::RegionCost(const ChunkedRegion &region) {
  const SplitGraph &graph = region.getGraph();
  const Machine &machine = graph.getMachine();
  const Recipe &recipe = graph.getRecipe();
  auto getBytes = [&](Value value) {
    return static_cast<double>(machine.getBytes(value));
  };
  auto getCopySeconds = [&](double bytes) {
    return machine.estimateSeconds(2 * bytes) - machine.estimateSeconds(0);
  };

  double cutBytes = 0, allSeconds = 0;
  Operation *previous = nullptr;
  for (auto [op, factor] : region.getInstances()) {
    const SplitGraph::Node &node = graph.getNode(op);
    bool isRepeated = std::exchange(previous, op) == op;
    if (!node.isStored || !factor)
      continue;
    double own = estimateSeconds(op, machine);
    allSeconds += own;
    if (isRepeated || region.staysOutside(op))
      seconds += own;
    for (Value operand : node.operands)
      if (!node.isVirtual &&
          graph.getNode(graph.getDefinition(operand)).isHeavy)
        sunkBytes += getBytes(operand);
    Work launch = {std::min(OpModel::get(op).getWork(op).matrixFlops, 1.0)};
    // A later loop launches an op that stays outside once more.
    secondsPerTrip +=
        (region.staysOutside(op) ? 2 : 1) * machine.estimateSeconds(0, launch);
    for (auto [result, dim] :
         llvm::zip_equal(op->getResults(), factor->resultDims)) {
      if (dim == Factor::kReduced)
        secondsPerTrip += 2 * getCopySeconds(getBytes(result));
      if (dim < 0)
        continue;
      cutBytes += getBytes(result);
      if (!isRepeated && (node.isOversized || recipe.isWide))
        savedBytes += getBytes(result);
      if (machine.getBytes(result) > largestBytes) {
        largestBytes = machine.getBytes(result);
        largest = {result, dim};
      }
    }
  }

  for (auto [value, dim] : region.getInputs()) {
    const SplitGraph::Node &node = graph.getNode(graph.getDefinition(value));
    if (node.isVirtual && (dim >= 0 || node.isHeavy))
      storedBytes += getBytes(value);
    if (dim >= 0)
      seconds += getCopySeconds(getBytes(value));
    else
      secondsPerTrip += getCopySeconds(getBytes(value)) / 2;
  }
  double totalBytes = 0;
  for (auto [value, dim] : region.getOutputs()) {
    if (dim < 0) {
      totalBytes += getBytes(value);
      continue;
    }
    seconds += getCopySeconds(getBytes(value));
    if (machine.getBytes(value) > recipe.maxValueBytes)
      storedBytes += getBytes(value);
  }
  seconds += kCopiesPerStore * getCopySeconds(storedBytes);

  auto room = static_cast<double>(recipe.roomBytes);
  storesTooMuch = storedBytes > room / 2;
  numChunks = std::max({2.0, 64 * static_cast<double>(largestBytes) / room,
                        2 * cutBytes / room});
  // A loop within this one has slices and totals of its own.
  needsInnerLoop = largestBytes / region.getNumParts() > recipe.roomBytes / 8;
  if (needsInnerLoop)
    seconds += kCopiesPerStore * getCopySeconds(totalBytes);
  // A few large parts leave the planner no way to make room.
  if (largestBytes / region.getNumParts() > recipe.roomBytes / 32)
    seconds += allSeconds / 16 + getCopySeconds(totalBytes) * numChunks / 2;
}

double RegionCost::getPrice() const {
  return (seconds + std::max(2.0, numChunks / 4) * secondsPerTrip) /
         (savedBytes - storedBytes + sunkBytes);
}

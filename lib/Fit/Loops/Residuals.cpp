//===- Residuals.cpp - Which values a loop should stack -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/Residuals.h"

#include "Model/DecisionMarks.h"
#include "Model/Sharding.h"
#include "Prepare/LoopBody.h"
#include "Solver/MinCut.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::ebb;
using solver::MinCut;

/// Dearer than computing anything again, and cheaper than what is impossible.
static constexpr double kPriceOfLargeValues = 1e4;

/// Whether `op` brings a value from the host, or partitioning has added it to
/// bring values from other devices.
static bool isMove(Operation *op) {
  return (op->hasAttr(kReshardAttrName) && op->getNumRegions() == 0) ||
         isCopyTo(op, MemorySpace::Device);
}

/// Whether `op` is a move, or gives the result of one another shape.
static bool followsMove(Operation *op) {
  Operation *source =
      op->getNumOperands() == 1 ? op->getOperand(0).getDefiningOp() : nullptr;
  return isMove(op) || (source && isMove(source) &&
                        getTraits(op).kind != OpKind::Elementwise);
}

namespace {
class ResidualCutter {
public:
  /// `backward` is the one loop that reads the stacks, or null.
  ResidualCutter(const StackingLoop &pair, Operation *backward,
                 const PeakMemory &memory);

  /// `price` is in nanoseconds per byte of a slice.
  SmallVector<Value> cut(double price, int64_t maxBytes) const;

private:
  double getBytes(Value value) const {
    return static_cast<double>(machine.getBytes(value));
  }
  /// The time to move `bytes` in a kernel of its own.
  double getNanoseconds(double bytes) const {
    return 1e9 * machine.estimateSeconds(bytes);
  }
  /// Returns the bytes per trip that reading `value` from outside the loop
  /// keeps alive until the backward loop.
  double getHeldBytes(Value value) const;

  /// Lets each decision be made by one of the two loops, never by both.
  void confineDecisions(const CallContexts &contexts);

  const StackingLoop &pair;
  const Machine &machine;
  const MemorySpaces &spaces;
  /// The time to run each op of the body again, in order.
  llvm::MapVector<Operation *, double> costs;
  DenseSet<Value> readByBackward;
  /// The decisions that only the backward loop needs, and the ops that lead
  /// from them to the slices. If one runs in the backward loop, so must its
  /// readers.
  DenseSet<Operation *> afterDecisions;
};
} // namespace

ResidualCutter::ResidualCutter(const StackingLoop &pair, Operation *backward,
                               const PeakMemory &memory)
    : pair(pair), machine(memory.getMachine()), spaces(memory.getSpaces()) {
  Block *body = pair.forward.carries.body;
  for (Operation &op : llvm::drop_end(*body)) {
    // A fused op is nearly free, but may come to be stored within the trip.
    bool computes = getTraits(&op).kind == OpKind::Elementwise;
    costs[&op] =
        computes
            ? (getNanoseconds(getBytes(op.getResult(0))) - getNanoseconds(0)) /
                  8
            : 0;
  }
  const Schedule &schedule = memory.getSchedule(body);
  for (auto [instruction, node] :
       llvm::zip_equal(schedule.graph.instructions, schedule.problem.nodes)) {
    OpKind kind = getTraits(instruction.root).kind;
    if (kind == OpKind::Kernel || kind == OpKind::FusionRoot)
      costs[instruction.root] = static_cast<double>(node.variants[0].cost);
    // The backward loop gathers the same weights, and undoes each exchange.
    if (backward && isMove(instruction.root))
      costs[instruction.root] = 0;
  }
  for (auto &[op, cost] : costs) {
    Mobility mobility = memory.getContexts().getMobility(op);
    if (backward ? mobility > Mobility::Decision && !isDisposable(op)
                 : mobility > Mobility::Repeatable)
      cost = MinCut::kUncuttable;
  }
  if (backward) {
    confineDecisions(memory.getContexts());
    readByBackward.insert_range(getReadValues(backward));
  }
}

void ResidualCutter::confineDecisions(const CallContexts &contexts) {
  const Carries &carries = pair.forward.carries;
  SmallVector<Value> yielded = carries.yielded, slices;
  for (const LoopPair::Stack &stack : pair.stacks) {
    yielded[stack.carry] = carries.arguments[stack.carry];
    slices.push_back(stack.slice);
  }
  llvm::append_range(yielded, getEffectInputs(pair.forward));
  DenseSet<Operation *> inForward(
      llvm::from_range,
      findNeededOps(pair.forward, yielded, /*withEffects=*/false));
  DenseSet<Operation *> forSlices(
      llvm::from_range,
      findNeededOps(pair.forward, slices, /*withEffects=*/false));
  for (auto &[op, cost] : costs) {
    bool decides = contexts.getMobility(op) == Mobility::Decision;
    if (decides && inForward.contains(op))
      cost = MinCut::kUncuttable;
    else if (forSlices.contains(op) &&
             (decides || llvm::any_of(getReadValues(op), [&](Value value) {
                return afterDecisions.contains(value.getDefiningOp());
              })))
      afterDecisions.insert(op);
  }
}

double ResidualCutter::getHeldBytes(Value value) const {
  value = stripForwarding(value);
  if (isa<BlockArgument>(value) || readByBackward.contains(value))
    return 0;
  return getBytes(value) / static_cast<double>(pair.forward.getTrips());
}

SmallVector<Value> ResidualCutter::cut(double price, int64_t maxBytes) const {
  // A value has one vertex on each side of the edge that stands for storing it.
  // An op on the sink's side runs again.
  MinCut graph;
  llvm::MapVector<Value, std::pair<size_t, size_t>> stored;
  DenseMap<Value, size_t> needed;
  const CountedLoop &loop = pair.forward;
  auto define = [&](Value value, size_t definition) {
    size_t vertex = needed[value] = graph.addVertex();
    double bytes = getBytes(value);
    Operation *op = value.getDefiningOp();
    if (op && machine.getBytes(value) > maxBytes)
      bytes *= kPriceOfLargeValues;
    // To store what has moved would move it there and back.
    if (op && followsMove(op))
      bytes *= 2;
    graph.addEdge(definition, vertex,
                  loop.model->canStack(value.getType()) &&
                          !(op && isTied(op)) &&
                          spaces.get(value) == MemorySpace::Device
                      ? 2 * getNanoseconds(bytes) + price * bytes
                      : MinCut::kUncuttable);
    stored[value] = {definition, vertex};
  };
  auto getNeeded = [&](Value value) {
    auto [entry, isNew] = needed.try_emplace(value);
    if (isNew) {
      entry->second = graph.addVertex();
      graph.addEdge(MinCut::kSource, entry->second,
                    price * getHeldBytes(value));
    }
    return entry->second;
  };

  for (auto [index, argument] : llvm::enumerate(loop.carries.arguments)) {
    if (loop.isState(index)) {
      define(argument, MinCut::kSource);
    } else if (loop.carries.isInvariant(index)) {
      size_t start = getNeeded(loop.carries.starts[index].get());
      needed[argument] = start;
    }
  }
  for (auto [op, cost] : costs) {
    size_t vertex = graph.addVertex();
    graph.addEdge(MinCut::kSource, vertex, cost);
    for (Value value : getReadValues(op)) {
      graph.addEdge(getNeeded(value), vertex, MinCut::kUncuttable);
      // If `value` is computed again, this edge keeps `op` from being stored.
      if (afterDecisions.contains(op) &&
          afterDecisions.contains(value.getDefiningOp()))
        graph.addEdge(vertex, stored[value].first, MinCut::kUncuttable);
    }
    for (Value result : op->getResults())
      define(result, vertex);
  }
  for (const LoopPair::Stack &stack : pair.stacks)
    graph.addEdge(getNeeded(stack.slice), MinCut::kSink, MinCut::kUncuttable);

  std::vector<bool> inBackward = graph.solve();
  SmallVector<Value> values;
  for (auto [value, edge] : stored)
    if (!inBackward[edge.first] && inBackward[edge.second])
      values.push_back(value);
  return values;
}

std::vector<SmallVector<Value>> ebb::findResidualSets(const LoopPair &pair,
                                                      const PeakMemory &memory,
                                                      int64_t maxBytes) {
  ResidualCutter cutter(pair, pair.backward.op, memory);
  std::vector<SmallVector<Value>> sets;
  const Machine &machine = memory.getMachine();
  // From far less than the time to copy a byte, to more than a launch.
  double price = 1e-5;
  for (int count = 0; count < 64; ++count, price *= 1.5) {
    SmallVector<Value> values = cutter.cut(price, maxBytes);
    int64_t last = sets.empty() ? 0 : machine.getBytes(sets.back());
    if (sets.empty() || machine.getBytes(values) < last - last / 64)
      sets.push_back(std::move(values));
  }
  return sets;
}

SmallVector<Value> ebb::findSharedResiduals(const StackingLoop &loop,
                                            const PeakMemory &memory) {
  return ResidualCutter(loop, nullptr, memory).cut(/*price=*/1e3, kMaxBytes);
}

int64_t ebb::getStackBytes(const StackingLoop &pair, const Machine &machine) {
  int64_t bytes = 0;
  for (const LoopPair::Stack &stack : pair.stacks)
    bytes += machine.getBytes(Value(pair.forward.op->getResult(stack.carry)));
  return bytes;
}

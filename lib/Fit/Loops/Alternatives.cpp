//===- Alternatives.cpp - Reversals worth offering ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/Alternatives.h"

#include "Fit/Loops/Residuals.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::ebb;

/// Each level runs the forward loop once more.
static constexpr unsigned kMaxLevels = 6;

//===----------------------------------------------------------------------===//
// Measuring
//===----------------------------------------------------------------------===//

namespace {
/// A module with one function, whose arguments stand for all that a pair reads.
class ScratchModule {
public:
  explicit ScratchModule(const LoopPair &pair);

  Value addArgument(Type type) { return body->addArgument(type, loc); }
  /// Ends the function, and returns the memory that it takes beyond its
  /// arguments and `results`, and its cost.
  std::optional<solver::Variant> measure(ValueRange results,
                                         const Machine &machine);
  /// After `measure`: whether the function reads `value`.
  bool reads(Value value) const;

  OpBuilder builder;
  IRMapping outer;

private:
  Location loc;
  OwningOpRef<ModuleOp> module;
  Block *body;
  DenseMap<Value, Value> arguments;
};
} // namespace

ScratchModule::ScratchModule(const LoopPair &pair)
    : builder(pair.forward.op->getContext()), loc(pair.forward.op->getLoc()),
      module(ModuleOp::create(loc)) {
  builder.setInsertionPointToEnd(module->getBody());
  body = func::FuncOp::create(builder, loc, "main",
                              builder.getFunctionType({}, {}))
             .addEntryBlock();
  builder.setInsertionPointToEnd(body);
  for (Operation *loop : {pair.forward.op, pair.backward.op}) {
    for (Value value : getReadValues(loop)) {
      if (outer.contains(value))
        continue;
      // Constants decide the trip counts of inner loops.
      Operation *op = value.getDefiningOp();
      if (op && getTraits(op).kind == OpKind::Splat)
        builder.clone(*op, outer);
      else
        outer.map(value, arguments[value] = addArgument(value.getType()));
    }
  }
}

std::optional<solver::Variant> ScratchModule::measure(ValueRange results,
                                                      const Machine &machine) {
  func::ReturnOp::create(builder, loc, results);
  cast<func::FuncOp>(body->getParentOp())
      .setType(builder.getFunctionType(body->getArgumentTypes(),
                                       results.getTypes()));
  int64_t resultBytes = machine.getBytes(results);
  pruneLoops(*body);
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(*module, "", machine, /*forPlanning=*/true);
  if (!memory)
    return std::nullopt;
  int64_t extra = memory->getPeak() - memory->getArgumentBytes() -
                  memory->getConstantBytes() - resultBytes;
  return solver::Variant{std::max<int64_t>(extra, 0),
                         memory->getEntry().measurement.cost};
}

bool ScratchModule::reads(Value value) const {
  Value argument = arguments.lookup(value);
  return argument && !argument.use_empty();
}

/// Returns those of `results` that are state of `loop`, skipping the nulls.
static SmallVector<Value> selectState(const CountedLoop &loop,
                                      ArrayRef<Value> results) {
  SmallVector<Value> state;
  for (auto [index, value] : llvm::enumerate(results))
    if (value && loop.isState(index))
      state.push_back(value);
  return state;
}

static std::optional<MeasuredReversal>
measure(const LoopPair &pair, Reversal reversal, const Machine &machine) {
  ScratchModule first(pair), second(pair);
  ReversalBuilder::Forward built =
      ReversalBuilder(pair, reversal, first.outer).buildForward(first.builder);
  SmallVector<Value> saved = llvm::map_to_vector(built.saved, [&](Value value) {
    return second.addArgument(value.getType());
  });
  SmallVector<Value> results = selectState(pair.forward, built.results);
  llvm::append_range(results, built.saved);
  std::optional<solver::Variant> forward = first.measure(results, machine);

  results = ReversalBuilder(pair, reversal, second.outer)
                .buildBackward(second.builder, saved);
  std::optional<solver::Variant> backward =
      second.measure(selectState(pair.backward, results), machine);
  if (!forward || !backward)
    return std::nullopt;

  // What the forward loop reads may now have to wait for the backward one.
  int64_t held = machine.getBytes(saved);
  SmallVector<Value> alreadyHeld = getReadValues(pair.backward.op);
  for (Value value : getReadValues(pair.forward.op))
    if (isa<OpResult>(value) && second.reads(value) &&
        !llvm::is_contained(alreadyHeld, value))
      held += machine.getBytes(value);
  forward->held = held;
  backward->held = -held;
  return MeasuredReversal{std::move(reversal), *forward, *backward};
}

//===----------------------------------------------------------------------===//
// Choosing
//===----------------------------------------------------------------------===//

/// Returns the spans, `numLevels` of them, that take the least memory when a
/// state that waits for the backward loop counts `weight` times.
static SmallVector<int64_t> chooseSpans(int64_t trips, double stateBytes,
                                        double residualBytes,
                                        unsigned numLevels, double weight) {
  SmallVector<int64_t> best;
  double least = std::numeric_limits<double>::infinity();
  auto next = [](int64_t number) { return number + 1 + number / 32; };
  for (int64_t first = 1; first <= trips;
       first = std::min(next(first), std::max(trips, first + 1))) {
    for (int64_t factor = 2; factor <= trips; factor = next(factor)) {
      SmallVector<int64_t> spans = {first};
      while (spans.size() < numLevels && spans.back() <= trips)
        spans.push_back(spans.back() * factor);
      if (spans.back() > trips)
        break;
      // Trips that are left over need loops of their own, so they count extra.
      int64_t whole = trips / spans.back();
      double states = weight * (static_cast<double>(whole) +
                                (trips % spans.back() ? 1.5 : 0)) +
                      static_cast<double>((numLevels - 1) * factor);
      double bytes =
          states * stateBytes + static_cast<double>(first) * residualBytes;
      if (bytes < least) {
        least = bytes;
        best = spans;
      }
      if (numLevels == 1)
        break;
    }
  }
  return best;
}

/// Appends the reversals that stack `residuals` for only a few trips at a time.
static void addReruns(const LoopPair &pair, ArrayRef<Value> residuals,
                      const Machine &machine,
                      std::vector<Reversal> &reversals) {
  const CountedLoop &loop = pair.forward;
  SmallVector<Value> state = getYielded(loop, findNeededState(loop, residuals));
  TypeRange types = ValueRange(state).getTypes();
  if (residuals.empty() || !llvm::all_of(types, [&](Type type) {
        return loop.model->canStack(type);
      }))
    return;
  auto stateBytes = static_cast<double>(machine.getBytes(state) + 1);
  auto residualBytes = static_cast<double>(machine.getBytes(residuals) + 1);
  for (unsigned numLevels = 1; numLevels <= kMaxLevels; ++numLevels) {
    SmallVector<int64_t> last;
    // The peak may fall in the backward loop, or while other loops run.
    for (double weight : {1, 16}) {
      SmallVector<int64_t> spans = chooseSpans(
          loop.getTrips(), stateBytes, residualBytes, numLevels, weight);
      if (!spans.empty() && spans != last)
        reversals.push_back({SmallVector<Value>(residuals), spans});
      last = spans;
    }
  }
}

static int64_t getPeak(const MeasuredReversal &entry) {
  return entry.forward.held +
         std::max(entry.forward.workspace, entry.backward.workspace);
}

static solver::Cost getCost(const MeasuredReversal &entry) {
  return entry.forward.cost + entry.backward.cost;
}

static bool isNoWorse(const MeasuredReversal &lhs,
                      const MeasuredReversal &rhs) {
  return lhs.forward.held <= rhs.forward.held && getPeak(lhs) <= getPeak(rhs) &&
         getCost(lhs) <= getCost(rhs);
}

/// Adds `entry` unless another is as good, and removes those that it beats.
static void keepIfBest(std::vector<MeasuredReversal> &kept,
                       MeasuredReversal entry) {
  if (llvm::any_of(kept, [&](const MeasuredReversal &other) {
        return isNoWorse(other, entry);
      }))
    return;
  llvm::erase_if(kept, [&](const MeasuredReversal &other) {
    return isNoWorse(entry, other);
  });
  kept.push_back(std::move(entry));
}

/// Returns `head` with the last `numTail` of `trips` done as in `tail`. Its
/// figures lie between theirs, so it is not built to be measured.
static MeasuredReversal blend(MeasuredReversal head,
                              const MeasuredReversal &tail, int64_t numTail,
                              int64_t trips) {
  auto scale = [&](int64_t figure, int64_t count) {
    return static_cast<int64_t>(static_cast<double>(figure) *
                                static_cast<double>(count) /
                                static_cast<double>(trips));
  };
  ArrayRef<int64_t> spans = head.reversal.spans;
  int64_t numHead = trips - numTail;
  int64_t tailBytes = scale(tail.forward.held, numTail);
  // Trips that are left over keep one more state.
  int64_t held =
      tailBytes +
      scale(head.forward.held,
            spans.empty()
                ? numHead
                : llvm::divideCeilSigned(numHead, spans.back()) * spans.back());
  auto mix = [&](solver::Variant first, solver::Variant last) {
    return scale(first.cost, numHead) + scale(last.cost, numTail);
  };
  head.reversal.tailTrips = numTail;
  head.reversal.tailResiduals = tail.reversal.residuals;
  head.forward = {std::max(head.forward.workspace, tail.forward.workspace),
                  mix(head.forward, tail.forward), held};
  // The tail's stacks are gone by the time that the head is reversed.
  head.backward = {
      std::max(head.backward.workspace - tailBytes, tail.backward.workspace),
      mix(head.backward, tail.backward), -held};
  return head;
}

/// Fills the gaps between the sizes of `kept`, in steps of a few percent.
static void addBlends(std::vector<MeasuredReversal> &kept, int64_t trips) {
  const std::vector<MeasuredReversal> pure = kept;
  for (const MeasuredReversal &head : pure) {
    // The time that another alternative saves, for each byte that it adds.
    auto getGain = [&](const MeasuredReversal &tail) {
      if (!tail.reversal.spans.empty() ||
          tail.forward.held <= head.forward.held)
        return 0.0;
      return static_cast<double>(getCost(head) - getCost(tail)) /
             static_cast<double>(tail.forward.held - head.forward.held);
    };
    const MeasuredReversal &tail =
        *llvm::max_element(pure, [&](const auto &lhs, const auto &rhs) {
          return getGain(lhs) < getGain(rhs);
        });
    if (getGain(tail) <= 0)
      continue;
    int64_t leastHead =
        head.reversal.spans.empty() ? 1 : head.reversal.spans.back();
    int64_t each = (tail.forward.held - head.forward.held) / trips + 1;
    int64_t least = getPeak(head) / each / 16;
    for (int64_t numTail = least + 1; numTail <= trips - leastHead;
         numTail += std::max(least, numTail / 16) + 1)
      keepIfBest(kept, blend(head, tail, numTail, trips));
  }
}

std::vector<MeasuredReversal> ebb::findReversals(const LoopPair &pair,
                                                 const PeakMemory &memory) {
  const Machine &machine = memory.getMachine();
  std::vector<SmallVector<Value>> sets = findResidualSets(pair, memory);
  bool canRerun = canRerunTrips(pair, memory.getContexts());
  std::vector<Reversal> reversals;
  for (auto [index, residuals] : llvm::enumerate(sets)) {
    reversals.push_back({residuals, {}});
    if (canRerun &&
        (index == 0 || index == sets.size() / 2 || index + 1 == sets.size()))
      addReruns(pair, residuals, machine, reversals);
  }

  std::vector<MeasuredReversal> kept;
  for (Reversal &reversal : reversals)
    if (std::optional<MeasuredReversal> entry =
            measure(pair, std::move(reversal), machine))
      keepIfBest(kept, std::move(*entry));
  addBlends(kept, pair.forward.getTrips());
  return kept;
}

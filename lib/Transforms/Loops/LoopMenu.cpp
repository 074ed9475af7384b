//===- LoopMenu.cpp - The ways to run a pair of loops ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Loops/LoopMenu.h"

#include "Model/Sizes.h"
#include "Transforms/Loops/Residuals.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::ebb;

/// Each level runs the forward loop once more.
static constexpr unsigned kMaxLevels = 6;

static int64_t sumSizes(TypeRange types, Target target) {
  int64_t bytes = 0;
  for (Type type : types)
    bytes += getByteSize(type, target);
  return bytes;
}

//===----------------------------------------------------------------------===//
// Measuring
//===----------------------------------------------------------------------===//

namespace {
/// A module with one function, whose arguments stand for all that a pair reads.
class Sandbox {
public:
  explicit Sandbox(const LoopPair &pair);

  Value addArgument(Type type) { return body->addArgument(type, loc); }
  /// Ends the function, and returns the memory that it takes beyond its
  /// arguments and `results`, and its cost, for the target of `like`.
  std::optional<solver::Variant> measure(ValueRange results,
                                         const PeakMemory &like);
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

Sandbox::Sandbox(const LoopPair &pair)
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

std::optional<solver::Variant> Sandbox::measure(ValueRange results,
                                                const PeakMemory &like) {
  Target target = like.getTarget();
  func::ReturnOp::create(builder, loc, results);
  cast<func::FuncOp>(body->getParentOp())
      .setType(builder.getFunctionType(body->getArgumentTypes(),
                                       results.getTypes()));
  int64_t resultBytes = sumSizes(results.getTypes(), target);
  pruneLoops(*body);
  std::unique_ptr<PeakMemory> memory = PeakMemory::analyzeInPlace(
      *module, "", target, /*forPlanning=*/true, like.getCosts());
  if (!memory)
    return std::nullopt;
  int64_t extra = memory->getPeak() - memory->getArgumentBytes() -
                  memory->getConstantBytes() - resultBytes;
  return solver::Variant{std::max<int64_t>(extra, 0),
                         memory->getEntry().measurement.cost};
}

bool Sandbox::reads(Value value) const {
  Value argument = arguments.lookup(value);
  return argument && !argument.use_empty();
}

/// Returns the new values of the state that `results` has.
static SmallVector<Value> selectState(const CountedLoop &loop,
                                      ArrayRef<Value> results) {
  SmallVector<Value> state;
  for (auto [index, value] : llvm::enumerate(results))
    if (value && loop.isState(index))
      state.push_back(value);
  return state;
}

static std::optional<LoopMenu::Entry>
measure(const LoopPair &pair, Reversal reversal, const PeakMemory &memory) {
  Target target = memory.getTarget();
  Sandbox first(pair), second(pair);
  ReversalBuilder::Forward built =
      ReversalBuilder(pair, reversal, first.outer).buildForward(first.builder);
  SmallVector<Value> saved = llvm::map_to_vector(built.saved, [&](Value value) {
    return second.addArgument(value.getType());
  });
  SmallVector<Value> results = selectState(pair.forward, built.results);
  llvm::append_range(results, built.saved);
  std::optional<solver::Variant> forward = first.measure(results, memory);

  results = ReversalBuilder(pair, reversal, second.outer)
                .buildBackward(second.builder, saved);
  std::optional<solver::Variant> backward =
      second.measure(selectState(pair.backward, results), memory);
  if (!forward || !backward)
    return std::nullopt;

  // What the forward loop reads may now have to wait for the backward one.
  int64_t held = sumSizes(ValueRange(saved).getTypes(), target);
  SmallVector<Value> alreadyHeld = getReadValues(pair.backward.op);
  for (Value value : getReadValues(pair.forward.op))
    if (isa<OpResult>(value) && second.reads(value) &&
        !llvm::is_contained(alreadyHeld, value))
      held += getByteSize(value.getType(), target);
  forward->held = held;
  backward->held = -held;
  return LoopMenu::Entry{std::move(reversal), *forward, *backward};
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
                      Target target, std::vector<Reversal> &reversals) {
  const CountedLoop &loop = pair.forward;
  SmallVector<Value> state =
      getYielded(loop, ReversalBuilder::getRerunState(pair, residuals));
  TypeRange types = ValueRange(state).getTypes();
  if (residuals.empty() || !llvm::all_of(types, [&](Type type) {
        return loop.model->canStack(type);
      }))
    return;
  auto stateBytes = static_cast<double>(sumSizes(types, target) + 1);
  auto residualBytes =
      static_cast<double>(sumSizes(ValueRange(residuals), target) + 1);
  // With room for most of the stacks, only the first trips need to run again.
  for (int64_t thirtySeconds : {1, 4, 8, 16, 24}) {
    int64_t numRerun = loop.getTrips() * thirtySeconds / 32;
    if (numRerun > 1)
      reversals.push_back(
          {SmallVector<Value>(residuals),
           chooseSpans(numRerun, stateBytes, residualBytes, 1, 4),
           loop.getTrips() - numRerun});
  }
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

static bool isNoWorse(const LoopMenu::Entry &lhs, const LoopMenu::Entry &rhs) {
  auto getPeak = [](const LoopMenu::Entry &entry) {
    return entry.forward.held +
           std::max(entry.forward.workspace, entry.backward.workspace);
  };
  return lhs.forward.held <= rhs.forward.held && getPeak(lhs) <= getPeak(rhs) &&
         lhs.forward.cost + lhs.backward.cost <=
             rhs.forward.cost + rhs.backward.cost;
}

LoopMenu ebb::buildLoopMenu(LoopPair pair, const PeakMemory &memory) {
  Target target = memory.getTarget();
  std::vector<SmallVector<Value>> sets = findResidualSets(pair, memory);
  bool canRerun = canRerunTrips(pair, memory.getContexts());
  std::vector<Reversal> reversals;
  for (auto [index, residuals] : llvm::enumerate(sets)) {
    reversals.push_back({residuals, {}});
    if (canRerun &&
        (index == 0 || index == sets.size() / 2 || index + 1 == sets.size()))
      addReruns(pair, residuals, target, reversals);
  }

  LoopMenu menu = {std::move(pair), {}};
  for (Reversal &reversal : reversals) {
    std::optional<LoopMenu::Entry> entry =
        measure(menu.pair, std::move(reversal), memory);
    if (!entry || llvm::any_of(menu.entries, [&](const LoopMenu::Entry &other) {
          return isNoWorse(other, *entry);
        }))
      continue;
    llvm::erase_if(menu.entries, [&](const LoopMenu::Entry &other) {
      return isNoWorse(*entry, other);
    });
    menu.entries.push_back(std::move(*entry));
  }
  return menu;
}

//===----------------------------------------------------------------------===//
// The problem
//===----------------------------------------------------------------------===//

void ebb::addToProblem(const LoopMenu &menu, const InstructionGraph &graph,
                       solver::Problem &problem) {
  const LoopPair &pair = menu.pair;
  solver::NodeId forwardId = graph.findInstruction(pair.forward.op);
  solver::NodeId backwardId = graph.findInstruction(pair.backward.op);
  solver::Node &forward = problem.nodes[forwardId];
  solver::Node &backward = problem.nodes[backwardId];

  // The stacks, and the fills that they start from, become what is held.
  DenseSet<Value> stacks, fills;
  for (const LoopPair::Stack &stack : pair.stacks) {
    stacks.insert(pair.forward.op->getResult(stack.carry));
    if (Value start = pair.forward.carries.starts[stack.carry].get();
        start.hasOneUse())
      fills.insert(start);
  }
  int64_t held = 0;
  for (solver::ValueId result : forward.results)
    if (stacks.contains(graph.buffers[result].value))
      held += std::exchange(problem.values[result].size, 0);
  forward.inPlaceBytes -= held;
  solver::Variant asIs = forward.variants.front();
  for (solver::Input input : forward.inputs) {
    solver::Value &fill = problem.values[input.value];
    if (fills.contains(graph.buffers[input.value].value)) {
      fill.size = 0;
      asIs.cost +=
          std::exchange(problem.nodes[fill.producer].variants[0].cost, 0);
    }
  }

  forward.variants = {{asIs.workspace, asIs.cost, held}};
  backward.variants.truncate(1);
  backward.variants.front().held = -held;
  for (const LoopMenu::Entry &entry : menu.entries) {
    forward.variants.push_back(entry.forward);
    backward.variants.push_back(entry.backward);
  }
  forward.partner = backwardId;
  backward.partner = forwardId;
  forward.repeatable = backward.repeatable = false;
  forward.isDecision = backward.isDecision = false;
}

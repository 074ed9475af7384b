//===- SharedStacks.cpp - Thins stacks with many readers ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/SharedStacks.h"

#include "Analysis/Describe.h"
#include "Fit/Choice.h"
#include "Fit/Loops/Residuals.h"
#include "Model/Attributes.h"
#include "Prepare/Invariants.h"
#include "Prepare/LoopBody.h"
#include "Prepare/Prepare.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// A loop that reads the stacks of one round is thinned in a later round.
static constexpr unsigned kMaxRounds = 4;

namespace {
struct SharedLoop : StackingLoop {
  /// The slice that the first trip writes, and 1 or -1 for the next.
  int64_t firstIndex = 0, direction = 1;
  /// For each read, the slices that it takes in the loop around it.
  DenseMap<Operation *, IndexRange> ranges;
  /// The reads, and the loops that carry a stack to them or past them.
  SmallVector<Operation *> users;
  SmallVector<Value> residuals;
};
} // namespace

//===----------------------------------------------------------------------===//
// Finding
//===----------------------------------------------------------------------===//

/// Returns the carry that `use` starts, if its loop never changes that.
static std::optional<unsigned> getInvariantCarry(OpOperand &use) {
  Operation *loop = use.getOwner();
  std::optional<CountedLoop> counted = CountedLoop::match(loop);
  if (!counted)
    return std::nullopt;
  auto index = static_cast<unsigned>(&use - counted->carries.starts.begin());
  if (index >= loop->getNumResults() || !counted->carries.isInvariant(index))
    return std::nullopt;
  return index;
}

/// Appends the reads of `value`, in loops at any depth. Fails unless all its
/// uses read a slice within `written`, by the counter of their own loop.
static bool collectReads(Value value, IndexRange written, SharedLoop &loop,
                         StackingLoop::Stack &stack) {
  auto isWritten = [&](int64_t index) {
    return std::min(written.first, written.last) <= index &&
           index <= std::max(written.first, written.last);
  };
  for (OpOperand &use : value.getUses()) {
    Operation *user = loop.users.emplace_back(use.getOwner());
    if (std::optional<unsigned> index = getInvariantCarry(use)) {
      if (!collectReads(user->getResult(*index), written, loop, stack))
        return false;
      for (Region &region : user->getRegions())
        if (!collectReads(
                region.getArguments().take_back(user->getNumResults())[*index],
                written, loop, stack))
          return false;
      continue;
    }
    std::optional<CountedLoop> reader = CountedLoop::match(user->getParentOp());
    if (!reader || reader->model != loop.forward.model ||
        user->getBlock() != reader->carries.body)
      return false;
    if (user == &user->getBlock()->back() &&
        reader->carries.arguments[use.getOperandNumber()] == value)
      continue;
    std::optional<SliceAccess> read = reader->model->matchRead(user);
    std::optional<IndexRange> range =
        read ? evaluateIndex(read->index, reader->counter) : std::nullopt;
    if (!range || read->stack != value || !hasOnlyLabels(user) ||
        read->slice.getType() != stack.slice.getType() ||
        !isWritten(range->first) || !isWritten(range->last))
      return false;
    stack.reads.push_back(user);
    loop.ranges[user] = *range;
  }
  return true;
}

static std::optional<SharedLoop> match(Operation *op,
                                       const MemorySpaces &spaces) {
  std::optional<CountedLoop> forward = CountedLoop::match(op);
  if (!forward || forward->getTrips() < 2)
    return std::nullopt;
  SharedLoop loop;
  loop.forward = *forward;
  std::optional<IndexRange> order;
  DenseSet<Operation *> readers;
  for (OpResult result : op->getResults()) {
    std::optional<SliceAccess> write = matchStack(op, result.getResultNumber());
    std::optional<IndexRange> written =
        write ? evaluateIndex(write->index, forward->counter) : std::nullopt;
    if (!written || !(*written == order.value_or(*written)) ||
        std::abs(written->last - written->first) != forward->getTrips() - 1 ||
        std::min(written->first, written->last) < 0 ||
        static_cast<double>(std::max(written->first, written->last)) >=
            getExtent(result, 0) ||
        spaces.get(result) != MemorySpace::Device ||
        !forward->model->canStack(write->slice.getType()))
      continue;
    StackingLoop::Stack stack = {result.getResultNumber(), write->slice, {}};
    if (!collectReads(result, *written, loop, stack))
      continue;
    order = written;
    for (Operation *read : stack.reads)
      readers.insert(read->getParentOp());
    loop.stacks.push_back(std::move(stack));
  }
  if (readers.empty())
    return std::nullopt;
  // A pair has better rewrites, among which the planner picks.
  auto isReversed = [&](const StackingLoop::Stack &stack) {
    return llvm::all_of(stack.reads, [&](Operation *read) {
      return read->getParentOp()->getBlock() == op->getBlock() &&
             loop.ranges.at(read) == IndexRange{order->last, order->first};
    });
  };
  if (readers.size() == 1 && llvm::all_of(loop.stacks, isReversed))
    return std::nullopt;
  loop.firstIndex = order->first;
  loop.direction = order->first < order->last ? 1 : -1;
  return loop;
}

/// Returns loops of which none lies within another, or uses its stacks.
static std::vector<SharedLoop> findSharedLoops(const CallContexts &contexts) {
  MemorySpaces spaces(contexts);
  std::vector<SharedLoop> loops;
  DenseSet<Operation *> writers, touched;
  auto isInWriter = [&](Operation *op) {
    while (op && !writers.contains(op))
      op = op->getParentOp();
    return op != nullptr;
  };
  for (const Computation &computation :
       llvm::reverse(contexts.getPlannable())) {
    for (Operation &op : *computation.block) {
      std::optional<SharedLoop> loop =
          isDecided(&op) || touched.contains(&op) || isInWriter(&op)
              ? std::nullopt
              : match(&op, spaces);
      if (!loop || llvm::any_of(loop->users, isInWriter))
        continue;
      writers.insert(&op);
      for (Operation *user : loop->users)
        for (Operation *outer = user; outer; outer = outer->getParentOp())
          touched.insert(outer);
      loops.push_back(std::move(*loop));
    }
  }
  return loops;
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

/// Makes all loops that carry `value` unchanged capture it instead.
static void capture(Value value) {
  for (auto use = value.use_begin(); use != value.use_end();) {
    std::optional<unsigned> index = getInvariantCarry(*use);
    if (!index) {
      ++use;
      continue;
    }
    BitVector removed(use->getOwner()->getNumResults());
    captureCarries(use->getOwner(), removed.set(*index));
    use = value.use_begin();
  }
}

/// Builds the loop anew, and returns it. Its last results are `state` and the
/// stacks of the residuals.
static Operation *buildWriter(const SharedLoop &loop,
                              ArrayRef<unsigned> state) {
  const CountedLoop &forward = loop.forward;
  OpBuilder builder(forward.op);
  Location loc = forward.op->getLoc();
  IRMapping none;
  SmallVector<Value> starts = getStarts(forward, state, none);
  for (Value residual : loop.residuals)
    starts.push_back(forward.model->buildStack(builder, loc, residual.getType(),
                                               forward.getTrips()));
  Operation *writer = forward.model->buildLoop(
      builder, loc, forward.getTrips(), starts,
      [&](OpBuilder &inner, Value number, ValueRange carries) {
        SmallVector<Value> values = getYielded(forward, state);
        llvm::append_range(values, loop.residuals);
        values = TripBuilder(forward, none, inner, number, state,
                             carries.take_front(state.size()))
                     .compute(values, /*isReal=*/true);
        for (size_t index = state.size(); index < values.size(); ++index)
          values[index] = forward.model->buildWrite(inner, loc, carries[index],
                                                    number, values[index]);
        return values;
      });
  copyLabels(forward.op, writer);
  return writer;
}

/// Replaces the reads of the old stacks with trips that start from `stacks`.
static void computeSlices(const SharedLoop &loop, ValueRange stacks) {
  // The reads of one trip's slices in one block, and what they read.
  llvm::MapVector<std::tuple<Block *, int64_t, int64_t>,
                  std::pair<SmallVector<Operation *>, SmallVector<Value>>>
      groups;
  for (const StackingLoop::Stack &stack : loop.stacks) {
    for (Operation *read : stack.reads) {
      IndexRange range = loop.ranges.at(read);
      auto &[reads, slices] =
          groups[{read->getBlock(), range.first, range.last}];
      reads.push_back(read);
      slices.push_back(stack.slice);
    }
  }
  const LoopModel &model = *loop.forward.model;
  IRMapping none;
  for (auto &[reads, slices] : llvm::make_second_range(groups)) {
    Operation *first =
        *llvm::min_element(reads, std::mem_fn(&Operation::isBeforeInBlock));
    OpBuilder builder(first);
    Location loc = first->getLoc();
    Type indexType = model.buildIndex(builder, loc, 0, 0, {}, {}).getType();
    Value number = model.buildIndex(
        builder, loc, -loop.direction * loop.firstIndex, loop.direction,
        model.buildCast(builder, loc, model.matchRead(first)->index, indexType),
        {});
    TripBuilder trip(loop.forward, none, builder, number);
    for (auto [residual, stack] : llvm::zip_equal(loop.residuals, stacks))
      trip.provide(residual, model.buildRead(builder, loc, stack, number,
                                             residual.getType()));
    for (auto [read, slice] :
         llvm::zip_equal(reads, trip.compute(slices, /*isReal=*/false))) {
      read->getResult(0).replaceAllUsesWith(slice);
      read->erase();
    }
  }
}

static void thin(const SharedLoop &loop) {
  const CountedLoop &forward = loop.forward;
  for (const StackingLoop::Stack &stack : loop.stacks)
    capture(forward.op->getResult(stack.carry));
  SmallVector<unsigned> state = llvm::filter_to_vector(
      forward.getState(), [&](unsigned index) { return !loop.isStack(index); });
  Operation *writer = buildWriter(loop, state);
  markDecided(writer);
  ValueRange ends =
      writer->getResults().take_back(state.size() + loop.residuals.size());
  computeSlices(loop, ends.drop_front(state.size()));
  OpBuilder builder(forward.op);
  replaceLoop(forward.op, buildResults(forward, IRMapping(), builder, state,
                                       ends.take_front(state.size())));
}

LogicalResult ebb::thinSharedStacks(ModuleOp module, StringRef entryName,
                                    const Machine &machine, Changes &changes) {
  for (unsigned round = 0; round < kMaxRounds; ++round) {
    std::unique_ptr<PeakMemory> memory =
        PeakMemory::analyze(module, entryName, machine, /*forPlanning=*/true);
    if (!memory)
      return failure();
    std::vector<SharedLoop> loops = findSharedLoops(memory->getContexts());
    if (loops.empty())
      break;
    for (SharedLoop &loop : loops)
      loop.residuals = findSharedResiduals(loop, *memory);
    for (SharedLoop &loop : loops) {
      // A slice may have been a result of a loop that has been replaced since.
      for (StackingLoop::Stack &stack : loop.stacks)
        stack.slice = matchStack(loop.forward.op, stack.carry)->slice;
      int64_t before = getStackBytes(loop, machine);
      int64_t each = machine.getBytes(loop.residuals);
      if (each > (before - before / 4) / loop.forward.getTrips()) {
        markDecided(loop.forward.op);
        continue;
      }
      changes.loops.push_back({getSourceLine(loop.forward.op->getLoc()), before,
                               each * loop.forward.getTrips(), 0});
      thin(loop);
    }
    if (failed(prepareAgain(module, entryName)))
      return failure();
  }
  unmarkDecided(module);
  return success();
}

//===- AlignStacks.cpp - Lets loops read stacks as written ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/AlignStacks.h"

#include "Model/Attributes.h"
#include "Model/Sizes.h"
#include "Model/StableHLORows.h"
#include "Prepare/LoopBody.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A carry of the backward loop that is `stack` with its rows shifted by
/// `rest`.
struct ShiftedStack {
  unsigned carry;
  Value stack, rest;
  /// Whether the rows of `rest` come before those of the stack.
  bool restIsFirst;
  /// The read in the loop, and the rows that are left over after it, if used.
  SliceAccess read;
  Value leftOver;
};
} // namespace

/// Returns the value that `value` is a reshape of, if that has type `type`.
static Value findWithType(Value value, Type type) {
  while (Value source = matchReshape(value)) {
    if (source.getType() == type)
      return source;
    value = source;
  }
  return {};
}

static int64_t countRows(Value value) {
  return static_cast<int64_t>(getExtent(value, 0));
}

/// Matches `reshape(rows(join(reshape(stack), rest)))`, or with `rest` first.
static std::optional<ShiftedStack> matchShift(const CountedLoop &loop,
                                              unsigned carry) {
  Value start = loop.carries.starts[carry].get();
  Value flat = matchReshape(start);
  std::optional<Rows> taken = flat ? matchRows(flat) : std::nullopt;
  ValueRange parts = taken ? matchJoin(taken->source) : ValueRange();
  if (!loop.carries.isInvariant(carry) || parts.size() < 2 ||
      !loop.op->getResult(carry).use_empty() ||
      countRows(flat) !=
          loop.getTrips() * static_cast<int64_t>(getExtent(start, 1)))
    return std::nullopt;

  ShiftedStack shifted = {};
  shifted.carry = carry;
  shifted.restIsFirst = taken->begin == 0;
  Value whole = shifted.restIsFirst ? parts.back() : parts.front();
  shifted.stack = findWithType(whole, start.getType());
  int64_t numRest = countRows(taken->source) - countRows(flat);
  if (!shifted.stack || whole.getType() != flat.getType() ||
      parts.size() != 2 || numRest <= 0 ||
      static_cast<double>(numRest) >= getExtent(start, 1) ||
      (!shifted.restIsFirst && taken->begin != numRest))
    return std::nullopt;
  shifted.rest = shifted.restIsFirst ? parts.front() : parts.back();

  // The loop must start at the end where the rest is, and read nothing else.
  int64_t last = loop.getTrips() - 1;
  IndexRange order =
      shifted.restIsFirst ? IndexRange{0, last} : IndexRange{last, 0};
  for (Operation *user : loop.carries.arguments[carry].getUsers()) {
    if (user == loop.carries.body->getTerminator())
      continue;
    std::optional<SliceAccess> read = loop.model->matchRead(user);
    if (!read || shifted.read.slice || user->getBlock() != loop.carries.body ||
        !(evaluateIndex(read->index, loop.counter) == order))
      return std::nullopt;
    shifted.read = *read;
  }
  for (Operation *user : taken->source.getUsers()) {
    if (user == flat.getDefiningOp())
      continue;
    std::optional<Rows> rows = user->getNumResults() == 1
                                   ? matchRows(user->getResult(0))
                                   : std::nullopt;
    if (!rows || shifted.leftOver ||
        rows->begin != (shifted.restIsFirst ? countRows(flat) : 0) ||
        user->getResult(0).getType() != shifted.rest.getType())
      return std::nullopt;
    shifted.leftOver = user->getResult(0);
  }
  if (!shifted.read.slice ||
      llvm::count(loop.carries.yielded, loop.carries.arguments[carry]) != 1)
    return std::nullopt;
  return shifted;
}

/// Whether everything that reads `value` comes after `loop`.
static bool isReadOnlyAfter(Value value, Operation *loop) {
  return !value || llvm::all_of(value.getUsers(), [&](Operation *user) {
    Operation *op = loop->getBlock()->findAncestorOpInBlock(*user);
    return op && loop->isBeforeInBlock(op);
  });
}

static void realign(const CountedLoop &loop, ArrayRef<ShiftedStack> stacks) {
  SmallVector<unsigned> state = loop.getState();
  IRMapping none;
  SmallVector<Value> starts = getStarts(loop, state, none);
  for (const ShiftedStack &shifted : stacks)
    starts.push_back(shifted.rest);

  OpBuilder builder(loop.op);
  Location loc = loop.op->getLoc();
  auto buildBody = [&](OpBuilder &inner, Value number, ValueRange carries) {
    TripBuilder trip(loop, none, inner, number, state,
                     carries.take_front(state.size()));
    SmallVector<Value> rests;
    for (auto [shifted, rest] :
         llvm::zip_equal(stacks, carries.drop_front(state.size()))) {
      auto type = cast<RankedTensorType>(shifted.read.slice.getType());
      Value index = shifted.restIsFirst
                        ? number
                        : loop.model->buildIndex(
                              inner, loc, loop.getTrips() - 1, -1, number, {});
      Value rows =
          loop.model->buildRead(inner, loc, shifted.stack, index,
                                type.clone(type.getShape().drop_front()));
      int64_t numRows = countRows(rows), numRest = countRows(rest);
      int64_t cut = shifted.restIsFirst ? numRows - numRest : numRest;
      Value head = buildRows(inner, loc, rows, 0, cut);
      Value tail = buildRows(inner, loc, rows, cut, numRows);
      Value joined = shifted.restIsFirst ? buildJoin(inner, loc, rest, head)
                                         : buildJoin(inner, loc, tail, rest);
      trip.provide(shifted.read.slice, buildReshape(inner, loc, joined, type));
      rests.push_back(shifted.restIsFirst ? tail : head);
    }
    SmallVector<Value> yielded =
        trip.compute(getYielded(loop, state), /*isReal=*/true);
    llvm::append_range(yielded, rests);
    return yielded;
  };
  Operation *aligned =
      loop.model->buildLoop(builder, loc, loop.getTrips(), starts, buildBody);
  copyLabels(loop.op, aligned);
  ValueRange ends = aligned->getResults().take_back(starts.size());
  for (auto [shifted, rest] :
       llvm::zip_equal(stacks, ends.drop_front(state.size())))
    if (Value leftOver = shifted.leftOver)
      leftOver.replaceAllUsesWith(rest);
  replaceLoop(loop.op, buildResults(loop, none, builder, state,
                                    ends.take_front(state.size())));
}

/// Returns whether it changed anything.
static bool alignStacksOf(const CountedLoop &loop) {
  bool changed = false;
  SmallVector<ShiftedStack> stacks;
  for (auto [carry, start] : llvm::enumerate(loop.carries.starts)) {
    // When no rows are left over, the stack is only flattened and folded again.
    if (Value stack = findWithType(start.get(), start.get().getType())) {
      start.set(stack);
      changed = true;
    } else if (std::optional<ShiftedStack> shifted = matchShift(loop, carry);
               shifted && isReadOnlyAfter(shifted->leftOver, loop.op)) {
      stacks.push_back(*shifted);
    }
  }
  if (!stacks.empty())
    realign(loop, stacks);
  return changed || !stacks.empty();
}

void ebb::alignStacks(const CallContexts &contexts) {
  bool changed = false;
  // Inner blocks come first, so none is used after its loop is built anew.
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : llvm::make_early_inc_range(*computation.block))
      if (std::optional<CountedLoop> loop = CountedLoop::match(&op);
          loop && loop->getTrips() > 1)
        changed |= alignStacksOf(*loop);
    if (computation.isFunction() && std::exchange(changed, false))
      pruneLoops(*computation.block);
  }
}

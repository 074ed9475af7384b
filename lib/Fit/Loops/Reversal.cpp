//===- Reversal.cpp - Rewrites a pair of loops ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/Reversal.h"

#include "Model/Attributes.h"
#include "Model/StableHLORows.h"

using namespace mlir;
using namespace mlir::ebb;

static SmallVector<Value> join(ValueRange first, ValueRange second) {
  return llvm::to_vector(llvm::concat<Value>(first, second));
}

ReversalBuilder::ReversalBuilder(const LoopPair &pair, const Reversal &reversal,
                                 const IRMapping &outer)
    : pair(pair), reversal(reversal), outer(outer), model(*pair.forward.model),
      loc(pair.forward.op->getLoc()),
      rerunState(findNeededState(pair.forward, reversal.residuals)),
      backwardState(pair.backward.getState()) {
  const CountedLoop &forward = pair.forward;
  SmallVector<Value> wanted =
      join(getEffectInputs(forward), reversal.residuals);
  llvm::append_range(wanted, reversal.tailResiduals);
  for (auto [index, result] : llvm::enumerate(forward.op->getResults()))
    if (!result.use_empty() && !pair.isStack(index))
      wanted.push_back(forward.carries.arguments[index]);
  realState = findNeededState(forward, wanted);
  for (unsigned index : rerunState)
    rerunTypes.push_back(forward.carries.arguments[index].getType());
}

//===----------------------------------------------------------------------===//
// Loops and stacks
//===----------------------------------------------------------------------===//

ReversalBuilder::Values
ReversalBuilder::buildLoop(OpBuilder &builder, Operation *original,
                           int64_t trips, ValueRange starts,
                           LoopModel::BodyBuilder body) {
  if (trips == 0)
    return starts;
  if (trips == 1)
    return body(builder, model.buildIndex(builder, loc, 0, 0, {}, {}), starts);
  loops.push_back(
      model.buildLoop(builder, original->getLoc(), trips, starts, body));
  copyLabels(original, loops.back());
  return loops.back()->getResults().take_back(starts.size());
}

ReversalBuilder::Values ReversalBuilder::buildStacks(OpBuilder &builder,
                                                     TypeRange types,
                                                     int64_t length) {
  return llvm::map_to_vector(types, [&](Type type) {
    return model.buildStack(builder, loc, type, length);
  });
}

ReversalBuilder::Values ReversalBuilder::write(OpBuilder &builder,
                                               ValueRange stacks, Value index,
                                               ValueRange slices,
                                               ArrayRef<bool> onHost) {
  Values updated;
  for (auto [number, stack, given] : llvm::enumerate(stacks, slices)) {
    Value slice = given;
    if (!onHost.empty() && onHost[number])
      slice = buildCopy(builder, slice.getLoc(),
                        buildReshape(builder, loc, slice, withRows(stack, 1)),
                        MemorySpace::Host);
    updated.push_back(model.buildWrite(builder, loc, stack, index, slice));
  }
  return updated;
}

ReversalBuilder::Values ReversalBuilder::read(OpBuilder &builder,
                                              ValueRange stacks, Value index,
                                              TypeRange types,
                                              ArrayRef<bool> onHost) {
  Values slices;
  for (auto [number, stack, type] : llvm::enumerate(stacks, types)) {
    if (onHost.empty() || !onHost[number]) {
      slices.push_back(model.buildRead(builder, loc, stack, index, type));
      continue;
    }
    Value row = model.buildRead(builder, loc, stack, index, withRows(stack, 1));
    slices.push_back(buildReshape(
        builder, loc, buildCopy(builder, loc, row, MemorySpace::Device), type));
  }
  return slices;
}

ReversalBuilder::Values
ReversalBuilder::selectRerunState(const State &state) const {
  Values values;
  for (auto [index, value] : llvm::zip_equal(state.indices, state.values))
    if (llvm::binary_search(rerunState, index))
      values.push_back(value);
  return values;
}

//===----------------------------------------------------------------------===//
// Forward
//===----------------------------------------------------------------------===//

ReversalBuilder::Values ReversalBuilder::advance(OpBuilder &builder,
                                                 Range range, State &state,
                                                 ArrayRef<Value> stacked,
                                                 ArrayRef<bool> onHost) {
  size_t numState = state.values.size();
  Values stacks = buildStacks(builder, ValueRange(stacked), range.count);
  Values ends = buildLoop(
      builder, pair.forward.op, range.count, join(state.values, stacks),
      [&](OpBuilder &inner, Value index, ValueRange carries) {
        Value number =
            model.buildIndex(inner, loc, range.offset, 1, index, range.base);
        Values values =
            TripBuilder(pair.forward, outer, inner, number, state.indices,
                        carries.take_front(numState))
                .compute(join(getYielded(pair.forward, state.indices), stacked),
                         state.isReal);
        return join(ValueRange(values).take_front(numState),
                    write(inner, carries.drop_front(numState), index,
                          ValueRange(values).drop_front(numState), onHost));
      });
  state.values = ValueRange(ends).take_front(numState);
  return ValueRange(ends).drop_front(numState);
}

ReversalBuilder::Values
ReversalBuilder::keepStates(OpBuilder &builder, Range range, int64_t span,
                            int64_t count, int64_t length, State &state,
                            ArrayRef<bool> onHost) {
  size_t numState = state.values.size();
  Values ends = buildLoop(
      builder, pair.forward.op, count,
      join(state.values, buildStacks(builder, rerunTypes, length)),
      [&](OpBuilder &inner, Value index, ValueRange carries) {
        State now = {state.indices, carries.take_front(numState), state.isReal};
        Values stacks = write(inner, carries.drop_front(numState), index,
                              selectRerunState(now), onHost);
        Value base =
            model.buildIndex(inner, loc, range.offset, span, index, range.base);
        advance(inner, {base, 0, span}, now);
        return join(now.values, stacks);
      });
  state.values = ValueRange(ends).take_front(numState);
  return ValueRange(ends).drop_front(numState);
}

ReversalBuilder::Forward ReversalBuilder::buildForward(OpBuilder &builder) {
  State state = {realState, getStarts(pair.forward, realState, outer), true};
  Forward forward;
  int64_t numHead = getTail().offset;
  if (reversal.spans.empty()) {
    forward.saved = advance(builder, {{}, 0, numHead}, state,
                            reversal.residuals, reversal.onHost);
  } else {
    int64_t span = reversal.spans.back(), count = numHead / span;
    forward.saved = keepStates(builder, {{}, 0, numHead}, span, count, count,
                               state, reversal.onHost);
    if (int64_t rest = numHead % span) {
      llvm::append_range(forward.saved, selectRerunState(state));
      advance(builder, {{}, count * span, rest}, state);
    }
  }
  if (reversal.tailTrips > 0)
    llvm::append_range(forward.saved, advance(builder, getTail(), state,
                                              reversal.tailResiduals));
  forward.results =
      buildResults(pair.forward, outer, builder, realState, state.values);
  return forward;
}

//===----------------------------------------------------------------------===//
// Backward
//===----------------------------------------------------------------------===//

void ReversalBuilder::reverseResiduals(OpBuilder &builder, Range range,
                                       ValueRange residuals, ValueRange stacks,
                                       Values &gradient,
                                       ArrayRef<bool> onHost) {
  int64_t lastTrip = pair.forward.getTrips() - 1;
  Values slices = llvm::map_to_vector(
      pair.stacks, [](const LoopPair::Stack &stack) { return stack.slice; });
  gradient = buildLoop(
      builder, pair.backward.op, range.count, gradient,
      [&](OpBuilder &inner, Value step, ValueRange carries) {
        Value index =
            model.buildIndex(inner, loc, range.count - 1, -1, step, {});
        Value number =
            model.buildIndex(inner, loc, range.offset, 1, index, range.base);
        TripBuilder forward(pair.forward, outer, inner, number);
        for (auto [residual, value] : llvm::zip_equal(
                 residuals, read(inner, stacks, index, residuals, onHost)))
          forward.provide(residual, value);
        Values computed = forward.compute(slices, /*isReal=*/false);

        TripBuilder backward(
            pair.backward, outer, inner,
            model.buildIndex(inner, loc, lastTrip, -1, number, {}),
            backwardState, carries);
        for (auto [stack, value] : llvm::zip_equal(pair.stacks, computed))
          for (Operation *reader : stack.reads)
            backward.provide(reader->getResult(0), value);
        return backward.compute(getYielded(pair.backward, backwardState),
                                /*isReal=*/true);
      });
}

void ReversalBuilder::reverseSpans(OpBuilder &builder, Range range,
                                   size_t level, ValueRange stacks,
                                   Values &gradient, ArrayRef<bool> onHost) {
  int64_t span = reversal.spans[level], count = range.count / span;
  gradient = buildLoop(
      builder, pair.backward.op, count, gradient,
      [&](OpBuilder &inner, Value step, ValueRange carries) {
        Value index = model.buildIndex(inner, loc, count - 1, -1, step, {});
        Value base =
            model.buildIndex(inner, loc, range.offset, span, index, range.base);
        Values next = carries;
        rerunAndReverse(inner, {base, 0, span}, level,
                        read(inner, stacks, index, rerunTypes, onHost), next);
        return next;
      });
}

void ReversalBuilder::rerunAndReverse(OpBuilder &builder, Range range,
                                      size_t numLevels, ValueRange start,
                                      Values &gradient) {
  State state = {rerunState, start, false};
  while (numLevels > 0 && range.count <= reversal.spans[numLevels - 1])
    --numLevels;
  if (numLevels == 0)
    return reverseResiduals(builder, range, reversal.residuals,
                            advance(builder, range, state, reversal.residuals),
                            gradient);

  // The last span need not run, since only the state before it is wanted.
  size_t level = numLevels - 1;
  int64_t span = reversal.spans[level];
  int64_t count = range.count / span, rest = range.count % span;
  Values stacks =
      keepStates(builder, range, span, rest ? count : count - 1, count, state);
  if (rest)
    rerunAndReverse(builder, {range.base, range.offset + count * span, rest},
                    level, state.values, gradient);
  else
    stacks = write(builder, stacks,
                   model.buildIndex(builder, loc, count - 1, 0, {}, {}),
                   state.values);
  reverseSpans(builder, range, level, stacks, gradient);
}

SmallVector<Value> ReversalBuilder::buildBackward(OpBuilder &builder,
                                                  ValueRange saved) {
  Values gradient = getStarts(pair.backward, backwardState, outer);
  int64_t numHead = getTail().offset;
  if (reversal.tailTrips > 0)
    reverseResiduals(builder, getTail(), reversal.tailResiduals,
                     saved.take_back(reversal.tailResiduals.size()), gradient);
  if (reversal.spans.empty()) {
    reverseResiduals(builder, {{}, 0, numHead}, reversal.residuals,
                     saved.take_front(reversal.residuals.size()), gradient,
                     reversal.onHost);
  } else {
    size_t level = reversal.spans.size() - 1, numState = rerunState.size();
    if (int64_t rest = numHead % reversal.spans[level])
      rerunAndReverse(builder, {{}, numHead - rest, rest}, level,
                      saved.slice(numState, numState), gradient);
    reverseSpans(builder, {{}, 0, numHead}, level, saved.take_front(numState),
                 gradient, reversal.onHost);
  }
  return buildResults(pair.backward, outer, builder, backwardState, gradient);
}

SmallVector<Operation *> ebb::rewriteLoops(LoopPair pair,
                                           const Reversal &reversal) {
  // A slice may have been a result of a loop that has been replaced since.
  for (LoopPair::Stack &stack : pair.stacks)
    stack.slice = matchStack(pair.forward.op, stack.carry)->slice;

  IRMapping none;
  ReversalBuilder reverser(pair, reversal, none);
  OpBuilder builder(pair.forward.op);
  ReversalBuilder::Forward forward = reverser.buildForward(builder);
  builder.setInsertionPoint(pair.backward.op);
  SmallVector<Value> gradients = reverser.buildBackward(builder, forward.saved);

  // The new backward loop may pass on a result of the old forward one.
  replaceLoop(pair.backward.op, gradients);
  replaceLoop(pair.forward.op, forward.results);
  return llvm::to_vector(reverser.getLoops());
}

//===- LoopBody.cpp - Copies of a loop's body -----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/LoopBody.h"

#include "ebb/Dialect/Ebb.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

SmallVector<unsigned> ebb::findNeededState(const CountedLoop &loop,
                                           ArrayRef<Value> wanted) {
  llvm::SetVector<Value> needed(wanted.begin(), wanted.end());
  SmallVector<unsigned> state;
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentBlock() != loop.carries.body)
      continue;
    if (Operation *op = value.getDefiningOp()) {
      needed.insert_range(getReadValues(op));
    } else if (auto index = loop.carries.getIndex(cast<BlockArgument>(value));
               index && loop.isState(*index)) {
      state.push_back(*index);
      needed.insert(loop.carries.yielded[*index]);
    }
  }
  llvm::sort(state);
  return state;
}

SmallVector<Value> ebb::getEffectInputs(const CountedLoop &loop) {
  SmallVector<Value> inputs;
  for (Operation &op : llvm::drop_end(*loop.carries.body))
    if (!isDisposable(&op))
      llvm::append_range(inputs, getReadValues(&op));
  return inputs;
}

TripBuilder::TripBuilder(const CountedLoop &loop, const IRMapping &outer,
                         OpBuilder &builder, Value number,
                         ArrayRef<unsigned> indices, ValueRange values)
    : loop(loop), builder(builder), mapping(outer) {
  const Carries &carries = loop.carries;
  for (auto [index, argument] : llvm::enumerate(carries.arguments))
    if (carries.isInvariant(index))
      mapping.map(argument, outer.lookupOrDefault(carries.starts[index].get()));
  for (auto [index, value] : llvm::zip_equal(indices, values))
    mapping.map(carries.arguments[index], value);
  Location loc = loop.op->getLoc();
  const Counter &counter = loop.counter;
  Value index = loop.model->buildIndex(builder, loc, counter.start,
                                       counter.step, number, {});
  mapping.map(counter.value, loop.model->buildCast(builder, loc, index,
                                                   counter.value.getType()));
}

SmallVector<Operation *>
ebb::findNeededOps(const CountedLoop &loop, ArrayRef<Value> wanted,
                   bool withEffects, function_ref<bool(Value)> isAtHand) {
  DenseSet<Value> needed(wanted.begin(), wanted.end());
  auto isMissing = [&](Value result) {
    return needed.contains(result) && !isAtHand(result);
  };
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(llvm::drop_end(*loop.carries.body))) {
    if (llvm::any_of(op.getResults(), isMissing) ||
        (withEffects && !isDisposable(&op))) {
      ops.push_back(&op);
      needed.insert_range(getReadValues(&op));
    }
  }
  std::reverse(ops.begin(), ops.end());
  return ops;
}

SmallVector<Value> TripBuilder::compute(ArrayRef<Value> wanted, bool isReal) {
  auto isAtHand = [&](Value value) { return mapping.contains(value); };
  for (Operation *op : findNeededOps(loop, wanted, isReal, isAtHand)) {
    Operation *clone = builder.clone(*op, mapping);
    if (!isReal && op->getNumOperands() > 0)
      clone->setDiscardableAttr(EbbDialect::kRecomputedAttrName,
                                builder.getUnitAttr());
  }
  return llvm::map_to_vector(
      wanted, [&](Value value) { return mapping.lookupOrDefault(value); });
}

SmallVector<Value> ebb::getYielded(const CountedLoop &loop,
                                   ArrayRef<unsigned> indices) {
  return llvm::map_to_vector(
      indices, [&](unsigned index) { return loop.carries.yielded[index]; });
}

SmallVector<Value> ebb::getStarts(const CountedLoop &loop,
                                  ArrayRef<unsigned> indices,
                                  const IRMapping &outer) {
  return llvm::map_to_vector(indices, [&](unsigned index) {
    return outer.lookupOrDefault(loop.carries.starts[index].get());
  });
}

SmallVector<Value> ebb::buildResults(const CountedLoop &loop,
                                     const IRMapping &outer, OpBuilder &builder,
                                     ArrayRef<unsigned> indices,
                                     ValueRange values) {
  SmallVector<Value> results(loop.op->getNumResults());
  Location loc = loop.op->getLoc();
  for (auto [index, argument] : llvm::enumerate(loop.carries.arguments)) {
    if (loop.carries.isInvariant(index)) {
      results[index] = outer.lookupOrDefault(loop.carries.starts[index].get());
    } else if (argument == loop.counter.value) {
      int64_t end = loop.counter.start + loop.counter.step * loop.getTrips();
      results[index] = loop.model->buildCast(
          builder, loc, loop.model->buildIndex(builder, loc, end, 0, {}, {}),
          argument.getType());
    }
  }
  for (auto [index, value] : llvm::zip_equal(indices, values))
    results[index] = value;
  return results;
}

void ebb::replaceLoop(Operation *loop, ArrayRef<Value> results) {
  for (auto [before, after] : llvm::zip_equal(loop->getResults(), results))
    if (after)
      before.replaceAllUsesWith(after);
  loop->erase();
}

/// Returns the loop that takes the place of `loop`, which may be itself.
static Operation *removeUnusedCarries(const CountedLoop &loop) {
  SmallVector<Value> wanted = getEffectInputs(loop);
  for (auto [index, result] : llvm::enumerate(loop.op->getResults()))
    if (!result.use_empty())
      wanted.push_back(loop.carries.arguments[index]);
  SmallVector<unsigned> state = findNeededState(loop, wanted);
  if (state == loop.getState())
    return loop.op;

  OpBuilder builder(loop.op);
  IRMapping none;
  Operation *pruned = loop.model->buildLoop(
      builder, loop.op->getLoc(), loop.getTrips(), getStarts(loop, state, none),
      [&](OpBuilder &inner, Value number, ValueRange values) {
        return TripBuilder(loop, none, inner, number, state, values)
            .compute(getYielded(loop, state), /*isReal=*/true);
      });
  pruned->setDiscardableAttrs(loop.op->getDiscardableAttrDictionary());
  replaceLoop(loop.op,
              buildResults(loop, none, builder, state,
                           pruned->getResults().take_back(state.size())));
  return pruned;
}

void ebb::pruneLoops(Block &block) {
  // Backwards, so that an op's readers have gone by its turn.
  for (Operation *op = block.back().getPrevNode(); op;) {
    if (op->use_empty() && isDisposable(op)) {
      std::exchange(op, op->getPrevNode())->erase();
      continue;
    }
    Control control = getTraits(op).control;
    if (std::optional<CountedLoop> loop = CountedLoop::match(op))
      op = removeUnusedCarries(*loop);
    if (control != Control::Parallel && control != Control::Opaque)
      for (Region &region : op->getRegions())
        if (!region.empty())
          pruneLoops(region.front());
    op = op->getPrevNode();
  }
}

//===- Prefetch.cpp - Fetches a trip ahead --------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Offload/Prefetch.h"

#include "Model/StableHLORows.h"
#include "Prepare/LoopBody.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

/// Whether `value` is the same in all trips of `loop`.
static bool isInvariant(Value value, const CountedLoop &loop) {
  if (value.getParentBlock() != loop.carries.body)
    return true;
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && loop.carries.isInvariant(*loop.carries.getIndex(argument));
}

SmallVector<Value> ebb::findSliceFetches(const CountedLoop &loop) {
  SmallVector<Value> fetches;
  for (Operation &op : *loop.carries.body) {
    if (!isCopyTo(&op, MemorySpace::Device) || loop.getTrips() < 2 ||
        op.use_empty())
      continue;
    Value slice = op.getOperand(0);
    while (Value whole = matchReshape(slice))
      slice = whole;
    Operation *reader = slice.getDefiningOp();
    std::optional<SliceAccess> read =
        reader ? loop.model->matchRead(reader) : std::nullopt;
    Value fetched = op.getResult(0);
    if (read && isInvariant(read->stack, loop) &&
        evaluateIndex(read->index, loop.counter) &&
        findNeededState(loop, fetched).empty() &&
        llvm::all_of(findNeededOps(loop, fetched, /*withEffects=*/false),
                     isDisposable) &&
        !llvm::is_contained(loop.carries.yielded, fetched))
      fetches.push_back(fetched);
  }
  return fetches;
}

/// Writes the `fetches` of the trip `number`, and nothing else of it.
static SmallVector<Value> buildFetches(OpBuilder &builder,
                                       const CountedLoop &loop, Value number,
                                       ArrayRef<Value> fetches) {
  SmallVector<Value> fetched = TripBuilder(loop, IRMapping(), builder, number)
                                   .compute(fetches, /*isReal=*/false);
  // They take the place of the trip's own, so they are no recomputation.
  for (Operation *op = fetched.back().getDefiningOp();
       op != number.getDefiningOp(); op = op->getPrevNode())
    op->removeDiscardableAttr(EbbDialect::kRecomputedAttrName);
  return fetched;
}

void ebb::prefetchSlices(const CountedLoop &loop) {
  SmallVector<Value> fetches = findSliceFetches(loop);
  if (fetches.empty())
    return;
  const LoopModel &model = *loop.model;
  Location loc = loop.op->getLoc();
  OpBuilder builder(loop.op);
  IRMapping none;
  SmallVector<unsigned> state = loop.getState();
  SmallVector<Value> starts = getStarts(loop, state, none);
  llvm::append_range(starts,
                     buildFetches(builder, loop,
                                  model.buildIndex(builder, loc, 0, 0, {}, {}),
                                  fetches));

  Operation *rotated = model.buildLoop(
      builder, loc, loop.getTrips(), starts,
      [&](OpBuilder &inner, Value number, ValueRange carries) {
        Value next = buildStableHLOOp(
            inner, loc, "minimum",
            {model.buildIndex(inner, loc, 1, 1, number, {}),
             model.buildIndex(inner, loc, loop.getTrips() - 1, 0, {}, {})},
            number.getType());
        SmallVector<Value> ahead = buildFetches(inner, loop, next, fetches);
        TripBuilder trip(loop, none, inner, number, state,
                         carries.take_front(state.size()));
        for (auto [fetch, slice] :
             llvm::zip_equal(fetches, carries.drop_front(state.size())))
          trip.provide(fetch, slice);
        SmallVector<Value> yielded =
            trip.compute(getYielded(loop, state), /*isReal=*/true);
        llvm::append_range(yielded, ahead);
        return yielded;
      });
  rotated->setDiscardableAttrs(loop.op->getDiscardableAttrDictionary());
  ValueRange ends = rotated->getResults().take_back(starts.size());
  replaceLoop(loop.op, buildResults(loop, none, builder, state,
                                    ends.take_front(state.size())));
}

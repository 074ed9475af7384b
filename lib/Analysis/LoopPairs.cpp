//===- LoopPairs.cpp - A loop and the loop that reverses it ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/LoopPairs.h"

#include "Model/Attributes.h"
#include "Model/DecisionMarks.h"
#include "Model/Numerics.h"
#include "Model/Sizes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

std::optional<CountedLoop> CountedLoop::match(Operation *op) {
  const LoopModel *model = LoopModel::get(op);
  if (!model || !hasOnlyLabels(op))
    return std::nullopt;
  std::optional<Carries> carries = OpModel::get(op).getCarries(op);
  std::optional<Counter> counter = model->getCounter(op);
  // The sums that find a counter's value must fit 32 bits too.
  constexpr int64_t kMost = INT32_MAX;
  if (!carries || !counter || counter->trips > kMost ||
      std::abs(counter->start) > kMost || std::abs(counter->step) > kMost ||
      std::abs(counter->step * static_cast<int64_t>(counter->trips)) > kMost ||
      std::abs(counter->start +
               counter->step * static_cast<int64_t>(counter->trips)) > kMost)
    return std::nullopt;
  for (Region &region : op->getRegions())
    if (&region.front() != carries->body &&
        !llvm::all_of(region.front(),
                      [](Operation &inner) { return isDisposable(&inner); }))
      return std::nullopt;
  return CountedLoop{op, model, *carries, *counter};
}

/// Returns the op in the block of `stack` that has or contains its first use.
static Operation *findReader(Value stack) {
  return stack.use_empty() ? nullptr
                           : stack.getParentBlock()->findAncestorOpInBlock(
                                 **stack.user_begin());
}

/// Appends the reads of `stack`. Fails unless all its uses are reads by
/// `backward` of the slices `expected`.
static bool collectReads(Value stack, const CountedLoop &backward, Type type,
                         IndexRange expected,
                         SmallVectorImpl<Operation *> &reads) {
  const Carries &carries = backward.carries;
  for (OpOperand &use : stack.getUses()) {
    Operation *user = use.getOwner();
    if (user == backward.op) {
      auto index = static_cast<unsigned>(&use - carries.starts.begin());
      if (index >= carries.starts.size() || !carries.isInvariant(index) ||
          !user->getResult(index).use_empty() ||
          !collectReads(carries.arguments[index], backward, type, expected,
                        reads))
        return false;
      continue;
    }
    if (user == carries.body->getTerminator() &&
        carries.arguments[use.getOperandNumber()] == stack)
      continue;
    std::optional<SliceAccess> read = backward.model->matchRead(user);
    if (user->getBlock() != carries.body || !read || read->stack != stack ||
        read->slice.getType() != type ||
        !(evaluateIndex(read->index, backward.counter) == expected))
      return false;
    reads.push_back(user);
  }
  return true;
}

/// Returns the pair of `forward` with the loop that reads most of its stacks.
static std::optional<LoopPair>
findPair(const CountedLoop &forward, const MemorySpaces &spaces,
         function_ref<bool(Operation *)> isFree) {
  llvm::MapVector<Operation *, std::pair<double, LoopPair>> candidates;
  for (OpResult stack : forward.op->getResults()) {
    unsigned index = stack.getResultNumber();
    std::optional<SliceAccess> write = matchStack(forward.op, index);
    Operation *reader = write ? findReader(stack) : nullptr;
    if (!reader || !isFree(reader) ||
        spaces.get(stack) != MemorySpace::Device ||
        !forward.model->canStack(write->slice.getType()))
      continue;
    std::optional<CountedLoop> backward = CountedLoop::match(reader);
    std::optional<IndexRange> written =
        evaluateIndex(write->index, forward.counter);
    // Each trip must have a slice of its own, within the bounds.
    if (!backward || backward->model != forward.model ||
        backward->getTrips() != forward.getTrips() || !written ||
        written->first == written->last ||
        std::min(written->first, written->last) < 0 ||
        static_cast<double>(std::max(written->first, written->last)) >=
            getExtent(stack, 0))
      continue;
    LoopPair::Stack found = {index, write->slice, {}};
    if (!collectReads(stack, *backward, write->slice.getType(),
                      {written->last, written->first}, found.reads))
      continue;
    auto &[elements, pair] = candidates[reader];
    elements += countElements(stack);
    pair.forward = forward;
    pair.backward = *backward;
    pair.stacks.push_back(std::move(found));
  }
  if (candidates.empty())
    return std::nullopt;
  return llvm::max_element(candidates,
                           [](const auto &lhs, const auto &rhs) {
                             return lhs.second.first < rhs.second.first;
                           })
      ->second.second;
}

bool ebb::canRerunTrips(const LoopPair &pair, const CallContexts &contexts) {
  const CountedLoop &loop = pair.forward;
  if (Mobility mobility = contexts.getMobility(loop.op);
      mobility != Mobility::Decision)
    return mobility == Mobility::Repeatable;

  // The decisions, and all that is copied or picked from or by them.
  Block *body = loop.carries.body;
  llvm::SetVector<Value> decided;
  for (Operation &op : *body)
    if (contexts.getMobility(&op) == Mobility::Decision)
      for (Value result : op.getResults())
        if (isSnapshot(&op) || !isFloat(result))
          decided.insert(result);
  SmallVector<Value> readByBackward = getReadValues(pair.backward.op);
  for (size_t next = 0; next < decided.size(); ++next) {
    for (OpOperand &use : Value(decided[next]).getUses()) {
      Operation *user = body->findAncestorOpInBlock(*use.getOwner());
      if (user != body->getTerminator()) {
        for (Value result : user->getResults())
          if (!isFloat(result) || getNumerics(user).flow == Flow::Exact)
            decided.insert(result);
        continue;
      }
      unsigned carry = use.getOperandNumber();
      if (pair.isStack(carry))
        continue;
      // An index or a mask must not leave the loop at all. A picked float may,
      // since both runs pick nearly equal ones, unless the backward loop could
      // compare it with its own.
      Value result = loop.op->getResult(carry);
      if (isFloat(result) ? llvm::is_contained(readByBackward, result)
                          : !result.use_empty())
        return false;
      decided.insert(loop.carries.arguments[carry]);
    }
  }
  return true;
}

std::vector<LoopPair>
ebb::findLoopPairs(const CallContexts &contexts,
                   function_ref<bool(Operation *)> isEligible) {
  MemorySpaces spaces(contexts);
  std::vector<LoopPair> pairs;
  DenseSet<Operation *> taken;
  auto isFree = [&](Operation *op) {
    for (Operation *outer = op; outer; outer = outer->getParentOp())
      if (taken.contains(outer))
        return false;
    return isEligible(op);
  };
  for (const Computation &computation :
       llvm::reverse(contexts.getPlannable())) {
    for (Operation &op : *computation.block) {
      std::optional<CountedLoop> forward = CountedLoop::match(&op);
      if (!forward || forward->getTrips() < 2 || !isFree(&op))
        continue;
      if (std::optional<LoopPair> pair = findPair(*forward, spaces, isFree)) {
        taken.insert(pair->forward.op);
        taken.insert(pair->backward.op);
        pairs.push_back(std::move(*pair));
      }
    }
  }
  return pairs;
}

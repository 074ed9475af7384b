//===- ChunkedRegion.cpp - The ops of one loop over chunks ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/ChunkedRegion.h"

#include "Model/DecisionMarks.h"
#include "Model/Numerics.h"
#include "Model/StableHLOModel.h"

#include <numeric>

using namespace mlir;
using namespace mlir::ebb;

using Cut = ChunkedRegion::Cut;
using Instance = ChunkedRegion::Instance;

SmallVector<Cut> ChunkedRegion::getReads(Instance instance) const {
  auto [op, factor] = instance;
  SmallVector<Cut> reads;
  for (auto [index, value] : llvm::enumerate(graph->getNode(op).operands))
    reads.emplace_back(value,
                       factor ? factor->operandDims[index] : Factor::kWhole);
  return reads;
}

ChunkedRegion::Extents
ChunkedRegion::Extents::with(const Factor *factor) const {
  if (!factor)
    return *this;
  return {std::gcd(divisor, factor->numParts),
          std::min(least, factor->numParts), std::max(most, factor->extent),
          isRagged || factor->isRagged};
}

int64_t ChunkedRegion::Extents::getNumParts() const {
  // Ragged dimensions line up only if each part is one element of each.
  if (isRagged)
    return most < 2 * least ? least : 1;
  return divisor;
}

/// Orders instances as the block does, and never by their addresses: the
/// factors of one op lie in one array.
static bool isEarlier(Instance lhs, Instance rhs) {
  return lhs.first == rhs.first ? std::less<>()(lhs.second, rhs.second)
                                : lhs.first->isBeforeInBlock(rhs.first);
}

//===----------------------------------------------------------------------===//
// Adding an op with what it needs
//===----------------------------------------------------------------------===//

std::optional<Instance> ChunkedRegion::findInstance(Cut cut) const {
  auto [value, dim] = cut;
  Operation *op = graph->getDefinition(value);
  if (numInstances.lookup(op) == 0)
    return std::nullopt;
  if (dim < 0 && instances.contains({op, nullptr}))
    return Instance(op, nullptr);
  for (const Factor &factor : graph->getFactors(op))
    if (dim >= 0 &&
        factor.resultDims[cast<OpResult>(value).getResultNumber()] == dim &&
        instances.contains({op, &factor}))
      return Instance(op, &factor);
  return std::nullopt;
}

const Factor *ChunkedRegion::pickFactor(Cut cut) const {
  auto result = cast<OpResult>(cut.first);
  const Factor *picked = nullptr;
  // A diagonal can come from chunks of rows or of columns.
  for (const Factor &factor : graph->getFactors(result.getOwner()))
    if (cut.second >= 0 &&
        factor.resultDims[result.getResultNumber()] == cut.second &&
        (!picked || isComputed(getReads({result.getOwner(), &factor}).front())))
      picked = &factor;
  return picked;
}

bool ChunkedRegion::mayBeWhole(Value value, Instance instance) const {
  const Machine &machine = graph->getMachine();
  int64_t most = graph->getRecipe().roomBytes / 8;
  for (auto [operand, dim] : getReads(instance))
    if (dim >= 0)
      most = std::max(most, machine.getBytes(operand) / 2);
  if (instance.second && instance.second->isParallel())
    most = std::max(most, graph->getNode(instance.first).bytes / 2);
  return machine.getBytes(value) <= most;
}

bool ChunkedRegion::add(Instance instance, bool moves) {
  auto [op, factor] = instance;
  if (instances.contains(instance))
    return true;
  if (impossible.contains(instance) || moved.contains(op) ||
      (moves && numInstances.lookup(op) > 0) ||
      (!instances.empty() &&
       isStableHLO(op) != isStableHLO(instances[0].first)))
    return false;
  instances.insert(instance);
  ++numInstances[op];
  if (moves)
    moved.insert(op);
  extents = extents.with(factor);
  return getNumParts() != 1;
}

bool ChunkedRegion::require(Cut cut, Instance reader) {
  auto [value, dim] = cut;
  Operation *op = graph->getDefinition(value);
  const SplitGraph::Node &node = graph->getNode(op);
  // A tied op must run with its reader; see Prepare/ProtectDecisions.h.
  bool mustCompute = op && (followers.contains(op) || isTied(op));
  if (!mustCompute && !node.isHeavy) {
    inputs.insert(cut);
    return true;
  }

  if (isComputed(cut))
    return true;
  const Factor *factor = pickFactor(cut);
  if (dim < 0 && isTied(op))
    return add({op, nullptr}, /*moves=*/false);
  if (!factor) {
    inputs.insert(cut);
    return !mustCompute && mayBeWhole(value, reader);
  }

  bool moves = !isTied(op) &&
               !(node.isVirtual && node.isRepeatable && factor->isParallel());
  // A sink that the sweep has passed over belongs to another loop.
  if (moves && node.readsHeavy && !node.isVirtual && !graph->getRecipe().isWide)
    return false;
  return (!moves || canMove({op, factor})) && add({op, factor}, moves);
}

bool ChunkedRegion::addFollowers(Operation *op) {
  size_t next = followers.size();
  auto insert = [&](Operation *any) {
    if (horizon->isBeforeInBlock(any))
      newlyBeyond.push_back(any);
    else
      followers.insert(any);
  };
  insert(op);
  SmallVector<Cut> late;
  for (; next < followers.size(); ++next) {
    Operation *follower = followers[next];
    if (Operation *effect = graph->getNextEffect(follower))
      insert(effect);
    for (Value result : follower->getResults()) {
      for (int dim = Factor::kWhole; dim < getRank(result); ++dim)
        if (inputs.contains({result, dim}))
          late.emplace_back(result, dim);
      llvm::for_each(graph->getReaders(result), insert);
    }
  }
  // An input that has come to depend on the loop must be computed within it.
  return llvm::all_of(late, [&](Cut cut) { return require(cut, {}); });
}

void ChunkedRegion::extendHorizon(Operation *op) {
  auto commit = [&] {
    beyond.insert(newlyBeyond.begin(), newlyBeyond.end());
    newlyBeyond.clear();
  };
  commit();
  if (!horizon || horizon->isBeforeInBlock(op))
    horizon = op;
  // No input lies beyond the old horizon, so this cannot fail.
  while (!beyond.empty() && !horizon->isBeforeInBlock(*beyond.begin()))
    addFollowers(beyond.extract(beyond.begin()).value());
  commit();
}

template <typename Set>
static void truncate(Set &set, size_t size) {
  while (set.size() > size)
    set.pop_back();
}

bool ChunkedRegion::tryAdd(Instance instance, bool moves) {
  if (graph->hasWastedTooMuch())
    return false;
  extendHorizon(instance.first);

  size_t oldInstances = instances.size(), oldMoved = moved.size();
  size_t oldFollowers = followers.size(), oldInputs = inputs.size();
  Extents oldExtents = extents;

  // For each new instance, the one that required it, or else itself.
  SmallVector<size_t> parents;
  bool succeeds = add(instance, moves);
  for (size_t next = oldInstances, nextMoved = oldMoved; succeeds;) {
    if (next == instances.size()) {
      if (nextMoved == moved.size())
        return true;
      succeeds = addFollowers(moved[nextMoved++]);
      continue;
    }
    while (oldInstances + parents.size() < instances.size())
      parents.push_back(oldInstances + parents.size());
    Instance reader = instances[next];
    succeeds = llvm::all_of(getReads(reader),
                            [&](Cut cut) { return require(cut, reader); });
    parents.resize(instances.size() - oldInstances, next);
    // Without this, each op after a dead end would walk back to it.
    for (size_t at = next++;
         !succeeds && impossible.insert(instances[at]).second;)
      at = parents[at - oldInstances];
  }

  graph->addWaste(instances.size() - oldInstances + followers.size() -
                  oldFollowers);
  for (Instance added : instances.getArrayRef().drop_front(oldInstances))
    --numInstances[added.first];
  truncate(instances, oldInstances);
  truncate(moved, oldMoved);
  truncate(followers, oldFollowers);
  newlyBeyond.clear();
  truncate(inputs, oldInputs);
  extents = oldExtents;
  return false;
}

//===----------------------------------------------------------------------===//
// Growing forwards
//===----------------------------------------------------------------------===//

bool ChunkedRegion::canMove(Instance instance) const {
  Operation *op = instance.first;
  const Factor *factor = instance.second;
  const SplitGraph::Node &node = graph->getNode(op);
  // An update of a small part would become a copy of the whole.
  if (isStableHLOOp(op, "dynamic_update_slice") &&
      !graph->getNode(graph->getDefinition(op->getOperand(0))).isVirtual)
    return false;
  // A total exists whole. That of a loop may be the gradient of many layers.
  return !node.isVirtual || !factor->nested.empty() ||
         llvm::all_of(op->getOpResults(), [&](OpResult result) {
           return factor->resultDims[result.getResultNumber()] >=
                      Factor::kWhole ||
                  mayBeWhole(result, instance);
         });
}

void ChunkedRegion::sweep() {
  bool isWide = graph->getRecipe().isWide;
  std::set<Instance, decltype(&isEarlier)> pending(isEarlier);
  DenseSet<Instance> followed;
  auto follow = [&](Instance instance) {
    auto [op, factor] = instance;
    if (!factor || !(isWide || graph->getNode(op).isHeavy) ||
        !followed.insert(instance).second)
      return;
    for (auto [result, dim] :
         llvm::zip_equal(op->getResults(), factor->resultDims))
      for (Operation *reader : graph->getReaders(result))
        for (auto [index, operand] :
             llvm::enumerate(graph->getNode(reader).operands))
          if (operand == result && dim >= 0)
            if (const Factor *next = graph->findFactor(reader, index, dim))
              pending.emplace(reader, next);
  };

  // Past a long gap, a sink would hardly ever fit, and to try it takes time.
  constexpr unsigned kMaxGap = 2048;
  unsigned last = 0;
  for (size_t numFollowed = 0;;) {
    for (; numFollowed < instances.size(); ++numFollowed) {
      follow(instances[numFollowed]);
      last =
          std::max(last, graph->getNode(instances[numFollowed].first).position);
    }
    if (pending.empty() ||
        graph->getNode(pending.begin()->first).position > last + kMaxGap)
      return;
    Instance instance = pending.extract(pending.begin()).value();
    auto [op, factor] = instance;
    // A virtual op is added only once a later op needs it.
    if ((graph->getNode(op).isVirtual || isTied(op)) && factor->isParallel())
      follow(instance);
    else if (!isTied(op) && canMove(instance))
      tryAdd(instance, /*moves=*/true);
  }
}

//===----------------------------------------------------------------------===//
// Inputs and outputs
//===----------------------------------------------------------------------===//

bool ChunkedRegion::isReadOutside(Value value) const {
  return llvm::any_of(graph->getReaders(value), [&](Operation *reader) {
    return numInstances.lookup(reader) == 0 || staying.contains(reader);
  });
}

void ChunkedRegion::absorb(Operation *op, bool isReadOutside) {
  const SplitGraph::Node &node = graph->getNode(op);
  llvm::SmallSetVector<const Factor *, 2> wanted;
  for (OpResult result : op->getResults()) {
    for (int dim = Factor::kWhole; dim < getRank(result); ++dim) {
      if (!inputs.contains({result, dim}))
        continue;
      const Factor *factor = pickFactor({result, dim});
      if (dim >= 0 && (!factor || !factor->isParallel()))
        return;
      wanted.insert(factor);
    }
  }
  OpKind kind = getTraits(op).kind;
  if (wanted.empty() || (!node.canSplit && kind != OpKind::Splat) ||
      node.isHeavy || node.readsHeavy || kind == OpKind::Literal ||
      (wanted.size() > 1 && llvm::any_of(op->getUsers(), isInTie)))
    return;

  for (const Factor *factor : wanted) {
    // To slice a fused value would store it. Arithmetic that is the same for
    // all chunks is better done once.
    bool isFree = node.isRepeatable &&
                  (factor ? !node.isStored || node.isVirtual
                          : !node.isStored && (kind != OpKind::Elementwise ||
                                               node.isVirtual));
    bool isOnlyForLoop = graph->getRecipe().isWide && factor &&
                         wanted.size() == 1 && !isReadOutside;
    bool keepsParts = extents.with(factor).getNumParts() == getNumParts() &&
                      extents.with(factor).isRagged == isRagged();
    if ((isFree || isOnlyForLoop) && (keepsParts || node.isVirtual))
      tryAdd({op, factor}, /*moves=*/false);
  }
}

void ChunkedRegion::close() {
  // Backwards, so that the readers of an op are settled by its turn.
  std::set<Operation *, IsEarlier> pending;
  Operation *previous = nullptr;
  for (size_t numInputs = 0, numOps = 0;;) {
    for (; numInputs < inputs.size(); ++numInputs)
      if (Operation *source = graph->getDefinition(inputs[numInputs].first))
        pending.insert(source);
    for (; numOps < instances.size(); ++numOps)
      pending.insert(instances[numOps].first);
    // To absorb an op adds an instance of it.
    if (previous)
      pending.erase(previous);
    if (pending.empty())
      break;
    Operation &op = *(previous = *pending.rbegin());
    auto isInput = [&](Value result) {
      return llvm::any_of(
          llvm::seq(Factor::kWhole, getRank(result)), [&](int dim) {
            return inputs.contains({result, dim}) && !isComputed({result, dim});
          });
    };
    bool hasInput = llvm::any_of(op.getResults(), isInput);

    bool isRead = llvm::any_of(
        op.getResults(), [&](Value result) { return isReadOutside(result); });
    if (hasInput)
      absorb(&op, isRead);

    // What was fused before is not stored now.
    const SplitGraph::Node &node = graph->getNode(&op);
    bool canStay = !moved.contains(&op) ||
                   (!node.isStored && node.isRepeatable && !node.readsHeavy);
    if (canStay && (isRead || llvm::any_of(op.getResults(), isInput)))
      staying.insert(&op);
  }

  inputs.remove_if([&](Cut cut) { return isComputed(cut); });
  ordered.assign(instances.begin(), instances.end());
  llvm::sort(ordered, isEarlier);
  for (auto [op, factor] : ordered)
    if (moved.contains(op) && !staying.contains(op))
      for (auto [result, dim] :
           llvm::zip_equal(op->getResults(), factor->resultDims))
        // An unread total may still steer another, as a maximum does its index.
        if (dim == Factor::kUpdated || isReadOutside(result))
          outputs.emplace_back(result, dim);
}

bool ChunkedRegion::keepsTies() const {
  // All slices of an input are one run, which the null factor stands for.
  DenseMap<Value, const Factor *> runs;
  for (Instance instance : ordered) {
    if (!isInTie(instance.first))
      continue;
    for (auto [value, dim] : getReads(instance)) {
      Operation *op = graph->getDefinition(value);
      if (!op || isTied(op) || !isFloat(value))
        continue;
      const Factor *run =
          findInstance({value, dim}).value_or(Instance()).second;
      if (runs.try_emplace(value, run).first->second != run)
        return false;
    }
  }
  return true;
}

std::optional<ChunkedRegion> ChunkedRegion::grow(const SplitGraph &graph,
                                                 Operation *sink,
                                                 const Factor &factor) {
  ChunkedRegion region(graph);
  if (!region.canMove({sink, &factor}) ||
      !region.tryAdd({sink, &factor}, /*moves=*/true))
    return std::nullopt;
  region.sweep();
  region.close();
  if (!region.keepsTies())
    return std::nullopt;
  return region;
}

//===- Fusion.cpp - Which ops of a block write memory ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Fusion.h"

#include "Model/DecisionMarks.h"
#include "Model/Placement.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Bounds on what one instruction fuses. They keep the duplicated work, and the
/// time of the analysis, in proportion to the program.
static constexpr unsigned kMaxInputs = 64, kMaxSharedDepth = 24;

/// Whether storing an op moves fewer bytes than fusing it into each reader: its
/// inputs are read once instead of `numReaders` times, and it is written once
/// and read `numReaders` times.
static bool isWorthStoring(double inputBytes, double bytes, size_t numReaders) {
  // Readers often have some of the inputs at hand, so many count as a few.
  auto readers = static_cast<double>(std::min<size_t>(numReaders, 8));
  return (readers - 1) * inputBytes > (readers + 1) * bytes;
}

/// From this many terms, a series costs more to compute again than to store.
static constexpr unsigned kLongSeries = 8;

/// Returns how many terms of a series `op` stands for. XLA expands CHLO's
/// special functions itself, and newer versions of JAX write them with `fma`.
static unsigned countTerms(Operation *op) {
  bool isSpecial =
      llvm::is_contained({"chlo.bessel_i1e", "chlo.digamma", "chlo.erfc",
                          "chlo.lgamma", "chlo.polygamma", "chlo.zeta"},
                         op->getName().getStringRef());
  return isSpecial ? kLongSeries : isStableHLOOp(op, "fma");
}

bool ebb::needsBuffer(OpOperand &operand) {
  Operation *op = operand.getOwner();
  OpKind kind = getTraits(op).kind;
  if (kind == OpKind::FusionRoot)
    return llvm::any_of(op->getOpResults(), [&](OpResult result) {
      return getInPlaceOperand(result) == &operand;
    });
  return kind == OpKind::Kernel || kind == OpKind::Barrier;
}

/// Whether `value` repeats a constant or an argument.
static bool isBroadcastOfInput(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isStableHLOOp(op, "broadcast_in_dim"))
    return op && getTraits(op).kind == OpKind::Splat;
  while (op && isStableHLOOp(op, "broadcast_in_dim"))
    op = op->getOperand(0).getDefiningOp();
  return !op || op->getNumOperands() == 0;
}

Value ebb::getProductSource(Operation *reader, Operation *op,
                            const Machine &machine) {
  if (!machine.getHabits().fusesIntoProducts ||
      !isStableHLOOp(reader, "dot_general") ||
      getTraits(op).kind != OpKind::Elementwise || op->getNumOperands() > 2)
    return {};
  auto large = llvm::filter_to_vector(op->getOperands(),
                                      std::not_fn(isBroadcastOfInput));
  return large.size() == 1 && machine.getBytes(large.front()) <=
                                  machine.getBytes(op->getResults())
             ? large.front()
             : Value();
}

/// If `op` copies a slice to the device, returns the op that takes the slice.
static Operation *findFetchedSlice(Operation *op) {
  if (!isCopyTo(op, MemorySpace::Device))
    return nullptr;
  Value value = op->getOperand(0);
  while (Value whole = matchReshape(value))
    value = whole;
  Operation *slice = value.getDefiningOp();
  return slice && slice->getBlock() == op->getBlock() &&
                 (isStableHLOOp(slice, "dynamic_slice") ||
                  isStableHLOOp(slice, "slice"))
             ? slice
             : nullptr;
}

/// Whether `op` is a copy to the host that is only written into a stack.
static bool storesSlice(Operation *op) {
  if (!isCopyTo(op, MemorySpace::Host))
    return false;
  while (op->hasOneUse() && (*op->user_begin())->getBlock() == op->getBlock()) {
    OpOperand &use = *op->use_begin();
    op = use.getOwner();
    if (isStableHLOOp(op, "dynamic_update_slice"))
      return use.getOperandNumber() == 1;
    if (!isStableHLOOp(op, "reshape") && !isStableHLOOp(op, "broadcast_in_dim"))
      break;
  }
  return false;
}

Fusion::Fusion(Block &block, const CallContexts &contexts,
               const Machine &machine, bool willBePinned)
    : block(block), machine(machine) {
  for (Operation &op : block) {
    OpKind kind = kinds[&op] = getTraits(&op).kind;
    for (Value result : op.getResults())
      if (Value earlier = getForwardedValue(result)) {
        Value source = getSource(earlier);
        sources[result] = source;
      }

    bool copiesSlices =
        machine.getHabits().copiesSlices && kind == OpKind::Kernel;
    if (Operation *slice = copiesSlices ? findFetchedSlice(&op) : nullptr) {
      requireBuffer(slice->getOperand(0), nullptr);
    } else if (copiesSlices && storesSlice(&op)) {
      requireBuffer(op.getOperand(0), nullptr);
      continue;
    } else if (kind == OpKind::FusionRoot) {
      for (OpOperand &operand : op.getOpOperands())
        if (needsBuffer(operand))
          requireBuffer(operand.get(), &operand);
    } else if (kind == OpKind::Kernel || kind == OpKind::Barrier) {
      for (OpOperand &operand : op.getOpOperands())
        requireBuffer(operand.get(), &operand);
      for (Value captured : getReadValues(&op))
        if (op.getNumRegions() > 0)
          requireBuffer(captured, nullptr);
    } else if (isTied(&op) ||
               (contexts.getMobility(&op) == Mobility::Repeatable &&
                op.getNumResults() == 1 && op.getNumRegions() == 0)) {
      continue;
    }
    roots.insert(&op);
  }
  if (machine.getHabits().storesPartialSums)
    storePartialSums();
  limitDuplication(machine.getHabits().storesSeries && !willBePinned);
  if (machine.getHabits().copiesFusedOps)
    limitCopies();
}

Operation *Fusion::getFusedDefinition(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != &block || isRoot(op) ||
      kinds.at(op) == OpKind::Literal)
    return nullptr;
  return op;
}

void Fusion::requireBuffer(Value value, OpOperand *reader) {
  SmallVector<Value> worklist = {value};
  while (!worklist.empty()) {
    Value next = getSource(worklist.pop_back_val());
    Operation *op = getFusedDefinition(next);
    if (!op || isTied(op))
      continue;
    OpKind kind = kinds.at(op);
    // A library call takes a stride per dimension, which no longer exists once
    // a transpose is reshaped.
    if (machine.getHabits().readsByStrides &&
        (kind == OpKind::View ||
         (reader && !isStableHLOOp(reader->getOwner(), "dot_general"))))
      reader = nullptr;
    if (reader && OpModel::get(reader->getOwner()).readsThrough(*reader, op))
      worklist.push_back(op->getOperand(0));
    else if (Value source =
                 reader ? getProductSource(reader->getOwner(), op, machine)
                        : Value())
      worklist.push_back(source);
    else if (kind == OpKind::View && viewsOfBuffers.insert(op).second)
      llvm::append_range(worklist, op->getOperands());
    else if (kind == OpKind::Elementwise || kind == OpKind::Rearrangement ||
             (kind == OpKind::Splat && countElements(next) > 1))
      roots.insert(op);
  }
}

/// Returns the fused ops whose readers lead to several instructions, with the
/// number of ways that they go.
DenseMap<Operation *, size_t> Fusion::findSharedOps() const {
  DenseMap<Operation *, size_t> shared;
  // The roots and shared ops through which an op's readers go.
  DenseMap<Operation *, llvm::SmallDenseSet<Operation *, 2>> owners;
  for (Operation &op : llvm::reverse(block)) {
    Operation *owner = &op;
    if (!isRoot(&op)) {
      auto found = owners.find(&op);
      if (found == owners.end())
        continue;
      if (found->second.size() > 1)
        shared[&op] = found->second.size();
      else
        owner = *found->second.begin();
    }
    for (Value operand : op.getOperands())
      if (Operation *definition = getFusedDefinition(getSource(operand)))
        owners[definition].insert(owner);
  }
  return shared;
}

/// A kernel has a copy of a fused op for each position at which it needs it. In
/// `x[0::2] + x[1::2]` that is two copies of all that is fused into `x`, so a
/// chain of such steps doubles with each. This stores what would have many
/// copies in one kernel, or is a long expression with copies in many kernels.
void Fusion::limitCopies() {
  constexpr size_t kMaxCopies = 16, kMaxCopiedOps = 2048;
  DenseMap<Operation *, size_t> numOps;
  for (Operation &op : block) {
    size_t count = 1;
    for (Value operand : op.getOperands())
      count += numOps.lookup(getFusedDefinition(getSource(operand)));
    numOps[&op] = std::min(count, kMaxCopiedOps / kMaxCopies);
  }

  // For each op, the positions at which each root needs it. A position is just
  // a number: every op that moves elements makes up new ones for its operands.
  using Positions = llvm::SmallDenseSet<unsigned, 2>;
  DenseMap<Operation *, llvm::SmallDenseMap<Operation *, Positions, 2>> needs;
  unsigned numPositions = 0;
  for (Operation &op : llvm::reverse(block)) {
    auto byRoot = std::move(needs[&op]);
    bool hasTooMany = byRoot.size() * numOps[&op] > kMaxCopiedOps;
    for (auto &[root, positions] : byRoot)
      hasTooMany |= positions.size() > kMaxCopies;
    bool isElementwise = kinds.at(&op) == OpKind::Elementwise;
    // An op such as a broadcast adds no paths, and may be large to store.
    if (hasTooMany && (isElementwise || op.getNumOperands() > 1) &&
        op.getNumResults() == 1)
      requireBuffer(op.getResult(0), nullptr);
    if (isRoot(&op))
      byRoot = {{&op, {numPositions++}}};
    for (Value operand : op.getOperands())
      if (Operation *definition = getFusedDefinition(getSource(operand)))
        for (auto &[root, positions] : byRoot)
          for (unsigned position : positions)
            needs[definition][root].insert(isElementwise ? position
                                                         : numPositions++);
  }
}

void Fusion::limitDuplication(bool storesSeries) {
  struct Expression {
    llvm::SmallSetVector<Value, 4> inputs;
    unsigned depth = 0, numTerms = 0;
  };
  DenseMap<Operation *, size_t> shared = findSharedOps();
  DenseMap<Operation *, Expression> expressions;
  auto getBytes = [&](Value value) {
    return static_cast<double>(machine.getBytes(value));
  };

  for (Operation &op : block) {
    if (isRoot(&op) || op.getNumOperands() == 0 || op.getNumResults() != 1)
      continue;
    Expression expression;
    for (Value operand : op.getOperands()) {
      Value source = getSource(operand);
      Operation *definition = getFusedDefinition(source);
      if (!definition) {
        expression.inputs.insert(source);
      } else if (auto found = expressions.find(definition);
                 found != expressions.end()) {
        expression.inputs.insert_range(found->second.inputs);
        expression.depth = std::max(expression.depth, found->second.depth);
        expression.numTerms =
            std::max(expression.numTerms, found->second.numTerms);
      }
    }
    ++expression.depth;
    expression.numTerms += countTerms(&op);

    double inputBytes = 0;
    for (Value input : expression.inputs)
      inputBytes += getBytes(input);
    bool tooCostly =
        shared.contains(&op) &&
        (expression.depth > kMaxSharedDepth ||
         (storesSeries && expression.numTerms >= kLongSeries) ||
         isWorthStoring(inputBytes, getBytes(op.getResult(0)), shared[&op]));
    if (!tooCostly && expression.inputs.size() <= kMaxInputs) {
      expressions[&op] = std::move(expression);
      continue;
    }
    // If the op is a view, this stores the value under it instead.
    requireBuffer(op.getResult(0), nullptr);
    if (isRoot(&op))
      continue;
    // Each reader walks a chain of views, so a very long one counts as a copy.
    if (expression.depth > 4 * kMaxSharedDepth && !isTied(&op)) {
      roots.insert(&op);
      continue;
    }
    expression.inputs.clear();
    for (Value operand : op.getOperands())
      expression.inputs.insert(getSource(operand));
    expressions[&op] = std::move(expression);
  }
}

void Fusion::storePartialSums() {
  int64_t largest = 0;
  for (Operation *root : roots)
    largest = std::max(largest, machine.getBytes(root->getResults()));
  // For each fused op, the roots whose results it waits for.
  using Sources = llvm::SmallSetVector<Value, 4>;
  DenseMap<Operation *, Sources> waits;
  auto getSources = [&](Value value) {
    value = getSource(value);
    if (Operation *op = getFusedDefinition(value))
      return waits.lookup(op);
    Sources own;
    if (Operation *op = value.getDefiningOp(); op && isRoot(op))
      own.insert(value);
    return own;
  };
  auto isEarlier = [](Value lhs, Value rhs) {
    return lhs.getDefiningOp()->isBeforeInBlock(rhs.getDefiningOp());
  };

  for (Operation &op : block) {
    if (isStableHLOOp(&op, "add") || isStableHLOOp(&op, "subtract")) {
      for (unsigned index : {0, 1}) {
        Value part = getSource(op.getOperand(index));
        Operation *definition = getFusedDefinition(part);
        Sources own = getSources(part);
        Sources other = getSources(op.getOperand(1 - index));
        int64_t held = machine.getBytes(own.getArrayRef());
        if (!definition || other.empty() || held <= largest / 64 ||
            held - held / 3 <= machine.getBytes(part) ||
            !isEarlier(*llvm::max_element(own, isEarlier),
                       *llvm::max_element(other, isEarlier)))
          continue;
        while (kinds.at(definition) == OpKind::View &&
               getFusedDefinition(getSource(definition->getOperand(0))))
          definition = getSource(definition->getOperand(0)).getDefiningOp();
        if (!isTied(definition) && kinds.at(definition) != OpKind::View) {
          roots.insert(definition);
          partialSums.insert(definition);
          waits[part.getDefiningOp()] = getSources(definition->getResult(0));
        }
      }
    }
    if (isRoot(&op))
      continue;
    Sources all;
    for (Value operand : op.getOperands())
      if (all.size() <= kMaxInputs)
        all.insert_range(getSources(operand));
    waits[&op] = std::move(all);
  }
}

//===- SplitGraph.h - The large values of a block ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_SPLITGRAPH_H
#define EBB_LIB_FIT_SPLIT_SPLITGRAPH_H

#include "Analysis/CallContexts.h"
#include "Analysis/MemorySpaces.h"
#include "Fit/Split/Recipe.h"
#include "Model/DimensionRule.h"
#include "Target/Machine.h"

#include <map>

namespace mlir::ebb {

/// Says what each op of a block is to a split. In `softmax(q @ k) @ v`, the
/// first product is *oversized*, the softmax is *virtual* and *heavy*, and the
/// second product is a *sink*.
class SplitGraph {
public:
  struct Node {
    /// Its place in the block before any split.
    unsigned position = 0;
    /// Whether the op writes its results to memory, rather than being fused.
    bool isStored = false;
    bool isRepeatable = false;
    bool canSplit = false;
    /// Whether it is large, and every reader could take it in chunks. Each loop
    /// that needs a virtual value computes it anew.
    bool isVirtual = false;
    /// Virtual, and stored. These are what loops are made for.
    bool isOversized = false;
    /// Oversized, or computed from such a value with no small one in between.
    bool isHeavy = false;
    bool readsHeavy = false;
    /// The size of its largest result that is used.
    int64_t bytes = 0;
    /// Its `getRuleOperands`.
    SmallVector<Value> operands;
    mutable std::optional<DimensionRule> rule;
  };

  /// With `onlyLocal`, only the ops of open shard regions can be split.
  SplitGraph(Block &block, const CallContexts &contexts,
             const MemorySpaces &spaces, const Machine &machine, Recipe recipe,
             bool onlyLocal);

  Block &getBlock() const { return block; }
  const Machine &getMachine() const { return machine; }
  const Recipe &getRecipe() const { return recipe; }

  /// An op that a split has written has a node that cannot be split.
  const Node &getNode(Operation *op) const;
  bool isOriginal(Operation *op) const { return nodes.contains(op); }
  /// Returns an empty list for an op that cannot be split.
  ArrayRef<Factor> getFactors(Operation *op) const;
  const Factor *findFactor(Operation *op, unsigned operand, int dim) const;

  /// Returns the op of this block that defines `value`, or null.
  Operation *getDefinition(Value value) const;
  /// Returns the ops of this block that read `value`, or hold an op that does.
  auto getReaders(Value value) const {
    return llvm::map_range(value.getUsers(), [this](Operation *user) {
      return block.findAncestorOpInBlock(*user);
    });
  }
  /// Returns the next op with an effect, if `op` has one.
  Operation *getNextEffect(Operation *op) const {
    return nextEffects.lookup(op);
  }

  /// Returns the first op that reads a heavy value and is not heavy itself, or
  /// null.
  Operation *findSink();
  /// Gives up on `op`, so that its operands must exist whole.
  void leaveWhole(Operation *op);
  /// Says that the operands or the readers of `op` have changed. It may be
  /// null.
  void touch(Operation *op);
  void erase(Operation *op);

  /// Counts the ops that a region took and had to give back. Some graphs have a
  /// long dead end behind each op, so past a limit the rest is left whole.
  void addWaste(size_t numOps) const { waste += numOps; }
  bool hasWastedTooMuch() const { return waste > 10'000'000; }

private:
  bool hasOnlySplitReaders(Operation *op) const;
  void classify(Operation *op, Node &node) const;

  Block &block;
  const Machine &machine;
  Recipe recipe;
  DenseMap<Operation *, Node> nodes;
  DenseMap<Operation *, Operation *> nextEffects;
  /// Both by position. A node that is touched is out of date until `findSink`.
  std::map<unsigned, Operation *> touched, sinks;
  mutable size_t waste = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_SPLITGRAPH_H

//===- ChunkedRegion.h - The ops of one loop over chunks --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_CHUNKEDREGION_H
#define EBB_LIB_FIT_SPLIT_CHUNKEDREGION_H

#include "Fit/Split/SplitGraph.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace mlir::ebb {

/// The ops that can run in one loop, each on a chunk of one of its factors.
///
/// It grows from a sink. The heavy values that an op reads are computed in the
/// loop, and so is all that lies between two of its ops. Other values are
/// *inputs*. A virtual op is copied into the loop, and stays outside too if it
/// has readers there. Any other op is *moved*, and runs only in the loop.
class ChunkedRegion {
public:
  /// A value with the dimension along which it is cut, or `Factor::kWhole`.
  using Cut = std::pair<Value, int>;
  /// An op on a chunk of a factor. With a null factor, it runs on the whole.
  using Instance = std::pair<Operation *, const Factor *>;

  /// Returns nothing if `factor` of `sink` cannot be cut. Changes no IR.
  static std::optional<ChunkedRegion>
  grow(const SplitGraph &graph, Operation *sink, const Factor &factor);

  const SplitGraph &getGraph() const { return *graph; }
  /// The most chunks that there can be.
  int64_t getNumParts() const { return extents.getNumParts(); }
  /// Whether the last chunk differs from the others; see `Factor::isRagged`.
  bool isRagged() const { return extents.isRagged; }
  /// In the order of the block.
  ArrayRef<Instance> getInstances() const { return ordered; }
  /// What the instances read, and do not compute.
  ArrayRef<Cut> getInputs() const { return inputs.getArrayRef(); }
  /// The results that are read after the loop, with their `resultDims`.
  ArrayRef<Cut> getOutputs() const { return outputs; }

  /// Whether the original of an instance is still needed outside the loop.
  bool staysOutside(Operation *op) const { return staying.contains(op); }
  /// Whether `op` is moved, or must wait for an op that is. Only for an op
  /// before
  /// the last instance.
  bool followsLoop(Operation *op) const { return followers.contains(op); }

  /// Returns how `instance` cuts each of its operands.
  SmallVector<Cut> getReads(Instance instance) const;

private:
  explicit ChunkedRegion(const SplitGraph &graph) : graph(&graph) {}

  /// Adds `instance` with all that it needs, or else changes nothing.
  bool tryAdd(Instance instance, bool moves);
  // These return false if the loop cannot have what is asked for.
  bool add(Instance instance, bool moves);
  bool require(Cut cut, Instance reader);
  bool addFollowers(Operation *op);
  /// Finds the followers up to `op`.
  void extendHorizon(Operation *op);
  /// Returns the factor by which to compute `cut`, or null.
  const Factor *pickFactor(Cut cut) const;

  /// Adds the ops that read what the loop has, as far as they agree with it.
  void sweep();
  bool canMove(Instance instance) const;
  /// Whether `value` is small enough to exist whole beside `instance`.
  bool mayBeWhole(Value value, Instance instance) const;

  /// Finds the outputs, and takes in the producers of inputs where that pays.
  void close();
  void absorb(Operation *op, bool isReadOutside);
  bool isReadOutside(Value value) const;
  /// Returns the instance that computes `cut`, if there is one.
  std::optional<Instance> findInstance(Cut cut) const;
  bool isComputed(Cut cut) const { return findInstance(cut).has_value(); }
  /// Whether both sides of each tie see the same run of their origin.
  bool keepsTies() const;

  /// What the factors of the instances have in common.
  struct Extents {
    int64_t divisor = 0, least = INT64_MAX, most = 0;
    bool isRagged = false;

    Extents with(const Factor *factor) const;
    int64_t getNumParts() const;
  };

  const SplitGraph *graph;
  Extents extents;
  llvm::SetVector<Instance> instances;
  /// Each op is here once for each of its instances.
  DenseMap<Operation *, unsigned> numInstances;
  llvm::SetVector<Operation *> moved, followers;
  /// Followers are traced only up to the latest op that has been tried, so that
  /// a loop does not cost a walk through the whole block. The rest wait here.
  Operation *horizon = nullptr;
  struct IsEarlier {
    bool operator()(Operation *lhs, Operation *rhs) const {
      return lhs->isBeforeInBlock(rhs);
    }
  };
  std::set<Operation *, IsEarlier> beyond;
  /// Those of the present try, which may yet be undone.
  SmallVector<Operation *> newlyBeyond;
  llvm::SetVector<Cut> inputs;
  /// The instances that are known to need what the loop cannot have.
  DenseSet<Instance> impossible;

  DenseSet<Operation *> staying;
  SmallVector<Cut> outputs;
  SmallVector<Instance> ordered;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_CHUNKEDREGION_H

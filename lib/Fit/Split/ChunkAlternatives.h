//===- ChunkAlternatives.h - The sizes of a chunk ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_CHUNKALTERNATIVES_H
#define EBB_LIB_FIT_SPLIT_CHUNKALTERNATIVES_H

#include "Fit/PreparedModule.h"

namespace mlir::ebb {

/// A size for the chunks of a loop. Its figures are multiples of the loop's
/// own.
struct ChunkOption {
  int64_t size;
  double memory, time;
};

/// Returns large sizes for the loops of `splits`, to measure them at.
SmallVector<int64_t> getLargeSizes(ArrayRef<SplitChange> splits,
                                   int64_t roomBytes);

/// Returns the options for each loop of `small`, the largest size first.
/// `large` is the same module with larger chunks. The memory and the time of a
/// trip are taken to be linear in its size, through those two points.
std::vector<SmallVector<ChunkOption>>
findChunkOptions(const PreparedModule &small, const PreparedModule &large);

/// Offers the planner other sizes for the chunks of a loop. A larger chunk
/// takes more memory, and saves launches and reads of what is whole.
class ChunkAlternatives final : public Alternatives {
public:
  ChunkAlternatives(Operation *loop, ArrayRef<ChunkOption> options)
      : loop(loop), options(options) {}

  Operation *getOp() const override { return loop; }

  /// Variant N is option N. Those that recompute within the present body
  /// follow.
  void addAlternatives(const InstructionGraph &graph,
                       solver::Problem &problem) const override;

private:
  Operation *loop;
  ArrayRef<ChunkOption> options;
};

/// Returns the loops over chunks that have no such loop
/// within, each with its `getSplitIndex`.
SmallVector<std::pair<Operation *, size_t>>
findInnerLoops(const PreparedModule &module);

/// Returns the bodies of those loops that need no plan: a smaller chunk saves
/// memory at less cost than recomputing would.
DenseSet<Block *> findChunkedBodies(const PreparedModule &module);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_CHUNKALTERNATIVES_H

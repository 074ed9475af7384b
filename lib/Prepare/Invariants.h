//===- Invariants.h - Moves hoisted values into loops -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_INVARIANTS_H
#define EBB_LIB_PREPARE_INVARIANTS_H

#include "Analysis/CallContexts.h"
#include "Target/Machine.h"
#include "llvm/ADT/BitVector.h"

namespace mlir::ebb {

struct SinkOptions {
  /// Only a value of more bytes than this is moved.
  int64_t leastBytes = 0;
  /// The largest computed value that it may still read from outside. If unset,
  /// a value moves only where it can be fused into its readers, and where it
  /// is much larger than what it is computed from.
  std::optional<int64_t> maxSourceBytes;
};

/// Computes each large value that a loop or a branch reads from outside within
/// that op. JAX hoists such values, as a causal mask or a matrix of distances,
/// out of a scan. Invalidates `contexts`.
void sinkInvariants(const CallContexts &contexts, const Machine &machine,
                    const SinkOptions &options);

/// Rebuilds `loop` without the invariant carries in `removed`. Its regions
/// capture those values instead, and keep their ops.
Operation *captureCarries(Operation *loop, const BitVector &removed);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_INVARIANTS_H

//===- Partition.h - Gives a module one device's shapes ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_PARTITION_H
#define EBB_LIB_PARTITION_PARTITION_H

// Under automatic sharding, XLA cuts the values and adds the collectives after
// a fit. So that a plan sees and controls both, we do that first, by the
// shardings that Shardy has propagated: the entry becomes what a `shard_map` of
// the whole step would be. All later steps then work on shards without knowing.

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Puts the ops of a propagated entry function into manual regions. An op that
/// XLA must partition itself stays between two regions. If that cannot be done,
/// as in a loop, the module keeps its global shapes and `getShardedNote` says
/// why. Calls must be inlined already. Invalidates `contexts`.
void partition(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_PARTITION_H

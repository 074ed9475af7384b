//===- ShardRegions.h - Plans across shard_map regions ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_SHARDREGIONS_H
#define EBB_LIB_PREPARE_SHARDREGIONS_H

// The gradient of a `shard_map` is two `sdy.manual_computation` ops, and all
// that the first saves is a result. To let a plan drop such a value, a private
// copy of the module has its regions *opened*: their ops, marked as local, lie
// among the global ones, with a view at each edge. What leaves one region only
// to enter another is then an ordinary value, of the size that a device holds.

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Opens the regions of the entry function, bar those in loops that may be
/// rewritten. Invalidates `contexts`.
void openShardRegions(const CallContexts &contexts);

/// Puts each run of local ops back into a region of its own. An op that has
/// been added since is local if it reads a local value.
void closeShardRegions(ModuleOp module);

/// Builds `op`, which is local and has one result, as a global op on `shards`.
/// `shardings` and `types` are those of the global operands, and then of the
/// result. Returns the result's shard, which has `shardType`.
Value buildGlobalOp(OpBuilder &builder, Operation *op, ValueRange shards,
                    ArrayRef<StringAttr> shardings, TypeRange types,
                    Type shardType);

/// Whether `op` is of an open region.
bool isLocal(Operation *op);

/// Whether `block` only ever runs within a region that is not open.
bool isInShardRegion(Block *block, const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_SHARDREGIONS_H

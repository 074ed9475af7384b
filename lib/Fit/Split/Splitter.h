//===- Splitter.h - Split a module by a recipe ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_SPLITTER_H
#define EBB_LIB_FIT_SPLIT_SPLITTER_H

#include "Fit/FitResult.h"
#include "Fit/Split/Recipe.h"

namespace mlir::ebb {

/// For each loop of `Changes::splits`, the number of parts in a chunk.
using ChunkSizes = SmallVector<int64_t>;

/// Rewrites a prepared module so that no value that `recipe` calls too large
/// exists whole, as far as its ops allow, and notes that in `changes`.
///
/// The recipe alone decides the loops. Without `sizes`, their chunks take a
/// small share of its room.
LogicalResult splitModule(ModuleOp module, StringRef entryName,
                          const Machine &machine, const Recipe &recipe,
                          ArrayRef<int64_t> sizes, Changes &changes);

/// Returns the position in `Changes::splits` of the loop that `op` is, or is a
/// copy of.
std::optional<size_t> getSplitIndex(Operation *op);
void unmarkSplits(Operation *root);

/// Returns the sizes that are worth trying for a chunk, in rising order. Each
/// leaves at least two trips.
SmallVector<int64_t> listChunkSizes(int64_t numParts);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_SPLITTER_H

//===- PrefetchChoice.h - Whether to fetch ahead ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_OFFLOAD_PREFETCHCHOICE_H
#define EBB_LIB_FIT_OFFLOAD_PREFETCHCHOICE_H

#include "Fit/Choice.h"

namespace mlir::ebb {

/// Marks a loop for which this choice is made; see `markDecided`.
inline constexpr StringLiteral kPrefetchAttrName = "ebb.prefetch_decided";

/// Adds a choice for each loop that waits for slices from the host. To fetch
/// them a trip ahead hides that, and takes the memory of a second set.
void addPrefetchChoices(const PeakMemory &memory, Choices &choices);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_OFFLOAD_PREFETCHCHOICE_H

//===- StableHLOLoops.h - Counts the trips of a while loop ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_STABLEHLOLOOPS_H
#define EBB_LIB_MODEL_STABLEHLOLOOPS_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// Returns the trip count of a `stablehlo.while` whose condition compares a
/// counter with a constant, if the counter has a constant start and step.
std::optional<uint64_t> getWhileTripCount(Operation *loop,
                                          const Carries &carries);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_STABLEHLOLOOPS_H

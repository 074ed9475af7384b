//===- Unreduced.h - Sums that each device holds a part of ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_UNREDUCED_H
#define EBB_LIB_ANALYSIS_UNREDUCED_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Returns the values that are *unreduced* over an axis of the mesh: each
/// device holds one term, and the devices add them up later.
///
///   %0 = stablehlo.dot_general %dy, %x
///   %1 = sdy.sharding_constraint %0 <@mesh, [{}, {}], unreduced={"x"}>
///
/// Shardy cannot keep such a value unreduced through a barrier. It adds up the
/// terms before, and again after, so the sum grows by the number of devices.
///
/// JAX 0.12 stacks the terms along a sharded dimension instead, and ends with a
/// `reduce`. Its result counts too: XLA merges the all-reduces of such sums
/// into one, unless a barrier comes between them.
DenseSet<Value> findUnreducedValues(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_UNREDUCED_H

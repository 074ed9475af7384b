//===- SinkCopies.h - Fetches slices, not stacks ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_SINKCOPIES_H
#define EBB_LIB_PREPARE_SINKCOPIES_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Where a large value is copied from the host and then read slice by slice, as
/// a scan reads its layers, leaves it on the host and copies each slice.
///
///   %w = copy %host                  while ... {
///   while ... {                 =>     %s = dynamic_slice %host
///     %s = dynamic_slice %w            %t = copy %s
void sinkCopies(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_SINKCOPIES_H

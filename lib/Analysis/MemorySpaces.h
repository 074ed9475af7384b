//===- MemorySpaces.h - Which values are on the host ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_MEMORYSPACES_H
#define EBB_LIB_ANALYSIS_MEMORYSPACES_H

#include "Analysis/CallContexts.h"
#include "Model/Placement.h"

namespace mlir::ebb {

/// Finds the values in host memory, as XLA's offloading does: a value that is
/// copied to the host stays there through views, slices, loops and calls until
/// it is copied back, and a stack that it is written into is there too.
class MemorySpaces {
public:
  explicit MemorySpaces(const CallContexts &contexts);

  MemorySpace get(Value value) const {
    return onHost.contains(value) ? MemorySpace::Host : MemorySpace::Device;
  }
  bool usesHost() const { return !onHost.empty(); }

private:
  DenseSet<Value> onHost;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_MEMORYSPACES_H

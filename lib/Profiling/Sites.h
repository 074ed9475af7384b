//===- Sites.h - What the hooks of a module time ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_SITES_H
#define EBB_LIB_PROFILING_SITES_H

#include "Analysis/PeakMemory.h"
#include "Analysis/Place.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {

enum class Granularity : uint8_t { Computations, Instructions };

/// Returns how finely the hooks within `root` time it, if there are any.
std::optional<Granularity> findHooks(Operation *root);

using SourceLines = DenseMap<Operation *, StringRef>;

/// Describes each computation that runs as a step of its callers, and the
/// instructions in those.
class Sites {
public:
  /// `memory` is for `Machine::getEbb`. `lines` overrides the source lines of
  /// ops.
  Sites(const PeakMemory &memory, Granularity granularity,
        const SourceLines &lines = SourceLines());

  /// Both return null for a computation or an op that gets no hook.
  SiteAttr lookup(Block *computation) const {
    return sites.lookup(computation);
  }
  SiteAttr lookup(Operation *root) const { return sites.lookup(root); }

  /// Both return the location for a timer, from which its name is taken.
  Location locate(Block *computation) const {
    return computation->getParentOp()->getLoc();
  }
  Location locate(Operation *root) const {
    return origins.lookup(root->getBlock()).of(root).loc;
  }

private:
  /// A callee has one timer for all its sites, so it has what those share.
  DenseMap<Block *, Origin> origins;
  DenseMap<PointerUnion<Block *, Operation *>, SiteAttr> sites;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_SITES_H

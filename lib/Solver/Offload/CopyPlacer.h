//===- CopyPlacer.h - Starts and ends copies --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_OFFLOAD_COPYPLACER_H
#define EBB_LIB_SOLVER_OFFLOAD_COPYPLACER_H

#include "Solver/PlanCheck.h"

#include "llvm/ADT/ArrayRef.h"

namespace mlir::ebb::solver {

/// Steps over which a value is alive and unused. It can spend them on the host.
struct Gap {
  ValueId value;
  /// The step that computed the value, and the uses before and after the gap.
  size_t born, from, to;
};

/// Adds copies to a fixed list of runs. A copy to the host starts as soon as
/// the link is free, and one from the host in time for its reader. Where memory
/// is short, the first ends sooner and the second starts later, and then the
/// plan waits for them.
class CopyPlacer {
public:
  /// The runs of copy nodes may move, as long as the peak stays within `limit`
  /// or does not rise.
  CopyPlacer(const Problem &problem, const Plan &runs, Bytes limit);

  /// The indices in a gap count these steps.
  const Plan &getRuns() const { return runs; }
  /// The runs on their own.
  const Measurement &getBase() const { return base; }
  /// The time at which `step` starts if nothing waits.
  Cost getStart(size_t step) const { return starts[step]; }
  /// In order of `to`. Only the values that can be offloaded have gaps.
  std::vector<Gap> findGaps() const;

  /// Returns the plan in which values spend `gaps` on the host. It stays within
  /// `limit` if it can. `gaps` are in order of `to`.
  Plan place(llvm::ArrayRef<Gap> gaps, Bytes limit) const;

private:
  class Simulation;

  /// A run of a copy node.
  struct NodeCopy {
    size_t step;
    /// The first step before which it can run, and the step that needs it.
    size_t earliest, needed;
    /// The sizes of its values, each with the step from which only the copy
    /// holds it.
    llvm::SmallVector<std::pair<Bytes, size_t>, 1> held;
  };

  void findNodeCopies();

  const Problem &problem;
  Plan runs;
  Measurement base;
  std::vector<Cost> starts;
  std::vector<NodeCopy> nodeCopies;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_OFFLOAD_COPYPLACER_H

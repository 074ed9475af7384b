//===- Planner.h - Plans all computations of a module -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_PLANNER_H
#define EBB_LIB_FIT_PLANNER_H

#include "Analysis/PeakMemory.h"
#include "Fit/Choice.h"
#include "Solver/Search.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::ebb {

struct ModulePlan {
  struct Part {
    /// Owned by the planner.
    const solver::Problem *problem;
    /// The runs alone, and the whole plan.
    solver::Plan steps, withCopies;
  };

  /// The computations that change. The entry is always one.
  llvm::MapVector<Block *, Part> parts;
  /// The entry's plan again, with its peak and its cost.
  solver::Solution entry;
  /// The solver's input for the entry.
  solver::Task task;
};

struct PlannerOptions {
  /// The most that a plan may cost, as a multiple of `baseCost`. A callee gets
  /// the same multiple of its own cost.
  double maxWork = solver::kDefaultMaxWork;
  solver::Cost baseCost = 0;
  bool reorder = true;
  bool recompute = true;
  /// As in `solver::SearchOptions`.
  double effort = 1;
  solver::Progress *progress = nullptr;
  /// The most that the module may hold on the host, with what it has there now.
  int64_t hostBudget = 0;

  int64_t getHostRoom(const PeakMemory &memory) const {
    return std::max<int64_t>(hostBudget - memory.getHostPeak(), 0);
  }
};

/// A loop or a call is one node of its caller's problem. So that the caller can
/// weigh the memory inside against its own, each callee is first planned for a
/// few budgets, which become the node's variants. Once the caller has its plan,
/// the callee is planned again for what is really left at its tightest site.
class Planner {
public:
  /// If there are `alternatives`, a plan only serves to pick among them, and
  /// cannot be applied. The `fixed` computations stay as they are.
  Planner(const PeakMemory &memory, PlannerOptions options,
          ArrayRef<const Alternatives *> alternatives,
          const DenseSet<Block *> &fixed);

  /// Seeks the least cost within `budget`, or without one, the least peak.
  /// Plans the entry, from `start` if given, and then the callees for what that
  /// leaves. The plan stays `margin` below the cap on its cost.
  ModulePlan plan(std::optional<int64_t> budget,
                  const ModulePlan *start = nullptr, solver::Cost margin = 0);

  /// Returns the variant of each run of the instruction of `root` in `plan`.
  SmallVector<unsigned, 1> getVariants(const ModulePlan &plan,
                                       Operation *root) const;

  /// Returns the cost of `plan` with the final plans of its callees. These are
  /// often faster than the variants that the entry's plan was made with.
  solver::Cost getCost(const ModulePlan &plan) const;

  const solver::Problem &getEntryProblem() const {
    return subproblems.back().problem;
  }
  /// Returns a peak that no plan can go below.
  int64_t getLowerBound() const {
    return solver::getLowerBound(getEntryProblem());
  }
  /// Returns the peak to plan for, so that the machine stays within `budget`.
  int64_t getAim(int64_t budget) const;

private:
  /// The problem of one computation.
  struct Subproblem {
    solver::Problem problem;
    /// A few plans, from the present one to that of the least peak found.
    std::vector<solver::Solution> plans;
    /// Whether it or a callee has copies, which only a plan overlaps with work.
    bool hasCopies = false;
  };

  struct Room {
    int64_t device, host;
  };

  Subproblem &getSubproblem(Block *block) {
    return subproblems[memory.getContexts().getIndex(block)];
  }
  void addVariants(const Schedule &schedule, solver::Problem &problem);
  void addPlans(Subproblem &sub);
  solver::SearchOptions getSearchOptions(const Subproblem &sub,
                                         double effort) const;
  /// Returns the cheapest plan found for a callee within `room`.
  solver::Solution planCallee(const Subproblem &sub, Room room) const;

  const PeakMemory &memory;
  PlannerOptions options;
  /// Parallel to the computations.
  std::vector<Subproblem> subproblems;
  /// The share of the usual effort that a callee gets.
  double calleeEffort = 1;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_PLANNER_H

//===- PeakMemory.h - The peak memory of each computation -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_PEAKMEMORY_H
#define EBB_LIB_ANALYSIS_PEAKMEMORY_H

#include "Analysis/BufferAssignment.h"
#include "Analysis/InstructionGraph.h"
#include "Solver/PlanCheck.h"

#include <memory>

namespace mlir::ebb {

/// A computation, as its machine runs it.
struct Schedule {
  InstructionGraph graph;
  /// The graph on the device. Costs are in nanoseconds. The workspace of a node
  /// covers what its callees take.
  solver::Problem problem;
  solver::Plan order;
  /// Only the entry's peak includes its arguments and the module's constants.
  solver::Measurement measurement;

  /// Callees included, loops trip by trip.
  double matrixFlops = 0;
};

/// How the callees of an instruction add to its workspace and its cost.
struct CalleeUse {
  ArrayRef<Block *> blocks;
  /// The bytes to take off a callee's peak: its results, which the caller
  /// counts already, less the arguments of a region, which neither counts.
  int64_t overlap = 0;
  /// A branch costs as much as its costliest callee; other ops cost the sum.
  bool isBranch = false;
  double trips = 1;
  /// A cap on the cost that keeps the cost of any plan within 64 bits.
  double maxNanoseconds = 0;
};

/// The memory that each sequential computation takes, callees included.
class PeakMemory {
public:
  /// Analyzes the computations of `module` as they stand. To see what `machine`
  /// makes of a module first, use `analyzeAsRun`. With `forPlanning`, they are
  /// described as they will be once a plan has chosen and pinned the order.
  static std::unique_ptr<PeakMemory> analyze(ModuleOp module,
                                             StringRef entryName,
                                             const Machine &machine,
                                             bool forPlanning = false);

  /// Makes the analyzed module live as long as this does.
  void keepAlive(OwningOpRef<ModuleOp> module) { owned = std::move(module); }

  const Machine &getMachine() const { return machine; }
  const CallContexts &getContexts() const { return contexts; }
  const MemorySpaces &getSpaces() const { return spaces; }
  const Schedule &getSchedule(Block *block) const {
    return schedules[contexts.getIndex(block)];
  }
  const Schedule &getEntry() const { return schedules.back(); }

  /// Only for a machine that `usesRuntime`, and not for planning.
  const BufferAssignment &getAssignment() const { return *assignment; }

  /// As `getPeak`, on the host.
  int64_t getHostPeak() const {
    return assignment ? assignment->getHostArenaBytes()
                      : getEntry().measurement.hostPeak;
  }

  /// All the sizes below are on the device. Where there is an assignment, the
  /// peak is the size of its arena, which has padding and gaps besides the live
  /// bytes.
  int64_t getPeak() const {
    return assignment ? assignment->getArenaBytes() : getLiveBytes();
  }
  int64_t getLiveBytes() const { return getEntry().measurement.peak; }
  int64_t getArgumentBytes() const { return argumentBytes[0]; }
  int64_t getConstantBytes() const { return constantBytes; }
  int64_t getResultBytes() const { return getEntry().graph.resultBytes[0]; }
  /// The sum of the three above, which no plan can lower.
  int64_t getResidentBytes() const { return getEntry().problem.resident; }
  /// The constants, each once.
  ArrayRef<Value> getConstants() const { return constants; }

  /// Returns the computations that `instruction` runs as steps of its own.
  CalleeUse getCalleeUse(const InstructionGraph &graph,
                         const Instruction &instruction,
                         MemorySpace space = MemorySpace::Device) const;

  /// Returns the workspace and the cost of `instruction`, given those of its
  /// callees. The workspace of a callee is its peak.
  static solver::Variant getVariant(const Instruction &instruction,
                                    const CalleeUse &use,
                                    ArrayRef<solver::Variant> callees);

private:
  PeakMemory(CallContexts built, const Machine &machine);

  LogicalResult schedule(Block *block, GraphOptions options);
  /// Records `order` in `sequence`, and takes the lifetimes from liveness.
  std::vector<solver::Lifetime> findLifetimes(const InstructionGraph &graph,
                                              const solver::Plan &order);
  /// Completes the measurement of a module that uses the host.
  void addHost(const InstructionGraph &graph, Schedule &schedule,
               bool forPlanning) const;
  void collectResidents(const InstructionGraph &graph);
  solver::Problem makeProblem(const InstructionGraph &graph,
                              MemorySpace space) const;

  OwningOpRef<ModuleOp> owned;
  CallContexts contexts;
  DependenceOrdering dependences;
  SequenceOrdering sequence;
  MemorySpaces spaces;
  DenseSet<Value> unreduced;
  Machine machine;
  /// Parallel to the computations; empty for those that are not sequential.
  std::vector<Schedule> schedules;
  std::optional<BufferAssignment> assignment;
  int64_t argumentBytes[2] = {0, 0};
  int64_t constantBytes = 0;
  SmallVector<Value> constants;
  DenseSet<Attribute> seenConstants;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_PEAKMEMORY_H

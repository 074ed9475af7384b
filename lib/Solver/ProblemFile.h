//===- ProblemFile.h - A problem as JSON ------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_PROBLEMFILE_H
#define EBB_LIB_SOLVER_PROBLEMFILE_H

#include "Solver/Search.h"

#include "llvm/Support/Error.h"

namespace mlir::ebb::solver {

/// docs/planning.md has the format.
struct ProblemFile {
  Problem problem;
  Task task;
  /// Whether the file names a budget or `min`. A bare graph does not.
  bool hasGoal = false;
  bool hasMaxCost = false;
  /// A cost of 1 in the file's unit: 1, or another power of two if the
  /// file's costs have fractions, or are too large to add up.
  double costUnit = 1;
};

/// An error starts with its place: `LINE:COLUMN` or a path like
/// `nodes[3].size`.
llvm::Expected<ProblemFile> readProblem(llvm::StringRef text);

/// Writes the problem and the task, and the solution that was `found` for them.
void writeProblem(llvm::raw_ostream &os, const Problem &problem,
                  const Task &task, const Solution &found);

/// Writes `solution` as a JSON object on one line.
void writeSolution(llvm::raw_ostream &os, const Problem &problem,
                   const Solution &solution, double costUnit = 1);

/// The names of the kinds of steps that are no runs, from `ToHost` on. The
/// first two also name the directions.
inline constexpr llvm::StringLiteral kCopyNames[] = {"to_host", "from_host",
                                                     "wait"};

/// The name and the version of the format.
inline constexpr llvm::StringLiteral kProblemFormat = "ebb-problem";
inline constexpr int64_t kProblemVersion = 2;

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_PROBLEMFILE_H

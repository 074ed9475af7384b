//===- LoopMenu.h - The ways to run a pair of loops -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_LOOPS_LOOPMENU_H
#define EBB_LIB_TRANSFORMS_LOOPS_LOOPMENU_H

#include "Analysis/PeakMemory.h"
#include "Transforms/Loops/Reversal.h"

namespace mlir::ebb {

struct LoopMenu {
  struct Entry {
    Reversal reversal;
    /// The two halves. What the first holds, the second releases.
    solver::Variant forward, backward;
  };

  LoopPair pair;
  /// Other than leaving the loops as they are. None is worse in every way than
  /// another.
  std::vector<Entry> entries;
};

/// Finds reversals that trade time for memory, and measures each by building it
/// in a module of its own.
LoopMenu buildLoopMenu(LoopPair pair, const PeakMemory &memory);

/// Makes the two loops partners in `problem`, with the loops as they are for
/// variant 0, and entry N of the menu for variant N + 1.
void addToProblem(const LoopMenu &menu, const InstructionGraph &graph,
                  solver::Problem &problem);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_LOOPS_LOOPMENU_H

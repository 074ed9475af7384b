//===- ResultStorage.h - Where the results of a block lie -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_RESULTSTORAGE_H
#define EBB_LIB_ANALYSIS_RESULTSTORAGE_H

#include "Analysis/Fusion.h"
#include "Analysis/InstructionGraph.h"

namespace mlir::ebb {

/// Returns, for each operand of the terminator of `block`, the donated argument
/// or the carry whose memory it goes to, or null.
SmallVector<Value> findResultDonors(Block *block, const CallContexts &contexts);

/// Puts each result of the entry in its donor's memory, and each new value of a
/// carry in the old one's, if it can be written after the last read of what is
/// there. Adds the edges that this takes, and sorts the instructions by them.
/// Any other result stays a temporary, or counts in `resultBytes`.
void placeResults(InstructionGraph &graph, const CallContexts &contexts,
                  const Fusion &fusion, GraphOptions options);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_RESULTSTORAGE_H

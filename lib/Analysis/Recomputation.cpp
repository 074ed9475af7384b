//===- Recomputation.cpp - The work that a module repeats -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Recomputation.h"

#include "Analysis/Describe.h"
#include "ebb/Dialect/Ebb.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

std::vector<RecomputedLine> ebb::findRecomputation(const PeakMemory &memory) {
  const CallContexts &contexts = memory.getContexts();
  std::map<std::string, RecomputedLine> byLine;
  // How often a block runs other than within a clone, whose cost includes it.
  DenseMap<Block *, double> runs = {{contexts.getEntryBlock(), 1}};
  for (const Computation &computation :
       llvm::reverse(contexts.getComputations())) {
    double numRuns = runs.lookup(computation.block);
    if (numRuns == 0)
      continue;
    const Schedule &schedule = memory.getSchedule(computation.block);
    for (auto [instruction, node] :
         llvm::zip_equal(schedule.graph.instructions, schedule.problem.nodes)) {
      Operation *root = instruction.root;
      if (!root->hasAttr(EbbDialect::kRecomputedAttrName)) {
        CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
        for (Block *callee : use.blocks)
          runs[callee] += numRuns * use.trips;
        continue;
      }
      RecomputedLine &line = byLine[getSourceLine(root->getLoc())];
      ++line.numInstructions;
      line.ops.insert(root->getName().getStringRef());
      line.nanoseconds += numRuns * static_cast<double>(node.variants[0].cost);
    }
  }

  std::vector<RecomputedLine> lines;
  for (auto &[sourceLine, line] : byLine)
    lines.emplace_back(std::move(line)).sourceLine = sourceLine;
  llvm::sort(lines, [](const RecomputedLine &lhs, const RecomputedLine &rhs) {
    return std::tie(rhs.nanoseconds, lhs.sourceLine) <
           std::tie(lhs.nanoseconds, rhs.sourceLine);
  });
  return lines;
}

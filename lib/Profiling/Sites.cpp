//===- Sites.cpp - What the hooks of a module time ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/Sites.h"

#include "Analysis/Describe.h"
#include "Profiling/CostKeys.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

std::optional<Granularity> ebb::findHooks(Operation *root) {
  std::optional<Granularity> granularity;
  root->walk([&](TimedOp hook) {
    granularity = hook.getSite().getComputation() ? Granularity::Computations
                                                  : Granularity::Instructions;
    return granularity == Granularity::Instructions ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  });
  return granularity;
}

/// Returns "tensor<8xf32> (with add, tanh)", or the callee of a call.
static std::string getDetail(const Instruction &instruction) {
  constexpr size_t kMaxNames = 4;
  std::string text;
  llvm::raw_string_ostream os(text);
  Operation *root = instruction.root;
  if (isControl(instruction)) {
    llvm::interleaveComma(OpModel::get(root).getCallees(root), os);
    return text;
  }
  if (root->getNumResults() > 0)
    os << root->getResult(0).getType()
       << (root->getNumResults() > 1 ? ", ..." : "");

  SmallVector<StringRef> names;
  for (Operation *op : instruction.fused)
    if (op->getNumOperands() > 0 && getTraits(op).kind != OpKind::View)
      names.push_back(op->getName().stripDialect());
  llvm::sort(names);
  names.erase(llvm::unique(names), names.end());
  if (!names.empty())
    os << " (with " << llvm::join(ArrayRef(names).take_front(kMaxNames), ", ")
       << (names.size() > kMaxNames ? ", ...)" : ")");
  return text;
}

/// Returns the bytes in use at `step`, less those that its callees will count.
static int64_t getLiveBytes(const PeakMemory &memory, const Schedule &schedule,
                            size_t step) {
  InstructionId id = schedule.order[step].node;
  const Instruction &instruction = schedule.graph.instructions[id];
  int64_t inCallees = schedule.problem.nodes[id].variants.front().workspace -
                      instruction.workspace;
  CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
  if (isControl(instruction) && !use.blocks.empty())
    return std::max<int64_t>(
        schedule.measurement.memory[step] - inCallees - use.overlap, 0);
  return schedule.measurement.memory[step];
}

static uint64_t toCount(double amount) {
  return static_cast<uint64_t>(std::min(amount, 0x1p62));
}

Sites::Sites(const PeakMemory &memory, Granularity granularity,
             const SourceLines &lines) {
  MLIRContext *context = memory.getContexts().getEntry().getContext();
  context->getOrLoadDialect<EbbDialect>();
  auto getLine = [&](Operation *op) {
    return lines.contains(op) ? lines.at(op).str() : getSourceLine(locate(op));
  };
  CostKeys keys;
  uint32_t id = 0;
  for (const Computation &computation :
       llvm::reverse(memory.getContexts().getComputations())) {
    if (!computation.sequential || computation.opaque)
      continue;
    SmallVector<Origin> callers;
    for (Operation *site : computation.sites)
      callers.push_back(origins.lookup(site->getBlock()).enter(site));
    if (!callers.empty())
      origins[computation.block] = mergeOrigins(callers);

    Operation *owner = computation.block->getParentOp();
    std::string description = describe(computation.block);
    StringRef name = description;
    name.consume_back(" at " + getSourceLine(owner->getLoc()));
    sites[computation.block] =
        SiteAttr::get(context, id++, name, getLine(owner));
    if (granularity == Granularity::Computations)
      continue;

    const Schedule &schedule = memory.getSchedule(computation.block);
    for (auto [step, planned] : llvm::enumerate(schedule.order)) {
      const Instruction &instruction =
          schedule.graph.instructions[planned.node];
      Operation *root = instruction.root;
      if (isTimed(instruction))
        sites[root] = SiteAttr::get(
            context, id++, /*computation=*/false,
            root->getName().getStringRef(), getLine(root),
            getDetail(instruction), keys.get(instruction),
            toCount(instruction.flops), toCount(instruction.matrixFlops),
            toCount(instruction.bytes), getLiveBytes(memory, schedule, step),
            root->hasAttr(EbbDialect::kRecomputedAttrName));
    }
  }
}

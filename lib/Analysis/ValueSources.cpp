//===- ValueSources.cpp - Where the bits of a value come from -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ValueSources.h"

#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::crossesBlocks(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return true;
  Control control = getTraits(op).control;
  return (control == Control::Call || control == Control::Branch ||
          control == Control::Loop) &&
         !isStableHLOOp(op, "custom_call");
}

/// Appends the value at `index` among the last `count` of `values`. The list
/// may start with others, such as a loop's bounds or its condition.
static void addFromEnd(ValueRange values, size_t index, size_t count,
                       SmallVectorImpl<ValueSource> &sources,
                       Operation *loop = nullptr) {
  if (values.size() + index >= count)
    sources.push_back({values[values.size() + index - count], loop});
}

SmallVector<ValueSource> ebb::getSources(Value value,
                                         const CallContexts &contexts) {
  SmallVector<ValueSource> sources;
  if (auto result = dyn_cast<OpResult>(value)) {
    Operation *op = result.getOwner();
    unsigned index = result.getResultNumber();
    if (std::optional<Carries> carries = OpModel::get(op).getCarries(op))
      return {{carries->starts[index].get()}, {carries->yielded[index]}};
    for (Block *callee : contexts.getCallees(op))
      addFromEnd(callee->back().getOperands(), index, op->getNumResults(),
                 sources);
    return sources;
  }

  auto argument = cast<BlockArgument>(value);
  Block *block = argument.getOwner();
  for (Operation *site : contexts.get(block).sites) {
    if (std::optional<Carries> carries = OpModel::get(site).getCarries(site)) {
      if (std::optional<unsigned> index = carries->getIndex(argument))
        sources.append({{carries->starts[*index].get()},
                        {carries->yielded[*index], site}});
      continue;
    }
    unsigned index = argument.getArgNumber(), count = block->getNumArguments();
    addFromEnd(site->getOperands(), index, count, sources);
    if (getTraits(site).control == Control::Loop)
      for (Block *other : contexts.getCallees(site))
        addFromEnd(other->back().getOperands(), index, count, sources, site);
  }
  return sources;
}

//===- PlanCheck.cpp - Checks and measures a plan -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/PlanCheck.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

llvm::Error solver::checkPlan(const Problem &problem, const Plan &plan) {
  std::vector<size_t> total(problem.nodes.size()), done(problem.nodes.size());
  std::vector<uint32_t> variants(problem.nodes.size());
  for (auto [index, step] : llvm::enumerate(plan)) {
    if (step.node >= problem.nodes.size() ||
        step.variant >= problem.nodes[step.node].variants.size())
      return llvm::createStringError("step %zu runs an unknown node", index);
    ++total[step.node];
    variants[step.node] = step.variant;
  }
  for (auto [id, node] : llvm::enumerate(problem.nodes)) {
    if (total[id] == 0)
      return llvm::createStringError("node %zu never runs", id);
    if (total[id] > 1 && node.isDecision)
      return llvm::createStringError(
          "node %zu is a decision, and two runs of it could differ", id);
    if (total[id] > 1 && !node.repeatable)
      return llvm::createStringError("node %zu may run only once", id);
    if (node.partner && variants[id] != variants[*node.partner])
      return llvm::createStringError(
          "node %zu and its partner run in different variants", id);
  }
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    for (Input input : node.inputs)
      if (done[problem.values[input.value].producer] == 0)
        return llvm::createStringError(
            "step %zu reads value %u before it is computed", index,
            input.value);
    for (NodeId earlier : node.after)
      if (done[earlier] != total[earlier])
        return llvm::createStringError("step %zu must follow node %u", index,
                                       earlier);
    if ((done[step.node]++ == 0) != (step.kind == Step::Kind::Compute))
      return llvm::createStringError("step %zu is of the wrong kind", index);
  }
  return llvm::Error::success();
}

std::vector<Lifetime> solver::findLifetimes(const Problem &problem,
                                            const Plan &plan) {
  std::vector<Lifetime> lifetimes;
  std::vector<size_t> latest(problem.values.size());
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    for (Input input : node.inputs)
      lifetimes[latest[input.value]].last = index;
    for (ValueId result : node.results) {
      latest[result] = lifetimes.size();
      lifetimes.push_back({result, index, index});
    }
  }
  for (ValueId output : problem.outputs)
    lifetimes[latest[output]].last = plan.size();
  return lifetimes;
}

Measurement solver::measure(const Problem &problem, const Plan &plan) {
  return measure(problem, plan, findLifetimes(problem, plan));
}

Measurement solver::measure(const Problem &problem, const Plan &plan,
                            std::vector<Lifetime> lifetimes) {
  Measurement result;
  result.lifetimes = std::move(lifetimes);
  std::vector<llvm::SmallVector<ValueId, 2>> dying(plan.size() + 1);
  for (const Lifetime &lifetime : result.lifetimes)
    dying[lifetime.last].push_back(lifetime.value);

  Bytes live = result.peak = problem.resident;
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    for (ValueId value : node.results)
      live += problem.values[value].size;
    Bytes reusable = 0;
    for (Input input : node.inputs)
      if (input.reusable && llvm::is_contained(dying[index], input.value))
        reusable += problem.values[input.value].size;

    Variant variant = node.variants[step.variant];
    result.cost += variant.cost;
    live += std::max<Bytes>(variant.held, 0);
    result.memory.push_back(live + variant.workspace -
                            std::min(reusable, node.inPlaceBytes));
    if (result.memory.back() > result.peak) {
      result.peak = result.memory.back();
      result.peakStep = index;
    }
    live += std::min<Bytes>(variant.held, 0);
    for (ValueId value : dying[index])
      live -= problem.values[value].size;
  }
  return result;
}

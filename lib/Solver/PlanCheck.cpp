//===- PlanCheck.cpp - Checks and measures a plan -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/PlanCheck.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

using Kind = Step::Kind;

/// Returns the transfers of a plan whose steps name known nodes and results.
static std::vector<Transfer> findTransfers(const Problem &problem,
                                           const Plan &plan) {
  std::vector<Transfer> transfers;
  llvm::DenseMap<ValueId, size_t> latest;
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    if (step.isRun()) {
      if (!node.copies)
        continue;
      latest[node.results.front()] = transfers.size();
      transfers.push_back({index, index, *node.copies, node.variants[0].cost});
      continue;
    }
    ValueId value = getCopiedValue(problem, step);
    if (step.kind != Kind::Wait) {
      latest[value] = transfers.size();
      transfers.push_back(
          {index, index,
           step.kind == Kind::ToHost ? Direction::ToHost : Direction::FromHost,
           problem.link.getCost(problem.values[value].size)});
    } else if (latest.contains(value)) {
      transfers[latest[value]].end = index;
    }
  }
  return transfers;
}

//===----------------------------------------------------------------------===//
// Checking
//===----------------------------------------------------------------------===//

static llvm::Error checkRuns(const Problem &problem, const Plan &plan) {
  std::vector<size_t> total(problem.nodes.size()), done(problem.nodes.size());
  std::vector<uint32_t> variants(problem.nodes.size());
  for (Step step : getRuns(plan)) {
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
    if (!step.isRun()) {
      if (done[step.node] == 0)
        return llvm::createStringError(
            "step %zu copies a value before it is computed", index);
      continue;
    }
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

static llvm::Error checkCopies(const Problem &problem, const Plan &plan) {
  llvm::DenseSet<size_t> awaited;
  for (const Transfer &transfer : findTransfers(problem, plan))
    if (transfer.end > transfer.start)
      awaited.insert(transfer.start);

  // A value that is being written may not be touched. One that is on its way to
  // the host may still be read.
  llvm::DenseSet<ValueId> arriving, leaving, onHost;
  auto isLinkFull = [&] {
    return arriving.size() + leaving.size() >= problem.link.maxPending;
  };
  auto isBusy = [&](ValueId value) {
    return arriving.contains(value) || leaving.contains(value);
  };
  for (auto [index, step] : llvm::enumerate(plan)) {
    auto refuse = [index = index](const char *reason) {
      return llvm::createStringError("step %zu %s", index, reason);
    };
    const Node &node = problem.nodes[step.node];
    if (step.isRun()) {
      for (Input input : node.inputs)
        if (arriving.contains(input.value))
          return refuse("reads a value whose copy has not ended");
      for (NodeId earlier : node.after)
        if (const Node &other = problem.nodes[earlier];
            other.copies && arriving.contains(other.results.front()))
          return refuse("must follow a copy that has not ended");
      if (llvm::any_of(node.results, isBusy))
        return refuse("computes a value whose copy has not ended");
      if (node.copies && isLinkFull())
        return refuse("starts one copy too many");
      if (awaited.contains(index))
        arriving.insert(node.results.front());
      continue;
    }

    ValueId value = getCopiedValue(problem, step);
    if (step.kind == Kind::Wait) {
      if (leaving.erase(value))
        onHost.insert(value);
      else if (!arriving.erase(value))
        return refuse("waits for no copy");
      continue;
    }
    if (!problem.values[value].canOffload || problem.link.bytesPerCost <= 0)
      return refuse("copies a value that must stay on the device");
    if (isBusy(value))
      return refuse("copies a value whose last copy has not ended");
    if (step.kind == Kind::FromHost && !onHost.contains(value))
      return refuse("fetches a value that is not on the host");
    if (!awaited.contains(index))
      return refuse("starts a copy that no step waits for");
    if (isLinkFull())
      return refuse("starts one copy too many");
    (step.kind == Kind::ToHost ? leaving : arriving).insert(value);
  }
  return llvm::Error::success();
}

llvm::Error solver::checkPlan(const Problem &problem, const Plan &plan) {
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node *node =
        step.node < problem.nodes.size() ? &problem.nodes[step.node] : nullptr;
    if (step.isRun() && (!node || step.variant >= node->variants.size()))
      return llvm::createStringError("step %zu runs an unknown node", index);
    if (!step.isRun() && (!node || step.variant >= node->results.size()))
      return llvm::createStringError("step %zu copies an unknown value", index);
  }
  if (llvm::Error error = checkRuns(problem, plan))
    return error;
  return checkCopies(problem, plan);
}

//===----------------------------------------------------------------------===//
// Measuring
//===----------------------------------------------------------------------===//

std::vector<Lifetime> solver::findLifetimes(const Problem &problem,
                                            const Plan &plan) {
  std::vector<Lifetime> lifetimes;
  std::vector<size_t> latest(problem.values.size());
  // For the result of a copy node, the lifetimes that the copy reads.
  llvm::DenseMap<ValueId, llvm::SmallVector<size_t, 2>> sources;
  auto start = [&](ValueId value, size_t index) {
    latest[value] = lifetimes.size();
    lifetimes.push_back({value, index, index});
  };
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    if (!step.isRun()) {
      ValueId value = getCopiedValue(problem, step);
      if (step.kind == Kind::FromHost)
        start(value, index);
      lifetimes[latest[value]].last = index;
      for (size_t source : sources.lookup(value))
        lifetimes[source].last = index;
      continue;
    }
    for (Input input : node.inputs)
      lifetimes[latest[input.value]].last = index;
    if (node.copies)
      sources[node.results.front()] = llvm::map_to_vector<2>(
          node.inputs, [&](Input input) { return latest[input.value]; });
    for (ValueId result : node.results)
      start(result, index);
  }
  for (ValueId output : problem.outputs)
    lifetimes[latest[output]].last = plan.size();
  return lifetimes;
}

static void measureDevice(const Problem &problem, const Plan &plan,
                          Measurement &result) {
  std::vector<llvm::SmallVector<ValueId, 2>> dying(plan.size() + 1);
  for (const Lifetime &lifetime : result.lifetimes)
    dying[lifetime.last].push_back(lifetime.value);

  Bytes live = result.peak = problem.resident;
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    Variant variant;
    Bytes reusable = 0;
    if (step.isRun()) {
      variant = node.variants[step.variant];
      for (ValueId value : node.results)
        live += problem.values[value].size;
      for (Input input : node.inputs)
        if (input.reusable && llvm::is_contained(dying[index], input.value))
          reusable += problem.values[input.value].size;
    } else if (step.kind == Kind::FromHost) {
      live += problem.values[getCopiedValue(problem, step)].size;
    }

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
}

/// A copy on the host lives until the end of the last copy from it.
static void measureHost(const Problem &problem, const Plan &plan,
                        Measurement &result) {
  Bytes taken = 0;
  std::vector<Lifetime> copies;
  llvm::DenseMap<ValueId, size_t> latest;
  for (auto [index, step] : llvm::enumerate(plan)) {
    if (step.isRun()) {
      taken += problem.nodes[step.node].variants[step.variant].host;
      continue;
    }
    ValueId value = getCopiedValue(problem, step);
    if (step.kind == Kind::ToHost) {
      latest[value] = copies.size();
      copies.push_back({value, index, index});
    } else if (latest.contains(value)) {
      copies[latest[value]].last = index;
    }
  }
  if (taken == 0 && copies.empty())
    return;
  std::vector<Bytes> changes(plan.size() + 1);
  for (const Lifetime &copy : copies) {
    changes[copy.first] += problem.values[copy.value].size;
    changes[copy.last + 1] -= problem.values[copy.value].size;
  }
  for (Bytes change : llvm::drop_end(changes))
    result.hostMemory.push_back(taken += change);
  result.hostPeak = *llvm::max_element(result.hostMemory);
}

static void measureTime(const Problem &problem, const Plan &plan,
                        Measurement &result) {
  if (!result.transfers.empty())
    result.waits.resize(plan.size());
  Cost &now = result.cost;
  Cost linkFree[2] = {0, 0};
  // For a step, the time by which the copies that it waits for are over.
  llvm::DenseMap<size_t, Cost> ready;
  auto waitAt = [&](size_t index) {
    if (Cost wait = ready.lookup(index) - now; wait > 0) {
      result.waits[std::min(index, plan.size() - 1)] += wait;
      now += wait;
    }
  };
  auto next = result.transfers.begin();
  for (auto [index, step] : llvm::enumerate(plan)) {
    waitAt(index);
    if (next != result.transfers.end() && next->start == index) {
      Cost &end = linkFree[static_cast<size_t>(next->direction)];
      end = std::max(end, now) + next->duration;
      ready[next->end] = std::max(ready[next->end], end);
      ++next;
      waitAt(index);
    } else if (step.isRun()) {
      now += problem.nodes[step.node].variants[step.variant].cost;
    }
  }
  waitAt(plan.size());
}

Measurement solver::measure(const Problem &problem, const Plan &plan) {
  return measure(problem, plan, findLifetimes(problem, plan),
                 findTransfers(problem, plan));
}

Measurement solver::measure(const Problem &problem, const Plan &plan,
                            std::vector<Lifetime> lifetimes,
                            std::vector<Transfer> transfers) {
  Measurement result;
  result.lifetimes = std::move(lifetimes);
  result.transfers = std::move(transfers);
  measureDevice(problem, plan, result);
  measureHost(problem, plan, result);
  measureTime(problem, plan, result);
  return result;
}

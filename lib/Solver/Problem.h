//===- Problem.h - What the solver plans ------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_PROBLEM_H
#define EBB_LIB_SOLVER_PROBLEM_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace mlir::ebb::solver {

using NodeId = uint32_t;
using ValueId = uint32_t;
using Bytes = int64_t;
/// Costs have no unit. They are integers, so that sums do not drift.
using Cost = int64_t;

/// A result of a node. It takes memory from the step that computes it to the
/// last step that reads that computation. A value that no node lists as a
/// result is ignored; it must have size 0.
struct Value {
  Bytes size = 0;
  NodeId producer = 0;
  /// Whether a plan may copy it to the host and back.
  bool canOffload = false;
};

struct Input {
  ValueId value = 0;
  /// Whether the node can write its results over the value when it is the
  /// value's last reader.
  bool reusable = false;
};

/// One way to run a node. A loop or a call can trade memory for cost inside.
struct Variant {
  Bytes workspace = 0;
  Cost cost = 0;
  /// Memory that this step takes and leaves taken, or if negative, that it
  /// releases. It is 0 unless the node has a partner.
  Bytes held = 0;
  /// Host memory that it takes. That counts for the whole of the plan.
  Bytes host = 0;
};

enum class Direction : uint8_t { ToHost, FromHost };

/// Carries one copy at a time in each direction, in the order of their starts.
struct HostLink {
  /// 0 if there is no host.
  double bytesPerCost = 0;
  Cost latency = 0;
  /// How many copies may have started and not been waited for.
  size_t maxPending = SIZE_MAX;

  Cost getCost(Bytes bytes) const {
    return latency +
           static_cast<Cost>(std::min(
               std::ceil(static_cast<double>(bytes) / bytesPerCost), 0x1p48));
  }
};

struct Node {
  /// Each value at most once.
  llvm::SmallVector<Input, 4> inputs;
  llvm::SmallVector<ValueId, 1> results;
  /// Every step of this node follows every step of these nodes.
  llvm::SmallVector<NodeId, 1> after;
  /// Never empty.
  llvm::SmallVector<Variant, 1> variants;
  /// How many bytes of the results can take the place of reusable inputs.
  Bytes inPlaceBytes = 0;
  bool repeatable = true;
  /// Whether a second run could give other results than the first, which its
  /// readers must not see. Such a node is not repeatable, but it is pure, so it
  /// pays to put it off and to compute its inputs again for it.
  bool isDecision = false;
  /// A node that runs in the same variant as this one. Neither is repeatable.
  std::optional<NodeId> partner;
  /// Set if the node is itself a copy. Its cost is then time on the link, and
  /// it has one result and one variant. It keeps its inputs until a `Wait`; if
  /// none follows, the step itself waits.
  std::optional<Direction> copies;

  Cost getLeastCost() const {
    Cost least = variants.front().cost;
    for (const Variant &variant : variants)
      least = std::min(least, variant.cost);
    return least;
  }
};

/// A graph whose nodes are listed in a valid order. The sum of all its sizes
/// must not overflow.
struct Problem {
  std::vector<Node> nodes;
  std::vector<Value> values;
  /// The values that stay alive after the last step, each at most once.
  std::vector<ValueId> outputs;
  /// Memory that is taken from start to end.
  Bytes resident = 0;
  HostLink link;
};

struct Step {
  enum class Kind : uint8_t {
    /// The first run of the node.
    Compute,
    /// A later run, whose results take the place of the earlier ones.
    Recompute,
    /// Starts to copy a value to the host. The value stays until the `Wait`.
    ToHost,
    /// Takes memory for a value that is on the host, and starts to copy it
    /// back.
    FromHost,
    /// Waits for the end of the copy of a value.
    Wait,
  };

  NodeId node = 0;
  /// For the last three kinds, which result of the node they concern.
  uint32_t variant = 0;
  Kind kind = Kind::Compute;

  bool isRun() const { return kind <= Kind::Recompute; }

  /// The kind of a run follows from its place in a plan, so it does not count.
  bool operator==(const Step &other) const {
    return node == other.node && variant == other.variant &&
           (isRun() ? other.isRun() : kind == other.kind);
  }
};

/// Runs each node at least once. A step reads the latest computation of each
/// of its inputs.
using Plan = std::vector<Step>;

/// Returns the value of a step that is no run.
inline ValueId getCopiedValue(const Problem &problem, Step step) {
  return problem.nodes[step.node].results[step.variant];
}

inline Step makeCopyStep(const Problem &problem, Step::Kind kind,
                         ValueId value) {
  NodeId node = problem.values[value].producer;
  const auto &results = problem.nodes[node].results;
  return {node,
          static_cast<uint32_t>(llvm::find(results, value) - results.begin()),
          kind};
}

inline Plan getRuns(Plan plan) {
  llvm::erase_if(plan, [](Step step) { return !step.isRun(); });
  return plan;
}

inline bool hasCopyNodes(const Problem &problem) {
  return llvm::any_of(problem.nodes,
                      [](const Node &node) { return node.copies.has_value(); });
}

/// Gives each run the kind that follows from its place in `plan`.
inline void assignKinds(const Problem &problem, Plan &plan) {
  std::vector<Step::Kind> next(problem.nodes.size(), Step::Kind::Compute);
  for (Step &step : plan)
    if (step.isRun())
      step.kind = std::exchange(next[step.node], Step::Kind::Recompute);
}

/// Returns the plan that runs each node once, in the listed order.
inline Plan getListedOrder(const Problem &problem) {
  Plan plan(problem.nodes.size());
  for (NodeId node = 0; node < plan.size(); ++node)
    plan[node].node = node;
  return plan;
}

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_PROBLEM_H

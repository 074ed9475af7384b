//===- WriteProblem.cpp - Writes a problem or a solution as JSON ----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/ProblemFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;
namespace json = llvm::json;

/// A node's first result goes by the number of the node alone.
static json::Value refer(const Problem &problem, ValueId value) {
  NodeId producer = problem.values[value].producer;
  const auto &results = problem.nodes[producer].results;
  int64_t index = llvm::find(results, value) - results.begin();
  return index == 0 ? json::Value(producer) : json::Array{producer, index};
}

static void writeVariant(json::OStream &out, const Variant &variant) {
  out.attribute("cost", variant.cost);
  if (variant.workspace != 0)
    out.attribute("workspace", variant.workspace);
  if (variant.held != 0)
    out.attribute("held", variant.held);
  if (variant.host != 0)
    out.attribute("host", variant.host);
}

static void writeNode(json::OStream &out, const Problem &problem,
                      const Node &node) {
  json::Array sizes, inputs, reusable;
  for (ValueId result : node.results)
    sizes.push_back(problem.values[result].size);
  for (Input input : node.inputs) {
    inputs.push_back(refer(problem, input.value));
    if (input.reusable)
      reusable.push_back(inputs.back());
  }
  if (sizes.size() == 1)
    out.attribute("size", sizes.front());
  else
    out.attribute("size", std::move(sizes));
  writeVariant(out, node.variants.front());
  out.attribute("inputs", std::move(inputs));
  if (!reusable.empty())
    out.attribute("reusable", std::move(reusable));
  if (node.inPlaceBytes != 0)
    out.attribute("in_place", node.inPlaceBytes);
  if (!node.after.empty())
    out.attribute("after", json::Array(node.after));
  if (!node.repeatable)
    out.attribute("repeatable", false);
  if (node.isDecision)
    out.attribute("decision", true);
  if (node.partner)
    out.attribute("partner", *node.partner);
  if (node.copies)
    out.attribute("copies", kCopyNames[llvm::to_underlying(*node.copies)]);
  else if (problem.link.bytesPerCost > 0 &&
           !llvm::all_of(node.results, [&](ValueId result) {
             return problem.values[result].canOffload;
           }))
    out.attributeArray("offload", [&] {
      for (ValueId result : node.results)
        out.value(problem.values[result].canOffload);
    });
  if (node.variants.size() > 1)
    out.attributeArray("variants", [&] {
      for (const Variant &variant : llvm::drop_begin(node.variants))
        out.object([&] { writeVariant(out, variant); });
    });
}

static void writePlan(json::OStream &out, const Problem &problem,
                      const Plan &plan) {
  out.attributeArray("schedule", [&] {
    for (Step step : plan) {
      if (step.isRun()) {
        out.value(step.node);
        continue;
      }
      llvm::StringRef name =
          kCopyNames[llvm::to_underlying(step.kind) -
                     llvm::to_underlying(Step::Kind::ToHost)];
      out.object([&] {
        out.attribute(name, refer(problem, getCopiedValue(problem, step)));
      });
    }
  });
  if (llvm::any_of(problem.nodes,
                   [](const Node &node) { return node.variants.size() > 1; }))
    out.attributeArray("variants", [&] {
      for (Step step : plan)
        out.value(step.isRun() ? step.variant : 0);
    });
}

static void writeSearch(json::OStream &out, const Problem &problem,
                        const Task &task) {
  out.attribute("budget", task.budget ? json::Value(*task.budget) : "min");
  if (task.options.hostBudget > 0)
    out.attribute("host_budget", task.options.hostBudget);
  out.attribute("max_cost", task.options.maxCost);
  out.attribute("reorder", task.options.reorder);
  out.attribute("recompute", task.options.recompute);
  out.attribute("effort", task.options.effort);
  out.attributeObject("start", [&] { writePlan(out, problem, task.start); });
}

void solver::writeSolution(llvm::raw_ostream &os, const Problem &problem,
                           const Solution &solution, double costUnit) {
  json::OStream out(os);
  out.object([&] {
    writePlan(out, problem, solution.plan);
    out.attribute("peak", solution.peak);
    if (solution.hostPeak > 0)
      out.attribute("host_peak", solution.hostPeak);
    out.attributeBegin("cost");
    if (costUnit == 1)
      out.value(solution.cost);
    else
      out.rawValue([&](llvm::raw_ostream &raw) {
        raw << llvm::format("%.12g",
                            static_cast<double>(solution.cost) * costUnit);
      });
    out.attributeEnd();
  });
}

void solver::writeProblem(llvm::raw_ostream &os, const Problem &problem,
                          const Task &task, const Solution &found) {
  // A line for each node keeps the file easy to search and to compare.
  os << R"({"format":")" << kProblemFormat << R"(","version":)"
     << kProblemVersion << R"(,"resident":)" << problem.resident;
  if (const HostLink &link = problem.link; link.bytesPerCost > 0) {
    json::Object fields{{"size_per_cost", link.bytesPerCost},
                        {"latency", link.latency}};
    if (link.maxPending != SIZE_MAX)
      fields["max_pending"] = link.maxPending;
    os << R"(,"link":)" << json::Value(std::move(fields));
  }
  os << ",\n\"nodes\":[";
  llvm::StringRef separator = "\n";
  for (const Node &node : problem.nodes) {
    json::OStream out(os << std::exchange(separator, ",\n"));
    out.object([&] { writeNode(out, problem, node); });
  }
  json::Array outputs;
  for (ValueId output : problem.outputs)
    outputs.push_back(refer(problem, output));
  os << "],\n\"outputs\":" << json::Value(std::move(outputs))
     << ",\n\"search\":";
  json::OStream out(os);
  out.object([&] { writeSearch(out, problem, task); });
  writeSolution(os << ",\n\"found\":", problem, found);
  os << "}\n";
}

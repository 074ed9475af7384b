//===- RandomProblem.h - Seeded problems for the solver ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_UNIT_SOLVER_RANDOMPROBLEM_H
#define EBB_TEST_UNIT_SOLVER_RANDOMPROBLEM_H

#include "Solver/Problem.h"
#include "Solver/Random.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

namespace mlir::ebb::solver {

/// Appends a node with one result, whose number is the node's if all are so.
inline NodeId addNode(Problem &problem, Bytes size, Cost cost,
                      llvm::ArrayRef<ValueId> inputs = {}) {
  auto id = static_cast<NodeId>(problem.nodes.size());
  Node &node = problem.nodes.emplace_back();
  for (ValueId input : inputs)
    node.inputs.push_back({input, false});
  node.results.push_back(problem.values.size());
  node.variants.push_back({0, cost});
  problem.values.push_back({size, id});
  return id;
}

/// A forward chain of unit values and a backward chain that reads each of them.
inline Problem makeTrainingChain(unsigned layers) {
  Problem problem;
  addNode(problem, 1, 1);
  for (unsigned layer = 1; layer < layers; ++layer)
    addNode(problem, 1, 1, {layer - 1});
  ValueId gradient = addNode(problem, 1, 1, {layers - 1});
  for (unsigned layer = layers - 1; layer-- > 0;)
    gradient = addNode(problem, 1, 1, {gradient, layer});
  return problem;
}

/// A problem with all that a problem can have.
inline Problem makeRandomProblem(uint64_t seed, unsigned numNodes) {
  Random random(seed);
  auto below = [&](size_t bound) {
    return static_cast<uint32_t>(random.below(bound));
  };
  Problem problem;
  problem.resident = below(50);
  for (NodeId id = 0; id < numNodes; ++id) {
    size_t known = problem.values.size();
    addNode(problem, below(100), 1 + below(20));
    Node &node = problem.nodes.back();
    for (unsigned count = known ? 1 + below(3) : 0; count > 0; --count) {
      ValueId value = random.chance(50) ? known - 1 : below(known);
      if (llvm::none_of(node.inputs,
                        [&](Input input) { return input.value == value; }))
        node.inputs.push_back({value, random.chance(30)});
    }
    if (random.chance(15)) {
      node.results.push_back(problem.values.size());
      problem.values.push_back({below(100), id});
    }
    if (random.chance(40))
      node.inPlaceBytes = problem.values.back().size;
    if (random.chance(10))
      node.variants = {{60, 5}, {30, 9}, {0, 20}};
    if (id > 0 && random.chance(10))
      node.after.push_back(below(id));
    node.repeatable = !random.chance(15);
    node.isDecision = !node.repeatable && id % 2 == 0;
  }
  for (ValueId value = 0; value < problem.values.size(); ++value)
    if (random.chance(5))
      problem.outputs.push_back(value);
  return problem;
}

} // namespace mlir::ebb::solver

#endif // EBB_TEST_UNIT_SOLVER_RANDOMPROBLEM_H

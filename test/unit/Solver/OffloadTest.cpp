//===- OffloadTest.cpp - Plans with copies --------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "RandomProblem.h"
#include "Solver/PlanCheck.h"
#include "Solver/ProblemFile.h"
#include "Solver/Search.h"

#include "Solver/Offload/GapPicker.h"
#include "gtest/gtest.h"

#include <deque>
#include <map>
#include <set>

using namespace mlir::ebb::solver;
using Kind = Step::Kind;

static void allowOffloading(Problem &problem, double bytesPerCost) {
  problem.link.bytesPerCost = bytesPerCost;
  for (Value &value : problem.values)
    value.canOffload = !problem.nodes[value.producer].copies;
}

static void expectSound(const Problem &problem, const Solution &solution,
                        Bytes hostBudget) {
  ASSERT_EQ(llvm::toString(checkPlan(problem, solution.plan)), "");
  Measurement measured = measure(problem, solution.plan);
  EXPECT_EQ(solution.peak, measured.peak);
  EXPECT_EQ(solution.cost, measured.cost);
  EXPECT_EQ(solution.hostPeak, measured.hostPeak);
  EXPECT_LE(measured.hostPeak, hostBudget);
}

static Step store(NodeId node) { return {node, 0, Kind::ToHost}; }
static Step fetch(NodeId node) { return {node, 0, Kind::FromHost}; }
static Step await(NodeId node) { return {node, 0, Kind::Wait}; }

/// Two values of 10 wait while three nodes run, of which the second is large.
/// Each copy takes 5.
static Problem makeDetour() {
  Problem problem;
  addNode(problem, 10, 1);
  addNode(problem, 10, 1);
  addNode(problem, 1, 7);
  addNode(problem, 30, 1, {2});
  addNode(problem, 1, 3, {3});
  addNode(problem, 1, 1, {0, 1, 4});
  allowOffloading(problem, 2);
  return problem;
}

TEST(Copies, PayOnlyForWhatIsNotHidden) {
  Problem problem = makeDetour();
  Plan plan = {{0}, {1},      store(0), store(1), {2},      await(0), await(1),
               {3}, fetch(0), {4},      fetch(1), await(0), await(1), {5}};
  ASSERT_EQ(llvm::toString(checkPlan(problem, plan)), "");
  Measurement measured = measure(problem, plan);
  // The stores share the link, so node 2 hides 7 of their 10. Node 4 hides 3 of
  // the fetches' 10.
  EXPECT_EQ(measured.waits,
            (std::vector<Cost>{0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 2, 5, 0}));
  EXPECT_EQ(measured.cost, 14 + 10);
  // A value stays until its store ends, and is back when its fetch starts.
  EXPECT_EQ(measured.memory, (std::vector<Bytes>{10, 20, 20, 20, 21, 21, 11, 31,
                                                 40, 41, 21, 21, 21, 22}));
  EXPECT_EQ(measured.hostPeak, 20);
  EXPECT_EQ(measured.hostMemory.back(), 0);
}

TEST(Copies, RunInBothDirectionsAtOnce) {
  Problem problem = makeDetour();
  Plan plan = {{0},      store(0), await(0), {1}, store(1), fetch(0),
               await(1), await(0), {2},      {3}, {4},      {5}};
  ASSERT_EQ(llvm::toString(checkPlan(problem, plan)), "");
  EXPECT_EQ(measure(problem, plan).cost, 14 + 5 + 5);
}

TEST(Copies, AreChecked) {
  Problem problem = makeDetour();
  auto check = [&](Plan middle) {
    middle.insert(middle.begin(), {{0}, {1}, {2}, {3}, {4}});
    middle.push_back({5});
    assignKinds(problem, middle);
    return llvm::toString(checkPlan(problem, middle));
  };
  EXPECT_EQ(check({store(0), await(0), fetch(0), await(0)}), "");
  EXPECT_EQ(check({store(0)}), "step 5 starts a copy that no step waits for");
  EXPECT_EQ(check({await(0)}), "step 5 waits for no copy");
  EXPECT_EQ(check({fetch(0), await(0)}),
            "step 5 fetches a value that is not on the host");
  EXPECT_EQ(check({store(5), await(5)}),
            "step 5 copies a value before it is computed");
  EXPECT_EQ(check({{0, 1, Kind::ToHost}}), "step 5 copies an unknown value");
  EXPECT_EQ(check({store(0), {0}, await(0)}),
            "step 6 computes a value whose copy has not ended");
  EXPECT_EQ(check({store(0), await(0), fetch(0), {5}, await(0)}),
            "step 8 reads a value whose copy has not ended");
  problem.values[0].canOffload = false;
  EXPECT_EQ(check({store(0), await(0)}),
            "step 5 copies a value that must stay on the device");
}

/// A training chain whose steps take 10, and that cannot recompute.
static Problem makeFixedChain(double bytesPerCost) {
  Problem chain = makeTrainingChain(32);
  for (Node &node : chain.nodes) {
    node.variants[0].cost = 10;
    node.repeatable = false;
  }
  allowOffloading(chain, bytesPerCost);
  return chain;
}

TEST(Offload, IsFreeWhereWorkHidesIt) {
  Problem chain = makeFixedChain(1.0 / 8);
  SearchOptions options;
  options.hostBudget = 100;
  Solution solution = minimizeCost(chain, getListedOrder(chain), 6, options);
  expectSound(chain, solution, options.hostBudget);
  EXPECT_LE(solution.peak, 6);
  EXPECT_EQ(solution.cost, 640);
}

TEST(Offload, StopsAtTheHostBudget) {
  Problem chain = makeFixedChain(1);
  SearchOptions options;
  options.hostBudget = 10;
  Solution solution = minimizePeak(chain, getListedOrder(chain), options);
  expectSound(chain, solution, options.hostBudget);
  EXPECT_EQ(solution.peak, 33 - 10);
}

TEST(Offload, GivesWayToCheaperRecomputing) {
  Problem chain = makeTrainingChain(32);
  Plan listed = getListedOrder(chain);
  Solution without = minimizeCost(chain, listed, 20);
  allowOffloading(chain, 1.0 / 1000);
  SearchOptions options;
  options.hostBudget = 100;
  EXPECT_EQ(minimizeCost(chain, listed, 20, options).plan, without.plan);
}

TEST(Offload, KeepsEveryRuleAndNeverLoses) {
  unsigned numFaster = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem = makeRandomProblem(seed, 30);
    for (Node &node : problem.nodes) {
      if (seed % 2 && node.results.size() == 1 && node.variants.size() == 1 &&
          !node.partner && random.chance(25)) {
        node.copies =
            random.chance(50) ? Direction::ToHost : Direction::FromHost;
        node.variants[0].workspace = node.inPlaceBytes = 0;
      }
    }
    allowOffloading(problem, 20);
    Plan listed = getListedOrder(problem);
    SearchOptions options;
    options.effort = 0.25;
    Solution least = minimizePeak(problem, listed, options);
    expectSound(problem, least, 0);
    Bytes budget =
        least.peak + (measure(problem, listed).peak - least.peak) / 4;
    Solution without = minimizeCost(problem, listed, budget, options);
    expectSound(problem, without, 0);

    options.hostBudget = static_cast<Bytes>(random.below(budget)) + 1;
    Solution with = minimizeCost(problem, listed, budget, options);
    expectSound(problem, with, options.hostBudget);
    Task task = {listed, budget, options};
    EXPECT_LE(task.rank(with.peak, with.cost),
              task.rank(without.peak, without.cost));
    numFaster += with.cost < without.cost;
    Solution lowest = minimizePeak(problem, listed, options);
    expectSound(problem, lowest, options.hostBudget);
    EXPECT_LE(lowest.peak, least.peak);
  }
  EXPECT_GE(numFaster, 10U);
}

TEST(Offload, OverlapsTheProblemsOwnCopies) {
  // Each of eight layers reads a weight from the host.
  Problem problem;
  ValueId state = addNode(problem, 1, 10);
  for (int layer = 0; layer < 8; ++layer) {
    NodeId weight = addNode(problem, 100, 9);
    problem.nodes[weight].copies = Direction::FromHost;
    state = addNode(problem, 1, 10, {state, weight});
  }
  Plan listed = getListedOrder(problem);
  Solution roomy = minimizeCost(problem, listed, 202);
  expectSound(problem, roomy, 0);
  EXPECT_EQ(roomy.cost, 90);
  // With room for one weight, only the first is fetched ahead.
  Solution tight = minimizeCost(problem, listed, 150);
  expectSound(problem, tight, 0);
  EXPECT_EQ(tight.cost, 90 + 7 * 9);
}

TEST(Offload, EndsAFetchBeforeItRunsAgain) {
  Problem problem;
  addNode(problem, 10, 50);
  addNode(problem, 1, 1);
  addNode(problem, 1, 1, {1});
  addNode(problem, 1, 1, {0, 2});
  problem.nodes[0].copies = Direction::FromHost;
  Plan runs = {{0}, {1}, {2}, {0}, {3}};
  assignKinds(problem, runs);
  expectSound(problem, overlapCopies(problem, runs), 0);
}

TEST(Offload, SurvivesAFile) {
  Problem chain = makeFixedChain(1.0 / 8);
  chain.values[3].canOffload = false;
  Task task = {getListedOrder(chain), 8, {}};
  task.options.hostBudget = 100;
  Solution found = solve(chain, task);
  task.start = found.plan;
  std::string text;
  llvm::raw_string_ostream os(text);
  writeProblem(os, chain, task, found);

  llvm::Expected<ProblemFile> file = readProblem(text);
  ASSERT_EQ(llvm::toString(file.takeError()), "");
  EXPECT_EQ(file->task.start, found.plan);
  EXPECT_FALSE(file->problem.values[3].canOffload);
  EXPECT_EQ(solve(file->problem, file->task).plan, solve(chain, task).plan);
}

//===----------------------------------------------------------------------===//
// Against an exhaustive search
//===----------------------------------------------------------------------===//

namespace {

/// All that matters at one moment. The clock moves in ticks of 1.
struct World {
  std::set<NodeId> done, onDevice, onHost;
  /// For each direction, the values under way and the ticks that each needs.
  std::array<std::deque<std::pair<NodeId, Cost>>, 2> links;

  bool operator<(const World &other) const {
    return std::tie(done, onDevice, onHost, links) <
           std::tie(other.done, other.onDevice, other.onHost, other.links);
  }
  bool isOn(size_t link, NodeId id) const {
    return llvm::is_contained(llvm::make_first_range(links[link]), id);
  }
  void tick() {
    for (auto &link : links)
      if (!link.empty() && --link.front().second == 0)
        link.pop_front();
  }
};

} // namespace

/// Dijkstra's search over all that can be done, with no pruning but the
/// budgets.
static std::optional<Cost> findLeastTime(const Problem &problem, Bytes budget,
                                         Bytes hostBudget) {
  auto getBytes = [&](const std::set<NodeId> &ids) {
    Bytes sum = 0;
    for (NodeId id : ids)
      sum += problem.values[id].size;
    return sum;
  };
  std::set<World> seen;
  std::multimap<Cost, World> open = {{0, {}}};
  while (!open.empty()) {
    auto entry = open.extract(open.begin());
    Cost time = entry.key();
    const World &world = entry.mapped();
    if (!seen.insert(world).second)
      continue;
    if (world.done.size() == problem.nodes.size())
      return time;
    auto add = [&](Cost ticks, llvm::function_ref<void(World &)> change) {
      World next = world;
      change(next);
      if (getBytes(next.onDevice) > budget ||
          getBytes(next.onHost) > hostBudget)
        return;
      for (Cost tick = 0; tick < ticks; ++tick)
        next.tick();
      if (!seen.count(next))
        open.emplace(time + ticks, std::move(next));
    };
    add(1, [](World &) {});
    for (NodeId id = 0; id < problem.nodes.size(); ++id) {
      if (world.isOn(0, id) || world.isOn(1, id))
        continue;
      const Node &node = problem.nodes[id];
      Cost copy = problem.link.getCost(problem.values[id].size);
      bool isHeld = world.onDevice.count(id), isStored = world.onHost.count(id);
      if (isHeld)
        add(0, [&](World &next) { next.onDevice.erase(id); });
      if (isStored)
        add(0, [&](World &next) { next.onHost.erase(id); });
      if (isHeld != isStored)
        add(0, [&](World &next) {
          (isHeld ? next.onHost : next.onDevice).insert(id);
          next.links[isStored].emplace_back(id, copy);
        });
      if (!isHeld && (node.repeatable || !world.done.count(id)) &&
          llvm::all_of(node.inputs, [&](Input input) {
            return world.onDevice.count(input.value) &&
                   !world.isOn(1, input.value);
          }))
        add(node.variants[0].cost, [&](World &next) {
          next.done.insert(id);
          next.onDevice.insert(id);
        });
    }
  }
  return std::nullopt;
}

TEST(Offload, IsOptimalOnSmallProblems) {
  unsigned numProblems = 0, numOptimal = 0;
  for (uint64_t seed = 0; numProblems < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem problem;
    for (NodeId id = 0; id < 6; ++id) {
      std::set<ValueId> inputs;
      if (id > 0)
        inputs = {id - 1 - (id > 1 && random.chance(25)),
                  static_cast<ValueId>(random.below(id))};
      addNode(problem, static_cast<Bytes>(1 + random.below(6)),
              static_cast<Cost>(1 + random.below(6)), llvm::to_vector(inputs));
      problem.nodes[id].repeatable = random.chance(70);
    }
    allowOffloading(problem, 1 + static_cast<double>(random.below(3)));
    Plan listed = getListedOrder(problem);
    Bytes budget = getLowerBound(problem) + static_cast<Bytes>(random.below(3));
    SearchOptions options;
    options.hostBudget = static_cast<Bytes>(3 + random.below(6));

    // Only the problems whose best plan needs a copy count.
    std::optional<Cost> without = findLeastTime(problem, budget, 0);
    if (without == getLeastCost(problem))
      continue;
    std::optional<Cost> best =
        findLeastTime(problem, budget, options.hostBudget);
    if (best == without)
      continue;
    ++numProblems;
    Solution solution = minimizeCost(problem, listed, budget, options);
    expectSound(problem, solution, options.hostBudget);
    if (solution.peak <= budget) {
      EXPECT_GE(solution.cost, best);
      numOptimal += solution.cost == best;
    }
  }
  RecordProperty("optimal", static_cast<int>(numOptimal));
  EXPECT_GE(numOptimal * 100, numProblems * 95);
}

//===- ReadProblem.cpp - Reads and checks a problem in JSON ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/ProblemFile.h"

#include "Solver/PlanCheck.h"
#include "Support/JSON.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;
using llvm::StringRef;
using llvm::Twine;
namespace json = llvm::json;

/// The most that all sizes, or all costs, may add up to. That leaves a plan
/// room to repeat steps without overflow.
static constexpr int64_t kMaxTotal = int64_t(1) << 56;

namespace {
/// A place in the file, which may be empty. Its parent must outlive it.
struct Place {
  const json::Value *value;
  const Place *parent = nullptr;
  StringRef key = {};
  size_t index = 0;

  explicit operator bool() const { return value; }
  Place operator[](StringRef name) const {
    const json::Object *object = value ? value->getAsObject() : nullptr;
    return {object ? object->get(name) : nullptr, this, name};
  }
  Place at(size_t position) const {
    return {&(*value->getAsArray())[position], this, {}, position};
  }
  std::string getPath() const {
    if (!parent)
      return "";
    std::string path = parent->getPath();
    if (key.empty())
      return path + "[" + std::to_string(index) + "]";
    return (path.empty() ? key : path + "." + key).str();
  }
};

/// Keeps the first error. After one, reads go on with harmless values.
class Reader {
public:
  llvm::Expected<ProblemFile> read(const Place &root);

private:
  void fail(const Place &place, const Twine &message);
  bool isObject(const Place &place);
  /// Calls `visit` on each element. An absent list is an empty one.
  void forEach(const Place &list,
               llvm::function_ref<void(const Place &)> visit);
  int64_t readInteger(const Place &place, int64_t least = 0);
  Bytes readSize(const Place &place, int64_t least = 0);
  /// Reads a number as a multiple of the unit of cost.
  Cost readUnits(const Place &place);
  Cost readCost(const Place &place);
  bool readFlag(const Place &place);
  NodeId readNodeId(const Place &place);
  ValueId readValueId(const Place &place);
  Variant readVariant(const Place &place);

  void checkVersion(const Place &root);
  void chooseCostUnit(const Place &nodes);
  void readResults(const Place &place, NodeId id);
  void readInputs(const Place &place, Node &node);
  void readNode(const Place &place, Node &node);
  void readCopying(const Place &place, Node &node);
  void readLink(const Place &link);
  void checkPartner(const Place &place, NodeId id);
  void checkOrder(const Place &place, NodeId id);
  void readSearch(const Place &search);
  Step readStep(const Place &place);
  void readStart(const Place &start);

  ProblemFile file;
  Problem &problem = file.problem;
  Task &task = file.task;
  Bytes totalSize = 0;
  Cost totalCost = 0;
  std::string error;
};
} // namespace

//===----------------------------------------------------------------------===//
// Fields
//===----------------------------------------------------------------------===//

void Reader::fail(const Place &place, const Twine &message) {
  if (error.empty())
    error = ((place.parent ? place.getPath() + ": " : "") + message).str();
}

bool Reader::isObject(const Place &place) {
  if (!place.value->getAsObject())
    fail(place, "expected an object");
  return error.empty();
}

void Reader::forEach(const Place &list,
                     llvm::function_ref<void(const Place &)> visit) {
  if (!list)
    return;
  const json::Array *array = list.value->getAsArray();
  if (!array)
    return fail(list, "expected a list");
  for (size_t index = 0; index < array->size() && error.empty(); ++index)
    visit(list.at(index));
}

int64_t Reader::readInteger(const Place &place, int64_t least) {
  if (!place)
    return 0;
  std::optional<double> number = place.value->getAsNumber();
  if (!number || *number != std::floor(*number))
    fail(place, "expected a whole number");
  else if (*number < static_cast<double>(least))
    fail(place, least == 0 ? "must not be negative" : "is too small");
  else if (*number > 0x1p62)
    fail(place, "is too large");
  return error.empty() ? *place.value->getAsInteger() : 0;
}

Bytes Reader::readSize(const Place &place, int64_t least) {
  Bytes size = readInteger(place, least);
  totalSize += std::abs(size);
  if (totalSize > kMaxTotal)
    fail(place, "the sizes add up to more than 2^56");
  return size;
}

Cost Reader::readUnits(const Place &place) {
  std::optional<double> number =
      place ? place.value->getAsNumber() : std::nullopt;
  if (!number || std::isinf(*number))
    fail(place, place ? "expected a number" : "is missing");
  else if (*number < 0)
    fail(place, "must not be negative");
  if (!error.empty())
    return 0;
  // A double does not hold every whole number.
  if (std::optional<int64_t> whole = place.value->getAsInteger();
      whole && *number <= 0x1p62 && file.costUnit == 1)
    return *whole;
  return std::llround(std::min(*number / file.costUnit, 0x1p62));
}

Cost Reader::readCost(const Place &place) {
  Cost cost = readUnits(place);
  totalCost += cost;
  if (totalCost > kMaxTotal)
    fail(place, "the costs add up to too much");
  return cost;
}

bool Reader::readFlag(const Place &place) {
  std::optional<bool> flag = place ? place.value->getAsBoolean() : true;
  if (!flag)
    fail(place, "expected true or false");
  return flag.value_or(true);
}

NodeId Reader::readNodeId(const Place &place) {
  std::optional<int64_t> id = place.value->getAsInteger();
  if (!id)
    fail(place, "expected the index of a node");
  else if (static_cast<uint64_t>(*id) >= problem.nodes.size())
    fail(place, "there is no node " + Twine(*id) + " among the " +
                    Twine(problem.nodes.size()));
  return error.empty() ? *id : 0;
}

ValueId Reader::readValueId(const Place &place) {
  const json::Array *pair = place.value->getAsArray();
  bool isPair = pair && pair->size() == 2;
  NodeId id = readNodeId(isPair ? place.at(0) : place);
  auto index = static_cast<size_t>(isPair ? readInteger(place.at(1)) : 0);
  if (error.empty() && index >= problem.nodes[id].results.size())
    fail(place, "node " + Twine(id) + " has no result " + Twine(index));
  return error.empty() ? problem.nodes[id].results[index] : 0;
}

Variant Reader::readVariant(const Place &place) {
  if (!isObject(place))
    return {};
  return {readSize(place["workspace"]), readCost(place["cost"]),
          readSize(place["held"], -kMaxTotal), readSize(place["host"])};
}

//===----------------------------------------------------------------------===//
// Nodes
//===----------------------------------------------------------------------===//

void Reader::chooseCostUnit(const Place &nodes) {
  double total = 0;
  bool areWhole = true;
  auto add = [&](const Place &variant) {
    Place cost = variant["cost"];
    double number = cost ? cost.value->getAsNumber().value_or(0) : 0;
    total += std::abs(number);
    areWhole &= number == std::floor(number);
  };
  forEach(nodes, [&](const Place &node) {
    add(node);
    forEach(node["variants"], add);
  });
  if ((!areWhole || total > static_cast<double>(kMaxTotal)) &&
      std::isfinite(total))
    file.costUnit = std::ldexp(1, std::max(std::ilogb(total) - 50, -1000));
}

void Reader::readResults(const Place &place, NodeId id) {
  if (!isObject(place))
    return;
  auto add = [&](const Place &size) {
    problem.nodes[id].results.push_back(problem.values.size());
    problem.values.push_back({readSize(size), id});
  };
  Place size = place["size"];
  if (!size)
    fail(size, "is missing");
  else if (size.value->getAsArray())
    forEach(size, add);
  else
    add(size);
}

void Reader::readInputs(const Place &place, Node &node) {
  llvm::SmallDenseMap<ValueId, size_t> positions;
  forEach(place["inputs"], [&](const Place &input) {
    ValueId value = readValueId(input);
    if (positions.try_emplace(value, node.inputs.size()).second)
      node.inputs.push_back({value, false});
  });
  forEach(place["reusable"], [&](const Place &input) {
    auto found = positions.find(readValueId(input));
    if (found == positions.end())
      return fail(input, "is not among the node's inputs");
    node.inputs[found->second].reusable = true;
  });
}

void Reader::readNode(const Place &place, Node &node) {
  node.variants.push_back(readVariant(place));
  forEach(place["variants"], [&](const Place &variant) {
    node.variants.push_back(readVariant(variant));
  });
  readInputs(place, node);
  forEach(place["after"], [&](const Place &earlier) {
    node.after.push_back(readNodeId(earlier));
  });
  Bytes resultBytes = 0;
  for (ValueId result : node.results)
    resultBytes += problem.values[result].size;
  node.inPlaceBytes = std::min(readSize(place["in_place"]), resultBytes);
  node.isDecision = place["decision"] && readFlag(place["decision"]);
  node.repeatable = readFlag(place["repeatable"]) && !node.isDecision;
  if (Place partner = place["partner"])
    node.partner = readNodeId(partner);
  readCopying(place, node);
}

void Reader::readCopying(const Place &place, Node &node) {
  if (node.variants.front().host > 0)
    fail(place["host"], "only a node's other variants can take host memory");
  if (Place copies = place["copies"]) {
    std::optional<StringRef> name = copies.value->getAsString();
    if (name != kCopyNames[0] && name != kCopyNames[1])
      fail(copies, R"(expected "to_host" or "from_host")");
    if (node.results.size() != 1 || node.variants.size() != 1 || node.partner ||
        node.variants[0].workspace > 0 || node.inPlaceBytes > 0)
      fail(copies, "a copy has one size and one variant, and no partner, "
                   "workspace or in_place");
    node.copies =
        name == kCopyNames[0] ? Direction::ToHost : Direction::FromHost;
    return;
  }
  Place flags = place["offload"];
  const json::Array *list = flags ? flags.value->getAsArray() : nullptr;
  if (list && list->size() != node.results.size())
    return fail(flags, "expected a flag for each size");
  for (auto [index, result] : llvm::enumerate(node.results))
    problem.values[result].canOffload =
        readFlag(list ? flags.at(index) : flags);
}

void Reader::readLink(const Place &link) {
  Place rate = link["size_per_cost"];
  double number = rate ? rate.value->getAsNumber().value_or(0) : 0;
  if (number <= 0 || !std::isfinite(number))
    fail(rate, "expected a number above 0");
  problem.link.bytesPerCost = number * file.costUnit;
  if (Place latency = link["latency"])
    problem.link.latency = readUnits(latency);
  if (Place most = link["max_pending"])
    problem.link.maxPending = std::max<int64_t>(readInteger(most, 1), 1);
  // Each value may travel, so all the copies must add up like the costs.
  if (error.empty() &&
      static_cast<double>(totalSize) / problem.link.bytesPerCost +
              static_cast<double>(problem.link.latency) *
                  static_cast<double>(problem.values.size()) >
          static_cast<double>(kMaxTotal))
    fail(link, "is too slow: the costs of the copies add up to too much");
}

void Reader::checkPartner(const Place &place, NodeId id) {
  Node &node = problem.nodes[id];
  if (!node.partner) {
    if (llvm::any_of(node.variants, [](Variant any) { return any.held; }))
      fail(place, "only a node with a partner can hold memory");
    return;
  }
  const Node &other = problem.nodes[*node.partner];
  if (*node.partner == id || other.partner != id || node.repeatable ||
      node.isDecision || other.variants.size() != node.variants.size())
    return fail(place["partner"], "partners name each other, are not "
                                  "repeatable, and have equally many variants");
  bool isSecond = *node.partner < id, releases = false;
  for (auto [own, others] : llvm::zip_equal(node.variants, other.variants)) {
    releases |= own.held < 0;
    if (-own.held > (isSecond ? std::max<Bytes>(others.held, 0) : 0))
      return fail(place, "releases more than its partner holds by then");
  }
  if (releases && !llvm::is_contained(node.after, *node.partner))
    node.after.push_back(*node.partner);
}

static llvm::SmallVector<NodeId> getPredecessors(const Problem &problem,
                                                 NodeId id) {
  llvm::SmallVector<NodeId> nodes(llvm::ArrayRef(problem.nodes[id].after));
  for (Input input : problem.nodes[id].inputs)
    nodes.push_back(problem.values[input.value].producer);
  return nodes;
}

/// Spells out how `first` needs `last`. Returns nothing if it does not.
static std::string findPath(const Problem &problem, NodeId first, NodeId last) {
  llvm::DenseMap<NodeId, NodeId> neededBy = {{first, first}};
  std::vector<NodeId> queue = {first};
  for (size_t next = 0; next < queue.size(); ++next)
    for (NodeId node : getPredecessors(problem, queue[next]))
      if (neededBy.try_emplace(node, queue[next]).second)
        queue.push_back(node);
  if (!neededBy.contains(last))
    return "";
  std::vector<NodeId> nodes = {last};
  while (nodes.back() != first)
    nodes.push_back(neededBy[nodes.back()]);
  constexpr size_t kShown = 8;
  std::string path;
  for (auto [index, node] : llvm::enumerate(llvm::reverse(nodes))) {
    if (index < kShown || node == last)
      path += " needs " + std::to_string(node);
    else if (index == kShown)
      path += " ...";
  }
  return path;
}

void Reader::checkOrder(const Place &place, NodeId id) {
  for (NodeId needed : getPredecessors(problem, id)) {
    if (needed < id)
      continue;
    std::string path = findPath(problem, needed, id);
    if (!path.empty())
      return fail(place, "there is a cycle: node " + Twine(id) + path);
    return fail(place, "needs node " + Twine(needed) +
                           ", which is listed later; list each node after its "
                           "inputs");
  }
}

//===----------------------------------------------------------------------===//
// The file
//===----------------------------------------------------------------------===//

void Reader::checkVersion(const Place &root) {
  if (Place format = root["format"];
      format && format.value->getAsString() != kProblemFormat)
    fail(format, "expected \"" + kProblemFormat + "\"");
  if (Place version = root["version"];
      version &&
      (readInteger(version) < 1 || readInteger(version) > kProblemVersion))
    fail(version,
         "this ebb reads versions 1 to " + Twine(kProblemVersion) + " only");
}

Step Reader::readStep(const Place &place) {
  if (!place.value->getAsObject())
    return {readNodeId(place)};
  for (auto [name, kind] : llvm::zip_equal(
           kCopyNames, std::array{Step::Kind::ToHost, Step::Kind::FromHost,
                                  Step::Kind::Wait}))
    if (Place value = place[name])
      if (ValueId id = readValueId(value); error.empty())
        return makeCopyStep(problem, kind, id);
  fail(place,
       R"(expected a node, or "to_host", "from_host" or "wait" with a value)");
  return {};
}

void Reader::readStart(const Place &start) {
  task.start.clear();
  forEach(start["schedule"],
          [&](const Place &step) { task.start.push_back(readStep(step)); });
  forEach(start["variants"], [&](const Place &variant) {
    if (variant.index >= task.start.size())
      return fail(variant, "there are more variants than steps");
    if (task.start[variant.index].isRun())
      task.start[variant.index].variant =
          std::min<int64_t>(readInteger(variant), UINT32_MAX);
  });
  if (!error.empty())
    return;
  assignKinds(problem, task.start);
  if (llvm::Error broken = checkPlan(problem, task.start))
    return fail(start, llvm::toString(std::move(broken)));
  Cost cost = 0;
  for (Step step : getRuns(task.start)) {
    cost += problem.nodes[step.node].variants[step.variant].cost;
    if (cost > 16 * kMaxTotal)
      return fail(start, "costs more than 2^60");
  }
  if (measure(problem, getRuns(task.start)).hostPeak > task.options.hostBudget)
    fail(start, "takes more than the host budget");
}

void Reader::readSearch(const Place &search) {
  if (Place budget = search["budget"]) {
    file.hasGoal = true;
    if (budget.value->getAsString() != "min")
      task.budget = readInteger(budget);
  }
  task.options.hostBudget = readInteger(search["host_budget"]);
  if (Place cap = search["max_cost"]) {
    file.hasMaxCost = true;
    task.options.maxCost = readUnits(cap);
  }
  task.options.reorder = readFlag(search["reorder"]);
  task.options.recompute = readFlag(search["recompute"]);
  if (Place effort = search["effort"]) {
    task.options.effort = effort.value->getAsNumber().value_or(0);
    if (task.options.effort <= 0 || task.options.effort > 1000)
      fail(effort, "expected a number above 0 and up to 1000");
  }
  if (Place start = search["start"]; start && isObject(start))
    readStart(start);
}

llvm::Expected<ProblemFile> Reader::read(const Place &root) {
  checkVersion(root);
  Place nodes = root["nodes"];
  if (!nodes)
    fail(root, "expected an object with a list \"nodes\"");
  chooseCostUnit(nodes);
  if (error.empty())
    problem.nodes.resize(nodes.value->getAsArray()->size());
  forEach(nodes, [&](const Place &node) { readResults(node, node.index); });
  forEach(nodes, [&](const Place &node) {
    readNode(node, problem.nodes[node.index]);
  });
  forEach(nodes, [&](const Place &node) {
    checkPartner(node, node.index);
    checkOrder(node, node.index);
  });

  if (Place link = root["link"]; link && isObject(link))
    readLink(link);
  problem.resident = readSize(root["resident"]);
  llvm::DenseSet<ValueId> outputs;
  forEach(root["outputs"], [&](const Place &output) {
    if (ValueId value = readValueId(output); outputs.insert(value).second)
      problem.outputs.push_back(value);
  });
  task.start = getListedOrder(problem);
  if (Place search = root["search"]; search && isObject(search))
    readSearch(search);
  if (!error.empty())
    return llvm::createStringError(error);
  return std::move(file);
}

llvm::Expected<ProblemFile> solver::readProblem(StringRef text) {
  llvm::Expected<json::Value> root = parseJSON(text);
  if (!root)
    return root.takeError();
  return Reader().read({&*root});
}

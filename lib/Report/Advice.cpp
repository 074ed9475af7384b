//===- Advice.cpp - What would lower a peak -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/Advice.h"

#include "Analysis/Describe.h"
#include "Model/CustomCalls.h"
#include "Model/DimensionRule.h"
#include "Model/UserMarks.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;
using llvm::formatv;

static std::string joinSome(ArrayRef<std::string> names) {
  constexpr size_t kShown = 6;
  std::string text = llvm::join(names.take_front(kShown), ", ");
  if (names.size() > kShown)
    text += formatv(" and {0} more", names.size() - kShown);
  return text;
}

/// Returns `a`, `a.b` and `a.b[0]` for the last of these. The first is a whole
/// argument of the function, also if it is one of `*args`.
static SmallVector<StringRef> getPrefixes(StringRef path) {
  SmallVector<StringRef> prefixes;
  bool isStarred = path.starts_with("args[") || path.starts_with("kwargs[");
  bool inBrackets = false;
  for (auto [index, next] : llvm::enumerate(path)) {
    if (!inBrackets && (next == '.' || next == '[') &&
        !std::exchange(isStarred, false))
      prefixes.push_back(path.take_front(index));
    inBrackets = next == '[' || (inBrackets && next != ']');
  }
  prefixes.push_back(path);
  return prefixes;
}

/// Returns the argument that `result` is the new version of, or null: the
/// nearest of its type, through arithmetic and updates in place.
static BlockArgument findOldVersion(Value result) {
  constexpr size_t kMaxValues = 64;
  llvm::SmallSetVector<Value, 16> seen;
  seen.insert(result);
  for (size_t next = 0; next < std::min(seen.size(), kMaxValues); ++next) {
    Value value = stripForwarding(seen[next]);
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      if (argument.getType() == result.getType())
        return argument;
      continue;
    }
    Operation *op = value.getDefiningOp();
    OpKind kind = getTraits(op).kind;
    if (OpOperand *updated = getInPlaceOperand(cast<OpResult>(value)))
      seen.insert(updated->get());
    else if (kind == OpKind::Elementwise || kind == OpKind::View ||
             getDestinationSpace(op))
      seen.insert_range(op->getOperands());
  }
  return {};
}

namespace {
class Advisor {
public:
  Advisor(const PeakMemory &memory, ArrayRef<NamedArgument> arguments);

  void adviseDonating();
  void adviseHostState();
  void advisePure(ArrayRef<LiveBuffer> buffers);
  void adviseOnWholeOps(ArrayRef<LiveBuffer> buffers);

  /// A multimap keeps advice of one worth in the order in which it was found.
  std::multimap<int64_t, Advice, std::greater<>> found;

private:
  bool isWorthSaying(int64_t bytes) const {
    return bytes > memory.getPeak() / 50;
  }
  void add(Advice advice) {
    if (int64_t bytes = advice.bytes; isWorthSaying(bytes))
      found.emplace(bytes, std::move(advice));
  }
  /// Analyzes the module again, with these arguments donated.
  int64_t findSaving(const DenseSet<Value> &donors) const;

  const PeakMemory &memory;
  FunctionOpInterface entry;
  SmallVector<NamedArgument> arguments;
  DenseSet<Value> donated, updated;
  /// The results on the device, the last first, and how many of them no
  /// argument lends a buffer to.
  DenseMap<Type, SmallVector<unsigned>> results;
  DenseMap<Type, size_t> numFree;
};
} // namespace

Advisor::Advisor(const PeakMemory &memory, ArrayRef<NamedArgument> all)
    : memory(memory), entry(memory.getContexts().getEntry()) {
  for (const NamedArgument &argument : all)
    if (argument.value)
      arguments.push_back(argument);
  SmallVector<BlockArgument> donors = findDonors(entry);
  Operation *exit = memory.getEntry().graph.exit.root;
  for (unsigned index : llvm::reverse(llvm::seq(exit->getNumOperands()))) {
    Value result = exit->getOperand(index);
    updated.insert(findOldVersion(result));
    if (getDeclaredSpace(entry.getResultAttrDict(index)) != MemorySpace::Device)
      continue;
    results[result.getType()].push_back(index);
    if (donors[index])
      donated.insert(donors[index]);
    else
      ++numFree[result.getType()];
  }
}

int64_t Advisor::findSaving(const DenseSet<Value> &donors) const {
  OwningOpRef<ModuleOp> copy = cast<ModuleOp>(entry->getParentOp()).clone();
  StringAttr name = SymbolTable::getSymbolName(entry);
  auto function = copy->lookupSymbol<FunctionOpInterface>(name);
  Builder builder(name.getContext());
  SmallVector<NamedAttrList> lists;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    lists.emplace_back(function.getArgAttrDict(index));
  // JAX gives each donated array to the first result of its type that is left.
  DenseMap<Type, SmallVector<unsigned>> left = results;
  for (auto [argument, list] : llvm::zip_equal(
           memory.getContexts().getEntryBlock()->getArguments(), lists)) {
    SmallVector<unsigned> &alike = left[argument.getType()];
    if (donors.contains(argument) && !alike.empty())
      list.set("tf.aliasing_output",
               builder.getI64IntegerAttr(alike.pop_back_val()));
  }
  function.setAllArgAttrs(llvm::map_to_vector(lists, [&](NamedAttrList &list) {
    return list.getDictionary(builder.getContext());
  }));

  // A failure only means that there is no advice.
  ScopedDiagnosticHandler quiet(builder.getContext(), [](Diagnostic &) {});
  std::unique_ptr<PeakMemory> after =
      PeakMemory::analyze(*copy, name, memory.getMachine());
  return after ? memory.getPeak() - after->getPeak() : 0;
}

void Advisor::adviseDonating() {
  // JAX donates a whole argument of the function.
  llvm::MapVector<StringRef, SmallVector<const NamedArgument *>> byRoot;
  for (const NamedArgument &argument : arguments)
    if (!donated.contains(argument.value))
      byRoot[argument.root.empty() ? getPrefixes(argument.path).front()
                                   : StringRef(argument.root)]
          .push_back(&argument);

  // What the step updates goes first, so that a frozen copy of it does not.
  llvm::StringSet<> chosen;
  DenseMap<Type, size_t> numTaken;
  for (bool needsUpdate : {true, false}) {
    for (const auto &[root, members] : byRoot) {
      DenseMap<Type, size_t> numWanted;
      int64_t total = 0, lent = 0;
      for (const NamedArgument *member : members) {
        Type type = member->value.getType();
        total += member->bytes;
        if ((!needsUpdate || updated.contains(member->value)) &&
            numTaken[type] + numWanted[type] < numFree.lookup(type)) {
          ++numWanted[type];
          lent += member->bytes;
        }
      }
      if (lent == 0 || lent < (needsUpdate ? total / 2 : total) ||
          !chosen.insert(root).second)
        continue;
      for (auto [type, count] : numWanted)
        numTaken[type] += count;
    }
  }

  std::vector<std::string> roots;
  DenseSet<Value> donors = donated;
  int64_t bytes = 0;
  for (const auto &[root, members] : byRoot) {
    if (!chosen.contains(root))
      continue;
    roots.push_back(root.str());
    for (const NamedArgument *member : members) {
      donors.insert(member->value);
      bytes += member->bytes;
    }
  }
  if (!isWorthSaying(bytes))
    return;
  int64_t saved = findSaving(donors);
  add({"donate", saved, roots,
       formatv("donating {0} would lower the peak by about {1}",
               joinSome(roots), formatBytes(saved))});
}

/// Returns the values of `block` from which a matrix product is computed.
static DenseSet<Value> findProductInputs(Block &block) {
  DenseSet<Value> inputs;
  auto mayMultiply = [](Operation *op) {
    const OpModel &model = OpModel::get(op);
    return model.getWork(op).matrixFlops > 0 ||
           (model.getTraits(op).control != Control::Parallel &&
            !model.getCallees(op).empty());
  };
  for (Operation &op : llvm::reverse(block)) {
    bool readsAll = containsOp(&op, mayMultiply);
    for (Value result : op.getResults()) {
      if (!inputs.contains(result))
        continue;
      if (Value same = getForwardedValue(result))
        inputs.insert(same);
      else
        readsAll = true;
    }
    if (readsAll)
      inputs.insert_range(getReadValues(&op));
  }
  return inputs;
}

/// An optimizer's state is what a step updates, and computes no product from.
void Advisor::adviseHostState() {
  if (memory.getEntry().matrixFlops == 0)
    return;
  DenseSet<Value> inputs = findProductInputs(entry.front());
  auto isState = [&](const NamedArgument &argument) {
    return !inputs.contains(argument.value) &&
           (donated.contains(argument.value) ||
            updated.contains(argument.value));
  };
  llvm::StringSet<> mixed;
  for (const NamedArgument &argument : arguments)
    if (!isState(argument) && getRank(argument.value) > 0)
      mixed.insert_range(getPrefixes(argument.path));

  llvm::SetVector<StringRef> paths;
  int64_t bytes = 0, largest = 0;
  for (const NamedArgument &argument : arguments) {
    if (!isState(argument) || getRank(argument.value) == 0)
      continue;
    SmallVector<StringRef> prefixes = getPrefixes(argument.path);
    auto *whole = llvm::find_if(
        prefixes, [&](StringRef prefix) { return !mixed.contains(prefix); });
    paths.insert(whole == prefixes.end() ? prefixes.back() : *whole);
    bytes += argument.bytes * (donated.contains(argument.value) ? 1 : 2);
    largest = std::max(largest, argument.bytes);
  }
  // The update may become the peak: it needs a gradient and Adam's two moments,
  // where the temporaries were.
  int64_t room = memory.getPeak() - memory.getResidentBytes();
  int64_t saved = bytes - std::max<int64_t>(3 * largest - room, 0);
  std::vector<std::string> subjects(paths.begin(), paths.end());
  add({"host-state", saved, subjects,
       formatv("{0} is only read to update it; in pinned_host memory it would "
               "lower a fit's peak by about {1}",
               joinSome(subjects), formatBytes(saved))});
}

void Advisor::advisePure(ArrayRef<LiveBuffer> buffers) {
  std::map<StringRef, int64_t> held;
  DenseMap<Operation *, StringRef> targets;
  for (const LiveBuffer &buffer : buffers) {
    Operation *maker = buffer.value ? buffer.value.getDefiningOp() : nullptr;
    if (buffer.isResident || !maker || buffer.isInUse)
      continue;
    // A loop is not rerun either, if it holds such a call.
    auto [target, isNew] = targets.try_emplace(maker);
    if (isNew)
      maker->walk([&, &name = target->second](Operation *op) {
        if (!getCustomCallTarget(op).empty() && !op->hasAttr(kKeepAttrName) &&
            getCustomCallMobility(op) == Mobility::Once)
          name = getCustomCallTarget(op);
      });
    if (!target->second.empty())
      held[target->second] += buffer.size;
  }
  for (auto [target, bytes] : held)
    add({"pure",
         bytes,
         {target.str()},
         formatv("pure={0} would let a fit recompute the {1} that this custom "
                 "call leaves at the peak",
                 target, formatBytes(bytes))});
}

/// Returns why `op` cannot run in chunks, or nothing if it can, or if it only
/// passes values on.
static std::string explainWhole(Operation *op) {
  OpTraits traits = getTraits(op);
  bool computes =
      (traits.kind == OpKind::Kernel || traits.kind == OpKind::FusionRoot) &&
      (traits.control == Control::None || traits.control == Control::Parallel);
  if (!computes || op == &op->getBlock()->back() || getDestinationSpace(op) ||
      op->hasAttr("channel_handle") || op->hasAttr("replica_groups"))
    return {};
  if (traits.mobility == Mobility::Effect)
    return "it has an effect";
  if (!DimensionRule(op).getFactors().empty())
    return {};
  StringRef target = getCustomCallTarget(op);
  if (target.empty() || isKnownFunction(target))
    return "it has no dimension along which its parts are independent";
  return formatv("ebb does not know what the custom call '{0}' computes",
                 target);
}

void Advisor::adviseOnWholeOps(ArrayRef<LiveBuffer> buffers) {
  llvm::MapVector<Operation *, int64_t> needed;
  for (const LiveBuffer &buffer : buffers) {
    if (buffer.isResident || !buffer.value)
      continue;
    llvm::SmallSetVector<Operation *, 4> ops;
    ops.insert(buffer.value.getDefiningOp());
    for (SmallVector<Value> aliases = {buffer.value}; !aliases.empty();) {
      for (OpOperand &use : aliases.pop_back_val().getUses()) {
        Operation *user = use.getOwner();
        OpKind kind = getTraits(user).kind;
        if (kind == OpKind::Barrier)
          aliases.push_back(user->getResult(use.getOperandNumber()));
        else if (kind == OpKind::View && user->getNumOperands() == 1)
          llvm::append_range(aliases, user->getResults());
        else
          ops.insert(user);
      }
    }
    for (Operation *op : ops)
      if (op)
        needed[op] += buffer.size;
  }
  // Only the worst one is named, and only if it has much of what a plan frees.
  int64_t most = (memory.getPeak() - memory.getResidentBytes()) / 4;
  std::optional<Advice> worst;
  for (auto [op, bytes] : needed) {
    std::string reason = bytes > most ? explainWhole(op) : "";
    if (reason.empty())
      continue;
    most = bytes;
    worst = {"unsplit",
             bytes,
             {describe(op)},
             formatv("{0} cannot be split, since {1}; it needs {2} whole, "
                     "which calling it on parts would shrink",
                     describe(op), reason, formatBytes(bytes))};
  }
  if (worst)
    add(*worst);
}

std::vector<Advice> ebb::findAdvice(const PeakMemory &memory,
                                    const PeakExplanation &explanation,
                                    ArrayRef<NamedArgument> arguments) {
  Advisor advisor(memory, arguments);
  advisor.adviseDonating();
  advisor.adviseHostState();
  advisor.advisePure(explanation.buffers);
  advisor.adviseOnWholeOps(explanation.buffers);
  auto advice = llvm::make_second_range(advisor.found);
  return {advice.begin(), advice.end()};
}

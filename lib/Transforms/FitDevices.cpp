//===- FitDevices.cpp - Fits each device into its budget ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/FitDevices.h"

#include "Analysis/Devices.h"
#include "Transforms/InsertProfiling.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

llvm::Expected<DeviceBudgets> DeviceBudgets::parse(StringRef text) {
  SmallVector<StringRef> items = {text};
  if (text.contains('='))
    items = llvm::to_vector(llvm::split(text, ','));
  DeviceBudgets budgets;
  for (StringRef item : items) {
    auto [name, amount] = item.split('=');
    bool isNamed = item.contains('=');
    llvm::Expected<Budget> budget = Budget::parse(isNamed ? amount : item);
    if (!budget)
      return budget.takeError();
    if (isNamed ? !budgets.byName.emplace(name.trim(), *budget).second
                : std::exchange(budgets.others, *budget).has_value())
      return llvm::createStringError(
          "'" + text + "' has two budgets for " +
          (isNamed ? name.trim() : "the other devices"));
  }
  return budgets;
}

namespace {
/// What is fitted as one: a task, or those of one function and one budget if it
/// means the same on each of their devices.
struct Unit {
  SmallVector<const Task *, 1> tasks;
  /// Nothing if there is no limit.
  std::optional<Budget> budget;
  /// For each function of the source that it runs, the name of its own.
  DenseMap<StringAttr, StringAttr> functions;

  StringAttr getDevice() const { return tasks.front()->device; }
  StringAttr getSourceName() const {
    return SymbolTable::getSymbolName(tasks.front()->function);
  }
  StringAttr getName() const { return functions.at(getSourceName()); }
};

/// Gives each unit functions of its own in a copy of the module, so that
/// fitting one leaves the others as they are.
class Separator {
public:
  Separator(ModuleOp source, ModuleOp copy, MutableArrayRef<Unit> units);

  void run();

private:
  /// Returns the name of the unit's own version of `name`. The first to ask
  /// gets the function itself.
  StringAttr claim(Unit &unit, StringAttr name);
  void redirect(Unit &unit, Operation *op);

  SymbolTable sources, symbols;
  MutableArrayRef<Unit> units;
  DenseMap<std::pair<StringAttr, StringAttr>, Unit *> unitsByTask;
  DenseSet<StringAttr> claimed;
  SmallVector<std::pair<Unit *, Operation *>> worklist;
};
} // namespace

Separator::Separator(ModuleOp source, ModuleOp copy,
                     MutableArrayRef<Unit> units)
    : sources(source), symbols(copy), units(units) {
  for (Unit &unit : units)
    for (const Task *task : unit.tasks)
      unitsByTask[{unit.getSourceName(), task->device}] = &unit;
}

StringAttr Separator::claim(Unit &unit, StringAttr name) {
  auto function = sources.lookup<FunctionOpInterface>(name);
  if (!function || function.isExternal())
    return name;
  StringAttr &own = unit.functions[name];
  if (own)
    return own;
  own = name;
  if (!claimed.insert(name).second) {
    FunctionOpInterface clone = function.clone();
    clone.setPrivate();
    own = symbols.insert(clone, std::next(symbols.lookup(name)->getIterator()));
  }
  worklist.emplace_back(&unit, symbols.lookup(own));
  return own;
}

void Separator::redirect(Unit &unit, Operation *op) {
  if (auto call = dyn_cast<RemoteCallOp>(op)) {
    Unit *callee =
        unitsByTask.at({call.getCalleeAttr().getAttr(), call.getDeviceAttr()});
    call.setCallee(callee->getName());
    return;
  }
  SmallVector<SymbolRefAttr> callees = OpModel::get(op).getCallees(op);
  if (callees.empty())
    return;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FlatSymbolRefAttr name) -> Attribute {
    if (!llvm::is_contained(callees, name))
      return name;
    return FlatSymbolRefAttr::get(claim(unit, name.getAttr()));
  });
  replacer.replaceElementsIn(op);
}

void Separator::run() {
  // Traces show these names, so they have the first pick.
  for (Unit &unit : units)
    claim(unit, unit.getSourceName());
  while (!worklist.empty()) {
    auto next = worklist.pop_back_val();
    makeCallsPlain(next.second, next.first->getDevice());
    next.second->walk([&](Operation *op) { redirect(*next.first, op); });
  }
}

static LogicalResult checkNames(const DeviceBudgets &budgets,
                                ArrayRef<Task> tasks) {
  llvm::SetVector<StringRef> devices;
  for (const Task &task : tasks)
    devices.insert(task.device.getValue());
  for (const std::string &name : llvm::make_first_range(budgets.byName))
    if (!devices.contains(name))
      return emitError(UnknownLoc::get(tasks.front().loc.getContext()))
             << "there is a budget for '" << name
             << "', but the module runs only on " << llvm::join(devices, ", ");
  return success();
}

static std::optional<Budget> findBudget(const DeviceBudgets &budgets,
                                        StringRef device) {
  auto found = budgets.byName.find(std::string_view(device));
  return found == budgets.byName.end() ? budgets.others : found->second;
}

/// A percentage is one of the device's peak, and not of each function's.
static std::vector<Unit> findUnits(ArrayRef<Task> tasks,
                                   ArrayRef<DevicePeak> peaks,
                                   const DeviceBudgets &budgets) {
  constexpr int64_t kLeast = -1, kNoLimit = -2;
  DenseMap<StringAttr, int64_t> bytes;
  for (const DevicePeak &peak : peaks) {
    std::optional<Budget> budget = findBudget(budgets, peak.task->device);
    bytes[peak.task->device] =
        budget ? budget->resolve(peak.memory->getPeak()).value_or(kLeast)
               : kNoLimit;
  }

  std::vector<Unit> units;
  DenseMap<std::tuple<Operation *, int64_t, StringAttr>, size_t> indices;
  for (const Task &task : tasks) {
    int64_t limit = bytes.at(task.device);
    auto [index, isNew] = indices.try_emplace(
        {task.function, limit, task.namesDevices ? task.device : StringAttr()},
        units.size());
    if (isNew)
      units.emplace_back();
    Unit &unit = units[index->second];
    unit.tasks.push_back(&task);
    if (limit != kNoLimit)
      unit.budget =
          limit == kLeast ? Budget::getMinimum() : Budget::getBytes(limit);
  }
  return units;
}

static FailureOr<FitSummary> fitUnit(ModuleOp module, const Unit &unit,
                                     FitOptions options) {
  options.budget = *unit.budget;
  options.entry = unit.getName().str();
  options.devices = llvm::join(
      llvm::map_range(unit.tasks,
                      [](const Task *task) { return task->device.getValue(); }),
      ", ");
  // An entry tells the analyses where it runs. A fit replaces the function.
  auto getEntry = [&] { return module.lookupSymbol(unit.getName()); };
  Attribute written =
      getEntry()->getDiscardableAttr(EbbDialect::kDeviceAttrName);
  getEntry()->setDiscardableAttr(EbbDialect::kDeviceAttrName, unit.getDevice());
  FailureOr<FitSummary> summary = fit(module, options);
  getEntry()->removeDiscardableAttr(EbbDialect::kDeviceAttrName);
  if (written)
    getEntry()->setDiscardableAttr(EbbDialect::kDeviceAttrName, written);
  return summary;
}

static FailureOr<std::vector<FitSummary>> fitUnits(ModuleOp module,
                                                   MutableArrayRef<Unit> units,
                                                   const FitOptions &options) {
  OwningOpRef<ModuleOp> copy = module.clone();
  Separator(module, *copy, units).run();
  eraseHooks(*copy);
  std::vector<FitSummary> summaries;
  for (const Unit &unit : units) {
    if (!unit.budget)
      continue;
    FailureOr<FitSummary> summary = fitUnit(*copy, unit, options);
    if (failed(summary))
      return failure();
    summaries.push_back(std::move(*summary));
  }
  if (llvm::none_of(summaries,
                    [](const FitSummary &any) { return any.changed; }))
    return summaries;
  if (std::optional<Granularity> hooks = findHooks(module))
    if (failed(insertHooks(*copy, options.entry, *hooks)))
      return failure();
  module.getBodyRegion().takeBody(copy->getBodyRegion());
  return summaries;
}

FailureOr<std::vector<FitSummary>>
ebb::fitDevices(ModuleOp module, const FitOptions &options,
                const DeviceBudgets &budgets) {
  FailureOr<std::vector<Task>> tasks = findTasks(module, options.entry);
  if (failed(tasks) || failed(checkNames(budgets, *tasks)))
    return failure();
  if (!tasks->front().namesDevices) {
    FitOptions single = options;
    single.budget = *findBudget(budgets, tasks->front().device);
    FailureOr<FitSummary> summary = fit(module, single);
    if (failed(summary))
      return failure();
    return std::vector{std::move(*summary)};
  }
  FailureOr<std::vector<DevicePeak>> peaks =
      findDevicePeaks(module, *tasks, options.target);
  if (failed(peaks))
    return failure();
  std::vector<Unit> units = findUnits(*tasks, *peaks, budgets);
  return fitUnits(module, units, options);
}

//===- FitDevices.cpp - Fits each device into its budget ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/FitDevices.h"

#include "Prepare/AsRun.h"
#include "Prepare/RemoteCalls.h"
#include "Profiling/InsertHooks.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

static void takeContents(ModuleOp module, ModuleOp other) {
  module.getBodyRegion().takeBody(other.getBodyRegion());
  module->setDiscardableAttrs(other->getDiscardableAttrDictionary());
}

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
/// Tasks that share one fit. They run the same function under the same budget:
///
///   ebb.remote_call @stage on "cpu:1" (%a)
///   ebb.remote_call @stage on "cpu:2" (%b)
///
/// A function with remote calls of its own is fitted for each device, since the
/// device decides which of those calls are plain ones.
struct TaskGroup {
  SmallVector<const Task *, 1> tasks;
  /// Nothing if there is no limit.
  std::optional<Budget> budget;
  /// Maps each function that the group runs to the group's own copy, by name.
  DenseMap<StringAttr, StringAttr> functions;

  StringAttr getDevice() const { return tasks.front()->device; }
  StringAttr getSourceName() const {
    return SymbolTable::getSymbolName(tasks.front()->function);
  }
  StringAttr getName() const { return functions.at(getSourceName()); }
};

/// Gives each group functions of its own in a copy of the module, so that
/// fitting one leaves the others as they are.
class FunctionSeparator {
public:
  FunctionSeparator(ModuleOp source, ModuleOp copy,
                    MutableArrayRef<TaskGroup> groups);

  void run();

private:
  /// Returns the name of the group's own version of `name`. The first to ask
  /// gets the function itself.
  StringAttr claim(TaskGroup &group, StringAttr name);
  void redirect(TaskGroup &group, Operation *op);

  SymbolTable sources, symbols;
  MutableArrayRef<TaskGroup> groups;
  DenseMap<std::pair<StringAttr, StringAttr>, TaskGroup *> groupsByTask;
  DenseSet<StringAttr> claimed;
  SmallVector<std::pair<TaskGroup *, Operation *>> worklist;
};
} // namespace

FunctionSeparator::FunctionSeparator(ModuleOp source, ModuleOp copy,
                                     MutableArrayRef<TaskGroup> groups)
    : sources(source), symbols(copy), groups(groups) {
  for (TaskGroup &group : groups)
    for (const Task *task : group.tasks)
      groupsByTask[{group.getSourceName(), task->device}] = &group;
}

StringAttr FunctionSeparator::claim(TaskGroup &group, StringAttr name) {
  auto function = sources.lookup<FunctionOpInterface>(name);
  if (!function || function.isExternal())
    return name;
  StringAttr &own = group.functions[name];
  if (own)
    return own;
  own = name;
  if (!claimed.insert(name).second) {
    FunctionOpInterface clone = function.clone();
    clone.setPrivate();
    own = symbols.insert(clone, std::next(symbols.lookup(name)->getIterator()));
  }
  worklist.emplace_back(&group, symbols.lookup(own));
  return own;
}

void FunctionSeparator::redirect(TaskGroup &group, Operation *op) {
  if (auto call = dyn_cast<RemoteCallOpInterface>(op)) {
    TaskGroup *callee =
        groupsByTask.at({call.getCalleeAttr().getAttr(), call.getDeviceAttr()});
    call.setCalleeAttr(FlatSymbolRefAttr::get(callee->getName()));
    return;
  }
  SmallVector<SymbolRefAttr> callees = OpModel::get(op).getCallees(op);
  if (callees.empty())
    return;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FlatSymbolRefAttr name) -> Attribute {
    if (!llvm::is_contained(callees, name))
      return name;
    return FlatSymbolRefAttr::get(claim(group, name.getAttr()));
  });
  replacer.replaceElementsIn(op);
}

void FunctionSeparator::run() {
  // Traces show the names of tasks, so those functions claim theirs first.
  for (TaskGroup &group : groups)
    claim(group, group.getSourceName());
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

/// A budget in percent refers to the device's peak, not to each function's.
static std::vector<TaskGroup> groupTasks(ArrayRef<Task> tasks,
                                         ArrayRef<DevicePeak> peaks,
                                         const DeviceBudgets &budgets) {
  constexpr int64_t kLeast = -1, kNoLimit = -2;
  DenseMap<StringAttr, int64_t> bytes;
  for (const DevicePeak &peak : peaks) {
    std::optional<Budget> budget = findBudget(budgets, peak.task.device);
    bytes[peak.task.device] =
        budget ? budget->resolve(peak.memory->getPeak()).value_or(kLeast)
               : kNoLimit;
  }

  std::vector<TaskGroup> groups;
  DenseMap<std::tuple<Operation *, int64_t, StringAttr>, size_t> indices;
  for (const Task &task : tasks) {
    int64_t limit = bytes.at(task.device);
    auto [index, isNew] = indices.try_emplace(
        {task.function, limit, task.namesDevices ? task.device : StringAttr()},
        groups.size());
    if (isNew)
      groups.emplace_back();
    TaskGroup &group = groups[index->second];
    group.tasks.push_back(&task);
    if (limit != kNoLimit)
      group.budget =
          limit == kLeast ? Budget::getMinimum() : Budget::getBytes(limit);
  }
  return groups;
}

static FailureOr<FittedModule>
fitOnce(ModuleOp module, const FitOptions &options, Budget budget) {
  std::unique_ptr<FitSession> session = FitSession::create(module, options);
  if (!session)
    return failure();
  return session->fit(budget);
}

static FailureOr<FitResult> fitGroup(ModuleOp module, const TaskGroup &group,
                                     FitOptions options) {
  options.entry = group.getName().str();
  // The analyses read the device from an attribute of the entry. A fit replaces
  // that function, so it is looked up each time.
  auto getEntry = [&] { return module.lookupSymbol(group.getName()); };
  Attribute written =
      getEntry()->getDiscardableAttr(EbbDialect::kDeviceAttrName);
  getEntry()->setDiscardableAttr(EbbDialect::kDeviceAttrName,
                                 group.getDevice());
  FailureOr<FittedModule> fitted = fitOnce(module, options, *group.budget);
  if (failed(fitted))
    return failure();
  if (fitted->module)
    takeContents(module, *fitted->module);
  getEntry()->removeDiscardableAttr(EbbDialect::kDeviceAttrName);
  if (written)
    getEntry()->setDiscardableAttr(EbbDialect::kDeviceAttrName, written);
  fitted->result.devices = llvm::join(
      llvm::map_range(group.tasks,
                      [](const Task *task) { return task->device.getValue(); }),
      ", ");
  return std::move(fitted->result);
}

/// Returns the fitted copy of a module that has remote calls.
static OwningOpRef<ModuleOp> fitTasks(ModuleOp module, ArrayRef<Task> tasks,
                                      const FitOptions &options,
                                      const DeviceBudgets &budgets,
                                      std::vector<FitResult> &results) {
  FailureOr<std::vector<DevicePeak>> peaks =
      findDevicePeaks(module, options.entry, options.machine);
  if (failed(peaks))
    return nullptr;
  std::vector<TaskGroup> groups = groupTasks(tasks, *peaks, budgets);
  OwningOpRef<ModuleOp> copy = module.clone();
  FunctionSeparator(module, *copy, groups).run();
  eraseHooks(*copy);
  for (const TaskGroup &group : groups) {
    if (!group.budget)
      continue;
    FailureOr<FitResult> result = fitGroup(*copy, group, options);
    if (failed(result))
      return nullptr;
    results.push_back(std::move(*result));
  }
  return copy;
}

FailureOr<std::vector<FitResult>>
ebb::fitDevices(ModuleOp module, const FitOptions &options,
                const DeviceBudgets &budgets) {
  FailureOr<std::vector<Task>> tasks = findTasks(module, options.entry);
  if (failed(tasks) || failed(checkNames(budgets, *tasks)))
    return failure();
  std::vector<FitResult> results;
  OwningOpRef<ModuleOp> copy;
  if (tasks->front().namesDevices) {
    copy = fitTasks(module, *tasks, options, budgets, results);
    if (!copy)
      return failure();
  } else {
    FailureOr<FittedModule> fitted =
        fitOnce(module, options, *findBudget(budgets, tasks->front().device));
    if (failed(fitted))
      return failure();
    results.push_back(std::move(fitted->result));
    copy = std::move(fitted->module);
  }

  if (llvm::none_of(results, std::mem_fn(&FitResult::changed)) ||
      !(options.bestEffort ||
        llvm::all_of(results, std::mem_fn(&FitResult::isMet))))
    return results;
  // A plan changes what the instructions are, so they get new hooks.
  if (std::optional<Granularity> hooks = findHooks(module))
    if (failed(insertHooks(*copy, options.entry, *hooks)))
      return failure();
  takeContents(module, *copy);
  return results;
}

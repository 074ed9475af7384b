//===- Devices.cpp - What each device of a module runs --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Devices.h"

#include "Analysis/Describe.h"
#include "ebb/Dialect/Ebb.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::ebb;

std::string Task::describe() const {
  return ("@" + getName() + " on " + device.getValue()).str();
}

StringAttr ebb::getHomeDevice(FunctionOpInterface entry) {
  auto name = entry->getAttrOfType<StringAttr>(EbbDialect::kDeviceAttrName);
  return name ? name : StringAttr::get(entry.getContext(), "cpu:0");
}

namespace {
class TaskFinder {
public:
  explicit TaskFinder(const CallContexts &contexts) : contexts(contexts) {}

  /// Returns the index of the task, which is added if it is new.
  FailureOr<size_t> find(Block *body, StringAttr device, Location loc);

  std::vector<Task> tasks;

private:
  LogicalResult visit(Block *block, size_t task, DenseSet<Block *> &seen);
  LogicalResult addCall(RemoteCallOpInterface call, size_t task);

  const CallContexts &contexts;
  DenseMap<std::pair<Block *, StringAttr>, size_t> indices;
};
} // namespace

FailureOr<size_t> TaskFinder::find(Block *body, StringAttr device,
                                   Location loc) {
  size_t index = tasks.size();
  if (auto [known, isNew] = indices.try_emplace({body, device}, index); !isNew)
    return known->second;
  tasks.push_back(
      {cast<FunctionOpInterface>(body->getParentOp()), device, loc});
  DenseSet<Block *> seen;
  if (failed(visit(body, index, seen)))
    return failure();
  return index;
}

LogicalResult TaskFinder::visit(Block *block, size_t task,
                                DenseSet<Block *> &seen) {
  if (!seen.insert(block).second)
    return success();
  for (Operation &op : *block) {
    auto call = dyn_cast<RemoteCallOpInterface>(op);
    if (call && failed(addCall(call, task)))
      return failure();
    if (call && call.getDeviceAttr() != tasks[task].device)
      continue;
    for (Block *callee : contexts.getCallees(&op))
      if (failed(visit(callee, task, seen)))
        return failure();
  }
  return success();
}

LogicalResult TaskFinder::addCall(RemoteCallOpInterface call, size_t task) {
  Location loc = getSourceLocation(call.getLoc());
  if (contexts.get(call->getBlock()).parallel)
    return emitError(loc) << "a remote call cannot run per element";
  ArrayRef<Block *> callees = contexts.getCallees(call);
  if (callees.empty() || !isa<func::FuncOp>(callees[0]->getParentOp()))
    return emitError(loc) << "a remote call needs a func.func of its module";
  tasks[task].namesDevices = true;
  StringAttr own = tasks[task].device;
  if (call.getDeviceAttr() == own)
    return success();

  FailureOr<size_t> found = find(callees[0], call.getDeviceAttr(), loc);
  if (failed(found))
    return failure();
  const Task &callee = tasks[*found];
  if (callee.reach.contains(own))
    return emitError(loc) << callee.describe() << " calls back to "
                          << own.getValue()
                          << ", which runs one call at a time and is busy with "
                             "this one's caller";
  tasks[task].reach.insert(callee.device);
  tasks[task].reach.insert_range(callee.reach);
  return success();
}

FailureOr<std::vector<Task>>
ebb::findTasks(ModuleOp module, StringRef entryName, StringRef home) {
  FailureOr<CallContexts> contexts =
      CallContexts::buildAcrossDevices(module, entryName);
  if (failed(contexts))
    return failure();
  FunctionOpInterface entry = contexts->getEntry();
  TaskFinder finder(*contexts);
  if (failed(finder.find(contexts->getEntryBlock(),
                         home.empty()
                             ? getHomeDevice(entry)
                             : StringAttr::get(module.getContext(), home),
                         getSourceLocation(entry.getLoc()))))
    return failure();
  return std::move(finder.tasks);
}

//===- CallContexts.cpp - The computations of a module --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallContexts.h"

#include "Analysis/Describe.h"
#include "Analysis/Devices.h"
#include "Model/Sizes.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;
using namespace mlir::ebb;

/// The analyses recurse through regions and calls, so this bounds their stack.
static constexpr unsigned kMaxDepth = 400;

static FailureOr<FunctionOpInterface> findEntry(ModuleOp module,
                                                StringRef name) {
  SmallVector<FunctionOpInterface> candidates;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (function.isExternal())
      continue;
    if (function.getName() == (name.empty() ? "main" : name))
      return function;
    if (function.isPublic())
      candidates.push_back(function);
  }
  if (name.empty() && candidates.size() == 1)
    return candidates.front();

  InFlightDiagnostic error = emitError(module.getLoc());
  if (!name.empty())
    error << "there is no function @" << name << " with a body";
  else if (candidates.empty())
    error << "there is no @main and no public function; name the entry "
             "function with entry=NAME";
  else
    error << "there is no @main and more than one public function; choose one "
             "with entry=NAME";
  for (FunctionOpInterface function : ArrayRef(candidates).take_front(5))
    error.attachNote(function.getLoc())
        << "@" << function.getName() << " is public";
  return failure();
}

class CallContexts::Builder {
public:
  Builder(CallContexts &result, bool acrossDevices)
      : result(result), acrossDevices(acrossDevices) {}

  LogicalResult run() {
    if (failed(visit(result.entry.getFunctionBody(), result.entry)))
      return failure();
    assignContexts();
    if (acrossDevices)
      assignDevices();
    return success();
  }

private:
  /// Returns how many levels of computations `region` has, itself included.
  FailureOr<unsigned> visit(Region &region, Operation *site);
  FailureOr<unsigned> visitCallees(Operation *op);
  LogicalResult check(Value value);
  LogicalResult check(Operation *op);
  void assignContexts();
  void assignDevices();

  CallContexts &result;
  bool acrossDevices;
  SymbolTableCollection symbols;
  DenseSet<Type> checkedTypes;
  DenseSet<Block *> active;
  DenseMap<Block *, unsigned> heights;
};

LogicalResult CallContexts::Builder::check(Value value) {
  if (!checkedTypes.insert(value.getType()).second)
    return success();
  return checkSize(value.getType(), [&] { return emitErrorAt(value); });
}

LogicalResult CallContexts::Builder::check(Operation *op) {
  // MLIR does not verify this within the regions of an unregistered op.
  for (Value operand : op->getOperands())
    if (Operation *definition = operand.getDefiningOp())
      if (Operation *user = definition->getBlock()->findAncestorOpInBlock(*op);
          !user || !definition->isBeforeInBlock(user))
        return emitError(op->getLoc())
               << "'" << op->getName() << "' reads a value that comes later";
  for (Value value : op->getResults())
    if (failed(check(value)))
      return failure();
  return success();
}

FailureOr<unsigned> CallContexts::Builder::visit(Region &region,
                                                 Operation *site) {
  Block *block = &region.front();
  if (!region.hasOneBlock())
    return emitError(block->empty() ? site->getLoc() : block->back().getLoc())
           << "unstructured branches are not supported; raise them to "
              "structured control flow, as --lift-cf-to-scf does";
  if (active.contains(block))
    return emitError(site->getLoc())
           << "recursion is not supported: this call reaches @"
           << SymbolTable::getSymbolName(region.getParentOp()).getValue()
           << " again, so its memory has no bound";
  unsigned known = heights.lookup(block);
  if (active.size() + std::max(known, 1U) > kMaxDepth)
    return emitError(site->getLoc())
           << "calls and regions are nested more than " << kMaxDepth << " deep";
  if (known)
    return known;

  active.insert(block);
  for (BlockArgument argument : block->getArguments())
    if (failed(check(argument)))
      return failure();
  Computation computation;
  computation.block = block;
  unsigned height = 1;
  for (Operation &op : *block) {
    if (failed(check(&op)))
      return failure();
    FailureOr<unsigned> below = visitCallees(&op);
    if (failed(below))
      return failure();
    height = std::max(height, *below + 1);
    // A barrier is `Once` only so that it keeps its place in the block. A copy
    // of the whole block keeps that too, so the block stays repeatable.
    if (Mobility mobility = result.getMobility(&op);
        mobility != Mobility::Once || getTraits(&op).kind != OpKind::Barrier)
      computation.mobility = std::max(computation.mobility, mobility);
  }
  active.erase(block);

  result.indices[block] = result.computations.size();
  result.computations.push_back(computation);
  return heights[block] = height;
}

FailureOr<unsigned> CallContexts::Builder::visitCallees(Operation *op) {
  SmallVector<Region *> regions;
  for (Region &region : op->getRegions())
    if (!region.empty() && !region.front().empty())
      regions.push_back(&region);
  SmallVector<SymbolRefAttr> names = OpModel::get(op).getCallees(op);
  if (auto call = dyn_cast<RemoteCallOpInterface>(op); call && acrossDevices)
    names.push_back(call.getCalleeAttr());
  for (SymbolRefAttr name : names) {
    // Not from `op`: an unregistered op around it would end the lookup.
    auto callee = symbols.lookupSymbolIn<FunctionOpInterface>(
        result.entry->getParentOp(), name);
    if (callee && !callee.isExternal())
      regions.push_back(&callee.getFunctionBody());
    else
      result.externalCalls.insert(op);
  }

  unsigned height = 0;
  for (Region *region : regions) {
    FailureOr<unsigned> below = visit(*region, op);
    if (failed(below))
      return failure();
    height = std::max(height, *below);
    result.callees[op].push_back(&region->front());
    result.computations[result.getIndex(&region->front())].sites.push_back(op);
  }
  return height;
}

void CallContexts::Builder::assignContexts() {
  result.computations.back().sequential = true;
  for (Computation &computation : llvm::reverse(result.computations)) {
    for (Operation *site : computation.sites) {
      const Computation &caller = result.get(site->getBlock());
      Control control = getTraits(site).control;
      bool perElement = control == Control::Parallel;
      computation.sequential |= caller.sequential && !perElement;
      computation.parallel |= caller.parallel || perElement;
      computation.opaque |= caller.opaque || control == Control::Opaque;
    }
  }
}

void CallContexts::Builder::assignDevices() {
  result.computations.back().devices = {getHomeDevice(result.entry)};
  for (Computation &computation :
       llvm::drop_begin(llvm::reverse(result.computations))) {
    llvm::SmallSetVector<StringAttr, 2> devices;
    for (Operation *site : computation.sites) {
      if (auto call = dyn_cast<RemoteCallOpInterface>(site))
        devices.insert(call.getDeviceAttr());
      else
        devices.insert_range(result.get(site->getBlock()).devices);
    }
    computation.devices.assign(devices.begin(), devices.end());
  }
}

FailureOr<CallContexts>
CallContexts::build(ModuleOp module, StringRef entryName, bool acrossDevices) {
  FailureOr<FunctionOpInterface> entry = findEntry(module, entryName);
  if (failed(entry))
    return failure();
  CallContexts contexts;
  contexts.entry = *entry;
  if (failed(Builder(contexts, acrossDevices).run()))
    return failure();
  return contexts;
}

ArrayRef<Block *> CallContexts::getCallees(Operation *op) const {
  auto found = callees.find(op);
  return found == callees.end() ? ArrayRef<Block *>() : found->second;
}

Mobility CallContexts::getMobility(Operation *op) const {
  if (externalCalls.contains(op))
    return Mobility::Effect;
  OpTraits traits = getTraits(op);
  Mobility mobility = traits.mobility;
  for (Block *callee : getCallees(op))
    mobility = std::max(mobility, get(callee).mobility);
  // The price of running it again would be unknown.
  if (traits.control == Control::Loop && !OpModel::get(op).getTripCount(op))
    mobility = std::max(mobility, Mobility::Once);
  return mobility;
}

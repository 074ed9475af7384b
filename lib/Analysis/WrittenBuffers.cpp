//===- WrittenBuffers.cpp - The buffers of a module as written ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/WrittenBuffers.h"

#include "Model/Placement.h"
#include "ebb/Dialect/Interfaces.h"

using namespace mlir;
using namespace mlir::ebb;

/// Whether `site` passes its operands to `callee`, and takes its results, one
/// for one and with their types.
static bool isPlainCall(Operation *site, Block *callee) {
  return getTraits(site).control == Control::Call &&
         llvm::equal(site->getOperandTypes(), callee->getArgumentTypes()) &&
         llvm::equal(site->getResultTypes(), callee->back().getOperandTypes());
}

static bool takesMemory(Value value) {
  return isa<TensorType, TupleType>(value.getType());
}

WrittenBuffers::WrittenBuffers(const ModuleOrdering &ordering)
    : liveness(ordering), contexts(ordering.getContexts()) {
  // A region is visited from its op, once all that it captures is known.
  for (const Computation &computation : contexts.getComputations()) {
    if (!computation.sequential || !computation.isFunction())
      continue;
    defineArguments(computation);
    for (Operation &op : *computation.block)
      visit(&op);
  }
  SmallVector<BlockArgument> donors = findDonors(contexts.getEntry());
  DenseSet<Value> donated(donors.begin(), donors.end());
  for (Value argument : contexts.getEntryBlock()->getArguments())
    if (takesMemory(argument) && !donated.contains(argument))
      liveness.setResident(ids.at(argument));
}

void WrittenBuffers::define(Value buffer) {
  if (!ids.contains(buffer))
    ids[buffer] = liveness.addBuffer(buffer);
}

void WrittenBuffers::defineArguments(const Computation &computation) {
  Block *block = computation.block;
  bool borrows = !computation.sites.empty() &&
                 llvm::all_of(computation.sites, [&](Operation *site) {
                   return isPlainCall(site, block);
                 });
  Operation *parent = block->getParentOp();
  std::optional<Carries> carries = OpModel::get(parent).getCarries(parent);
  for (BlockArgument argument : block->getArguments()) {
    if (!takesMemory(argument))
      continue;
    if (std::optional<unsigned> index =
            carries ? carries->getIndex(argument) : std::nullopt) {
      // A carry is one buffer in every region of its loop.
      Value buffer = carries->arguments[*index];
      if (carries->isInvariant(*index)) {
        auto startSources = sources.lookup(carries->starts[*index].get());
        sources[argument] = std::move(startSources);
      } else {
        sources[argument] = {buffer};
        define(buffer);
      }
      continue;
    }
    sources[argument] = {argument};
    if (!borrows)
      define(argument);
  }
}

std::optional<SmallVector<Value>>
WrittenBuffers::getAliasedValues(OpResult result) const {
  Operation *op = result.getOwner();
  if (Value earlier = getForwardedValue(result))
    return SmallVector<Value>{earlier};
  OpKind kind = getTraits(op).kind;
  if (kind == OpKind::View || kind == OpKind::Placeholder)
    return SmallVector<Value>(op->getOperands());

  ArrayRef<Block *> callees = contexts.getCallees(op);
  if (callees.size() != 1 || !isPlainCall(op, callees.front()))
    return std::nullopt;
  SmallVector<Value> operands;
  Value returned = callees.front()->back().getOperand(result.getResultNumber());
  for (Value source : sources.lookup(returned)) {
    auto argument = dyn_cast<BlockArgument>(source);
    if (!argument || argument.getOwner() != callees.front())
      return std::nullopt;
    operands.push_back(op->getOperand(argument.getArgNumber()));
  }
  return operands;
}

void WrittenBuffers::addUse(Value value, Operation *op, bool handsOver) {
  for (Value source : sources.lookup(value)) {
    if (!ids.contains(source))
      continue;
    // The next trip reads it again, and a parallel body has no steps.
    BufferLiveness::Use use = {op, handsOver};
    Operation *home = source.getParentBlock()->getParentOp();
    for (Operation *outer = op->getParentOp(); outer != home;
         outer = outer->getParentOp())
      if (Control control = getTraits(outer).control;
          control != Control::Branch && control != Control::Call)
        use = {outer, false};
    liveness.addUse(ids.at(source), use);
  }
}

void WrittenBuffers::visit(Operation *op) {
  DenseSet<OpOperand *> handedOver;
  for (OpResult result : op->getResults())
    if (OpOperand *operand = getInPlaceOperand(result))
      if (!getForwardedValue(result))
        handedOver.insert(operand);
  auto remote = dyn_cast<RemoteCallOpInterface>(op);
  Operation *wait = remote ? remote.getWait() : OpModel::get(op).getWait(op);
  for (OpOperand &operand : op->getOpOperands())
    addUse(operand.get(), wait ? wait : op, handedOver.contains(&operand));

  for (Block *callee : contexts.getCallees(op)) {
    if (callee->getParentOp() != op)
      continue;
    if (!contexts.get(callee).sequential) {
      for (Value value : getReadValues(op))
        if (!llvm::is_contained(op->getOperands(), value))
          addUse(value, op, false);
      continue;
    }
    defineArguments(contexts.get(callee));
    for (Operation &inner : *callee)
      visit(&inner);
  }

  for (OpResult result :
       llvm::make_filter_range(op->getResults(), takesMemory)) {
    llvm::SmallSetVector<Value, 2> buffers;
    if (std::optional<SmallVector<Value>> values = getAliasedValues(result)) {
      for (Value value : *values)
        buffers.insert_range(sources.lookup(value));
    } else {
      buffers.insert(result);
      define(result);
    }
    sources[result].assign(buffers.begin(), buffers.end());
    // It is written until the wait, even if nothing reads it there.
    if (remote && !llvm::is_contained(result.getUsers(), wait))
      addUse(result, wait, false);
  }
}

SmallVector<BufferId> WrittenBuffers::getBuffers(Value value) const {
  llvm::SetVector<Value> reached;
  reached.insert_range(sources.lookup(value));
  SmallVector<BufferId> buffers;
  for (size_t index = 0; index < reached.size(); ++index) {
    if (ids.contains(reached[index])) {
      buffers.push_back(ids.at(reached[index]));
      continue;
    }
    auto argument = cast<BlockArgument>(reached[index]);
    for (Operation *site : contexts.get(argument.getOwner()).sites)
      reached.insert_range(
          sources.lookup(site->getOperand(argument.getArgNumber())));
  }
  return buffers;
}

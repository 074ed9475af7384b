//===- RnnCalls.cpp - Calls of the runtime for RNNs -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/RnnCalls.h"

#include "Analysis/Describe.h"
#include "Analysis/PeakMemory.h"
#include "Conversion/Emitters.h"
#include "Conversion/JaxRnn.h"
#include "Formats/RnnInterface.h"
#include "Model/Sizes.h"
#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

namespace {
class CallFinder {
public:
  explicit CallFinder(const PeakMemory &memory)
      : memory(memory), assignment(memory.getAssignment()) {}

  FailureOr<RnnCalls> run(ModuleOp module, ArrayRef<std::string> siblings);

private:
  LogicalResult visitAll();
  LogicalResult visitSibling(ModuleOp module, StringRef name);
  LogicalResult visit(const Instruction &instruction);
  LogicalResult visitJax(Operation *op);
  LogicalResult checkReserve(const RnnPass &pass);
  PlaceId getPlace(Operation *op, Value value) const;
  LogicalResult add(const RnnPass &pass, PlaceId workspace,
                    int64_t workspaceBytes, bool addsToDw);

  const PeakMemory &memory;
  const BufferAssignment &assignment;
  RnnCalls calls;
  /// For each shape, the smallest workspace and reserve that a pass has.
  std::map<formats::RnnShape, EbbRnn> tunings;
  DenseMap<Value, SmallVector<Operation *, 1>> reserveReaders;
};
} // namespace

static void takeSmallerSizes(EbbRnn &least, const EbbRnn &rnn) {
  least.workspaceBytes = std::min(least.workspaceBytes, rnn.workspaceBytes);
  least.reserveBytes = std::min(least.reserveBytes, rnn.reserveBytes);
}

/// Refuses a reserve that two backward passes use: cuDNN would report success,
/// and give wrong gradients. Unlike the verifier, this sees through barriers,
/// and knows StableHLO's loops.
LogicalResult CallFinder::checkReserve(const RnnPass &pass) {
  Value reserve = stripForwarding(pass.reserve);
  bool isShared = false;
  for (Operation *op = pass.op; op->getBlock() != reserve.getParentBlock() &&
                                !isa<FunctionOpInterface>(op);) {
    op = op->getParentOp();
    isShared |= getTraits(op).control == Control::Loop;
  }
  for (Operation *other : reserveReaders[reserve])
    isShared |= other->getBlock()->findAncestorOpInBlock(*pass.op) ||
                pass.op->getBlock()->findAncestorOpInBlock(*other);
  reserveReaders[reserve].push_back(pass.op);
  if (!isShared)
    return success();
  return emitRefusal(pass.op) << "uses a reserve again, but that serves one "
                                 "backward pass; run the forward pass for each";
}

PlaceId CallFinder::getPlace(Operation *op, Value value) const {
  if (value.getDefiningOp() == op)
    return *assignment.getOwnPlace(value);
  auto operand = llvm::find(op->getOperands(), value);
  return *assignment.getLaunch(op).operands[operand - op->operand_begin()];
}

LogicalResult CallFinder::add(const RnnPass &pass, PlaceId workspace,
                              int64_t workspaceBytes, bool addsToDw) {
  if (pass.isBackward() && failed(checkReserve(pass)))
    return failure();
  EbbRnn rnn = {pass.shape, workspaceBytes,
                pass.reserve ? getByteSize(pass.reserve.getType()) : 0,
                pass.lengths != nullptr, addsToDw};
  takeSmallerSizes(tunings.try_emplace(pass.shape, rnn).first->second, rnn);

  SmallVector<Value, 16> values = {pass.x,  pass.weights, pass.hx,
                                   pass.cx, pass.lengths, pass.y};
  if (pass.isBackward())
    values.append(
        {pass.dy, pass.dhy, pass.dcy, pass.dx, pass.dw, pass.dhx, pass.dcx});
  else
    values.append({pass.hy, pass.cy});
  values.push_back(pass.reserve);

  LibraryCall &call = calls.passes[pass.op];
  call.callee = pass.isBackward() ? "ebbRnnBackward" : "ebbRnnForward";
  call.description = getBytes(rnn);
  for (Value value : values)
    call.places.push_back(value ? getPlace(pass.op, value) : workspace);
  call.places.push_back(workspace);
  call.text = describe(pass.op);
  return success();
}

LogicalResult CallFinder::visitJax(Operation *op) {
  FailureOr<JaxRnn> call = readJaxRnn(op);
  if (failed(call))
    return failure();
  bool addsToDw = false;
  for (OpResult result : op->getResults()) {
    OpOperand *updated = getInPlaceOperand(result);
    if (updated &&
        (result != call->pass.dw || updated->get() != call->startOfDw))
      return emitRefusal(op) << "has aliases that JAX's RNN calls do not have";
    addsToDw |= updated != nullptr;
  }
  return add(call->pass, getPlace(op, call->workspace),
             getByteSize(call->workspace.getType()), addsToDw);
}

LogicalResult CallFinder::visit(const Instruction &instruction) {
  Operation *op = instruction.root;
  if (isRnnOp(op))
    return add(getRnnPass(op), *assignment.getLaunch(op).workspace,
               instruction.workspace, /*addsToDw=*/false);
  return isJaxRnn(op) ? visitJax(op) : success();
}

LogicalResult CallFinder::visitAll() {
  for (const Computation &computation : memory.getContexts().getComputations())
    if (computation.sequential)
      for (const Instruction &instruction :
           memory.getSchedule(computation.block).graph.instructions)
        if (failed(visit(instruction)))
          return failure();
  return success();
}

/// A forward pass may be in one function of a device and its backward pass in
/// another, so the algorithm must fit the workspace and reserve of both.
LogicalResult CallFinder::visitSibling(ModuleOp module, StringRef name) {
  std::unique_ptr<PeakMemory> other =
      PeakMemory::analyze(module, name, Machine::getEbb());
  if (!other)
    return failure();
  CallFinder sibling(*other);
  if (failed(sibling.visitAll()))
    return failure();
  for (const auto &[shape, rnn] : sibling.tunings)
    if (auto own = tunings.find(shape); own != tunings.end())
      takeSmallerSizes(own->second, rnn);
  return success();
}

FailureOr<RnnCalls> CallFinder::run(ModuleOp module,
                                    ArrayRef<std::string> siblings) {
  if (failed(visitAll()))
    return failure();
  for (StringRef name : siblings)
    if (!tunings.empty() && failed(visitSibling(module, name)))
      return failure();
  for (EbbRnn &rnn : llvm::make_second_range(tunings)) {
    rnn.memoryBytes =
        assignment.getFrameBytes(memory.getContexts().getEntryBlock());
    calls.tunings.push_back({"ebbRnnTune", getBytes(rnn), {}, {}});
  }
  return std::move(calls);
}

/// Block arguments that hold an RNN's lengths, each with the RNN's steps.
using LengthArguments = SetVector<std::pair<BlockArgument, int32_t>>;

/// If `lengths` is a block argument, adds it and those that are passed to it.
static void traceLengths(const CallContexts &contexts, Value lengths,
                         int32_t steps, LengthArguments &found) {
  auto argument = dyn_cast<BlockArgument>(stripForwarding(lengths));
  if (!argument || !found.insert({argument, steps}))
    return;
  unsigned index = argument.getArgNumber();
  // Calls and loops pass their operands on in order.
  for (Operation *site : contexts.get(argument.getOwner()).sites) {
    size_t fromEnd = argument.getOwner()->getNumArguments() - index;
    if (fromEnd <= site->getNumOperands())
      if (Value given = site->getOperand(site->getNumOperands() - fromEnd);
          given.getType() == argument.getType())
        traceLengths(contexts, given, steps, found);
  }
}

static LogicalResult findLengths(const CallContexts &contexts,
                                 LengthArguments &found) {
  for (const Computation &computation : contexts.getComputations()) {
    for (Operation &op : *computation.block) {
      RnnPass pass;
      if (isRnnOp(&op)) {
        pass = getRnnPass(&op);
      } else if (isJaxRnn(&op)) {
        FailureOr<JaxRnn> call = readJaxRnn(&op);
        if (failed(call))
          return failure();
        pass = call->pass;
      }
      if (pass.lengths)
        traceLengths(contexts, pass.lengths, pass.shape.steps, found);
    }
  }
  return success();
}

FailureOr<RnnCalls> RnnCalls::find(ModuleOp module, const PeakMemory &memory,
                                   ArrayRef<std::string> siblings) {
  FailureOr<RnnCalls> calls = CallFinder(memory).run(module, siblings);
  if (failed(calls))
    return failure();
  FailureOr<CallContexts> contexts = CallContexts::buildAcrossDevices(
      module, SymbolTable::getSymbolName(memory.getContexts().getEntry()));
  LengthArguments lengths;
  if (failed(contexts) || failed(findLengths(*contexts, lengths)))
    return failure();
  for (auto [argument, steps] : lengths)
    if (argument.getOwner() == contexts->getEntryBlock())
      calls->lengthArguments.emplace_back(argument.getArgNumber(), steps);
  return calls;
}

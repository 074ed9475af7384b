//===- CopySchedule.cpp - When host copies start and end ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/CopySchedule.h"

#include "Conversion/Emitters.h"
#include "Conversion/Geometry.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isUpdate(Operation *op) {
  return isStableHLOOp(op, "dynamic_update_slice");
}

/// Returns what a slice reads, or an update writes.
static Value getPart(Operation *op) {
  return isUpdate(op) ? op->getOperand(1) : op->getResult(0);
}

static ValueRange getStarts(Operation *op) {
  return op->getOperands().drop_front(isUpdate(op) ? 2 : 1);
}

/// Whether `op` is a slice or an update whose elements lie in a row.
static bool hasContiguousPart(Operation *op) {
  if (isStableHLOOp(op, "slice")) {
    if (llvm::any_of(getDims(op, "strides"),
                     [](int64_t stride) { return stride != 1; }))
      return false;
  } else if (!isUpdate(op) && !isStableHLOOp(op, "dynamic_slice")) {
    return false;
  }
  Shape inner = getShape(getPart(op)).drop_while([](int64_t extent) {
    return extent == 1;
  });
  if (!inner.empty())
    inner = inner.drop_front();
  return inner == getShape(op->getOperand(0)).take_back(inner.size()) &&
         llvm::all_of(getStarts(op), [](Value start) {
           return isa<IntegerType>(getElementType(start));
         });
}

Value ebb::emitPartOffset(KernelBuilder &b, Operation *part) {
  Value whole = part->getOperand(0), offset = b.getIndex(0);
  for (auto [dim, extent, size, stride] :
       llvm::enumerate(getShape(whole), getShape(getPart(part)),
                       getStrides(getShape(whole)))) {
    // Reading an index of a GPU makes the host wait.
    if (extent == size)
      continue;
    Value start =
        isStableHLOOp(part, "slice")
            ? b.getIndex(getDims(part, "start_indices")[dim])
            : b.clamp(b.readIndex(getStarts(part)[dim]), extent - size);
    offset = b.add(offset, b.multiply(start, stride));
  }
  return b.multiply(
      offset, getByteSize(RankedTensorType::get({}, getElementType(whole))));
}

/// Returns the operand whose bytes `result` has, in the same order, or null.
static Value getSameBytes(OpResult result) {
  Operation *op = result.getOwner();
  if (getTraits(op).kind == OpKind::Barrier)
    return getForwardedValue(result);
  // JAX gives a slice its leading dimension by a broadcast.
  bool keepsOrder = isStableHLOOp(op, "reshape") ||
                    (isStableHLOOp(op, "broadcast_in_dim") &&
                     llvm::is_sorted(getDims(op, "broadcast_dimensions")));
  return keepsOrder && getByteSize(op->getOperand(0).getType()) ==
                           getByteSize(result.getType())
             ? op->getOperand(0)
             : Value();
}

std::optional<InstructionId>
CopySchedule::findSoleSource(OpOperand &use) const {
  for (auto result = dyn_cast<OpResult>(use.get());
       result && result.hasOneUse() && result.getParentBlock() == graph.block;
       result = dyn_cast_if_present<OpResult>(getSameBytes(result)))
    if (assignment.getOwnPlace(result))
      return ids.contains(result.getOwner())
                 ? std::optional(ids.at(result.getOwner()))
                 : std::nullopt;
  return std::nullopt;
}

CopySchedule::Places CopySchedule::getReads(InstructionId id) const {
  const Instruction &instruction = getInstruction(id);
  Places places;
  if (getTraits(instruction.root).kind == OpKind::Barrier)
    return places;
  for (solver::Input input : instruction.inputs)
    if (auto place = assignment.getOwnPlace(graph.buffers[input.value].value))
      places.push_back(*place);
  // A copy into a stack reads the indices of its update.
  if (const HostCopy *copy = findCopy(instruction.root); copy && copy->to.part)
    places.append(getReads(ids.at(copy->to.part)));
  return places;
}

CopySchedule::Places CopySchedule::getWrites(InstructionId id) const {
  const Instruction &instruction = getInstruction(id);
  const Launch &launch = assignment.getLaunch(instruction.root);
  Places places;
  if (isIdle(instruction.root) || isReadInPlace(instruction.root))
    return places;
  for (const Copy &copy : launch.copies)
    places.push_back(copy.to);
  if (const HostCopy *copy = findCopy(instruction.root)) {
    places.push_back(copy->to.place);
    return places;
  }
  for (BufferId result : instruction.results)
    if (auto place = assignment.getOwnPlace(graph.buffers[result].value))
      places.push_back(*place);
  for (std::optional<PlaceId> place : {launch.workspace, launch.hostWorkspace})
    if (place)
      places.push_back(*place);
  if (Value overwritten = OpModel::get(instruction.root)
                              .getOverwrittenOperand(instruction.root))
    if (auto place = assignment.findPlace(overwritten))
      places.push_back(*place);
  return places;
}

bool CopySchedule::overlaps(ArrayRef<PlaceId> places, PlaceId other) const {
  return llvm::any_of(places, [&](PlaceId place) {
    return assignment.getPlace(place).overlaps(assignment.getPlace(other));
  });
}

void CopySchedule::addCopy(Operation *root) {
  HostCopy copy;
  copy.from.place = *assignment.getLaunch(root).operands.front();
  copy.to.place = *assignment.getOwnPlace(root->getResult(0));
  copy.bytes = getByteSize(root->getResult(0).getType());
  MemorySpace space = assignment.getPlace(copy.to.place).space;
  copy.isToHost = space == MemorySpace::Host;
  // Within one space it is a kernel like any other.
  if (copy.bytes == 0)
    idle.insert(root);
  else if (assignment.getPlace(copy.from.place).space != space)
    copies[root] = copy;
}

void CopySchedule::writeInPlace(InstructionId update) {
  Operation *root = graph.instructions[update].root;
  if (!isUpdate(root) || !hasContiguousPart(root) ||
      !assignment.getLaunch(root).copies.empty())
    return;
  std::optional<InstructionId> source = findSoleSource(root->getOpOperand(1));
  auto copy =
      source ? copies.find(graph.instructions[*source].root) : copies.end();
  PlaceId stack = *assignment.getOwnPlace(root->getResult(0));
  if (copy == copies.end() || !copy->second.isToHost ||
      assignment.getPlace(stack).space != MemorySpace::Host)
    return;
  // The stack and the indices must be there when the copy starts, and nothing
  // may look at the stack from then on.
  for (solver::Input input : graph.instructions[update].inputs)
    if (graph.buffers[input.value].isComputed() &&
        graph.buffers[input.value].producer > *source)
      return;
  for (InstructionId id : llvm::seq(*source, update))
    if (overlaps(getReads(id), stack) || overlaps(getWrites(id), stack))
      return;
  copy->second.to = {stack, root};
  idle.insert(root);
}

SmallVector<Operation *> CopySchedule::findFetches(Value value) const {
  SmallVector<Operation *> fetches;
  SmallVector<Value> worklist = {value};
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      if (const HostCopy *copy = findCopy(user); copy && !copy->isToHost) {
        fetches.push_back(user);
        continue;
      }
      unsigned index = use.getOperandNumber();
      if (user->getBlock() != graph.block || index >= user->getNumResults() ||
          getSameBytes(user->getOpResult(index)) != use.get() ||
          assignment.findPlace(user->getResult(index)) !=
              assignment.getOwnPlace(value))
        return {};
      worklist.push_back(user->getResult(index));
    }
  }
  return fetches;
}

void CopySchedule::readInPlace(InstructionId slice) {
  Operation *root = graph.instructions[slice].root;
  if (isUpdate(root) || !hasContiguousPart(root))
    return;
  std::optional<PlaceId> stack = assignment.findPlace(root->getOperand(0));
  SmallVector<Operation *> fetches = findFetches(root->getResult(0));
  if (!stack || fetches.empty())
    return;
  InstructionId last = slice;
  for (Operation *fetch : fetches)
    last = std::max(last, ids.at(fetch));
  for (InstructionId id : llvm::seq(slice + 1, last + 1))
    if (overlaps(getWrites(id), *stack))
      return;
  for (Operation *fetch : fetches)
    copies[fetch].from = {*stack, root};
  slices.insert(root);
}

void CopySchedule::findWaiters() {
  SmallVector<InstructionId> running;
  for (InstructionId id = 0; id <= graph.instructions.size(); ++id) {
    const Instruction &instruction = getInstruction(id);
    Places reads = getReads(id), writes = getWrites(id);
    llvm::erase_if(running, [&](InstructionId started) {
      HostCopy &copy = copies[graph.instructions[started].root];
      auto isResult = [&](solver::Input input) {
        return input.value == graph.instructions[started].results.front();
      };
      if (&instruction == &graph.exit ||
          llvm::any_of(instruction.inputs, isResult) ||
          overlaps(reads, copy.to.place) || overlaps(writes, copy.to.place) ||
          overlaps(writes, copy.from.place))
        copy.waiter = instruction.root;
      return copy.waiter != nullptr;
    });
    if (copies.contains(instruction.root))
      running.push_back(id);
  }
}

CopySchedule::CopySchedule(const InstructionGraph &graph,
                           const BufferAssignment &assignment)
    : graph(graph), assignment(assignment) {
  for (auto [id, instruction] : llvm::enumerate(graph.instructions)) {
    ids[instruction.root] = id;
    if (getDestinationSpace(instruction.root) &&
        isRunnableCustomCall(instruction.root))
      addCopy(instruction.root);
  }
  if (copies.empty())
    return;
  // A read depends on when its stack is written, so the writes come first.
  for (InstructionId id = 0; id < graph.instructions.size(); ++id)
    writeInPlace(id);
  for (InstructionId id = 0; id < graph.instructions.size(); ++id)
    readInPlace(id);
  findWaiters();
}

const HostCopy *CopySchedule::findCopy(Operation *root) const {
  auto found = copies.find(root);
  return found == copies.end() ? nullptr : &found->second;
}

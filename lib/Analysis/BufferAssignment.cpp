//===- BufferAssignment.cpp - Where each buffer lies ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/BufferAssignment.h"

#include "Analysis/PeakMemory.h"
#include "Analysis/ResultStorage.h"
#include "Model/Attributes.h"
#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Solver/Offsets.h"
#include "llvm/ADT/MapVector.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

static int64_t getSize(Value value) { return getByteSize(value.getType()); }

/// A size is a multiple of its element's, so this suits any element, and
/// buffers of like alignment need no padding between them.
static int64_t getAlignment(int64_t size) {
  return size == 0 ? 1 : llvm::MinAlign(size, solver::kMaxAlignment);
}

/// Follows forwarding and views back. With `wholeOnly`, it stops at a view of a
/// part of a tensor.
static Value stripViews(Value value, bool wholeOnly) {
  while (true) {
    value = stripForwarding(value);
    Operation *op = value.getDefiningOp();
    if (!op || getTraits(op).kind != OpKind::View || op->getNumOperands() == 0)
      return value;
    if (wholeOnly && OpModel::get(op).readsPart(op) &&
        getSize(op->getOperand(0)) != getSize(value))
      return value;
    value = op->getOperand(0);
  }
}

static bool isUndefined(Value value) {
  Operation *op = stripViews(value, /*wholeOnly=*/false).getDefiningOp();
  return op && getTraits(op).kind == OpKind::Placeholder;
}

bool Place::overlaps(const Place &other) const {
  return std::tie(base, owner, index, space) ==
             std::tie(other.base, other.owner, other.index, other.space) &&
         std::max(offset, other.offset) <
             std::min(offset + size, other.offset + other.size);
}

/// Places the buffers of one computation, and those of its regions.
class BufferAssignment::FrameBuilder {
public:
  FrameBuilder(BufferAssignment &result, const PeakMemory &memory, Block *block)
      : result(result), memory(memory), block(block),
        graph(memory.getSchedule(block).graph),
        lastSteps(graph.buffers.size()) {
    for (solver::Lifetime lifetime :
         memory.getSchedule(block).measurement.lifetimes)
      lastSteps[lifetime.value] = lifetime.last;
  }

  void run();

private:
  PlaceId allocate(MemorySpace space, int64_t size, int64_t alignment);
  PlaceId allocate(MemorySpace space, int64_t size) {
    return allocate(space, size, getAlignment(size));
  }
  /// Allocates room for the elements of `value`, in its own space.
  PlaceId allocateFor(Value value) {
    return allocate(result.spaces.get(value), getSize(value));
  }
  /// Returns the place of `value`, which lies in memory that the caller gives.
  Place getGivenPlace(Place::Base base, size_t index, Value value) const {
    return {base,         block,          static_cast<unsigned>(index),
            /*offset=*/0, getSize(value), result.spaces.get(value)};
  }
  void placeArguments();
  void visit(const Instruction &instruction);
  void placeResults(const Instruction &instruction, Launch &launch);
  /// Returns the input that the result `id` can be written over, and takes it
  /// out of `dying`.
  std::optional<PlaceId> takeInput(BufferId id, SmallVector<BufferId> &dying);
  /// Returns a frame that suits each callee of `instruction`, after `scratch`.
  Frame getSharedFrame(const Instruction &instruction, MemorySpace space,
                       int64_t scratch);
  void visitExit();
  /// Whether the ops that run the block give it the memory for its results.
  bool writesToCaller() const;
  /// Adds parallel copies in an order in which none overwrites another's
  /// source.
  void addCopies(SmallVector<Copy> pending, Launch &launch);
  void layOut(MemorySpace space);

  BufferAssignment &result;
  const PeakMemory &memory;
  Block *block;
  const InstructionGraph &graph;
  /// An instruction's number; the exit comes after all.
  size_t step = 0;
  /// For each computed buffer, the last step at which it is alive.
  std::vector<size_t> lastSteps;
  llvm::MapVector<PlaceId, solver::Allocation> allocations;
  /// The places that have become the caller's.
  DenseSet<PlaceId> returned;
  /// By memory space; parallel to the results, if `writesToCaller`.
  std::vector<solver::SpareBuffer> spares[2];
};

PlaceId BufferAssignment::FrameBuilder::allocate(MemorySpace space,
                                                 int64_t size,
                                                 int64_t alignment) {
  PlaceId id = result.addPlace({Place::Base::Frame, block, 0, 0, size, space});
  allocations[id] = {size, alignment, step, step};
  return id;
}

void BufferAssignment::FrameBuilder::placeArguments() {
  Operation *parent = block->getParentOp();
  if (auto carries = OpModel::get(parent).getCarries(parent);
      carries && carries->body == block)
    for (auto [index, carry] : llvm::enumerate(carries->arguments))
      if (isa<TensorType, TupleType>(carry.getType()))
        result.placeIds[carry] =
            result.addPlace(getGivenPlace(Place::Base::Result, index, carry));
  for (BlockArgument argument : block->getArguments())
    if (isa<TensorType, TupleType>(argument.getType()) &&
        !result.placeIds.contains(argument))
      result.placeIds[argument] = result.addPlace(getGivenPlace(
          Place::Base::Argument, argument.getArgNumber(), argument));
}

std::optional<PlaceId>
BufferAssignment::FrameBuilder::takeInput(BufferId id,
                                          SmallVector<BufferId> &dying) {
  const Buffer &buffer = graph.buffers[id];
  OpOperand *updated = getInPlaceOperand(cast<OpResult>(buffer.value));
  Value wanted =
      updated ? stripViews(updated->get(), /*wholeOnly=*/true) : Value();
  auto *found = llvm::find_if(dying, [&](BufferId input) {
    const Buffer &old = graph.buffers[input];
    return old.size == buffer.size && old.space == buffer.space &&
           (!wanted || old.value == wanted);
  });
  if (found == dying.end())
    return std::nullopt;
  Value value = graph.buffers[*found].value;
  dying.erase(found);
  return result.getOwnPlace(value);
}

void BufferAssignment::FrameBuilder::placeResults(
    const Instruction &instruction, Launch &launch) {
  SmallVector<BufferId> dying;
  for (solver::Input input : instruction.inputs)
    if (input.reusable && lastSteps[input.value] == step &&
        graph.buffers[input.value].storage == Buffer::Storage::Temporary)
      dying.push_back(input.value);

  SmallVector<Copy> copies;
  for (BufferId id : instruction.results) {
    const Buffer &buffer = graph.buffers[id];
    if (!isa<TensorType, TupleType>(buffer.value.getType()))
      continue;
    std::optional<PlaceId> place;
    if (buffer.storage == Buffer::Storage::Borrowed)
      place = result.getOwnPlace(buffer.donor);
    else if (llvm::is_contained(instruction.inPlace, id))
      place = takeInput(id, dying);
    if (!place)
      place = allocate(buffer.space, buffer.size);
    if (auto *found = allocations.find(*place); found != allocations.end())
      found->second.last = lastSteps[id];
    result.placeIds[buffer.value] = *place;
    if (OpOperand *updated = getInPlaceOperand(cast<OpResult>(buffer.value)))
      copies.push_back({updated->get(), *place, std::nullopt});
  }
  addCopies(std::move(copies), launch);
}

void BufferAssignment::FrameBuilder::addCopies(SmallVector<Copy> pending,
                                               Launch &launch) {
  llvm::erase_if(pending, [&](const Copy &copy) {
    return result.findPlace(copy.value) == copy.to ||
           getSize(copy.value) == 0 || isUndefined(copy.value);
  });
  auto getSource = [&](const Copy &copy) {
    return result.getOwnPlace(stripViews(copy.value, /*wholeOnly=*/false));
  };
  DenseMap<PlaceId, unsigned> numReaders;
  for (const Copy &copy : pending)
    if (std::optional<PlaceId> source = getSource(copy))
      ++numReaders[*source];
  auto emit = [&](const Copy &copy) {
    launch.copies.push_back(copy);
    if (std::optional<PlaceId> source = getSource(copy); source && !copy.from)
      --numReaders[*source];
  };

  while (!pending.empty()) {
    SmallVector<Copy> blocked;
    for (const Copy &copy : pending) {
      if (numReaders.lookup(copy.to) == 0)
        emit(copy);
      else
        blocked.push_back(copy);
    }
    // Only cycles are left, such as a swap of two carries.
    if (blocked.size() == pending.size()) {
      Copy &saved = blocked.front();
      PlaceId scratch = allocateFor(saved.value);
      emit({saved.value, scratch, std::nullopt});
      saved.from = scratch;
    }
    pending = std::move(blocked);
  }
}

BufferAssignment::Frame BufferAssignment::FrameBuilder::getSharedFrame(
    const Instruction &instruction, MemorySpace space, int64_t scratch) {
  Frame shared = {scratch, getAlignment(scratch)};
  for (Block *callee : memory.getCalleeUse(graph, instruction).blocks) {
    if (!result.frames.contains(callee))
      FrameBuilder(result, memory, callee).run();
    Frame frame = result.frames.at(callee)[llvm::to_underlying(space)];
    shared.size = std::max(shared.size, scratch + frame.size);
    shared.alignment = std::max(shared.alignment, frame.alignment);
  }
  return shared;
}

void BufferAssignment::FrameBuilder::visit(const Instruction &instruction) {
  Operation *root = instruction.root;
  Launch launch;
  placeResults(instruction, launch);

  // Such ops take addresses, which a scalar constant and a slice do not have.
  Control control = getTraits(root).control;
  if (control == Control::Call || control == Control::Loop ||
      isa<RuntimeCallOpInterface>(root) || !getCustomCallTarget(root).empty()) {
    launch.operands.resize(root->getNumOperands());
    for (OpResult own : root->getResults())
      if (OpOperand *updated = getInPlaceOperand(own))
        launch.operands[updated->getOperandNumber()] = result.getOwnPlace(own);
    for (auto [operand, place] :
         llvm::zip_equal(root->getOperands(), launch.operands)) {
      if (!place)
        place = result.findPlace(operand);
      if (!place && isa<TensorType>(operand.getType())) {
        place = allocateFor(operand);
        addCopies({{operand, *place, std::nullopt}}, launch);
        if (auto call = dyn_cast<RemoteCallOpInterface>(root))
          allocations[*place].last = graph.findWaiter(call) - 1;
      }
    }
  }

  bool hasCallees = control != Control::None && control != Control::Parallel;
  Frame shared =
      getSharedFrame(instruction, MemorySpace::Device, instruction.workspace);
  if (shared.size > 0 || hasCallees)
    launch.workspace =
        allocate(MemorySpace::Device, shared.size, shared.alignment);
  if (hasCallees && result.usesHost()) {
    shared = getSharedFrame(instruction, MemorySpace::Host, /*scratch=*/0);
    launch.hostWorkspace =
        allocate(MemorySpace::Host, shared.size, shared.alignment);
  }
  result.launches[root] = std::move(launch);
}

bool BufferAssignment::FrameBuilder::writesToCaller() const {
  ArrayRef<Operation *> sites = memory.getContexts().get(block).sites;
  return !sites.empty() && llvm::all_of(sites, [&](Operation *site) {
    Control control = getTraits(site).control;
    return (control == Control::Call || control == Control::Branch) &&
           llvm::equal(site->getResultTypes(), block->back().getOperandTypes());
  });
}

void BufferAssignment::FrameBuilder::visitExit() {
  Operation *exit = graph.exit.root;
  bool isEntry = block == memory.getContexts().getEntryBlock();
  bool toCaller = writesToCaller();
  SmallVector<Value> donors = findResultDonors(block, memory.getContexts());
  if (toCaller)
    for (auto &inSpace : spares)
      inSpace.resize(exit->getNumOperands());

  Launch launch;
  SmallVector<Copy> copies;
  DenseSet<PlaceId> used;
  for (auto [index, value] : llvm::enumerate(exit->getOperands())) {
    std::optional<PlaceId> &place = launch.operands.emplace_back();
    if (!isa<TensorType>(value.getType()))
      continue;
    int64_t size = getSize(value);
    place = result.findPlace(value);
    bool isOwn = place && allocations.contains(*place) && !donors[index] &&
                 used.insert(*place).second;
    if (donors[index]) {
      place = result.getOwnPlace(donors[index]);
    } else if (toCaller) {
      Operation *site = memory.getContexts().get(block).sites.front();
      Place slot =
          getGivenPlace(Place::Base::Result, index, site->getResult(index));
      spares[llvm::to_underlying(slot.space)][index] = {
          size, getAlignment(size), isOwn ? allocations[*place].first : step};
      if (isOwn) {
        result.places[*place] = slot;
        returned.insert(*place);
      } else {
        place = result.addPlace(slot);
      }
    } else if (!isEntry) {
      continue;
    } else if (!isOwn) {
      place = allocateFor(value);
    }
    copies.push_back({value, *place, std::nullopt});
  }
  addCopies(std::move(copies), launch);
  result.launches[exit] = std::move(launch);
}

void BufferAssignment::FrameBuilder::layOut(MemorySpace space) {
  SmallVector<Place *> inSpace;
  SmallVector<solver::Allocation> wanted;
  for (auto [id, allocation] : allocations) {
    if (returned.contains(id) || result.places[id].space != space)
      continue;
    inSpace.push_back(&result.places[id]);
    wanted.push_back(allocation);
  }
  solver::Layout layout =
      solver::assignOffsets(wanted, spares[llvm::to_underlying(space)]);
  for (auto [place, position] : llvm::zip_equal(inSpace, layout.positions)) {
    place->base = position.spare ? Place::Base::Result : Place::Base::Frame;
    place->index = position.spare.value_or(0);
    place->offset = position.offset;
  }
  result.frames[block][llvm::to_underlying(space)] = {layout.size,
                                                      layout.alignment};
}

void BufferAssignment::FrameBuilder::run() {
  for (const Buffer &buffer : graph.buffers)
    if (buffer.storage == Buffer::Storage::Constant)
      result.placeIds[buffer.value] =
          result.constants.at(getAllAttributes(buffer.value.getDefiningOp()));

  placeArguments();
  for (; step < graph.instructions.size(); ++step)
    visit(graph.instructions[step]);
  visitExit();
  layOut(MemorySpace::Device);
  layOut(MemorySpace::Host);
}

PlaceId BufferAssignment::addPlace(Place place) {
  places.push_back(place);
  return places.size() - 1;
}

void BufferAssignment::placeResidents(const PeakMemory &memory) {
  FunctionOpInterface entry = memory.getContexts().getEntry();
  std::multimap<int64_t, Value, std::greater<>> byAlignment;
  for (Value argument : entry.getArguments())
    byAlignment.emplace(getAlignment(getSize(argument)), argument);
  for (Value constant : memory.getConstants())
    byAlignment.emplace(getAlignment(getSize(constant)), constant);
  for (Value value : llvm::make_second_range(byAlignment)) {
    if (!isa<TensorType, TupleType>(value.getType()))
      continue;
    Operation *constant = value.getDefiningOp();
    MemorySpace space = constant ? MemorySpace::Device : spaces.get(value);
    int64_t &end = arenas[llvm::to_underlying(space)].entryFrameOffset;
    PlaceId id =
        addPlace({Place::Base::Arena, nullptr, 0, end, getSize(value), space});
    placeIds[value] = id;
    if (constant)
      constants[getAllAttributes(constant)] = id;
    end = std::min(end + getSize(value), kMaxBytes);
  }
}

BufferAssignment::BufferAssignment(const PeakMemory &memory)
    : spaces(memory.getContexts()) {
  placeResidents(memory);
  // A region is placed from its op, once all that it captures has a place.
  const CallContexts &contexts = memory.getContexts();
  for (const Computation &computation : contexts.getComputations())
    if (computation.sequential && computation.isFunction())
      FrameBuilder(*this, memory, computation.block).run();
  for (auto [arena, frame] :
       llvm::zip_equal(arenas, frames.at(contexts.getEntryBlock()))) {
    arena.entryFrameOffset =
        llvm::alignTo(arena.entryFrameOffset, frame.alignment);
    arena.size = arena.entryFrameOffset + frame.size;
  }
}

std::optional<PlaceId> BufferAssignment::getOwnPlace(Value value) const {
  auto found = placeIds.find(value);
  return found == placeIds.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PlaceId> BufferAssignment::findPlace(Value value) const {
  return getOwnPlace(stripViews(value, /*wholeOnly=*/true));
}

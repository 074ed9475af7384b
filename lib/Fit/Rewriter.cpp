//===- Rewriter.cpp - Writes a module that follows a plan -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Rewriter.h"

#include "Fit/Stages.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// Copies ops, and hands the planned blocks within them to a `BlockWriter`.
class ModuleWriter {
public:
  ModuleWriter(const PeakMemory &memory, const ModulePlan &plan,
               bool cloneFusedOps);

  /// `mapping` must cover all that `op` reads.
  Operation *copy(OpBuilder &builder, Operation *op, IRMapping &mapping) const;

  const PeakMemory &memory;
  const ModulePlan &plan;
  bool cloneFusedOps;
  BarrierBuilder barriers;

private:
  DenseSet<Operation *> aroundPlans;
};

/// Writes the steps of one plan into an empty block.
class BlockWriter {
public:
  /// `outside` maps the block's arguments and the values that it captures.
  BlockWriter(const ModuleWriter &module, Block *source, Block *destination,
              const IRMapping &outside);
  void run();

private:
  /// Returns the value that stands for `value` now.
  Value lookup(Value value);
  Operation *copy(Operation *op);
  void writeFused(Operation *op);
  void writeInstruction(const Instruction &instruction);
  /// Returns the barrier's results for the stage's handles.
  ValueRange writeBarrier(const Stage &stage);
  /// Takes note of the results of a barrier that the program had already.
  void passThrough(Operation *barrier, Operation *written);

  const ModuleWriter &module;
  const Schedule &schedule;
  const ModulePlan::Part &part;
  const IRMapping &outside;
  OpBuilder builder;

  /// The latest computation of each value, after the barriers that it passed.
  DenseMap<Value, Value> current;
  /// The same for the copies on the host.
  DenseMap<BufferId, Value> onHost;
  /// The barrier's results for the handles of the step that is being written.
  llvm::SmallDenseMap<Value, Value> handles;
  /// For a result of one of the program's barriers, its new operand and result.
  DenseMap<Value, std::pair<Value, Value>> passed;
  DenseMap<Value, Value> forwarded;
  DenseSet<Value> computed;
  DenseMap<Operation *, Operation *> lastCopies;
};
} // namespace

ModuleWriter::ModuleWriter(const PeakMemory &memory, const ModulePlan &plan,
                           bool cloneFusedOps)
    : memory(memory), plan(plan), cloneFusedOps(cloneFusedOps),
      barriers(memory.getContexts().getEntry()->getParentOp()) {
  for (Block *block : llvm::make_first_range(plan.parts))
    for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
      aroundPlans.insert(op);
}

Operation *ModuleWriter::copy(OpBuilder &builder, Operation *op,
                              IRMapping &mapping) const {
  if (!aroundPlans.contains(op))
    return builder.clone(*op, mapping);
  Operation *result = builder.cloneWithoutRegions(*op, mapping);
  for (auto [region, newRegion] :
       llvm::zip_equal(op->getRegions(), result->getRegions())) {
    for (Block &block : region) {
      Block *newBlock = &newRegion.emplaceBlock();
      for (BlockArgument argument : block.getArguments())
        mapping.map(argument, newBlock->addArgument(argument.getType(),
                                                    argument.getLoc()));
      if (plan.parts.contains(&block)) {
        BlockWriter(*this, &block, newBlock, mapping).run();
        continue;
      }
      OpBuilder inner(op->getContext());
      inner.setInsertionPointToEnd(newBlock);
      for (Operation &nested : block)
        copy(inner, &nested, mapping);
    }
  }
  return result;
}

BlockWriter::BlockWriter(const ModuleWriter &module, Block *source,
                         Block *destination, const IRMapping &outside)
    : module(module), schedule(module.memory.getSchedule(source)),
      part(module.plan.parts.find(source)->second), outside(outside),
      builder(source->getParentOp()->getContext()) {
  builder.setInsertionPointToEnd(destination);
  for (Operation &op : *source)
    for (Value result : op.getResults())
      if (Value earlier = getForwardedValue(result))
        forwarded[result] = earlier;
  for (const Buffer &buffer : schedule.graph.buffers)
    if (buffer.isComputed())
      computed.insert(buffer.value);
}

Value BlockWriter::lookup(Value value) {
  SmallVector<Value> chain;
  while (!handles.contains(value) && forwarded.contains(value))
    value = forwarded.at(chain.emplace_back(value));
  if (Value hidden = handles.lookup(value))
    return hidden;

  Value result = current.lookup(value);
  if (!result)
    result = outside.lookupOrNull(value);
  // Constants are written when they are first read.
  if (!result) {
    writeFused(value.getDefiningOp());
    result = current.at(value);
  }
  for (Value link : llvm::reverse(chain))
    if (auto [operand, after] = passed.lookup(link); operand == result)
      result = after;
  return result;
}

Operation *BlockWriter::copy(Operation *op) {
  IRMapping mapping;
  for (Value value : getReadValues(op))
    mapping.map(value, lookup(value));
  Operation *result = module.copy(builder, op, mapping);
  for (auto [from, to] :
       llvm::zip_equal(op->getResults(), result->getResults()))
    current[from] = to;
  if (std::exchange(lastCopies[op], result) && op->getNumOperands() > 0)
    result->setDiscardableAttr(EbbDialect::kRecomputedAttrName,
                               builder.getUnitAttr());
  return result;
}

void BlockWriter::writeFused(Operation *op) {
  // Bufferization would put all that share an empty tensor in one buffer, and
  // keep that from the first of them to the last.
  Operation *last = lastCopies.lookup(op);
  bool canShare =
      last && (!module.cloneFusedOps ||
               (getTraits(op).kind != OpKind::Placeholder &&
                llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
                  return lookup(operand.get()) ==
                         last->getOperand(operand.getOperandNumber());
                })));
  if (!canShare)
    copy(op);
}

void BlockWriter::passThrough(Operation *barrier, Operation *written) {
  for (auto [result, operand, after] :
       llvm::zip_equal(barrier->getResults(), written->getOperands(),
                       written->getResults())) {
    Value source = result;
    while (Value earlier = forwarded.lookup(source))
      source = earlier;
    if (computed.contains(source))
      current[source] = after;
    else
      passed[result] = {operand, after};
  }
}

void BlockWriter::writeInstruction(const Instruction &instruction) {
  for (Operation *op : instruction.fused)
    if (!handles.contains(op->getResult(0)))
      writeFused(op);
  Operation *written = copy(instruction.root);
  if (getTraits(instruction.root).kind == OpKind::Barrier)
    passThrough(instruction.root, written);
}

ValueRange BlockWriter::writeBarrier(const Stage &stage) {
  SmallVector<Value> operands;
  for (BufferId buffer : stage.buffers)
    operands.push_back(lookup(schedule.graph.buffers[buffer].value));
  for (BufferId buffer : stage.hostCopies)
    operands.push_back(onHost.at(buffer));
  for (auto [step, value] : stage.handles) {
    // The handle may be fused, and so not written yet.
    for (Operation *op :
         schedule.graph.instructions[part.steps[step].node].fused)
      if (op->getResult(0) == value)
        writeFused(op);
    operands.push_back(lookup(value));
  }
  if (operands.empty())
    return {};

  Operation *root =
      stage.begin == stage.end
          ? schedule.graph.exit.root
          : schedule.graph.instructions[part.steps[stage.begin].node].root;
  Operation *barrier = module.barriers.build(builder, root->getLoc(), operands);
  for (auto [buffer, result] : llvm::zip(stage.buffers, barrier->getResults()))
    current[schedule.graph.buffers[buffer].value] = result;
  for (auto [buffer, result] :
       llvm::zip(stage.hostCopies,
                 barrier->getResults().drop_front(stage.buffers.size())))
    onHost[buffer] = result;
  return barrier->getResults().take_back(stage.handles.size());
}

void BlockWriter::run() {
  for (const Stage &stage :
       cutIntoStages(schedule.graph, *part.problem, part.withCopies,
                     module.memory.getMachine().getHabits())) {
    ValueRange hidden = writeBarrier(stage);
    for (BufferId buffer : stage.fetches) {
      Value value = schedule.graph.buffers[buffer].value;
      current[value] = buildCopy(builder, value.getLoc(), onHost.at(buffer),
                                 MemorySpace::Device);
    }
    size_t next = 0;
    const auto *store = stage.stores.begin();
    for (size_t step = stage.begin; step < stage.end; ++step) {
      for (; next < hidden.size() && stage.handles[next].first == step; ++next)
        handles[stage.handles[next].second] = hidden[next];
      writeInstruction(schedule.graph.instructions[part.steps[step].node]);
      handles.clear();
      for (; store != stage.stores.end() && store->first == step; ++store) {
        Value value = schedule.graph.buffers[store->second].value;
        onHost[store->second] = buildCopy(builder, value.getLoc(),
                                          lookup(value), MemorySpace::Host);
      }
    }
  }
  writeInstruction(schedule.graph.exit);
}

OwningOpRef<ModuleOp> ebb::applyPlan(const PeakMemory &memory,
                                     const ModulePlan &plan,
                                     bool cloneFusedOps) {
  Operation *module = memory.getContexts().getEntry()->getParentOp();
  OpBuilder builder(module->getContext());
  IRMapping mapping;
  return cast<ModuleOp>(
      ModuleWriter(memory, plan, cloneFusedOps).copy(builder, module, mapping));
}

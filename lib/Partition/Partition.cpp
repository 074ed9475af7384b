//===- Partition.cpp - Gives a module one device's shapes -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/Partition.h"

#include "Analysis/Describe.h"
#include "Analysis/MemorySpaces.h"
#include "Model/Attributes.h"
#include "Model/CustomCalls.h"
#include "Model/Sharding.h"
#include "Model/StableHLOModel.h"
#include "Model/UserMarks.h"
#include "Partition/ProductCut.h"
#include "Partition/ShardWriter.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
class Partitioner {
public:
  Partitioner(FunctionOpInterface entry, const Mesh &mesh)
      : entry(entry), mesh(mesh), annotations(mesh) {}

  /// Returns the op that keeps the function from being partitioned, or null.
  Operation *analyze(const CallContexts &contexts);
  void write();

private:
  /// Returns an op within `op` that must be left to XLA, or null. A region
  /// around it is manual for `numManual` devices.
  Operation *findGlobalOp(Operation *op, int64_t numManual);
  /// Whether the owner of `use` takes each device's shard with no collective.
  bool readsAsItLies(OpOperand &use) const;
  /// Returns an op at which a value on the host would have to be resharded.
  Operation *findMovedHostValue(const MemorySpaces &spaces) const;
  void writeRun(ArrayRef<Operation *> run, Operation *end, bool isFirst);
  Sharding getAtEdge(Value value) const {
    return mesh.keepWholeAxes(annotations.get(value));
  }
  void keepGlobal(Operation *op);
  void writeSignature();

  FunctionOpInterface entry;
  const Mesh &mesh;
  Annotations annotations;
  ShardedOps shardedOps;
  DenseSet<Operation *> globalOps;
  /// The result of a region that stands for each value which has left one.
  DenseMap<Value, Value> leftValues;
};
} // namespace

//===----------------------------------------------------------------------===//
// What is left to XLA
//===----------------------------------------------------------------------===//

/// Whether XLA would run `op` on shards as the op itself says.
static bool isPlain(Operation *op) {
  OpTraits traits = getTraits(op);
  if (!isStableHLO(op) || traits.control == Control::Call ||
      traits.control == Control::Opaque)
    return false;
  if (isStableHLOOp(op, "custom_call"))
    return isKnownFunction(getCustomCallTarget(op)) || getDestinationSpace(op);
  // These bits depend on how the op is partitioned.
  if (isStableHLOOp(op, "rng_bit_generator") ||
      (traits.mobility == Mobility::Effect && !isCollective(op)))
    return false;
  Attribute sharding = op->removeDiscardableAttr(kShardingAttrName);
  bool hasOthers = !hasOnlyLabels(op);
  if (sharding)
    op->setDiscardableAttr(kShardingAttrName, sharding);
  return !hasOthers;
}

Operation *Partitioner::findGlobalOp(Operation *op, int64_t numManual) {
  SmallVector<Value> values = getRuleOperands(op);
  llvm::append_range(values, op->getResults());
  if (!llvm::all_of(values, hasStaticShape))
    return op;
  if (isReshard(op))
    return nullptr;
  if (isManualRegion(op))
    numManual *= countShards(annotations.getManualAxes(op));
  else if (numManual < mesh.getNumDevices() && !isPlain(op))
    return op;

  OpTraits traits = getTraits(op);
  if (isManualRegion(op) || traits.kind == OpKind::Barrier ||
      traits.control == Control::Loop || traits.control == Control::Branch) {
    for (Region &region : op->getRegions())
      for (Operation &inner : llvm::drop_end(region.front()))
        if (Operation *found = findGlobalOp(&inner, numManual))
          return found;
    return nullptr;
  }
  ShardedOp sharded(op, llvm::map_to_vector(values, [&](Value value) {
                      return annotations.get(value);
                    }));
  if (op->getNumOperands() > 0 &&
      sharded.getUncutBytes() > annotations.getLargestShard())
    return op;
  // Within a manual region, values differ along axes that no sharding names.
  if (numManual == 1)
    markCut(op, sharded, mesh);
  shardedOps.try_emplace(op, std::move(sharded));
  return nullptr;
}

bool Partitioner::readsAsItLies(OpOperand &use) const {
  Operation *op = use.getOwner();
  unsigned index = use.getOperandNumber();
  Sharding wanted;
  if (auto found = shardedOps.find(op); found != shardedOps.end())
    wanted = found->second.getOperandSharding(index);
  else if (op == &entry->getRegion(0).front().back() || isManualRegion(op))
    wanted = mesh.keepWholeAxes(annotations.get(use));
  else if (op != &op->getBlock()->back())
    wanted = annotations.get(op->getResult(index));
  else if (isManualRegion(op->getParentOp()))
    wanted = annotations.getReturned(op->getParentOp(), index);
  else
    wanted = annotations.get(op->getParentOp()->getResult(index));
  return wanted == annotations.get(use.get());
}

Operation *Partitioner::findMovedHostValue(const MemorySpaces &spaces) const {
  auto isOnHost = [&](Value value) {
    return spaces.get(value) == MemorySpace::Host;
  };
  Operation *found = nullptr;
  entry->walk([&](Operation *op) {
    bool isGlobal =
        globalOps.contains(entry->getRegion(0).findAncestorOpInRegion(*op));
    for (OpOperand &use : op->getOpOperands())
      if (isOnHost(use.get()) && (isGlobal || !readsAsItLies(use)))
        found = op;
    auto sharded = shardedOps.find(op);
    for (OpResult result : op->getResults())
      if (isOnHost(result) &&
          (isGlobal || (sharded != shardedOps.end() &&
                        sharded->second
                                .getReshard(getRuleOperands(op).size() +
                                            result.getResultNumber())
                                .countGathers() != 0U)))
        found = op;
  });
  return found;
}

/// With explicit axes JAX restates each sharding, which would hide constants.
/// And at a call, Shardy may reshard a whole stack of which one slice is read.
static void simplifyReshard(Operation *op, const Annotations &annotations) {
  Value source = op->getOperand(0), result = op->getResult(0);
  bool isRestated = annotations.get(source) == annotations.get(result);
  if (!isRestated && result.use_empty())
    return;
  result.replaceUsesWithIf(source, [&](OpOperand &use) {
    return isRestated || isStableHLOOp(use.getOwner(), "dynamic_slice");
  });
  if (result.use_empty())
    op->erase();
}

Operation *Partitioner::analyze(const CallContexts &contexts) {
  if (Operation *op = annotations.read(entry))
    return op;
  if (Value value = annotations.findUnevenValue())
    return value.getDefiningOp() ? value.getDefiningOp()
                                 : value.getParentBlock()->getParentOp();
  entry->walk([&](Operation *op) {
    if (isReshard(op))
      simplifyReshard(op, annotations);
  });

  for (Operation &op : llvm::drop_end(entry.front())) {
    Operation *found = findGlobalOp(&op, /*numManual=*/1);
    if (!found)
      continue;
    // The values within such an op would keep their global shapes.
    if (Control control = getTraits(&op).control;
        !isManualRegion(&op) && control != Control::None &&
        control != Control::Parallel && !isStableHLOOp(&op, "custom_call"))
      return found;
    globalOps.insert(&op);
  }
  MemorySpaces spaces(contexts);
  return spaces.usesHost() ? findMovedHostValue(spaces) : nullptr;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

/// The annotations have been read, and would be wrong on shards.
static void removeAnnotations(Operation *root) {
  root->walk([&](Operation *op) {
    // That of a callback says which devices run it.
    if (!isStableHLOOp(op, "custom_call") ||
        getTraits(op).mobility != Mobility::Effect)
      op->removeDiscardableAttr(kShardingAttrName);
  });
}

void Partitioner::writeRun(ArrayRef<Operation *> run, Operation *end,
                           bool isFirst) {
  Block &block = entry.front();
  Location loc = run.empty() ? entry.getLoc() : run.front()->getLoc();
  DenseSet<Operation *> inRun(run.begin(), run.end());
  bool isLast = end == &block.back();

  // All arguments enter at once, so that each counts as its shard.
  llvm::SetVector<Value> inputs;
  if (isFirst)
    inputs.insert_range(
        llvm::make_filter_range(block.getArguments(), hasStaticShape));
  SmallVector<Value> defined(inputs.begin(), inputs.end());
  auto addInput = [&](Value value) {
    if (hasStaticShape(value) && !inRun.contains(value.getDefiningOp()))
      inputs.insert(value);
  };
  for (Operation *op : run) {
    removeAnnotations(op);
    llvm::for_each(getRuleOperands(op), addInput);
    llvm::append_range(defined, op->getResults());
  }
  if (isLast) {
    llvm::for_each(end->getOperands(), addInput);
    inRun.insert(end);
  }

  auto body = std::make_unique<Block>();
  ShardWriter writer(mesh, annotations, shardedOps, body.get());
  SmallVector<Value> operands, returned;
  SmallVector<StringAttr> inShardings, outShardings;
  for (Value input : inputs) {
    Sharding sharding = getAtEdge(input);
    operands.push_back(leftValues.lookup_or(input, input));
    inShardings.push_back(mesh.print(sharding));
    writer.define(input,
                  body->addArgument(getShardType(input.getType(), sharding),
                                    input.getLoc()),
                  sharding);
  }
  for (Operation *op : run)
    writer.write(op);

  SmallVector<Type> types;
  auto addOutput = [&](Value value, const Sharding &sharding) {
    returned.push_back(writer.read(value, sharding, value.getLoc()));
    outShardings.push_back(mesh.print(sharding));
    types.push_back(value.getType());
  };
  llvm::erase_if(defined, [&](Value value) {
    return llvm::all_of(value.getUsers(), [&](Operation *user) {
      // A user without an ancestor here is a copy that has just been written.
      Operation *top = block.findAncestorOpInBlock(*user);
      return !top || inRun.contains(top);
    });
  });
  for (Value value : defined)
    addOutput(value, getAtEdge(value));
  SmallVector<OpOperand *> results;
  for (OpOperand &result : end->getOpOperands()) {
    if (isLast && hasStaticShape(result.get())) {
      addOutput(result.get(), mesh.keepWholeAxes(annotations.get(result)));
      results.push_back(&result);
    }
  }
  if (inputs.empty() && returned.empty() && run.empty())
    return;

  OpBuilder builder(end);
  body->push_back(
      Operation::create(OperationState(loc, "sdy.return", returned, {})));
  Operation *region = mesh.getManualAxes().buildRegion(
      builder, loc, operands, inShardings, types, outShardings);
  region->getRegion(0).push_back(body.release());
  for (auto [value, left] : llvm::zip(defined, region->getResults()))
    leftValues[value] = left;
  for (auto [result, left] :
       llvm::zip_equal(results, region->getResults().take_back(results.size())))
    result->set(left);
}

void Partitioner::keepGlobal(Operation *op) {
  op->walk([&](Operation *inner) {
    for (OpOperand &operand : inner->getOpOperands())
      operand.set(leftValues.lookup_or(operand.get(), operand.get()));
  });
  auto counts = llvm::map_to_vector(op->getResults(), [&](Value result) {
    return countShards(annotations.get(result));
  });
  if (!isManualRegion(op) &&
      llvm::any_of(counts, [](int64_t count) { return count > 1; }))
    op->setDiscardableAttr(EbbDialect::kShardsAttrName,
                           DenseI64ArrayAttr::get(op->getContext(), counts));
}

/// Spells the shardings of the arguments and the results as the regions do,
/// which is without the axes of size 1.
void Partitioner::writeSignature() {
  auto respell = [&](Attribute attribute) -> Attribute {
    SmallVector<StringAttr> texts = getShardings(attribute);
    std::optional<Sharding> sharding =
        texts.empty() ? std::nullopt : mesh.parse(texts.front());
    if (!sharding || sharding->empty() ||
        mesh.keepWholeAxes(*sharding) != *sharding)
      return attribute;
    return parseAttribute(
        ("#sdy.sharding" + mesh.print(*sharding).strref()).str(),
        entry.getContext());
  };
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    if (Attribute old = entry.getArgAttr(index, kShardingAttrName))
      entry.setArgAttr(index, kShardingAttrName, respell(old));
  for (unsigned index : llvm::seq(entry.getNumResults()))
    if (Attribute old = entry.getResultAttr(index, kShardingAttrName))
      entry.setResultAttr(index, kShardingAttrName, respell(old));
}

void Partitioner::write() {
  auto all = llvm::to_vector(llvm::make_pointer_range(entry.front()));
  SmallVector<Operation *> written;
  size_t begin = 0;
  for (auto [position, op] : llvm::enumerate(all)) {
    if (!globalOps.contains(op) && op != all.back())
      continue;
    ArrayRef<Operation *> run = ArrayRef(all).slice(begin, position - begin);
    writeRun(run, op, /*isFirst=*/begin == 0);
    llvm::append_range(written, run);
    if (op != all.back())
      keepGlobal(op);
    begin = position + 1;
  }
  for (Operation *op : llvm::reverse(written))
    op->erase();
  writeSignature();
}

void ebb::partition(const CallContexts &contexts) {
  FunctionOpInterface entry = contexts.getEntry();
  auto module = entry->getParentOfType<ModuleOp>();
  auto refuse = [&](const Twine &reason) {
    module->setDiscardableAttr(kNotPartitionedAttrName,
                               StringAttr::get(module.getContext(), reason));
  };
  std::optional<Mesh> mesh = Mesh::find(module);
  if (!mesh)
    return refuse("its devices are not those of one mesh");
  Partitioner partitioner(entry, *mesh);
  if (Operation *op = partitioner.analyze(contexts))
    return refuse("only XLA can partition " + describe(op));
  partitioner.write();
  module->setDiscardableAttr(EbbDialect::kPartitionedAttrName,
                             UnitAttr::get(module.getContext()));
  markReshardsPure(module);
}

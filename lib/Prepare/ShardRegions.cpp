//===- ShardRegions.cpp - Plans across shard_map regions ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/ShardRegions.h"

#include "Analysis/LoopPairs.h"
#include "Model/Attributes.h"
#include "Model/CustomCalls.h"
#include "Model/Placement.h"
#include "Model/Sharding.h"
#include "Model/StableHLORows.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Marks an op of an open region, and holds the region's `ManualAxes`.
static constexpr StringLiteral kLocalAttrName = "ebb.local";
/// Marks the function, loops and branches that contain an open region. Such a
/// loop must not be rewritten, since its stacks would hold local values. A loop
/// is rewritten only if `hasOnlyLabels`, so this name lacks the `ebb.` prefix.
static constexpr StringLiteral kAroundAttrName = "ebb_around_regions";

namespace {
/// How a global value is cut into shards. It is kept on the views, and on each
/// argument or result of the entry that has taken the type of its shard.
struct Edge {
  ManualAxes axes;
  StringAttr sharding;
  Type globalType;

  static Edge get(Attribute attribute) {
    auto fields = cast<ArrayAttr>(attribute);
    return {fields[0], cast<StringAttr>(fields[1]),
            cast<TypeAttr>(fields[2]).getValue()};
  }
  static Edge get(Operation *view) { return get(view->getAttr(kEdgeAttrName)); }
  Attribute getAttribute() const {
    return ArrayAttr::get(sharding.getContext(), {axes.getAttribute(), sharding,
                                                  TypeAttr::get(globalType)});
  }
};
} // namespace

static bool isEdge(Operation *op, StringRef target) {
  return op && op->hasAttr(kEdgeAttrName) && getCustomCallTarget(op) == target;
}

static bool isEnter(Operation *op) { return isEdge(op, kEnterTarget); }
static bool isExit(Operation *op) { return isEdge(op, kExitTarget); }

static bool isNamed(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name;
}

static Operation *buildOp(OpBuilder &builder, Location loc, StringRef name,
                          ValueRange operands, TypeRange results,
                          ArrayRef<NamedAttribute> attributes = {}) {
  return builder.create(
      OperationState(loc, name, operands, results, attributes));
}

static Value buildEdge(OpBuilder &builder, StringRef target, Value value,
                       Type type, Edge edge) {
  return buildOp(builder, value.getLoc(), "stablehlo.custom_call", value, type,
                 {{"call_target_name", builder.getStringAttr(target)},
                  {kEdgeAttrName, edge.getAttribute()}})
      ->getResult(0);
}

static Value buildExit(OpBuilder &builder, Value shard, Edge edge) {
  return buildEdge(builder, kExitTarget, shard, edge.globalType, edge);
}

/// Changes the type of `value`. Its readers then read the value that `convert`
/// builds for the old type.
static void retype(Value value, Type type, function_ref<Value(Type)> convert) {
  Type before = value.getType();
  value.setType(type);
  Value converted = convert(before);
  value.replaceAllUsesExcept(converted, converted.getDefiningOp());
}

static void updateType(FunctionOpInterface function) {
  Block &body = function.front();
  function.setType(function.cloneTypeWith(body.getArgumentTypes(),
                                          body.back().getOperandTypes()));
}

//===----------------------------------------------------------------------===//
// Opening
//===----------------------------------------------------------------------===//

static bool areStaticTensors(TypeRange types) {
  return llvm::all_of(types, [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape();
  });
}

/// Whether the region can be cut between any two of its ops.
static bool canOpen(Operation *op) {
  if (!isNamed(op, "sdy.manual_computation") || op->hasAttr(kLocalAttrName) ||
      op->getNumRegions() != 1 || !op->getRegion(0).hasOneBlock() ||
      !ManualAxes::get(op) ||
      getShardings(op->getAttr("in_shardings")).size() !=
          op->getNumOperands() ||
      getShardings(op->getAttr("out_shardings")).size() != op->getNumResults())
    return false;
  auto isOurs = [](NamedAttribute attribute) {
    StringRef name = attribute.getName();
    return name.ends_with("_shardings") || name == "manual_axes" ||
           name == EbbDialect::kRecomputedAttrName;
  };
  Block &body = op->getRegion(0).front();
  return llvm::all_of(getAllAttributes(op), isOurs) &&
         body.getNumArguments() == op->getNumOperands() && !body.empty() &&
         body.back().getNumOperands() == op->getNumResults() &&
         areStaticTensors(body.getArgumentTypes()) &&
         llvm::all_of(body, [](Operation &inner) {
           return areStaticTensors(inner.getResultTypes()) &&
                  !isNamed(&inner, "sdy.sharding_group");
         });
}

/// Returns what `global` is in a region: the shard itself, if it has just left
/// another in the same way.
static Value enter(OpBuilder &builder, Value global, Type type, Edge edge) {
  Operation *source = global.getDefiningOp();
  // In a partly manual region, a constraint can still shard the other axes.
  auto addsNothing = [&](Operation *constraint) {
    return !edge.axes.isPartial() ||
           llvm::is_contained(getShardings(constraint->getAttr("sharding")),
                              edge.sharding);
  };
  while (isNamed(source, "sdy.sharding_constraint") && addsNothing(source))
    source = source->getOperand(0).getDefiningOp();
  if (isExit(source) && source->getBlock() == builder.getBlock() &&
      source->getAttr(kEdgeAttrName) == edge.getAttribute() &&
      source->getOperand(0).getType() == type)
    return source->getOperand(0);
  return buildEdge(builder, kEnterTarget, global, type, edge);
}

/// Erases the constraints that only the regions read. Left unused, each would
/// count as an effect.
static void eraseUnusedConstraints(ArrayRef<Value> values) {
  llvm::SetVector<Operation *> unused;
  auto visit = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isNamed(op, "sdy.sharding_constraint") && op->use_empty())
      unused.insert(op);
  };
  llvm::for_each(values, visit);
  while (!unused.empty()) {
    Operation *op = unused.pop_back_val();
    Value operand = op->getOperand(0);
    op->erase();
    visit(operand);
  }
}

static void open(Operation *region) {
  OpBuilder builder(region);
  ManualAxes axes = ManualAxes::get(region);
  Block &body = region->getRegion(0).front();
  SmallVector<Value> operands = region->getOperands();
  for (auto [argument, operand, sharding] :
       llvm::zip_equal(body.getArguments(), operands,
                       getShardings(region->getAttr("in_shardings"))))
    argument.replaceAllUsesWith(enter(builder, operand, argument.getType(),
                                      {axes, sharding, operand.getType()}));
  for (Operation &op : llvm::make_early_inc_range(llvm::drop_end(body))) {
    op.moveBefore(region);
    // A loop may be built anew, from copies of the ops within.
    op.walk([&](Operation *inner) {
      inner->setDiscardableAttr(kLocalAttrName, axes.getAttribute());
    });
  }
  for (auto [result, shard, sharding] :
       llvm::zip_equal(region->getResults(), body.back().getOperands(),
                       getShardings(region->getAttr("out_shardings"))))
    result.replaceAllUsesWith(
        buildExit(builder, shard, {axes, sharding, result.getType()}));

  for (Operation *around = region->getParentOp(); !isa<ModuleOp>(around);
       around = around->getParentOp())
    around->setDiscardableAttr(kAroundAttrName, builder.getUnitAttr());
  region->erase();
  eraseUnusedConstraints(operands);
}

/// Whether the attributes of an argument or a result leave it cut as `view`
/// cuts it.
static bool agrees(DictionaryAttr attributes, Operation *view) {
  SmallVector<StringAttr> declared =
      getShardings(attributes ? attributes.get("sdy.sharding") : nullptr);
  return declared.empty() || declared.front() == Edge::get(view).sharding;
}

/// If only regions of its own block read `value`, and all in the same shards,
/// returns one of their views.
static Operation *getOnlyView(Value value) {
  Operation *first = value.use_empty() ? nullptr : *value.user_begin();
  auto isAlike = [&](Operation *user) {
    return isEnter(user) && user->getBlock() == value.getParentBlock() &&
           user->getAttr(kEdgeAttrName) == first->getAttr(kEdgeAttrName);
  };
  return llvm::all_of(value.getUsers(), isAlike) ? first : nullptr;
}

/// Makes `value` the shard that its views give, and erases them.
static void becomeShard(Value value) {
  for (Operation *view : llvm::to_vector(value.getUsers())) {
    value.setType(view->getResult(0).getType());
    view->getResult(0).replaceAllUsesWith(value);
    view->erase();
  }
}

/// Makes barriers pass the shard of what only regions read, as they did in the
/// plan if the module is a fitted one.
static void passShards(FunctionOpInterface entry) {
  SmallVector<Operation *> barriers;
  entry->walk([&](Operation *op) {
    if (getTraits(op).kind == OpKind::Barrier)
      barriers.push_back(op);
  });
  for (Operation *barrier : llvm::reverse(barriers)) {
    OpBuilder builder(barrier);
    for (auto [operand, result] :
         llvm::zip(barrier->getOpOperands(), barrier->getResults())) {
      if (Operation *view = getOnlyView(result)) {
        operand.set(enter(builder, operand.get(), view->getResult(0).getType(),
                          Edge::get(view)));
        becomeShard(result);
      }
    }
  }
}

/// Gives the type of a shard to each argument that goes straight into regions,
/// and each result that comes straight from one. A donor changes only with its
/// result, so that the two still share a buffer.
static void shardSignature(FunctionOpInterface entry) {
  llvm::SetVector<BlockArgument> arguments;
  for (BlockArgument argument : entry.getArguments())
    if (Operation *view = getOnlyView(argument);
        view && agrees(entry.getArgAttrDict(argument.getArgNumber()), view))
      arguments.insert(argument);
  for (auto [result, donor] :
       llvm::zip(entry.front().back().getOpOperands(), findDonors(entry))) {
    Operation *view = result.get().getDefiningOp();
    unsigned index = result.getOperandNumber();
    if (!isExit(view) || !agrees(entry.getResultAttrDict(index), view) ||
        (donor && !arguments.contains(donor))) {
      arguments.remove(donor);
      continue;
    }
    entry.setResultAttr(index, kEdgeAttrName, view->getAttr(kEdgeAttrName));
    result.set(view->getOperand(0));
  }
  for (BlockArgument argument : arguments) {
    entry.setArgAttr(argument.getArgNumber(), kEdgeAttrName,
                     argument.user_begin()->getAttr(kEdgeAttrName));
    becomeShard(argument);
  }
  updateType(entry);
}

/// Collects the regions of `block` and of the loops and branches within it.
static void findRegions(Block &block, const DenseSet<Operation *> &paired,
                        SmallVector<Operation *> &regions) {
  for (Operation &op : block) {
    Control control = getTraits(&op).control;
    if (canOpen(&op))
      regions.push_back(&op);
    else if ((control == Control::Loop || control == Control::Branch) &&
             !paired.contains(&op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          findRegions(inner, paired, regions);
  }
}

void ebb::openShardRegions(const CallContexts &contexts) {
  FunctionOpInterface entry = contexts.getEntry();
  SmallVector<Operation *> regions;
  findRegions(entry.front(), {}, regions);
  if (regions.empty() || entry->hasAttr(kAroundAttrName))
    return;
  // Rewriting a scan saves more, and can run a region again as a whole.
  DenseSet<Operation *> paired;
  for (const LoopPair &pair :
       findLoopPairs(contexts, [](Operation *) { return true; }))
    paired.insert_range(std::array{pair.forward.op, pair.backward.op});
  regions.clear();
  findRegions(entry.front(), paired, regions);
  llvm::for_each(regions, open);
  passShards(entry);
  shardSignature(entry);
}

//===----------------------------------------------------------------------===//
// Closing
//===----------------------------------------------------------------------===//

static void restoreSignature(FunctionOpInterface entry) {
  Block &body = entry.front();
  OpBuilder builder = OpBuilder::atBlockBegin(&body);
  StringAttr name = builder.getStringAttr(kEdgeAttrName);
  for (BlockArgument argument : body.getArguments()) {
    if (Attribute mark = entry.removeArgAttr(argument.getArgNumber(), name)) {
      Edge edge = Edge::get(mark);
      retype(argument, edge.globalType, [&](Type shard) {
        return buildEdge(builder, kEnterTarget, argument, shard, edge);
      });
    }
  }
  builder.setInsertionPoint(&body.back());
  for (OpOperand &result : body.back().getOpOperands())
    if (Attribute mark =
            entry.removeResultAttr(result.getOperandNumber(), name))
      result.set(buildExit(builder, result.get(), Edge::get(mark)));
  updateType(entry);
}

/// A splat belongs to no region: each region that reads one gets a copy.
static bool isSplat(Operation *op) {
  return op && getTraits(op).kind == OpKind::Splat;
}

/// A scalar crosses an edge as a vector, if the shards are stacked.
static Type getTypeAtEdge(Type shard, Edge edge) {
  auto tensor = cast<RankedTensorType>(shard);
  return tensor.getRank() == cast<ShapedType>(edge.globalType).getRank()
             ? shard
             : tensor.clone({1});
}

static Value reshape(OpBuilder &builder, Value value, Type type) {
  return buildReshape(builder, value.getLoc(), value, type);
}

namespace {
/// Moves a run of local ops, with the views that end it, into a new region.
class RegionWriter {
public:
  RegionWriter(const llvm::SetVector<Operation *> &run, ManualAxes axes,
               Operation *before)
      : run(run), axes(axes), outside(before), inside(before->getContext()) {
    inside.setInsertionPointToEnd(body.get());
  }
  void write();

private:
  void addInput(Value value);
  void addOutputs(Operation *op);
  void replaceOutputs(Operation *region);

  const llvm::SetVector<Operation *> &run;
  ManualAxes axes;
  OpBuilder outside, inside;
  std::unique_ptr<Block> body = std::make_unique<Block>();
  IRMapping mapping;
  SmallVector<Value> operands, returned;
  SmallVector<StringAttr> inShardings;
  llvm::MapVector<Value, Edge> outputs;
};

/// Closes the regions of one block.
class RegionCloser {
public:
  void close(Block &block);

private:
  ManualAxes getAxes(Value value) const;
  /// Returns null for a global op.
  ManualAxes getAxes(Operation *op) const;
  void endRun(Operation *before);

  /// The local ops that have no region yet. The global ops among them read none
  /// of their results, so the region can follow those.
  llvm::SetVector<Operation *> run;
  ManualAxes runAxes;
};
} // namespace

void RegionWriter::addInput(Value value) {
  Operation *source = value.getDefiningOp();
  if (mapping.contains(value))
    return;
  if (isSplat(source)) {
    inside.clone(*source, mapping);
    return;
  }
  Type type = value.getType();
  // What is computed from no shard at all is the same on every device.
  Edge edge =
      isEnter(source)
          ? Edge::get(source)
          : Edge{axes, axes.getReplicated(cast<ShapedType>(type).getRank()),
                 type};
  operands.push_back(isEnter(source) ? source->getOperand(0) : value);
  inShardings.push_back(edge.sharding);
  Value argument = body->addArgument(getTypeAtEdge(type, edge), value.getLoc());
  mapping.map(value, reshape(inside, argument, type));
}

void RegionWriter::addOutputs(Operation *op) {
  for (Value result : op->getResults()) {
    if (llvm::all_of(result.getUsers(), [&](Operation *user) {
          return run.contains(op->getBlock()->findAncestorOpInBlock(*user));
        }))
      continue;
    auto type = cast<RankedTensorType>(result.getType());
    Edge edge = isExit(op) ? Edge::get(op)
                           : Edge{axes, axes.getStacked(type.getRank()),
                                  axes.getStackedType(type)};
    Value shard = mapping.lookup(isExit(op) ? op->getOperand(0) : result);
    returned.push_back(
        reshape(inside, shard, getTypeAtEdge(shard.getType(), edge)));
    outputs.insert({result, edge});
  }
}

void RegionWriter::replaceOutputs(Operation *region) {
  for (auto [output, global] : llvm::zip_equal(outputs, region->getResults())) {
    auto [value, edge] = output;
    value.replaceAllUsesWith(
        isExit(value.getDefiningOp())
            ? global
            : buildEdge(outside, kEnterTarget, global, value.getType(), edge));
  }
}

void RegionWriter::write() {
  for (Operation *op : run) {
    for (Value value : getReadValues(op))
      addInput(value);
    if (!isExit(op))
      inside.clone(*op, mapping);
    addOutputs(op);
  }
  Location loc = run.front()->getLoc();
  if (operands.empty() && outputs.empty()) {
    // A region learns its mesh from a sharding, so it needs at least one.
    auto type = RankedTensorType::get({}, outside.getI1Type());
    Operation *any = buildOp(outside, loc, "stablehlo.constant", {}, type,
                             {{"value", DenseElementsAttr::get(type, false)}});
    operands.push_back(any->getResult(0));
    inShardings.push_back(axes.getReplicated(0));
    body->addArgument(type, loc);
  }
  buildOp(inside, loc, "sdy.return", returned, {});

  SmallVector<Type> types;
  SmallVector<StringAttr> outShardings;
  for (const Edge &edge : llvm::make_second_range(outputs)) {
    types.push_back(edge.globalType);
    outShardings.push_back(edge.sharding);
  }
  Operation *region = axes.buildRegion(outside, loc, operands, inShardings,
                                       types, outShardings);
  region->getRegion(0).push_back(body.release());
  replaceOutputs(region);
  for (Operation *op : llvm::reverse(run))
    op->erase();
}

ManualAxes RegionCloser::getAxes(Value value) const {
  Operation *op = value.getDefiningOp();
  if (isEnter(op))
    return Edge::get(op).axes;
  return run.contains(op) && !isExit(op) ? runAxes : ManualAxes();
}

ManualAxes RegionCloser::getAxes(Operation *op) const {
  if (isExit(op))
    return Edge::get(op).axes;
  if (op->hasAttr(kAroundAttrName))
    return {};
  ManualAxes axes;
  op->walk([&](Operation *inner) {
    axes = inner->getAttr(kLocalAttrName);
    return axes ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (axes)
    return axes;
  auto read = llvm::map_to_vector(getReadValues(op),
                                  [&](Value value) { return getAxes(value); });
  // A plan's barrier may tie local values to global ones.
  if (getTraits(op).kind == OpKind::Barrier && !llvm::all_equal(read))
    return {};
  auto *local = llvm::find_if(read, [](ManualAxes any) { return bool(any); });
  return local == read.end() ? ManualAxes() : *local;
}

void RegionCloser::endRun(Operation *before) {
  if (!run.empty())
    RegionWriter(run, runAxes, before).write();
  run.clear();
}

/// Makes a global barrier pass the global form of each shard that it reads.
static void passGlobalValues(Operation *barrier) {
  OpBuilder builder(barrier->getContext());
  builder.setInsertionPointAfter(barrier);
  for (OpOperand &operand : barrier->getOpOperands()) {
    Operation *view = operand.get().getDefiningOp();
    if (!isEnter(view))
      continue;
    Edge edge = Edge::get(view);
    operand.set(view->getOperand(0));
    Value result = barrier->getResult(operand.getOperandNumber());
    retype(result, edge.globalType, [&](Type shard) {
      return buildEdge(builder, kEnterTarget, result, shard, edge);
    });
  }
}

void RegionCloser::close(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (isSplat(op))
      continue;
    if (ManualAxes axes = getAxes(op)) {
      if (axes != runAxes)
        endRun(op);
      runAxes = axes;
      run.insert(op);
      continue;
    }
    if (op == &block.back() || !isDisposable(op) ||
        llvm::any_of(getReadValues(op), [&](Value value) {
          return run.contains(value.getDefiningOp());
        }))
      endRun(op);
    if (getTraits(op).kind == OpKind::Barrier)
      passGlobalValues(op);
    if (op->removeDiscardableAttr(kAroundAttrName))
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          RegionCloser().close(inner);
  }
  for (Operation &op : llvm::make_early_inc_range(block))
    if (op.use_empty() && (isEnter(&op) || isSplat(&op)))
      op.erase();
}

void ebb::closeShardRegions(ModuleOp module) {
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (!function->removeDiscardableAttr(kAroundAttrName))
      continue;
    restoreSignature(function);
    RegionCloser().close(function.front());
    function->walk(
        [](Operation *op) { op->removeDiscardableAttr(kLocalAttrName); });
  }
}

Value ebb::buildGlobalOp(OpBuilder &builder, Operation *op, ValueRange shards,
                         ArrayRef<StringAttr> shardings, TypeRange types,
                         Type shardType) {
  ManualAxes axes = op->getAttr(kLocalAttrName);
  SmallVector<Value> operands;
  for (auto [shard, sharding, type] : llvm::zip(shards, shardings, types))
    operands.push_back(buildExit(builder, shard, {axes, sharding, type}));
  Operation *global = builder.clone(*op);
  global->setOperands(operands);
  global->getResult(0).setType(types.back());
  global->removeDiscardableAttr(kLocalAttrName);
  global->setDiscardableAttr("sdy.sharding",
                             joinShardings(op->getContext(), shardings.back()));
  return buildEdge(builder, kEnterTarget, global->getResult(0), shardType,
                   {axes, shardings.back(), types.back()});
}

bool ebb::isLocal(Operation *op) { return op->hasAttr(kLocalAttrName); }

bool ebb::isInShardRegion(Block *block, const CallContexts &contexts) {
  ArrayRef<Operation *> sites = contexts.get(block).sites;
  return !sites.empty() && llvm::all_of(sites, [&](Operation *site) {
    return isNamed(site, "sdy.manual_computation") ||
           isInShardRegion(site->getBlock(), contexts);
  });
}

//===- InsertHooks.cpp - Puts hooks around the work -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/InsertHooks.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A function that also runs per element can hold no hooks, so its sequential
/// callers get a copy of their own.
class Specializer {
public:
  explicit Specializer(const CallContexts &contexts)
      : contexts(contexts), symbols(contexts.getEntry()->getParentOp()) {}

  /// Redirects the sequential calls within `op`, and within their callees.
  void visit(Operation *op);

private:
  /// Returns the function for sequential callers of `function`.
  StringAttr getTimedVersion(FunctionOpInterface function);

  const CallContexts &contexts;
  SymbolTable symbols;
  DenseMap<Operation *, StringAttr> timedVersions;
};
} // namespace

void Specializer::visit(Operation *op) {
  for (SymbolRefAttr name : OpModel::get(op).getCallees(op)) {
    auto callee = symbols.lookup<FunctionOpInterface>(name.getRootReference());
    if (!callee || callee.isExternal())
      continue;
    StringAttr timed = getTimedVersion(callee);
    if (timed == callee.getNameAttr())
      continue;
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](SymbolRefAttr any) -> Attribute {
      return any == name ? FlatSymbolRefAttr::get(timed) : any;
    });
    replacer.replaceElementsIn(op);
  }
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (llvm::is_contained({Control::Call, Control::Branch, Control::Loop},
                             getTraits(&inner).control))
        visit(&inner);
}

StringAttr Specializer::getTimedVersion(FunctionOpInterface function) {
  if (StringAttr known = timedVersions.lookup(function))
    return known;
  FunctionOpInterface timed = function;
  if (!contexts.get(&function.front()).isPlannable()) {
    timed = function.clone();
    timed.setName((function.getName() + "_timed").str());
    timed.setPrivate();
    symbols.insert(timed, std::next(function->getIterator()));
  }
  visit(timed);
  timedVersions[timed] = timed.getNameAttr();
  return timedVersions[function] = timed.getNameAttr();
}

/// Moves `ops`, which are in order, into a hook at the place of `anchor`.
static void wrap(ArrayRef<Operation *> ops, Operation *anchor, Location loc,
                 SiteAttr site) {
  llvm::SmallPtrSet<Operation *, 8> inside(llvm::from_range, ops);
  Block *block = anchor->getBlock();
  SmallVector<Value> outputs;
  SmallVector<std::pair<OpOperand *, unsigned>> uses;
  for (Operation *op : ops) {
    for (Value result : op->getResults()) {
      size_t numUses = uses.size();
      for (OpOperand &use : result.getUses())
        if (!inside.contains(block->findAncestorOpInBlock(*use.getOwner())))
          uses.emplace_back(&use, outputs.size());
      if (uses.size() > numUses)
        outputs.push_back(result);
    }
  }

  OpBuilder builder(anchor);
  auto hook =
      TimedOp::create(builder, loc, ValueRange(outputs).getTypes(), site);
  for (auto [use, index] : uses)
    use->set(hook.getResult(index));
  builder.createBlock(&hook.getRegion());
  Operation *yield = YieldOp::create(builder, loc, outputs);
  for (Operation *op : ops)
    op->moveBefore(yield);
}

/// Returns the fused ops that only `instruction` uses, and then its root. A
/// shared op stays outside the hook: where it is fused it takes no time of its
/// own, and elsewhere it counts for its computation.
static SmallVector<Operation *> getOwnOps(const Instruction &instruction) {
  llvm::SmallSetVector<Operation *, 8> own;
  own.insert(instruction.root);
  // Views alone are no work, and moving them could change what is copied.
  bool fusesWork = llvm::any_of(instruction.fused, [](Operation *op) {
    OpKind kind = getTraits(op).kind;
    return kind == OpKind::Elementwise || kind == OpKind::Rearrangement;
  });
  for (Operation *op : llvm::reverse(instruction.fused))
    if (fusesWork && op->getNumOperands() > 0 &&
        llvm::all_of(op->getUsers(),
                     [&](Operation *user) { return own.contains(user); }))
      own.insert(op);
  return llvm::to_vector(llvm::reverse(own));
}

/// Returns the source lines that the hooks in `module` hold. They outlast
/// locations, which are lost when a module is printed.
static SourceLines collectLines(ModuleOp module) {
  SourceLines lines;
  module.walk([&](TimedOp hook) {
    Operation *op = hook.getSite().getComputation()
                        ? hook->getParentOp()
                        : hook.getBody()->back().getPrevNode();
    if (op && !isa<TimedOp>(op))
      lines[op] = hook.getSite().getLine();
  });
  return lines;
}

LogicalResult ebb::insertHooks(ModuleOp module, StringRef entryName,
                               Granularity granularity) {
  SourceLines lines = collectLines(module);
  eraseHooks(module);
  FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
  if (failed(contexts))
    return failure();
  Specializer(*contexts).visit(contexts->getEntry());
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(module, entryName, Machine::getEbb());
  if (!memory)
    return failure();

  Sites sites(*memory, granularity, lines);
  for (const Computation &computation :
       memory->getContexts().getComputations()) {
    Block *block = computation.block;
    SiteAttr site = sites.lookup(block);
    if (!site)
      continue;
    for (const Instruction &instruction :
         memory->getSchedule(block).graph.instructions)
      if (SiteAttr inner = sites.lookup(instruction.root))
        wrap(getOwnOps(instruction), instruction.root,
             instruction.root->getLoc(), inner);
    wrap(llvm::to_vector(llvm::make_pointer_range(llvm::drop_end(*block))),
         &block->back(), block->getParentOp()->getLoc(), site);
  }
  return success();
}

//===- Flatten.cpp - The module as an optimizer leaves it -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Flatten.h"

#include "Analysis/LoopPairs.h"
#include "Model/Attributes.h"
#include "Model/Placement.h"
#include "Model/Sharding.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Partition/Annotations.h"
#include "Partition/Partition.h"
#include "Prepare/Scatters.h"
#include "Prepare/ShardRegions.h"
#include "Prepare/StackConstraints.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::ebb;

//===----------------------------------------------------------------------===//
// Inlining
//===----------------------------------------------------------------------===//

// MLIR's inliner needs an interface from each dialect, which a host's StableHLO
// may lack. Callees have one block here, so inlining them is simple.

/// Whether arguments or results have attributes that inlining would lose. JAX's
/// marks on tokens and its names for results only describe the signature.
static bool hasAttributes(ArrayAttr dictionaries) {
  return dictionaries && llvm::any_of(dictionaries, [](Attribute dictionary) {
           return llvm::any_of(cast<DictionaryAttr>(dictionary),
                               [](NamedAttribute any) {
                                 return any.getName() != "jax.token" &&
                                        any.getName() != "jax.result_info";
                               });
         });
}

/// Returns the body of the function that `op` calls, if nothing is lost when it
/// takes the place of the call.
static Block *getInlinableCallee(Operation *op, const CallContexts &contexts) {
  auto call = dyn_cast<func::CallOp>(op);
  if (!call || contexts.getCallees(op).empty() || call.getNoInline() ||
      !hasOnlyLabels(op) || hasAttributes(call.getArgAttrsAttr()) ||
      hasAttributes(call.getResAttrsAttr()))
    return nullptr;
  Block *body = contexts.getCallees(op).front();
  auto callee = cast<func::FuncOp>(body->getParentOp());
  if (callee.getNoInline() || !callee->getDiscardableAttrDictionary().empty() ||
      hasAttributes(callee.getArgAttrsAttr()) ||
      hasAttributes(callee.getResAttrsAttr()))
    return nullptr;
  return body;
}

using Inlinings = SmallVector<std::pair<Operation *, Block *>>;

/// Picks the calls whose callee has one site or at most `maxCalleeOps` ops.
/// Returns how many ops inlining them creates.
static double pickCalls(const CallContexts &contexts, double maxCalleeOps,
                        Inlinings &picked) {
  DenseMap<Block *, double> sizes;
  double created = 0;
  picked.clear();
  for (const Computation &computation : contexts.getComputations()) {
    double size = 0;
    for (Operation &op : *computation.block) {
      ++size;
      for (Region &region : op.getRegions())
        size += region.empty() ? 0 : sizes.lookup(&region.front());
      Block *callee = getInlinableCallee(&op, contexts);
      if (!callee)
        continue;
      bool shared = contexts.get(callee).sites.size() > 1;
      if (shared && sizes[callee] > maxCalleeOps)
        continue;
      picked.emplace_back(&op, callee);
      size += sizes[callee];
      created += shared ? sizes[callee] : 0;
    }
    sizes[computation.block] = size;
  }
  return created;
}

static void inlineCall(Operation *call, Block *callee) {
  OpBuilder builder(call);
  IRMapping mapping;
  mapping.map(callee->getArguments(), call->getOperands());
  for (Operation &op : llvm::drop_end(*callee))
    builder.clone(op, mapping)->walk([&](Operation *clone) {
      if (!isa<UnknownLoc>(call->getLoc()))
        clone->setLoc(CallSiteLoc::get(clone->getLoc(), call->getLoc()));
      if (clone != &clone->getBlock()->back())
        copyLabels(call, clone);
    });
  for (auto [result, returned] :
       llvm::zip_equal(call->getResults(), callee->back().getOperands()))
    result.replaceAllUsesWith(mapping.lookup(returned));
  call->erase();
}

/// Erases those of `functions` that are private and no longer named. Callers
/// come first.
static void eraseUnused(ArrayRef<Operation *> functions, Operation *module) {
  DenseSet<Operation *> candidates(functions.begin(), functions.end());
  DenseSet<StringAttr> named;
  auto collectNames = [&](Operation *root) {
    root->walk([&](Operation *op) {
      for (NamedAttribute attribute : getAllAttributes(op))
        if (isa<SymbolRefAttr, ArrayAttr, DictionaryAttr>(attribute.getValue()))
          attribute.getValue().walk([&](SymbolRefAttr symbol) {
            named.insert(symbol.getRootReference());
          });
    });
  };
  for (Operation &op : module->getRegion(0).getOps())
    if (!candidates.contains(&op))
      collectNames(&op);
  for (Operation *function : functions) {
    auto symbol = cast<SymbolOpInterface>(function);
    if (symbol.isPrivate() && !named.contains(symbol.getNameAttr()))
      function->erase();
    else
      collectNames(function);
  }
}

void ebb::inlineCalls(const CallContexts &contexts) {
  // Functions that each call the next twice would double the size per level.
  constexpr double kMaxNewOps = 400'000;
  Inlinings picked;
  double maxCalleeOps = kMaxNewOps;
  while (pickCalls(contexts, maxCalleeOps, picked) > kMaxNewOps)
    maxCalleeOps /= 4;

  DenseSet<Block *> inlined;
  inlined.insert_range(llvm::make_second_range(picked));
  SmallVector<Operation *> functions;
  for (const Computation &computation :
       llvm::reverse(contexts.getComputations()))
    if (inlined.contains(computation.block))
      functions.push_back(computation.block->getParentOp());

  for (auto [call, callee] : picked)
    inlineCall(call, callee);
  eraseUnused(functions, contexts.getEntry()->getParentOp());
}

/// A branch hides what it saves as a call does. Equinox's loops put their
/// bodies in branches whose choice is a constant, and XLA inlines those.
static void inlineChosenBranches(const CallContexts &contexts) {
  // Inner computations come first, so none is visited after it has gone.
  for (const Computation &computation : contexts.getComputations()) {
    if (computation.opaque)
      continue;
    for (Operation &op : llvm::make_early_inc_range(*computation.block)) {
      Block *chosen = getChosenBranch(&op);
      if (!chosen || !hasOnlyLabels(&op))
        continue;
      op.replaceAllUsesWith(chosen->back().getOperands());
      chosen->back().erase();
      op.getBlock()->getOperations().splice(op.getIterator(),
                                            chosen->getOperations());
      op.erase();
    }
  }
}

/// XLA inlines a loop of one trip, too.
static void inlineSingleTrips(const CallContexts &contexts) {
  for (const Computation &computation : contexts.getComputations()) {
    if (computation.opaque)
      continue;
    for (Operation &op : llvm::make_early_inc_range(*computation.block)) {
      std::optional<CountedLoop> loop =
          isStableHLO(&op) ? CountedLoop::match(&op) : std::nullopt;
      if (!loop || loop->getTrips() != 1)
        continue;
      Block *body = loop->carries.body;
      op.replaceAllUsesWith(body->back().getOperands());
      body->back().erase();
      IRRewriter(&op).inlineBlockBefore(body, &op, op.getOperands());
      op.erase();
    }
  }
}

//===----------------------------------------------------------------------===//
// Redundant ops
//===----------------------------------------------------------------------===//

namespace {
struct EquivalentOps : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return OperationEquivalence::computeHash(
        const_cast<Operation *>(op), OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *lhs, const Operation *rhs) {
    auto isKey = [](const Operation *op) {
      return op == getEmptyKey() || op == getTombstoneKey();
    };
    return lhs == rhs ||
           (!isKey(lhs) && !isKey(rhs) &&
            OperationEquivalence::isEquivalentTo(
                const_cast<Operation *>(lhs), const_cast<Operation *>(rhs),
                OperationEquivalence::IgnoreLocations));
  }
};
} // namespace

/// Redirects the readers of each op to the first op that equals it.
static void mergeEqualOps(Block &block,
                          const DenseSet<Operation *> &repeatable) {
  DenseSet<Operation *, EquivalentOps> seen;
  // XLA ignores the mark, so a clone that no barrier protects must merge here.
  SmallVector<std::pair<Operation *, Attribute>> marks;
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        mergeEqualOps(inner, repeatable);
    // A result that the op allocates may be overwritten, so it cannot be
    // shared. Nor does XLA merge two copies to or from the host.
    if (!repeatable.contains(&op) || hasEffect<MemoryEffects::Allocate>(&op) ||
        getDestinationSpace(&op))
      continue;
    if (Attribute mark =
            op.removeDiscardableAttr(EbbDialect::kRecomputedAttrName))
      marks.emplace_back(&op, mark);
    if (auto [first, isNew] = seen.insert(&op); !isNew)
      op.replaceAllUsesWith(*first);
  }
  for (auto [op, mark] : marks)
    op->setDiscardableAttr(EbbDialect::kRecomputedAttrName, mark);
}

static void eraseUnusedOps(Block &block,
                           const DenseSet<Operation *> &repeatable) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (op.use_empty() && repeatable.contains(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        eraseUnusedOps(inner, repeatable);
  }
}

void ebb::removeRedundantOps(const CallContexts &contexts) {
  DenseSet<Operation *> repeatable;
  SmallVector<Block *> functions;
  for (const Computation &computation : contexts.getComputations()) {
    if (computation.isFunction())
      functions.push_back(computation.block);
    if (!computation.isPlannable())
      continue;
    // `without_terminator` would take in an unregistered terminator.
    for (Operation &op : llvm::drop_end(*computation.block))
      if (contexts.getMobility(&op) <= Mobility::Decision)
        repeatable.insert(&op);
  }
  for (Block *body : functions) {
    mergeEqualOps(*body, repeatable);
    eraseUnusedOps(*body, repeatable);
  }
}

LogicalResult ebb::runInTurn(ModuleOp module, StringRef entryName,
                             ArrayRef<void (*)(const CallContexts &)> edits) {
  for (auto *edit : edits) {
    FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
    if (failed(contexts))
      return failure();
    edit(*contexts);
  }
  return success();
}

LogicalResult ebb::partitionIfPropagated(ModuleOp module, StringRef entryName) {
  if (!isPropagated(module))
    return success();
  normalizePropagated(module);
  return runInTurn(module, entryName,
                   {inlineCalls, partition, removeRedundantOps});
}

OwningOpRef<ModuleOp> ebb::flatten(ModuleOp module, StringRef entryName,
                                   bool asXLA) {
  OwningOpRef<ModuleOp> copy = module.clone();
  if (asXLA && failed(partitionIfPropagated(*copy, entryName)))
    return nullptr;
  if (failed(runInTurn(*copy, entryName,
                       {inlineCalls, inlineChosenBranches, inlineSingleTrips,
                        removeRedundantOps})))
    return nullptr;
  if (asXLA && failed(runInTurn(*copy, entryName,
                                {foldAddsIntoScatters, removeRedundantOps})))
    return nullptr;
  if (asXLA && isSharded(module) &&
      failed(runInTurn(
          *copy, entryName,
          {removeIndexConstraints, openShardRegions, removeRedundantOps})))
    return nullptr;
  return copy;
}

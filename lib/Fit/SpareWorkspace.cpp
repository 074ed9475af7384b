//===- SpareWorkspace.cpp - Workspace for faster algorithms ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/SpareWorkspace.h"

#include "Model/Sizes.h"
#include "Prepare/AsRun.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

/// A workspace grows in eighths of itself.
static constexpr int64_t kEighths = 8, kMostEighths = 3 * kEighths;

/// Returns only the ops that the entry reaches. Other functions may run on
/// another device, with a budget of its own.
static FailureOr<SmallVector<Operation *>> findTunableOps(ModuleOp module,
                                                          StringRef entryName) {
  FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
  if (failed(contexts))
    return failure();
  SmallVector<Operation *> ops;
  for (const Computation &computation : contexts->getComputations())
    llvm::copy_if(llvm::make_pointer_range(*computation.block),
                  std::back_inserter(ops), llvm::IsaPred<TunableOpInterface>);
  return ops;
}

FailureOr<bool> ebb::shrinkWorkspaces(ModuleOp module, StringRef entryName) {
  FailureOr<SmallVector<Operation *>> ops = findTunableOps(module, entryName);
  if (failed(ops))
    return failure();
  bool hadAny = false;
  for (Operation *op : *ops)
    hadAny |=
        op->removeDiscardableAttr(EbbDialect::kSpareBytesAttrName) != nullptr;
  return hadAny;
}

/// Returns how many of `ops` grow.
static size_t setSpare(ArrayRef<Operation *> ops, int64_t eighths) {
  size_t count = 0;
  for (Operation *op : ops) {
    int64_t own =
        std::min(cast<TunableOpInterface>(op).getLeastWorkspaceBytes(),
                 kMaxBytes / kMostEighths);
    int64_t spare = own * eighths / kEighths;
    op->removeDiscardableAttr(EbbDialect::kSpareBytesAttrName);
    if (spare == 0)
      continue;
    op->setDiscardableAttr(EbbDialect::kSpareBytesAttrName,
                           Builder(op).getI64IntegerAttr(spare));
    ++count;
  }
  return count;
}

FailureOr<GrownWorkspaces>
ebb::growWorkspaces(ModuleOp module, StringRef entryName, int64_t budget) {
  auto measure = [&]() -> FailureOr<int64_t> {
    auto memory = analyzeAsRun(module, entryName, Machine::getEbb());
    if (!memory)
      return failure();
    return memory->getPeak();
  };
  FailureOr<SmallVector<Operation *>> all = findTunableOps(module, entryName);
  if (failed(all))
    return failure();
  FailureOr<int64_t> peak = measure();
  if (failed(peak))
    return failure();
  GrownWorkspaces grown = {0, *peak};
  if (grown.peak > budget)
    return grown;
  llvm::MapVector<Attribute, SmallVector<Operation *>> groups;
  for (Operation *op : *all)
    groups[cast<TunableOpInterface>(op).getAlgorithmKey()].push_back(op);

  for (ArrayRef<Operation *> ops : llvm::make_second_range(groups)) {
    // Most budgets have room for all, so that is tried first.
    int64_t fits = 0, tooMany = kMostEighths + 1;
    for (int64_t eighths = kMostEighths; eighths > fits;
         eighths = (fits + tooMany) / 2) {
      setSpare(ops, eighths);
      peak = measure();
      if (failed(peak))
        return failure();
      (*peak <= budget ? fits : tooMany) = eighths;
      grown.peak = *peak <= budget ? *peak : grown.peak;
    }
    grown.numOps += setSpare(ops, fits);
  }
  return grown;
}

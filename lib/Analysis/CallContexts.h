//===- CallContexts.h - The computations of a module ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_CALLCONTEXTS_H
#define EBB_LIB_ANALYSIS_CALLCONTEXTS_H

#include "Model/OpModel.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/DenseMap.h"

namespace mlir::ebb {

/// The one block of a function or of a region.
struct Computation {
  Block *block = nullptr;
  /// The ops that run it.
  SmallVector<Operation *, 1> sites;
  /// Whether it runs as a step of its caller, with memory of its own.
  bool sequential = false;
  /// Whether it runs per element, within one kernel. A function can be both.
  bool parallel = false;
  /// Whether an op that we do not understand runs it, directly or not.
  bool opaque = false;
  /// The mobility of its least mobile op.
  Mobility mobility = Mobility::Repeatable;

  /// The devices that run it. Only `buildAcrossDevices` fills this in.
  SmallVector<StringAttr, 1> devices;

  /// Whether a plan may reorder and repeat its ops.
  bool isPlannable() const { return sequential && !parallel && !opaque; }
  bool isFunction() const {
    return isa<FunctionOpInterface>(block->getParentOp());
  }
};

/// The call graph of all that the entry function reaches. Every other analysis
/// builds on it, so it also turns away what they cannot handle: recursion,
/// unstructured branches, memrefs, and sizes that are unknown or too large.
class CallContexts {
public:
  /// Emits an error on failure. Without `entryName`, the entry is `main`, or
  /// else the only public function.
  static FailureOr<CallContexts> build(ModuleOp module, StringRef entryName) {
    return build(module, entryName, /*acrossDevices=*/false);
  }
  /// `build` stays on the entry's device. This also follows remote calls.
  static FailureOr<CallContexts> buildAcrossDevices(ModuleOp module,
                                                    StringRef entryName) {
    return build(module, entryName, /*acrossDevices=*/true);
  }

  FunctionOpInterface getEntry() const { return entry; }
  Block *getEntryBlock() const { return computations.back().block; }

  /// Callees come before their callers, and the entry is last.
  ArrayRef<Computation> getComputations() const { return computations; }
  /// Only the computations that are plannable, in the same order.
  auto getPlannable() const {
    return llvm::make_filter_range(computations,
                                   std::mem_fn(&Computation::isPlannable));
  }
  size_t getIndex(Block *block) const { return indices.at(block); }
  const Computation &get(Block *block) const {
    return computations[getIndex(block)];
  }

  /// The blocks that `op` runs: its regions in order, and then its callees.
  ArrayRef<Block *> getCallees(Operation *op) const;

  /// What a plan may do with `op`, given all that it runs.
  Mobility getMobility(Operation *op) const;

private:
  class Builder;

  static FailureOr<CallContexts> build(ModuleOp module, StringRef entryName,
                                       bool acrossDevices);

  FunctionOpInterface entry;
  std::vector<Computation> computations;
  DenseMap<Block *, size_t> indices;
  DenseMap<Operation *, SmallVector<Block *, 2>> callees;
  /// The ops that call a function which is only declared.
  DenseSet<Operation *> externalCalls;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_CALLCONTEXTS_H

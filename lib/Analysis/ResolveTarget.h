//===- ResolveTarget.h - The target of a module -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_RESOLVETARGET_H
#define EBB_LIB_ANALYSIS_RESOLVETARGET_H

#include "Analysis/Devices.h"
#include "Model/RnnModel.h"
#include "Model/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Returns the target of that name, or without one, the default for `module`.
/// Emits an error if the name is unknown.
inline FailureOr<Target> resolveTarget(ModuleOp module, StringRef name) {
  // XLA cannot run a remote call, or ebb's RNN ops.
  if (name.empty())
    return containsStableHLO(module) && !containsRemoteCalls(module) &&
                   !containsRnnOps(module)
               ? Target::XLA
               : Target::Ebb;
  if (std::optional<Target> target = parseTarget(name))
    return *target;
  return emitError(UnknownLoc::get(module.getContext()))
         << "unknown target '" << name << "'; it is xla or ebb";
}

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_RESOLVETARGET_H

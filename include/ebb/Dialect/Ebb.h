//===- Ebb.h - The ebb dialect and its ops ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_EBB_H
#define EBB_DIALECT_EBB_H

#include "ebb/Dialect/Interfaces.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::ebb {

/// What a barrier claims to write. No other op touches it.
struct BarrierResource : SideEffects::Resource::Base<BarrierResource> {
  StringRef getName() final { return "ebb.barrier"; }
};

/// What a timer claims to write.
struct ProfilerResource : SideEffects::Resource::Base<ProfilerResource> {
  StringRef getName() final { return "ebb.profiler"; }
};

/// Replaces each `ebb.barrier` within `root` by its operands. On tensors this
/// lets CSE undo the recomputation, so it belongs after bufferization.
void eraseBarriers(Operation *root);

} // namespace mlir::ebb

#include "ebb/Dialect/EbbDialect.h.inc"
#include "ebb/Dialect/EbbEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "ebb/Dialect/EbbAttrs.h.inc"

#define GET_OP_CLASSES
#include "ebb/Dialect/EbbOps.h.inc"

namespace mlir {
class RewriterBase;

namespace ebb {

/// Replaces `hook` by its contents, between a start and a stop of its timer.
void splitHook(RewriterBase &rewriter, TimedOp hook);

/// Removes the profiling hooks within `root`, and keeps what they time.
void eraseHooks(Operation *root);

} // namespace ebb
} // namespace mlir

#endif // EBB_DIALECT_EBB_H

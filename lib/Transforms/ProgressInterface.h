//===- ProgressInterface.h - Where a long search shows itself ---*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_PROGRESSINTERFACE_H
#define EBB_LIB_TRANSFORMS_PROGRESSINTERFACE_H

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectInterface.h"

namespace mlir::ebb {

/// A tool attaches this to the builtin dialect to get a line of progress on its
/// terminal. Without it the passes stay off stderr, which is the host's.
struct ProgressInterface : DialectInterface::Base<ProgressInterface> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProgressInterface)

  explicit ProgressInterface(Dialect *dialect) : Base(dialect) {}
};

inline raw_ostream &getProgressStream(MLIRContext *context) {
  Dialect *builtin = context->getLoadedDialect<BuiltinDialect>();
  return isa<ProgressInterface>(builtin) ? llvm::errs() : llvm::nulls();
}

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_PROGRESSINTERFACE_H

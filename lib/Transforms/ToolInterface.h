//===- ToolInterface.h - What a tool gives its passes -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_TOOLINTERFACE_H
#define EBB_LIB_TRANSFORMS_TOOLINTERFACE_H

#include "Formats/FileUses.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/DialectInterface.h"

namespace mlir::ebb {

class Measure;

/// `ebb-opt` attaches this to the builtin dialect. Under another driver there
/// is none, and the passes stay off stderr, which is the host's.
struct ToolInterface : DialectInterface::Base<ToolInterface> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToolInterface)

  ToolInterface(Dialect *dialect, formats::FileUses files, Measure *measure)
      : Base(dialect), files(std::move(files)), measure(measure) {}

  static ToolInterface *lookup(MLIRContext *context) {
    Dialect *builtin = context->getLoadedDialect<BuiltinDialect>();
    return dyn_cast<ToolInterface>(builtin);
  }

  /// The files that the tool and the passes so far use. No pass may overwrite
  /// one.
  formats::FileUses files;
  /// The outside measure for `ebb-fit`, or null for ebb's own analysis.
  Measure *measure;
};

inline raw_ostream &getProgressStream(MLIRContext *context) {
  return ToolInterface::lookup(context) ? llvm::errs() : llvm::nulls();
}

/// Has `add` name the files of a pass, and emits an error if one would be lost.
/// Call this from `Pass::initialize`, so that it fails before any pass runs.
inline LogicalResult declareFiles(MLIRContext *context,
                                  function_ref<void(formats::FileUses &)> add) {
  ToolInterface *tool = ToolInterface::lookup(context);
  formats::FileUses own;
  formats::FileUses &files = tool ? tool->files : own;
  add(files);
  if (formats::Status status = files.check(); status.failed())
    return emitError(UnknownLoc::get(context)) << status.getMessage();
  return success();
}

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_TOOLINTERFACE_H

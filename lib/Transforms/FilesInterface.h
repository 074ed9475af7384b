//===- FilesInterface.h - The files of a pipeline ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_FILESINTERFACE_H
#define EBB_LIB_TRANSFORMS_FILESINTERFACE_H

#include "Formats/FileUses.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/DialectInterface.h"

namespace mlir::ebb {

/// A tool attaches this to the builtin dialect with its own files, so that no
/// pass overwrites one of those, or one of another pass.
struct FilesInterface : DialectInterface::Base<FilesInterface> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FilesInterface)

  FilesInterface(Dialect *dialect, formats::FileUses files)
      : Base(dialect), files(std::move(files)) {}

  formats::FileUses files;
};

/// Has `add` name the files of a pass, and emits an error if one would be lost.
/// It is for `Pass::initialize`, which comes before any pass runs.
inline LogicalResult declareFiles(MLIRContext *context,
                                  function_ref<void(formats::FileUses &)> add) {
  Dialect *builtin = context->getLoadedDialect<BuiltinDialect>();
  auto *tool = dyn_cast<FilesInterface>(builtin);
  formats::FileUses own;
  formats::FileUses &files = tool ? tool->files : own;
  add(files);
  if (formats::Status status = files.check(); status.failed())
    return emitError(UnknownLoc::get(context)) << status.getMessage();
  return success();
}

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_FILESINTERFACE_H

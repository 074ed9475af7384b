//===- Messages.h - What the passes tell their user -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_MESSAGES_H
#define EBB_LIB_TRANSFORMS_MESSAGES_H

#include "Formats/Files.h"
#include "mlir/IR/Diagnostics.h"

namespace mlir::ebb {

/// Emits what `print` writes, if anything, as one remark without a location.
/// ebb's tools show such a remark as it is; a host's handler decides for
/// itself.
inline void emitMessage(MLIRContext *context,
                        function_ref<void(raw_ostream &)> print) {
  std::string text;
  llvm::raw_string_ostream os(text);
  print(os);
  if (!text.empty())
    emitRemark(UnknownLoc::get(context), StringRef(text).rtrim('\n'));
}

/// Has `print` write the file at `path`, whole or not at all, or standard
/// output for `-`. Does nothing without a `path`. Emits an error if it cannot
/// write.
inline LogicalResult emitFile(MLIRContext *context, const std::string &path,
                              function_ref<void(raw_ostream &)> print) {
  if (path.empty())
    return success();
  std::string text;
  llvm::raw_string_ostream os(text);
  print(os);
  if (formats::Status status = formats::writeFileOrStdout(path, text);
      status.failed())
    return emitError(UnknownLoc::get(context)) << status.getMessage();
  return success();
}

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_MESSAGES_H

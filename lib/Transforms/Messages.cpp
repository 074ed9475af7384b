//===- Messages.cpp - What the passes tell their user ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Messages.h"

#include "Formats/Files.h"

using namespace mlir;

LogicalResult ebb::emitFile(MLIRContext *context, const std::string &path,
                            function_ref<void(raw_ostream &)> print) {
  if (path.empty())
    return success();

  std::string text;
  llvm::raw_string_ostream os(text);
  print(os);
  if (formats::Status status = formats::writeFile(path, text); status.failed())
    return emitError(UnknownLoc::get(context)) << status.getMessage();
  return success();
}

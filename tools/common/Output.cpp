//===- Output.cpp - Writes a tool's output --------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Output.h"

#include "Formats/Files.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

static LogicalResult report(const ebb::formats::Status &status) {
  if (status.failed())
    llvm::WithColor::error() << status.getMessage() << '\n';
  return failure(status.failed());
}

LogicalResult ebb::checkOutput(StringRef path) {
  return path == "-" ? success() : report(formats::checkWritable(path.str()));
}

LogicalResult ebb::writeOutput(StringRef path,
                               function_ref<void(raw_ostream &)> write) {
  std::string text;
  llvm::raw_string_ostream os(text);
  write(os);
  // Whatever LLVM holds back for standard output was written first.
  llvm::outs().flush();
  return report(formats::writeFileOrStdout(path.str(), text));
}

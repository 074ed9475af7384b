//===- FileUses.h - Keeps outputs from overwriting inputs -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_FILEUSES_H
#define EBB_LIB_FORMATS_FILEUSES_H

#include "Formats/Status.h"

#include <vector>

namespace mlir::ebb::formats {

/// The files that a run reads and writes, so that it can refuse to lose one
/// before it does any work.
///
/// A `role` is how a message calls a file, such as "--outputs". An empty `path`
/// is no file, and `-` is standard input or output.
class FileUses {
public:
  void addInput(const std::string &role, const std::string &path);
  /// The output may replace the input whose role is `replaceable`.
  void addOutput(const std::string &role, const std::string &path,
                 const std::string &replaceable = "");

  /// Fails if an output is also an input or another output, under any of the
  /// file's names. Pipes and devices have no contents to lose, and outputs to
  /// an open descriptor follow each other, so those may be shared.
  Status check() const;

private:
  struct Use {
    std::string role, path, replaceable;
  };
  std::vector<Use> inputs, outputs;
};

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_FILEUSES_H

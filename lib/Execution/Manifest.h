//===- Manifest.h - Describes an emitted program ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_MANIFEST_H
#define EBB_LIB_EXECUTION_MANIFEST_H

#include "Execution/RawArrays.h"

#include <vector>

namespace mlir::ebb {

/// Describes an emitted program to the launcher in its folder.
struct Manifest {
  static constexpr int kVersion = 1;
  static constexpr llvm::StringLiteral kFileName = "program.json",
                                       kCodeFileName = "program.so",
                                       kConstantsFileName = "constants.bin";

  struct Array {
    int64_t countBytes() const;
    /// `arena` is the one that `isOnHost` names.
    RawArray getView(char *arena) const;

    TypeCode type;
    std::vector<int64_t> shape;
    int64_t offset = 0;
    bool isOnHost = false;
    /// For an argument: its name in messages, and the upper bound of a random
    /// element if it is the length of a sequence.
    std::string name;
    std::optional<int64_t> most;
  };

  /// Fails unless each array lies within its arena.
  static llvm::Expected<Manifest> parse(llvm::StringRef text);
  std::string print() const;

  std::string device;
  /// LLVM's name for the processor that the host code needs.
  std::string processor;
  int64_t arenaBytes = 0, hostArenaBytes = 0, liveBytes = 0;
  /// The file of constants holds the bytes of `constants` in order, with no
  /// gaps.
  std::vector<Array> arguments, results, constants;
};

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_MANIFEST_H

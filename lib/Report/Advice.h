//===- Advice.h - What would lower a peak -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_ADVICE_H
#define EBB_LIB_REPORT_ADVICE_H

#include "Analysis/PeakExplanation.h"

namespace mlir::ebb {

/// An argument of the entry that takes memory on the device.
struct NamedArgument {
  /// As JAX writes it: `state.blocks[0]['w']`.
  std::string path;
  int64_t bytes;
  /// Null for one that only a front end knows of.
  BlockArgument value;
  /// The argument of the function that it is in. If this is empty, that is the
  /// start of the path.
  std::string root = {};
};

struct Advice {
  /// "donate", "host-state", "pure" or "unsplit".
  StringRef kind;
  /// For the first two, by how much the peak would fall. For the others, how
  /// much of it no plan can free as things are.
  int64_t bytes;
  /// The paths of the arguments, or the target of the custom call, or the op.
  std::vector<std::string> subjects;
  /// In terms of the module and of `--ebb-fit`.
  std::string text;
};

/// Returns what is worth a few percent of the peak, the most useful first.
std::vector<Advice> findAdvice(const PeakMemory &memory,
                               const PeakExplanation &explanation,
                               ArrayRef<NamedArgument> arguments);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_ADVICE_H

//===- LeanForm.h - A module that holds on to less --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LEANFORM_H
#define EBB_LIB_FIT_LEANFORM_H

// Some memory is held by the way that a module is written, whatever its plan:
// the terms of a long sum, which wait for one fused kernel; the values that JAX
// hoisted out of a loop; and stacks with several readers. The *lean form* of a
// module stores partial sums, and computes the others where they are read. That
// can cost time, so a fit plans both forms where they differ much.

#include "Fit/PreparedModule.h"

namespace mlir::ebb {

struct LeanForm {
  std::shared_ptr<PreparedModule> module;
  /// Roughly how far this form lowers the least peak.
  int64_t savedBytes = 0;
  /// How much less the terms of the longest sum take while they wait.
  int64_t waitingBytes = 0;
  /// Computing a mask where it is read can be faster than reading it.
  bool isFaster = false;

  static FailureOr<LeanForm> create(const PreparedModule &written);
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LEANFORM_H

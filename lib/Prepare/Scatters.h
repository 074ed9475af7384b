//===- Scatters.h - Scatters into what is added -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_SCATTERS_H
#define EBB_LIB_PREPARE_SCATTERS_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Turns `x + scatter(zeros)` into `scatter(x)`, as XLA does, where no element
/// is updated twice. The gradient of a cross entropy has this form, and would
/// otherwise seem to need a second array of logits. Invalidates `contexts`.
void foldAddsIntoScatters(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_SCATTERS_H

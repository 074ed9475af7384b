//===- Passes.h - ebb's passes ----------------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TRANSFORMS_PASSES_H
#define EBB_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::ebb {

#define GEN_PASS_DECL
#include "ebb/Transforms/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "ebb/Transforms/Passes.h.inc"

} // namespace mlir::ebb

#endif // EBB_TRANSFORMS_PASSES_H

//===- Passes.h - Lowerings -------------------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_CONVERSION_PASSES_H
#define EBB_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::ebb {

#define GEN_PASS_DECL
#include "ebb/Conversion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "ebb/Conversion/Passes.h.inc"

} // namespace mlir::ebb

#endif // EBB_CONVERSION_PASSES_H

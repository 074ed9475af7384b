//===- StableHLOModel.h - Ops known by name ---------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_STABLEHLOMODEL_H
#define EBB_LIB_MODEL_STABLEHLOMODEL_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// Whether `op` is of StableHLO, CHLO or Shardy.
bool isStableHLO(Operation *op);

/// Whether `op` is named `stablehlo.MNEMONIC`.
bool isStableHLOOp(Operation *op, StringRef mnemonic);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_STABLEHLOMODEL_H

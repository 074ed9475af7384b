//===- UpstreamModel.h - Ops known through interfaces -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_UPSTREAMMODEL_H
#define EBB_LIB_MODEL_UPSTREAMMODEL_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// The model of `func`, `linalg`, `tensor`, `scf` and any other dialect that
/// implements MLIR's interfaces. Nothing is fused: each op is a kernel.
const OpModel &getUpstreamModel();

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_UPSTREAMMODEL_H

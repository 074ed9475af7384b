//===- Bufferization.h - The ebb ops on buffers -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_BUFFERIZATION_H
#define EBB_DIALECT_BUFFERIZATION_H

namespace mlir {
class DialectRegistry;

namespace ebb {

/// Registers what One-Shot Bufferize, the buffer view flow analysis and
/// ownership-based deallocation need to know about the ebb ops.
void registerBufferizationExternalModels(DialectRegistry &registry);

} // namespace ebb
} // namespace mlir

#endif // EBB_DIALECT_BUFFERIZATION_H

//===- Dialects.h - Reading and printing StableHLO --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_STABLEHLO_DIALECTS_H
#define EBB_STABLEHLO_DIALECTS_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::ebb {

/// Registers `stablehlo` and the dialects that JAX emits with it: `chlo`, `sdy`
/// and a few ops of `mhlo`. A host that links the real ones must not call this.
///
/// The ops have no C++ classes. They are known by name, and have the attributes
/// of StableHLO's generic form. Attributes and types of these dialects are
/// `OpaqueAttr` and `OpaqueType`, which hold the text that StableHLO prints.
void registerStableHLODialects(DialectRegistry &registry);

} // namespace mlir::ebb

#endif // EBB_STABLEHLO_DIALECTS_H

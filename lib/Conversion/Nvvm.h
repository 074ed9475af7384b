//===- Nvvm.h - What is particular to NVIDIA's kernels ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_NVVM_H
#define EBB_LIB_CONVERSION_NVVM_H

// A program for CUDA keeps its kernels in a module of their own, within that of
// the host code. They are built as for the CPU, but each thread does one item.

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

constexpr StringLiteral kKernelModuleName = "kernels";
/// A kernel's name is this prefix and a number. PTX allows no dot in a name.
constexpr StringLiteral kGridKernelPrefix = "kernel_";
/// The global of the host code that gets the PTX, as `ebbLaunchGrid` takes it.
constexpr StringLiteral kKernelTextName = "kernels.ptx";

void insertNvvmDialects(DialectRegistry &registry);

/// Returns the number of the thread within the whole grid, as an `i64`.
Value buildThreadNumber(ImplicitLocOpBuilder &b);
void buildBlockBarrier(ImplicitLocOpBuilder &b);

/// Compiles and consumes `kernels`, which is in the LLVM and NVVM dialects.
/// Emits an error if they need libdevice and that is not installed.
FailureOr<std::string> compileToPTX(ModuleOp kernels);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_NVVM_H

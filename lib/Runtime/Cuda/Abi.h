//===- Abi.h - CUDA's types and constants -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_ABI_H
#define EBB_LIB_RUNTIME_CUDA_ABI_H

#include <cstddef>
#include <cstdint>

namespace mlir::ebb::runtime::cuda::abi {

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define EBB_CUDA_HANDLE(NAME) using NAME = struct NAME##Opaque *;
#define EBB_CUDA_ENUM(NAME) enum NAME : int {};
#define EBB_CUDA_ALIAS(NAME, TYPE) using NAME = TYPE;
#define EBB_CUDA_CONSTANT(TYPE, NAME, VALUE)                                   \
  inline constexpr auto NAME = static_cast<TYPE>(VALUE);
#include "Runtime/Cuda/Api.def"
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

} // namespace mlir::ebb::runtime::cuda::abi

#endif // EBB_LIB_RUNTIME_CUDA_ABI_H

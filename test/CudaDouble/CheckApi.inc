//===- CheckApi.inc - Holds Api.def against the headers ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// This compiles if each line of Api.def agrees with NVIDIA's headers.
// test_cuda.py tries that.

#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvtx3/nvToolsExt.h>

#include <string_view>
#include <type_traits>

#define EXPANDED(NAME) #NAME

#define EBB_CUDA_HANDLE(NAME) static_assert(std::is_pointer_v<NAME>);
#define EBB_CUDA_ENUM(NAME)                                                    \
  static_assert(std::is_enum_v<NAME> && sizeof(NAME) == sizeof(int));
#define EBB_CUDA_ALIAS(NAME, TYPE) static_assert(std::is_same_v<NAME, TYPE>);
#define EBB_CUDA_CONSTANT(TYPE, NAME, VALUE)                                   \
  static_assert(NAME == VALUE && std::is_convertible_v<decltype(NAME), TYPE>);
// A header turns a name without its version into another symbol's.
#define EBB_CUDA_FUNCTION(LIBRARY, RESULT, NAME, PARAMETERS)                   \
  static_assert(std::string_view(#NAME) == EXPANDED(NAME));                    \
  static_assert(sizeof(static_cast<RESULT(*) PARAMETERS>(&NAME)) > 0);
#include "Runtime/Cuda/Api.def"

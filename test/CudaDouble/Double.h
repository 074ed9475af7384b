//===- Double.h - Stands in for NVIDIA's libraries --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_CUDADOUBLE_DOUBLE_H
#define EBB_TEST_CUDADOUBLE_DOUBLE_H

// This folder builds a libcuda.so.1, a libcublas.so.13 and so on, which compute
// on the CPU. Tests link them, or put the folder on LD_LIBRARY_PATH.
//
// Each stream is a thread that lags behind the host, and the host cannot touch
// device memory. A broken rule is a *problem*, as is anything that is still
// alive at exit. A process that leaves problems prints them and exits with 70.
//
// A copy of pinned memory starts as early as its stream allows, and ends only
// when something waits for it. In between, its target holds NaNs, and a write
// to either of its ends is a problem. So a missing wait shows in every run.
//
//   EBB_DOUBLE_FAIL=N              fails call number N, from 1
//   EBB_DOUBLE_FAIL=NAME[:CODE]    fails each call of a function
//   EBB_DOUBLE_LOG=FILE            gets "NAME COUNT" for each function, at exit
//   EBB_DOUBLE_PTXAS=PROGRAM       assembles each module that is loaded
//   EBB_DOUBLE_NO_HOST_MEMORY=1    makes a GPU without unified addressing
//
// The log counts a pinned address that a kernel or a library is given as a call
// of `pinnedAccess`.

#include "Runtime/Cuda/Abi.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cuda_double {

using namespace mlir::ebb::runtime::cuda::abi;

//===----------------------------------------------------------------------===//
// For tests
//===----------------------------------------------------------------------===//

/// Forgets the counts, the problems, the failures to come and a broken context.
void reset();
/// Of all functions, if no name is given.
int64_t countCalls(const std::string &function = "");
/// Counts from 1, since the last reset.
void failCall(int64_t number);
/// A code of 0 stands for the library's general failure.
void failFunction(const std::string &function, int code = 0);
/// Acts as a kernel that faults: pending work is dropped, and every later call
/// of the driver fails.
void breakContext();
/// While set, streams run only when the host blocks on something.
void holdStreams(bool hold);
/// Adds a problem for each thing that is still alive.
std::vector<std::string> takeProblems();

//===----------------------------------------------------------------------===//
// For the doubles
//===----------------------------------------------------------------------===//

/// Counts a call, and returns the code that it must fail with, or 0.
int enter(const char *function, int generalFailure);

/// Starts each function that returns a status.
#define EBB_DOUBLE_ENTER(GENERAL_FAILURE)                                      \
  if (int code = ::cuda_double::enter(__func__, GENERAL_FAILURE))              \
  return static_cast<std::decay_t<decltype(GENERAL_FAILURE)>>(code)

void addProblem(const std::string &problem);

/// Reports a caller's mistake.
template <typename Code>
Code refuse(Code code, const std::string &problem) {
  addProblem(problem);
  return code;
}

bool hasContext();
/// `work` runs later, on the stream's thread.
bool enqueue(CUstream stream, std::function<void()> work);
/// Returns where the host finds device memory. Adds a problem and returns null
/// unless all the bytes lie in one allocation.
char *access(const void *device, size_t bytes);

/// What stands behind a handle.
struct Object {
  virtual ~Object() = default;
};

void *addObject(Object *object, const char *kind);
/// These add a problem for a handle that is not alive.
Object *findObject(const void *handle);
bool eraseObject(const void *handle);

template <typename Kind, typename Handle>
Kind *create(Handle *handle, const char *kind) {
  auto *object = new Kind();
  *handle = static_cast<Handle>(addObject(object, kind));
  return object;
}

template <typename Kind>
Kind *find(const void *handle) {
  return dynamic_cast<Kind *>(findObject(handle));
}

/// The whole of a function that frees. The object goes even if the call is made
/// to fail, since the caller has done all that it can.
template <typename Code>
Code destroy(const void *handle, const char *function, Code generalFailure) {
  int code = enter(function, generalFailure);
  return eraseObject(handle) ? static_cast<Code>(code) : generalFailure;
}

/// A handle of cuBLAS or cuDNN.
struct LibraryHandle : Object {
  CUstream stream = nullptr;
  /// Whether cuBLAS may round the parts of a product to the result's type.
  bool roundsParts = true;
};

struct TensorDescriptor : Object {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::vector<int> dims, strides;
};

// The prototypes, so that a definition with other parameters does not compile.
extern "C" {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EBB_CUDA_FUNCTION(LIBRARY, RESULT, NAME, PARAMETERS)                   \
  RESULT NAME PARAMETERS;
#include "Runtime/Cuda/Api.def"
}

} // namespace cuda_double

#endif // EBB_TEST_CUDADOUBLE_DOUBLE_H

//===- Api.h - Calls into libraries that may be absent ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_API_H
#define EBB_LIB_RUNTIME_CUDA_API_H

// Each function of Api.def is an object here, under NVIDIA's name. It loads its
// library when it is first called, so one binary runs with and without CUDA.

#include "Formats/Status.h"
#include "Runtime/Cuda/Abi.h"

#include <atomic>
#include <utility>

namespace mlir::ebb::runtime::cuda {

using namespace abi;
using formats::Status;

enum class Library : uint8_t { Driver, Blas, Dnn, Nvtx };

/// Returns null if the library or the function is not on this machine.
void *findFunction(Library library, const char *name);

/// How a call ended.
struct [[nodiscard]] Result {
  /// The code of a call that could not be made.
  static constexpr int kMissing = -1;

  bool failed() const { return code != 0; }
  /// Whether cuDNN has declined the work, which leaves its stream usable.
  bool isUnsupported() const {
    return library == Library::Dnn &&
           code / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000;
  }
  /// The message is one line that names the call.
  operator Status() const { return failed() ? explain() : Status(); }
  Status explain() const;

  Library library = Library::Driver;
  const char *function = "";
  int code = 0;
};

/// Reports the failure of a call that frees something, which has no caller to
/// return it to. Prints a warning, unless an error has been explained before:
/// once a context is broken, every call fails.
void warnOnFailure(Result result);

template <typename Signature>
class Function;

template <typename Returned, typename... Parameters>
class Function<Returned(Parameters...)> {
public:
  using Pointer = Returned (*)(Parameters...);

  constexpr Function(Library library, const char *name)
      : library(library), name(name) {}

  /// Returns the raw function, or null if it is missing. Use this for functions
  /// that return no status.
  Pointer find() const {
    if (!isResolved.load(std::memory_order_acquire)) {
      address.store(findFunction(library, name), std::memory_order_relaxed);
      isResolved.store(true, std::memory_order_release);
    }
    return reinterpret_cast<Pointer>(address.load(std::memory_order_relaxed));
  }

  Result operator()(Parameters... arguments) const {
    Pointer function = find();
    return {library, name,
            function ? static_cast<int>(function(arguments...))
                     : Result::kMissing};
  }

private:
  Library library;
  const char *name;
  mutable std::atomic<void *> address = nullptr;
  mutable std::atomic<bool> isResolved = false;
};

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define EBB_CUDA_FUNCTION(LIBRARY, RESULT, NAME, PARAMETERS)                   \
  inline const Function<RESULT PARAMETERS> NAME(Library::LIBRARY, #NAME);
#include "Runtime/Cuda/Api.def"
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

/// Owns a handle or a descriptor, as in
/// `Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>`.
template <typename Handle, auto &Destroy>
class Owned {
public:
  Owned() = default;
  Owned(Owned &&other) noexcept
      : handle(std::exchange(other.handle, nullptr)) {}
  Owned &operator=(Owned &&other) noexcept {
    std::swap(handle, other.handle);
    return *this;
  }
  ~Owned() {
    if (handle)
      warnOnFailure(Destroy(handle));
  }

  /// Calls `function(&handle, arguments...)`, unless there is a handle.
  template <typename Create, typename... Arguments>
  Result create(const Create &function, Arguments... arguments) {
    if (handle)
      return {};
    // A call that fails may have written anything.
    Handle made = nullptr;
    Result result = function(&made, arguments...);
    handle = result.failed() ? nullptr : made;
    return result;
  }

  operator Handle() const { return handle; }

private:
  Handle handle = nullptr;
};

using TensorDescriptor =
    Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

inline CUdeviceptr toDevicePointer(const void *address) {
  return reinterpret_cast<uintptr_t>(address);
}

} // namespace mlir::ebb::runtime::cuda

#endif // EBB_LIB_RUNTIME_CUDA_API_H

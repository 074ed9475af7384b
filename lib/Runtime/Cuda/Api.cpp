//===- Api.cpp - Calls into libraries that may be absent ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/Api.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <mutex>

using namespace mlir::ebb::runtime::cuda;

namespace {
struct SharedLibrary {
  const char *title, *file;
  std::once_flag once = {};
  /// It is never closed, since the libraries have threads of their own.
  void *handle = nullptr;
  std::string problem = {};
};
} // namespace

static std::atomic<bool> hasReportedError;

static const SharedLibrary &load(Library which) {
  static SharedLibrary libraries[] = {{"CUDA driver", "libcuda.so.1"},
                                      {"cuBLAS 13", "libcublas.so.13"},
                                      {"cuDNN 9", "libcudnn.so.9"},
                                      {"NVTX", "libnvtx3interop.so.1"}};
  SharedLibrary &library = libraries[static_cast<size_t>(which)];
  std::call_once(library.once, [&] {
    library.handle = dlopen(library.file, RTLD_NOW);
    if (library.handle)
      return;
    library.problem = dlerror();
    // The loader often does not know of a toolkit.
    const char *root = std::getenv("CUDA_ROOT");
    for (const char *folder : {"/lib64/", "/lib/"}) {
      std::string path =
          std::string(root ? root : "/usr/local/cuda") + folder + library.file;
      if (!library.handle && which != Library::Driver)
        library.handle = dlopen(path.c_str(), RTLD_NOW);
    }
  });
  return library;
}

void *mlir::ebb::runtime::cuda::findFunction(Library library,
                                             const char *name) {
  void *handle = load(library).handle;
  return handle ? dlsym(handle, name) : nullptr;
}

/// Returns null if the library does not know the code.
static const char *getCodeName(Library library, int code) {
  if (library == Library::Blas) {
    auto *getName = cublasGetStatusName.find();
    return getName ? getName(static_cast<cublasStatus_t>(code)) : nullptr;
  }
  if (library == Library::Dnn) {
    auto *getName = cudnnGetErrorString.find();
    return getName ? getName(static_cast<cudnnStatus_t>(code)) : nullptr;
  }
  const char *name = nullptr;
  return cuGetErrorName(static_cast<CUresult>(code), &name).failed() ? nullptr
                                                                     : name;
}

Status Result::explain() const {
  hasReportedError = true;
  if (code != kMissing) {
    const char *name = getCodeName(library, code);
    return Status::error(std::string(function) + " failed with " +
                         (name ? name : "error " + std::to_string(code)));
  }
  const SharedLibrary &loaded = load(library);
  std::string title = loaded.title;
  if (!loaded.handle)
    return Status::error("no " + title + " is installed: " + loaded.problem);
  return Status::error("the " + title +
                       " that is installed is too old: it has no " + function);
}

void mlir::ebb::runtime::cuda::warnOnFailure(Result result) {
  if (result.failed() && !hasReportedError)
    std::fprintf(stderr, "warning: %s\n",
                 result.explain().getMessage().c_str());
}

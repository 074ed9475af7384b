//===- Launcher.h - Calls kernels and the runtime ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_LAUNCHER_H
#define EBB_LIB_CONVERSION_LAUNCHER_H

#include "Conversion/KernelBuilder.h"
#include "Conversion/LibraryCalls.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Lets LLVM change or drop `function`.
void makeInternal(func::FuncOp function);

/// Adds kernels and constant data to a module, each once however often it is
/// needed, and builds the calls to them.
///
/// A kernel is a function `(begin, end, parameters...)` that does a range of
/// independent items. Its parameters are the scalars that it reads, and one
/// `noalias` pointer for each place. On a GPU it has no range, and each thread
/// finds its item from its number.
class Launcher {
public:
  Launcher(ModuleOp module, const PeakMemory &memory, bool isForCuda);

  /// Makes a kernel of what `build` builds, and calls it at `host`.
  LogicalResult launch(KernelBuilder &host,
                       function_ref<void(KernelBuilder &)> build);
  /// `more` follows the call's own arguments.
  void call(KernelBuilder &host, const LibraryCall &call, ValueRange more = {});
  /// Calls a function that may decline the work, and returns whether it has.
  Value tryCall(KernelBuilder &host, const LibraryCall &call);

  /// Calls `ebbRemoteCall`, and returns its ticket.
  Value startRemoteCall(KernelBuilder &host, StringRef function,
                        StringRef device, ValueRange buffers, bool waitsNext);

  /// Declares the functions that are called, but not defined.
  void declareCallees();

private:
  /// Returns an earlier kernel that equals `kernel`, or else adds that.
  func::FuncOp intern(OwningOpRef<func::FuncOp> kernel);
  /// Returns a function that calls `kernel` in the way that `ebbLaunch` wants.
  StringAttr getTask(func::FuncOp kernel, Type parameters);
  void launchGrid(KernelBuilder &host, func::FuncOp kernel, int64_t numThreads,
                  ValueRange arguments);
  SmallVector<Value> getArguments(KernelBuilder &host, const LibraryCall &call);
  Value getData(KernelBuilder &host, StringRef bytes);

  ModuleOp module;
  /// For a GPU, where the kernels go.
  ModuleOp gridModule;
  const PeakMemory &memory;
  DenseMap<llvm::hash_code, SmallVector<func::FuncOp, 1>> kernels;
  DenseMap<Operation *, StringAttr> tasks;
  llvm::StringMap<StringAttr> data;
  unsigned numKernels = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_LAUNCHER_H

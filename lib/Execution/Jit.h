//===- Jit.h - Machine code for this process --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_JIT_H
#define EBB_LIB_EXECUTION_JIT_H

#include "mlir/IR/BuiltinOps.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir::ebb {

/// Returns the object file of a module in the LLVM dialect, for a `processor`
/// of this machine's architecture. Emits an error on failure.
FailureOr<std::string> compileToObject(ModuleOp module, StringRef processor);

class Jit {
public:
  /// Optimizes a module in the LLVM dialect for this CPU, and links it with the
  /// runtime. `entryName` takes one pointer. Emits an error on failure.
  static std::unique_ptr<Jit> compile(ModuleOp module, StringRef entryName);
  ~Jit();

  void call(void *argument) const { entry(argument); }

private:
  Jit();

  std::unique_ptr<llvm::orc::LLJIT> jit;
  void (*entry)(void *) = nullptr;
};

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_JIT_H

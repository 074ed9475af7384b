//===- Executable.h - A compiled module and its memory ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_EXECUTABLE_H
#define EBB_LIB_EXECUTION_EXECUTABLE_H

#include "Conversion/Lowering.h"
#include "Execution/Arrays.h"
#include "Runtime/Devices.h"
#include "Runtime/ExecutionContext.h"

namespace mlir::ebb {

class Jit;

/// `lowerToProgram`, once the dialects for that are loaded.
FailureOr<Program> buildProgram(ModuleOp module,
                                const LoweringOptions &options);

/// A module that is compiled for this machine, with an arena to run in.
class Executable {
public:
  /// Emits an error on failure. The context must outlive the result, and so
  /// must `allocator`, which the arena is taken from, and `device`, which is
  /// the CPU if it is null.
  static std::unique_ptr<Executable> compile(ModuleOp module,
                                             LoweringOptions options,
                                             runtime::Allocator &allocator,
                                             runtime::Device *device = nullptr);
  /// The result cannot run until it has been loaded.
  static std::unique_ptr<Executable>
  compileWithoutArena(ModuleOp module, LoweringOptions options,
                      runtime::Device &device);
  ~Executable();

  /// Puts the constants in `target`, and runs there from now on. That must be
  /// large enough, and on the device that this was compiled for.
  runtime::Status load(const runtime::Arena &target);

  /// The program's module is null, since the code has been generated.
  const Program &getProgram() const { return program; }

  /// Return views of the arena. A step leaves an argument as it is, unless it
  /// is donated: the next step then starts from the result that took its place.
  SmallVector<ArrayView> getArguments() const;
  SmallVector<ArrayView> getResults() const;
  /// For a GPU the views are copies on the host. Copy the arguments to the GPU,
  /// and the results back.
  runtime::Status sendArguments() const;
  runtime::Status receiveResults() const;

  /// Runs the entry function once, and waits for it.
  runtime::Status runStep(runtime::ExecutionContext &context);

private:
  explicit Executable(Program program);

  LogicalResult generateCode();
  ArrayView getView(const Program::Array &array) const;

  Program program;
  std::unique_ptr<Jit> jit;
  runtime::Arena ownArena;
  const runtime::Arena *arena = nullptr;
};

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_EXECUTABLE_H

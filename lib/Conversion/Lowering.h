//===- Lowering.h - From tensors to launches on an arena --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_LOWERING_H
#define EBB_LIB_CONVERSION_LOWERING_H

// Lowering builds a new module, and obeys `PeakMemory` for ebb's machine in all
// that concerns fusion, order and memory. The new module allocates nothing:
//
//   func.func @ebb_main(%arena: !llvm.ptr) {
//     %x = llvm.getelementptr %arena[0] ...
//     %y = llvm.getelementptr %arena[4096] ...
//     call @ebbMatrixProduct(%shape, %x, %x, %y)    // an instruction
//     call @kernel.0(%begin, %end, %y)              // a small one
//     call @ebbLaunch(%task, %parameters, %count)   // one for the threads
//     call @fn.f(%arena, %frame, %argument, %result)
//     return
//   }
//
// Each function of the source becomes one here, and its loops and branches
// become `scf` ops. That is the *host code*: it runs one instruction after the
// other, and reads memory only to decide on control flow and for scalars.
//
// Values in host memory lie in a second arena, which the runtime hands out.
// Copies between the two run beside the instructions; see CopySchedule.h.

#include "Profiling/Sites.h"
#include "mlir/IR/BuiltinOps.h"

#include <vector>

namespace mlir::ebb {

/// The function that runs one step. It takes the arena.
constexpr StringLiteral kProgramEntryName = "ebb_main";
/// The prefix of the names of the other functions of the host code.
constexpr StringLiteral kFunctionPrefix = "fn.";

struct LoweringOptions {
  /// As for `CallContexts::build`.
  std::string entry;
  /// How finely the host code is timed, if at all.
  std::optional<Granularity> hooks;
  /// Whether the arena is on a GPU, and the kernels run there; see Nvvm.h.
  bool isForCuda = false;
  /// The other entries that share this one's device and arena.
  std::vector<std::string> siblings;
};

/// A module that works in an arena, and where its data lies in that.
struct Program {
  /// Elements lie in row-major order, and a boolean takes a byte.
  struct Array {
    RankedTensorType type;
    int64_t offset = 0;
    bool isOnHost = false;
  };

  OwningOpRef<ModuleOp> module;
  int64_t arenaBytes = 0, hostArenaBytes = 0;
  /// The most that is alive at once, without padding and gaps.
  int64_t liveBytes = 0;
  /// A result overwrites the argument that is donated to it.
  std::vector<Array> arguments, results;
  /// The name of each argument in messages.
  std::vector<std::string> argumentNames;
  /// The arguments that are an RNN's lengths, and how many steps it has.
  std::vector<std::pair<unsigned, int32_t>> lengthArguments;
  /// The constants, which must be in the arena before the first step.
  std::vector<std::pair<Array, ElementsAttr>> constants;
};

/// Leaves `module` as it is. Emits an error for an op or a type that cannot be
/// run. The dialects that are built must be loaded; see the next function.
/// Remote calls on the entry's own device must have been made plain.
FailureOr<Program> lowerToProgram(ModuleOp module,
                                  const LoweringOptions &options);

/// Adds the dialects that `lowerToProgram` builds ops of.
void insertProgramDialects(DialectRegistry &registry, bool isForCuda = false);

/// Lowers the module of a program to the LLVM dialect, by MLIR's own passes.
/// The kernels for a GPU become PTX within it, and in `ptx` if that is given.
LogicalResult lowerToLLVM(ModuleOp module, std::string *ptx = nullptr);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_LOWERING_H

//===- BarrierOperands.h - What can pass a barrier --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_BARRIEROPERANDS_H
#define EBB_LIB_FIT_BARRIEROPERANDS_H

#include "Analysis/InstructionGraph.h"

namespace mlir::ebb {

/// A constant or an argument under this size is not worth hiding from XLA.
inline constexpr int64_t kLeastHiddenBytes = 4096;

/// Tokens and tuples stay out of barriers, and so does a sum that is not
/// reduced yet. Host memory passes only those that start or end its own copies.
bool canPass(const Buffer &buffer);

/// Whether `instruction` reads a computed buffer that can pass.
bool readsPassingBuffer(const InstructionGraph &graph,
                        const Instruction &instruction);

/// Returns the best handle for `instruction` (see `Stage::handles`), or null.
Value findHandle(const InstructionGraph &graph, const Instruction &instruction);

/// Returns the arguments that `instruction` computes on before its root. CSE
/// would merge that part of a clone with the original, and XLA might store it.
SmallVector<Value> getFusedArguments(const InstructionGraph &graph,
                                     const Instruction &instruction);

/// Whether a barrier can make a clone of `instruction` differ from it.
bool canHideClone(const InstructionGraph &graph,
                  const Instruction &instruction);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_BARRIEROPERANDS_H

//===- Placement.h - Donation and memory spaces -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_PLACEMENT_H
#define EBB_LIB_MODEL_PLACEMENT_H

#include "mlir/Interfaces/FunctionInterfaces.h"

#include <optional>

namespace mlir::ebb {

enum class MemorySpace : uint8_t { Device, Host };

/// Returns, for each result of the entry function, the donated argument that
/// lends it its buffer, or null.
SmallVector<BlockArgument> findDonors(FunctionOpInterface entry);

/// Returns the space that the attributes of an argument or a result name.
MemorySpace getDeclaredSpace(DictionaryAttr attributes);

/// Returns the space that `op` copies its operand to, if that is what it does.
std::optional<MemorySpace> getDestinationSpace(Operation *op);

inline bool isCopyTo(Operation *op, MemorySpace space) {
  return getDestinationSpace(op) == space;
}

/// Builds the op of StableHLO that copies `value` to `space`.
Value buildCopy(OpBuilder &builder, Location loc, Value value,
                MemorySpace space);

/// Whether XLA can copy a value of `type` to the host.
bool canCopyToHost(Type type);

/// Makes an argument of `function` one that is in host memory.
void declareOnHost(FunctionOpInterface function, unsigned argument);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_PLACEMENT_H

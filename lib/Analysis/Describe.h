//===- Describe.h - Names ops and places for people -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_DESCRIBE_H
#define EBB_LIB_ANALYSIS_DESCRIBE_H

#include "mlir/IR/Operation.h"

#include <string>

namespace mlir::ebb {

/// Returns the innermost file position in `loc`, or `loc` if it has none.
Location getSourceLocation(Location loc);

/// Returns "FILE:LINE" for that position, or nothing.
std::string getSourceLine(Location loc);

/// Returns "FILE:LINE" for each frame of `loc`, the innermost first.
SmallVector<std::string> getSourceFrames(Location loc);

/// Returns "'NAME' at FILE:LINE".
std::string describe(Operation *op);

/// Returns the op that defines `value`, or "argument N" with JAX's name for it.
std::string getOrigin(Value value);

/// Returns "@NAME" for a function, and which region of which op otherwise.
std::string describe(Block *computation);

/// Starts an error about `value`. JAX gives an argument a name but no position,
/// so this names it, and points at an op of its block if need be.
InFlightDiagnostic emitErrorAt(Value value);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_DESCRIBE_H

//===- BooleanConstants.h - i1 tensors in hex -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A large constant is printed in hex. For a tensor of i1, MLIR 22 writes a bit
// per element and the MLIR inside JAX a byte, and neither reads the other. The
// builtin parser and printer have no hook for it, so the text is rewritten.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_STABLEHLO_BOOLEANCONSTANTS_H
#define EBB_STABLEHLO_BOOLEANCONSTANTS_H

#include "mlir/Support/LLVM.h"

#include <string>

namespace mlir::ebb {

/// Makes JAX's constants readable here. No other token changes its position.
void packBooleanConstants(std::string &text);

/// Writes printed `text` so that JAX can read it. The custom form of a
/// `stablehlo.constant` gets a byte per element, as JAX prints it. Any other
/// constant gets a list of `true` and `false`, which every MLIR reads.
void unpackBooleanConstants(StringRef text, raw_ostream &os);

} // namespace mlir::ebb

#endif // EBB_STABLEHLO_BOOLEANCONSTANTS_H

//===- WholeProducts.h - Gives matrix products back to XLA ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_WHOLEPRODUCTS_H
#define EBB_LIB_PREPARE_WHOLEPRODUCTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Where no barrier parts a product from its gathers or reductions, writes them
/// as the one global op that they were; Partition/ProductCut.h says why. The
/// regions of `module` must be open. The products in loops stay as they are.
void writeProductsWhole(ModuleOp module);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_WHOLEPRODUCTS_H

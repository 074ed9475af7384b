//===- Interfaces.h - What ebb asks of an op --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_INTERFACES_H
#define EBB_DIALECT_INTERFACES_H

#include "mlir/IR/OpDefinition.h"

#include "ebb/Dialect/Interfaces.h.inc"

#endif // EBB_DIALECT_INTERFACES_H

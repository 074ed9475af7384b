//===- StackConstraints.h - Bares the stacks of a mesh ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_STACKCONSTRAINTS_H
#define EBB_LIB_PREPARE_STACKCONSTRAINTS_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// On a mesh with explicit axes, JAX puts a sharding constraint on every value,
/// and these hide which carries are stacks. Removes those on a stack that only
/// loops read, where the constraint on its slices says the same.
void removeStackConstraints(const CallContexts &contexts);

/// Removes those on integer scalars, which hide a loop's counter and say
/// nothing.
void removeIndexConstraints(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_STACKCONSTRAINTS_H

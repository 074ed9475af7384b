//===- UserMarks.h - What the user says of ops ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_USERMARKS_H
#define EBB_LIB_MODEL_USERMARKS_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// The attribute that asks for an op's results to be kept, not computed again.
constexpr StringLiteral kKeepAttrName = "ebb.keep";

/// Returns what is left of `mobility` if `op` is marked to be kept.
inline Mobility applyKeep(Operation *op, Mobility mobility) {
  return op->getDiscardableAttr(kKeepAttrName)
             ? std::max(mobility, Mobility::Once)
             : mobility;
}

/// Returns the time that `ebb.cost` gives for `op`, if any.
std::optional<double> getGivenSeconds(Operation *op);

/// The collectives that a plan may move and repeat.
enum class Repeats : uint8_t { None, Reshards, All };

/// Marks the ops that the user allows to be repeated: the custom calls of
/// `targets`, and some collectives. A copy of an op inherits the mark.
void markPure(Operation *module, ArrayRef<std::string> targets,
              Repeats collectives);
/// Marks the collectives that partitioning has added since, unless `markPure`
/// was told to repeat none.
void markReshardsPure(Operation *module);
/// Also removes the marks of partitioning that only a fit needs.
void unmarkPure(Operation *module);
bool isMarkedPure(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_USERMARKS_H

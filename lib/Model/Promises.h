//===- Promises.h - What the user says about ops ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_PROMISES_H
#define EBB_LIB_MODEL_PROMISES_H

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

/// Whether a `PureMarks` covers `op`.
bool isMarkedPure(Operation *op);

/// While it lives, marks the ops that may be repeated on the user's word. Their
/// copies inherit the mark, and lose it with them.
class PureMarks {
public:
  /// `targets` are those of custom calls.
  PureMarks(Operation *root, ArrayRef<std::string> targets, bool collectives);
  ~PureMarks();
  PureMarks(const PureMarks &) = delete;
  PureMarks &operator=(const PureMarks &) = delete;

private:
  Operation *root;
};

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_PROMISES_H

//===- Ordering.h - Which of two ops runs first -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_ANALYSIS_ORDERING_H
#define EBB_ANALYSIS_ORDERING_H

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace mlir::ebb {

/// How one op stands to another.
enum class Order : uint8_t {
  /// It finishes before the other starts.
  Before,
  After,
  Same,
  /// The other runs as a part of it.
  Encloses,
  Within,
  /// They are in different branches, so at most one of them runs.
  Exclusive,
  Unordered,
};

/// Returns "before", "after" and so on.
StringRef getName(Order order);

/// Orders any two ops of a module, across calls, loops and branches. Ops in
/// different functions or regions stand as their call sites do. Ops in one loop
/// are compared within one trip. A change to the module invalidates it.
class Ordering {
public:
  enum class By : uint8_t {
    /// The ops of a block run as they are written.
    Sequence,
    /// Only what all valid orders have in common: values and effects.
    Dependence,
  };

  /// Emits an error on failure. Without `entry`, the program starts at `main`,
  /// or else at the only public function.
  static FailureOr<Ordering> build(ModuleOp module, By by,
                                   StringRef entry = {});

  /// The order must hold at every call site, so a callee with several is
  /// unordered against what lies between them. An op that the entry does not
  /// run is unordered against all.
  Order compare(Operation *lhs, Operation *rhs) const;

private:
  struct Impl;

  explicit Ordering(std::shared_ptr<const Impl> impl) : impl(std::move(impl)) {}

  std::shared_ptr<const Impl> impl;
};

} // namespace mlir::ebb

#endif // EBB_ANALYSIS_ORDERING_H

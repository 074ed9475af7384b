//===- Choice.h - A rewrite that a plan may pick ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_CHOICE_H
#define EBB_LIB_FIT_CHOICE_H

#include "Fit/FitResult.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::ebb {

/// A part of a module that can be written in several ways. The planner weighs
/// those against all else, as variants of a node.
class Alternatives {
public:
  virtual ~Alternatives() = default;

  /// The root of the instruction whose variant is the alternative.
  virtual Operation *getOp() const = 0;

  /// `graph` and `problem` are those of the block of that op.
  virtual void addAlternatives(const InstructionGraph &graph,
                               solver::Problem &problem) const = 0;
};

/// Alternatives that can be written in place, such as those for the two loops
/// of a scan's gradient. Alternative 0 is the part as it stands.
class Choice : public Alternatives {
public:
  /// Returns a key for each alternative, by which it can be found again in a
  /// module that differs only in the sizes of its chunks.
  using Key = SmallVector<int64_t>;
  virtual std::vector<Key> getKeys() const = 0;

  /// Writes `alternative` into a copy of the module, which `copy` maps to, and
  /// notes it in `changes`. Marks the ops that stand for the part as decided.
  virtual void apply(unsigned alternative, const IRMapping &copy,
                     Changes &changes) const = 0;
};

using Choices = std::vector<std::unique_ptr<Choice>>;

/// Returns the choices that are not decided, of which none lies within another.
/// An inner choice is found once the outer one has been applied. `hostRoom` is
/// the host memory that an alternative may take.
Choices findChoices(const PeakMemory &memory, int64_t hostRoom);

/// Marks an op whose choice has been made. The mark is an attribute rather than
/// a set of ops, since `prepareAgain` builds loops anew.
void markDecided(Operation *op);
bool isDecided(Operation *op);
void unmarkDecided(Operation *root);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_CHOICE_H

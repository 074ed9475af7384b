//===- Place.h - Where in a model an op comes from --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_PLACE_H
#define EBB_LIB_ANALYSIS_PLACE_H

// JAX gives each op a name stack and a Python call stack:
//
//   loc("jit(step)/transpose(jvp(Model))/Block_3/attention/dot_general"(
//       callsite("attend"(".../site-packages/flax/attention.py":120) at
//                "Block.__call__"("model.py":41) at ...)))
//
// That op has the name `Model/Block_3/attention` and the line `model.py:41`,
// and is in the backward pass.

#include "mlir/IR/Operation.h"

#include <string>

namespace mlir::ebb {

/// `Other` is all that is outside a gradient, such as an optimizer's update.
enum class Phase : uint8_t { Forward, Backward, Recomputed, Other };
constexpr StringLiteral kPhaseNames[] = {"forward", "backward", "recomputed",
                                         "other"};
constexpr size_t kNumPhases = std::size(kPhaseNames);

struct ModelPlace {
  /// The scopes around the op, or if there are none, the user's functions that
  /// run it. May be empty.
  std::string name;
  /// "FILE:LINE". Empty if there is a name, and only libraries have a line.
  std::string line;
  Phase phase = Phase::Other;
};

/// A location with those of the calls that lead to it, since the names within a
/// function start at that function.
struct Origin {
  /// Null for the entry itself.
  LocationAttr loc;
  /// Whether the op, or one that runs it, is marked `ebb.recomputed`.
  bool isClone = false;

  /// Returns the origin of `op`, which is in a block that has this origin.
  Origin of(Operation *op) const;
  /// Returns the origin of the blocks that `op` runs.
  Origin enter(Operation *op) const;
};

ModelPlace findPlace(Origin origin);

/// Returns the innermost position of `loc` that is in the user's own code, or
/// else its innermost, or null.
FileLineColRange findUserPosition(Location loc);

/// Returns an origin that has what the places of `origins` have in common.
Origin mergeOrigins(ArrayRef<Origin> origins);

/// Returns `state/blocks/0/w` for JAX's path `state.blocks[0]['w']`.
std::string convertKeyPath(StringRef path);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_PLACE_H

//===- Target.cpp - Who runs the module -----------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Target.h"

#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

StringRef ebb::getName(Target target) {
  return target == Target::XLA ? "xla" : "ebb";
}

std::optional<Target> ebb::parseTarget(StringRef name) {
  for (Target target : {Target::XLA, Target::Ebb})
    if (name == getName(target))
      return target;
  return std::nullopt;
}

bool ebb::containsStableHLO(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isStableHLO(op) ? WalkResult::interrupt()
                               : WalkResult::advance();
      })
      .wasInterrupted();
}

double ebb::estimateSeconds(double matrixFlops, Type elementType,
                            double otherFlops, double bytesMoved) {
  // Rates that kernels reach, not those of the data sheet. The matrix rate is
  // for 32-bit floats, which run as TF32, and doubles as the width halves.
  constexpr double kMatrixFlopsPerSecond = 300e12;
  constexpr double kOtherFlopsPerSecond = 25e12;
  constexpr double kBytesPerSecond = 2.5e12;
  constexpr double kLaunchSeconds = 4e-6;

  unsigned bits = elementType && elementType.isIntOrFloat()
                      ? std::max(elementType.getIntOrFloatBitWidth(), 8U)
                      : 32;
  double arithmetic = matrixFlops / (kMatrixFlopsPerSecond * 32 / bits) +
                      otherFlops / kOtherFlopsPerSecond;
  return std::max(arithmetic, bytesMoved / kBytesPerSecond) + kLaunchSeconds;
}

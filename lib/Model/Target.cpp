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
  // Fitted to the step times of 13 training programs. 32-bit matrices run as
  // TF32. Bytes seem to move faster than the memory allows, because XLA merges
  // kernels that read the same buffers, and traffic overlaps with arithmetic.
  constexpr double kOtherFlopsPerSecond = 25e12;
  constexpr double kBytesPerSecond = 4.2e12;
  // A small matrix product cannot fill the device.
  double launchSeconds = matrixFlops > 0 ? 6e-6 : 0.8e-6;
  unsigned bits = elementType && elementType.isIntOrFloat()
                      ? elementType.getIntOrFloatBitWidth()
                      : 32;
  double matrixFlopsPerSecond = bits <= 8    ? 1300e12
                                : bits <= 16 ? 750e12
                                : bits <= 32 ? 240e12
                                             : 50e12;
  return matrixFlops / matrixFlopsPerSecond +
         otherFlops / kOtherFlopsPerSecond + bytesMoved / kBytesPerSecond +
         launchSeconds;
}

//===- FitSummary.h - Tells what a fit did ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_FITSUMMARY_H
#define EBB_LIB_TRANSFORMS_FITSUMMARY_H

#include "Transforms/Fit.h"

namespace mlir::ebb {

/// Returns how many more instructions run.
size_t countClones(const FitSummary &summary);

/// Prints a few lines for people.
void printSummary(raw_ostream &os, const FitSummary &summary);

/// Gives the figures to MLIR's remark engine, if the context has one, in the
/// category `passName`.
void emitFitRemark(Location loc, StringRef passName, const FitSummary &summary);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_FITSUMMARY_H

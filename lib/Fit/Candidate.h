//===- Candidate.h - A module that a fit has tried --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_CANDIDATE_H
#define EBB_LIB_FIT_CANDIDATE_H

#include "Fit/AimSearch.h"
#include "Fit/FitOptions.h"
#include "Fit/PreparedModule.h"

namespace mlir::ebb {

/// A module with its analysis and its plan. The module as written has no plan.
struct Candidate {
  /// Returns a copy of the module without the marks and open regions of a fit.
  OwningOpRef<ModuleOp> finish() const;
  /// Needs a plan.
  Changes listChanges() const;

  OwningOpRef<ModuleOp> module;
  std::unique_ptr<PeakMemory> memory;
  std::shared_ptr<PreparedModule> source;
  ModulePlan plan;
};

/// Analyzes the module of `candidate`. Emits an error on failure.
FailureOr<Trial> makeTrial(std::shared_ptr<Candidate> candidate,
                           const FitOptions &options);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_CANDIDATE_H

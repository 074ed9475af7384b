//===- FitSession.h - Fits one module to many budgets -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FITSESSION_H
#define EBB_LIB_FIT_FITSESSION_H

#include "Fit/FormSearch.h"

namespace mlir::ebb {

struct FittedModule {
  FitResult result;
  /// The new module, without profiling hooks. Null if nothing changed.
  OwningOpRef<ModuleOp> module;
};

/// Prepares and analyzes a module once, and answers many budgets. No answer
/// depends on the earlier ones. The session works on copies, so the module
/// stays as it is. A method that fails has emitted an error; a missed budget is
/// no failure.
class FitSession final : private AimSearch::Subject {
public:
  static std::unique_ptr<FitSession> create(ModuleOp module,
                                            const FitOptions &options);

  FailureOr<FittedModule> fit(Budget budget);

private:
  explicit FitSession(const FitOptions &options) : options(options) {}

  FailureOr<Trial> plan(const Aim &aim) override;
  FailureOr<Reading> measure(const Trial &trial) override;

  /// Sets the budgets of `result`, and returns the best trial for them.
  FailureOr<Trial> search(Budget budget, FitResult &result);
  /// After a miss, finds out whether more host memory would help.
  LogicalResult tryHost(const Trial &lowest, FitResult &result);
  LogicalResult keepProblem(const Trial &best, FitResult &result);
  LogicalResult useSpareMemory(FittedModule &fitted) const;

  FitOptions options;
  Trial plain;
  bool hadSpareBytes = false;

  /// By the most that their plans may hold on the host.
  std::map<int64_t, std::unique_ptr<FormSearch>> formsByHostBytes;
  bool limitedByWork = false;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FITSESSION_H

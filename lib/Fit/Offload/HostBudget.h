//===- HostBudget.h - When a host budget helps ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_OFFLOAD_HOSTBUDGET_H
#define EBB_LIB_FIT_OFFLOAD_HOSTBUDGET_H

#include "Fit/AimSearch.h"

namespace mlir::ebb {

/// Returns why a plan cannot put anything on the host, or nothing if it can.
std::optional<StringRef> findObstacleToHost(ModuleOp module,
                                            const Machine &machine);

/// After a miss whose `lowest` trial is measured, plans with more host memory,
/// and notes in `result` whether that meets the budget. It compiles nothing.
/// `resident` and `plainPeak` are of the module as written.
LogicalResult adviseOnHost(AimSearch::Subject &subject, int64_t resident,
                           int64_t plainPeak, const Trial &lowest,
                           FitResult &result);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_OFFLOAD_HOSTBUDGET_H

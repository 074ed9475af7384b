//===- AsRun.h - Analyzes a module as its machine runs it -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_ASRUN_H
#define EBB_LIB_PREPARE_ASRUN_H

#include "Analysis/Devices.h"
#include "Analysis/PeakMemory.h"

namespace mlir::ebb {

/// Analyzes `module` after the changes that `machine` makes to it by itself,
/// such as inlining, and without its profiling hooks. The changes are made to a
/// private copy, whose ops the result refers to. The entry runs on `device`, or
/// else on the one that it names.
std::unique_ptr<PeakMemory> analyzeAsRun(ModuleOp module, StringRef entryName,
                                         const Machine &machine,
                                         StringRef device = {});

/// The task that takes the most memory on its device.
struct DevicePeak {
  Task task;
  std::unique_ptr<PeakMemory> memory;
};

/// Returns the peak of each device, the entry's first.
FailureOr<std::vector<DevicePeak>>
findDevicePeaks(ModuleOp module, StringRef entryName, const Machine &machine);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_ASRUN_H

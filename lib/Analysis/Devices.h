//===- Devices.h - What each device of a module runs ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_DEVICES_H
#define EBB_LIB_ANALYSIS_DEVICES_H

#include "Analysis/CallContexts.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::ebb {

/// A function that a device runs as a whole: the entry, or the callee of a
/// remote call. A device holds the memory of one task at a time, so each is
/// analyzed, planned and compiled as an entry of its own.
struct Task {
  FunctionOpInterface function;
  StringAttr device;
  /// The location of the first call, or of the entry itself.
  Location loc;
  /// The other devices that the task calls, directly or not.
  llvm::SmallSetVector<StringAttr, 4> reach = {};
  /// Whether the task makes a remote call, even if only to its own device.
  bool namesDevices = false;

  StringRef getName() const { return SymbolTable::getSymbolName(function); }
  /// Returns "@NAME on DEVICE".
  std::string describe() const;
};

/// Returns what the attribute `ebb.device` of `entry` names, or "cpu:0".
StringAttr getHomeDevice(FunctionOpInterface entry);

/// Returns the tasks of `module` in the order of their first calls, after the
/// entry. The entry runs on `home`, or if that is empty, on `getHomeDevice`.
/// Emits an error for a call that could never run.
FailureOr<std::vector<Task>> findTasks(ModuleOp module, StringRef entryName,
                                       StringRef home = {});

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_DEVICES_H

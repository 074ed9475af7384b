//===- JitBackend.h - Compiles callees when they are called -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_JITBACKEND_H
#define EBB_LIB_EXECUTION_JITBACKEND_H

#include "Profiling/Sites.h"
#include "Runtime/Devices.h"
#include "Runtime/Remote/Backend.h"
#include "llvm/ADT/StringMap.h"

#include <mutex>

namespace mlir::ebb {

/// The module and options that the devices of a process compile from.
struct CalleeSource {
  OwningOpRef<ModuleOp> module;
  std::optional<Granularity> hooks;
  /// The names of the callees, by that of their device.
  llvm::StringMap<std::vector<std::string>> functions;
  /// Guards the module's context, which nothing else may use during a step.
  std::mutex mutex;
};

/// Opens `hardware` as the device that the module calls `name`. Its functions
/// take turns in one arena, which grows to the largest of them.
runtime::Status openJitBackend(std::string name, runtime::DeviceName hardware,
                               CalleeSource &source,
                               std::unique_ptr<runtime::Backend> &backend);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_JITBACKEND_H

//===- Job.h - A module on all of its devices -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_JOB_H
#define EBB_LIB_EXECUTION_JOB_H

#include "Conversion/Lowering.h"
#include "Execution/JitBackend.h"
#include "Runtime/Remote/Cluster.h"

namespace mlir::ebb {

struct JobOptions {
  LoweringOptions lowering;
  /// Where the entry runs. If empty, the module decides.
  std::string device;
  /// `Job` overwrites `workers.open`.
  runtime::ClusterOptions cluster;
};

/// The devices that the entry of a module calls, ready to compile and run their
/// functions. Running the entry itself is left to the owner.
class Job {
public:
  /// Each of `ranks` must call this, and fails unless all have the same module
  /// and options. `ranks` is null for a job in one process. Leaves `module`
  /// ready to be compiled for the entry's device. Emits an error on failure, on
  /// rank 0.
  static std::unique_ptr<Job> create(ModuleOp module, JobOptions options,
                                     runtime::Ranks *ranks);

  runtime::Cluster &getCluster() { return *cluster; }
  size_t getNumDevices() const { return numDevices; }
  /// Opens the entry's device, which has the id 0, or any other.
  runtime::Status open(runtime::DeviceId device,
                       std::unique_ptr<runtime::Backend> &backend);

private:
  Job() = default;

  runtime::Ranks *ranks = nullptr;
  size_t numDevices = 0;
  CalleeSource source;
  std::optional<runtime::Cluster> cluster;
};

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_JOB_H

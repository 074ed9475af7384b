//===- CallRouter.h - What the devices of a process share -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_CALLROUTER_H
#define EBB_LIB_RUNTIME_REMOTE_CALLROUTER_H

#include "Formats/JobRecord.h"
#include "Runtime/Remote/Backend.h"
#include "Runtime/Remote/TransferLog.h"

namespace mlir::ebb::runtime {

/// An index into `Directory::devices`.
using DeviceId = uint32_t;

/// A function on a device.
struct Callee {
  struct Tensor {
    std::string name, type;
    size_t bytes = 0;
  };

  std::string function;
  DeviceId device = 0;
  /// The devices that a call may run on, including `device` and nested calls.
  std::vector<DeviceId> reach;
  /// The arguments, and then the results.
  std::vector<Tensor> tensors;
  size_t numArguments = 0;
};

/// The devices and callees of a module. It is the same on every rank.
struct Directory {
  struct Entry {
    std::string name;
    int rank = 0;
  };

  /// The first device runs the entry function.
  std::vector<Entry> devices;
  std::vector<Callee> callees;
};

struct Call {
  const Callee &callee;
  uint64_t step;
  DeviceId caller;
  DeviceMemory &memory;
  /// Where the caller has the callee's tensors.
  const std::vector<void *> &buffers;
};

/// A device as its callers see it, in this process or in another. Both methods
/// block, and any thread may call them.
class Endpoint {
public:
  virtual ~Endpoint() = default;

  /// Does nothing once it has succeeded for `callee`.
  virtual Status instantiate(const Callee &callee, uint64_t step) = 0;
  /// Copies the arguments there, runs the callee, and copies the results back.
  virtual Status run(const Call &call) = 0;
};

/// Returns the nanoseconds since this process started.
int64_t readClock();

/// Finds the callee and the endpoint of each remote call in this process, and
/// records the spans and the transfers of those calls.
class CallRouter {
public:
  CallRouter(Directory directory, size_t maxSpans);

  const Directory &getDirectory() const { return directory; }
  const std::string &getName(DeviceId device) const {
    return directory.devices[device].name;
  }
  /// Returns "NAME on DEVICE".
  std::string describe(const Callee &callee) const;
  /// Returns null if there is none.
  const Callee *find(std::string_view function, std::string_view device) const;

  /// Every endpoint must be connected before the first call.
  void connect(DeviceId device, Endpoint &endpoint) {
    endpoints[device] = &endpoint;
  }
  Endpoint &getEndpoint(DeviceId device) const { return *endpoints[device]; }

  TransferLog &getLog() { return log; }

  /// Runs `copy`, which brings tensor `index` of a call to the device that
  /// needs it, and logs that.
  template <typename Copy>
  Status receive(const Callee &callee, size_t index, uint64_t step,
                 DeviceId caller, const char *method, const Copy &copy) {
    if (!log.isActive())
      return copy();
    int64_t start = readClock();
    EBB_TRY(copy());
    logTensor(callee, index, step, caller, method, start);
    return {};
  }

  /// Runs `work` within a span "RemoteCall: VERB: NAME on DEVICE" of `device`.
  Status trace(const char *verb, const Callee &callee, uint64_t step,
               DeviceId device, const std::function<Status()> &work);
  void takeSpans(formats::JobRecord &record);

private:
  void logTensor(const Callee &callee, size_t index, uint64_t step,
                 DeviceId caller, const char *method, int64_t start);

  const Directory directory;
  std::map<std::pair<std::string_view, std::string_view>, const Callee *>
      byName;
  std::vector<Endpoint *> endpoints;
  TransferLog log;

  const size_t maxSpans;
  std::mutex spanMutex;
  std::vector<formats::CallSpan> spans;
  uint64_t numDroppedSpans = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_CALLROUTER_H

//===- RankCalls.h - Calls from one rank to another -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_RANKCALLS_H
#define EBB_LIB_RUNTIME_REMOTE_RANKCALLS_H

#include "Runtime/Remote/Ranks.h"
#include "Runtime/Remote/Worker.h"

namespace mlir::ebb::runtime {

/// The MPI tag of `Cluster`'s own messages. Calls use higher tags.
inline constexpr int kControlTag = 0;

/// A device that another rank hosts.
class RankEndpoint final : public Endpoint {
public:
  RankEndpoint(CallRouter &router, Ranks &ranks)
      : router(router), ranks(ranks) {}

  Status instantiate(const Callee &callee, uint64_t step) override;
  Status run(const Call &call) override;

private:
  CallRouter &router;
  Ranks &ranks;

  std::mutex mutex;
  /// The callees that the device has instantiated, as far as this rank knows.
  std::set<const Callee *> instantiated;
};

/// Hands the calls of other ranks to a worker, on a thread of its own.
class RankServer {
public:
  RankServer(CallRouter &router, Ranks &ranks, DeviceId device, Worker &worker);
  /// No call may be under way.
  ~RankServer();

private:
  /// Serves one request. Returns false if that was the request to stop.
  bool serveOne();
  Status run(const Callee &callee, uint64_t step, DeviceId caller, int rank);

  CallRouter &router;
  Ranks &ranks;
  DeviceId device;
  Worker &worker;
  std::thread thread;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_RANKCALLS_H

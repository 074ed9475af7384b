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

/// Calls use only higher tags.
inline constexpr int kControlTag = 0;

/// A device that another rank hosts.
class RankEndpoint final : public Endpoint {
public:
  RankEndpoint(Switchboard &board, Ranks &ranks) : board(board), ranks(ranks) {}

  Status instantiate(const Callee &callee, uint64_t step) override;
  Status run(const Call &call) override;

private:
  Switchboard &board;
  Ranks &ranks;

  std::mutex mutex;
  /// What the device has instantiated, as far as this rank knows.
  std::set<const Callee *> instantiated;
};

/// Hands the calls of other ranks to a worker, on a thread of its own.
class RankServer {
public:
  RankServer(Switchboard &board, Ranks &ranks, DeviceId device, Worker &worker);
  /// No call may be under way.
  ~RankServer();

private:
  /// Returns false when it is told to stop.
  bool serveOne();
  Status run(const Callee &callee, uint64_t step, DeviceId caller, int rank);

  Switchboard &board;
  Ranks &ranks;
  DeviceId device;
  Worker &worker;
  std::thread thread;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_RANKCALLS_H

//===- Cluster.h - The devices of a job, on all its ranks -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_CLUSTER_H
#define EBB_LIB_RUNTIME_REMOTE_CLUSTER_H

#include "Runtime/Remote/RankCalls.h"

namespace mlir::ebb::runtime {

struct ClusterOptions {
  WorkerOptions workers;
  bool logsTransfers = false;
  /// How many retrieved transfers are kept. The links count them all.
  size_t maxTransfers = 0;
};

/// Hosts the devices of this process, and connects them to the others. The rank
/// of the entry's device leads: it runs the steps, and gathers what all ranks
/// have recorded. Each of the others follows.
class Cluster {
public:
  /// `ranks` is null if all devices are in this process.
  Cluster(Directory directory, const ClusterOptions &options, Ranks *ranks);
  /// The leader tells the followers to stop, unless `finish` has.
  ~Cluster();

  CallRouter &getRouter() { return router; }
  bool leads() const { return !ranks || ranks->getRank() == getLeader(); }

  /// Serves calls until the leader has finished.
  void follow();

  /// Takes the transfers of a step that is over from the log of each rank.
  Status retrieve(uint64_t step);
  /// Stops the followers, and adds all but the entry's device to `record`, in
  /// the order of the directory and by the leader's clock.
  Status finish(formats::JobRecord &record);

private:
  /// A reading of a follower's clock, and how far the leader's was ahead then.
  struct ClockSample {
    int64_t time = 0, offset = 0;
  };
  struct Follower {
    int rank;
    ClockSample first;
    formats::JobRecord record;
  };

  int getLeader() const { return router.getDirectory().devices.front().rank; }
  ClockSample sampleClock(int rank);
  /// Asks a follower for what `takeStep` or `takeRest` gives there.
  Status fetch(int rank, char command, uint64_t step,
               formats::JobRecord &record);
  formats::JobRecord takeStep(uint64_t step);
  Status takeRest(formats::JobRecord &record);
  void keep(formats::JobRecord step, formats::JobRecord &record);

  CallRouter router;
  Ranks *ranks;
  size_t maxTransfers;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<std::unique_ptr<RankEndpoint>> endpoints;
  std::vector<std::unique_ptr<RankServer>> servers;

  std::vector<Follower> followers;
  formats::JobRecord own;
  size_t numKept = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_CLUSTER_H

//===- Cluster.cpp - The devices of a job, on all its ranks ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/Cluster.h"

#include <algorithm>
#include <cmath>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using formats::JobRecord;

/// The leader's commands, by their first byte. A follower answers `kClock` with
/// its time, `kStep` and `kRest` with an error message (empty on success) and
/// then a record, and `kLeave` not at all.
static constexpr char kClock = 'c', kStep = 's', kRest = 'r', kLeave = 'l';

Cluster::Cluster(Directory directory, const ClusterOptions &options,
                 Ranks *ranks)
    : router(std::move(directory), options.workers.profiler.enabled
                                       ? options.workers.profiler.maxSpans
                                       : 0),
      ranks(ranks), maxTransfers(options.maxTransfers) {
  if (options.logsTransfers)
    router.getLog().switchOn();
  const std::vector<Directory::Entry> &devices = router.getDirectory().devices;
  std::vector<DeviceId> hosted;
  for (DeviceId device = 1; device < devices.size(); ++device) {
    if (ranks && devices[device].rank != ranks->getRank()) {
      endpoints.push_back(std::make_unique<RankEndpoint>(router, *ranks));
      router.connect(device, *endpoints.back());
      continue;
    }
    workers.push_back(
        std::make_unique<Worker>(router, device, options.workers));
    router.connect(device, *workers.back());
    hosted.push_back(device);
  }
  if (!ranks)
    return;
  // A server takes calls at once, so all devices must be connected first.
  for (size_t index = 0; index < hosted.size(); ++index)
    servers.push_back(std::make_unique<RankServer>(
        router, *ranks, hosted[index], *workers[index]));
  for (int rank = 0; leads() && rank < ranks->getSize(); ++rank)
    if (rank != getLeader())
      followers.push_back({rank, sampleClock(rank), {}});
}

Cluster::~Cluster() {
  for (const Follower &follower : followers)
    ranks->send(follower.rank, kControlTag, {&kLeave, 1});
}

/// The follower reads its clock at some time within a round trip, so the middle
/// of the shortest trip is off by half of that at most.
Cluster::ClockSample Cluster::sampleClock(int rank) {
  // The log is on whenever any times are kept.
  if (!router.getLog().isActive())
    return {};
  // On a busy machine most trips are slow, so keep trying for a quick one.
  constexpr int kLeastTrips = 16;
  constexpr int64_t kQuickTrip = 100'000, kTimeLimit = 200'000'000;
  int64_t deadline = readClock() + kTimeLimit;
  ClockSample best;
  int64_t shortest = INT64_MAX;
  for (int trip = 0;
       trip < kLeastTrips || (shortest > kQuickTrip && readClock() < deadline);
       ++trip) {
    int64_t start = readClock();
    ranks->send(rank, kControlTag, {&kClock, 1});
    std::string reply = ranks->await(rank, kControlTag);
    int64_t duration = readClock() - start, time = std::stoll(reply);
    if (duration < shortest) {
      shortest = duration;
      best = {time, start + duration / 2 - time};
    }
  }
  return best;
}

JobRecord Cluster::takeStep(uint64_t step) {
  JobRecord record;
  if (TransferLog::Step records; router.getLog().retrieve(step, records))
    for (auto &[device, transfers] : records)
      std::move(transfers.begin(), transfers.end(),
                std::back_inserter(record.transfers));
  return record;
}

Status Cluster::takeRest(JobRecord &record) {
  router.getLog().switchOff();
  record.numDroppedTransfers += router.getLog().getNumDropped();
  router.takeSpans(record);
  Status status;
  for (const std::unique_ptr<Worker> &worker : workers)
    status.update(worker->finish(record.devices.emplace_back()));
  return status;
}

void Cluster::follow() {
  auto reply = [&](std::string_view bytes) {
    ranks->send(getLeader(), kControlTag, bytes);
  };
  while (true) {
    std::string command = ranks->await(getLeader(), kControlTag);
    if (command[0] == kLeave)
      return;
    if (command[0] == kClock) {
      reply(std::to_string(readClock()));
      continue;
    }
    JobRecord record;
    Status status;
    if (command[0] == kStep)
      record = takeStep(std::stoull(command.substr(1)));
    else
      status = takeRest(record);
    reply(status.failed() ? status.getMessage() : "");
    reply(formats::pack(std::move(record)));
  }
}

Status Cluster::fetch(int rank, char command, uint64_t step,
                      JobRecord &record) {
  ranks->send(rank, kControlTag, command + std::to_string(step));
  std::string error = ranks->await(rank, kControlTag);
  Status status = error.empty() ? Status() : Status::error(error);
  status.update(formats::unpack(ranks->await(rank, kControlTag), record));
  if (status.failed())
    return Status::error("on rank " + std::to_string(rank) + ": " +
                         status.getMessage());
  return {};
}

void Cluster::keep(JobRecord step, JobRecord &record) {
  for (formats::Transfer &transfer : step.transfers) {
    formats::addToLinks(own.links, transfer);
    if (numKept++ < maxTransfers)
      record.transfers.push_back(std::move(transfer));
    else if (maxTransfers > 0)
      ++record.numDroppedTransfers;
  }
}

Status Cluster::retrieve(uint64_t step) {
  if (!router.getLog().isActive())
    return {};
  keep(takeStep(step), own);
  Status status;
  for (Follower &follower : followers) {
    JobRecord record;
    status.update(fetch(follower.rank, kStep, step, record));
    keep(std::move(record), follower.record);
  }
  return status;
}

Status Cluster::finish(JobRecord &record) {
  Status status;
  for (Follower &follower : std::exchange(followers, {})) {
    ClockSample first = follower.first, last = sampleClock(follower.rank);
    JobRecord rest;
    status.update(fetch(follower.rank, kRest, 0, rest));
    ranks->send(follower.rank, kControlTag, {&kLeave, 1});
    follower.record.append(std::move(rest));
    // The clocks of two machines drift apart by some microseconds a second.
    double drift =
        static_cast<double>(last.offset - first.offset) /
        static_cast<double>(std::max<int64_t>(last.time - first.time, 1));
    follower.record.convertTimes([&](int64_t time) {
      return time + first.offset +
             std::llround(drift * static_cast<double>(time - first.time));
    });
    record.append(std::move(follower.record));
  }
  status.update(takeRest(own));
  record.links = std::move(own.links);
  record.append(std::move(own));

  // Use the directory's names. The profile and the trace have none if the
  // device never opened, and a GPU's have its name on its own machine.
  for (JobRecord::Device &device : record.devices)
    device.profile.device = device.trace.device = device.name;
  std::map<std::string, size_t> order;
  for (const Directory::Entry &device : router.getDirectory().devices)
    order.emplace(device.name, order.size());
  std::sort(record.devices.begin(), record.devices.end(),
            [&](const auto &lhs, const auto &rhs) {
              return order[lhs.name] < order[rhs.name];
            });
  return status;
}

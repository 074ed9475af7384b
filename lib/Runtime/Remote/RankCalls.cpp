//===- RankCalls.cpp - Calls from one rank to another ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A request names a callee by its index in the directory. A run exchanges these
// messages; an instantiation has only the request and the final status.
//
//   caller -> server: the request, and the arguments
//   server -> caller: a success and the results, if the run produced any
//   server -> caller: the final status

#include "Runtime/Remote/RankCalls.h"

#include <cstring>

using namespace mlir::ebb::runtime;

namespace {
struct Request {
  enum Kind : uint32_t { Instantiate, Run, Stop };

  uint64_t step = 0;
  Kind kind = Stop;
  uint32_t callee = 0;
  DeviceId caller = 0;
  int32_t rank = 0;
};

/// The messages between a device and whichever rank calls it now.
struct Channel {
  int getRequestTag() const { return kControlTag + 1 + 3 * device; }
  int getReplyTag() const { return getRequestTag() + 2; }
  int getTensorTag(bool areArguments) const {
    return areArguments ? getRequestTag() + 1 : getReplyTag();
  }

  void sendRequest(Request request) const {
    request.rank = ranks.getRank();
    ranks.send(peer, getRequestTag(),
               {reinterpret_cast<const char *>(&request), sizeof request});
  }
  void sendStatus(const Status &status) const {
    ranks.send(peer, getReplyTag(),
               status.failed() ? "!" + status.getMessage() : "");
  }
  Status awaitStatus() const {
    std::string reply = ranks.await(peer, getReplyTag());
    return reply.empty() ? Status() : Status::error(reply.substr(1));
  }

  /// Send or receive either the arguments or the results of `call`, which
  /// describes this side's memory. Both go on after an error, as the peer does.
  Status sendTensors(const Call &call, bool areArguments) const;
  Status receiveTensors(const Call &call, bool areArguments) const;

  CallRouter &router;
  Ranks &ranks;
  DeviceId device;
  int peer;
};
} // namespace

static std::pair<size_t, size_t> getRange(const Callee &callee,
                                          bool areArguments) {
  if (areArguments)
    return {0, callee.numArguments};
  return {callee.numArguments, callee.tensors.size()};
}

static bool hasResults(const Callee &callee) {
  return callee.tensors.size() > callee.numArguments;
}

Status Channel::sendTensors(const Call &call, bool areArguments) const {
  auto send = [&](char *piece, size_t, size_t size) {
    ranks.send(peer, getTensorTag(areArguments), {piece, size});
    return Status();
  };
  Status status;
  for (auto [index, end] = getRange(call.callee, areArguments); index < end;
       ++index)
    status.update(call.memory.read(call.buffers[index],
                                   call.callee.tensors[index].bytes, send));
  return status;
}

Status Channel::receiveTensors(const Call &call, bool areArguments) const {
  auto receive = [&](char *piece, size_t, size_t size) {
    ranks.receive(peer, getTensorTag(areArguments), piece, size);
    return Status();
  };
  Status status;
  auto [begin, end] = getRange(call.callee, areArguments);
  for (size_t index = begin; index < end; ++index)
    status.update(
        router.receive(call.callee, index, call.step, call.caller, "mpi", [&] {
          return call.memory.write(call.buffers[index],
                                   call.callee.tensors[index].bytes, receive);
        }));
  return status;
}

static Channel sendRequest(CallRouter &router, Ranks &ranks, Request::Kind kind,
                           const Callee &callee, uint64_t step,
                           DeviceId caller) {
  const Directory &directory = router.getDirectory();
  Channel channel = {router, ranks, callee.device,
                     directory.devices[callee.device].rank};
  channel.sendRequest(
      {step, kind, static_cast<uint32_t>(&callee - directory.callees.data()),
       caller});
  return channel;
}

Status RankEndpoint::instantiate(const Callee &callee, uint64_t step) {
  std::lock_guard lock(mutex);
  if (instantiated.count(&callee) > 0)
    return {};
  EBB_TRY(sendRequest(router, ranks, Request::Instantiate, callee, step, 0)
              .awaitStatus());
  instantiated.insert(&callee);
  return {};
}

Status RankEndpoint::run(const Call &call) {
  std::lock_guard lock(mutex);
  Channel channel = sendRequest(router, ranks, Request::Run, call.callee,
                                call.step, call.caller);
  Status status = channel.sendTensors(call, /*areArguments=*/true);
  Status reply = channel.awaitStatus();
  if (!reply.failed() && hasResults(call.callee)) {
    status.update(channel.receiveTensors(call, /*areArguments=*/false));
    reply = channel.awaitStatus();
  }
  status.update(std::move(reply));
  return status;
}

RankServer::RankServer(CallRouter &router, Ranks &ranks, DeviceId device,
                       Worker &worker)
    : router(router), ranks(ranks), device(device), worker(worker),
      thread([this] {
        while (serveOne()) {
        }
      }) {}

RankServer::~RankServer() {
  Channel{router, ranks, device, ranks.getRank()}.sendRequest({});
  thread.join();
}

Status RankServer::run(const Callee &callee, uint64_t step, DeviceId caller,
                       int rank) {
  Channel channel = {router, ranks, device, rank};
  bool hasArguments = false;
  auto copyIn = [&](DeviceMemory &memory, const std::vector<void *> &buffers) {
    hasArguments = true;
    return channel.receiveTensors({callee, step, caller, memory, buffers},
                                  /*areArguments=*/true);
  };
  auto copyOut = [&](DeviceMemory &memory, const std::vector<void *> &buffers) {
    if (hasResults(callee))
      channel.sendStatus({});
    return channel.sendTensors({callee, step, caller, memory, buffers},
                               /*areArguments=*/false);
  };
  Status status = worker.run(callee, step, copyIn, copyOut);
  // The caller sends all arguments before it reads an error, so drain them.
  if (DeviceMemory nowhere; !hasArguments)
    status.update(copyIn(nowhere, std::vector<void *>(callee.numArguments)));
  return status;
}

bool RankServer::serveOne() {
  Channel channel = {router, ranks, device, Ranks::kAnyRank};
  Request request;
  std::string bytes = ranks.await(channel.peer, channel.getRequestTag());
  std::memcpy(&request, bytes.data(), std::min(bytes.size(), sizeof request));
  if (request.kind == Request::Stop)
    return false;
  const Callee &callee = router.getDirectory().callees[request.callee];
  channel.peer = request.rank;
  channel.sendStatus(
      request.kind == Request::Instantiate
          ? worker.instantiate(callee, request.step)
          : run(callee, request.step, request.caller, request.rank));
  return true;
}

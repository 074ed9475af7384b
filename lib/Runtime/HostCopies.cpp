//===- HostCopies.cpp - Copies to and from the host -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/HostCopies.h"

#include "Formats/CopyInterface.h"
#include "Runtime/ExecutionContext.h"

using namespace mlir::ebb::runtime;
using Activity = mlir::ebb::formats::Trace::Activity;

HostCopies::HostCopies(Stream &main)
    : main(main), toHost(main.getDevice().createStream()),
      toDevice(main.getDevice().createStream()),
      ready(main.getDevice().createEvent()) {}

HostCopies::Ticket HostCopies::start(void *to, const void *from, size_t bytes,
                                     bool isToHost, Profiler *profiler) {
  if (freeTickets.empty()) {
    freeTickets.push_back(copies.size());
    copies.push_back({main.getDevice().createEvent(), std::nullopt});
  }
  Ticket ticket = freeTickets.back();
  freeTickets.pop_back();
  Copy &copy = copies[ticket];

  Stream &stream = isToHost ? *toHost : *toDevice;
  main.record(*ready);
  stream.waitFor(*ready);
  auto enqueue = [&] { stream.copy(to, from, bytes); };
  copy.waitSite.reset();
  if (profiler)
    copy.waitSite = profiler->timeCopy(
        stream, isToHost ? Activity::CopyToHost : Activity::CopyToDevice,
        static_cast<int64_t>(bytes), enqueue);
  else
    enqueue();
  stream.record(*copy.done);
  return ticket;
}

void HostCopies::wait(Ticket ticket, Profiler *profiler) {
  Copy &copy = copies[ticket];
  std::optional<Profiler::Scope> scope;
  if (copy.waitSite)
    scope.emplace(*profiler, *copy.waitSite);
  main.waitFor(*copy.done);
  freeTickets.push_back(ticket);
}

Status HostCopies::synchronize() {
  Status status = toHost->synchronize();
  status.update(toDevice->synchronize());
  return status;
}

void *ebbGetHostArena() {
  return ExecutionContext::getCurrent()->getHostArena();
}

int64_t ebbStartCopy(void *to, const void *from, int64_t bytes,
                     int64_t isToHost) {
  ExecutionContext &context = *ExecutionContext::getCurrent();
  return static_cast<int64_t>(context.getHostCopies().start(
      to, from, bytes, isToHost != 0, context.getProfiler()));
}

void ebbWaitForCopy(int64_t ticket) {
  ExecutionContext &context = *ExecutionContext::getCurrent();
  context.getHostCopies().wait(ticket, context.getProfiler());
}

//===- Caller.cpp - Makes the remote calls of one device ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/Caller.h"

#include "Runtime/Profiler.h"

using namespace mlir::ebb::runtime;

Caller::~Caller() {
  {
    std::lock_guard lock(mutex);
    isStopping = true;
  }
  hasWork.notify_all();
  for (std::thread &thread : threads)
    thread.join();
}

Caller::Ticket Caller::start(const Callee &callee, void *const *buffers,
                             bool waitsNext) {
  if (!waitsNext && targets.insert(callee.device).second)
    threads.emplace_back([this] { work(); });
  std::lock_guard lock(mutex);
  pending[nextTicket] = {
      &callee, step, {buffers, buffers + callee.tensors.size()}};
  if (!waitsNext)
    hasWork.notify_one();
  return nextTicket++;
}

Caller::Queue::iterator Caller::findReady(Ticket least) {
  std::vector<bool> isTaken(router.getDirectory().devices.size());
  for (auto call = pending.begin(); call != pending.end(); ++call) {
    bool isReady = call->first >= least && !call->second.isRunning;
    for (DeviceId needed : call->second.callee->reach) {
      isReady &= !isTaken[needed];
      isTaken[needed] = true;
    }
    if (isReady)
      return call;
  }
  return pending.end();
}

Status Caller::run(const Pending &call) {
  const Callee &callee = *call.callee;
  Endpoint &endpoint = router.getEndpoint(callee.device);
  auto explain = [&](const char *lead, const Status &status) {
    return Status::error(lead + router.describe(callee) + ": " +
                         status.getMessage());
  };
  if (Status status = endpoint.instantiate(callee, call.step); status.failed())
    return explain("cannot instantiate @", status);
  Status status = router.trace("Run", callee, call.step, device, [&] {
    return endpoint.run({callee, call.step, device, memory, call.buffers});
  });
  return status.failed() ? explain("in the call of @", status) : status;
}

void Caller::perform(Queue::iterator call, std::unique_lock<std::mutex> &lock) {
  if (!error.failed()) {
    call->second.isRunning = true;
    lock.unlock();
    Status status = run(call->second);
    lock.lock();
    error.update(std::move(status));
  }
  pending.erase(call);
  if (!pending.empty())
    hasWork.notify_all();
  hasFinished.notify_one();
}

void Caller::work() {
  std::unique_lock lock(mutex);
  while (!isStopping) {
    if (auto call = findReady(0); call != pending.end())
      perform(call, lock);
    else
      hasWork.wait(lock);
  }
}

Status Caller::wait(Ticket ticket) {
  std::unique_lock lock(mutex);
  while (error.failed() ? !pending.empty() : pending.count(ticket) > 0) {
    auto call = findReady(error.failed() ? 0 : ticket);
    if (call != pending.end() && (error.failed() || call->first == ticket))
      perform(call, lock);
    else
      hasFinished.wait(lock);
  }
  return std::exchange(error, {});
}

void Caller::cancel(Status reason) {
  std::lock_guard lock(mutex);
  error.update(std::move(reason));
}

Status Caller::endRun(ExecutionContext &context, Status outcome) {
  if (!outcome.failed())
    return {};
  if (Profiler *profiler = context.getProfiler())
    profiler->stopAll();
  cancel(std::move(outcome));
  return wait(nextTicket);
}

//===----------------------------------------------------------------------===//
// The C interface
//===----------------------------------------------------------------------===//

int64_t ebbRemoteCall(const char *function, const char *device,
                      void *const *buffers, int64_t waitsNext) {
  ExecutionContext &context = *ExecutionContext::getCurrent();
  Caller &caller = *context.getCaller();
  // Other threads will read the arguments and write the results.
  if (Status status = context.finish(); status.failed())
    caller.cancel(std::move(status));
  return caller.start(*caller.getRouter().find(function, device), buffers,
                      waitsNext != 0);
}

void ebbRemoteWait(int64_t ticket) {
  ExecutionContext &context = *ExecutionContext::getCurrent();
  if (Status status = context.getCaller()->wait(ticket); status.failed())
    context.fail(status.getMessage());
}

//===- Worker.cpp - A device that runs calls in this process --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/Worker.h"

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

Status runtime::takeProfile(Profiler &profiler, Stream &stream,
                            formats::JobRecord::Device &device) {
  EBB_TRY(profiler.finish());
  device.profile = profiler.getProfile();
  device.trace = profiler.getTrace();
  if (device.trace.spans.empty())
    return {};

  // Find the offset between the two clocks. The host's is read after the event
  // is reached, so the smallest gap is the most accurate.
  std::unique_ptr<Event> event = stream.getDevice().createEvent();
  int64_t gap = INT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    stream.record(*event);
    event->wait();
    int64_t now = readClock();
    gap = std::min(gap, now - event->getNanoseconds());
  }
  for (formats::Trace::Span &span : device.trace.spans) {
    span.start += gap;
    span.end += gap;
  }
  return {};
}

Worker::State::State(Worker &worker, std::unique_ptr<Backend> opened)
    : backend(std::move(opened)), pool(worker.options.numThreads),
      context(backend->getDevice()),
      profiler(context.getStream(), worker.options.profiler),
      caller(worker.router, worker.device, backend->getMemory()) {
  context.setThreadPool(&pool);
  context.setProfiler(&profiler);
  context.setCaller(&caller);
}

Status Worker::compileOnce(const Callee &callee, uint64_t step) {
  if (state && state->functions.count(&callee) > 0)
    return {};
  return router.trace("Instantiate", callee, step, device, [&] {
    if (!state) {
      std::unique_ptr<Backend> backend;
      EBB_TRY(options.open(device, backend));
      state.emplace(*this, std::move(backend));
    }
    std::unique_ptr<Function> function;
    EBB_TRY(state->backend->instantiate(callee, function));
    state->functions[&callee] = std::move(function);
    return Status();
  });
}

Status Worker::instantiate(const Callee &callee, uint64_t step) {
  std::lock_guard lock(mutex);
  return compileOnce(callee, step);
}

Status Worker::run(const Callee &callee, uint64_t step, const Exchange &copyIn,
                   const Exchange &copyOut) {
  std::lock_guard lock(mutex);
  EBB_TRY(compileOnce(callee, step));
  Function &function = *state->functions.at(&callee);
  DeviceMemory &memory = state->backend->getMemory();
  state->caller.setStep(step);
  std::vector<void *> buffers;
  EBB_TRY(function.load(buffers));
  EBB_TRY(copyIn(memory, buffers));
  EBB_TRY(state->caller.endRun(state->context, function.run(state->context)));
  return copyOut(memory, buffers);
}

static Status copy(DeviceMemory &source, void *from, DeviceMemory &destination,
                   void *to, size_t bytes) {
  if (destination.isOnHost())
    return source.copyToHost(to, from, bytes);
  return source.read(from, bytes, [&](char *piece, size_t offset, size_t size) {
    return destination.copyToDevice(static_cast<char *>(to) + offset, piece,
                                    size);
  });
}

Status Worker::run(const Call &call) {
  const Callee &callee = call.callee;
  auto move = [&](size_t begin, size_t end, DeviceMemory &source,
                  const std::vector<void *> &from, DeviceMemory &destination,
                  const std::vector<void *> &to) {
    const char *method =
        source.isOnHost() && destination.isOnHost() ? "memcpy" : "cuda";
    Status status;
    for (size_t index = begin; index < end && !status.failed(); ++index)
      status =
          router.receive(callee, index, call.step, call.caller, method, [&] {
            return copy(source, from[index], destination, to[index],
                        callee.tensors[index].bytes);
          });
    return status;
  };
  return run(
      callee, call.step,
      [&](DeviceMemory &memory, const std::vector<void *> &own) {
        return move(0, callee.numArguments, call.memory, call.buffers, memory,
                    own);
      },
      [&](DeviceMemory &memory, const std::vector<void *> &own) {
        return move(callee.numArguments, callee.tensors.size(), memory, own,
                    call.memory, call.buffers);
      });
}

Status Worker::finish(formats::JobRecord::Device &record) {
  std::lock_guard lock(mutex);
  record.name = router.getName(device);
  if (!state)
    return {};
  record.peakBytes = state->backend->getPeakBytes();
  return takeProfile(state->profiler, state->context.getStream(), record);
}

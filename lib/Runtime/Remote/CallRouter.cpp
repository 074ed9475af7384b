//===- CallRouter.cpp - What the devices of a process share ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/CallRouter.h"

#include <chrono>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

static const auto processStart = std::chrono::steady_clock::now();

int64_t runtime::readClock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() -
                                  processStart)
      .count();
}

CallRouter::CallRouter(Directory given, size_t maxSpans)
    : directory(std::move(given)), endpoints(directory.devices.size()),
      maxSpans(maxSpans) {
  for (const Callee &callee : directory.callees)
    byName[{callee.function, getName(callee.device)}] = &callee;
}

std::string CallRouter::describe(const Callee &callee) const {
  return callee.function + " on " + getName(callee.device);
}

const Callee *CallRouter::find(std::string_view function,
                               std::string_view device) const {
  auto found = byName.find({function, device});
  return found == byName.end() ? nullptr : found->second;
}

void CallRouter::logTensor(const Callee &callee, size_t index, uint64_t step,
                           DeviceId caller, const char *method, int64_t start) {
  int64_t end = readClock();
  const Callee::Tensor &tensor = callee.tensors[index];
  bool isArgument = index < callee.numArguments;
  log.record({step, start, end, tensor.name,
              getName(isArgument ? caller : callee.device),
              getName(isArgument ? callee.device : caller),
              static_cast<int64_t>(tensor.bytes), method, tensor.type});
}

Status CallRouter::trace(const char *verb, const Callee &callee, uint64_t step,
                         DeviceId device, const std::function<Status()> &work) {
  if (maxSpans == 0)
    return work();
  formats::CallSpan span;
  span.name = std::string("RemoteCall: ") + verb + ": " + describe(callee);
  span.device = getName(device);
  span.track = "calls on " + getName(callee.device);
  span.step = step;
  span.start = readClock();
  Status status = work();
  span.end = readClock();
  if (status.failed())
    span.error = status.getMessage();

  std::lock_guard lock(spanMutex);
  if (spans.size() < maxSpans)
    spans.push_back(std::move(span));
  else
    ++numDroppedSpans;
  return status;
}

void CallRouter::takeSpans(formats::JobRecord &record) {
  std::lock_guard lock(spanMutex);
  record.spans = std::exchange(spans, {});
  record.numDroppedSpans = std::exchange(numDroppedSpans, 0);
}

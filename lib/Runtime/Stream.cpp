//===- Stream.cpp - Work that runs in order on a device -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Stream.h"

#include "Runtime/Device.h"

#include <algorithm>
#include <cassert>
#include <cstring>

using namespace mlir::ebb::runtime;

void Stream::copy(void *to, const void *from, size_t bytes) {
  enqueue([=] { std::memcpy(to, from, bytes); });
}

Stream &Stream::fork() {
  auto sub =
      std::find_if(subStreams.begin(), subStreams.end(),
                   [](const SubStream &any) { return any.forkNumber == 0; });
  if (sub == subStreams.end())
    sub = subStreams.insert(sub, {device.createEvent(), device.createStream()});
  sub->forkNumber = ++numForks;
  record(*sub->event);
  sub->stream->waitFor(*sub->event);
  return *sub->stream;
}

void Stream::join(Stream &subStream) {
  auto sub = std::find_if(
      subStreams.begin(), subStreams.end(),
      [&](const SubStream &any) { return any.stream.get() == &subStream; });
  assert(sub != subStreams.end() && sub->forkNumber && "not forked from here");
  waitForSubStream(*sub);
  sub->forkNumber = 0;
}

void Stream::waitForForksAfter(uint64_t count) {
  for (SubStream &sub : subStreams)
    if (sub.forkNumber > count)
      waitForSubStream(sub);
}

void Stream::waitForSubStream(SubStream &sub) {
  sub.stream->waitForForksAfter(0);
  sub.stream->record(*sub.event);
  waitFor(*sub.event);
}

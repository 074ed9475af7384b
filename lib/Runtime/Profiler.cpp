//===- Profiler.cpp - Times the sites of one execution --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Profiler.h"

#include "Runtime/Device.h"

#include <algorithm>
#include <utility>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using Activity = formats::Trace::Activity;

Profiler::Profiler(Stream &stream, ProfilerOptions options)
    : stream(stream), options(options), isMeasuring(options.enabled) {
  trace.device = stream.getDevice().getName();
  if (options.enabled)
    timers.emplace(
        stream, options.poolSize,
        [this](const StreamTimers::Reading &reading) { add(reading); });
}

Profiler::SiteId Profiler::addSite(formats::Site site) {
  if (options.numbersSites)
    site.id = static_cast<int64_t>(states.size());
  nextId = std::max(nextId, std::min(site.id, INT64_MAX - 1) + 1);
  trace.sites.push_back(std::move(site));
  states.emplace_back();
  return states.size() - 1;
}

Profiler::SiteId Profiler::findSite(const char *table, uint32_t index) {
  if (!isMeasuring)
    return 0;
  auto [entry, isNew] = tables.try_emplace(table);
  if (isNew) {
    std::vector<formats::Site> sites;
    if (Status parsed = formats::parseSites(table, sites); parsed.failed()) {
      fail("cannot read the program's table of sites: " + parsed.getMessage());
      return 0;
    }
    entry->second = {static_cast<SiteId>(states.size()),
                     static_cast<uint32_t>(sites.size())};
    for (formats::Site &site : sites)
      addSite(std::move(site));
  }
  lastTable = table;
  lastRange = entry->second;
  if (index >= lastRange.size)
    fail("the program's table has no site " + std::to_string(index));
  return lastRange.first + index;
}

void Profiler::start(SiteId site) {
  if (!isMeasuring)
    return;
  if (std::exchange(states[site].isRunning, true))
    return fail(describe(site) + " was started while it was being timed");
  stream.beginRange(trace.sites[site].name);
  timers->start(site);
}

void Profiler::stop(SiteId site) {
  if (!isMeasuring)
    return;
  if (!std::exchange(states[site].isRunning, false))
    return fail(describe(site) + " was stopped without having been started");
  if (timers->getInnermostTag() != site)
    return fail(describe(site) + " was stopped before " +
                describe(timers->getInnermostTag()) + ", which is within it");
  timers->stop();
  stream.endRange();
  if (options.blocks)
    timers->flush();
}

void Profiler::stopAll() {
  while (isMeasuring && timers->isRunning())
    stop(timers->getInnermostTag());
}

Profiler::SiteId Profiler::addCopySites(SiteId origin, Activity direction,
                                        int64_t bytes) {
  formats::Site copy = trace.sites[origin];
  copy.id = nextId;
  copy.name = direction == Activity::CopyToHost ? formats::kCopyToHost
                                                : formats::kCopyToDevice;
  copy.isComputation = copy.isRecomputed = false;
  // Without a key, a plan does not take these times for an instruction's.
  copy.key.clear();
  copy.flops = copy.matrixFlops = copy.liveBytes = 0;
  copy.bytes = bytes;
  formats::Site wait = copy;
  ++wait.id;
  wait.name = "wait for " + copy.name;
  wait.bytes = 0;
  SiteId site = addSite(std::move(copy));
  addSite(std::move(wait));
  states[site].activity = direction;
  states[site + 1].activity = Activity::Wait;
  return site;
}

std::optional<Profiler::SiteId>
Profiler::timeCopy(Stream &lane, Activity direction, int64_t bytes,
                   const std::function<void()> &enqueue) {
  if (!isMeasuring || !timers->isRunning()) {
    enqueue();
    return std::nullopt;
  }
  SiteId origin = timers->getInnermostTag();
  auto [entry, isNew] = copySites.try_emplace({origin, direction, bytes});
  if (isNew)
    entry->second = addCopySites(origin, direction, bytes);
  SiteId site = entry->second;
  auto read = [this](const StreamTimers::Reading &reading) { add(reading); };
  StreamTimers &own =
      copyTimers.try_emplace(direction, lane, options.poolSize, read)
          .first->second;
  lane.beginRange(trace.sites[site].name);
  own.start(site);
  enqueue();
  own.stop();
  lane.endRange();
  return site + 1;
}

void Profiler::add(const StreamTimers::Reading &reading) {
  int64_t time = reading.end - reading.start;
  formats::Timing &timing = states[reading.tag].timing;
  timing.least = timing.count++ ? std::min(timing.least, time) : time;
  timing.most = std::max(timing.most, time);
  timing.total += time;
  formats::Trace::Span span = {reading.tag, reading.depth, reading.start,
                               reading.end, states[reading.tag].activity};
  bool isCopy = copyTimers.count(span.activity) != 0;
  if (!isCopy)
    timing.self += time - reading.nested;

  // Keep the spans that start first, so that a kept span has its parents.
  if (reading.number >= options.maxSpans) {
    ++trace.numDropped;
    return;
  }
  if (isCopy) {
    copySpans.push_back(span);
    return;
  }
  if (reading.number >= trace.spans.size())
    trace.spans.resize(reading.number + 1);
  trace.spans[reading.number] = span;
}

Status Profiler::finish() {
  if (!options.enabled)
    return {};
  if (std::exchange(isFinished, true))
    return Status::error("the execution was finished twice");
  if (isMeasuring && timers->isRunning())
    fail("the execution ended while " + describe(timers->getInnermostTag()) +
         " was being timed");
  isMeasuring = false;
  EBB_TRY(stream.synchronize());
  timers->flush();
  for (auto &[direction, own] : copyTimers) {
    own.flush();
    status.update(own.getStream().synchronize());
  }
  trace.spans.insert(trace.spans.end(), copySpans.begin(), copySpans.end());
  // Reading an event can fail too.
  return status.failed() ? status : stream.synchronize();
}

formats::Profile Profiler::getProfile() const {
  formats::Profile profile;
  profile.device = trace.device;
  profile.clockRate = stream.getDevice().getClockRate();
  for (size_t i = 0; i < states.size(); ++i)
    if (states[i].timing.count > 0)
      profile.entries.push_back({trace.sites[i], states[i].timing});
  return profile;
}

void Profiler::fail(std::string message) {
  status = Status::error(std::move(message));
  isMeasuring = false;
}

std::string Profiler::describe(SiteId site) const {
  const formats::Site &named = trace.sites[site];
  return "'" + named.name + "'" + (named.line.empty() ? "" : " at ") +
         named.line;
}

//===- ProfileOutput.cpp - Ends a profiled execution ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ProfileOutput.h"

#include "Formats/ProfileTables.h"
#include "Formats/Transfers.h"

#include <iostream>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

/// Sums up the copies in each direction. They have no self time, so the other
/// tables rank them last.
static std::string printCopies(const formats::Profile &profile) {
  std::vector<formats::Link> links;
  for (bool isToHost : {true, false}) {
    formats::Link link;
    link.source = isToHost ? profile.device : "host";
    link.destination = isToHost ? "host" : profile.device;
    for (const auto &[site, timing] : profile.entries) {
      if (site.name !=
          (isToHost ? formats::kCopyToHost : formats::kCopyToDevice))
        continue;
      link.count += timing.count;
      link.bytes += timing.count * site.bytes;
      link.nanoseconds += timing.total;
    }
    if (link.count > 0)
      links.push_back(link);
  }
  return formats::printTable(links);
}

ProfilerOptions ProfileOutput::getProfilerOptions() const {
  ProfilerOptions options;
  options.enabled = !profilePath.empty() || !tracePath.empty();
  options.maxSpans = tracePath.empty() ? 0 : maxSpans;
  return options;
}

Status ProfileOutput::finish(Profiler &profiler,
                             std::vector<File> &files) const {
  EBB_TRY(profiler.finish());
  if (!getProfilerOptions().enabled)
    return {};
  formats::Profile profile = profiler.getProfile();
  std::cerr << formats::printTables(profile, maxRows) << printCopies(profile);
  if (!profilePath.empty())
    files.push_back({profilePath, formats::printProfile(profile)});
  if (tracePath.empty())
    return {};

  const formats::Trace &trace = profiler.getTrace();
  if (trace.numDropped > 0)
    std::cerr << "\nwarning: the trace keeps the first " << trace.spans.size()
              << " spans and drops " << trace.numDropped
              << "; the profile counts them all\n";
  files.push_back({tracePath, formats::printTrace(trace)});
  return {};
}

void ProfileOutput::finish(const formats::JobRecord &record,
                           std::vector<File> &files) const {
  if (!getProfilerOptions().enabled)
    return;
  std::vector<formats::Profile> profiles;
  uint64_t numDropped = record.numDroppedSpans;
  for (const formats::JobRecord::Device &device : record.devices) {
    std::cerr << (profiles.empty() ? "" : "\n")
              << formats::printTables(device.profile, maxRows)
              << printCopies(device.profile);
    profiles.push_back(device.profile);
    numDropped += device.trace.numDropped;
  }
  std::cerr << formats::printTable(record.links);
  if (!profilePath.empty())
    files.push_back(
        {profilePath, formats::printProfile(profiles, record.links)});
  if (tracePath.empty())
    return;
  if (numDropped > 0)
    std::cerr << "\nwarning: the trace drops " << numDropped
              << " spans; the profile counts them all\n";
  files.push_back({tracePath, formats::printTrace(record)});
}

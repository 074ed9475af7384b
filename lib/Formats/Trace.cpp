//===- Trace.cpp - Each run of each site, for Perfetto --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Trace.h"

using namespace mlir::ebb;
using namespace mlir::ebb::formats;

std::string formats::printMicroseconds(int64_t nanoseconds) {
  std::string fraction = std::to_string(1000 + nanoseconds % 1000);
  fraction[0] = '.';
  return std::to_string(nanoseconds / 1000) + fraction;
}

/// Returns the fields that all spans of `site` share.
static std::string printFields(const Site &site, Trace::Activity activity) {
  const char *category = activity == Trace::Activity::Wait   ? "wait"
                         : activity != Trace::Activity::Work ? "copy"
                         : site.isComputation                ? "computation"
                         : site.isRecomputed                 ? "recomputed"
                                                             : "instruction";
  std::string name = site.name + (site.isRecomputed ? " (recomputed)" : "");
  std::string names;
  visitNameFields(site, [&](const char *key, const std::string &text) {
    if (!text.empty())
      names += "," + quote(key) + ":" + quote(text);
  });
  return R"("name":)" + quote(name) + R"(,"cat":")" + category +
         R"(","args":{"id":)" + std::to_string(site.id) + R"(,"line":)" +
         quote(site.line) + R"(,"detail":)" + quote(site.detail) + names + "}";
}

std::string formats::printTrace(const Trace &trace) {
  std::string text =
      R"({"displayTimeUnit":"ns","otherData":{"dropped_spans":)" +
      std::to_string(trace.numDropped) + R"(},"traceEvents":[)";
  text += '\n';
  appendEvents(text, trace, 1, trace.spans.empty() ? 0 : trace.spans[0].start);
  return text + "\n]}\n";
}

void formats::appendEvents(std::string &text, const Trace &trace,
                           size_t process, int64_t origin) {
  std::string pid = R"("pid":)" + std::to_string(process);
  text += R"({"ph":"M",)" + pid + R"(,"name":"process_name","args":{"name":)" +
          quote(trace.device) + "}}";
  std::string tracks[3];
  auto getTrack = [&](Trace::Activity activity) -> const std::string & {
    constexpr const char *kNames[] = {"stream", "copies to host",
                                      "copies to device"};
    size_t number = activity == Trace::Activity::CopyToHost     ? 1
                    : activity == Trace::Activity::CopyToDevice ? 2
                                                                : 0;
    std::string &track = tracks[number];
    if (!track.empty())
      return track;
    // The ids of threads are unique among all processes.
    track = pid + R"(,"tid":)" + std::to_string(process + (number << 24));
    text += ",\n"
            R"({"ph":"M",)" +
            track + R"(,"name":"thread_name","args":{"name":)" +
            quote(kNames[number]) + "}}";
    return track;
  };
  getTrack(Trace::Activity::Work);

  std::vector<std::string> fields(trace.sites.size());
  // The bytes in use within each open span, by depth. A table of sites is
  // input, so sums wrap and do not overflow.
  std::vector<uint64_t> inUse = {0};
  uint64_t shown = 0;
  for (const Trace::Span &span : trace.spans) {
    const Site &site = trace.sites[span.site];
    if (fields[span.site].empty())
      fields[span.site] = printFields(site, span.activity);
    const std::string &track = getTrack(span.activity);
    std::string start = printMicroseconds(span.start - origin);
    text.append(",\n")
        .append(R"({"ph":"X",)" + track)
        .append(R"(,"ts":)" + start)
        .append(R"(,"dur":)" + printMicroseconds(span.end - span.start))
        .append("," + fields[span.site] + "}");

    if (span.activity != Trace::Activity::Work)
      continue;
    inUse.resize(span.depth + 1);
    inUse.push_back(inUse.back() + site.liveBytes);
    if (site.isComputation || inUse.back() == shown)
      continue;
    shown = inUse.back();
    text.append(",\n")
        .append(R"({"ph":"C",)" + pid)
        .append(R"(,"name":"memory","ts":)" + start)
        .append(R"(,"args":{"bytes":)" + std::to_string(shown) + "}}");
  }
}

//===- Trace.h - Each run of each site, for Perfetto ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_TRACE_H
#define EBB_LIB_FORMATS_TRACE_H

#include "Formats/Profile.h"

namespace mlir::ebb::formats {

/// The timed spans of one stream, and of the copies that run beside it.
struct Trace {
  /// A copy has a stream for its direction. A wait for it is on the main one.
  enum class Activity : uint8_t { Work, Wait, CopyToHost, CopyToDevice };

  struct Span {
    /// An index into `sites`.
    uint32_t site = 0;
    /// How many spans enclose it.
    uint32_t depth = 0;
    /// In nanoseconds, from any origin.
    int64_t start = 0, end = 0;
    Activity activity = Activity::Work;
  };

  std::string device;
  std::vector<Site> sites;
  /// The main stream's come first. The spans of a stream are sorted by start,
  /// and two of them are either disjoint or nested.
  std::vector<Span> spans;
  /// How many later spans were not kept.
  uint64_t numDropped = 0;
};

/// The names of the sites that time copies. The wait for one has its name,
/// after "wait for ".
inline constexpr const char *kCopyToHost = "copy to host",
                            *kCopyToDevice = "copy to device";

/// Returns `trace` in the JSON format of Perfetto and Chrome, with a counter of
/// the bytes in use.
std::string printTrace(const Trace &trace);

/// Appends the events of `trace` as a process, with times from `origin` on.
void appendEvents(std::string &text, const Trace &trace, size_t process,
                  int64_t origin);

/// Does not round, which could make a span stick out of the one around it.
std::string printMicroseconds(int64_t nanoseconds);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_TRACE_H

//===- Profile.h - Measured times, and their JSON form ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_PROFILE_H
#define EBB_LIB_FORMATS_PROFILE_H

#include "Formats/Status.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace mlir::ebb::formats {

struct Link;

/// What a hook times: an instruction, or a function or region that holds some.
struct Site {
  /// Tells the sites of a module apart.
  int64_t id = 0;
  bool isComputation = false;
  /// The name of an instruction's root op, or what people call a computation.
  std::string name;
  /// "FILE:LINE", if known.
  std::string line;

  // The rest is for instructions only.

  /// The result types, and the ops that are fused.
  std::string detail;
  /// Equal for instructions that do the same work, in whatever module. Empty
  /// for a loop, a branch or a call.
  std::string key;
  /// The work of one run, without the computations that the instruction calls.
  int64_t flops = 0, matrixFlops = 0, bytes = 0;
  /// The memory in use while the instruction runs, beyond its callers'.
  int64_t liveBytes = 0;
  bool isRecomputed = false;
  /// The name of its layer, and "forward", "backward" or "recomputed". Either
  /// may be empty.
  std::string scope, phase;
};

/// In nanoseconds, over all the runs of a site.
struct Timing {
  int64_t count = 0;
  int64_t total = 0;
  /// The total, less that of the sites that ran within.
  int64_t self = 0;
  /// The shortest and the longest run.
  int64_t least = 0, most = 0;

  /// Returns the rate per second at which `amount` per run gets done.
  double getRate(int64_t amount) const;
};

struct Profile {
  struct Entry {
    Site site;
    Timing timing;
  };

  std::string device;
  /// In cycles per second, or 0 if it is not known.
  double clockRate = 0;
  /// The sites that ran.
  std::vector<Entry> entries;

  double getCycles(const Timing &timing) const {
    return static_cast<double>(timing.total) * 1e-9 * clockRate;
  }
};

/// `visitSiteFields` and `visitTimingFields` call `visit(name, field)` for each
/// field of the file, so that reading and writing cannot disagree.
template <typename SiteType, typename Visitor>
void visitSiteFields(SiteType &site, Visitor &&visit) {
  visit("id", site.id);
  visit("is_computation", site.isComputation);
  visit("name", site.name);
  visit("line", site.line);
  if (site.isComputation)
    return;
  visit("detail", site.detail);
  visit("key", site.key);
  visit("flops", site.flops);
  visit("matrix_flops", site.matrixFlops);
  visit("bytes", site.bytes);
  visit("live_bytes", site.liveBytes);
  visit("is_recomputed", site.isRecomputed);
}

/// A file may lack these fields, and planning does not read them.
template <typename SiteType, typename Visitor>
void visitNameFields(SiteType &site, Visitor &&visit) {
  if (site.isComputation)
    return;
  visit("scope", site.scope);
  visit("phase", site.phase);
}

template <typename TimingType, typename Visitor>
void visitTimingFields(TimingType &timing, Visitor &&visit) {
  visit("count", timing.count);
  visit("total_ns", timing.total);
  visit("self_ns", timing.self);
  visit("least_ns", timing.least);
  visit("most_ns", timing.most);
}

inline constexpr const char *kProfileFormat = "ebb-profile";
/// Goes up only when an older reader would misread a file. A new field does not
/// need that, since readers skip what they do not know.
inline constexpr int kProfileVersion = 1;

std::string printProfile(const Profile &profile);
/// Prints the profiles of several devices as one, in which each entry names its
/// device. The device that runs the entry function comes first.
std::string printProfile(const std::vector<Profile> &profiles,
                         const std::vector<Link> &links);
/// Reads the table that a compiled program hands to `ebbStartTimer`: a JSON
/// list with the fields of each site.
Status parseSites(std::string_view text, std::vector<Site> &sites);

/// Returns `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string quote(const std::string &text);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_PROFILE_H

//===- Profiler.h - Times the sites of one execution ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_PROFILER_H
#define EBB_LIB_RUNTIME_PROFILER_H

#include "Formats/Trace.h"
#include "Runtime/StreamTimers.h"

#include <map>
#include <unordered_map>

namespace mlir::ebb::runtime {

struct ProfilerOptions {
  /// A disabled profiler touches neither the stream nor the device.
  bool enabled = true;
  /// How many events the host may be ahead of the stream.
  size_t poolSize = 1024;
  /// How many spans the trace keeps. Later ones are only counted.
  size_t maxSpans = 0;
  /// Gives sites new ids, since those of several programs would collide.
  bool numbersSites = false;
  /// Waits for the stream after each stop, as a baseline for the overhead.
  bool blocks = false;
};

/// Adds up the times of instructions and computations, for one execution on one
/// stream. An execution may have many steps.
///
/// Hooks have no way to fail, so the first misuse ends the measuring, and
/// `finish` reports it.
class Profiler {
public:
  using SiteId = uint32_t;

  explicit Profiler(Stream &stream, ProfilerOptions options = {});

  SiteId addSite(formats::Site site);
  /// Returns entry `index` of a compiled program's table, which is added when
  /// it is first seen.
  SiteId getSite(const char *table, uint32_t index) {
    if (table == lastTable && index < lastRange.size)
      return lastRange.first + index;
    return findSite(table, index);
  }

  /// Sites nest, but not within themselves.
  void start(SiteId site);
  void stop(SiteId site);
  /// Stops every running site, for code that has returned early.
  void stopAll();

  /// Times the work that is enqueued until the scope ends.
  class Scope {
  public:
    Scope(Profiler &profiler, SiteId site) : profiler(profiler), site(site) {
      profiler.start(site);
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { profiler.stop(site); }

  private:
    Profiler &profiler;
    SiteId site;
  };

  /// Calls `enqueue`, which adds a copy to `lane`, the stream of its direction.
  /// The copy gets a site of its own, at the line of the innermost running one.
  /// It overlaps with other work, so it has no self time. Returns the site for
  /// the time that the main stream waits for it, if anything is being timed.
  std::optional<SiteId> timeCopy(Stream &lane,
                                 formats::Trace::Activity direction,
                                 int64_t bytes,
                                 const std::function<void()> &enqueue);

  /// Ends the execution: waits for the stream, and reads the last timers.
  Status finish();

  /// The profile and the trace are valid after a successful `finish`.
  formats::Profile getProfile() const;
  const formats::Trace &getTrace() const { return trace; }

private:
  struct Range {
    SiteId first = 0;
    uint32_t size = 0;
  };
  struct SiteState {
    formats::Timing timing;
    bool isRunning = false;
    formats::Trace::Activity activity = formats::Trace::Activity::Work;
  };

  SiteId findSite(const char *table, uint32_t index);
  /// Adds the site of a copy, which it returns, and then that of its wait.
  SiteId addCopySites(SiteId origin, formats::Trace::Activity direction,
                      int64_t bytes);
  void add(const StreamTimers::Reading &reading);
  void fail(std::string message);
  std::string describe(SiteId site) const;

  Stream &stream;
  ProfilerOptions options;
  /// `states` is parallel to `trace.sites`.
  formats::Trace trace;
  std::vector<SiteState> states;
  std::unordered_map<const char *, Range> tables;
  const char *lastTable = nullptr;
  Range lastRange;
  int64_t nextId = 0;

  /// By the site that starts the copy, its direction and its bytes.
  std::map<std::tuple<SiteId, formats::Trace::Activity, int64_t>, SiteId>
      copySites;
  std::map<formats::Trace::Activity, StreamTimers> copyTimers;
  /// These join the trace at the end.
  std::vector<formats::Trace::Span> copySpans;

  /// Empty if the profiler is disabled.
  std::optional<StreamTimers> timers;
  bool isMeasuring;
  bool isFinished = false;
  Status status;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_PROFILER_H

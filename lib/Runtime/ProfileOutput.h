//===- ProfileOutput.h - Ends a profiled execution --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_PROFILEOUTPUT_H
#define EBB_LIB_RUNTIME_PROFILEOUTPUT_H

#include "Formats/JobRecord.h"
#include "Runtime/Profiler.h"

namespace mlir::ebb::runtime {

/// The files and tables to produce from a profiled execution.
struct ProfileOutput {
  /// Empty for no such file.
  std::string profilePath, tracePath;
  size_t maxRows = 20;
  /// About 25 MB of trace.
  size_t maxSpans = 100'000;

  ProfilerOptions getProfilerOptions() const;

  struct File {
    std::string path, text;
  };
  /// Finishes `profiler`, prints its tables on stderr, and adds to `files` what
  /// is to be written.
  Status finish(Profiler &profiler, std::vector<File> &files) const;
  /// Does the same for several devices, whose profilers have finished.
  void finish(const formats::JobRecord &record, std::vector<File> &files) const;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_PROFILEOUTPUT_H

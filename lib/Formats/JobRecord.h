//===- JobRecord.h - What several devices did together ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_JOBRECORD_H
#define EBB_LIB_FORMATS_JOBRECORD_H

#include "Formats/Trace.h"
#include "Formats/Transfers.h"

#include <functional>

namespace mlir::ebb::formats {

/// The instantiation or the run of a remote call.
struct CallSpan {
  std::string name;
  /// Where it is shown. The spans of one track do not overlap.
  std::string device, track;
  uint64_t step = 0;
  int64_t start = 0, end = 0;
  /// Empty unless it failed.
  std::string error;
};

/// All times in it are of one clock.
struct JobRecord {
  struct Device {
    std::string name;
    int64_t peakBytes = 0;
    /// These are empty unless the job was profiled.
    Profile profile;
    Trace trace;
  };

  std::vector<Device> devices;
  std::vector<CallSpan> spans;
  std::vector<Transfer> transfers;
  /// These also count the transfers that were retrieved, but not kept.
  std::vector<Link> links;
  uint64_t numDroppedSpans = 0, numDroppedTransfers = 0;

  /// Moves it to another clock. `convert` must keep times in order.
  void convertTimes(const std::function<int64_t(int64_t)> &convert);
  /// Takes over all of `other` but its links.
  void append(JobRecord other);
};

/// The form in which ranks hand over records, without links. It is not stored.
std::string pack(JobRecord record);
Status unpack(std::string_view bytes, JobRecord &record);

/// Returns a trace with a process for each device, and an arrow for each
/// transfer.
std::string printTrace(const JobRecord &record);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_JOBRECORD_H

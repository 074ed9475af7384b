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
  /// Where the trace shows the span. The spans of one track do not overlap.
  std::string device, track;
  uint64_t step = 0;
  int64_t start = 0, end = 0;
  /// Empty unless the call failed.
  std::string error;
};

/// What the devices of a job have measured. All times are from one clock.
struct JobRecord {
  struct Device {
    std::string name;
    int64_t peakBytes = 0;
    /// The profile and the trace are empty unless the job was profiled.
    Profile profile;
    Trace trace;
  };

  std::vector<Device> devices;
  std::vector<CallSpan> spans;
  std::vector<Transfer> transfers;
  /// Totals by link, which include transfers that were not kept above.
  std::vector<Link> links;
  uint64_t numDroppedSpans = 0, numDroppedTransfers = 0;

  /// Converts all times to another clock. `convert` must keep them in order.
  void convertTimes(const std::function<int64_t(int64_t)> &convert);
  /// Takes over all of `other` but its links.
  void append(JobRecord other);
};

/// Serializes a record, without its links, to send it to another rank. The
/// bytes are never stored, so their layout may change.
std::string pack(JobRecord record);
Status unpack(std::string_view bytes, JobRecord &record);

/// Returns a trace with a process for each device, and an arrow for each
/// transfer.
std::string printTrace(const JobRecord &record);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_JOBRECORD_H

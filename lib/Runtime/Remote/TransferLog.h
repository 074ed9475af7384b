//===- TransferLog.h - Records transfers by step and device -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_TRANSFERLOG_H
#define EBB_LIB_RUNTIME_REMOTE_TRANSFERLOG_H

#include "Formats/Transfers.h"

#include <atomic>
#include <map>
#include <mutex>

namespace mlir::ebb::runtime {

/// A bounded log of transfers, by step. Thread-safe.
class TransferLog {
public:
  /// The records of one step, by the device that received the data.
  using Step = std::map<std::string, std::vector<formats::Transfer>>;

  /// A full log of the default size takes about 60 MB.
  explicit TransferLog(size_t maxRecords = 250'000) : maxRecords(maxRecords) {}

  /// The log is active while it has been switched on more often than off, so
  /// steps that overlap are logged for as long as any of them lasts.
  void switchOn() { ++numUsers; }
  /// Does nothing if the log is off.
  void switchOff();
  /// One atomic load. Check it before reading a clock or building a record.
  bool isActive() const { return numUsers.load() > 0; }

  /// Does nothing unless the log is active. A full log drops its oldest step,
  /// or drops `transfer` if no step is older than `transfer.step`.
  void record(formats::Transfer transfer);

  /// Hands over the records of `step` and forgets them. Returns whether there
  /// were any.
  bool retrieve(uint64_t step, Step &records);
  /// Forgets all records, which does not count as dropping them.
  void clear();

  /// How many records were lost for want of room.
  uint64_t getNumDropped() const { return numDropped; }

private:
  const size_t maxRecords;
  std::atomic<uint64_t> numUsers = 0, numDropped = 0;

  std::mutex mutex;
  std::map<uint64_t, Step> steps;
  size_t numRecords = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_TRANSFERLOG_H

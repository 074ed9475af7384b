//===- TransferLog.cpp - Records transfers by step and device -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/TransferLog.h"

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

static size_t countRecords(const TransferLog::Step &step) {
  size_t count = 0;
  for (const auto &[device, records] : step)
    count += records.size();
  return count;
}

void TransferLog::switchOff() {
  uint64_t count = numUsers;
  while (count > 0 && !numUsers.compare_exchange_weak(count, count - 1)) {
  }
}

void TransferLog::record(formats::Transfer transfer) {
  if (!isActive())
    return;
  std::lock_guard lock(mutex);
  if (numRecords == maxRecords) {
    if (steps.empty() || steps.begin()->first >= transfer.step) {
      ++numDropped;
      return;
    }
    size_t count = countRecords(steps.begin()->second);
    steps.erase(steps.begin());
    numRecords -= count;
    numDropped += count;
  }
  auto &records = steps[transfer.step][transfer.destination];
  records.push_back(std::move(transfer));
  ++numRecords;
}

bool TransferLog::retrieve(uint64_t step, Step &records) {
  records.clear();
  std::lock_guard lock(mutex);
  auto found = steps.extract(step);
  if (found.empty())
    return false;
  records = std::move(found.mapped());
  numRecords -= countRecords(records);
  return true;
}

void TransferLog::clear() {
  std::lock_guard lock(mutex);
  steps.clear();
  numRecords = 0;
}

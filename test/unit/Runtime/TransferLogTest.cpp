//===- TransferLogTest.cpp - Tests of the transfer log --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/TransferLog.h"
#include "Formats/Files.h"
#include "Formats/JobRecord.h"

#include "gtest/gtest.h"

#include <thread>

using namespace mlir::ebb;
using formats::Transfer;
using runtime::TransferLog;

static Transfer makeTransfer(uint64_t step, const char *to, int64_t bytes = 8) {
  return {step, 1000,  3000,  "f/arg0",       "cpu:0",
          to,   bytes, "mpi", "tensor<2xf32>"};
}

TEST(TransferLog, RecordsOnlyWhileAnyoneWantsIt) {
  TransferLog log;
  log.switchOff();
  EXPECT_FALSE(log.isActive());
  log.record(makeTransfer(1, "cpu:1"));
  log.switchOn();
  log.switchOn();
  log.switchOff();
  EXPECT_TRUE(log.isActive());
  log.record(makeTransfer(2, "cpu:1"));
  log.switchOff();
  EXPECT_FALSE(log.isActive());
  log.record(makeTransfer(3, "cpu:1"));

  TransferLog::Step step;
  EXPECT_FALSE(log.retrieve(1, step));
  EXPECT_TRUE(log.retrieve(2, step));
  EXPECT_FALSE(log.retrieve(3, step));
  EXPECT_EQ(log.getNumDropped(), 0U);
}

TEST(TransferLog, HandsAStepOverOnceAndByDevice) {
  TransferLog log;
  log.switchOn();
  for (const char *device : {"cpu:1", "cpu:2", "cpu:1"})
    log.record(makeTransfer(1, device));
  log.record(makeTransfer(2, "cpu:1"));

  TransferLog::Step step;
  ASSERT_TRUE(log.retrieve(1, step));
  EXPECT_EQ(step.at("cpu:1").size(), 2U);
  EXPECT_EQ(step.at("cpu:2").size(), 1U);
  EXPECT_FALSE(log.retrieve(1, step));
  EXPECT_TRUE(step.empty());
  log.clear();
  EXPECT_FALSE(log.retrieve(2, step));
  EXPECT_TRUE(log.isActive());
}

TEST(TransferLog, DropsTheOldestStepsAndCountsThem) {
  TransferLog log(/*maxRecords=*/4);
  log.switchOn();
  for (uint64_t step : {1, 1, 2, 2, 3, 3})
    log.record(makeTransfer(step, "cpu:1"));
  EXPECT_EQ(log.getNumDropped(), 2U);
  TransferLog::Step step;
  EXPECT_FALSE(log.retrieve(1, step));
  EXPECT_TRUE(log.retrieve(2, step));

  for (int count = 0; count < 5; ++count)
    log.record(makeTransfer(3, "cpu:1"));
  EXPECT_EQ(log.getNumDropped(), 5U);
  ASSERT_TRUE(log.retrieve(3, step));
  EXPECT_EQ(step.at("cpu:1").size(), 4U);
}

/// Has 8 threads switch, record and retrieve. Returns how often each record
/// came back.
static std::vector<int> race(TransferLog &log) {
  constexpr int64_t kThreads = 8, kEach = 2000, kSteps = 7;
  std::vector<std::vector<int64_t>> seen(kThreads);
  auto retrieve = [&](uint64_t step, std::vector<int64_t> &ids) {
    TransferLog::Step records;
    log.retrieve(step, records);
    for (const auto &[device, transfers] : records)
      for (const Transfer &transfer : transfers)
        ids.push_back(transfer.bytes);
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int64_t thread = 0; thread < kThreads; ++thread)
    threads.emplace_back([&, thread] {
      for (int64_t index = 0; index < kEach; ++index) {
        log.switchOn();
        log.record(makeTransfer(index % kSteps, thread % 2 ? "cpu:1" : "cpu:2",
                                thread * kEach + index));
        log.switchOff();
        if (index % 16 == thread)
          retrieve((index + thread) % kSteps, seen[thread]);
      }
    });
  for (std::thread &thread : threads)
    thread.join();
  for (uint64_t step = 0; step < kSteps; ++step)
    retrieve(step, seen[0]);
  std::vector<int> counts(kThreads * kEach);
  for (const std::vector<int64_t> &ids : seen)
    for (int64_t id : ids)
      ++counts[id];
  return counts;
}

TEST(TransferLog, EightThreadsLoseAndDoubleNothing) {
  TransferLog log;
  std::vector<int> counts = race(log);
  EXPECT_EQ(counts, std::vector<int>(counts.size(), 1));
  EXPECT_FALSE(log.isActive());
}

TEST(TransferLog, EightThreadsAccountForEachDrop) {
  TransferLog log(/*maxRecords=*/8);
  uint64_t numMissing = 0;
  for (int count : race(log)) {
    ASSERT_LE(count, 1);
    numMissing += count == 0;
  }
  EXPECT_GT(numMissing, 0U);
  EXPECT_EQ(numMissing, log.getNumDropped());
}

TEST(TransferFormat, WritesVersion1) {
  std::string sample;
  ASSERT_FALSE(formats::readFile(EBB_INPUTS_DIR "/version-1.transfers.json",
                                 4096, sample)
                   .failed());
  EXPECT_EQ(formats::printTransfers(
                {makeTransfer(3, "cpu:1"), makeTransfer(1, "cpu:2"),
                 makeTransfer(1, "cpu:1"), makeTransfer(1, "cpu:2")},
                /*numSteps=*/3, /*numDropped=*/5),
            sample);
}

TEST(TransferFormat, RefusesARecordThatIsCut) {
  formats::JobRecord record, copy;
  record.transfers = {makeTransfer(1, "cpu:1")};
  std::string bytes = formats::pack(record);
  ASSERT_FALSE(formats::unpack(bytes, copy).failed());
  EXPECT_EQ(copy.transfers.at(0).details, "tensor<2xf32>");
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_TRUE(formats::unpack(bytes.substr(0, size), copy).failed());
}

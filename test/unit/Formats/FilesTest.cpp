//===- FilesTest.cpp - Tests of traces and of writing files ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Files.h"
#include "Formats/Trace.h"
#include "gtest/gtest.h"

#include <filesystem>

using namespace mlir::ebb::formats;
namespace fs = std::filesystem;

static std::string getError(const Status &status) {
  return status.failed() ? status.getMessage() : "";
}

static std::string read(const std::string &path) {
  std::string text;
  EXPECT_EQ(getError(readFile(path, 1 << 20, text)), "");
  return text;
}

TEST(TraceTest, CountsTheMemoryOfEnclosingSpans) {
  Trace trace;
  trace.sites.resize(3);
  trace.sites[0].liveBytes = 1000;
  trace.sites[1].isComputation = true;
  trace.sites[2].liveBytes = 24;
  trace.sites[2].isRecomputed = true;
  trace.spans = {{0, 0, 5000, 9000},
                 {1, 1, 5001, 8000},
                 {2, 2, 6020, 7021},
                 {2, 0, 9000, 9000}};
  trace.numDropped = 5;
  std::string text = printTrace(trace);
  for (const char *part : {
           R"("dropped_spans":5)",
           R"("name":"memory","ts":0.000,"args":{"bytes":1000})",
           R"("ts":1.020,"dur":1.001,"name":" (recomputed))",
           R"("name":"memory","ts":1.020,"args":{"bytes":1024})",
           R"("name":"memory","ts":4.000,"args":{"bytes":24})",
       })
    EXPECT_NE(text.find(part), std::string::npos) << part << " in " << text;
}

TEST(FilesTest, WritesThroughALinkAndLeavesNothingElse) {
  std::string folder = testing::TempDir() + "ebb-XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  std::string file = folder + "/file", link = folder + "/link";
  EXPECT_EQ(getError(writeFile(file, "old and long")), "");
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, link);
  EXPECT_EQ(getError(writeFile(link, "new")), "");
  EXPECT_EQ(read(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  EXPECT_EQ(getError(writeFile(folder, "")),
            "cannot write '" + folder + "': Is a directory");
  EXPECT_EQ(fs::remove_all(folder), 3U);
}

TEST(FilesTest, ReportsAFullDiskAndAnEndlessFile) {
  EXPECT_EQ(getError(writeFile("/dev/full", "text")),
            "cannot write '/dev/full': No space left on device");
  std::string text;
  EXPECT_EQ(getError(readFile("/dev/zero", 100, text)),
            "cannot read '/dev/zero': File too large");
}

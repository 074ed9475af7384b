//===- ProfileFormatTest.cpp - Tests of profiles, tables and traces -------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Files.h"
#include "Formats/ProfileTables.h"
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

/// Version 1 must stay readable, so this file never changes.
static std::string readSample() {
  return read(EBB_INPUTS_DIR "/version-1.profile.json");
}

static Profile parseSample() {
  Profile profile;
  EXPECT_EQ(getError(parseProfile(readSample(), profile)), "");
  return profile;
}

static std::string getParseError(const std::string &text) {
  Profile profile;
  return getError(parseProfile(text, profile));
}

static std::string editSample(const std::string &from, const std::string &to) {
  std::string text = readSample();
  return text.replace(text.find(from), from.size(), to);
}

TEST(ProfileTest, ReadsAndWritesVersion1) {
  Profile profile = parseSample();
  EXPECT_EQ(profile.device, "cpu:0");
  ASSERT_EQ(profile.entries.size(), 4U);
  const auto &[site, timing] = profile.entries[2];
  EXPECT_EQ(site.name, "linalg.matmul");
  EXPECT_EQ(site.key, "00c0ffee00c0ffee");
  EXPECT_TRUE(site.isRecomputed);
  EXPECT_EQ(timing.least, 140'000);
  EXPECT_EQ(printProfile(profile), readSample());
}

TEST(ProfileTest, SkipsUnknownFields) {
  EXPECT_EQ(getParseError(editSample("\"name\"", "\"new\": [1], \"name\"")),
            "");
}

TEST(ProfileTest, RefusesEveryPrefix) {
  std::string text = readSample();
  EXPECT_EQ(getParseError(""), "it is empty");
  for (size_t size = 1; size + 1 < text.size(); ++size)
    ASSERT_EQ(getParseError(text.substr(0, size)),
              "it is cut off after " + std::to_string(size) + " bytes");
}

TEST(ProfileTest, SaysWhatIsWrong) {
  EXPECT_EQ(getParseError("module {}"), "it is not JSON: see byte 1");
  EXPECT_EQ(getParseError("[1e999]"), "a number in it is too large");
  EXPECT_EQ(
      getParseError(std::string(100'000, '[') + std::string(100'000, ']')),
      "it is not a profile that ebb wrote");
  EXPECT_EQ(getParseError(printTrace({})),
            "it is a trace; give the file of --profile");
  EXPECT_EQ(getParseError(R"({"format": "ebb-profile", "version": 2})"),
            "it has version 2, and this ebb reads version 1");
  EXPECT_EQ(getParseError(editSample("\"entries\"", "\"other\"")),
            "it needs a field 'entries' that is a list");
  EXPECT_EQ(getParseError(editSample("[\n", "[7,")).substr(0, 26),
            "entry 0 needs a field 'id'");
  for (const char *bad : {"-1", "1.5", "\"1\"", "null", "9223372036854775808"})
    EXPECT_EQ(getParseError(editSample("140000", bad)),
              "entry 2 needs a field 'least_ns' that is a whole number from 0 "
              "to 2^63 - 1");
}

TEST(ProfileTest, EscapesNames) {
  std::vector<Site> sites(1);
  sites[0].line = "a\"\\\n\xff.py:1";
  ASSERT_EQ(getError(parseSites(printSites(sites), sites)), "");
  EXPECT_EQ(sites[0].line, "a\"\\\n\xef\xbf\xbd.py:1");
}

TEST(ProfileTablesTest, RanksBySelfTimeAndSumsUpTheRest) {
  EXPECT_EQ(printTables(parseSample(), 2),
            read(EBB_INPUTS_DIR "/version-1.tables.txt"));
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

//===- ReadProfileTest.cpp - Tests of the profile format ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/ReadProfile.h"

#include "Formats/Files.h"
#include "Formats/ProfileTables.h"
#include "Formats/Trace.h"
#include "gtest/gtest.h"

using namespace mlir::ebb;
using namespace mlir::ebb::formats;

static std::string read(const std::string &path) {
  std::string text;
  EXPECT_FALSE(readFile(path, 1 << 20, text).failed());
  return text;
}

/// Version 1 must stay readable, so this file never changes.
static std::string readSample() {
  return read(EBB_INPUTS_DIR "/version-1.profile.json");
}

static Profile parseSample() {
  return llvm::cantFail(parseProfile(readSample()));
}

static std::string getParseError(const std::string &text) {
  return llvm::toString(parseProfile(text).takeError());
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
  for (size_t size = 0; size + 1 < text.size(); ++size)
    ASSERT_NE(getParseError(text.substr(0, size)).find(": broken JSON: "),
              std::string::npos)
        << size;
}

TEST(ProfileTest, SaysWhatIsWrong) {
  EXPECT_EQ(getParseError("module {}"), "1:1: broken JSON: Invalid JSON value");
  EXPECT_EQ(getParseError(std::string(100'000, '[')),
            "1:65: nested more than 64 deep");
  EXPECT_EQ(getParseError("[]"), "it is not a profile that ebb wrote");
  EXPECT_EQ(getParseError(printTrace({})),
            "it is a trace; give the file of --profile");
  EXPECT_EQ(getParseError(R"({"format": "ebb-profile", "version": 2})"),
            "it has version 2, and this ebb reads version 1");
  EXPECT_EQ(getParseError(R"({"format": "ebb-profile"})"),
            "missing value at profile.version");
  EXPECT_EQ(getParseError(editSample("\"entries\"", "\"other\"")),
            "missing value at profile.entries");
  EXPECT_EQ(getParseError(editSample("[\n", "[7,")),
            "expected object at profile.entries[0]");
  for (const char *bad : {"-1", "1.5", "\"1\"", "null", "9223372036854775808"})
    EXPECT_TRUE(llvm::StringRef(getParseError(editSample("140000", bad)))
                    .ends_with(" at profile.entries[2].least_ns"))
        << bad;
}

TEST(ProfileTest, EscapesNames) {
  Profile profile = parseSample();
  profile.entries[0].site.line = "a\"\\\n\xff.py:1";
  profile = llvm::cantFail(parseProfile(printProfile(profile)));
  EXPECT_EQ(profile.entries[0].site.line, "a\"\\\n\xef\xbf\xbd.py:1");
}

TEST(ProfileTablesTest, RanksBySelfTimeAndSumsUpTheRest) {
  EXPECT_EQ(printTables(parseSample(), 2),
            read(EBB_INPUTS_DIR "/version-1.tables.txt"));
}

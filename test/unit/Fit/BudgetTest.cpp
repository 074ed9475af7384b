//===- BudgetTest.cpp - Tests of reading a budget -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Budget.h"

#include "gtest/gtest.h"

using namespace mlir::ebb;

static std::optional<int64_t> resolve(llvm::StringRef text) {
  return llvm::cantFail(Budget::parse(text)).resolve(/*presentPeak=*/1000);
}

static std::string refuse(llvm::StringRef text) {
  llvm::Expected<Budget> budget = Budget::parse(text);
  return budget ? "accepted" : llvm::toString(budget.takeError());
}

TEST(Budget, ReadsWhatPeopleWrite) {
  constexpr int64_t kGiB = int64_t(1) << 30;
  for (const char *text : {"40GiB", "40 gib", "40g", "40G", "40Gi", "40960MiB"})
    EXPECT_EQ(resolve(text), 40 * kGiB) << text;
  for (const char *text : {"40GB", " 40 GB ", "40gb", "4e10", "0.04TB"})
    EXPECT_EQ(resolve(text), 40'000'000'000) << text;
  EXPECT_EQ(resolve("1.5e9"), 1'500'000'000);
  EXPECT_EQ(resolve("4.35GB"), 4'350'000'000);
  EXPECT_EQ(resolve(".5k"), 512);
  EXPECT_EQ(resolve("1.3GiB"), 1'395'864'371);
  EXPECT_EQ(resolve("4.35e9"), 4'350'000'000);
  EXPECT_EQ(resolve("64.0"), 64);
  EXPECT_EQ(resolve("0.5%"), 5);
  EXPECT_EQ(resolve("123 bytes"), 123);
  EXPECT_EQ(resolve("60%"), 600);
  EXPECT_EQ(resolve("12.55 %"), 125);
  EXPECT_EQ(resolve("64.1%"), 641);
  EXPECT_EQ(resolve("1e30%"), int64_t(1) << 62);
  EXPECT_EQ(resolve("150%"), 1500);
  EXPECT_EQ(resolve("1e30"), int64_t(1) << 62);
  EXPECT_EQ(resolve("MIN"), std::nullopt);
}

TEST(Budget, SaysWhatIsWrong) {
  auto says = [](llvm::StringRef text, llvm::StringRef reason) {
    return llvm::StringRef(refuse(text)).contains(reason);
  };
  EXPECT_TRUE(says("", "a budget is needed"));
  for (const char *text : {"0", "0GiB", "0%", "-1", "-5%", "-0.5"})
    EXPECT_TRUE(says(text, "is not more than 0")) << text;
  for (const char *text :
       {"GiB", "1,5GB", "nan", "inf", "1.2.3", "0x10", "4%%"})
    EXPECT_TRUE(says(text, "cannot read")) << text;
  for (const char *text : {"0.6", ".6", "6e-1", "0.6B", "0.6 bytes"})
    EXPECT_TRUE(says(text, "whole number of bytes; write \"60%\"")) << text;
  EXPECT_TRUE(says("1.5", "as in \"1.5GiB\""));
  for (const char *text : {"40GiBs", "40x", "1e"})
    EXPECT_TRUE(says(text, "unknown unit")) << text;
}

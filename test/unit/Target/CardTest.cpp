//===- CardTest.cpp - Tests of the files of cards -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target/Card.h"

#include "gtest/gtest.h"

using namespace mlir::ebb;

TEST(Card, IsFoundByTheNameOfItsFile) {
  Card card = llvm::cantFail(Card::get("H100"));
  EXPECT_EQ(card.matrixFlopsPerSecond[1], 750e12);
  EXPECT_EQ(card.launchSeconds, 0.8e-6);
}

TEST(Card, NamesWhatIsMissing) {
  EXPECT_EQ(
      llvm::toString(
          Card::parse(R"({"format": "ebb-card", "version": 1})").takeError()),
      R"("8" of "matrix_flops_per_second" must be a number from 1e6 to 1e21)");
}

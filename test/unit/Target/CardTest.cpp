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
  const Card *card = Card::lookup("h100");
  ASSERT_TRUE(card);
  EXPECT_EQ(card->matrixFlopsPerSecond[1], 750e12);
  EXPECT_EQ(card->launchSeconds, 0.8e-6);
  EXPECT_FALSE(Card::lookup("h100.json"));
}

TEST(Card, NamesWhatIsMissing) {
  EXPECT_EQ(llvm::toString(
                Card::parse(R"({"matrix_flops_per_second": {}})").takeError()),
            "missing value at the card.other_flops_per_second");
}

//===- Expect.h - Assertions on statuses and messages -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_RNN_EXPECT_H
#define EBB_TEST_RNN_EXPECT_H

#include "Formats/Status.h"
#include "gtest/gtest.h"

inline std::string getMessage(const mlir::ebb::formats::Status &status) {
  return status.failed() ? status.getMessage() : "";
}

#define ASSERT_OK(STATUS) ASSERT_EQ(getMessage(STATUS), "")
#define EXPECT_CONTAINS(TEXT, PART)                                            \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, PART, TEXT)

#endif // EBB_TEST_RNN_EXPECT_H

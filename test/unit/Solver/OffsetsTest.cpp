//===- OffsetsTest.cpp - Tests of the arena's layout ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Offsets.h"

#include "gtest/gtest.h"

#include <random>

using namespace mlir::ebb::solver;

static void expectValid(const std::vector<Allocation> &allocations,
                        const std::vector<SpareBuffer> &spares,
                        const Layout &layout) {
  for (size_t i = 0; i < allocations.size(); ++i) {
    const Allocation &own = allocations[i];
    Position position = layout.positions[i];
    SpareBuffer room =
        position.spare ? spares[*position.spare]
                       : SpareBuffer{layout.size, layout.alignment, SIZE_MAX};
    EXPECT_GE(position.offset, 0);
    EXPECT_LE(position.offset + own.size, room.size);
    EXPECT_LT(own.last, room.until);
    EXPECT_EQ(position.offset % own.alignment, 0);
    EXPECT_EQ(room.alignment % own.alignment, 0);
    for (size_t j = 0; j < i; ++j) {
      const Allocation &other = allocations[j];
      Position otherPosition = layout.positions[j];
      EXPECT_TRUE(own.last < other.first || other.last < own.first ||
                  position.spare != otherPosition.spare ||
                  position.offset + own.size <= otherPosition.offset ||
                  otherPosition.offset + other.size <= position.offset)
          << i << " overlaps " << j;
    }
  }
}

TEST(Offsets, ReusesWhatIsDead) {
  EXPECT_EQ(
      assignOffsets({{64, 64, 0, 1}, {64, 64, 1, 2}, {64, 64, 2, 3}}).size,
      128);
  EXPECT_EQ(assignOffsets({}).size, 0);
}

TEST(Offsets, UsesASpareBufferOnlyWhileItIsFree) {
  EXPECT_EQ(assignOffsets({{64, 64, 0, 1}}, {{64, 64, 2}}).size, 0);
  EXPECT_EQ(assignOffsets({{64, 64, 0, 2}}, {{64, 64, 2}}).size, 64);
  EXPECT_EQ(assignOffsets({{64, 64, 0, 1}}, {{32, 32, 2}, {32, 32, 2}}).size,
            64);
}

TEST(Offsets, RandomLayoutsAreValid) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    auto draw = [&](Bytes most) {
      Bytes alignment = Bytes(1) << random() % 7;
      return std::pair(alignment * static_cast<Bytes>(random() % most),
                       alignment);
    };
    std::vector<Allocation> allocations;
    for (unsigned count = 0; count < 10 * seed; ++count) {
      auto [size, alignment] = draw(20);
      size_t first = random() % 500;
      allocations.push_back({size, alignment, first, first + random() % 300});
    }
    std::vector<SpareBuffer> spares;
    for (unsigned count = 0; count < seed % 5; ++count) {
      auto [size, alignment] = draw(100);
      spares.push_back({size, alignment, random() % 900});
    }
    SCOPED_TRACE(seed);
    expectValid(allocations, spares, assignOffsets(allocations, spares));
  }
}

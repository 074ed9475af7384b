//===- StableHLORandom.cpp - Random bits from a counter -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Support/AttributeText.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::ebb;

using Words = std::array<Value, 4>;

/// Returns the low and the high half of an `i64`.
static std::pair<Value, Value> split(KernelBuilder &b, Value whole) {
  Value low = arith::TruncIOp::create(b, b.getI32Type(), whole);
  Value high = arith::ShRUIOp::create(b, whole, b.getIndex(32));
  return {low, arith::TruncIOp::create(b, b.getI32Type(), high)};
}

/// Philox-4x32-10, of Salmon et al., "Parallel Random Numbers: As Easy as 1, 2,
/// 3" (2011). The key and the two halves of the counter are `i64`.
static Words emitPhilox(KernelBuilder &b, Value key, Value low, Value high) {
  constexpr int kRounds = 10;
  constexpr int64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  auto multiply = [&](Value word, int64_t factor) {
    return split(
        b, b.multiply(arith::ExtUIOp::create(b, b.getI64Type(), word), factor));
  };
  auto mix = [&](Value x, Value y, Value z) -> Value {
    return arith::XOrIOp::create(b, arith::XOrIOp::create(b, x, y), z);
  };
  Words words;
  std::array<Value, 2> keys;
  std::tie(words[0], words[1]) = split(b, low);
  std::tie(words[2], words[3]) = split(b, high);
  std::tie(keys[0], keys[1]) = split(b, key);
  for (int round = 0; round < kRounds; ++round) {
    auto [low0, high0] = multiply(words[0], kMultipliers[0]);
    auto [low1, high1] = multiply(words[2], kMultipliers[1]);
    words = {mix(high1, words[1], keys[0]), low1, mix(high0, words[3], keys[1]),
             low0};
    for (auto [part, step] : llvm::zip_equal(keys, kKeySteps))
      part = b.add(part, b.getInteger(part.getType(), APInt(32, step)));
  }
  return words;
}

/// StableHLO leaves the bits unspecified, so this gives those of XLA:CPU. The
/// state is the key, which is also the high half of the counter, and the low
/// half.
void ebb::emitRandomBits(KernelBuilder &b, Operation *op) {
  Value state = op->getOperand(0), output = op->getResult(1);
  Type type = getScalarType(output);
  if (getEnumCase(op->getAttr("rng_algorithm")) == "THREE_FRY" ||
      getShape(state) != Shape(2) || !getScalarType(state).isInteger(64) ||
      !type.isInteger() || op->getResult(0).getType() != state.getType()) {
    b.refuse(op, "is supported only as Philox, from two words to integers");
    return;
  }
  int64_t count = getNumElements(getShape(output));
  int64_t wordsEach = type.isInteger(64) ? 2 : 1, perCounter = 4 / wordsEach;
  b.forEachInParallel(std::max<int64_t>(count, 1), 64, [&](const Index &item) {
    Index first = {b.getIndex(0)}, second = {b.getIndex(1)};
    Value key = b.read(state, first), start = b.read(state, second);
    b.buildWhen(b.isWithin(item[0], 1), [&] {
      b.store(key, op->getResult(0), first);
      b.store(b.add(start, llvm::divideCeilSigned(count, perCounter)),
              op->getResult(0), second);
    });
    if (count == 0)
      return;
    Value low = b.add(start, b.divide(item[0], perCounter));
    Value carries = emitComparison(b, "lt", low, start, /*isSigned=*/false);
    Words words =
        emitPhilox(b, key, low, b.add(key, b.toIndex(carries, b.getI1Type())));
    Value lane = b.remainder(item[0], perCounter), bits = b.getIndex(0);
    for (auto [position, word] : llvm::enumerate(words)) {
      auto number = static_cast<int64_t>(position);
      Value wide = arith::ExtUIOp::create(b, b.getI64Type(), word);
      Value joined = b.add(
          bits, b.multiply(wide, int64_t(1) << 32 * (number % wordsEach)));
      bits = arith::SelectOp::create(
          b, emitComparison(b, "eq", lane, b.getIndex(number / wordsEach)),
          joined, bits);
    }
    b.store(emitConversion(b, bits, b.getI64Type(), type), output,
            b.reshape(item, count, getShape(output)));
  });
}

//===- Budget.h - A budget as people write it -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_BUDGET_H
#define EBB_LIB_FIT_BUDGET_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <optional>

namespace mlir::ebb {

class Budget {
public:
  /// Accepts "min", a percentage, or a number of bytes with an optional unit.
  /// "GB" is 10^9; "GiB", "Gi" and "G" are 2^30. Case and spaces do not matter.
  /// Without a unit larger than the byte, the number must be whole.
  static llvm::Expected<Budget> parse(llvm::StringRef text);

  static Budget getMinimum() { return {Kind::Minimum, 0}; }
  static Budget getBytes(int64_t bytes) {
    return {Kind::Bytes, static_cast<double>(bytes)};
  }

  bool isPercent() const { return kind == Kind::Percent; }

  /// Returns the budget in bytes, or nothing for the least peak found.
  std::optional<int64_t> resolve(int64_t presentPeak) const;

private:
  enum class Kind : uint8_t { Bytes, Percent, Minimum };

  Budget(Kind kind, double amount) : kind(kind), amount(amount) {}

  Kind kind;
  double amount;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_BUDGET_H

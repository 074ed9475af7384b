//===- Budget.cpp - A budget as people write it ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Budget.h"

#include "llvm/ADT/APInt.h"
#include "llvm/Support/Regex.h"

#include <cmath>

using namespace mlir::ebb;
using llvm::StringRef;

/// More than any peak, and exact as a double.
static constexpr double kMaxBudget = 0x1p62;

static std::optional<double> parseUnit(StringRef unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes")
    return 1;
  size_t prefix = StringRef("kmgtp").find(unit.front());
  StringRef rest = unit.drop_front();
  if (prefix == StringRef::npos ||
      !(rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
    return std::nullopt;
  double bytes = 1;
  for (size_t power = 0; power <= prefix; ++power)
    bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

/// A fraction of a byte is a slip: 0.6 likely means 60%, and 1.5 lacks a unit.
static llvm::Error refuseFraction(StringRef text, double amount) {
  std::string given = text.trim().str();
  return llvm::createStringError(
      "the budget '%s' is not a whole number of bytes; write \"%g%%\" for that "
      "share of the present peak, or give a unit, as in \"%gGiB\"",
      given.c_str(), 100 * amount, amount);
}

llvm::Expected<Budget> Budget::parse(StringRef text) {
  auto refuse = [&](const llvm::Twine &reason) {
    return llvm::createStringError(
        reason + "; write it as in budget=40GiB, budget=40GB, budget=1.5e9, "
                 "budget=60% or budget=min");
  };
  std::string lower = text.trim().lower();
  if (lower.empty())
    return refuse("a budget is needed");
  if (lower == "min")
    return getMinimum();

  llvm::SmallVector<StringRef> parts;
  llvm::Regex syntax(R"(^([-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?))"
                     R"([[:space:]]*([a-z]*|%)$)");
  double amount = 0;
  if (!syntax.match(lower, &parts) || parts[1].getAsDouble(amount))
    return refuse("cannot read the budget '" + text + "'");
  bool isPercent = parts[4] == "%";
  std::optional<double> unit = isPercent ? 1 : parseUnit(parts[4]);
  if (!unit)
    return refuse("the budget '" + text + "' has an unknown unit");
  if (!isPercent && *unit == 1 && amount > 0 && amount != std::floor(amount))
    return refuseFraction(text, amount);
  amount = std::min(amount * *unit, kMaxBudget);
  if (!isPercent)
    amount = std::round(amount);
  if (amount <= 0)
    return refuse("the budget '" + text + "' is not more than 0");
  return Budget(isPercent ? Kind::Percent : Kind::Bytes, amount);
}

std::optional<int64_t> Budget::resolve(int64_t presentPeak) const {
  if (kind == Kind::Minimum)
    return std::nullopt;
  if (kind == Kind::Bytes)
    return static_cast<int64_t>(amount);
  // In doubles, 64.1% of 1000 is under 641, and 100% of a large peak under it.
  constexpr uint64_t kPartsPerPercent = 1'000'000'000;
  llvm::APInt parts = llvm::APIntOps::RoundDoubleToAPInt(
      std::round(amount * kPartsPerPercent), /*width=*/192);
  return static_cast<int64_t>(
      (parts * presentPeak)
          .udiv(100 * kPartsPerPercent)
          .getLimitedValue(static_cast<uint64_t>(kMaxBudget)));
}

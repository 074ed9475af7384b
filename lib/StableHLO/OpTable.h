//===- OpTable.h - A dialect's list of ops ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_STABLEHLO_OPTABLE_H
#define EBB_LIB_STABLEHLO_OPTABLE_H

#include "StableHLO/OpSpec.h"

namespace mlir::ebb::hlo {

/// Collects the ops of one dialect.
struct OpTable {
  /// Adds a row. The reference lasts until the next one is added.
  OpSpec &op(const Twine &name, Arity operands, Arity results = 1) {
    return specs.emplace_back((dialect + "." + name).str(), operands, results);
  }

  StringRef dialect;
  std::vector<OpSpec> specs;
};

constexpr Arity kAny = Arity::atLeast(0);
constexpr Arity kSome = Arity::atLeast(1);

/// The two commonest custom forms.
constexpr StringLiteral kSameTypes = " @operands@dict : @same";
constexpr StringLiteral kFunctional = " @operands@dict : @functional";

void addStableHLOOps(OpTable &table);
void addCHLOOps(OpTable &table);
void addMHLOOps(OpTable &table);
void addShardyOps(OpTable &table);

} // namespace mlir::ebb::hlo

#endif // EBB_LIB_STABLEHLO_OPTABLE_H

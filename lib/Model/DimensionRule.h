//===- DimensionRule.h - Which dimensions go together -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A matrix product `ik,kj->ij` has three *factors*. Cut along `i` or `j`, its
// chunks are independent, and their results lie side by side. Cut along `k`,
// the results are added up. Shardy describes ops in the same way.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_DIMENSIONRULE_H
#define EBB_LIB_MODEL_DIMENSIONRULE_H

#include "Model/Sizes.h"
#include "mlir/IR/Operation.h"

#include <vector>

namespace mlir::ebb {

/// Dimensions of an op's operands and results that can be cut together.
struct Factor {
  /// In place of a dimension: the value is the same for every chunk.
  static constexpr int kWhole = -1;
  /// Each chunk gives a partial result, and these are combined, as by a sum.
  static constexpr int kReduced = -2;
  /// Each chunk updates the result of the one before, as a scatter does.
  static constexpr int kUpdated = -3;

  /// For each of `getRuleOperands`, and for each result.
  SmallVector<int, 4> operandDims, resultDims;
  /// The most equal parts that all those dimensions can be cut into. A reshape
  /// of 8x6 to 48 has a factor of 8.
  int64_t numParts = 0;
  /// The largest extent of those dimensions.
  int64_t extent = 0;
  /// Whether the dimensions differ in a few last elements, as those of `x[:-1]`
  /// do. Then `numParts` is the least extent, and the last chunk has the rest.
  bool isRagged = false;
  /// For a loop or a branch: the ops of its regions that are cut with it.
  std::vector<std::pair<Operation *, Factor>> nested = {};

  /// Whether the chunks are independent of each other.
  bool isParallel() const {
    return llvm::all_of(resultDims, [](int dim) { return dim >= kWhole; });
  }
};

/// The factors of one op. A dimension that is in none cannot be cut.
class DimensionRule {
public:
  /// The rule is empty for an op with dynamic shapes, or that we do not know.
  explicit DimensionRule(Operation *op);

  ArrayRef<Factor> getFactors() const { return factors; }
  /// Both return null if no factor has that dimension.
  const Factor *findByOperand(unsigned index, int dim) const;
  const Factor *findByResult(unsigned index, int dim) const;

  /// Prints "ac,cb->ab a=4 b=8 c=2", with the parts of each factor.
  void print(raw_ostream &os) const;

  /// For those who state rules. Ignores a factor that cannot be cut in two.
  void add(ArrayRef<int> operandDims, ArrayRef<int> resultDims);
  void add(Factor factor);
  /// Adds `dim` of every operand and result that has it, as one factor.
  void addAligned(int dim);
  /// Adds the factors of a reshape of the first operand.
  void addReshape();

private:
  Operation *op;
  SmallVector<Factor, 0> factors;
};

/// Returns the operands of `op`, and then the values that its regions capture.
SmallVector<Value> getRuleOperands(Operation *op);

/// Returns the position of `dim` in `dims`, or `Factor::kWhole`.
int getPosition(ArrayRef<int> dims, int dim);

/// Returns the dimensions of `value` that are in neither list.
SmallVector<int> getOtherDims(Value value, ArrayRef<int> some,
                              ArrayRef<int> more = {});

/// The rules of each family of ops.
void addStableHLOFactors(Operation *op, DimensionRule &rule);
void addUpstreamFactors(Operation *op, DimensionRule &rule);
void addRegionFactors(Operation *op, DimensionRule &rule);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_DIMENSIONRULE_H

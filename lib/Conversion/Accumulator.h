//===- Accumulator.h - Keeps the total of many elements ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_ACCUMULATOR_H
#define EBB_LIB_CONVERSION_ACCUMULATOR_H

#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

/// The least precision in which floats are accumulated.
enum class Precision : uint8_t {
  /// Each step rounds to the type of the elements.
  Given,
  Single,
  /// A sum of `f64` is also compensated for its rounding errors.
  Double,
};

/// Returns the precision that a sum of `length` elements needs.
Precision getPrecision(int64_t length);

/// Combines elements one after the other, without the error that rounding each
/// step to their type would build up: in `bf16`, 256 + 1 is 256. A *total* is
/// the list of scalars that stands for some elements, and is rounded only once:
///
///   Scalars total = accumulator.start(initial);
///   total = accumulator.add(total, element);      // in a loop
///   b.store(accumulator.finish(total)[0], ...);
///
/// An element has one scalar for each of `types`, which are types of the source
/// module.
class Accumulator {
public:
  /// Combines by `body`, or adds if that is null. A body that depends on the
  /// bits of its floats runs in the types that it is written in.
  Accumulator(KernelBuilder &b, Block *body, TypeRange types,
              Precision precision);

  /// Whether each element of the results of `body` depends on the same element
  /// of its arguments alone. Only such a body may be written on arrays.
  static bool isElementwise(KernelBuilder &b, Block &body);

  /// Returns the type in which a total holds an element of `type`.
  Type widen(Type type) const;
  SmallVector<Type> getTotalTypes() const;

  /// The scalars of `element` may already be wide.
  Scalars start(ValueRange element) const;
  Scalars merge(ValueRange lhs, ValueRange rhs) const;
  Scalars add(ValueRange total, ValueRange element) const {
    return merge(total, start(element));
  }
  Scalars finish(ValueRange total) const;

private:
  Value widen(Value scalar) const;
  Scalars applyWide(Block &block, ValueRange arguments) const;
  Scalars mergeCompensated(ValueRange lhs, ValueRange rhs) const;

  KernelBuilder &b;
  Block *body;
  SmallVector<Type, 2> types;
  /// Whether `body` can only run in the types that it is written in.
  bool hasFixedTypes = false;
  /// The narrowest float of a total, or null to leave all types as they are.
  FloatType least;
  /// Whether sums are compensated. A total then has the sums, followed by their
  /// errors.
  bool compensates = false;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_ACCUMULATOR_H

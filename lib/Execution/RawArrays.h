//===- RawArrays.h - Arrays, without MLIR's types ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_RAWARRAYS_H
#define EBB_LIB_EXECUTION_RAWARRAYS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace mlir::ebb {

/// An element type as NumPy calls it, as in "f4".
struct TypeCode {
  /// NumPy has neither bfloat16 nor floats of 8 bits. `ml_dtypes` writes
  /// bfloat16 as "V2", float8_e4m3fn as "V1", and float8_e5m2 as "f1".
  enum Kind : char {
    Boolean = 'b',
    Signed = 'i',
    Unsigned = 'u',
    Float = 'f',
    OtherFloat = 'V',
    Complex = 'c',
  };

  /// Returns nothing for a type that ebb cannot run.
  static std::optional<TypeCode> parse(llvm::StringRef text);
  std::string str() const;

  /// Returns the size of an element, or of each part of a complex one.
  size_t getPartBytes() const { return kind == Complex ? bytes / 2 : bytes; }

  Kind kind = Float;
  size_t bytes = 4;
};

/// A view of a tensor: in row-major order and the host's byte order, with a
/// byte for each boolean.
struct RawArray {
  TypeCode type;
  llvm::ArrayRef<int64_t> shape;
  llvm::MutableArrayRef<char> bytes;
};

/// Draws numbers that suit weights, optimizer state and indices alike: integers
/// below 8, and floats from 0 to 2 / n, where n is the last dimension.
void fillRandomly(RawArray array, uint64_t seed, unsigned position);

/// Fails unless two arrays of one type agree. Integers must be equal, and
/// floats within `tolerance` times the largest finite magnitude in `expected`.
llvm::Error compare(RawArray actual, RawArray expected, double tolerance);

} // namespace mlir::ebb

// LLVM calls these where the CPU cannot round to bfloat16, and libgcc has them
// only from version 13 on. The result is the low half of a float register.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" float __truncdfbf2(double real);
extern "C" float __truncsfbf2(float real);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#endif // EBB_LIB_EXECUTION_RAWARRAYS_H

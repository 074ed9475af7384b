//===- OpSpec.h - The description of one op ---------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_STABLEHLO_OPSPEC_H
#define EBB_LIB_STABLEHLO_OPSPEC_H

#include "mlir/IR/Operation.h"

#include <climits>
#include <string>
#include <vector>

namespace mlir::ebb::hlo {

/// How many operands, results or regions an op may have.
struct Arity {
  constexpr Arity(unsigned exactly) : min(exactly), max(exactly) {}
  static constexpr Arity atLeast(unsigned min) {
    Arity arity(min);
    arity.max = UINT_MAX;
    return arity;
  }

  unsigned min, max;
};

/// The kind of value in an attribute, which also decides how a custom form
/// spells it.
enum class AttrKind : uint8_t {
  Any,
  Array,
  Bool,
  Bools,
  Dictionary,
  Dims,
  Elements,
  F32,
  I32,
  I64,
  Pairs, ///< A tensor<Nx2xi64>.
  String,
  SymbolName,
  SymbolRef,
  SymbolRefs,
  Unit,
  // The rest belong to the op's own dialect, and have a mnemonic.
  Enum,     ///< `#stablehlo<fft_type FFT>`, spelt `FFT`.
  Enums,    ///< An array of those, spelt `[HIGH, HIGH]`.
  Compound, ///< `#sdy.sharding<...>`, spelt `<...>`.
  List,     ///< `#sdy.sharding_per_value<[...]>`, spelt `[...]`.
};

struct AttrSpec {
  StringRef name;
  AttrKind kind;
  StringRef mnemonic;
  bool required;
};

enum OpFlag : uint8_t {
  /// Must run once, and in its place among the other such ops.
  Effectful = 1 << 0,
  /// Is removed when dead, but never merged with an equal op.
  Unmergeable = 1 << 1,
  Terminator = 1 << 2,
  /// Its regions use no value from outside.
  Isolated = 1 << 3,
  /// Operands and results may be tokens, tuples and so on, not only tensors.
  AnyTypes = 1 << 4,
  /// May be the `applies` op of a reduction's short form.
  Commutative = 1 << 5,
};

/// All that is known about an op. The setters chain, to make a table row.
struct OpSpec {
  using Verifier = LogicalResult (*)(Operation *);

  OpSpec(std::string name, Arity operands, Arity results)
      : name(std::move(name)), operands(operands), results(results) {}

  OpSpec &attr(StringRef attrName, AttrKind kind, StringRef mnemonic = {});
  OpSpec &optional(StringRef attrName, AttrKind kind, StringRef mnemonic = {});
  OpSpec &withRegions(Arity count);
  OpSpec &is(unsigned moreFlags);
  OpSpec &syntax(StringRef text);
  OpSpec &check(Verifier function);
  OpSpec &names(ArrayRef<StringRef> namesOfResults);

  const AttrSpec *findAttr(StringRef attrName) const;
  bool has(OpFlag flag) const { return flags & flag; }

  std::string name;
  Arity operands, results, regions = 0;
  unsigned flags = 0;
  std::vector<AttrSpec> attrs;
  /// The custom form (see Syntax.h), or empty if there is only the generic one.
  StringRef format;
  /// Checks what the fields above do not; it may rely on all of those.
  Verifier verifier = nullptr;
  std::vector<StringRef> resultNames;
};

/// Registers the op that `spec` describes, under a `typeID` of its own.
void registerOp(Dialect &dialect, OpSpec spec, TypeID typeID);

/// Returns the description of an op that `registerOp` registered, else null.
const OpSpec *getSpec(OperationName name);

} // namespace mlir::ebb::hlo

#endif // EBB_LIB_STABLEHLO_OPSPEC_H

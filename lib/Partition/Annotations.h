//===- Annotations.h - The shardings that Shardy has found ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_ANNOTATIONS_H
#define EBB_LIB_PARTITION_ANNOTATIONS_H

#include "Partition/Mesh.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::ebb {

constexpr StringLiteral kShardingAttrName = "sdy.sharding";

/// Whether Shardy has propagated the shardings of `module` to its ops.
bool isPropagated(ModuleOp module);

/// Gives the constants and constraints of a propagated module the form that XLA
/// takes, and lets its calls be inlined.
void normalizePropagated(ModuleOp module);

/// Whether `op` only gives its operand another sharding.
bool isReshard(Operation *op);
bool isManualRegion(Operation *op);
/// Whether `value` can be cut into shards, or pass the edge of a region.
bool hasStaticShape(Value value);

/// The sharding of each value of a function. An axis that would cut a dimension
/// unevenly is left out.
class Annotations {
public:
  explicit Annotations(const Mesh &mesh) : mesh(mesh) {}

  /// Returns an op whose sharding cannot be read, or null.
  Operation *read(FunctionOpInterface function);

  /// Within a manual region, types and shardings are without its manual axes.
  Sharding get(Value value) const;
  /// How the operand of a manual region or of the function's return is read.
  /// Returns that of its value, if nothing is said.
  Sharding get(OpOperand &operand) const;
  /// Returns how the body of `region` must leave its result at `index`.
  Sharding getReturned(Operation *region, unsigned index) const;
  /// Returns the axes along which a manual region sees one shard.
  Axes getManualAxes(Operation *region) const;

  /// The most that a device would hold of any value under XLA.
  int64_t getLargestShard() const { return largestShard; }
  /// Returns a value that is larger than that, since an axis is left out.
  Value findUnevenValue() const {
    return unevenBytes > largestShard ? uneven : Value();
  }

private:
  /// Reads `attribute`, which may be null, as the shardings of `values`.
  std::optional<SmallVector<Sharding>> parse(Attribute attribute,
                                             ValueRange values);
  bool readValues(Attribute attribute, ValueRange values);
  bool readOperands(Attribute attribute, MutableArrayRef<OpOperand> operands);
  bool readOp(Operation *op);
  bool readManualRegion(Operation *op);
  Sharding dropManualAxes(Operation *region, Sharding sharding) const;

  const Mesh &mesh;
  DenseMap<Attribute, SmallVector<Sharding>> parsed;
  DenseMap<Value, Sharding> ofValues;
  DenseMap<OpOperand *, Sharding> ofOperands;
  int64_t largestShard = 0, unevenBytes = 0;
  Value uneven;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_ANNOTATIONS_H

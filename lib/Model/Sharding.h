//===- Sharding.h - Collectives and Shardy's regions ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_SHARDING_H
#define EBB_LIB_MODEL_SHARDING_H

// Shardy's attributes are read and built as text, which is the same in every
// implementation of the dialect.

#include "mlir/IR/Builders.h"
#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// Whether `module` is for several devices, with the types of all together.
bool isSharded(Operation *module);

/// Whether `module` has one device's shapes; see Partition/Partition.h.
bool isPartitioned(Operation *module);

/// Holds the reason why a propagated module has kept its global shapes.
constexpr StringLiteral kNotPartitionedAttrName = "ebb.not_partitioned";
/// Marks a collective that partitioning has added.
constexpr StringLiteral kReshardAttrName = "ebb.reshard";
/// Says how a matrix product was partitioned; see Partition/ProductCut.h.
constexpr StringLiteral kCutAttrName = "ebb.cut";

/// Returns the note that goes with the peak of `module` if it is sharded and
/// has global shapes, and otherwise nothing.
std::string getShardedNote(Operation *module);

/// Whether `op` is a synchronous collective of StableHLO.
bool isCollective(Operation *op);

/// Returns the devices of one group of the collective `op`, and all those of a
/// permutation. Returns none if it does not list them.
SmallVector<int64_t> getFirstGroup(Operation *op);

/// Returns what each device sends for the collective `op`.
double getCollectiveBytes(Operation *op);

/// The devices of a `sdy.manual_computation`: a mesh, and the axes along which
/// the region sees one shard. It is an attribute, so that ops can carry it.
class ManualAxes {
public:
  ManualAxes(Attribute attribute = {})
      : fields(cast_if_present<ArrayAttr>(attribute)) {}

  /// Returns null if the mesh or the axes of `region` cannot be read.
  static ManualAxes get(Operation *region);

  /// All axes of a mesh, by their quoted `names`.
  static ManualAxes getAll(Builder &builder, StringRef mesh,
                           ArrayRef<StringRef> names, int64_t numDevices);

  explicit operator bool() const { return fields != nullptr; }
  bool operator==(ManualAxes other) const { return fields == other.fields; }
  bool operator!=(ManualAxes other) const { return fields != other.fields; }
  Attribute getAttribute() const { return fields; }

  /// Whether XLA shards the region's values further, along other axes.
  bool isPartial() const;

  /// The sharding of a value of which each device has the whole.
  StringAttr getReplicated(int64_t rank) const;
  /// Any value of a region can leave it as the devices' shards, stacked along
  /// the first dimension. These are the type and the sharding of that stack.
  RankedTensorType getStackedType(RankedTensorType shard) const;
  StringAttr getStacked(int64_t rank) const;

  /// Builds a `sdy.manual_computation` with an empty region.
  Operation *buildRegion(OpBuilder &builder, Location loc, ValueRange operands,
                         ArrayRef<StringAttr> inShardings, TypeRange results,
                         ArrayRef<StringAttr> outShardings) const;

private:
  StringAttr getSharding(int64_t rank, StringRef firstAxes) const;

  ArrayAttr fields;
};

/// Returns the items of a `#sdy.sharding_per_value`, or the one item that a
/// `#sdy.sharding` is, each as `<@mesh, [...]>`.
SmallVector<StringAttr> getShardings(Attribute attribute);

/// Returns the `#sdy.sharding_per_value` of such items.
Attribute joinShardings(MLIRContext *context, ArrayRef<StringAttr> shardings);

/// Returns the sharding of the constraint that defines `value`, or null.
Attribute getConstraint(Value value);

/// Whether a `#sdy.sharding` cuts the first dimension, or leaves that open.
bool isShardedAlongRows(Attribute sharding);

/// Returns the value under the sharding constraints that `value` has passed.
Value skipConstraints(Value value);

/// Whether `attribute`, which may be null, holds a sharding with unreduced
/// axes.
bool isUnreduced(Attribute attribute);

/// The targets of the custom calls that stand for the edge of a region while it
/// is open. They are views: each turns a global value into a device's shard, or
/// back.
constexpr StringLiteral kEnterTarget = "ebb.enter", kExitTarget = "ebb.exit";
/// On such a view, how the value is cut into shards.
constexpr StringLiteral kEdgeAttrName = "ebb.edge";

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_SHARDING_H

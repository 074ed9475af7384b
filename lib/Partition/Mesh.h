//===- Mesh.h - Devices, and the cuts of a value ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_MESH_H
#define EBB_LIB_PARTITION_MESH_H

#include "Model/Sharding.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// One digit of a device's number: `device / stride % size`. Each axis of a
/// mesh is taken as several of these with prime sizes. So Shardy's sub-axes
/// need no code of their own, and two axes are either equal or independent.
struct Axis {
  int64_t stride, size;

  bool operator==(Axis other) const { return stride == other.stride; }
  bool operator!=(Axis other) const { return stride != other.stride; }
};

/// From the most significant to the least.
using Axes = SmallVector<Axis, 3>;
/// The axes along which each dimension of a value is cut.
using Sharding = SmallVector<Axes, 0>;

int64_t countShards(ArrayRef<Axis> axes);
int64_t countShards(const Sharding &sharding);
RankedTensorType getShardType(Type whole, const Sharding &sharding);
RankedTensorType getWholeType(Type shard, const Sharding &sharding);

/// The `sdy.mesh` of a module.
class Mesh {
public:
  /// Returns nothing unless exactly one mesh has axes, and that one holds all
  /// the module's partitions in their own order.
  static std::optional<Mesh> find(ModuleOp module);

  MLIRContext *getContext() const { return context; }
  int64_t getNumDevices() const { return numDevices; }
  /// Those of a region that is manual along all axes.
  ManualAxes getManualAxes() const;

  /// Reads a list such as `{"a", "b":(1)2}`.
  std::optional<Axes> parseAxes(StringRef text) const;
  /// Reads a sharding such as `<@mesh, [{"a"}, {}]>`. One that names no axis,
  /// on whichever mesh, has no dimensions.
  std::optional<Sharding> parse(StringRef text) const;

  /// Ends each dimension's list before its first sub-axis.
  Sharding keepWholeAxes(Sharding sharding) const;
  /// `sharding` must have whole axes only.
  StringAttr print(const Sharding &sharding) const;

  /// Returns the `replica_groups` of the devices that differ only along `axes`.
  DenseIntElementsAttr getGroups(ArrayRef<Axis> axes) const;

private:
  struct NamedAxis {
    std::string name;
    Axes digits;
  };
  /// Returns the axis with which `axes` start, or null.
  const NamedAxis *findPrefix(ArrayRef<Axis> axes) const;

  MLIRContext *context = nullptr;
  /// As a sharding refers to the mesh: `@mesh`.
  std::string reference;
  std::vector<NamedAxis> named;
  int64_t numDevices = 1;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_MESH_H

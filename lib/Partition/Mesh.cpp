//===- Mesh.cpp - Devices, and the cuts of a value ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/Mesh.h"

#include "Support/AttributeText.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

/// Each collective lists all devices, so a larger mesh would swamp the module.
static constexpr int64_t kMaxDevices = 1 << 16;

int64_t ebb::countShards(ArrayRef<Axis> axes) {
  int64_t count = 1;
  for (Axis axis : axes)
    count *= axis.size;
  return count;
}

int64_t ebb::countShards(const Sharding &sharding) {
  int64_t count = 1;
  for (const Axes &axes : sharding)
    count *= countShards(axes);
  return count;
}

RankedTensorType ebb::getShardType(Type whole, const Sharding &sharding) {
  auto type = cast<RankedTensorType>(whole);
  SmallVector<int64_t> shape(type.getShape());
  for (auto [extent, axes] : llvm::zip_equal(shape, sharding))
    extent /= countShards(axes);
  return type.clone(shape);
}

RankedTensorType ebb::getWholeType(Type shard, const Sharding &sharding) {
  auto type = cast<RankedTensorType>(shard);
  SmallVector<int64_t> shape(type.getShape());
  for (auto [extent, axes] : llvm::zip(shape, sharding))
    extent *= countShards(axes);
  return type.clone(shape);
}

std::optional<Mesh> Mesh::find(ModuleOp module) {
  Mesh mesh;
  mesh.context = module.getContext();
  for (Operation &op : module.getOps()) {
    if (op.getName().getStringRef() != "sdy.mesh")
      continue;
    std::string text = printAttribute(op.getAttr("mesh"));
    SmallVector<StringRef> items = splitList(text, "[");
    if (items.empty())
      continue;
    if (!mesh.named.empty() || StringRef(text).contains("device_ids="))
      return std::nullopt;
    mesh.reference = printAttribute(SymbolRefAttr::get(&op));
    for (StringRef item : llvm::reverse(items)) {
      auto [name, sizeText] = item.rsplit('=');
      int64_t size = 0;
      if (sizeText.trim().getAsInteger(10, size) || size < 1 ||
          size > kMaxDevices / mesh.numDevices)
        return std::nullopt;
      mesh.numDevices *= size;
      // The small primes come first, as in the sub-axes that reshapes make.
      NamedAxis axis = {name.trim().str(), {}};
      int64_t stride = mesh.numDevices;
      for (int64_t prime = 2; size > 1; ++prime)
        for (; size % prime == 0; size /= prime)
          axis.digits.push_back({stride /= prime, prime});
      mesh.named.insert(mesh.named.begin(), std::move(axis));
    }
  }
  auto getCount = [&](StringRef name) {
    auto count = module->getAttrOfType<IntegerAttr>(name);
    return count ? count.getValue().getSExtValue() : 1;
  };
  if (mesh.numDevices != getCount("mhlo.num_partitions") ||
      getCount("mhlo.num_replicas") != 1)
    return std::nullopt;
  return mesh;
}

ManualAxes Mesh::getManualAxes() const {
  auto names = llvm::map_to_vector(
      named, [](const NamedAxis &axis) { return StringRef(axis.name); });
  Builder builder(context);
  return ManualAxes::getAll(builder, reference, names, numDevices);
}

/// Removes and returns the first of `digits` that have `count` shards.
static std::optional<ArrayRef<Axis>> takeDigits(ArrayRef<Axis> &digits,
                                                int64_t count) {
  for (size_t length = 0; length <= digits.size(); ++length) {
    if (ArrayRef<Axis> first = digits.take_front(length);
        countShards(first) == count) {
      digits = digits.drop_front(length);
      return first;
    }
  }
  return std::nullopt;
}

std::optional<Axes> Mesh::parseAxes(StringRef text) const {
  Axes axes;
  for (StringRef item : splitList(text, "{")) {
    if (item == "?")
      continue;
    auto axis = llvm::find_if(named, [&](const NamedAxis &any) {
      return item.consume_front(any.name);
    });
    if (axis == named.end())
      return std::nullopt;
    ArrayRef<Axis> digits = axis->digits;
    int64_t before = 1, size = countShards(digits);
    if (!item.empty() &&
        (!item.consume_front(":(") || item.consumeInteger(10, before) ||
         !item.consume_front(")") || item.getAsInteger(10, size)))
      return std::nullopt;
    std::optional<ArrayRef<Axis>> own =
        takeDigits(digits, before) ? takeDigits(digits, size) : std::nullopt;
    if (!own)
      return std::nullopt;
    llvm::append_range(axes, *own);
  }
  return axes;
}

std::optional<Sharding> Mesh::parse(StringRef text) const {
  SmallVector<StringRef> parts = splitList(text, "<");
  if (parts.size() < 2 || text.contains("unreduced="))
    return std::nullopt;
  Sharding sharding;
  if (!parts[1].contains('"'))
    return sharding;
  if (parts[0] != reference)
    return std::nullopt;
  Axes used;
  for (StringRef dimension : splitList(parts[1], "[")) {
    std::optional<Axes> axes = parseAxes(dimension);
    if (!axes)
      return std::nullopt;
    for (Axis axis : *axes) {
      if (llvm::is_contained(used, axis))
        return std::nullopt;
      used.push_back(axis);
    }
    sharding.push_back(*axes);
  }
  return sharding;
}

const Mesh::NamedAxis *Mesh::findPrefix(ArrayRef<Axis> axes) const {
  for (const NamedAxis &axis : named)
    if (!axis.digits.empty() &&
        axes.take_front(axis.digits.size()) == ArrayRef(axis.digits))
      return &axis;
  return nullptr;
}

Sharding Mesh::keepWholeAxes(Sharding sharding) const {
  for (Axes &axes : sharding) {
    size_t length = 0;
    while (const NamedAxis *axis =
               findPrefix(ArrayRef(axes).drop_front(length)))
      length += axis->digits.size();
    axes.truncate(length);
  }
  return sharding;
}

StringAttr Mesh::print(const Sharding &sharding) const {
  auto printAxes = [&](ArrayRef<Axis> axes) {
    SmallVector<StringRef> names;
    while (const NamedAxis *axis = findPrefix(axes)) {
      names.push_back(axis->name);
      axes = axes.drop_front(axis->digits.size());
    }
    return "{" + llvm::join(names, ", ") + "}";
  };
  return StringAttr::get(
      context, "<" + reference + ", [" +
                   llvm::join(llvm::map_to_vector(sharding, printAxes), ", ") +
                   "]>");
}

DenseIntElementsAttr Mesh::getGroups(ArrayRef<Axis> axes) const {
  // Counting with the other digits first leaves each group in one row.
  Axes digits;
  for (const NamedAxis &axis : named)
    llvm::copy_if(axis.digits, std::back_inserter(digits),
                  [&](Axis any) { return !llvm::is_contained(axes, any); });
  llvm::append_range(digits, axes);

  SmallVector<int64_t> devices(numDevices, 0);
  for (auto [position, device] : llvm::enumerate(devices)) {
    auto rest = static_cast<int64_t>(position);
    for (Axis digit : llvm::reverse(digits)) {
      device += rest % digit.size * digit.stride;
      rest /= digit.size;
    }
  }
  int64_t size = countShards(axes);
  return DenseIntElementsAttr::get(
      RankedTensorType::get({numDevices / size, size},
                            IntegerType::get(context, 64)),
      devices);
}

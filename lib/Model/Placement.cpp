//===- Placement.cpp - Donation and memory spaces -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Placement.h"

#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Model/StableHLORows.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kHostKind = "pinned_host",
                               kKindKey = "mhlo.memory_kind",
                               kPlacementKey = "_xla_buffer_placement";

SmallVector<BlockArgument> ebb::findDonors(FunctionOpInterface entry) {
  ArrayRef<Type> types = entry.getResultTypes();
  SmallVector<BlockArgument> donors(types.size());
  auto lend = [&](BlockArgument argument, uint64_t result) {
    if (result >= types.size() || donors[result] ||
        getPackedByteSize(types[result]) !=
            getPackedByteSize(argument.getType()) ||
        getDeclaredSpace(entry.getResultAttrDict(result)) !=
            getDeclaredSpace(entry.getArgAttrDict(argument.getArgNumber())))
      return false;
    donors[result] = argument;
    return true;
  };

  SmallVector<BlockArgument> unpaired;
  for (BlockArgument argument : entry.getArguments()) {
    unsigned index = argument.getArgNumber();
    auto donor = entry.getArgAttrOfType<BoolAttr>(index, "jax.buffer_donor");
    if (auto result =
            entry.getArgAttrOfType<IntegerAttr>(index, "tf.aliasing_output"))
      lend(argument, result.getValue().getLimitedValue());
    else if (donor && donor.getValue())
      unpaired.push_back(argument);
  }
  // A donor that names no result goes to the first free one of its size.
  for (BlockArgument argument : unpaired)
    for (uint64_t result = 0; result < types.size(); ++result)
      if (lend(argument, result))
        break;
  return donors;
}

static MemorySpace parseSpace(DictionaryAttr attributes, StringRef key) {
  auto kind = attributes ? attributes.getAs<StringAttr>(key) : nullptr;
  // "unpinned_host" is the default memory of a CPU, so it is the device's.
  return kind && kind == kHostKind ? MemorySpace::Host : MemorySpace::Device;
}

MemorySpace ebb::getDeclaredSpace(DictionaryAttr attributes) {
  return parseSpace(attributes, kKindKey);
}

std::optional<MemorySpace> ebb::getDestinationSpace(Operation *op) {
  if (getCustomCallTarget(op) != kCopyTarget)
    return std::nullopt;
  return parseSpace(
      op->getAttrOfType<DictionaryAttr>("mhlo.frontend_attributes"),
      kPlacementKey);
}

Value ebb::buildCopy(OpBuilder &builder, Location loc, Value value,
                     MemorySpace space) {
  NamedAttribute placement = builder.getNamedAttr(
      kPlacementKey,
      builder.getStringAttr(space == MemorySpace::Host ? kHostKind : "device"));
  return buildStableHLOOp(
      builder, loc, "custom_call", value, value.getType(),
      {{"call_target_name", builder.getStringAttr(kCopyTarget)},
       {"has_side_effect", builder.getBoolAttr(true)},
       {"mhlo.frontend_attributes", builder.getDictionaryAttr(placement)}});
}

bool ebb::canCopyToHost(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && !tensor.getEncoding() &&
         isa<IntegerType, FloatType, ComplexType>(tensor.getElementType()) &&
         tensor.getNumElements() > 1 &&
         getPackedByteSize(type) == getByteSize(type);
}

void ebb::declareOnHost(FunctionOpInterface function, unsigned argument) {
  function.setArgAttr(argument, kKindKey,
                      StringAttr::get(function.getContext(), kHostKind));
}

//===- CostKeys.cpp - Names the work of an instruction --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/CostKeys.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::isControl(const InstructionWork &instruction) {
  Control control = getTraits(instruction.root).control;
  return control != Control::None && control != Control::Parallel &&
         control != Control::Opaque;
}

bool ebb::isTimed(const InstructionWork &instruction) {
  Operation *root = instruction.root;
  if (getTraits(root).kind == OpKind::Barrier)
    return false;
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return root->getNumRegions() > 0 || isControl(instruction) ||
         !llvm::all_of(root->getOperandTypes(), isScalar) ||
         !llvm::all_of(root->getResultTypes(), isScalar);
}

/// `llvm::hash_combine` may differ from one process to the next.
static uint64_t combine(uint64_t first, uint64_t second) {
  std::array<uint8_t, 16> bytes;
  llvm::support::endian::write64le(&bytes[0], first);
  llvm::support::endian::write64le(&bytes[8], second);
  return llvm::xxh3_64bits(bytes);
}

template <typename TypeOrAttribute>
uint64_t CostKeys::hashText(TypeOrAttribute entity) {
  auto [entry, isNew] = texts.try_emplace(entity.getAsOpaquePointer());
  if (isNew)
    entry->second = llvm::xxh3_64bits(llvm::to_string(entity));
  return entry->second;
}

uint64_t CostKeys::hashOp(Operation *op, Hashes &values) {
  uint64_t hash = llvm::xxh3_64bits(op->getName().getStringRef());
  auto add = [&](uint64_t part) { hash = combine(hash, part); };
  if (Attribute properties = op->getPropertiesAsAttribute())
    add(hashText(properties));
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().strref().starts_with("ebb."))
      add(combine(hashText(attribute.getName()),
                  hashText(attribute.getValue())));
  for (Value operand : op->getOperands())
    add(values.lookup_or(operand, hashText(operand.getType())));
  for (Type type : op->getResultTypes())
    add(hashText(type));

  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      for (BlockArgument argument : block.getArguments())
        values[argument] =
            combine(hashText(argument.getType()), argument.getArgNumber());
      for (Operation &inner : block)
        add(hashOp(&inner, values));
    }
  }
  for (OpResult result : op->getResults())
    values[result] = combine(hash, result.getResultNumber());
  return hash;
}

std::string CostKeys::get(const InstructionWork &instruction) {
  if (isControl(instruction))
    return {};
  // A value that is not here is an input, and only its type counts. So does a
  // constant, or a view of an input, which a barrier may or may not hide.
  Hashes values;
  for (Operation *op : instruction.fused) {
    bool isInput =
        op->getNumOperands() == 0 || (getTraits(op).kind == OpKind::View &&
                                      !values.contains(op->getOperand(0)));
    if (!isInput)
      hashOp(op, values);
  }
  return llvm::utohexstr(hashOp(instruction.root, values), /*LowerCase=*/true,
                         /*Width=*/16);
}

//===- Ebb.cpp - The ebb dialect and its ops ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Dialect/Ebb.h"

#include "Dialect/Rnn.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

#include "ebb/Dialect/EbbDialect.cpp.inc"
#include "ebb/Dialect/EbbEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "ebb/Dialect/EbbAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "ebb/Dialect/EbbOps.cpp.inc"

//===----------------------------------------------------------------------===//
// EbbDialect
//===----------------------------------------------------------------------===//

namespace {
struct EbbInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *op, Region *dest, bool wouldBeCloned,
                       IRMapping &mapping) const final {
    return true;
  }

  bool isLegalToInline(Region *dest, Region *source, bool wouldBeCloned,
                       IRMapping &mapping) const final {
    return true;
  }
};
} // namespace

void EbbDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ebb/Dialect/EbbAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "ebb/Dialect/EbbOps.cpp.inc"
      >();
  attachRnnInterfaces(*getContext());
  addInterfaces<EbbInlinerInterface>();
}

static bool isNonNegativeNumber(Attribute attr) {
  if (auto real = dyn_cast<FloatAttr>(attr))
    return real.getValue().isFinite() && real.getValueAsDouble() >= 0;
  auto integer = dyn_cast<IntegerAttr>(attr);
  if (!integer || isa<BoolAttr>(attr))
    return false;
  return integer.getType().isUnsignedInteger() ||
         integer.getValue().isNonNegative();
}

LogicalResult EbbDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attr) {
  if (attr.getName() == kRecomputedAttrName ||
      attr.getName() == kPartitionedAttrName) {
    if (isa<UnitAttr>(attr.getValue()))
      return success();
    return op->emitError() << "'" << attr.getName().getValue()
                           << "' takes no value";
  }
  if (attr.getName() == kShardsAttrName) {
    auto counts = dyn_cast<DenseI64ArrayAttr>(attr.getValue());
    if (counts && counts.size() == op->getNumResults() &&
        llvm::all_of(counts.asArrayRef(), [](int64_t any) { return any > 0; }))
      return success();
    return op->emitError() << "'" << kShardsAttrName
                           << "' counts the shards of each result";
  }
  if (attr.getName() == kCostAttrName) {
    if (isNonNegativeNumber(attr.getValue()))
      return success();
    return op->emitError() << "'" << kCostAttrName
                           << "' must be a non-negative number of seconds, got "
                           << attr.getValue();
  }
  // The value of `ebb.keep`, if any, is only a label for people.
  if (attr.getName() == "ebb.keep")
    return success();
  if (attr.getName() == kDeviceAttrName) {
    auto name = dyn_cast<StringAttr>(attr.getValue());
    if (name && !name.empty() && isa<SymbolOpInterface>(op))
      return success();
    return op->emitError() << "'" << kDeviceAttrName
                           << "' goes on a function, and names a device";
  }
  if (attr.getName() == kSpareBytesAttrName) {
    if (isa<TunableOpInterface>(op) && isa<IntegerAttr>(attr.getValue()) &&
        isNonNegativeNumber(attr.getValue()))
      return success();
    return op->emitError() << "'" << kSpareBytesAttrName
                           << "' goes on an RNN op, and counts bytes";
  }
  if (attr.getName() == kArenaBytesAttrName ||
      attr.getName() == kPlacesAttrName || attr.getName() == kWorkspaceAttrName)
    return success();
  return op->emitError() << "unknown attribute '" << attr.getName().getValue()
                         << "'; expected '" << kRecomputedAttrName << "' or '"
                         << kCostAttrName << "'";
}

LogicalResult EbbDialect::verifyRegionArgAttribute(Operation *op,
                                                   unsigned regionIndex,
                                                   unsigned argIndex,
                                                   NamedAttribute attr) {
  return op->emitError() << "'" << attr.getName().getValue()
                         << "' is not allowed on an argument";
}

LogicalResult EbbDialect::verifyRegionResultAttribute(Operation *op,
                                                      unsigned regionIndex,
                                                      unsigned resultIndex,
                                                      NamedAttribute attr) {
  return op->emitError() << "'" << attr.getName().getValue()
                         << "' is not allowed on a result";
}

//===----------------------------------------------------------------------===//
// BarrierOp
//===----------------------------------------------------------------------===//

LogicalResult BarrierOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs at least one operand");
  return success();
}

void ebb::eraseBarriers(Operation *root) {
  root->walk([](BarrierOp barrier) {
    barrier.replaceAllUsesWith(barrier.getInputs());
    barrier.erase();
  });
}

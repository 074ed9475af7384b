//===- Runnable.cpp - What the lowering takes for granted -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Runnable.h"

#include "Analysis/Describe.h"
#include "Conversion/Emitters.h"
#include "Conversion/Float8.h"
#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isSupported(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (!tensor.hasStaticShape() || tensor.getEncoding())
      return false;
    type = tensor.getElementType();
    if (isFloat8(type))
      return true;
  }
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (auto integer = dyn_cast<IntegerType>(type))
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, BFloat16Type, Float16Type, Float32Type, Float64Type>(
      type);
}

static LogicalResult checkTypes(ValueRange values) {
  for (Value value : values)
    if (!isSupported(value.getType()))
      return emitErrorAt(value) << "cannot run the type " << value.getType()
                                << ": it is not supported";
  return success();
}

static bool hasElements(Operation *constant) {
  Type type = constant->getResult(0).getType();
  Attribute value = constant->getAttr("value");
  if (auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value))
    return static_cast<int64_t>(resource.getData().size()) == getByteSize(type);
  auto dense = dyn_cast_or_null<DenseIntOrFPElementsAttr>(value);
  return dense && dense.getType() == type;
}

/// Whether `op` takes an element out of a tuple whose `tuple` op is known.
static bool unpacksTuple(Operation *op) {
  return isStableHLOOp(op, "get_tuple_element") &&
         getForwardedValue(op->getResult(0));
}

/// Whether an operand or a result of `op` has an element type that `matches`.
static bool hasElementType(Operation *op, function_ref<bool(Type)> matches) {
  auto test = [&](Value value) { return matches(getElementType(value)); };
  return llvm::any_of(op->getOperands(), test) ||
         llvm::any_of(op->getResults(), test);
}

static LogicalResult checkOp(Operation *op, const CallContexts &contexts) {
  if (unpacksTuple(op) || (isStableHLOOp(op, "tuple") &&
                           llvm::all_of(op->getUsers(), unpacksTuple)))
    return checkTypes(unpacksTuple(op) ? op->getResults() : ValueRange());
  if (failed(checkTypes(op->getResults())))
    return failure();
  OpTraits traits = getTraits(op);
  if (traits.kind == OpKind::Literal && !hasElements(op))
    return emitRefusal(op) << "does not hold its elements as a dense array";
  if (traits.kind == OpKind::Splat && !getSplatValue(op))
    return emitRefusal(op) << "is not supported";
  if (traits.kind == OpKind::View && op->getNumOperands() > 0 &&
      !OpModel::get(op).readsPart(op) &&
      getByteSize(op->getOperand(0).getType()) !=
          getByteSize(op->getResult(0).getType()))
    return emitRefusal(op) << "changes the size of its operand";
  if (isStableHLO(op) &&
      (hasElementType(op, llvm::IsaPred<IndexType>) ||
       !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>)))
    return emitRefusal(op) << "has a type that is not of StableHLO";
  // MLIR cannot lower the arithmetic of its own dialects on these.
  if (!isStableHLO(op) && traits.control != Control::Call &&
      traits.kind != OpKind::Barrier &&
      !op->hasTrait<OpTrait::IsTerminator>() && hasElementType(op, isFloat8))
    return emitRefusal(op) << "is not supported on floats of 8 bits";
  if (traits.control != Control::Call || !getCustomCallTarget(op).empty())
    return success();
  ArrayRef<Block *> callees = contexts.getCallees(op);
  if (callees.size() != 1)
    return emitRefusal(op) << "does not call one function that has a body";
  if (!llvm::equal(op->getOperandTypes(), callees[0]->getArgumentTypes()) ||
      !llvm::equal(op->getResultTypes(), callees[0]->back().getOperandTypes()))
    return emitRefusal(op) << "has other types than its callee";
  return success();
}

LogicalResult ebb::checkRunnable(const PeakMemory &memory) {
  const CallContexts &contexts = memory.getContexts();
  for (const Computation &computation : contexts.getComputations()) {
    if (failed(checkTypes(computation.block->getArguments())))
      return failure();
    for (Operation &op : *computation.block)
      if (failed(checkOp(&op, contexts)))
        return failure();
    // A function that is also called plainly would have two conventions.
    for (Operation *site : computation.sites)
      if (!getCustomCallTarget(site).empty() && !isRunnableCustomCall(site))
        return emitRefusal(site)
               << "has the target '" << getCustomCallTarget(site)
               << "', which is not supported";
  }

  FunctionOpInterface entry = contexts.getEntry();
  auto emitEntryError = [&] {
    return emitError(getSourceLocation(entry.getLoc()))
           << "cannot run " << describe(contexts.getEntryBlock()) << ": ";
  };
  for (Type type : llvm::concat<const Type>(entry.getArgumentTypes(),
                                            entry.getResultTypes()))
    if (!isa<TensorType>(type))
      return emitEntryError()
             << "its arguments and results must be tensors, but one is "
             << type;
  return success();
}

//===- StableHLOElements.cpp - One element of a result --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Conversion/Geometry.h"
#include "Conversion/StableHLOKernels.h"
#include "Model/CustomCalls.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

static Value emitBroadcastInDim(KernelBuilder &b, Operation *op,
                                const Index &index) {
  Index source = pick(index, getDims(op, "broadcast_dimensions"));
  for (auto [position, extent] :
       llvm::zip_equal(source, getShape(op->getOperand(0))))
    if (extent == 1)
      position = b.getIndex(0);
  return b.read(op->getOperand(0), source);
}

static Value emitReshape(KernelBuilder &b, Operation *op, const Index &index) {
  Shape from = getShape(op->getResult(0)), to = getShape(op->getOperand(0));
  if (getNumElements(from) != getNumElements(to))
    return {};
  return b.read(op->getOperand(0), b.reshape(index, from, to));
}

static Value emitTranspose(KernelBuilder &b, Operation *op,
                           const Index &index) {
  Index source(index.size());
  assignAt(source, getDims(op, "permutation"), index);
  return b.read(op->getOperand(0), source);
}

static Value emitReverse(KernelBuilder &b, Operation *op, const Index &index) {
  Index source = index;
  for (int64_t dim : getDims(op, "dimensions"))
    source[dim] =
        b.add(b.multiply(index[dim], -1), getShape(op->getOperand(0))[dim] - 1);
  return b.read(op->getOperand(0), source);
}

static Value emitSlice(KernelBuilder &b, Operation *op, const Index &index) {
  Index source;
  for (auto [position, start, stride] : llvm::zip_equal(
           index, getDims(op, "start_indices"), getDims(op, "strides")))
    source.push_back(b.add(b.multiply(position, stride), start));
  return b.read(op->getOperand(0), source);
}

static Value emitDynamicSlice(KernelBuilder &b, Operation *op,
                              const Index &index) {
  Index source;
  for (auto [position, start, whole, part] : llvm::zip_equal(
           index, op->getOperands().drop_front(), getShape(op->getOperand(0)),
           getShape(op->getResult(0)))) {
    if (!isa<IntegerType>(getElementType(start)))
      return {};
    source.push_back(
        b.add(b.clamp(b.readIndex(start), whole - part), position));
  }
  return b.read(op->getOperand(0), source);
}

static Value emitPad(KernelBuilder &b, Operation *op, const Index &index) {
  Windows windows;
  for (auto [whole, part, low, interior] : llvm::zip_equal(
           getShape(op->getResult(0)), getShape(op->getOperand(0)),
           getDims(op, "edge_padding_low"), getDims(op, "interior_padding"))) {
    if (interior < 0 || interior > INT32_MAX || low < INT32_MIN)
      return {};
    EbbWindow &window = windows.emplace_back();
    window.inputExtent = part;
    window.resultExtent = whole;
    window.tapExtent = window.stride = window.tapDilation = 1;
    window.padding = low;
    window.inputDilation = interior + 1;
  }
  auto tap = locateTap(b, windows, index, Index(index.size(), b.getIndex(0)));
  Value padding = b.read(op->getOperand(1));
  return b.buildIf(
      tap.second, [&] { return Scalars{b.read(op->getOperand(0), tap.first)}; },
      [&] { return Scalars{padding}; })[0];
}

static Value emitConcatenate(KernelBuilder &b, Operation *op,
                             const Index &index) {
  return emitConcatenation(b, op->getOperands(), getInt(op, "dimension"),
                           index);
}

static Value emitIota(KernelBuilder &b, Operation *op, const Index &index) {
  return emitConversion(b, index[getInt(op, "iota_dimension")], b.getI64Type(),
                        getElementType(op->getResult(0)));
}

static Value emitGather(KernelBuilder &b, Operation *op, const Index &index) {
  std::optional<IndexedWindows> windows = IndexedWindows::get(b, op);
  return windows ? b.read(op->getOperand(0), windows->locateClamped(b, index))
                 : Value();
}

/// The narrower type has a last dimension more, with the low bits first.
static Value emitBitcast(KernelBuilder &b, Operation *op, const Index &index) {
  Value operand = op->getOperand(0);
  Type from = getScalarType(operand), to = getScalarType(op->getResult(0));
  if (!from.isIntOrFloat() || !to.isIntOrFloat())
    return from == to ? b.read(operand, index) : Value();
  int64_t fromWidth = from.getIntOrFloatBitWidth();
  int64_t toWidth = to.getIntOrFloatBitWidth();
  SmallVector<int64_t> fromShape(getShape(operand));
  SmallVector<int64_t> toShape(getShape(op->getResult(0)));
  if (fromWidth > toWidth)
    fromShape.push_back(fromWidth / toWidth);
  if (fromWidth < toWidth)
    toShape.push_back(toWidth / fromWidth);
  if (fromShape != toShape)
    return {};

  Type fromBits = b.getIntegerType(fromWidth);
  Type toBits = b.getIntegerType(toWidth);
  auto readBits = [&](const Index &source) {
    return b.createOrFold<arith::BitcastOp>(fromBits, b.read(operand, source));
  };
  Value bits;
  if (fromWidth == toWidth) {
    bits = readBits(index);
  } else if (fromWidth > toWidth) {
    Value shift = emitConversion(b, b.multiply(index.back(), toWidth),
                                 b.getI64Type(), fromBits);
    Value whole = readBits(Index(index.begin(), index.end() - 1));
    bits = arith::TruncIOp::create(b, toBits,
                                   arith::ShRUIOp::create(b, whole, shift));
  } else {
    bits = b.getNumber(toBits, 0);
    for (int64_t piece : llvm::seq(toShape.back())) {
      Index source = index;
      source.push_back(b.getIndex(piece));
      Value part = arith::ExtUIOp::create(b, toBits, readBits(source));
      Value shift = b.getInteger(toBits, APInt(64, piece * fromWidth));
      bits =
          arith::OrIOp::create(b, bits, arith::ShLIOp::create(b, part, shift));
    }
  }
  return b.createOrFold<arith::BitcastOp>(to, bits);
}

/// A scalar operand stands for all positions.
static Scalars readOperands(KernelBuilder &b, Operation *op,
                            const Index &index) {
  Scalars scalars;
  for (Value operand : op->getOperands()) {
    if (!getShape(operand).empty() &&
        getShape(operand) != getShape(op->getResult(0)))
      return {};
    scalars.push_back(
        b.read(operand, getShape(operand).empty() ? Index() : index));
  }
  return scalars;
}

static Value emitMap(KernelBuilder &b, Operation *op, const Index &index) {
  return b.apply(op->getRegion(0).front(), readOperands(b, op, index))[0];
}

/// Returns the op of one operand that a custom call stands for, if any.
static StringRef getFunctionName(StringRef target) {
  return llvm::StringSwitch<StringRef>(target)
      .Case("cpu_digamma_ffi", "digamma")
      .Case("cpu_lgamma_ffi", "lgamma")
      .Case("mhlo.erf", "erf")
      .Case("mhlo.tan", "tan")
      .Default({});
}

/// Whether a custom call only tells XLA where to put its operand.
static bool isAnnotation(StringRef target) {
  return target == "LayoutConstraint" || target == "Sharding" ||
         target == "annotate_device_placement";
}

bool ebb::isElementwiseCustomCall(Operation *op) {
  StringRef target = getCustomCallTarget(op);
  if (op->getNumResults() != 1)
    return false;
  if (op->getNumOperands() == 0)
    return target == "AllocateBuffer";
  return (isAnnotation(target) || !getFunctionName(target).empty()) &&
         op->getOperandTypes() == op->getResultTypes();
}

static Value emitCustomCall(KernelBuilder &b, Operation *op,
                            const Index &index) {
  if (!isElementwiseCustomCall(op))
    return {};
  // The contents of a new buffer are unspecified, but should not vary between
  // runs.
  if (op->getNumOperands() == 0)
    return b.getNumber(getScalarType(op->getResult(0)), 0);
  StringRef target = getCustomCallTarget(op);
  Value scalar = b.read(op->getOperand(0), index);
  return isAnnotation(target)
             ? scalar
             : emitArithmetic(b, getFunctionName(target), scalar);
}

Value ebb::emitStableHLOElement(KernelBuilder &b, Operation *op,
                                const Index &index) {
  using Emitter = Value (*)(KernelBuilder &, Operation *, const Index &);
  if (auto *emit = llvm::StringSwitch<Emitter>(op->getName().getStringRef())
                       .Case("stablehlo.bitcast_convert", emitBitcast)
                       .Case("stablehlo.broadcast_in_dim", emitBroadcastInDim)
                       .Case("stablehlo.concatenate", emitConcatenate)
                       .Case("stablehlo.custom_call", emitCustomCall)
                       .Case("stablehlo.dynamic_slice", emitDynamicSlice)
                       .Case("stablehlo.gather", emitGather)
                       .Case("stablehlo.iota", emitIota)
                       .Case("stablehlo.map", emitMap)
                       .Case("stablehlo.pad", emitPad)
                       .Case("stablehlo.reshape", emitReshape)
                       .Case("stablehlo.reverse", emitReverse)
                       .Case("stablehlo.slice", emitSlice)
                       .Case("stablehlo.transpose", emitTranspose)
                       .Default(nullptr))
    return emit(b, op, index);
  OpKind kind = getTraits(op).kind;
  if (kind == OpKind::View && op->getNumOperands() == 1)
    return emitReshape(b, op, index);
  if (kind != OpKind::Elementwise)
    return {};
  Scalars operands = readOperands(b, op, index);
  return operands.empty() ? Value() : emitStableHLOScalar(b, op, operands);
}

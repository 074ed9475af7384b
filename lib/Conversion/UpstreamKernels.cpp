//===- UpstreamKernels.cpp - Linalg, tensor and scalar ops ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Conversion/Accumulator.h"
#include "Conversion/Reduction.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

static Value readIndex(KernelBuilder &b, OpFoldResult source) {
  if (std::optional<int64_t> number = getConstantIntValue(source))
    return b.getIndex(*number);
  return b.readIndex(cast<Value>(source));
}

/// An index out of bounds is undefined, but must not reach other memory.
static Index readClamped(KernelBuilder &b, ValueRange indices, Value tensor) {
  Index index;
  for (auto [source, extent] : llvm::zip_equal(indices, getShape(tensor)))
    index.push_back(b.clamp(b.readIndex(source), extent - 1));
  return index;
}

/// Returns where a position of a slice lies in `whole`, or nothing if the sizes
/// or strides are not fixed.
template <typename SliceOp>
static std::optional<Index> locateInWhole(KernelBuilder &b, SliceOp op,
                                          Value whole, const Index &position) {
  Index index;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  const Value *next = position.begin();
  for (auto [dim, offset, size, stride, extent] :
       llvm::enumerate(op.getMixedOffsets(), op.getStaticSizes(),
                       op.getStaticStrides(), getShape(whole))) {
    if (size < 1 || stride < 1 || size > extent ||
        size - 1 > (extent - 1) / stride)
      return std::nullopt;
    Value start =
        b.clamp(readIndex(b, offset), extent - 1 - (size - 1) * stride);
    index.push_back(dropped[dim] ? start
                                 : b.add(start, b.multiply(*next++, stride)));
  }
  return index;
}

static Scalars toIndexType(KernelBuilder &b, const Index &index) {
  return llvm::map_to_vector<2>(index, [&](Value position) -> Value {
    return arith::IndexCastOp::create(b, b.getIndexType(), position);
  });
}

/// Whether MLIR lowers `op` to LLVM by itself, once it is on scalars.
static bool isScalarDialect(Operation *op) {
  static constexpr StringLiteral dialects[] = {"affine", "arith", "complex",
                                               "index",  "math",  "scf"};
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

/// Dividing by zero, or the least integer by -1, is undefined, but must not end
/// the process. Makes `op` divide by 1 instead, if it is a division.
static void guardDivision(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
                      arith::FloorDivSIOp, index::DivSOp, index::RemSOp,
                      index::CeilDivSOp, index::FloorDivSOp>(op);
  if (!isSigned && !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp,
                        index::DivUOp, index::RemUOp, index::CeilDivUOp>(op))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  Type type = divisor.getType();
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto getConstant = [&](const APInt &number) -> Value {
    return arith::ConstantOp::create(b, b.getIntegerAttr(type, number));
  };
  auto equals = [&](Value value, const APInt &number) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, value,
                                 getConstant(number));
  };
  Value traps = equals(divisor, APInt::getZero(width));
  if (isSigned) {
    Value isLeast = equals(dividend, APInt::getSignedMinValue(width));
    Value overflows = arith::AndIOp::create(
        b, isLeast, equals(divisor, APInt::getAllOnes(width)));
    traps = arith::OrIOp::create(b, traps, overflows);
  }
  op->setOperand(1, arith::SelectOp::create(
                        b, traps, getConstant(APInt(width, 1)), divisor));
}

static Operation *cloneOnScalars(KernelBuilder &b, Operation *op,
                                 IRMapping &mapping) {
  Operation *clone = b.clone(*op, mapping);
  clone->walk(guardDivision);
  return clone;
}

static Value emitPad(KernelBuilder &b, tensor::PadOp op, const Index &index) {
  Index source;
  Value isInside = b.getNumber(b.getI1Type(), 1);
  for (auto [position, low, extent] :
       llvm::zip_equal(index, op.getMixedLowPad(), getShape(op.getSource()))) {
    source.push_back(b.add(position, b.multiply(readIndex(b, low), -1)));
    isInside = b.isWithin(source.back(), extent, isInside);
  }
  return b.buildIf(
      isInside, [&] { return Scalars{b.read(op.getSource(), source)}; },
      [&] {
        return b.apply(op.getRegion().front(), toIndexType(b, index));
      })[0];
}

Value ebb::emitUpstreamElement(KernelBuilder &b, Operation *op,
                               const Index &index) {
  Value result = op->getResult(0);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    std::optional<Index> source =
        locateInWhole(b, slice, slice.getSource(), index);
    return source ? b.read(slice.getSource(), *source) : Value();
  }
  if (getTraits(op).kind == OpKind::View) {
    Value source = op->getOperand(0);
    Value scalar =
        b.read(source, b.reshape(index, getShape(result), getShape(source)));
    return scalar.getType() == getScalarType(result)
               ? scalar
               : arith::BitcastOp::create(b, getScalarType(result), scalar);
  }
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return emitPad(b, pad, index);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return emitConcatenation(b, op->getOperands(), concat.getDim(), index);
  if (isa<tensor::GenerateOp>(op))
    return b.apply(op->getRegion(0).front(), toIndexType(b, index))[0];
  if (isa<tensor::SplatOp>(op))
    return b.read(op->getOperand(0));
  if (!OpTrait::hasElementwiseMappableTraits(op) || !isScalarDialect(op))
    return {};
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand,
                b.read(operand, getShape(operand).empty() ? Index() : index));
  Value scalar = cloneOnScalars(b, op, mapping)->getResult(0);
  scalar.setType(getScalarType(result));
  return scalar;
}

Scalars ebb::emitUpstreamScalars(KernelBuilder &b, Operation *op,
                                 const Index &position) {
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return toIndexType(b, {position[index.getDim()]});
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return {b.read(extract.getTensor(),
                   readClamped(b, extract.getIndices(), extract.getTensor()))};
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    if (std::optional<int64_t> number = dim.getConstantIndex();
        number &&
        static_cast<size_t>(*number) < getShape(dim.getSource()).size())
      return toIndexType(b, {b.getIndex(getShape(dim.getSource())[*number])});

  auto isShaped = llvm::IsaPred<ShapedType>;
  op->walk([&](Operation *inner) {
    if (!isScalarDialect(inner) ||
        llvm::any_of(inner->getOperandTypes(), isShaped) ||
        llvm::any_of(inner->getResultTypes(), isShaped))
      b.refuse(inner);
  });
  if (b.hasFailed())
    return {};
  IRMapping mapping;
  for (Value source : getReadValues(op))
    mapping.map(source, b.read(source));
  return cloneOnScalars(b, op, mapping)->getResults();
}

static Value evaluate(KernelBuilder &b, AffineExpr expr, const Index &index) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return index[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return b.getIndex(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value lhs = evaluate(b, binary.getLHS(), index);
  Value rhs = evaluate(b, binary.getRHS(), index);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return b.add(lhs, rhs);
  case AffineExprKind::Mul:
    return arith::MulIOp::create(b, lhs, rhs);
  case AffineExprKind::CeilDiv:
    return arith::CeilDivSIOp::create(b, lhs, rhs);
  case AffineExprKind::FloorDiv:
    return arith::FloorDivSIOp::create(b, lhs, rhs);
  default:
    return arith::SubIOp::create(
        b, lhs,
        arith::MulIOp::create(b, arith::FloorDivSIOp::create(b, lhs, rhs),
                              rhs));
  }
}

static bool isIncreasing(AffineExpr expr) {
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr))
    return expr.getKind() != AffineExprKind::Mod &&
           isIncreasing(binary.getLHS()) && isIncreasing(binary.getRHS());
  auto constant = dyn_cast<AffineConstantExpr>(expr);
  return !constant || constant.getValue() >= 0;
}

/// Whether the body of `op` only adds a term to the float result `index`. The
/// order of such a sum is free, so nothing relies on how its steps round.
static bool isFloatSum(linalg::LinalgOp op, unsigned index) {
  Value sofar = op.getRegionOutputArgs()[index];
  Operation *sum = op.getBlock()->back().getOperand(index).getDefiningOp();
  return isa_and_nonnull<arith::AddFOp, complex::AddOp>(sum) &&
         sum->hasOneUse() && sofar.hasOneUse() && *sofar.user_begin() == sum;
}

/// Emits `plain`, whose totals are elements of the results, with an accumulator
/// for those results that are sums.
static void emitWithWideSums(KernelBuilder &b, linalg::LinalgOp op,
                             const Reduction &plain) {
  SmallVector<int64_t> sums;
  for (unsigned index : llvm::seq(op->getNumResults()))
    if (!plain.reducedDims.empty() && isFloatSum(op, index))
      sums.push_back(index);
  SmallVector<int64_t> others = getOtherDims(op->getNumResults(), sums);
  auto types = llvm::map_to_vector(op->getResults(), getScalarType);
  Accumulator accumulator(
      b, /*body=*/nullptr, pick(types, sums),
      getPrecision(getNumElements(pick(plain.shape, plain.reducedDims))));

  // A total has the other results first, and then the accumulator's.
  auto pack = [&](const Scalars &element, ValueRange ofSums) {
    Scalars total(pick(element, others));
    llvm::append_range(total, ofSums);
    return total;
  };
  auto unpack = [&](ValueRange total, ValueRange ofSums) {
    Scalars element(types.size());
    assignAt(element, others, total);
    assignAt(element, sums, ofSums);
    return element;
  };
  auto start = [&](const Index &position) {
    Scalars element = plain.start(position);
    return pack(element, accumulator.start(pick(element, sums)));
  };
  auto step = [&](const Index &position, ValueRange total) {
    // Given -0 as the sum so far, the body returns its term.
    Scalars zeros;
    for (Type type : pick(types, sums))
      zeros.push_back(b.getNumber(type, -0.0));
    Scalars element = plain.step(position, unpack(total, zeros));
    return pack(element, accumulator.add(total.drop_front(others.size()),
                                         pick(element, sums)));
  };
  auto finish = [&](ValueRange total) {
    return unpack(total, accumulator.finish(total.drop_front(others.size())));
  };
  auto totalTypes = pick(types, others);
  totalTypes.append(accumulator.getTotalTypes());
  emitReduction(
      b,
      {op, plain.shape, plain.reducedDims, plain.locate, start, step, finish},
      totalTypes);
}

static void emitStructured(KernelBuilder &b, linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> shape = op.getStaticLoopRanges();
  if (ShapedType::isDynamicShape(shape) ||
      !llvm::all_of(maps, [](AffineMap map) {
        return map.getNumSymbols() == 0 &&
               llvm::all_of(map.getResults(),
                            std::mem_fn(&AffineExpr::isPureAffine));
      })) {
    b.refuse(op, "has loops or indexing maps that are not fixed and affine");
    return;
  }
  auto locate = [&](OpOperand &operand, const Index &position) {
    Index index;
    for (auto [expr, extent] :
         llvm::zip_equal(maps[operand.getOperandNumber()].getResults(),
                         getShape(operand.get()))) {
      index.push_back(evaluate(b, expr, position));
      // The verifier tries only the two ends of the loops.
      if (!isIncreasing(expr))
        index.back() = b.clamp(index.back(), extent - 1);
    }
    return index;
  };
  auto locateResult = [&](unsigned result, const Index &position) {
    return locate(*op.getDpsInitOperand(result), position);
  };
  auto start = [&](const Index &position) {
    return llvm::map_to_vector<2>(op->getOpResults(), [&](OpResult result) {
      return b.load(result, locateResult(result.getResultNumber(), position));
    });
  };
  auto step = [&](const Index &position, ValueRange sofar) {
    Scalars arguments;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      arguments.push_back(
          op.isDpsInput(operand)
              ? b.read(operand->get(), locate(*operand, position))
              : sofar[operand->getOperandNumber() - op.getNumDpsInputs()]);
    return b.apply(*op.getBlock(), arguments, position);
  };

  // The loops that no result has are reduced. The others can run at once if
  // each result has them all.
  ArrayRef<AffineMap> resultMaps =
      ArrayRef(maps).take_back(op.getNumDpsInits());
  SmallVector<int64_t> reducedDims;
  for (int64_t dim : llvm::seq<int64_t>(shape.size()))
    if (llvm::none_of(resultMaps,
                      [&](AffineMap map) { return map.isFunctionOfDim(dim); }))
      reducedDims.push_back(dim);
  if (llvm::all_of(resultMaps, [&](AffineMap map) {
        return map.isProjectedPermutation() &&
               map.getNumResults() + reducedDims.size() == shape.size();
      }))
    return emitWithWideSums(
        b, op, {op, shape, reducedDims, locateResult, start, step, {}});
  b.forEach(shape, [&](const Index &position) {
    for (auto [result, scalar] :
         llvm::zip_equal(op->getOpResults(), step(position, start(position))))
      b.store(scalar, result, locateResult(result.getResultNumber(), position));
  });
}

bool ebb::emitUpstreamKernel(KernelBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    emitStructured(b, structured);
  } else if (auto slice = dyn_cast<tensor::InsertSliceOp>(op)) {
    Value source = slice.getSource();
    b.forEachInParallel(getShape(source), 1, [&](const Index &position) {
      if (std::optional<Index> index =
              locateInWhole(b, slice, result, position))
        b.store(b.read(source, position), result, *index);
      else
        b.refuse(op, "needs fixed sizes and strides");
    });
  } else if (auto insert = dyn_cast<tensor::InsertOp>(op)) {
    Value scalar = b.read(insert.getScalar());
    b.store(scalar, result, readClamped(b, insert.getIndices(), result));
  } else if (isa<tensor::FromElementsOp>(op)) {
    for (auto [offset, element] : llvm::enumerate(op->getOperands())) {
      Index index = b.reshape({b.getIndex(offset)}, op->getNumOperands(),
                              getShape(result));
      b.store(b.read(element), result, index);
    }
  } else {
    return false;
  }
  return true;
}

//===- KernelBuilder.cpp - Builds the loops of a kernel -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/KernelBuilder.h"

#include "Analysis/PeakMemory.h"
#include "Conversion/Emitters.h"
#include "Conversion/Float8.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/ProgramStack.h"

using namespace mlir;
using namespace mlir::ebb;

Type ebb::getElementType(Value value) { return getElementTypeOrSelf(value); }

Type ebb::getScalarType(Value value) { return dropSign(getElementType(value)); }

Type ebb::dropSign(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth())
                 : type;
}

int64_t ebb::getNumElements(Shape shape) {
  return llvm::is_contained(shape, 0) ? 0 : ShapedType::getNumElements(shape);
}

SmallVector<int64_t> ebb::getStrides(Shape shape) {
  SmallVector<int64_t> strides(shape.size(), 1);
  if (getNumElements(shape) > 0)
    for (size_t dim = shape.size(); dim-- > 1;)
      strides[dim - 1] = strides[dim] * shape[dim];
  return strides;
}

KernelBuilder::KernelBuilder(Location loc, const OpBuilder &builder,
                             const PeakMemory &memory, Environment &environment)
    : ImplicitLocOpBuilder(loc, builder), memory(memory),
      environment(environment) {}

const BufferAssignment &KernelBuilder::getAssignment() const {
  return memory.getAssignment();
}

Value KernelBuilder::getScratch(Operation *op) {
  return getAddress(*getAssignment().getLaunch(op).workspace);
}

Value KernelBuilder::refuse(Operation *op, const Twine &reason) {
  if (!std::exchange(failed, true))
    emitRefusal(op) << reason;
  return op->getNumResults() ? getNumber(getScalarType(op->getResult(0)), 0)
                             : Value();
}

KernelBuilder::Scope::~Scope() {
  for (; builder.history.size() > size; builder.history.pop_back())
    builder.known.erase(builder.history.back());
}

Value KernelBuilder::remember(const Key &key, function_ref<Value()> build) {
  if (auto found = known.find(key); found != known.end())
    return found->second;
  Value value = build();
  history.push_back(known.emplace(key, value).first);
  return value;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Value KernelBuilder::getNumber(Type type, double value) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Value real = getNumber(complex.getElementType(), value);
    Value imaginary = getNumber(complex.getElementType(), 0);
    return complex::CreateOp::create(*this, type, real, imaginary);
  }
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(*this, getFloatAttr(type, value));
  return getInteger(type, APInt(64, static_cast<int64_t>(value), true));
}

Value KernelBuilder::getInteger(Type type, const APInt &value) {
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  TypedAttr attribute = getIntegerAttr(type, value.sextOrTrunc(width));
  return remember({attribute.getAsOpaquePointer()}, [&]() -> Value {
    return arith::ConstantOp::create(*this, attribute);
  });
}

Value KernelBuilder::getIndex(int64_t value) {
  return getInteger(getI64Type(), APInt(64, value, true));
}

template <typename Op>
Value KernelBuilder::buildOnce(Value lhs, Value rhs) {
  return remember({TypeID::get<Op>().getAsOpaquePointer(),
                   lhs.getAsOpaquePointer(), rhs.getAsOpaquePointer()},
                  [&] { return createOrFold<Op>(lhs, rhs); });
}

Value KernelBuilder::add(Value lhs, Value rhs) {
  return buildOnce<arith::AddIOp>(lhs, rhs);
}

Value KernelBuilder::add(Value lhs, int64_t rhs) {
  // Fold (x + a) + b, so that equal offsets in a stencil share one read.
  APInt offset(64, rhs, true), earlier;
  if (auto sum = lhs.getDefiningOp<arith::AddIOp>())
    if (matchPattern(sum.getRhs(), m_ConstantInt(&earlier))) {
      lhs = sum.getLhs();
      offset += earlier;
    }
  return add(lhs, getInteger(getI64Type(), offset));
}

Value KernelBuilder::multiply(Value lhs, int64_t rhs) {
  return buildOnce<arith::MulIOp>(lhs, getIndex(rhs));
}

Value KernelBuilder::divide(Value lhs, int64_t rhs) {
  return buildOnce<arith::DivUIOp>(lhs, getIndex(rhs));
}

Value KernelBuilder::remainder(Value lhs, int64_t rhs) {
  return rhs == 1 ? getIndex(0) : buildOnce<arith::RemUIOp>(lhs, getIndex(rhs));
}

Value KernelBuilder::clamp(Value value, int64_t most) {
  if (most == 0)
    return getIndex(0);
  value = buildOnce<arith::MaxSIOp>(value, getIndex(0));
  return buildOnce<arith::MinSIOp>(value, getIndex(most));
}

Value KernelBuilder::isWithin(Value value, int64_t limit, Value condition) {
  Value within = arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, value,
                                       getIndex(std::max<int64_t>(limit, 0)));
  return condition ? arith::AndIOp::create(*this, condition, within) : within;
}

Value KernelBuilder::toIndex(Value scalar, Type type) {
  Type wide = getI64Type();
  if (type.isIndex())
    return createOrFold<arith::IndexCastOp>(wide, scalar);
  if (type.isUnsignedInteger(64))
    return buildOnce<arith::MinUIOp>(scalar, getIndex(INT64_MAX));
  if (type.isInteger(64))
    return scalar;
  if (isUnsigned(type))
    return arith::ExtUIOp::create(*this, wide, scalar);
  return arith::ExtSIOp::create(*this, wide, scalar);
}

Index KernelBuilder::reshape(const Index &index, Shape from, Shape to) {
  // Dimensions that the reshape leaves alone keep their index, and with it the
  // chance of a vector load. Only those of one group are mixed.
  Index result(to.size(), getIndex(0));
  for (size_t source = 0, target = 0; source < from.size();) {
    Value linear = index[source];
    int64_t have = from[source++], want = 1;
    size_t first = target;
    while (have != want) {
      if (want < have) {
        want *= to[target++];
        continue;
      }
      linear = add(multiply(linear, from[source]), index[source]);
      have *= from[source++];
    }
    for (size_t dim = first; dim < target; ++dim) {
      bool isLeading = want == have;
      want /= to[dim];
      if (to[dim] == 1)
        continue;
      Value quotient = divide(linear, want);
      result[dim] = isLeading ? quotient : remainder(quotient, to[dim]);
    }
  }
  return result;
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// Returns the type that an element, or each part of one, has in memory.
static Type getMemoryType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return complex.getElementType();
  if (type.isIndex() || type.isInteger(1) || isFloat8(type))
    return IntegerType::get(type.getContext(), type.isIndex() ? 64 : 8);
  return type;
}

Value KernelBuilder::getPointer(PlaceId place, Value source, const Index &index,
                                Type type) {
  Value offset = getIndex(0);
  for (auto [position, stride] :
       llvm::zip_equal(index, getStrides(getShape(source))))
    offset = add(offset, multiply(position, stride));
  if (isa<ComplexType>(getElementType(source)))
    offset = multiply(offset, 2);
  Value base = getAddress(place);
  return LLVM::GEPOp::create(*this, base.getType(), type, base, offset,
                             LLVM::GEPNoWrapFlags::inbounds);
}

static Value getImaginaryPointer(KernelBuilder &b, Value real, Type type) {
  return LLVM::GEPOp::create(b, real.getType(), type, real, b.getIndex(1));
}

Value KernelBuilder::load(PlaceId place, Value source, const Index &index) {
  Type type = getScalarType(source), stored = getMemoryType(type);
  int64_t bytes = stored.getIntOrFloatBitWidth() / 8;
  Value pointer =
      environment.getReadable(*this, getPointer(place, source, index, stored),
                              isa<ComplexType>(type) ? 2 * bytes : bytes);
  Value scalar = LLVM::LoadOp::create(*this, stored, pointer);
  if (isa<ComplexType>(type))
    return complex::CreateOp::create(
        *this, type, scalar,
        LLVM::LoadOp::create(*this, stored,
                             getImaginaryPointer(*this, pointer, stored)));
  if (type.isIndex())
    return arith::IndexCastOp::create(*this, type, scalar);
  if (isFloat8(type))
    return arith::BitcastOp::create(*this, type, scalar);
  if (type.isInteger(1))
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, scalar,
                                 getNumber(stored, 0));
  return scalar;
}

void KernelBuilder::store(Value scalar, PlaceId place, Value source,
                          const Index &index) {
  Type type = scalar.getType(), stored = getMemoryType(type);
  if (type != getScalarType(source)) {
    refuse(source.getDefiningOp(), "has element types that do not agree");
    return;
  }
  Value pointer = getPointer(place, source, index, stored);
  if (isa<ComplexType>(type)) {
    Value imaginary = complex::ImOp::create(*this, scalar);
    LLVM::StoreOp::create(*this, imaginary,
                          getImaginaryPointer(*this, pointer, stored));
    scalar = complex::ReOp::create(*this, scalar);
  } else if (type.isIndex()) {
    scalar = arith::IndexCastOp::create(*this, stored, scalar);
  } else if (isFloat8(type)) {
    scalar = arith::BitcastOp::create(*this, stored, scalar);
  } else if (type.isInteger(1)) {
    scalar = arith::ExtUIOp::create(*this, stored, scalar);
  }
  LLVM::StoreOp::create(*this, scalar, pointer);
}

Value KernelBuilder::load(Value source, const Index &index) {
  return load(*getAssignment().getOwnPlace(source), source, index);
}

void KernelBuilder::store(Value scalar, Value source, const Index &index) {
  store(scalar, *getAssignment().getOwnPlace(source), source, index);
}

Value KernelBuilder::read(Value source, const Index &index) {
  // A chain of fused ops is as deep as the program is long.
  constexpr unsigned kLevelsPerStack = 128, kStackBytes = 8 << 20;
  Key key = {source.getAsOpaquePointer()};
  for (Value position : index)
    key.push_back(position.getAsOpaquePointer());
  return remember(key, [&] {
    Value scalar;
    auto descend = [&] { scalar = readAnew(source, index); };
    if (++depth % kLevelsPerStack == 0)
      llvm::runOnNewStack(kStackBytes, descend);
    else
      descend();
    --depth;
    return scalar;
  });
}

Value KernelBuilder::readIndex(Value source, const Index &index) {
  return toIndex(read(source, index), getElementType(source));
}

Value KernelBuilder::readAnew(Value source, const Index &index) {
  Operation *op = source.getDefiningOp();
  if (failed || getNumElements(getShape(source)) == 0)
    return getNumber(getScalarType(source), 0);
  if (Value earlier = getForwardedValue(source))
    return read(earlier, index);
  if (op && getSplatValue(op))
    return compute(op, index);
  if (!isa<TensorType>(source.getType()))
    return environment.getScalar(source);
  if (std::optional<PlaceId> place = getAssignment().findPlace(source))
    return load(*place, source, index);
  return compute(op, index);
}

Value KernelBuilder::compute(Operation *op, const Index &index) {
  Value result = op->getResult(0);
  Type type = getScalarType(result);
  if (Attribute splat = getSplatValue(op)) {
    if (auto integer = dyn_cast<IntegerAttr>(splat))
      return getInteger(type, integer.getValue());
    if (auto real = dyn_cast<FloatAttr>(splat))
      return arith::ConstantOp::create(*this, real);
    return complex::ConstantOp::create(*this, type, cast<ArrayAttr>(splat));
  }
  if (getTraits(op).kind == OpKind::Placeholder)
    return getNumber(type, 0);
  Value scalar = isStableHLO(op) ? emitStableHLOElement(*this, op, index)
                                 : emitUpstreamElement(*this, op, index);
  if (!scalar)
    return refuse(op);
  if (scalar.getType() != type)
    return refuse(op, "has element types that do not agree");
  return scalar;
}

Block *KernelBuilder::getCallee(Operation *op) const {
  ArrayRef<Block *> callees = memory.getContexts().getCallees(op);
  bool isCall = isa<CallOpInterface>(op) || isStableHLOOp(op, "composite");
  return isCall && callees.size() == 1 ? callees.front() : nullptr;
}

Scalars KernelBuilder::applyOp(Operation *op, const Index &position) {
  if (Block *callee = getCallee(op))
    return apply(*callee,
                 llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                   return read(operand);
                 }));
  if (!isStableHLO(op))
    return emitUpstreamScalars(*this, op, position);
  return op->getNumResults() == 1 ? Scalars{compute(op, {})} : Scalars();
}

Scalars KernelBuilder::apply(Block &body, ValueRange arguments,
                             const Index &position) {
  Scope scope(*this);
  auto bind = [&](Operation *op, ValueRange sources, ValueRange scalars) {
    if (!llvm::equal(sources, scalars, [](Value source, Value scalar) {
          return getShape(source).empty() &&
                 getScalarType(source) == scalar.getType();
        })) {
      refuse(op, "is not supported with these types, element by element");
      return;
    }
    for (auto [source, scalar] : llvm::zip_equal(sources, scalars))
      remember({source.getAsOpaquePointer()},
               [&, scalar = scalar] { return scalar; });
  };
  auto isScalar = [](Value value) { return getShape(value).empty(); };
  bind(body.getParentOp(), body.getArguments(), arguments);
  for (Operation &op : body.without_terminator()) {
    if (!llvm::all_of(op.getResults(), isScalar) ||
        (getCallee(&op) && !llvm::all_of(op.getOperands(), isScalar)))
      refuse(&op, "is not supported on arrays, element by element");
    if (!failed)
      bind(&op, op.getResults(), applyOp(&op, position));
  }
  if (!llvm::all_of(body.back().getOperands(), isScalar))
    refuse(&body.back(), "is not supported on arrays, element by element");
  Scalars results;
  for (Value operand : body.back().getOperands())
    results.push_back(read(operand));
  return results;
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

Scalars KernelBuilder::buildIf(Value condition,
                               function_ref<Scalars()> buildThen,
                               function_ref<Scalars()> buildElse) {
  // The op needs its result types, which the branches tell.
  Region regions[2];
  Scalars yielded;
  for (auto [region, build] :
       {std::pair(&regions[0], buildThen), {&regions[1], buildElse}}) {
    Scope scope(*this);
    setInsertionPointToEnd(&region->emplaceBlock());
    yielded = build();
    scf::YieldOp::create(*this, yielded);
  }
  auto op = scf::IfOp::create(*this, ValueRange(yielded).getTypes(), condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  op.getThenRegion().takeBody(regions[0]);
  op.getElseRegion().takeBody(regions[1]);
  return op.getResults();
}

void KernelBuilder::buildWhen(Value condition, function_ref<void()> buildThen) {
  auto op = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  Scope scope(*this);
  setInsertionPointToStart(op.thenBlock());
  buildThen();
}

Scalars
KernelBuilder::buildLoop(Value begin, Value end, ValueRange starts,
                         function_ref<Scalars(Value, ValueRange)> buildBody) {
  auto loop =
      scf::ForOp::create(*this, begin, end, getIndex(1), starts,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  Scope scope(*this);
  setInsertionPointToStart(loop.getBody());
  Scalars yielded = buildBody(loop.getInductionVar(), loop.getRegionIterArgs());
  scf::YieldOp::create(*this, yielded);
  return loop.getResults();
}

Scalars KernelBuilder::fold(
    Shape shape, ValueRange starts,
    function_ref<Scalars(const Index &, ValueRange)> buildBody) {
  if (getNumElements(shape) == 0)
    return starts;
  if (shape.empty())
    return buildBody({}, starts);
  auto buildRest = [&](Value position, ValueRange carries) {
    return fold(shape.drop_front(), carries,
                [&](const Index &rest, ValueRange inner) {
                  Index index = {position};
                  index.append(rest);
                  return buildBody(index, inner);
                });
  };
  Value zero = getIndex(0);
  return shape.front() == 1
             ? buildRest(zero, starts)
             : buildLoop(zero, getIndex(shape.front()), starts, buildRest);
}

void KernelBuilder::forEach(Shape shape,
                            function_ref<void(const Index &)> buildBody) {
  fold(shape, {}, [&](const Index &index, ValueRange) {
    buildBody(index);
    return Scalars();
  });
}

void KernelBuilder::forEachRowInParallel(Shape shape, double cost,
                                         int64_t longestPiece,
                                         function_ref<void(RowLoop)> buildRow) {
  constexpr int64_t kEnoughRows = 64, kLeastPiece = 256;
  constexpr double kCostPerPiece = 16384;
  int64_t count = getNumElements(shape);
  if (count == 0)
    return;
  if (count == 1)
    return buildRow([&](RowBody buildBody) {
      buildBody(Index(shape.size(), getIndex(0)), getIndex(0));
    });
  if (getGrid())
    return forEachThread(shape, [&](const Index &index) {
      buildRow([&](RowBody buildBody) {
        Scope scope(*this);
        buildBody(index, getIndex(0));
      });
    });

  // An item is a row, which is the last dimension that is not 1, or a piece of
  // one if there are too few rows to keep the threads busy.
  size_t inner = shape.size() - 1;
  while (shape[inner] == 1)
    --inner;
  int64_t length = shape[inner], rows = count / length, piece = length;
  if (rows < kEnoughRows)
    piece = std::min(length, kLeastPiece * static_cast<int64_t>(std::ceil(
                                               kCostPerPiece / kLeastPiece /
                                               std::max(cost, 1.0))));
  piece = std::min(piece, longestPiece);
  SmallVector<int64_t> items(shape);
  items[inner] = llvm::divideCeilSigned(length, piece);
  int64_t numItems = rows * items[inner];
  auto [first, last] =
      environment.getItems(numItems, cost * static_cast<double>(piece));
  buildLoop(first, last, {}, [&](Value item, ValueRange) {
    Index row = reshape({item}, numItems, items);
    Value begin = multiply(row[inner], piece);
    Value end = buildOnce<arith::MinSIOp>(add(begin, piece), getIndex(length));
    buildRow([&](RowBody buildBody) {
      buildLoop(begin, end, {}, [&](Value position, ValueRange) {
        Index index = row;
        index[inner] = position;
        buildBody(index, createOrFold<arith::SubIOp>(position, begin));
        return Scalars();
      });
    });
    return Scalars();
  });
}

void KernelBuilder::forEachInParallel(
    Shape shape, double cost, function_ref<void(const Index &)> buildBody) {
  forEachRowInParallel(shape, cost, INT64_MAX, [&](RowLoop loop) {
    loop([&](const Index &index, Value) { buildBody(index); });
  });
}

void KernelBuilder::forEachThread(Shape shape,
                                  function_ref<void(const Index &)> buildBody) {
  int64_t count = getNumElements(shape);
  Value thread = getGrid()->getThread(*this, count);
  buildWhen(isWithin(thread, count),
            [&] { buildBody(reshape({thread}, count, shape)); });
}

void KernelBuilder::forEachSlice(Shape shape, Shape dims,
                                 function_ref<void(SliceLoop)> buildSlice) {
  auto across = pick(shape, dims);
  if (!getGrid() || getNumElements(across) <= 1)
    return buildSlice(
        [&](Shape whole, function_ref<void(const Index &)> buildBody) {
          forEach(whole, buildBody);
        });
  forEachThread(across, [&](const Index &slice) {
    buildSlice([&](Shape whole, function_ref<void(const Index &)> buildBody) {
      Scope scope(*this);
      SmallVector<int64_t> within(whole);
      for (int64_t dim : dims)
        within[dim] = 1;
      forEach(within, [&](Index index) {
        assignAt(index, dims, slice);
        buildBody(index);
      });
    });
  });
}

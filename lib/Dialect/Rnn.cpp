//===- Rnn.cpp - Recurrent networks ---------------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dialect/Rnn.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::ebb;
using formats::RnnShape;

//===----------------------------------------------------------------------===//
// RnnPass
//===----------------------------------------------------------------------===//

static RankedTensorType getStaticType(Value value, int64_t rank) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.hasStaticShape() && type.getRank() == rank ? type
                                                                 : nullptr;
}

/// Reads the sizes off `x`, `hx` and `y`.
static LogicalResult readSizes(RnnPass &pass) {
  Operation *op = pass.op;
  RankedTensorType x = getStaticType(pass.x, 3), y = getStaticType(pass.y, 3);
  RankedTensorType state = getStaticType(pass.hx, 3);
  if (!x || !y || !state)
    return op->emitOpError(
        "needs static shapes of rank 3 for x, y and the state");
  if (!isa<Float16Type, Float32Type, Float64Type>(x.getElementType()))
    return op->emitOpError("needs elements of f16, f32 or f64, but x has ")
           << x.getElementType();

  RnnShape &shape = pass.shape;
  bool isBatchMajor = shape.layout == RnnShape::Layout::BatchMajor;
  shape.elementBytes = x.getElementTypeBitWidth() / 8;
  shape.steps = x.getDimSize(isBatchMajor ? 1 : 0);
  shape.batch = x.getDimSize(isBatchMajor ? 0 : 1);
  shape.inputs = x.getDimSize(2);
  shape.hidden = state.getDimSize(2);
  shape.directions = y.getDimSize(2) / 2 == shape.hidden ? 2 : 1;
  shape.layers = llvm::divideCeilSigned(state.getDimSize(0), shape.directions);
  shape.isTraining = pass.reserve != nullptr;
  if (shape.isValid())
    return success();
  return op->emitOpError("needs sizes from 1 up to ")
         << RnnShape::kMaxFeatures << " features, " << RnnShape::kMaxLayers
         << " layers and " << RnnShape::kMaxRows << " steps in the whole batch";
}

LogicalResult RnnPass::inferShape() {
  if (failed(readSizes(*this)))
    return failure();
  auto input = cast<RankedTensorType>(x.getType());
  Type output = input.clone(
      {input.getDimSize(0), input.getDimSize(1), shape.getOutputs()});
  Type state =
      input.clone({shape.getNumPseudoLayers(), shape.batch, shape.hidden});
  Type flat = input.clone(ArrayRef(shape.getNumWeights()));
  Type counts =
      input.clone(ArrayRef(shape.batch), IntegerType::get(x.getContext(), 32));
  const std::tuple<StringRef, Value, Type> expectations[] = {
      {"y", y, output},    {"hx", hx, state},
      {"cx", cx, state},   {"the weights", weights, flat},
      {"hy", hy, state},   {"the lengths", lengths, counts},
      {"cy", cy, state},   {"dy", dy, output},
      {"dhy", dhy, state}, {"dcy", dcy, state},
      {"dx", dx, input},   {"dw", dw, flat},
      {"dhx", dhx, state}, {"dcx", dcx, state}};
  for (auto [name, value, type] : expectations)
    if (value && value.getType() != type)
      return op->emitOpError("expects ")
             << name << " to be " << type << ", not " << value.getType();
  return success();
}

static void assignState(ValueRange state, Value &h, Value &c) {
  h = state.front();
  c = state.size() > 1 ? state.back() : Value();
}

template <typename Op>
static RnnPass getNetwork(Op op) {
  RnnPass pass;
  pass.op = op;
  pass.shape.cell = static_cast<RnnShape::Cell>(op.getCell());
  if (op.getBatchMajor())
    pass.shape.layout = RnnShape::Layout::BatchMajor;
  pass.shape.allowsTf32 = op.getAllowTf32();
  pass.x = op.getX();
  pass.weights = op.getWeights();
  assignState(op.getState(), pass.hx, pass.cx);
  pass.lengths = op.getLengths();
  pass.y = op.getY();
  pass.reserve = op.getReserve();
  return pass;
}

/// `op` must have the right number of values.
static RnnPass getValues(Operation *op) {
  if (auto forward = dyn_cast<RnnForwardOp>(op)) {
    RnnPass pass = getNetwork(forward);
    assignState(forward.getFinalState(), pass.hy, pass.cy);
    return pass;
  }
  auto backward = cast<RnnBackwardOp>(op);
  RnnPass pass = getNetwork(backward);
  pass.dy = backward.getDy();
  assignState(backward.getFinalStateGradients(), pass.dhy, pass.dcy);
  pass.dx = backward.getDx();
  pass.dw = backward.getDw();
  assignState(backward.getStateGradients(), pass.dhx, pass.dcx);
  return pass;
}

RnnPass ebb::getRnnPass(Operation *op) {
  RnnPass pass = getValues(op);
  (void)readSizes(pass);
  return pass;
}

//===----------------------------------------------------------------------===//
// The ops
//===----------------------------------------------------------------------===//

static LogicalResult checkStateCount(Operation *op, RnnCell cell,
                                     StringRef what, ValueRange state) {
  bool isLstm = cell == RnnCell::Lstm;
  if (state.size() == (isLstm ? 2 : 1))
    return success();
  return op->emitOpError("needs ")
         << (isLstm ? "h and c" : "h alone") << " as the " << what << " of "
         << stringifyRnnCell(cell) << " cells, but has " << state.size();
}

static LogicalResult verifyTypes(Operation *op) {
  RnnPass pass = getValues(op);
  if (failed(pass.inferShape()))
    return failure();
  if (!pass.reserve)
    return success();
  // A buffer is aligned as its size is. JAX's reserves are of f32.
  constexpr int64_t kAlignment = 16;
  RankedTensorType type = getStaticType(pass.reserve, 1);
  if (type &&
      (type.getElementType().isInteger(8) || type.getElementType().isF32()) &&
      type.getDimSize(0) % (8 * kAlignment / type.getElementTypeBitWidth()) ==
          0)
    return success();
  return op->emitOpError("needs a flat reserve whose size is a multiple of ")
         << kAlignment << " bytes; the bound for this network is tensor<"
         << pass.shape.getReserveBound() << "xi8>";
}

LogicalResult RnnForwardOp::verify() {
  if (failed(checkStateCount(*this, getCell(), "state", getState())))
    return failure();
  size_t count = getState().size();
  if (getOutputs().size() != count && getOutputs().size() != count + 1)
    return emitOpError("returns y, the final state and in training a reserve, "
                       "so it needs ")
           << count + 1 << " or " << count + 2 << " results";
  return verifyTypes(*this);
}

/// Rejects the reuses of a reserve that need no analysis: a second reader that
/// runs whenever `op` does, and a loop that the reserve comes into.
static LogicalResult verifySingleUse(RnnBackwardOp op) {
  Value reserve = op.getReserve();
  for (Operation *user : reserve.getUsers())
    if (user != op && isa<RnnBackwardOp>(user) &&
        user->getBlock()->findAncestorOpInBlock(*op)) {
      InFlightDiagnostic error =
          op.emitOpError("shares its reserve, which serves one backward pass");
      error.attachNote(user->getLoc()) << "the other is here";
      return error;
    }
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  if (loop && loop.isDefinedOutsideOfLoop(reserve))
    return op.emitOpError("is in a loop and its reserve is from outside, but "
                          "that serves one backward pass");
  return success();
}

LogicalResult RnnBackwardOp::verify() {
  if (failed(checkStateCount(*this, getCell(), "state", getState())) ||
      failed(checkStateCount(*this, getCell(), "gradients of the final state",
                             getFinalStateGradients())) ||
      failed(checkStateCount(*this, getCell(), "gradients of the state",
                             getStateGradients())) ||
      failed(verifyTypes(*this)))
    return failure();
  if (auto forward = getReserve().getDefiningOp<RnnForwardOp>()) {
    if (forward.getReserve() != getReserve() ||
        forward.getCell() != getCell() ||
        forward.getBatchMajor() != getBatchMajor() ||
        forward.getAllowTf32() != getAllowTf32() ||
        forward.getX().getType() != getX().getType() ||
        forward.getY().getType() != getY().getType() ||
        forward.getWeights().getType() != getWeights().getType() ||
        !forward.getLengths() != !getLengths()) {
      InFlightDiagnostic error = emitOpError(
          "needs the reserve of a forward pass of the same network");
      error.attachNote(forward.getLoc()) << "it comes from here";
      return error;
    }
  }
  return verifySingleUse(*this);
}

void RnnForwardOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (Value reserve = getReserve())
    effects.emplace_back(MemoryEffects::Allocate::get(),
                         cast<OpResult>(reserve));
}

void RnnBackwardOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Write::get(), &getReserveMutable());
}

//===- JaxRnn.cpp - JAX's calls of cuDNN's LSTM ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/JaxRnn.h"

#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "ebb/Conversion/Passes.h"
#include "llvm/Support/Endian.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_CONVERTRNNPASS
#include "ebb/Conversion/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;
using llvm::support::endian::read32le;
using llvm::support::endian::read64le;

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

bool ebb::isJaxRnn(Operation *op) {
  StringRef target = getCustomCallTarget(op);
  return isRnnForward(target) || isRnnBackward(target);
}

static LogicalResult assignValues(Operation *op, ArrayRef<Value *> operands,
                                  ArrayRef<Value *> results) {
  if (op->getNumOperands() != operands.size() ||
      op->getNumResults() != results.size())
    return op->emitOpError("needs ")
           << operands.size() << " operands and " << results.size()
           << " results for the target '" << getCustomCallTarget(op) << "'";
  for (auto [role, value] : llvm::zip_equal(operands, op->getOperands()))
    *role = value;
  for (auto [role, value] : llvm::zip_equal(results, op->getResults()))
    *role = value;
  return success();
}

static LogicalResult readValues(Operation *op, JaxRnn &call) {
  RnnPass &p = call.pass;
  if (isRnnForward(getCustomCallTarget(op)))
    return assignValues(op, {&p.x, &p.hx, &p.cx, &p.weights, &p.lengths},
                        {&p.y, &p.hy, &p.cy, &call.workspace, &p.reserve});
  return assignValues(op,
                      {&p.dy, &p.dhy, &p.dcy, &p.x, &p.hx, &p.cx, &p.weights,
                       &p.y, &p.reserve, &call.startOfDw, &p.lengths},
                      {&p.dx, &p.dhx, &p.dcx, &p.dw, &call.workspace});
}

/// The descriptor has five sizes, the dropout rate, and whether the network is
/// bidirectional and may use TF32, in 32 bits each. The types say the rest.
static LogicalResult readDescriptor(Operation *op, formats::RnnShape &shape) {
  constexpr size_t kRate = 20, kTf32 = 28, kLeastWithTf32 = 40;
  StringRef bytes = getRnnDescriptor(op);
  if (bytes.size() < kTf32)
    return op->emitOpError("has no RNN descriptor in its backend_config");
  // Dropout acts between layers.
  if (read32le(bytes.data() + kRate) != 0 && shape.layers > 1)
    return op->emitOpError("has dropout, which ebb's RNNs do not support");
  shape.allowsTf32 =
      bytes.size() < kLeastWithTf32 || read32le(bytes.data() + kTf32) != 0;
  return success();
}

/// The descriptor ends in the sizes of the workspace and the reserve, in 64
/// bits each. A size that differs from the length of its tensor is not trusted.
static FailureOr<int64_t> readScratchBytes(Operation *op, Value scratch,
                                           size_t offset) {
  auto type = dyn_cast<RankedTensorType>(scratch.getType());
  if (!type || !type.hasStaticShape() || type.getRank() != 1)
    return op->emitOpError("needs flat tensors for its workspace and reserve");
  if (failed(checkSize(type, [&] { return op->emitOpError(); })))
    return failure();
  StringRef bytes = getRnnDescriptor(op);
  int64_t length = type.getDimSize(0);
  bool agrees = bytes.size() >= offset + sizeof(int64_t) &&
                read64le(bytes.data() + offset) == uint64_t(length);
  return agrees ? length : getByteSize(type);
}

FailureOr<JaxRnn> ebb::readJaxRnn(Operation *op) {
  constexpr size_t kWorkspace = 32, kReserve = 40;
  JaxRnn call;
  call.pass.op = op;
  call.pass.shape.layout = formats::RnnShape::Layout::BatchMajor;
  if (failed(readValues(op, call)) || failed(call.pass.inferShape()) ||
      failed(readDescriptor(op, call.pass.shape)))
    return failure();
  if (call.startOfDw && call.startOfDw.getType() != call.pass.dw.getType())
    return op->emitOpError("needs operand 9 to have the type of the weights");
  FailureOr<int64_t> workspace =
      readScratchBytes(op, call.workspace, kWorkspace);
  if (failed(workspace))
    return failure();
  FailureOr<int64_t> reserve =
      readScratchBytes(op, call.pass.reserve, kReserve);
  if (failed(reserve))
    return failure();
  call.workspaceBytes = *workspace;
  call.reserveBytes = *reserve;
  return call;
}

//===----------------------------------------------------------------------===//
// Converting
//===----------------------------------------------------------------------===//

static bool isZero(Value value) {
  Operation *op = stripForwarding(value).getDefiningOp();
  if (op && isStableHLOOp(op, "broadcast_in_dim"))
    return isZero(op->getOperand(0));
  auto splat = op && isStableHLOOp(op, "constant")
                   ? op->getAttrOfType<SplatElementsAttr>("value")
                   : nullptr;
  return splat && isa<FloatType>(splat.getElementType()) &&
         splat.getSplatValue<APFloat>().isZero();
}

/// Adds the values that `reserve` becomes in barriers. Fails if one is read by
/// anything but a backward call, since that fixes its type.
static bool collectAliases(Value reserve, SmallVector<Value> &aliases) {
  aliases.push_back(reserve);
  return llvm::all_of(reserve.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (getTraits(user).kind == OpKind::Barrier)
      return collectAliases(user->getResult(use.getOperandNumber()), aliases);
    return getOverwrittenReserve(user) == reserve;
  });
}

static void shrinkReserve(const JaxRnn &call) {
  SmallVector<Value> aliases;
  if (!collectAliases(call.pass.reserve, aliases))
    return;
  auto type =
      RankedTensorType::get(llvm::alignTo(call.reserveBytes, 16),
                            IntegerType::get(call.pass.op->getContext(), 8));
  for (Value alias : aliases)
    alias.setType(type);
}

static Value createStableHLO(OpBuilder &builder, Location loc, StringRef name,
                             ValueRange operands, Type type,
                             ArrayRef<NamedAttribute> attributes = {}) {
  return builder
      .create(loc, builder.getStringAttr("stablehlo." + name), operands, type,
              attributes)
      ->getResult(0);
}

/// Returns the new op. `results` gets the replacements for the results of
/// `call`, except its workspace.
static Operation *createForward(OpBuilder &builder, const JaxRnn &call,
                                SmallVector<Value> &results) {
  const RnnPass &p = call.pass;
  auto op = RnnForwardOp::create(
      builder, p.op->getLoc(), p.y.getType(),
      TypeRange{p.hy.getType(), p.cy.getType(), p.reserve.getType()},
      RnnCell::Lstm, /*batch_major=*/true, p.shape.allowsTf32,
      builder.getI64IntegerAttr(call.workspaceBytes), p.x, p.weights,
      ValueRange{p.hx, p.cx}, p.lengths);
  results = op.getResults();
  return op;
}

static Operation *createBackward(OpBuilder &builder, const JaxRnn &call,
                                 SmallVector<Value> &results) {
  const RnnPass &p = call.pass;
  auto op = RnnBackwardOp::create(
      builder, p.op->getLoc(), p.dx.getType(), p.dw.getType(),
      TypeRange{p.dhx.getType(), p.dcx.getType()}, RnnCell::Lstm,
      /*batch_major=*/true, p.shape.allowsTf32,
      builder.getI64IntegerAttr(call.workspaceBytes), p.x, p.weights,
      ValueRange{p.hx, p.cx}, p.lengths, p.y, p.reserve, p.dy,
      ValueRange{p.dhy, p.dcy});
  Value dw = op.getDw();
  if (!isZero(call.startOfDw))
    dw = createStableHLO(builder, op.getLoc(), "add", {call.startOfDw, dw},
                         dw.getType());
  results = {op.getDx(), op.getStateGradients()[0], op.getStateGradients()[1],
             dw};
  return op;
}

static void convert(const JaxRnn &call) {
  Operation *old = call.pass.op;
  OpBuilder builder(old);
  SmallVector<Value> results;
  if (!call.pass.isBackward())
    shrinkReserve(call);
  Operation *op = call.pass.isBackward()
                      ? createBackward(builder, call, results)
                      : createForward(builder, call, results);
  for (StringRef name :
       {EbbDialect::kRecomputedAttrName, EbbDialect::kCostAttrName})
    if (Attribute value = old->getDiscardableAttr(name))
      op->setDiscardableAttr(name, value);

  // The workspace's contents mean nothing, so zeros can replace it.
  Value workspace = call.workspace;
  if (!workspace.use_empty())
    workspace = createStableHLO(
        builder, old->getLoc(), "constant", {}, workspace.getType(),
        NamedAttribute("value", builder.getZeroAttr(workspace.getType())));
  results.insert(results.begin() +
                     cast<OpResult>(call.workspace).getResultNumber(),
                 workspace);
  for (auto [from, to] : llvm::zip_equal(old->getResults(), results))
    if (from != to)
      from.replaceAllUsesWith(to);
  Operation *start = call.startOfDw ? call.startOfDw.getDefiningOp() : nullptr;
  old->erase();
  if (start && start->use_empty() && isStableHLOOp(start, "constant"))
    start->erase();
}

namespace {
struct ConvertRnn : ebb::impl::ConvertRnnPassBase<ConvertRnn> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<EbbDialect>();
  }

  void runOnOperation() override {
    // Check all calls first, so that a failure leaves the module unchanged.
    SmallVector<Operation *> calls;
    WalkResult checked = getOperation().walk([&](Operation *op) {
      if (!isJaxRnn(op))
        return WalkResult::advance();
      calls.push_back(op);
      return WalkResult(LogicalResult(readJaxRnn(op)));
    });
    if (checked.wasInterrupted())
      return signalPassFailure();
    // Each conversion replaces operands of the later calls.
    for (Operation *op : calls)
      convert(*readJaxRnn(op));
  }
};
} // namespace

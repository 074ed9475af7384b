//===- UpstreamModel.cpp - Ops known through interfaces -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/OpModel.h"

#include "Model/DecisionMarks.h"
#include "Model/Sizes.h"
#include "Model/UserMarks.h"
#include "ebb/Dialect/Ebb.h"
#include "ebb/Dialect/Interfaces.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::ebb;

static OpKind getKind(Operation *op) {
  if (isa<BarrierOp>(op))
    return OpKind::Barrier;
  if (isa<tensor::EmptyOp>(op))
    return OpKind::Placeholder;
  if (isa<tensor::BitcastOp, tensor::CastOp, tensor::CollapseShapeOp,
          tensor::ExpandShapeOp, tensor::ExtractSliceOp, tensor::ReshapeOp>(op))
    return OpKind::View;
  if (auto plannable = dyn_cast<PlannableOpInterface>(op))
    if (op->getNumOperands() > 0 && op->getNumResults() == 1 &&
        op->getNumRegions() == 0 && plannable.isView())
      return OpKind::View;
  // Bufferization makes a global of a constant tensor, even of a splat.
  if (op->hasTrait<OpTrait::ConstantLike>())
    return isa<TensorType>(op->getResult(0).getType()) ? OpKind::Literal
                                                       : OpKind::Splat;
  return OpKind::Kernel;
}

static Control getControl(Operation *op) {
  if (isa<CallOpInterface>(op))
    return Control::Call;
  if (op->getNumRegions() == 0)
    return Control::None;
  if (isa<scf::ForallOp, scf::ParallelOp>(op))
    return Control::Opaque;
  if (isa<DestinationStyleOpInterface, tensor::GenerateOp, tensor::PadOp>(op))
    return Control::Parallel;
  if (isa<LoopLikeOpInterface>(op))
    return Control::Loop;
  if (isa<scf::ExecuteRegionOp, TimedOp>(op))
    return Control::Call;
  if (auto branch = dyn_cast<RegionBranchOpInterface>(op))
    if (op->getNumRegions() > 1 && !branch.hasLoop())
      return Control::Branch;
  return Control::Opaque;
}

static bool hasOwnEffect(Operation *op) {
  // The callee decides. An indirect call has none to ask.
  if (auto call = dyn_cast<CallOpInterface>(op))
    return !isa<SymbolRefAttr>(call.getCallableForCallee());
  // This op does not declare its effects, but it only writes a result of the
  // loop around it.
  if (isa<tensor::ParallelInsertSliceOp>(op))
    return false;
  if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
    return !effects.hasNoEffect();
  return !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
}

static Mobility getMobility(Operation *op) {
  if (isa<BarrierOp>(op))
    return Mobility::Once;
  auto plannable = dyn_cast<PlannableOpInterface>(op);
  if (hasOwnEffect(op) && !(plannable && plannable.hasOnlyBufferEffects()))
    return Mobility::Effect;
  return !plannable || plannable.isRepeatable() ? Mobility::Repeatable
                                                : Mobility::Once;
}

namespace {
class UpstreamModel final : public OpModel {
public:
  OpTraits getTraits(Operation *op) const override {
    return applyDecisionMarks(
        op, {getKind(op), applyKeep(op, getMobility(op)), getControl(op)});
  }

  Work getWork(Operation *op) const override {
    // The order of the arguments of `max` turns a NaN into 0 too.
    if (auto plannable = dyn_cast<PlannableOpInterface>(op))
      return {std::max(0.0, plannable.getMatrixFlops()),
              std::max(0.0, plannable.getOtherFlops())};
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (!structured)
      return {0, op->getNumResults() ? countElements(op->getResult(0)) : 0};
    double points = 1;
    for (int64_t range : structured.getStaticLoopRanges())
      points *= static_cast<double>(std::max<int64_t>(range, 0));
    if (structured.getNumDpsInputs() == 2 &&
        structured.getNumReductionLoops() > 0)
      return {2 * points, 0};
    size_t numOps = structured.getBlock()->getOperations().size() - 1;
    return {0, points * static_cast<double>(numOps)};
  }

  SmallVector<SymbolRefAttr> getCallees(Operation *op) const override {
    if (auto call = dyn_cast<CallOpInterface>(op))
      if (auto callee = dyn_cast<SymbolRefAttr>(call.getCallableForCallee()))
        return {callee};
    return {};
  }

  std::optional<Carries> getCarries(Operation *op) const override {
    auto loop = dyn_cast<LoopLikeOpInterface>(op);
    if (!loop || op->getNumRegions() != 1 || getControl(op) != Control::Loop ||
        loop.getInitsMutable().size() != op->getNumResults() ||
        loop.getYieldedValues().size() != op->getNumResults())
      return std::nullopt;
    return Carries{loop.getInitsMutable(), &op->getRegion(0).front(),
                   loop.getRegionIterArgs(), loop.getYieldedValues()};
  }

  std::optional<uint64_t> getTripCount(Operation *op) const override {
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      if (std::optional<APInt> count = loop.getStaticTripCount())
        return count->getLimitedValue();
    return std::nullopt;
  }

  OpOperand *getUpdatedOperand(OpResult result) const override {
    if (auto plannable = dyn_cast<PlannableOpInterface>(result.getOwner()))
      if (OpOperand *operand = plannable.getUpdatedOperand(result))
        return operand;
    auto op = dyn_cast<DestinationStyleOpInterface>(result.getOwner());
    return op ? op.getTiedOpOperand(result) : nullptr;
  }

  Value getOverwrittenOperand(Operation *op) const override {
    auto plannable = dyn_cast<PlannableOpInterface>(op);
    return plannable ? plannable.getOverwrittenOperand() : Value();
  }

  bool readsPart(Operation *op) const override {
    return isa<tensor::DimOp, tensor::ExtractOp, tensor::ExtractSliceOp>(op);
  }

  double getWorkspace(Operation *op) const override {
    return static_cast<double>(getLibraryScratch(op));
  }

  int64_t getLibraryScratch(Operation *op) const override {
    auto plannable = dyn_cast<PlannableOpInterface>(op);
    if (!plannable)
      return 0;
    return std::clamp<int64_t>(plannable.getWorkspaceBytes(), 0, kMaxBytes);
  }

  Operation *buildBarrier(OpBuilder &builder, Location loc,
                          ValueRange values) const override {
    return BarrierOp::create(builder, loc, values);
  }
};
} // namespace

const OpModel &ebb::getUpstreamModel() {
  static const UpstreamModel model;
  return model;
}

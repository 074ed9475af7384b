//===- RnnModel.cpp - What the RNN ops mean to a plan ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/RnnModel.h"

#include "Dialect/Rnn.h"
#include "Model/Sizes.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
class RnnModel final : public OpModel {
public:
  /// A plan may run the forward pass again in place of keeping its reserve.
  OpTraits getTraits(Operation *op) const override {
    return {OpKind::Kernel,
            isa<RnnForwardOp>(op) ? Mobility::Repeatable : Mobility::Once,
            Control::None};
  }

  Work getWork(Operation *op) const override {
    RnnPass pass = getRnnPass(op);
    return {(pass.isBackward() ? 4 : 2) *
                static_cast<double>(pass.shape.steps * pass.shape.batch) *
                static_cast<double>(pass.shape.getNumWeights()),
            0};
  }

  SmallVector<SymbolRefAttr> getCallees(Operation *op) const override {
    return {};
  }
  std::optional<Carries> getCarries(Operation *op) const override {
    return std::nullopt;
  }
  std::optional<uint64_t> getTripCount(Operation *op) const override {
    return std::nullopt;
  }
  OpOperand *getUpdatedOperand(OpResult result) const override {
    return nullptr;
  }

  Value getClobberedOperand(Operation *op) const override {
    auto backward = dyn_cast<RnnBackwardOp>(op);
    return backward ? backward.getReserve() : Value();
  }

  bool hasReusableResults(Operation *op) const override { return false; }

  double getWorkspace(Operation *op) const override {
    return static_cast<double>(getLibraryScratch(op));
  }

  int64_t getLibraryScratch(Operation *op) const override {
    // A buffer is aligned as its size is.
    constexpr int64_t kAlignment = 256;
    int64_t bytes = std::min(getOwnWorkspaceBytes(op), kMaxBytes);
    if (auto spare = op->getAttrOfType<IntegerAttr>(kSpareBytesAttrName))
      bytes += spare.getValue().getLimitedValue(kMaxBytes);
    return llvm::alignTo(std::clamp<int64_t>(bytes, 1, kMaxBytes), kAlignment);
  }

  Operation *buildBarrier(OpBuilder &builder, Location loc,
                          ValueRange values) const override {
    return BarrierOp::create(builder, loc, values);
  }
};
} // namespace

const OpModel &ebb::getRnnModel() {
  static const RnnModel model;
  return model;
}

bool ebb::containsRnnOps(Operation *root) {
  auto check = [](Operation *op) {
    return isRnnOp(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(check).wasInterrupted();
}

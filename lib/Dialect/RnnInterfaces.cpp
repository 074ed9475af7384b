//===- RnnInterfaces.cpp - What a fit asks of the RNN ops -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dialect/Rnn.h"

using namespace mlir;
using namespace mlir::ebb;

/// More than any memory, and small enough to add up.
static constexpr int64_t kMaxWorkspace = int64_t(1) << 60;

namespace {
template <typename Op>
struct Tunable : TunableOpInterface::ExternalModel<Tunable<Op>, Op> {
  int64_t getLeastWorkspaceBytes(Operation *op) const {
    auto given = cast<Op>(op).getWorkspaceBytesAttr();
    return std::min(given ? given.getInt()
                          : getRnnPass(op).shape.getWorkspaceBound(),
                    kMaxWorkspace);
  }

  Attribute getAlgorithmKey(Operation *op) const {
    auto pack = [&](auto... fields) {
      return Builder(op).getDenseI64ArrayAttr(
          {static_cast<int64_t>(fields)...});
    };
    return std::apply(pack, getRnnPass(op).shape.tie());
  }
};

template <typename Op>
struct Plannable : PlannableOpInterface::ExternalModel<Plannable<Op>, Op> {
  double getMatrixFlops(Operation *op) const {
    RnnPass pass = getRnnPass(op);
    return (pass.isBackward() ? 4 : 2) *
           static_cast<double>(pass.shape.steps * pass.shape.batch) *
           static_cast<double>(pass.shape.getNumWeights());
  }

  int64_t getWorkspaceBytes(Operation *op) const {
    // A buffer is aligned as its size is.
    constexpr int64_t kAlignment = 256;
    int64_t bytes = cast<TunableOpInterface>(op).getLeastWorkspaceBytes();
    if (auto spare =
            op->getAttrOfType<IntegerAttr>(EbbDialect::kSpareBytesAttrName))
      bytes += spare.getValue().getLimitedValue(kMaxWorkspace);
    return llvm::alignTo(std::max<int64_t>(bytes, 1), kAlignment);
  }

  /// A plan may run the forward pass again in place of keeping its reserve.
  bool isRepeatable(Operation *op) const { return isa<RnnForwardOp>(op); }

  Value getOverwrittenOperand(Operation *op) const {
    auto backward = dyn_cast<RnnBackwardOp>(op);
    return backward ? backward.getReserve() : Value();
  }

  bool hasOnlyBufferEffects(Operation *) const { return true; }
};
} // namespace

void ebb::attachRnnInterfaces(MLIRContext &context) {
  RnnForwardOp::attachInterface<Plannable<RnnForwardOp>, Tunable<RnnForwardOp>>(
      context);
  RnnBackwardOp::attachInterface<Plannable<RnnBackwardOp>,
                                 Tunable<RnnBackwardOp>>(context);
}

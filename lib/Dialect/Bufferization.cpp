//===- Bufferization.cpp - The ebb ops on buffers -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Dialect/Bufferization.h"

#include "ebb/Dialect/Ebb.h"
#include "mlir/Dialect/Bufferization/IR/BufferDeallocationOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/BufferViewFlowOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::ebb;

namespace {

/// For an op that hands its operands on, and touches none of them.
template <typename Model, typename Op>
struct PassThrough : BufferizableOpInterface::ExternalModel<Model, Op> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &state) const {
    return false;
  }

  bool bufferizesToMemoryWrite(Operation *op, OpOperand &operand,
                               const AnalysisState &state) const {
    return false;
  }

  /// If a copy is needed, the op that writes makes it. A copy here would
  /// come earlier, and so live longer.
  bool mustBufferizeInPlace(Operation *op, OpOperand &operand,
                            const AnalysisState &state) const {
    return true;
  }
};

struct BarrierBufferization : PassThrough<BarrierBufferization, BarrierOp> {
  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &state) const {
    return {{op->getOpResult(operand.getOperandNumber()),
             BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> inputs(op->getOperands());
    for (Value &input : inputs) {
      if (!isa<TensorLikeType>(input.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, input, options, state);
      if (failed(buffer))
        return failure();
      input = *buffer;
    }
    replaceOpWithNewBufferizedOp<BarrierOp>(rewriter, op, inputs);
    return success();
  }
};

/// Without this, --optimize-allocation-liveness would free a buffer at the
/// barrier, ahead of the ops that read it through the barrier.
struct BarrierViewFlow
    : BufferViewFlowOpInterface::ExternalModel<BarrierViewFlow, BarrierOp> {
  void populateDependencies(Operation *op,
                            const RegisterDependenciesFn &depend) const {
    for (auto [input, output] :
         llvm::zip_equal(op->getOperands(), op->getResults()))
      if (isa<BaseMemRefType>(input.getType()))
        depend(input, output);
  }
};

/// By default each result would share the ownership of all operands, which
/// costs a copy wherever the owner has to be known.
struct BarrierDeallocation
    : BufferDeallocationOpInterface::ExternalModel<BarrierDeallocation,
                                                   BarrierOp> {
  FailureOr<Operation *> process(Operation *op, DeallocationState &state,
                                 const DeallocationOptions &options) const {
    for (auto [input, output] :
         llvm::zip_equal(op->getOperands(), op->getResults()))
      if (isa<BaseMemRefType>(input.getType()))
        state.updateOwnership(output,
                              state.getOwnership(input, op->getBlock()));
    return op;
  }
};

/// A result is the buffer that is yielded, so a hook changes no decision about
/// what is done in place.
struct TimedBufferization
    : BufferizableOpInterface::ExternalModel<TimedBufferization, TimedOp> {
  static OpOperand &getYielded(Operation *op, Value result) {
    return cast<TimedOp>(op).getBody()->getTerminator()->getOpOperand(
        cast<OpResult>(result).getResultNumber());
  }

  /// Even a hook around no tensor is split, so that timers come in one form.
  bool hasTensorSemantics(Operation *op) const { return true; }

  AliasingOpOperandList
  getAliasingOpOperands(Operation *op, Value result,
                        const AnalysisState &state) const {
    return {{&getYielded(op, result), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    splitHook(rewriter, cast<TimedOp>(op));
    return success();
  }
};

struct YieldBufferization : PassThrough<YieldBufferization, YieldOp> {
  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &state) const {
    return {{op->getParentOp()->getResult(operand.getOperandNumber()),
             BufferRelation::Equivalent}};
  }

  /// Bufferizing the parent `TimedOp` erases the yield.
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    return success();
  }
};

} // namespace

void ebb::registerBufferizationExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, EbbDialect *dialect) {
    BarrierOp::attachInterface<BarrierBufferization, BarrierViewFlow,
                               BarrierDeallocation>(*context);
    TimedOp::attachInterface<TimedBufferization>(*context);
    YieldOp::attachInterface<YieldBufferization>(*context);
  });
}

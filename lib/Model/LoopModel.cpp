//===- LoopModel.cpp - Reads and builds loops over stacks -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/LoopModel.h"

#include "Model/StableHLOModel.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::ebb;

const LoopModel *LoopModel::get(Operation *loop) {
  if (isStableHLOOp(loop, "while"))
    return &getStableHLOLoopModel();
  return isa<scf::ForOp>(loop) ? &getUpstreamLoopModel() : nullptr;
}

Value LoopModel::buildIndex(OpBuilder &builder, Location loc, int64_t offset,
                            int64_t scale, Value index, Value base) const {
  if (index && scale != 1)
    index =
        buildMultiply(builder, loc, index, buildConstant(builder, loc, scale));
  Value sum = base && index ? buildAdd(builder, loc, base, index)
              : base        ? base
                            : index;
  if (sum && offset == 0)
    return sum;
  Value constant = buildConstant(builder, loc, offset);
  return sum ? buildAdd(builder, loc, sum, constant) : constant;
}

std::optional<SliceAccess> ebb::matchStack(Operation *loop, unsigned index) {
  const LoopModel *model = LoopModel::get(loop);
  std::optional<Carries> carries = OpModel::get(loop).getCarries(loop);
  if (!model || !carries)
    return std::nullopt;
  Value before = carries->arguments[index], after = carries->yielded[index];
  Operation *update = after.getDefiningOp();
  if (!update || !before.hasOneUse() || !after.hasOneUse())
    return std::nullopt;
  std::optional<SliceAccess> write = model->matchWrite(update);
  return write && write->stack == before ? write : std::nullopt;
}

bool ebb::accessesStack(Operation *op) {
  const LoopModel *model = LoopModel::get(op->getParentOp());
  if (!model)
    return false;
  std::optional<SliceAccess> access = model->matchRead(op);
  access = access ? access : model->matchWrite(op);
  return access && (access->stack.getParentBlock() != op->getBlock() ||
                    isa<BlockArgument>(access->stack));
}

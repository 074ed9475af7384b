//===- WholeProducts.cpp - Gives matrix products back to XLA --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/WholeProducts.h"

#include "Model/StableHLOModel.h"
#include "Partition/ProductCut.h"
#include "Prepare/ShardRegions.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns what the last `count` ops before `value` have gathered, or null if
/// they are no gathers or would have to stay.
static Value skipGathers(Value value, int64_t count) {
  if (count > 0 && llvm::any_of(value.getUsers(), [](Operation *user) {
        return getTraits(user).kind == OpKind::Barrier;
      }))
    return {};
  for (; count > 0; --count) {
    Operation *op = value.getDefiningOp();
    if (!op || !isStableHLOOp(op, "all_gather") ||
        !op->hasAttr(kReshardAttrName))
      return {};
    value = op->getOperand(0);
  }
  return value;
}

/// Returns `value` after `count` reductions, or null if it has other readers.
static Value followReductions(Value value, int64_t count) {
  for (; count > 0; --count) {
    Operation *op = value.hasOneUse() ? *value.user_begin() : nullptr;
    if (!op || op->getNumRegions() == 0 || !op->hasAttr(kReshardAttrName) ||
        op->getBlock() != value.getParentBlock())
      return {};
    value = op->getResult(0);
  }
  return value;
}

static void writeWhole(Operation *product, const ProductCut &cut,
                       const Mesh &mesh) {
  ProductCut::Side last = cut.sides.back();
  Value result = followReductions(product->getResult(0), last.numCollectives);
  if (!result)
    return;

  SmallVector<Value> shards;
  SmallVector<StringAttr> shardings;
  SmallVector<Type> types;
  auto add = [&](Value shard, StringAttr sharding) {
    shardings.push_back(sharding);
    types.push_back(getWholeType(shard.getType(),
                                 mesh.parse(sharding).value_or(Sharding())));
  };
  for (auto [operand, side] : llvm::zip(product->getOperands(), cut.sides)) {
    Value source = skipGathers(operand, side.numCollectives);
    shards.push_back(source ? source : operand);
    add(shards.back(), source ? side.outer : side.inner);
  }
  add(result, last.outer);
  if (last.numCollectives == 0 && llvm::equal(shards, product->getOperands()))
    return;

  OpBuilder builder(product);
  result.replaceAllUsesWith(buildGlobalOp(builder, product, shards, shardings,
                                          types, result.getType()));
}

void ebb::writeProductsWhole(ModuleOp module) {
  std::optional<Mesh> mesh =
      isPartitioned(module) ? Mesh::find(module) : std::nullopt;
  if (!mesh)
    return;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    for (Block &block : function.getFunctionBody()) {
      for (Operation &op : block)
        if (std::optional<ProductCut> cut = ProductCut::get(&op);
            cut && isLocal(&op))
          writeWhole(&op, *cut, *mesh);
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
        if (op.use_empty() &&
            (op.hasAttr(kReshardAttrName) || op.hasAttr(kCutAttrName)))
          op.erase();
    }
  }
}

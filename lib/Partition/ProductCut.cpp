//===- ProductCut.cpp - How a matrix product was partitioned --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/ProductCut.h"

#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

std::optional<ProductCut> ProductCut::get(Operation *op) {
  auto mark = op->getAttrOfType<ArrayAttr>(kCutAttrName);
  if (!mark)
    return std::nullopt;
  ProductCut cut;
  for (ArrayAttr fields : mark.getAsRange<ArrayAttr>())
    cut.sides.push_back({cast<StringAttr>(fields[0]),
                         cast<StringAttr>(fields[1]),
                         cast<IntegerAttr>(fields[2]).getInt()});
  return cut;
}

void ebb::markCut(Operation *op, const ShardedOp &sharded, const Mesh &mesh) {
  if (!isStableHLOOp(op, "dot_general"))
    return;
  Builder builder(op);
  SmallVector<Attribute> sides;
  size_t total = 0;
  for (unsigned index : llvm::seq(3U)) {
    bool isResult = index == 2;
    const Sharding &outer = sharded.getGiven(index);
    Sharding inner = isResult ? outer : sharded.getOperandSharding(index);
    Reshard reshard = sharded.getReshard(index);
    std::optional<size_t> count =
        isResult ? reshard.countReductions() : reshard.countGathers();
    if (!count || mesh.keepWholeAxes(outer) != outer ||
        mesh.keepWholeAxes(inner) != inner)
      return;
    total += *count;
    sides.push_back(builder.getArrayAttr(
        {mesh.print(outer), mesh.print(inner),
         builder.getI64IntegerAttr(static_cast<int64_t>(*count))}));
  }
  if (total > 0)
    op->setDiscardableAttr(kCutAttrName, builder.getArrayAttr(sides));
}

//===- ShardWriter.cpp - Writes ops as one device runs them ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/ShardWriter.h"

#include "Model/StableHLOModel.h"
#include "Partition/Reshard.h"

using namespace mlir;
using namespace mlir::ebb;

ShardWriter::ShardWriter(const Mesh &mesh, const Annotations &annotations,
                         const ShardedOps &ops, Block *body)
    : mesh(mesh), annotations(annotations), ops(ops),
      builder(mesh.getContext()) {
  builder.setInsertionPointToEnd(body);
}

void ShardWriter::define(Value whole, Value shard, const Sharding &sharding) {
  shards[whole] = {{shard, sharding}};
}

Value ShardWriter::read(Value whole, const Sharding &sharding, Location loc) {
  SmallVectorImpl<Shard> &known = shards.find(whole)->second;
  for (Shard &shard : known)
    if (shard.sharding == sharding &&
        (&shard == known.begin() ||
         shard.value.getParentBlock() == builder.getBlock()))
      return shard.value;
  Value value = Reshard(known.front().sharding, sharding)
                    .write(builder, loc, mesh, known.front().value);
  known.push_back({value, sharding});
  return value;
}

void ShardWriter::writeOps(Block &block) {
  for (Operation &op : llvm::drop_end(block))
    write(&op);
}

void ShardWriter::writeManualRegion(Operation *op) {
  Block &body = op->getRegion(0).front();
  for (auto [operand, argument] :
       llvm::zip_equal(op->getOpOperands(), body.getArguments()))
    define(argument,
           read(operand.get(), annotations.get(operand), op->getLoc()),
           annotations.get(argument));
  writeOps(body);
  for (auto [index, result, returned] :
       llvm::enumerate(op->getResults(), body.back().getOperands()))
    define(result,
           read(returned, annotations.getReturned(op, index), op->getLoc()),
           annotations.get(result));
}

void ShardWriter::writeRegion(Region &region, Region &copy) {
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&copy);
  for (BlockArgument argument : region.getArguments()) {
    Sharding sharding = annotations.get(argument);
    define(argument,
           block->addArgument(getShardType(argument.getType(), sharding),
                              argument.getLoc()),
           sharding);
  }
  writeOps(region.front());

  Operation *op = region.getParentOp(), *end = &region.front().back();
  bool isCondition =
      isStableHLOOp(op, "while") && region.getRegionNumber() == 0;
  SmallVector<Value> returned;
  for (auto [index, value] : llvm::enumerate(end->getOperands()))
    returned.push_back(
        read(value, annotations.get(isCondition ? value : op->getResult(index)),
             end->getLoc()));
  builder.clone(*end)->setOperands(returned);
}

void ShardWriter::writeCarrier(Operation *op) {
  bool isBranch = getTraits(op).control == Control::Branch;
  SmallVector<Value> operands;
  for (auto [index, value] : llvm::enumerate(op->getOperands()))
    operands.push_back(
        read(value, annotations.get(isBranch ? value : op->getResult(index)),
             op->getLoc()));
  Operation *copy = builder.cloneWithoutRegions(*op);
  copy->setOperands(operands);
  for (auto [whole, shard] :
       llvm::zip_equal(op->getResults(), copy->getResults())) {
    Sharding sharding = annotations.get(whole);
    shard.setType(getShardType(whole.getType(), sharding));
    define(whole, shard, sharding);
  }
  for (auto [region, own] :
       llvm::zip_equal(op->getRegions(), copy->getRegions()))
    writeRegion(region, own);
}

void ShardWriter::write(Operation *op) {
  if (isManualRegion(op))
    return writeManualRegion(op);
  if (isReshard(op)) {
    Sharding sharding = annotations.get(op->getResult(0));
    return define(op->getResult(0),
                  read(op->getOperand(0), sharding, op->getLoc()), sharding);
  }
  auto found = ops.find(op);
  if (found == ops.end())
    return writeCarrier(op);

  const ShardedOp &sharded = found->second;
  SmallVector<Value> operands = getRuleOperands(op);
  for (auto [index, value] : llvm::enumerate(operands))
    value = read(value, sharded.getOperandSharding(index), op->getLoc());
  for (auto [whole, shard] : llvm::zip_equal(
           op->getResults(), sharded.write(builder, mesh, operands)))
    define(whole, shard, annotations.get(whole));
}

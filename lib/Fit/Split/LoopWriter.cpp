//===- LoopWriter.cpp - Write a loop over chunks --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/LoopWriter.h"

#include "Model/ChunkModel.h"
#include "Model/OpModel.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

using Cut = ChunkedRegion::Cut;

namespace {
/// Writes the ops of a region for one chunk.
class ChunkWriter {
public:
  /// `carries` stand for the outputs of `region` before this chunk.
  ChunkWriter(const ChunkedRegion &region, const ChunkModel &model,
              OpBuilder &builder, Chunk chunk, ValueRange carries)
      : region(region), model(model), builder(builder), chunk(chunk) {
    for (auto [output, carry] : llvm::zip_equal(region.getOutputs(), carries))
      outputs[output] = carry;
  }

  /// Returns the outputs after this chunk.
  SmallVector<Value> write();

private:
  Value read(Cut cut, Location loc);
  void writeWhole(Operation *op);
  void writeChunk(Operation *op, const Factor &factor);

  const ChunkedRegion &region;
  const ChunkModel &model;
  OpBuilder &builder;
  Chunk chunk;
  DenseMap<Cut, Value> values, outputs;
};
} // namespace

Value ChunkWriter::read(Cut cut, Location loc) {
  auto [whole, dim] = cut;
  Value &value = values[cut];
  if (!value)
    value = dim < 0 ? whole : model.buildSlice(builder, loc, whole, dim, chunk);
  return value;
}

void ChunkWriter::writeWhole(Operation *op) {
  IRMapping mapping;
  for (Cut cut : region.getReads({op, nullptr}))
    mapping.map(cut.first, read(cut, op->getLoc()));
  builder.clone(*op, mapping);
  for (Value result : op->getResults())
    values[{result, Factor::kWhole}] = mapping.lookup(result);
}

void ChunkWriter::writeChunk(Operation *op, const Factor &factor) {
  SmallVector<Value> operands =
      llvm::map_to_vector(region.getReads({op, &factor}),
                          [&](Cut cut) { return read(cut, op->getLoc()); });
  for (OpResult result : op->getResults())
    if (Value total = outputs.lookup({result, Factor::kUpdated}))
      operands[getInPlaceOperand(result)->getOperandNumber()] = total;

  SmallVector<Value> results =
      model.buildChunk(builder, op, factor, operands, chunk);
  for (auto [whole, part, dim] :
       llvm::zip_equal(op->getResults(), results, factor.resultDims)) {
    if (dim >= 0)
      values[{whole, dim}] = part;
    auto output = outputs.find({whole, dim});
    if (output == outputs.end())
      continue;
    Value &carry = output->second;
    if (dim >= 0)
      carry = model.buildUpdate(builder, op->getLoc(), carry, part, dim, chunk);
    else if (dim == Factor::kWhole)
      carry = part;
    else
      carry = model.accumulate(builder, carry, cast<OpResult>(part), dim);
  }
}

SmallVector<Value> ChunkWriter::write() {
  for (auto [op, factor] : region.getInstances()) {
    if (factor)
      writeChunk(op, *factor);
    else
      writeWhole(op);
  }
  return llvm::map_to_vector(region.getOutputs(),
                             [&](Cut output) { return outputs.at(output); });
}

/// Moves the ops that must wait for the loop, and that lie before `last`, to
/// just after `end`.
static void moveFollowers(const ChunkedRegion &region, Operation *last,
                          Operation *end) {
  Operation *before = region.getInstances().front().first->getPrevNode();
  for (Operation *op = last; op != before;) {
    Operation *present = std::exchange(op, op->getPrevNode());
    if (region.followsLoop(present))
      present->moveAfter(end);
  }
}

Operation *ebb::writeLoop(const ChunkedRegion &region, int64_t chunkSize,
                          Location loc, SplitGraph &graph) {
  Operation *last = region.getInstances().back().first;
  const ChunkModel &model = ChunkModel::get(last);
  OpBuilder builder(last->getNextNode());
  SmallVector<Value> results =
      llvm::map_to_vector(region.getOutputs(), [&](Cut output) {
        auto [value, dim] = output;
        return dim >= Factor::kWhole
                   ? model.buildBlank(builder, value.getLoc(), value.getType())
                   : model.buildTotal(builder, cast<OpResult>(value), dim);
      });

  int64_t numParts = region.getNumParts(), rest = numParts % chunkSize;
  if (rest == 0 && region.isRagged())
    rest = chunkSize;
  Operation *loop = model.getLoopModel().buildLoop(
      builder, loc, (numParts - rest) / chunkSize, results,
      [&](OpBuilder &inner, Value trip, ValueRange carries) {
        return ChunkWriter(region, model, inner, {numParts, chunkSize, 0, trip},
                           carries)
            .write();
      });
  results = loop->getResults().take_back(results.size());
  if (rest > 0)
    results = ChunkWriter(region, model, builder,
                          {numParts, rest, numParts - rest, {}}, results)
                  .write();
  for (auto [output, result] : llvm::zip_equal(region.getOutputs(), results)) {
    Value old = output.first;
    for (Operation *reader : graph.getReaders(old))
      graph.touch(reader);
    old.replaceAllUsesWith(
        model.buildConvert(builder, old.getLoc(), result, old.getType()));
  }
  moveFollowers(region, last, &*std::prev(builder.getInsertionPoint()));

  for (Cut input : region.getInputs())
    graph.touch(graph.getDefinition(input.first));

  auto ops = llvm::to_vector(llvm::make_first_range(region.getInstances()));
  ops.erase(llvm::unique(ops), ops.end());
  for (Operation *op : llvm::reverse(ops)) {
    if (op->use_empty())
      graph.erase(op);
    else if (graph.getNode(op).isHeavy && op->getNumOperands() > 0)
      op->setDiscardableAttr(EbbDialect::kRecomputedAttrName,
                             builder.getUnitAttr());
  }
  return loop;
}

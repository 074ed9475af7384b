//===- MeasureReversal.cpp - What a reversal takes ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/MeasureReversal.h"

#include "Fit/Offload/Prefetch.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A module with one function, whose arguments stand for all that a pair reads.
class ScratchModule {
public:
  ScratchModule(const LoopPair &pair, const MemorySpaces &spaces);

  Value addArgument(Type type, bool isOnHost) {
    if (isOnHost)
      hostArguments.push_back(body->getNumArguments());
    return body->addArgument(type, loc);
  }
  /// Ends the function, and returns the memory that it takes beyond its
  /// arguments and `results`, and its cost. `hostBytes` of those are on the
  /// host.
  std::optional<solver::Variant> measure(ValueRange results, int64_t hostBytes,
                                         const Machine &machine);
  /// After `measure`: whether the function reads `value`.
  bool reads(Value value) const;

  OpBuilder builder;
  IRMapping outer;

private:
  Location loc;
  OwningOpRef<ModuleOp> module;
  Block *body;
  DenseMap<Value, Value> arguments;
  SmallVector<unsigned> hostArguments;
};
} // namespace

ScratchModule::ScratchModule(const LoopPair &pair, const MemorySpaces &spaces)
    : builder(pair.forward.op->getContext()), loc(pair.forward.op->getLoc()),
      module(ModuleOp::create(loc)) {
  builder.setInsertionPointToEnd(module->getBody());
  body = func::FuncOp::create(builder, loc, "main",
                              builder.getFunctionType({}, {}))
             .addEntryBlock();
  builder.setInsertionPointToEnd(body);
  for (Operation *loop : {pair.forward.op, pair.backward.op}) {
    for (Value value : getReadValues(loop)) {
      if (outer.contains(value))
        continue;
      // Constants decide the trip counts of inner loops.
      Operation *op = value.getDefiningOp();
      if (op && getTraits(op).kind == OpKind::Splat)
        builder.clone(*op, outer);
      else
        outer.map(value,
                  arguments[value] = addArgument(
                      value.getType(), spaces.get(value) == MemorySpace::Host));
    }
  }
}

std::optional<solver::Variant> ScratchModule::measure(ValueRange results,
                                                      int64_t hostBytes,
                                                      const Machine &machine) {
  func::ReturnOp::create(builder, loc, results);
  auto function = cast<func::FuncOp>(body->getParentOp());
  function.setType(
      builder.getFunctionType(body->getArgumentTypes(), results.getTypes()));
  for (unsigned argument : hostArguments)
    declareOnHost(function, argument);
  int64_t resultBytes = machine.getBytes(results) - hostBytes;
  pruneLoops(*body);
  // Whether that pays is a later choice, but it mostly does.
  function.walk([](Operation *op) {
    if (std::optional<CountedLoop> loop = CountedLoop::match(op))
      prefetchSlices(*loop);
  });
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(*module, "", machine, /*forPlanning=*/true);
  if (!memory)
    return std::nullopt;
  int64_t extra = memory->getPeak() - memory->getArgumentBytes() -
                  memory->getConstantBytes() - resultBytes;
  return solver::Variant{std::max<int64_t>(extra, 0),
                         memory->getEntry().measurement.cost};
}

bool ScratchModule::reads(Value value) const {
  Value argument = arguments.lookup(value);
  return argument && !argument.use_empty();
}

/// Returns those of `results` that are state of `loop`, skipping the nulls.
static SmallVector<Value> selectState(const CountedLoop &loop,
                                      ArrayRef<Value> results) {
  SmallVector<Value> state;
  for (auto [index, value] : llvm::enumerate(results))
    if (value && loop.isState(index))
      state.push_back(value);
  return state;
}

std::optional<MeasuredReversal> ebb::measureReversal(const LoopPair &pair,
                                                     Reversal reversal,
                                                     const PeakMemory &memory) {
  const Machine &machine = memory.getMachine();
  ScratchModule first(pair, memory.getSpaces()),
      second(pair, memory.getSpaces());
  ReversalBuilder::Forward built =
      ReversalBuilder(pair, reversal, first.outer).buildForward(first.builder);
  SmallVector<Value> saved;
  int64_t hostBytes = 0;
  for (auto [index, value] : llvm::enumerate(built.saved)) {
    bool isOnHost = index < reversal.onHost.size() && reversal.onHost[index];
    saved.push_back(second.addArgument(value.getType(), isOnHost));
    hostBytes += isOnHost ? machine.getBytes(value) : 0;
  }
  SmallVector<Value> results = selectState(pair.forward, built.results);
  llvm::append_range(results, built.saved);
  std::optional<solver::Variant> forward =
      first.measure(results, hostBytes, machine);

  results = ReversalBuilder(pair, reversal, second.outer)
                .buildBackward(second.builder, saved);
  std::optional<solver::Variant> backward =
      second.measure(selectState(pair.backward, results), 0, machine);
  if (!forward || !backward)
    return std::nullopt;

  // What the forward loop reads may now have to wait for the backward one.
  int64_t held = machine.getBytes(saved) - hostBytes;
  SmallVector<Value> alreadyHeld = getReadValues(pair.backward.op);
  for (Value value : getReadValues(pair.forward.op))
    if (isa<OpResult>(value) && second.reads(value) &&
        !llvm::is_contained(alreadyHeld, value))
      held += machine.getBytes(value);
  forward->held = held;
  forward->host = hostBytes;
  backward->held = -held;
  return MeasuredReversal{std::move(reversal), *forward, *backward};
}

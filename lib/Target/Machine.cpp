//===- Machine.cpp - Who runs a module, and on which card -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target/Machine.h"

#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

Machine::Machine(StringRef name, const Habits &habits)
    : name(name), habits(habits), card(Card::lookup("h100")) {}

Machine Machine::getXLA() {
  Habits habits;
  habits.packsNarrowTypes = true;
  habits.flattens = true;
  habits.reorders = true;
  habits.roundsByFusion = true;
  habits.reusesFewBuffers = true;
  habits.setsResultsAside = true;
  habits.hoistsScratch = true;
  habits.fusesUpdates = true;
  habits.fusesIntoProducts = true;
  habits.updatesFromSlices = true;
  habits.leastPinnedFillBytes = 4096;
  habits.wastedShare = 1.0 / 32;
  return {"xla", habits};
}

Machine Machine::getEbb() {
  Habits habits;
  habits.copiesFusedOps = true;
  habits.readsByStrides = true;
  habits.usesRuntime = true;
  habits.leastPinnedFillBytes = 16;
  return {"ebb", habits};
}

FailureOr<Machine> Machine::get(ModuleOp module, StringRef target,
                                StringRef card) {
  auto refuse = [&] { return emitError(UnknownLoc::get(module.getContext())); };
  if (target.empty())
    target = containsOp(module, isStableHLO) &&
                     !containsOp(module, llvm::IsaPred<RuntimeCallOpInterface>)
                 ? "xla"
                 : "ebb";
  Machine machine = target == "xla" ? getXLA() : getEbb();
  if (machine.name != target)
    return refuse() << "unknown target '" << target << "'; it is xla or ebb";
  machine.card = Card::lookup(card);
  if (!machine.card)
    return refuse() << "unknown card '" << card << "'; it is h100 or cpu";
  return machine;
}

int64_t Machine::getBytes(Value value) const {
  return habits.packsNarrowTypes ? getPackedByteSize(value.getType())
                                 : getByteSize(value.getType());
}

int64_t Machine::getBytes(ValueRange values) const {
  int64_t bytes = 0;
  for (Value value : values)
    bytes = std::min(bytes + getBytes(value), kMaxBytes);
  return bytes;
}

int64_t Machine::getWorkspaceBytes(Operation *op) const {
  const OpModel &model = OpModel::get(op);
  if (habits.usesRuntime)
    return model.getLibraryScratch(op);
  return static_cast<int64_t>(
      std::min(model.getWorkspace(op), static_cast<double>(kMaxBytes)));
}

double Machine::estimateSeconds(double bytes, Work work,
                                Type elementType) const {
  unsigned bits = elementType && elementType.isIntOrFloat()
                      ? elementType.getIntOrFloatBitWidth()
                      : 32;
  unsigned width = llvm::Log2_32_Ceil(std::clamp(bits, 8U, 64U)) - 3;
  return work.matrixFlops / card->matrixFlopsPerSecond[width] +
         work.otherFlops / card->otherFlopsPerSecond +
         bytes / card->bytesPerSecond +
         (work.matrixFlops > 0 ? card->matrixLaunchSeconds
                               : card->launchSeconds);
}

double Machine::estimateLinkSeconds(Operation *op) const {
  if (!isCollective(op))
    return 0;
  return card->linkLatencySeconds +
         getCollectiveBytes(op) / card->linkBytesPerSecond;
}

std::optional<double> Machine::getGivenSeconds(Operation *op) {
  Attribute given = op->getDiscardableAttr(EbbDialect::kCostAttrName);
  if (auto seconds = dyn_cast_or_null<FloatAttr>(given))
    return seconds.getValueAsDouble();
  if (auto seconds = dyn_cast_or_null<IntegerAttr>(given))
    return seconds.getValue().roundToDouble();
  return std::nullopt;
}

double Machine::getSeconds(const InstructionWork &work, double estimate) const {
  std::optional<double> seconds = getGivenSeconds(work.root);
  if (!seconds && measured && getTraits(work.root).kind != OpKind::Barrier)
    seconds = measured->getSeconds(work);
  double total = seconds.value_or(estimate);
  for (Operation *op : work.fused)
    total += getGivenSeconds(op).value_or(0);
  return total;
}

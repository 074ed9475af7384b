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
#include "Model/UserMarks.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

static const Card &getDefaultCard() {
  static const Card card = llvm::cantFail(Card::get("h100"));
  return card;
}

Machine::Machine(StringRef name, const Habits &habits)
    : name(name), habits(habits), card(getDefaultCard()) {}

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
  habits.storesSeries = true;
  habits.updatesFromSlices = true;
  habits.copiesSlices = true;
  habits.leastPinnedFillBytes = 4096;
  habits.maxPendingCopies = 2;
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
  if (llvm::Error error = Card::get(card).moveInto(machine.card))
    return refuse() << llvm::toString(std::move(error));
  return machine;
}

int64_t Machine::getBytes(Value value) const {
  int64_t bytes = habits.packsNarrowTypes ? getPackedByteSize(value.getType())
                                          : getByteSize(value.getType());
  if (auto result = dyn_cast<OpResult>(value))
    if (auto counts = cast_if_present<DenseI64ArrayAttr>(
            result.getOwner()->getDiscardableAttr(EbbDialect::kShardsAttrName)))
      return bytes / counts[result.getResultNumber()];
  return bytes;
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
  return work.matrixFlops / card.matrixFlopsPerSecond[width] +
         work.otherFlops / card.otherFlopsPerSecond +
         bytes / card.bytesPerSecond +
         (work.matrixFlops > 0 ? card.matrixLaunchSeconds : card.launchSeconds);
}

double Machine::estimateLinkSeconds(Operation *op) const {
  if (!isCollective(op))
    return 0;
  SmallVector<int64_t> group = getFirstGroup(op);
  llvm::SmallDenseSet<int64_t> hosts;
  for (int64_t device : group)
    hosts.insert(device / card.devicesPerHost);
  double bytes = getCollectiveBytes(op);
  double within = card.linkLatencySeconds + bytes / card.linkBytesPerSecond;
  if (hosts.size() < 2)
    return within;

  // What a gather or a sum sends to another host crosses once, and the devices
  // of a host share that work.
  if (!isStableHLOOp(op, "all_to_all") &&
      !isStableHLOOp(op, "collective_permute"))
    bytes *= static_cast<double>(hosts.size() - 1) /
             static_cast<double>(group.size() - 1);
  return std::max(within, card.networkLatencySeconds +
                              bytes / card.networkBytesPerSecond);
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

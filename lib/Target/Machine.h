//===- Machine.h - Who runs a module, and on which card ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TARGET_MACHINE_H
#define EBB_LIB_TARGET_MACHINE_H

#include "Model/OpModel.h"
#include "Target/Card.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// How a compiler treats a module. Each habit is true of either XLA:GPU or
/// ebb's own lowering. Other code tests a habit, never the machine's name.
struct Habits {
  /// Numbers of under 8 bits share bytes.
  bool packsNarrowTypes = false;
  /// Calls are inlined and equal ops merged before anything else.
  bool flattens = false;
  /// The order of the text is ignored, so only barriers enforce a plan.
  bool reorders = false;
  /// The bits of a result can depend on where a fusion ends.
  bool roundsByFusion = false;
  /// An elementwise op does not write over a buffer that has passed a barrier,
  /// or over a result for which `OpModel::hasReusableResults` is false.
  bool reusesFewBuffers = false;
  /// The entry's results are allocated at the start.
  bool setsResultsAside = false;
  /// Some scratch memory is allocated early; see Analysis/Hoisting.h.
  bool hoistsScratch = false;
  /// A weight and its optimizer state are updated in one kernel, if possible.
  bool fusesUpdates = false;
  /// A matrix product computes a cheap function of an operand as it reads it.
  bool fusesIntoProducts = false;
  /// A costly special function is stored for several readers, unless the
  /// barriers of a plan give each reader its own.
  bool storesSeries = false;
  /// An update in place may be computed from a slice of the buffer it updates.
  bool updatesFromSlices = false;
  /// A kernel has a copy of a fused op for each position at which it reads it.
  bool copiesFusedOps = false;
  /// A part of a sum is stored if that frees its terms. No compiler does so of
  /// itself, but a plan can make it.
  bool storesPartialSums = false;
  /// Only a matrix product reads through a transpose, by strides.
  bool readsByStrides = false;
  /// A copy to or from the host and the slice of a stack that it touches are
  /// one instruction.
  bool copiesSlices = false;
  /// The module runs on ebb's runtime: all buffers lie in one arena, and
  /// library calls take `OpModel::getLibraryScratch`.
  bool usesRuntime = false;
  /// The size from which a barrier keeps a constant fill from running early.
  int64_t leastPinnedFillBytes = 0;
  /// How many copies to or from the host are under way at once, at most.
  size_t maxPendingCopies = SIZE_MAX;
  /// The share of a plan's buffers that is wasted in gaps and small copies.
  double wastedShare = 0;
};

/// The ops of one launch, and how much work they do.
struct InstructionWork {
  Operation *root = nullptr;
  /// The ops that are fused into the root, in the order of the block.
  SmallVector<Operation *> fused;
  double matrixFlops = 0;
  /// All the arithmetic, and the bytes that are read and written.
  double flops = 0, bytes = 0;
};

/// Times that were measured on a real device.
class MeasuredTimes {
public:
  virtual ~MeasuredTimes() = default;
  /// Returns nothing if no measurement is like `work`.
  virtual std::optional<double>
  getSeconds(const InstructionWork &work) const = 0;
};

/// Answers every question of bytes, time and fusion. It is cheap to copy.
class Machine {
public:
  /// Returns the machine for the option `target`, which is empty for the
  /// default of `module`, with the rates of `card`. Emits an error if a name is
  /// unknown, or the card's file cannot be used.
  static FailureOr<Machine> get(ModuleOp module, StringRef target,
                                StringRef card = "h100");
  /// The machine that `ebb-run` is.
  static Machine getEbb();

  /// "xla" or "ebb".
  StringRef getName() const { return name; }
  const Habits &getHabits() const { return habits; }

  void storePartialSums() { habits.storesPartialSums = true; }

  /// `times` then takes the place of the card's estimates. It is not owned.
  void setMeasuredTimes(const MeasuredTimes *times) { measured = times; }

  int64_t getBytes(Value value) const;
  int64_t getBytes(ValueRange values) const;
  /// The scratch memory of `op` itself.
  int64_t getWorkspaceBytes(Operation *op) const;

  /// Estimates one launch that does `work` on matrices of `elementType`, and
  /// reads and writes `bytes`.
  double estimateSeconds(double bytes, Work work = {},
                         Type elementType = {}) const;
  /// Estimates the time that `op` spends on the links between devices.
  double estimateLinkSeconds(Operation *op) const;
  /// Whether the card has a link to the memory of a host.
  bool hasHost() const { return card.hostBytesPerSecond > 0; }
  /// The figures of a copy over that link, or else of one within the device.
  double getCopyBytesPerSecond() const {
    return hasHost() ? card.hostBytesPerSecond : card.bytesPerSecond / 2;
  }
  double getCopyLatencySeconds() const { return card.launchSeconds; }
  /// Returns the time that `ebb.cost` or a profile gives for the root of
  /// `work`, or else `estimate`, plus the times that are given for its fused
  /// ops.
  double getSeconds(const InstructionWork &work, double estimate) const;

private:
  Machine(StringRef name, const Habits &habits);
  static Machine getXLA();

  StringRef name;
  Habits habits;
  Card card;
  const MeasuredTimes *measured = nullptr;
};

} // namespace mlir::ebb

#endif // EBB_LIB_TARGET_MACHINE_H

//===- Backend.h - Runs recurrent networks on a stream ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_BACKEND_H
#define EBB_LIB_RUNTIME_RNN_BACKEND_H

#include "Runtime/Device.h"
#include "Runtime/Rnn/Problem.h"

namespace mlir::ebb::runtime {

/// Gives a pass device memory, aligned to 16 bytes. The memory stays the
/// allocator's, which must not use it again before the stream has done the
/// work.
class ScratchAllocator {
public:
  virtual ~ScratchAllocator() = default;

  /// The most that `allocate` gives.
  virtual int64_t getLimit() const = 0;
  virtual Status allocate(int64_t bytes, void *&memory) = 0;
};

/// Returns the same memory for every request, so it can serve only one stream.
class SlotAllocator final : public ScratchAllocator {
public:
  SlotAllocator(void *slot, int64_t bytes) : slot(slot), slotBytes(bytes) {}

  int64_t getLimit() const override { return slotBytes; }
  Status allocate(int64_t bytes, void *&memory) override;

private:
  void *slot;
  int64_t slotBytes;
};

/// What a forward pass leaves for one backward pass. The contents are opaque.
struct RnnReserve {
  void *memory = nullptr;
  int64_t bytes = 0;
  unsigned algorithm = 0;
};

struct RnnProfileResult {
  bool isValid = false;
  unsigned algorithm = 0;
  int64_t nanoseconds = 0;
  /// The reason, if the result is not valid.
  std::string refusal;
};

/// A status that tells a failure from a refusal. After a refusal, the stream is
/// still usable.
struct [[nodiscard]] RnnOutcome {
  RnnOutcome(Status status = {}) : status(std::move(status)) {}
  static RnnOutcome refuse(std::string reason) {
    RnnOutcome outcome(Status::error(std::move(reason)));
    outcome.isRefusal = true;
    return outcome;
  }
  bool failed() const { return status.failed(); }

  Status status;
  bool isRefusal = false;
};

/// Runs RNNs on one stream. A pass queues its work and returns. Given a profile
/// result, it times the work and waits for it; an algorithm that is not
/// supported, or that asks for more than an allocator's limit, then gives an
/// invalid result and no failure.
class RnnBackend {
public:
  /// Fails for a device that has no back end. `stream` must outlive the result.
  static Status create(Stream &stream, std::unique_ptr<RnnBackend> &backend);
  virtual ~RnnBackend() = default;

  /// Returns the algorithms' names, by number. The first is the default, which
  /// takes any problem and needs the least scratch.
  virtual std::vector<std::string> getAlgorithms() const = 0;
  virtual bool takesUnevenLengths(unsigned algorithm) const = 0;
  /// A cached timing is valid while the model and the version stay the same.
  virtual std::string getDeviceModel() const = 0;
  virtual std::string getLibraryVersion() const = 0;

  RnnOutcome getScratchSizes(const RnnProblem &problem, unsigned algorithm,
                             RnnScratchSizes &sizes);

  /// Inference leaves `reserve` empty, and asks its allocator for nothing.
  Status forward(const RnnProblem &problem, unsigned algorithm,
                 const RnnInputs &inputs, const RnnOutputs &outputs,
                 ScratchAllocator &workspaceAllocator,
                 ScratchAllocator &reserveAllocator, RnnReserve &reserve,
                 RnnProfileResult *profile = nullptr);
  /// Uses the algorithm of the forward pass, and empties `reserve`.
  Status backward(const RnnProblem &problem, const RnnInputs &inputs,
                  const RnnGradients &gradients,
                  ScratchAllocator &workspaceAllocator, RnnReserve &reserve,
                  RnnProfileResult *profile = nullptr);

  virtual Status fillWithZeros(void *memory, int64_t bytes) = 0;
  /// Waits for the stream.
  virtual Status copyToHost(void *to, const void *from, int64_t bytes) = 0;

protected:
  explicit RnnBackend(Stream &stream) : stream(stream) {}

  struct Pass {
    const RnnProblem &problem;
    unsigned algorithm;
    /// False if only the sizes are wanted.
    bool willRun = true;
    RnnScratchSizes sizes = {};
    void *workspace = nullptr, *reserve = nullptr;
  };

  /// Does the host's untimed setup for a pass, and fills in `pass.sizes`. The
  /// problem has been checked.
  virtual RnnOutcome prepare(Pass &pass) = 0;
  /// Run the pass that was prepared last. `runBackward` adds to `dw`.
  virtual RnnOutcome runForward(const Pass &pass, const RnnInputs &inputs,
                                const RnnOutputs &outputs) = 0;
  virtual RnnOutcome runBackward(const Pass &pass, const RnnInputs &inputs,
                                 const RnnGradients &gradients) = 0;

private:
  RnnOutcome checkAndPrepare(Pass &pass);
  RnnOutcome time(RnnProfileResult *profile,
                  const std::function<RnnOutcome()> &run);
  Status conclude(const Pass &pass, const RnnOutcome &outcome,
                  RnnProfileResult *profile) const;

  Stream &stream;
  /// The events that time a pass, created on first use.
  std::unique_ptr<Event> start, stop;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_BACKEND_H

//===- CpuBackend.cpp - Recurrent networks on the CPU ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Backends.h"
#include "Runtime/Rnn/CpuNetwork.h"
#include "Runtime/ThreadPool.h"

#include <cstring>
#include <fstream>

using namespace mlir::ebb::runtime;

/// Marks the start of a reserve from its forward pass until its backward pass.
/// The address cannot identify a reserve, since a program may copy it.
static constexpr char kMagic[16] = "ebb rnn reserve";

namespace {
class CpuBackend final : public RnnBackend {
public:
  explicit CpuBackend(Stream &stream) : RnnBackend(stream) {}

  std::vector<std::string> getAlgorithms() const override {
    return {"by-step", "by-block", "by-sequence"};
  }
  bool takesUnevenLengths(unsigned algorithm) const override { return true; }

  std::string getDeviceModel() const override {
    std::string model = "CPU";
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; model == "CPU" && std::getline(info, line);)
      if (size_t colon = line.find(": ");
          line.rfind("model name", 0) == 0 && colon != std::string::npos)
        model = line.substr(colon + 2);
    return model + ", threads " +
           std::to_string(ThreadPool::getCurrentNumThreads());
  }
  /// Raise the version when the speed or the scratch of an algorithm changes.
  std::string getLibraryVersion() const override { return "ebb-rnn 1"; }

  Status fillWithZeros(void *memory, int64_t bytes) override {
    std::memset(memory, 0, bytes);
    return {};
  }
  Status copyToHost(void *to, const void *from, int64_t bytes) override {
    std::memcpy(to, from, bytes);
    return {};
  }

private:
  static CpuNetwork getNetwork(const Pass &pass) {
    constexpr int64_t kSpans[] = {1, 16, RnnShape::kMaxRows};
    return {pass.problem, kSpans[pass.algorithm], ebbMatrixProduct};
  }
  static void *getContents(const Pass &pass) {
    return pass.reserve ? static_cast<char *>(pass.reserve) + sizeof(kMagic)
                        : nullptr;
  }

  RnnOutcome prepare(Pass &pass) override {
    pass.sizes = getNetwork(pass).getScratchSizes();
    if (pass.problem.shape.isTraining)
      pass.sizes.reserve += sizeof(kMagic);
    return {};
  }

  RnnOutcome runForward(const Pass &pass, const RnnInputs &inputs,
                        const RnnOutputs &outputs) override {
    getNetwork(pass).forward(inputs, outputs, pass.workspace,
                             getContents(pass));
    if (pass.reserve)
      std::memcpy(pass.reserve, kMagic, sizeof(kMagic));
    return {};
  }

  RnnOutcome runBackward(const Pass &pass, const RnnInputs &inputs,
                         const RnnGradients &gradients) override {
    // Reusing a reserve works on the CPU, but gives wrong gradients on a GPU.
    if (std::memcmp(pass.reserve, kMagic, sizeof(kMagic)) != 0)
      return Status::error("the reserve is not from a forward pass on this "
                           "device, or has served a backward pass already");
    std::memset(pass.reserve, 0, sizeof(kMagic));
    getNetwork(pass).backward(inputs, gradients, pass.workspace,
                              getContents(pass));
    return {};
  }
};
} // namespace

std::unique_ptr<RnnBackend>
mlir::ebb::runtime::createCpuRnnBackend(Stream &stream) {
  return std::make_unique<CpuBackend>(stream);
}

//===- Bench.h - Runs an RNN on named arrays, on any device -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_RNN_BENCH_H
#define EBB_TEST_RNN_BENCH_H

#include "Runtime/Allocator.h"
#include "Runtime/Rnn/Backend.h"

#include <map>

namespace mlir::ebb::runtime {

/// By the names that cuDNN has for them: x, w, hx, y, dw and so on.
using NamedArrays = std::map<std::string, std::vector<double>>;

/// Each array is an allocation of its own, and each output starts as NaN.
class Bench {
public:
  /// `name` is "cpu" or "cuda".
  Status open(const std::string &name);

  /// Frees the arrays of the last problem.
  Status load(const RnnProblem &problem, const NamedArrays &inputs);
  /// Allocates exactly what `algorithm` asks for.
  Status forward(unsigned algorithm, RnnProfileResult *profile = nullptr);
  Status backward(RnnProfileResult *profile = nullptr);
  Status read(const std::string &name, std::vector<double> &values);
  /// Loads, runs the passes that the problem has, and reads all outputs.
  Status run(const RnnProblem &problem, unsigned algorithm,
             const NamedArrays &inputs, NamedArrays &outputs,
             RnnProfileResult *profile = nullptr);

  /// Keeps all that it gives until the next `load`.
  struct Scratch final : ScratchAllocator {
    int64_t getLimit() const override { return limit; }
    Status allocate(int64_t bytes, void *&memory) override;

    Bench *bench;
    int64_t limit = INT64_MAX, mostBytes = 0;
  };

  std::unique_ptr<Device> device;
  std::unique_ptr<Stream> stream;
  std::unique_ptr<RnnBackend> backend;
  Scratch workspaces, reserves;
  RnnReserve reserve;

private:
  struct Array {
    void *memory = nullptr;
    size_t count = 0;
  };

  Status upload(const std::string &name, const std::vector<double> &values);
  void *get(const std::string &name) { return arrays[name].memory; }

  Allocator hostAllocator;
  std::vector<Allocator::Memory> allocations;
  std::map<std::string, Array> arrays;
  RnnProblem problem;
};

} // namespace mlir::ebb::runtime

#endif // EBB_TEST_RNN_BENCH_H

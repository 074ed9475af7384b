//===- Bench.cpp - Runs an RNN on named arrays, on any device -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bench.h"

#include "Runtime/CpuDevice.h"
#include "Runtime/Cuda/CudaStream.h"

#include <cmath>
#include <cstring>

using namespace mlir::ebb::runtime;

/// Calls `visit` with a zero of the type that has this size.
template <typename Visitor>
static Status visitType(int64_t elementBytes, Visitor visit) {
  if (elementBytes == 2)
    return visit(_Float16());
  if (elementBytes == 4)
    return visit(0.0F);
  return visit(0.0);
}

Status Bench::open(const std::string &name) {
  workspaces.bench = reserves.bench = this;
  if (name == "cpu") {
    device = std::make_unique<CpuDevice>();
  } else {
    std::unique_ptr<CudaDevice> gpu;
    EBB_TRY(CudaDevice::open(0, gpu));
    device = std::move(gpu);
  }
  stream = device->createStream();
  return RnnBackend::create(*stream, backend);
}

Status Bench::Scratch::allocate(int64_t bytes, void *&memory) {
  Allocator::Memory &made = bench->allocations.emplace_back();
  CudaDevice *gpu = CudaDevice::from(*bench->device);
  EBB_TRY(gpu ? gpu->allocate(bytes, made)
              : bench->hostAllocator.allocate(bytes, made));
  memory = made.get();
  mostBytes = std::max(mostBytes, bytes);
  return {};
}

Status Bench::upload(const std::string &name,
                     const std::vector<double> &values) {
  return visitType(problem.shape.elementBytes, [&](auto zero) -> Status {
    std::vector<decltype(zero)> typed(values.begin(), values.end());
    size_t bytes = typed.size() * sizeof(zero);
    Array &array = arrays[name] = {nullptr, values.size()};
    EBB_TRY(Scratch(workspaces).allocate(bytes, array.memory));
    if (CudaStream *queue = CudaStream::from(*stream))
      queue->copyToDevice(array.memory, typed.data(), bytes);
    else
      std::memcpy(array.memory, typed.data(), bytes);
    return stream->synchronize();
  });
}

Status Bench::read(const std::string &name, std::vector<double> &values) {
  return visitType(problem.shape.elementBytes, [&](auto zero) {
    std::vector<decltype(zero)> typed(arrays[name].count);
    Status status = backend->copyToHost(typed.data(), get(name),
                                        typed.size() * sizeof(zero));
    values.assign(typed.begin(), typed.end());
    return status;
  });
}

Status Bench::load(const RnnProblem &newProblem, const NamedArrays &inputs) {
  static const std::map<std::string, std::string> kOutputsAlike = {
      {"dy", "y"},   {"dhy", "hy"}, {"dcy", "cy"}, {"x", "dx"},
      {"hx", "dhx"}, {"cx", "dcx"}, {"w", "dw"}};
  EBB_TRY(stream->synchronize());
  problem = newProblem;
  arrays.clear();
  allocations.clear();
  workspaces.mostBytes = reserves.mostBytes = 0;
  for (const auto &[name, values] : inputs) {
    EBB_TRY(upload(name, values));
    EBB_TRY(upload(kOutputsAlike.at(name),
                   std::vector<double>(values.size(), NAN)));
  }
  return {};
}

Status Bench::forward(unsigned algorithm, RnnProfileResult *profile) {
  return backend->forward(
      problem, algorithm, {get("x"), get("w"), get("hx"), get("cx")},
      {get("y"), get("hy"), get("cy")}, workspaces, reserves, reserve, profile);
}

Status Bench::backward(RnnProfileResult *profile) {
  return backend->backward(problem, {get("x"), get("w"), get("hx"), get("cx")},
                           {get("y"), get("dy"), get("dhy"), get("dcy"),
                            get("dx"), get("dw"), get("dhx"), get("dcx")},
                           workspaces, reserve, profile);
}

Status Bench::run(const RnnProblem &newProblem, unsigned algorithm,
                  const NamedArrays &inputs, NamedArrays &outputs,
                  RnnProfileResult *profile) {
  EBB_TRY(load(newProblem, inputs));
  EBB_TRY(forward(algorithm, profile));
  if (reserve.memory)
    EBB_TRY(backward(profile));
  outputs.clear();
  for (const auto &[name, array] : arrays)
    if (array.memory && !inputs.count(name) &&
        (problem.shape.isTraining || name[0] != 'd'))
      EBB_TRY(read(name, outputs[name]));
  return {};
}

//===- CudaDevice.h - An NVIDIA GPU as a device -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_CUDADEVICE_H
#define EBB_LIB_RUNTIME_CUDA_CUDADEVICE_H

#include "Runtime/Allocator.h"
#include "Runtime/Cuda/Api.h"
#include "Runtime/Device.h"

#include <map>
#include <mutex>

namespace mlir::ebb::runtime {

/// A GPU, whose streams are `CudaStream`s. Thread-safe.
class CudaDevice final : public Device {
public:
  /// Fails with one line if there is no driver, or no such GPU.
  static Status open(unsigned ordinal, std::unique_ptr<CudaDevice> &device);
  /// Returns null for a device of another kind.
  static CudaDevice *from(Device &device) {
    return dynamic_cast<CudaDevice *>(&device);
  }
  ~CudaDevice() override;

  std::string getName() const override;
  double getClockRate() const override { return clockRate; }
  std::unique_ptr<Stream> createStream() override;
  std::unique_ptr<Event> createEvent() override;

  /// As in "NVIDIA H100 80GB HBM3".
  const std::string &getModel() const { return model; }

  /// Makes this the device of the calling thread's CUDA calls.
  cuda::Result activate() const { return cuda::cuCtxSetCurrent(context); }

  /// Allocates uninitialized memory, which the host cannot access.
  Status allocate(int64_t bytes, Allocator::Memory &memory);
  /// Allocates uninitialized host memory that copies reach without staging, and
  /// kernels at the same address. `bytes` must not be 0.
  Status allocatePinned(int64_t bytes, Allocator::Memory &memory);
  /// Asks the driver, so other processes count too.
  Status getFreeBytes(int64_t &bytes) const;

  /// Finds kernel number `index` of a PTX module, which is loaded when its
  /// `hash` is first seen.
  Status getKernel(uint64_t hash, const char *ptx, uint32_t index,
                   cuda::CUfunction &kernel);

  using EventHandle = cuda::Owned<cuda::CUevent, cuda::cuEventDestroy_v2>;
  /// Reads a reached event, on the scale of the host's steady clock. The device
  /// may keep a share of the event, which must then not be recorded again.
  Status getTime(const std::shared_ptr<EventHandle> &event,
                 int64_t &nanoseconds);

private:
  struct Module {
    cuda::Owned<cuda::CUmodule, cuda::cuModuleUnload> handle;
    std::vector<cuda::CUfunction> kernels;
  };

  explicit CudaDevice(unsigned ordinal) : ordinal(ordinal) {}

  Status initialize();
  Status startClock();

  unsigned ordinal;
  cuda::CUdevice handle = 0;
  cuda::CUcontext context = nullptr;
  std::string model;
  double clockRate = 0;

  std::mutex mutex;
  std::map<uint64_t, Module> modules;
  /// CUDA gives only the time between two events, as a float. So times count
  /// from a recent event whose time is known.
  std::shared_ptr<EventHandle> anchor;
  int64_t anchorTime = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_CUDA_CUDADEVICE_H

//===- CudaDevice.cpp - An NVIDIA GPU as a device -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/CudaDevice.h"

#include "Runtime/Cuda/CudaStream.h"

#include <algorithm>
#include <chrono>
#include <cmath>

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

Status CudaDevice::open(unsigned ordinal, std::unique_ptr<CudaDevice> &device) {
  Result started = cuInit(0);
  if (started.code == CUDA_ERROR_STUB_LIBRARY)
    return Status::error(
        "no CUDA driver is installed: libcuda.so.1 is the toolkit's stub");
  int count = 0;
  if (started.code != CUDA_ERROR_NO_DEVICE) {
    EBB_TRY(started);
    EBB_TRY(cuDeviceGetCount(&count));
  }
  if (ordinal >= static_cast<unsigned>(count))
    return Status::error("there is no device 'cuda:" + std::to_string(ordinal) +
                         "': the CUDA driver sees " + std::to_string(count) +
                         (count == 1 ? " GPU" : " GPUs"));
  std::unique_ptr<CudaDevice> opened(new CudaDevice(ordinal));
  EBB_TRY(opened->initialize());
  device = std::move(opened);
  return {};
}

Status CudaDevice::initialize() {
  EBB_TRY(cuDeviceGet(&handle, static_cast<int>(ordinal)));
  char name[256] = {};
  EBB_TRY(cuDeviceGetName(name, sizeof(name) - 1, handle));
  model = name;
  int kilohertz = 0;
  EBB_TRY(
      cuDeviceGetAttribute(&kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, handle));
  clockRate = kilohertz * 1e3;
  // cuBLAS and cuDNN work in the primary context.
  CUcontext primary = nullptr;
  EBB_TRY(cuDevicePrimaryCtxRetain(&primary, handle));
  context = primary;
  EBB_TRY(activate());
  return startClock();
}

Status CudaDevice::startClock() {
  Owned<CUstream, cuStreamDestroy_v2> stream;
  anchor = std::make_shared<EventHandle>();
  EBB_TRY(stream.create(cuStreamCreate, CU_STREAM_NON_BLOCKING));
  EBB_TRY(anchor->create(cuEventCreate, 0U));
  EBB_TRY(cuEventRecord(*anchor, stream));
  EBB_TRY(cuEventSynchronize(*anchor));
  anchorTime = std::chrono::nanoseconds(
                   std::chrono::steady_clock::now().time_since_epoch())
                   .count();
  return {};
}

CudaDevice::~CudaDevice() {
  if (!context)
    return;
  warnOnFailure(activate());
  modules.clear();
  anchor.reset();
  warnOnFailure(cuDevicePrimaryCtxRelease_v2(handle));
}

std::string CudaDevice::getName() const {
  return "cuda:" + std::to_string(ordinal);
}

std::unique_ptr<Stream> CudaDevice::createStream() {
  return std::make_unique<CudaStream>(*this);
}

std::unique_ptr<Event> CudaDevice::createEvent() {
  return std::make_unique<CudaEvent>(*this);
}

Status CudaDevice::allocate(int64_t bytes, Allocator::Memory &memory) {
  EBB_TRY(activate());
  CUdeviceptr address = 0;
  // The driver refuses a size of 0.
  Result result = cuMemAlloc_v2(&address, std::max<int64_t>(bytes, 1));
  if (result.code == CUDA_ERROR_OUT_OF_MEMORY) {
    int64_t available = 0;
    EBB_TRY(getFreeBytes(available));
    return Status::error("cannot allocate " + std::to_string(bytes) +
                         " bytes: " + getName() + " has " +
                         std::to_string(available) + " free");
  }
  EBB_TRY(result);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto *start = reinterpret_cast<char *>(address);
  memory = Allocator::Memory(start, [this, address](char *) {
    warnOnFailure(activate());
    warnOnFailure(cuMemFree_v2(address));
  });
  return {};
}

Status CudaDevice::allocatePinned(int64_t bytes, Allocator::Memory &memory) {
  EBB_TRY(activate());
  int isUnified = 0;
  EBB_TRY(cuDeviceGetAttribute(&isUnified,
                               CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, handle));
  if (!isUnified)
    return Status::error(
        "the module keeps values in host memory, but " + getName() +
        " has no host memory space, since it lacks unified addressing");
  void *start = nullptr;
  Result result = cuMemAllocHost_v2(&start, bytes);
  if (result.code == CUDA_ERROR_OUT_OF_MEMORY)
    return Status::error("cannot pin " + std::to_string(bytes) +
                         " bytes of host memory");
  EBB_TRY(result);
  memory = Allocator::Memory(static_cast<char *>(start), [this](char *pinned) {
    warnOnFailure(activate());
    warnOnFailure(cuMemFreeHost(pinned));
  });
  return {};
}

Status CudaDevice::getFreeBytes(int64_t &bytes) const {
  size_t available = 0, total = 0;
  EBB_TRY(activate());
  EBB_TRY(cuMemGetInfo_v2(&available, &total));
  bytes = static_cast<int64_t>(available);
  return {};
}

Status CudaDevice::getKernel(uint64_t hash, const char *ptx, uint32_t index,
                             CUfunction &kernel) {
  std::lock_guard lock(mutex);
  Module &module = modules[hash];
  EBB_TRY(module.handle.create(cuModuleLoadData, ptx));
  if (index >= module.kernels.size())
    module.kernels.resize(index + 1);
  kernel = module.kernels[index];
  if (!kernel) {
    std::string name = "kernel_" + std::to_string(index);
    EBB_TRY(cuModuleGetFunction(&kernel, module.handle, name.c_str()));
    module.kernels[index] = kernel;
  }
  return {};
}

Status CudaDevice::getTime(const std::shared_ptr<EventHandle> &event,
                           int64_t &nanoseconds) {
  // Up to here, a float of milliseconds has steps of under 8 ns.
  constexpr float kMaxMilliseconds = 64;
  std::lock_guard lock(mutex);
  float milliseconds = 0;
  EBB_TRY(activate());
  EBB_TRY(cuEventElapsedTime_v2(&milliseconds, *anchor, *event));
  if (milliseconds <= 0) {
    // CUDA does not promise a result for events in reverse order, so swap them.
    EBB_TRY(cuEventElapsedTime_v2(&milliseconds, *event, *anchor));
    milliseconds = -milliseconds;
  }
  nanoseconds = anchorTime + std::llround(milliseconds * 1e6);
  if (milliseconds > kMaxMilliseconds) {
    anchor = event;
    anchorTime = nanoseconds;
  }
  return {};
}

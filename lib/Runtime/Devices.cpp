//===- Devices.cpp - Devices by name, and their memory --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Devices.h"

#include "Runtime/CpuDevice.h"
#include "Runtime/Cuda/CudaStream.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sys/mman.h>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

Status DeviceName::parse(std::string_view text, DeviceName &name) {
  size_t colon = text.find(':');
  std::string_view kind = text.substr(0, colon);
  std::string_view number = colon == text.npos ? "0" : text.substr(colon + 1);
  name.isCuda = kind == "cuda";
  auto [end, error] = std::from_chars(
      number.data(), number.data() + number.size(), name.ordinal);
  if ((name.isCuda || kind == "cpu") && error == std::errc() &&
      end == number.data() + number.size())
    return {};
  return Status::error("unknown device '" + std::string(text) +
                       "'; use 'cpu', 'cuda' or 'cuda:N'");
}

Status runtime::openDevice(DeviceName name, std::unique_ptr<Device> &device) {
  if (!name.isCuda) {
    device = std::make_unique<CpuDevice>(name.ordinal);
    return {};
  }
  std::unique_ptr<CudaDevice> gpu;
  Status status = CudaDevice::open(name.ordinal, gpu);
  device = std::move(gpu);
  return status;
}

static Status
copyWith(void (CudaStream::*enqueue)(void *, const void *, size_t),
         Device &device, void *to, const void *from, size_t bytes) {
  if (bytes == 0)
    return {};
  CudaDevice *gpu = CudaDevice::from(device);
  if (!gpu) {
    std::memcpy(to, from, bytes);
    return {};
  }
  CudaStream stream(*gpu);
  (stream.*enqueue)(to, from, bytes);
  return stream.synchronize();
}

Status runtime::copyToDevice(Device &device, void *to, const void *from,
                             size_t bytes) {
  return copyWith(&CudaStream::copyToDevice, device, to, from, bytes);
}

Status runtime::copyToHost(Device &device, void *to, const void *from,
                           size_t bytes) {
  return copyWith(&CudaStream::copyToHost, device, to, from, bytes);
}

Status Arena::allocate(Device *newDevice, Allocator &allocator, int64_t bytes) {
  device = newDevice;
  if (!device || !CudaDevice::from(*device))
    return allocator.allocate(bytes, memory);
  EBB_TRY(allocator.allocate(*device, bytes, memory));
  copyBytes = bytes;
  size_t size = std::max<int64_t>(bytes, 1);
  void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    return Status::error("cannot map " + std::to_string(bytes) +
                         " bytes on the host");
  copy = Allocator::Memory(static_cast<char *>(mapping),
                           [size](char *start) { munmap(start, size); });
  return {};
}

Status Arena::allocateOnHost(int64_t bytes) {
  if (bytes == 0)
    return {};
  CudaDevice *gpu = device ? CudaDevice::from(*device) : nullptr;
  return gpu ? gpu->allocatePinned(bytes, host)
             : hostAllocator.allocate(bytes, host);
}

bool Arena::isCopy(const char *part) const {
  std::less<const char *> less;
  return copy && !less(part, copy.get()) && less(part, copy.get() + copyBytes);
}

Status Arena::send(const char *part, size_t bytes) const {
  return isCopy(part) ? copyToDevice(*device, getBase() + (part - getView()),
                                     part, bytes)
                      : Status();
}

Status Arena::receive(char *part, size_t bytes) const {
  return isCopy(part)
             ? copyToHost(*device, part, getBase() + (part - getView()), bytes)
             : Status();
}

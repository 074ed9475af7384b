//===- Allocator.cpp - Device memory, and how much was taken --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Allocator.h"

#include "Runtime/Cuda/CudaDevice.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

using namespace mlir::ebb::runtime;
using mlir::ebb::formats::Status;

Status Allocator::allocate(int64_t bytes, Memory &memory) {
  constexpr int64_t kAlignment = 64;
  auto refuse = [&](const std::string &reason) {
    return Status::error("cannot allocate " + std::to_string(bytes) +
                         " bytes: " + reason);
  };
  // Linux would overcommit, and kill the process later.
  int64_t page = sysconf(_SC_PAGESIZE);
  int64_t physical = page * sysconf(_SC_PHYS_PAGES);
  if (bytes > physical - bytesInUse)
    return refuse("the machine has " + std::to_string(physical));

  auto roundUp = [&](int64_t unit) { return (bytes + unit - 1) / unit * unit; };
  int64_t usable = roundUp(page), mapped = usable + 2 * page;
  void *mapping =
      mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return refuse(std::strerror(errno));
  char *start = static_cast<char *>(mapping) + page;
  if (mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) {
    Status status = refuse(std::strerror(errno));
    munmap(mapping, mapped);
    return status;
  }
  madvise(start, usable, MADV_HUGEPAGE);

  bytesInUse += bytes;
  highWaterMark = std::max(highWaterMark, bytesInUse);
  memory = Memory(start + usable - roundUp(kAlignment), [=](char *) {
    munmap(mapping, mapped);
    bytesInUse -= bytes;
  });
  return {};
}

Status Allocator::allocate(Device &device, int64_t bytes, Memory &memory) {
  CudaDevice *gpu = CudaDevice::from(device);
  if (!gpu)
    return allocate(bytes, memory);
  Memory given;
  EBB_TRY(gpu->allocate(bytes, given));
  bytesInUse += bytes;
  highWaterMark = std::max(highWaterMark, bytesInUse);
  auto release = [this, bytes, free = given.get_deleter()](char *start) {
    free(start);
    bytesInUse -= bytes;
  };
  memory = Memory(given.release(), release);
  return {};
}

//===- Devices.cpp - The double's GPUs and their memory -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

namespace cuda_double {

static constexpr int kNumDevices = 2;
static constexpr size_t kDeviceBytes = size_t(4) << 30, kPage = 4096;
/// As floats these bytes are NaNs, which show if they are read.
static constexpr char kUnwritten = '\xff';

static bool isInitialized = false;
static char contexts[kNumDevices];
static thread_local CUcontext current = nullptr;

bool hasContext() { return current != nullptr; }

CUresult enterDriver(const char *function, bool needsContext) {
  if (int code = enter(function, CUDA_ERROR_UNKNOWN))
    return static_cast<CUresult>(code);
  if (!isInitialized)
    return refuse(CUDA_ERROR_NOT_INITIALIZED, "cuInit was not called");
  if (needsContext && !current)
    return refuse(CUDA_ERROR_INVALID_CONTEXT,
                  std::string(function) + " has no context");
  std::lock_guard lock(getState().mutex);
  return getState().isBroken ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

namespace {
/// Its device address is a range that cannot be touched. Its bytes lie after
/// that range, and end where another such page starts. Pinned memory has the
/// address of its bytes.
struct Allocation : Object {
  ~Allocation() override;

  bool isPinned() const { return device == host; }

  char *mapping = nullptr, *device = nullptr, *host = nullptr;
  size_t bytes = 0, mapped = 0;
};
} // namespace

static std::map<const char *, Allocation *, std::greater<>> allocations;
static size_t bytesInUse = 0;

Allocation::~Allocation() {
  std::lock_guard lock(getState().mutex);
  allocations.erase(device);
  bytesInUse -= isPinned() ? 0 : bytes;
  munmap(mapping, mapped);
}

static Allocation *findAllocation(const void *device) {
  std::lock_guard lock(getState().mutex);
  auto found = allocations.lower_bound(static_cast<const char *>(device));
  return found == allocations.end() ? nullptr : found->second;
}

char *translate(const void *device, size_t bytes) {
  Allocation *allocation = findAllocation(device);
  if (!allocation)
    return nullptr;
  size_t offset = static_cast<const char *>(device) - allocation->device;
  return offset + bytes <= allocation->bytes ? allocation->host + offset
                                             : nullptr;
}

static char *reach(const void *device, size_t bytes) {
  char *host = translate(device, bytes);
  if (!host)
    addProblem(std::to_string(bytes) + " bytes are not in device memory");
  return host;
}

char *access(const void *device, size_t bytes) {
  char *host = reach(device, bytes);
  if (host && host == device) {
    std::lock_guard lock(getState().mutex);
    ++getState().counts["pinnedAccess"];
  }
  return host;
}

static const void *toPointer(CUdeviceptr address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const void *>(address);
}

static CUresult enqueueIf(bool isValid, CUstream stream,
                          std::function<void()> work) {
  return isValid && enqueue(stream, std::move(work)) ? CUDA_SUCCESS
                                                     : CUDA_ERROR_INVALID_VALUE;
}

static CUresult allocate(void *&address, size_t bytes, bool isPinned) {
  constexpr size_t kAlignment = 256;
  if (bytes == 0)
    return refuse(CUDA_ERROR_INVALID_VALUE, "0 bytes are allocated");
  auto roundUp = [&](size_t unit) { return (bytes + unit - 1) / unit * unit; };
  size_t span = roundUp(kPage), mapped = 2 * (span + kPage);
  std::unique_lock lock(getState().mutex);
  if (bytes > kDeviceBytes - (isPinned ? 0 : bytesInUse))
    return CUDA_ERROR_OUT_OF_MEMORY;
  void *mapping =
      mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return CUDA_ERROR_OUT_OF_MEMORY;
  auto *allocation = new Allocation();
  allocation->mapping = static_cast<char *>(mapping);
  allocation->bytes = bytes;
  allocation->mapped = mapped;
  char *usable = allocation->mapping + span + kPage;
  mprotect(usable, span, PROT_READ | PROT_WRITE);
  std::memset(usable, kUnwritten, span);
  allocation->host = usable + span - roundUp(kAlignment);
  address = allocation->device =
      isPinned ? allocation->host : allocation->mapping;
  allocations[allocation->device] = allocation;
  bytesInUse += isPinned ? 0 : bytes;
  lock.unlock();
  addObject(allocation, isPinned ? "pinned memory" : "device memory");
  return CUDA_SUCCESS;
}

static CUresult release(const void *address, const char *function,
                        bool isPinned) {
  drainAll();
  Allocation *allocation = findAllocation(address);
  bool isStart = allocation && allocation->device == address &&
                 allocation->isPinned() == isPinned;
  return destroy(isStart ? allocation : nullptr, function, CUDA_ERROR_UNKNOWN);
}

extern "C" {

CUresult cuInit(unsigned) {
  EBB_DOUBLE_ENTER(CUDA_ERROR_UNKNOWN);
  static std::once_flag once;
  std::call_once(once, [] { isInitialized = true; });
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
  *name = code == CUDA_ERROR_UNKNOWN           ? "CUDA_ERROR_UNKNOWN"
          : code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                               : nullptr;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
  EBB_DRIVER_ENTER(false);
  *count = kNumDevices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  EBB_DRIVER_ENTER(false);
  if (ordinal < 0 || ordinal >= kNumDevices)
    return refuse(CUDA_ERROR_INVALID_VALUE, "there is no such device");
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  EBB_DRIVER_ENTER(false);
  std::snprintf(name, size, "Test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice) {
  EBB_DRIVER_ENTER(false);
  *value = attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE ? 1'000'000
           : std::getenv("EBB_DOUBLE_NO_HOST_MEMORY")  ? 0
                                                       : 1;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  EBB_DRIVER_ENTER(false);
  std::lock_guard lock(getState().mutex);
  ++getState().numRetains;
  *context = reinterpret_cast<CUcontext>(&contexts[device]);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice) {
  CUresult code = enterDriver(__func__, false);
  std::lock_guard lock(getState().mutex);
  if (--getState().numRetains == 0)
    current = nullptr;
  return code;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  EBB_DRIVER_ENTER(false);
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
  EBB_DRIVER_ENTER(true);
  std::lock_guard lock(getState().mutex);
  *available = kDeviceBytes - bytesInUse;
  *total = kDeviceBytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  EBB_DRIVER_ENTER(true);
  void *start = nullptr;
  CUresult code = allocate(start, bytes, /*isPinned=*/false);
  *address = reinterpret_cast<uintptr_t>(start);
  return code;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return release(toPointer(address), __func__, /*isPinned=*/false);
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes) {
  EBB_DRIVER_ENTER(true);
  return allocate(*address, bytes, /*isPinned=*/true);
}

CUresult cuMemFreeHost(void *address) {
  return release(address, __func__, /*isPinned=*/true);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  EBB_DRIVER_ENTER(true);
  char *target = reach(toPointer(to), bytes),
       *source = reach(toPointer(from), bytes);
  auto sent = std::make_shared<std::string>();
  auto start = [=] {
    sent->assign(source, bytes);
    std::memset(target, kUnwritten, bytes);
  };
  auto end = [=] {
    if (std::string_view(source, bytes) != *sent)
      addProblem("the source of a copy is written while the copy runs");
    if (std::string_view(target, bytes).find_first_not_of(kUnwritten) !=
        std::string_view::npos)
      addProblem("the target of a copy is written while the copy runs");
    sent->copy(target, bytes);
  };
  return target && source && enqueueSlow(stream, start, end)
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes,
                              CUstream stream) {
  EBB_DRIVER_ENTER(true);
  char *target = access(toPointer(to), bytes);
  // Pageable memory is staged before the call returns.
  return enqueueIf(
      target, stream,
      [target, staged = std::string(static_cast<const char *>(from), bytes)] {
        staged.copy(target, staged.size());
      });
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes,
                              CUstream stream) {
  EBB_DRIVER_ENTER(true);
  char *source = access(toPointer(from), bytes);
  return enqueueIf(source, stream, [=] { std::memcpy(to, source, bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes,
                         CUstream stream) {
  EBB_DRIVER_ENTER(true);
  char *target = access(toPointer(to), bytes);
  return enqueueIf(target, stream, [=] { std::memset(target, value, bytes); });
}

} // extern "C"
} // namespace cuda_double

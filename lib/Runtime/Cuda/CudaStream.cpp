//===- CudaStream.cpp - Streams and events of a GPU -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/CudaStream.h"

#include "Runtime/ExecutionContext.h"

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

bool FirstError::keep(Status status) {
  if (!status.failed())
    return true;
  std::lock_guard lock(mutex);
  if (!isSet) {
    error = std::move(status);
    isSet = true;
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

bool CudaEvent::isReached() const {
  if (!isRecorded || error->failed())
    return true;
  Result result = cuEventQuery(*handle);
  if (result.code == CUDA_ERROR_NOT_READY)
    return false;
  error->keep(result);
  return true;
}

void CudaEvent::wait() const {
  if (isRecorded)
    error->keep(cuEventSynchronize(*handle));
}

int64_t CudaEvent::getNanoseconds() const {
  int64_t nanoseconds = 0;
  if (!time && isRecorded && !error->failed() &&
      error->keep(device.getTime(handle, nanoseconds)))
    time = nanoseconds;
  return time.value_or(0);
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

CudaStream::CudaStream(CudaDevice &device) : Stream(device) {
  submit([&] { return handle.create(cuStreamCreate, CU_STREAM_NON_BLOCKING); });
}

CudaStream::~CudaStream() {
  if (!handle)
    return;
  // Tasks and the libraries' handles must outlive the work that uses them.
  warnOnFailure(getDevice().activate());
  warnOnFailure(cuStreamSynchronize(handle));
}

CudaStream *CudaStream::getCurrent() {
  ExecutionContext *context = ExecutionContext::getCurrent();
  return context ? from(context->getStream()) : nullptr;
}

void CudaStream::enqueue(std::function<void()> task) {
  while (!tasks.empty() && tasks.front().isDone)
    tasks.pop_front();
  submit([&] {
    tasks.emplace_back().run = std::move(task);
    auto run = [](void *data) {
      auto &own = *static_cast<Task *>(data);
      own.run();
      own.isDone = true;
    };
    return cuLaunchHostFunc(handle, run, &tasks.back());
  });
}

void CudaStream::copy(void *to, const void *from, size_t bytes) {
  submit([&] {
    return cuMemcpyAsync(toDevicePointer(to), toDevicePointer(from), bytes,
                         handle);
  });
}

void CudaStream::record(Event &event) {
  auto &own = static_cast<CudaEvent &>(event);
  // The device may still hold the old event as the origin of its clock.
  if (own.handle.use_count() != 1)
    own.handle = std::make_shared<CudaDevice::EventHandle>();
  own.error = error;
  own.time.reset();
  own.isRecorded = submit([&] {
    EBB_TRY(own.handle->create(cuEventCreate, 0U));
    return cuEventRecord(*own.handle, handle);
  });
}

void CudaStream::waitFor(const Event &event) {
  const auto *own = dynamic_cast<const CudaEvent *>(&event);
  if (!own)
    return event.wait();
  submit([&]() -> Status {
    if (own->isRecorded)
      return cuStreamWaitEvent(handle, *own->handle, 0);
    return own->error ? own->error->get() : Status();
  });
}

Status CudaStream::synchronize() {
  ++workCount;
  // Work from before an error may still be running.
  if (handle)
    error->keep(cuStreamSynchronize(handle));
  return error->get();
}

// NVTX is optional, and its functions return a depth rather than a status.

void CudaStream::beginRange(const std::string &name) {
  if (auto *push = nvtxRangePushA.find())
    push(name.c_str());
}

void CudaStream::endRange() {
  if (auto *pop = nvtxRangePop.find())
    pop();
}

template <typename Owner, typename Create, typename SetStream>
static Status openLibrary(Owner &owner, const Create &create,
                          const SetStream &setStream, CUstream stream) {
  if (owner)
    return {};
  Owner made;
  EBB_TRY(made.create(create));
  EBB_TRY(setStream(made, stream));
  owner = std::move(made);
  return {};
}

Status CudaStream::getBlasHandle(cublasHandle_t &result) {
  auto prepare = [](cublasHandle_t made, CUstream stream) {
    // By default cuBLAS may add the parts of a long product in the type of the
    // result, though that has only 16 bits.
    EBB_TRY(cublasSetMathMode(
        made, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    return cublasSetStream_v2(made, stream);
  };
  Status status = openLibrary(blas, cublasCreate_v2, prepare, handle);
  result = blas;
  return status;
}

Status CudaStream::getDnnHandle(cudnnHandle_t &result) {
  Status status = openLibrary(dnn, cudnnCreate, cudnnSetStream, handle);
  result = dnn;
  return status;
}

void CudaStream::copyToDevice(void *device, const void *host, size_t bytes) {
  if (bytes > 0)
    submit([&] {
      return cuMemcpyHtoDAsync_v2(toDevicePointer(device), host, bytes, handle);
    });
}

void CudaStream::copyToHost(void *host, const void *device, size_t bytes) {
  if (bytes > 0)
    submit([&] {
      return cuMemcpyDtoHAsync_v2(host, toDevicePointer(device), bytes, handle);
    });
}

void CudaStream::fillWithZeros(void *device, size_t bytes) {
  if (bytes > 0)
    submit([&] {
      return cuMemsetD8Async(toDevicePointer(device), 0, bytes, handle);
    });
}

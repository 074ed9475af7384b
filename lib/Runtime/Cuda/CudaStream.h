//===- CudaStream.h - Streams and events of a GPU ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_CUDASTREAM_H
#define EBB_LIB_RUNTIME_CUDA_CUDASTREAM_H

#include "Runtime/Cuda/CudaDevice.h"

#include <deque>

namespace mlir::ebb::runtime {

/// The first error of a stream. Its events share it, since they can fail too.
class FirstError {
public:
  bool failed() const { return isSet; }
  Status get() const { return isSet ? error : Status(); }
  /// Returns whether `status` is a success.
  bool keep(Status status);

private:
  std::mutex mutex;
  std::atomic<bool> isSet = false;
  Status error;
};

/// After an error, an event counts as reached, so that nothing waits for ever.
/// Its time is then 0, and its stream reports the error.
class CudaEvent final : public Event {
public:
  explicit CudaEvent(CudaDevice &device) : device(device) {}

  bool isReached() const override;
  void wait() const override;
  int64_t getNanoseconds() const override;

private:
  friend class CudaStream;

  CudaDevice &device;
  std::shared_ptr<CudaDevice::EventHandle> handle;
  /// The error of the stream that the event was last recorded on.
  std::shared_ptr<FirstError> error;
  bool isRecorded = false;
  mutable std::optional<int64_t> time;
};

/// A stream keeps its first error for good: it skips all later work, and
/// `synchronize` returns that error. So does a stream that waits for one of its
/// events.
class CudaStream final : public Stream {
public:
  explicit CudaStream(CudaDevice &device);
  ~CudaStream() override;

  /// `from` and `getCurrent` return null if the stream is not a GPU's.
  static CudaStream *from(Stream &stream) {
    return dynamic_cast<CudaStream *>(&stream);
  }
  /// The stream of the calling thread's execution.
  static CudaStream *getCurrent();

  CudaDevice &getDevice() const {
    return static_cast<CudaDevice &>(Stream::getDevice());
  }

  /// `task` must make no CUDA call. After an error it may never run.
  void enqueue(std::function<void()> task) override;
  /// Host memory must be from `CudaDevice::allocatePinned`.
  void copy(void *to, const void *from, size_t bytes) override;
  void record(Event &event) override;
  void waitFor(const Event &event) override;
  Status synchronize() override;

  std::optional<uint64_t> countWork() const override { return workCount; }
  void beginRange(const std::string &name) override;
  void endRange() override;

  /// Calls `work`, which makes CUDA calls and returns a `Status` or a `Result`,
  /// unless the stream has failed. Returns whether it ran and succeeded.
  template <typename Work>
  bool submit(const Work &work) {
    ++workCount;
    return !error->failed() && error->keep(getDevice().activate()) &&
           error->keep(work());
  }
  /// The first error so far. Does not wait.
  Status getStatus() const { return error->get(); }
  bool hasFailed() const { return error->failed(); }

  /// Use the handles only in the work of `submit`. Those of the libraries are
  /// made on first use, and put their work on this stream.
  cuda::CUstream getHandle() const { return handle; }
  Status getBlasHandle(cuda::cublasHandle_t &result);
  Status getDnnHandle(cuda::cudnnHandle_t &result);

  /// The host's memory must stay as it is until the stream has been waited on.
  void copyToDevice(void *device, const void *host, size_t bytes);
  void copyToHost(void *host, const void *device, size_t bytes);
  void fillWithZeros(void *device, size_t bytes);

private:
  struct Task {
    std::function<void()> run;
    std::atomic<bool> isDone = false;
  };

  std::shared_ptr<FirstError> error = std::make_shared<FirstError>();
  uint64_t workCount = 0;
  /// The stream owns its tasks, as the driver drops callbacks after an error.
  std::deque<Task> tasks;
  cuda::Owned<cuda::CUstream, cuda::cuStreamDestroy_v2> handle;
  cuda::Owned<cuda::cublasHandle_t, cuda::cublasDestroy_v2> blas;
  cuda::Owned<cuda::cudnnHandle_t, cuda::cudnnDestroy> dnn;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_CUDA_CUDASTREAM_H

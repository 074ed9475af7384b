//===- ExecutionContext.h - What a running program uses ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_EXECUTIONCONTEXT_H
#define EBB_LIB_RUNTIME_EXECUTIONCONTEXT_H

#include "Runtime/Device.h"

#include <utility>

namespace mlir::ebb::runtime {

class Caller;
class HostCopies;
class Profiler;
class RnnSession;
class ThreadPool;

/// The state that the calls of the C interface act on. It is thread-local
/// rather than an argument, so that any pipeline can emit those calls.
class ExecutionContext {
public:
  explicit ExecutionContext(Device &device);
  ~ExecutionContext();

  Device &getDevice() const { return stream->getDevice(); }
  Stream &getStream() const { return *stream; }

  /// Without a profiler, hooks do nothing.
  Profiler *getProfiler() const { return profiler; }
  void setProfiler(Profiler *newProfiler) { profiler = newProfiler; }

  /// Without a pool, kernels run on the calling thread.
  ThreadPool *getThreadPool() const { return pool; }
  void setThreadPool(ThreadPool *newPool) { pool = newPool; }

  /// Null until the first call for an RNN.
  std::shared_ptr<RnnSession> &getRnnSession() { return rnnSession; }

  /// Code with values in host memory needs an arena for them.
  char *getHostArena() const { return hostArena; }
  void setHostArena(char *newArena) { hostArena = newArena; }
  HostCopies &getHostCopies();

  /// Code with remote calls needs a caller.
  Caller *getCaller() const { return caller; }
  void setCaller(Caller *newCaller) { caller = newCaller; }

  /// Keeps `message`, unless an error came before.
  void fail(std::string message) {
    error.update(Status::error(std::move(message)));
  }
  /// Whether `fail` was called. Does not look at the stream's errors.
  bool hasFailed() const { return error.failed(); }
  /// Waits for the stream and the copies, and hands over the first error.
  Status finish();

  /// Returns the context of the calling thread's innermost scope, or null.
  static ExecutionContext *getCurrent();

  /// Makes a context current on the calling thread until the scope ends.
  class Scope {
  public:
    explicit Scope(ExecutionContext &context);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    ExecutionContext *outer;
  };

private:
  std::unique_ptr<Stream> stream;
  Profiler *profiler = nullptr;
  ThreadPool *pool = nullptr;
  std::shared_ptr<RnnSession> rnnSession;
  char *hostArena = nullptr;
  /// Null until the first copy.
  std::unique_ptr<HostCopies> hostCopies;

  Caller *caller = nullptr;
  Status error;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_EXECUTIONCONTEXT_H

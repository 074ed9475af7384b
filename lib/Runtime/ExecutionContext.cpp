//===- ExecutionContext.cpp - What a running program uses -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ExecutionContext.h"

#include "Runtime/HostCopies.h"

using namespace mlir::ebb::runtime;

static thread_local ExecutionContext *current = nullptr;

ExecutionContext::ExecutionContext(Device &device)
    : stream(device.createStream()) {}
ExecutionContext::~ExecutionContext() = default;

HostCopies &ExecutionContext::getHostCopies() {
  if (!hostCopies)
    hostCopies = std::make_unique<HostCopies>(*stream);
  return *hostCopies;
}

Status ExecutionContext::finish() {
  Status ofStreams = stream->synchronize();
  if (hostCopies)
    ofStreams.update(hostCopies->synchronize());
  return error.failed() ? std::exchange(error, {}) : ofStreams;
}

ExecutionContext *ExecutionContext::getCurrent() { return current; }

ExecutionContext::Scope::Scope(ExecutionContext &context)
    : outer(std::exchange(current, &context)) {}

ExecutionContext::Scope::~Scope() { current = outer; }

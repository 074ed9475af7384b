//===- Hooks.cpp - The profiling calls of compiled programs ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Files.h"
#include "Runtime/CpuDevice.h"
#include "Runtime/ExecutionContext.h"
#include "Runtime/ProfileOutput.h"
#include "ebb/Formats/RuntimeInterface.h"

#include <cstdio>
#include <cstdlib>
#include <thread>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

static ProfileOutput readEnvironment() {
  ProfileOutput output;
  if (const char *path = std::getenv("EBB_PROFILE"))
    output.profilePath = path;
  if (const char *path = std::getenv("EBB_TRACE"))
    output.tracePath = path;
  return output;
}

namespace {
/// The execution of a program whose host knows nothing of ebb, such as
/// `mlir-runner`. It lasts from the first hook until the process exits.
struct ImplicitExecution {
  ~ImplicitExecution() {
    std::vector<ProfileOutput::File> files;
    Status status = output.finish(profiler, files);
    for (const auto &[path, text] : files)
      if (!status.failed())
        status = formats::writeFile(path, text);
    if (!status.failed())
      return;
    std::fprintf(stderr, "error: %s\n", status.getMessage().c_str());
    // The exit is under way, and there is no other way to change its status.
    std::fflush(nullptr);
    std::_Exit(1);
  }

  std::thread::id thread = std::this_thread::get_id();
  ProfileOutput output = readEnvironment();
  CpuDevice device;
  ExecutionContext context{device};
  Profiler profiler{context.getStream(), output.getProfilerOptions()};
};
} // namespace

static Profiler *getProfiler() {
  if (ExecutionContext *context = ExecutionContext::getCurrent())
    return context->getProfiler();
  static ImplicitExecution execution;
  return execution.thread == std::this_thread::get_id() ? &execution.profiler
                                                        : nullptr;
}

void ebbStartTimer(const char *sites, uint32_t index) {
  if (Profiler *profiler = getProfiler())
    profiler->start(profiler->getSite(sites, index));
}

void ebbStopTimer(const char *sites, uint32_t index) {
  if (Profiler *profiler = getProfiler())
    profiler->stop(profiler->getSite(sites, index));
}

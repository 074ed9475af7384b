//===- Launch.cpp - Runs an emitted program -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

#include "Execution/Manifest.h"
#include "Execution/Npy.h"
#include "Formats/FileUses.h"
#include "Formats/Files.h"
#include "Runtime/Cuda/CudaDevice.h"
#include "Runtime/Devices.h"
#include "Runtime/ExecutionContext.h"
#include "Runtime/Interrupt.h"
#include "Runtime/Rnn/Settings.h"
#include "Runtime/ThreadPool.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Threading.h"

#include <chrono>
#include <cmath>
#include <dlfcn.h>
#include <elf.h>

using namespace mlir::ebb;
using llvm::Error;
using runtime::Status;

static Status toStatus(Error error, const std::string &prefix = "") {
  return error ? Status::error(prefix + llvm::toString(std::move(error)))
               : Status();
}

namespace {
class Launcher {
public:
  explicit Launcher(const LaunchOptions &options) : options(options) {}

  Status run();

private:
  std::string getPath(llvm::StringRef name) const {
    return options.folder + "/" + name.str();
  }
  RawArray getView(const Manifest::Array &array) const {
    return array.getView(arena.getView(array.isOnHost));
  }
  Status readManifest();
  Status checkFlags() const;
  Status checkFiles() const;
  Status load();
  /// Sets `bytes` to how much of the GPU has been taken since it was opened.
  Status measure(std::optional<int64_t> &bytes) const;
  Status setConstants() const;
  Status setArguments() const;
  Status runSteps();
  Status checkResults() const;
  Status writeResults() const;
  Status writeRecords();

  const LaunchOptions &options;
  Manifest manifest;
  void (*entry)(void *) = nullptr;
  std::unique_ptr<runtime::Device> device;
  runtime::Allocator allocator;
  runtime::Arena arena;

  int64_t freeAtStart = 0;
  std::optional<int64_t> withArena, afterFirstStep, afterLastStep;
  std::vector<double> stepSeconds;
  std::vector<runtime::ProfileOutput::File> files;
};
} // namespace

Status Launcher::readManifest() {
  constexpr size_t kMaxBytes = 1 << 30;
  std::string path = getPath(Manifest::kFileName), text;
  EBB_TRY(formats::readFile(path, kMaxBytes, text));
  return toStatus(Manifest::parse(text).moveInto(manifest),
                  "cannot read '" + path + "': ");
}

static Status checkCount(const std::vector<std::string> &files,
                         const char *flag, const char *noun, size_t count) {
  // Archives would take a library that the other machine may lack.
  if (llvm::any_of(files, hasNpzName))
    return Status::error(std::string(flag) +
                         " takes .npy files here; only ebb-run takes .npz");
  if (files.empty() || files.size() == count)
    return {};
  return Status::error(std::string(flag) + " must name a file for each " +
                       noun + ": " + std::to_string(count) + ", not " +
                       std::to_string(files.size()));
}

Status Launcher::checkFlags() const {
  constexpr unsigned kMaxThreads = 1024;
  if (options.steps == 0)
    return Status::error("--steps must be at least 1");
  if (options.numThreads > kMaxThreads)
    return Status::error("--num-threads must be at most " +
                         std::to_string(kMaxThreads));
  if (!std::isfinite(options.tolerance) || options.tolerance < 0)
    return Status::error("--tolerance must be a number, and not negative");
  EBB_TRY(checkCount(options.inputs, "--inputs", "argument",
                     manifest.arguments.size()));
  EBB_TRY(checkCount(options.outputs, "--outputs", "result",
                     manifest.results.size()));
  return checkCount(options.expected, "--expected", "result",
                    manifest.results.size());
}

Status Launcher::checkFiles() const {
  formats::FileUses uses;
  // Here `-` is a name like any other.
  auto addOutput = [&](const char *flag, const std::string &path) {
    uses.addOutput(flag, path == "-" ? "./-" : path);
  };
  uses.addInput("the launcher", "/proc/self/exe");
  for (llvm::StringRef name : std::initializer_list<llvm::StringRef>{
           Manifest::kFileName, Manifest::kCodeFileName,
           Manifest::kConstantsFileName})
    uses.addInput("a part of the program", getPath(name));
  for (const std::string &path : options.inputs)
    uses.addInput("--inputs", path);
  for (const std::string &path : options.expected)
    uses.addInput("--expected", path);
  for (const std::string &path : options.outputs)
    addOutput("--outputs", path);
  addOutput("--summary", options.summary);
  addOutput("--profile", options.profiling.profilePath);
  addOutput("--trace", options.profiling.tracePath);
  addOutput("--rnn-cache", runtime::RnnSettings::get().cachePath);
  return uses.check();
}

/// The loader would crash on a library that a copy has cut short.
static Status checkLength(const std::string &path) {
  std::string bytes;
  EBB_TRY(formats::readFile(path, INT64_MAX, bytes));
  // The table of sections comes last.
  Elf64_Ehdr header = {};
  if (bytes.copy(reinterpret_cast<char *>(&header), sizeof(header)) <
          sizeof(header) ||
      header.e_shoff + size_t(header.e_shnum) * header.e_shentsize >
          bytes.size())
    return Status::error("'" + path + "' is too short");
  return {};
}

Status Launcher::load() {
#ifdef __x86_64__
  if (manifest.processor == "x86-64-v3" && !__builtin_cpu_supports("avx2"))
    return Status::error("the program needs a processor with AVX2");
#endif
  runtime::DeviceName compiled, wanted;
  EBB_TRY(runtime::DeviceName::parse(manifest.device, compiled));
  EBB_TRY(runtime::DeviceName::parse(
      options.device.empty() ? manifest.device : options.device, wanted));
  if (wanted.isCuda != compiled.isCuda)
    return Status::error("the program was compiled for '" + manifest.device +
                         "'");
  EBB_TRY(runtime::openDevice(wanted, device));

  std::string path = getPath(Manifest::kCodeFileName);
  EBB_TRY(checkLength(path));
  void *code = dlopen(path.c_str(), RTLD_NOW);
  entry = reinterpret_cast<void (*)(void *)>(code ? dlsym(code, "ebb_main")
                                                  : nullptr);
  if (!entry)
    return Status::error(std::string("cannot load the program: ") + dlerror());
  if (auto *gpu = runtime::CudaDevice::from(*device))
    EBB_TRY(gpu->getFreeBytes(freeAtStart));
  EBB_TRY(arena.allocate(device.get(), allocator, manifest.arenaBytes));
  EBB_TRY(measure(withArena));
  return arena.allocateOnHost(manifest.hostArenaBytes);
}

Status Launcher::measure(std::optional<int64_t> &bytes) const {
  auto *gpu = runtime::CudaDevice::from(*device);
  if (!gpu)
    return {};
  int64_t available = 0;
  EBB_TRY(gpu->getFreeBytes(available));
  bytes = freeAtStart - available;
  return {};
}

Status Launcher::setConstants() const {
  size_t total = 0;
  for (const Manifest::Array &array : manifest.constants)
    total += array.countBytes();
  std::string path = getPath(Manifest::kConstantsFileName), bytes;
  EBB_TRY(formats::readFile(path, total, bytes));
  if (bytes.size() != total)
    return Status::error("'" + path + "' is too short");
  size_t next = 0;
  for (const Manifest::Array &array : manifest.constants) {
    llvm::MutableArrayRef<char> view = getView(array).bytes;
    next += bytes.copy(view.data(), view.size(), next);
    EBB_TRY(arena.send(view.data(), view.size()));
  }
  return {};
}

Status Launcher::setArguments() const {
  for (auto [index, array] : llvm::enumerate(manifest.arguments)) {
    RawArray view = getView(array);
    if (options.inputs.empty()) {
      fillRandomly(view, options.seed, index);
      // A random integer fits in its low byte, so clamping each byte clamps it.
      if (array.most)
        for (char &byte : view.bytes)
          byte = static_cast<char>(std::min<int64_t>(byte, *array.most));
    } else {
      EBB_TRY(
          toStatus(readNpy(options.inputs[index], view), array.name + ": "));
    }
    EBB_TRY(arena.send(view.bytes.data(), view.bytes.size()));
  }
  return {};
}

Status Launcher::runSteps() {
  runtime::ThreadPool pool(
      options.numThreads ? options.numThreads
                         : llvm::hardware_concurrency().compute_thread_count());
  runtime::ExecutionContext execution(*device);
  runtime::ProfilerOptions profilerOptions =
      options.profiling.getProfilerOptions();
  profilerOptions.blocks = options.blocks;
  runtime::Profiler profiler(execution.getStream(), profilerOptions);
  execution.setThreadPool(&pool);
  execution.setProfiler(&profiler);
  execution.setHostArena(arena.getBase(/*onHost=*/true));
  runtime::ExecutionContext::Scope scope(execution);
  for (uint64_t step = 0; step < options.steps; ++step) {
    auto start = std::chrono::steady_clock::now();
    entry(arena.getBase());
    EBB_TRY(execution.finish());
    std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    if (!options.summary.empty())
      stepSeconds.push_back(time.count());
    if (options.timeSteps)
      llvm::outs() << llvm::format("step %zu: %.3f ms\n", step + 1,
                                   time.count() * 1e3);
    if (step == 0)
      EBB_TRY(measure(afterFirstStep));
    if (runtime::isInterrupted())
      break;
  }
  EBB_TRY(measure(afterLastStep));
  return options.profiling.finish(profiler, files);
}

Status Launcher::checkResults() const {
  for (auto [index, path] : llvm::enumerate(options.expected)) {
    RawArray actual = getView(manifest.results[index]);
    std::vector<char> bytes(actual.bytes.size());
    RawArray expected = {actual.type, actual.shape, bytes};
    std::string name = "result " + std::to_string(index);
    EBB_TRY(toStatus(readNpy(path, expected), name + ": "));
    EBB_TRY(toStatus(compare(actual, expected, options.tolerance),
                     llvm::formatv("{0} differs from '{1}': ", name, path)));
  }
  return {};
}

Status Launcher::writeResults() const {
  for (auto [path, array] : llvm::zip(options.outputs, manifest.results)) {
    std::string bytes;
    llvm::raw_string_ostream os(bytes);
    writeNpy(os, getView(array));
    EBB_TRY(formats::writeFile(path, bytes));
  }
  return {};
}

Status Launcher::writeRecords() {
  if (!options.summary.empty()) {
    llvm::json::Object summary{{"version", 1},
                               {"peak_bytes", allocator.getHighWaterMark()},
                               {"host_peak_bytes", manifest.hostArenaBytes},
                               {"live_bytes", manifest.liveBytes},
                               {"step_seconds", stepSeconds}};
    if (withArena) {
      summary["taken_by_arena"] = *withArena;
      summary["taken_after_first_step"] = *afterFirstStep;
      summary["taken_after_last_step"] = *afterLastStep;
    }
    files.push_back(
        {options.summary,
         llvm::formatv("{0:2}\n", llvm::json::Value(std::move(summary)))});
  }
  for (const runtime::ProfileOutput::File &file : files)
    EBB_TRY(formats::writeFile(file.path, file.text));
  return {};
}

Status Launcher::run() {
  EBB_TRY(readManifest());
  EBB_TRY(checkFlags());
  EBB_TRY(checkFiles());
  EBB_TRY(load());
  EBB_TRY(setConstants());
  EBB_TRY(setArguments());
  std::optional<runtime::InterruptGuard> guard;
  if (options.profiling.getProfilerOptions().enabled ||
      !options.summary.empty())
    guard.emplace();
  EBB_TRY(runSteps());
  for (const Manifest::Array &array : manifest.results)
    EBB_TRY(arena.receive(getView(array).bytes.data(), array.countBytes()));
  llvm::outs() << "peak memory: " << allocator.getHighWaterMark() << " B\n";
  if (manifest.hostArenaBytes > 0)
    llvm::outs() << "peak host memory: " << manifest.hostArenaBytes << " B\n";
  llvm::outs().flush();
  // An interrupted run has done too few steps, so its results are not used.
  if (!runtime::isInterrupted()) {
    EBB_TRY(checkResults());
    EBB_TRY(writeResults());
  }
  return writeRecords();
}

Status mlir::ebb::launch(const LaunchOptions &options) {
  return Launcher(options).run();
}

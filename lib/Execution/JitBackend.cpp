//===- JitBackend.cpp - Compiles callees when they are called -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/JitBackend.h"

#include "Analysis/Describe.h"
#include "Execution/Executable.h"
#include "Prepare/RemoteCalls.h"
#include "Runtime/Remote/CallRouter.h"

using namespace mlir;
using namespace mlir::ebb;

using runtime::Status;

namespace {
class JitBackend final : public runtime::Backend, runtime::DeviceMemory {
public:
  JitBackend(std::string name, std::unique_ptr<runtime::Device> device,
             bool isCuda, CalleeSource &source)
      : name(std::move(name)), device(std::move(device)), isCuda(isCuda),
        source(source) {}

  runtime::Device &getDevice() override { return *device; }
  DeviceMemory &getMemory() override { return *this; }
  int64_t getPeakBytes() const override { return allocator.getHighWaterMark(); }
  Status instantiate(const runtime::Callee &callee,
                     std::unique_ptr<runtime::Function> &function) override;

  /// Gives the arena to `executable`.
  Status load(Executable &executable, std::vector<void *> &buffers);

private:
  bool isOnHost() const override { return !isCuda; }
  Status copyToDevice(void *to, const void *from, size_t bytes) override {
    return runtime::copyToDevice(*device, to, from, bytes);
  }
  Status copyToHost(void *to, const void *from, size_t bytes) override {
    return runtime::copyToHost(*device, to, from, bytes);
  }

  Status reserve(const Program &program);

  std::string name;
  std::unique_ptr<runtime::Device> device;
  bool isCuda;
  CalleeSource &source;
  runtime::Allocator allocator;
  std::optional<runtime::Arena> arena;
  int64_t arenaBytes = 0, hostArenaBytes = 0;
  /// The executable whose constants the arena holds.
  const Executable *loaded = nullptr;
};

struct JitFunction final : runtime::Function {
  JitFunction(JitBackend &backend, std::unique_ptr<Executable> executable)
      : backend(backend), executable(std::move(executable)) {}

  Status load(std::vector<void *> &buffers) override {
    return backend.load(*executable, buffers);
  }
  Status run(runtime::ExecutionContext &context) override {
    return executable->runStep(context);
  }

  JitBackend &backend;
  std::unique_ptr<Executable> executable;
};
} // namespace

Status JitBackend::instantiate(const runtime::Callee &callee,
                               std::unique_ptr<runtime::Function> &function) {
  std::lock_guard lock(source.mutex);
  // The error goes to the caller, which may be on another rank.
  Status status;
  ScopedDiagnosticHandler handler(
      source.module->getContext(), [&](Diagnostic &diagnostic) {
        std::string line = getSourceLine(diagnostic.getLocation());
        if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
          status.update(Status::error(line + (line.empty() ? "" : ": ") +
                                      diagnostic.str()));
      });
  OwningOpRef<ModuleOp> module = source.module->clone();
  makeCallsPlain(*module, name);
  LoweringOptions options;
  options.entry = callee.function;
  options.hooks = source.hooks;
  options.siblings = source.functions.lookup(name);
  llvm::erase(options.siblings, callee.function);
  std::unique_ptr<Executable> executable =
      Executable::compileWithoutArena(*module, options, *device);
  if (executable)
    function = std::make_unique<JitFunction>(*this, std::move(executable));
  else
    status.update(Status::error("it does not compile"));
  return status;
}

Status JitBackend::reserve(const Program &program) {
  if (arena && program.arenaBytes <= arenaBytes &&
      program.hostArenaBytes <= hostArenaBytes)
    return {};
  arenaBytes = std::max(arena ? arenaBytes : 0, program.arenaBytes);
  hostArenaBytes = std::max(arena ? hostArenaBytes : 0, program.hostArenaBytes);
  // `emplace` frees the old arena first.
  Status status = arena.emplace().allocate(device.get(), allocator, arenaBytes);
  if (!status.failed())
    status = arena->allocateOnHost(hostArenaBytes);
  if (status.failed())
    arena.reset();
  return status;
}

Status JitBackend::load(Executable &executable, std::vector<void *> &buffers) {
  const Program &program = executable.getProgram();
  if (std::exchange(loaded, nullptr) != &executable) {
    EBB_TRY(reserve(program));
    EBB_TRY(executable.load(*arena));
  }
  loaded = &executable;
  for (const Program::Array &array :
       llvm::concat<const Program::Array>(program.arguments, program.results))
    buffers.push_back(arena->getBase(array.isOnHost) + array.offset);
  return {};
}

Status ebb::openJitBackend(std::string name, runtime::DeviceName hardware,
                           CalleeSource &source,
                           std::unique_ptr<runtime::Backend> &backend) {
  std::unique_ptr<runtime::Device> device;
  EBB_TRY(runtime::openDevice(hardware, device));
  backend = std::make_unique<JitBackend>(std::move(name), std::move(device),
                                         hardware.isCuda, source);
  return {};
}

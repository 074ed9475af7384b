//===- Executable.cpp - A compiled module and its memory ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Executable.h"

#include "Analysis/Describe.h"
#include "Execution/Jit.h"
#include "Model/Sizes.h"
#include "Runtime/Cuda/CudaDevice.h"

using namespace mlir;
using namespace mlir::ebb;

Executable::Executable(Program program) : program(std::move(program)) {}
Executable::~Executable() = default;

FailureOr<Program> ebb::buildProgram(ModuleOp module,
                                     const LoweringOptions &options) {
  DialectRegistry registry;
  insertProgramDialects(registry, options.isForCuda);
  module.getContext()->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    module.getContext()->getOrLoadDialect(name);
  return lowerToProgram(module, options);
}

std::unique_ptr<Executable> Executable::compile(ModuleOp module,
                                                LoweringOptions options,
                                                runtime::Allocator &allocator,
                                                runtime::Device *device) {
  options.isForCuda = device && runtime::CudaDevice::from(*device);
  FailureOr<Program> program = buildProgram(module, options);
  if (failed(program))
    return nullptr;

  std::unique_ptr<Executable> result(new Executable(std::move(*program)));
  runtime::Status status =
      result->ownArena.allocate(device, allocator, result->program.arenaBytes);
  if (status.failed()) {
    emitError(getSourceLocation(module.getLoc()))
        << status.getMessage() << "; --ebb-fit with target=ebb lowers the peak";
    return nullptr;
  }
  status = result->ownArena.allocateOnHost(result->program.hostArenaBytes);
  if (!status.failed())
    status = result->load(result->ownArena);
  if (status.failed()) {
    emitError(getSourceLocation(module.getLoc())) << status.getMessage();
    return nullptr;
  }
  return failed(result->generateCode()) ? nullptr : std::move(result);
}

std::unique_ptr<Executable>
Executable::compileWithoutArena(ModuleOp module, LoweringOptions options,
                                runtime::Device &device) {
  options.isForCuda = runtime::CudaDevice::from(device) != nullptr;
  FailureOr<Program> program = buildProgram(module, options);
  if (failed(program))
    return nullptr;
  std::unique_ptr<Executable> result(new Executable(std::move(*program)));
  return failed(result->generateCode()) ? nullptr : std::move(result);
}

LogicalResult Executable::generateCode() {
  OwningOpRef<ModuleOp> code = std::move(program.module);
  if (succeeded(lowerToLLVM(*code)))
    jit = Jit::compile(*code, kProgramEntryName);
  return success(jit != nullptr);
}

runtime::Status Executable::load(const runtime::Arena &target) {
  arena = &target;
  runtime::Status status;
  for (auto [array, value] : program.constants) {
    ArrayView view = getView(array);
    fill(view, value);
    status.update(arena->send(view.bytes.data(), view.bytes.size()));
  }
  return status;
}

ArrayView Executable::getView(const Program::Array &array) const {
  return {array.type,
          {arena->getView(array.isOnHost) + array.offset,
           static_cast<size_t>(getByteSize(array.type))}};
}

SmallVector<ArrayView> Executable::getArguments() const {
  return llvm::map_to_vector(program.arguments,
                             [&](auto &array) { return getView(array); });
}

SmallVector<ArrayView> Executable::getResults() const {
  return llvm::map_to_vector(program.results,
                             [&](auto &array) { return getView(array); });
}

runtime::Status Executable::sendArguments() const {
  for (ArrayView view : getArguments())
    EBB_TRY(arena->send(view.bytes.data(), view.bytes.size()));
  return {};
}

runtime::Status Executable::receiveResults() const {
  for (ArrayView view : getResults())
    EBB_TRY(arena->receive(view.bytes.data(), view.bytes.size()));
  return {};
}

runtime::Status Executable::runStep(runtime::ExecutionContext &context) {
  runtime::ExecutionContext::Scope scope(context);
  context.setHostArena(arena->getBase(/*onHost=*/true));
  jit->call(arena->getBase());
  return context.finish();
}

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

Executable::Executable() = default;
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

  std::unique_ptr<Executable> result(new Executable());
  runtime::Status status =
      result->arena.allocate(device, allocator, program->arenaBytes);
  if (status.failed()) {
    emitError(getSourceLocation(module.getLoc()))
        << status.getMessage() << "; --ebb-fit with target=ebb lowers the peak";
    return nullptr;
  }
  OwningOpRef<ModuleOp> code = std::move(program->module);
  if (failed(lowerToLLVM(*code)))
    return nullptr;
  result->jit = Jit::compile(*code, kProgramEntryName);
  if (!result->jit)
    return nullptr;
  for (auto [array, value] : program->constants) {
    ArrayView view = result->getView(array);
    fill(view, value);
    status = result->arena.send(view.bytes.data(), view.bytes.size());
    if (status.failed()) {
      emitError(getSourceLocation(module.getLoc())) << status.getMessage();
      return nullptr;
    }
  }
  result->program = std::move(*program);
  return result;
}

ArrayView Executable::getView(const Program::Array &array) const {
  return {array.type,
          {arena.getView() + array.offset,
           static_cast<size_t>(getByteSize(array.type, Target::Ebb))}};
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
    EBB_TRY(arena.send(view.bytes.data(), view.bytes.size()));
  return {};
}

runtime::Status Executable::receiveResults() const {
  for (ArrayView view : getResults())
    EBB_TRY(arena.receive(view.bytes.data(), view.bytes.size()));
  return {};
}

runtime::Status Executable::runStep(runtime::ExecutionContext &context) {
  runtime::ExecutionContext::Scope scope(context);
  jit->call(arena.getBase());
  return context.finish();
}

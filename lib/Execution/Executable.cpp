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

using namespace mlir;
using namespace mlir::ebb;

Executable::Executable() = default;
Executable::~Executable() = default;

std::unique_ptr<Executable> Executable::compile(ModuleOp module,
                                                const LoweringOptions &options,
                                                runtime::Allocator &allocator) {
  DialectRegistry registry;
  insertProgramDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    module.getContext()->getOrLoadDialect(name);
  FailureOr<Program> program = lowerToProgram(module, options);
  if (failed(program))
    return nullptr;

  std::unique_ptr<Executable> result(new Executable());
  runtime::Status status =
      allocator.allocate(program->arenaBytes, result->arena);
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
  for (auto [array, value] : program->constants)
    fill(result->getView(array), value);
  result->program = std::move(*program);
  return result;
}

ArrayView Executable::getView(const Program::Array &array) const {
  return {array.type,
          {arena.get() + array.offset,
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

runtime::Status Executable::runStep(runtime::ExecutionContext &context) {
  runtime::ExecutionContext::Scope scope(context);
  jit->call(arena.get());
  return context.finish();
}

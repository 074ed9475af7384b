//===- Jit.cpp - Machine code for this process ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Jit.h"

#include "Execution/RawArrays.h"
#include "Formats/CopyInterface.h"
#include "Formats/GridInterface.h"
#include "Formats/RnnInterface.h"
#include "Runtime/Remote/Caller.h"
#include "ebb/Formats/KernelInterface.h"
#include "ebb/Formats/RuntimeInterface.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::ebb;
namespace orc = llvm::orc;

static llvm::Error defineRuntime(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  define("ebbCheck", ebbCheck);
  define("ebbConvolution", ebbConvolution);
  define("ebbFetch", ebbFetch);
  define("ebbGetHostArena", ebbGetHostArena);
  define("ebbHasFailed", ebbHasFailed);
  define("ebbLaunch", ebbLaunch);
  define("ebbLaunchGrid", ebbLaunchGrid);
  define("ebbMatrixProduct", ebbMatrixProduct);
  define("ebbRemoteCall", ebbRemoteCall);
  define("ebbRemoteWait", ebbRemoteWait);
  define("ebbRnnBackward", ebbRnnBackward);
  define("ebbRnnForward", ebbRnnForward);
  define("ebbRnnTune", ebbRnnTune);
  define("ebbStartCopy", ebbStartCopy);
  define("ebbStartTimer", ebbStartTimer);
  define("ebbStopTimer", ebbStopTimer);
  define("ebbTryConvolution", ebbTryConvolution);
  define("ebbWaitForCopy", ebbWaitForCopy);
  define("__truncdfbf2", __truncdfbf2);
  define("__truncsfbf2", __truncsfbf2);
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

/// A step has hundreds of small kernels, so compiling often takes longer than
/// running. These are the passes of -O2 that such loops gain from.
static llvm::Error optimize(llvm::Module &module,
                            llvm::TargetMachine &machine) {
  constexpr StringLiteral kPipeline =
      "inferattrs,function(early-cse,instcombine<no-verify-fixpoint>,"
      "simplifycfg,loop-mssa(loop-rotate,licm,simple-loop-unswitch),"
      "simplifycfg,loop(indvars,loop-idiom,loop-deletion),loop-vectorize,"
      "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, kPipeline))
    return error;
  passes.run(module, modules);
  return llvm::Error::success();
}

static llvm::Expected<std::unique_ptr<orc::LLJIT>>
build(std::unique_ptr<llvm::Module> module,
      std::unique_ptr<llvm::LLVMContext> context) {
  orc::ThreadSafeModule owner(std::move(module), std::move(context));
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  if (llvm::Error error = optimize(*owner.getModuleUnlocked(), **machine))
    return error;

  auto jit = orc::LLJITBuilder().setJITTargetMachineBuilder(*host).create();
  if (!jit)
    return jit;
  if (llvm::Error error = defineRuntime(**jit))
    return error;
  if (llvm::Error error = (*jit)->addIRModule(std::move(owner)))
    return error;
  return jit;
}

static std::unique_ptr<llvm::Module> translate(ModuleOp module,
                                               llvm::LLVMContext &context) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  context.setDiscardValueNames(true);
  return translateModuleToLLVMIR(module, context);
}

static InFlightDiagnostic report(ModuleOp module, llvm::Error error) {
  return emitError(module.getLoc())
         << "cannot generate code: " << llvm::toString(std::move(error));
}

FailureOr<std::string> ebb::compileToObject(ModuleOp module,
                                            StringRef processor) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = translate(module, context);
  if (!code)
    return failure();
  orc::JITTargetMachineBuilder target{
      llvm::Triple(llvm::sys::getProcessTriple())};
  target.setCPU(processor.str())
      .setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small);
  auto machine = target.createTargetMachine();
  if (!machine)
    return report(module, machine.takeError());
  if (llvm::Error error = optimize(*code, **machine))
    return report(module, std::move(error));
  auto object = orc::SimpleCompiler(**machine)(*code);
  if (!object)
    return report(module, object.takeError());
  return (*object)->getBuffer().str();
}

Jit::Jit() = default;
Jit::~Jit() = default;

std::unique_ptr<Jit> Jit::compile(ModuleOp module, StringRef entryName) {
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code = translate(module, *context);
  if (!code)
    return nullptr;

  auto refuse = [&](llvm::Error error) {
    report(module, std::move(error));
    return nullptr;
  };
  auto jit = build(std::move(code), std::move(context));
  if (!jit)
    return refuse(jit.takeError());
  llvm::Expected<orc::ExecutorAddr> address = (*jit)->lookup(entryName);
  if (!address)
    return refuse(address.takeError());
  std::unique_ptr<Jit> result(new Jit());
  result->jit = std::move(*jit);
  result->entry = address->toPtr<void (*)(void *)>();
  return result;
}

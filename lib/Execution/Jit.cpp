//===- Jit.cpp - Machine code for this process ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Jit.h"

#include "Formats/GridInterface.h"
#include "ebb/Formats/KernelInterface.h"
#include "ebb/Formats/RuntimeInterface.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::ebb;
namespace orc = llvm::orc;

/// LLVM calls this where the CPU cannot round to bfloat16, and libgcc has it
/// only from version 13 on. The result is the low half of a float register.
template <typename Real>
static float truncateToBFloat(Real real) {
  APFloat value(real);
  bool losesInfo = false;
  value.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &losesInfo);
  return value.bitcastToAPInt().zext(32).bitsToFloat();
}

static llvm::Error defineRuntime(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  define("ebbCheck", ebbCheck);
  define("ebbConvolution", ebbConvolution);
  define("ebbFetch", ebbFetch);
  define("ebbHasFailed", ebbHasFailed);
  define("ebbLaunch", ebbLaunch);
  define("ebbLaunchGrid", ebbLaunchGrid);
  define("ebbMatrixProduct", ebbMatrixProduct);
  define("ebbStartTimer", ebbStartTimer);
  define("ebbStopTimer", ebbStopTimer);
  define("ebbTryConvolution", ebbTryConvolution);
  define("__truncdfbf2", truncateToBFloat<double>);
  define("__truncsfbf2", truncateToBFloat<float>);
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
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  llvm::Module &code = *owner.getModuleUnlocked();
  code.setDataLayout((*machine)->createDataLayout());
  code.setTargetTriple((*machine)->getTargetTriple());
  if (llvm::Error error = optimize(code, **machine))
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

Jit::Jit() = default;
Jit::~Jit() = default;

std::unique_ptr<Jit> Jit::compile(ModuleOp module, StringRef entryName) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(module, *context);
  if (!code)
    return nullptr;

  auto refuse = [&](llvm::Error error) {
    emitError(module.getLoc())
        << "cannot generate code: " << llvm::toString(std::move(error));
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

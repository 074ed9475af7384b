//===- ToLLVM.cpp - From a program to the LLVM dialect --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Lowering.h"

#include "Conversion/Nvvm.h"
#include "ebb/Conversion/Passes.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::ebb;

/// A call into the C library would keep its loop from being vectorized.
static void approximateFunctions(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return name == math::ExpOp::getOperationName() ||
           name == math::LogOp::getOperationName() ||
           name == math::TanhOp::getOperationName();
  });
  walkAndApplyPatterns(module, std::move(patterns));
}

static LogicalResult runPasses(ModuleOp module) {
  approximateFunctions(module);
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(createLowerProfilingPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createConvertComplexToStandardPass());
  passes.addPass(arith::createArithExpandOpsPass());
  passes.addPass(createConvertMathToLLVMPass({/*approximateLog1p=*/false}));
  passes.addPass(createConvertMathToFuncs());
  passes.addPass(createConvertMathToLibmPass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertComplexToLLVMPass());
  passes.addPass(createConvertIndexToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createUBToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(module);
}

/// Makes the host code return early once a fetch or a remote call has failed,
/// so that it never acts on their invalid results.
static void returnOnFailure(ModuleOp module) {
  SymbolTable symbols(module);
  constexpr StringLiteral kFallible[] = {"ebbFetch", "ebbRemoteWait"};
  if (llvm::none_of(kFallible,
                    [&](StringRef name) { return symbols.lookup(name); }))
    return;
  SmallVector<LLVM::CallOp> calls;
  module.walk([&](LLVM::CallOp call) {
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
    if (llvm::is_contained(kFallible, callee.getName()) ||
        callee.getName().starts_with(kFunctionPrefix))
      calls.push_back(call);
  });
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  Type i32 = b.getI32Type();
  auto hasFailed = LLVM::LLVMFuncOp::create(
      b, "ebbHasFailed", LLVM::LLVMFunctionType::get(i32, {}));
  for (LLVM::CallOp call : calls) {
    Block *before = call->getBlock();
    Block *after = before->splitBlock(call->getNextNode());
    Block *exit = b.createBlock(after);
    SmallVector<Value, 1> results;
    for (Type type : call->getParentOfType<LLVM::LLVMFuncOp>().getResultTypes())
      results.push_back(LLVM::ZeroOp::create(b, type));
    LLVM::ReturnOp::create(b, results);
    b.setInsertionPointToEnd(before);
    Value answer = LLVM::CallOp::create(b, hasFailed, ValueRange()).getResult();
    LLVM::CondBrOp::create(b, LLVM::TruncOp::create(b, b.getI1Type(), answer),
                           exit, after);
  }
}

static void embedKernels(ModuleOp module, const std::string &ptx) {
  uint64_t hash = llvm::xxh3_64bits(ptx);
  std::string bytes =
      std::string(reinterpret_cast<const char *>(&hash), sizeof(hash)) + ptx +
      '\0';
  Builder builder(module);
  auto global = module.lookupSymbol<LLVM::GlobalOp>(kKernelTextName);
  global.setGlobalType(
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()));
  global.setValueAttr(builder.getStringAttr(bytes));
  global.setLinkage(LLVM::Linkage::Private);
}

LogicalResult ebb::lowerToLLVM(ModuleOp module, std::string *ptx) {
  OwningOpRef<ModuleOp> kernels =
      module.lookupSymbol<ModuleOp>(kKernelModuleName);
  if (kernels)
    (*kernels)->remove();
  if ((kernels && failed(runPasses(*kernels))) || failed(runPasses(module)))
    return failure();
  if (kernels) {
    FailureOr<std::string> text = compileToPTX(*kernels);
    if (failed(text))
      return failure();
    embedKernels(module, *text);
    if (ptx)
      *ptx = std::move(*text);
  }
  returnOnFailure(module);
  return success();
}

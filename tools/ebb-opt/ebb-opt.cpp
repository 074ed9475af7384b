//===- ebb-opt.cpp - Runs ebb's and MLIR's passes on a module -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "Driver.h"
#include "PipeMeasure.h"
#include "Target/Card.h"
#include "ebb/Conversion/Passes.h"
#include "ebb/Dialect/Bufferization.h"
#include "ebb/Dialect/Ebb.h"
#include "ebb/StableHLO/Dialects.h"
#include "ebb/Transforms/Passes.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  registry.insert<mlir::ebb::EbbDialect>();
  mlir::ebb::registerBufferizationExternalModels(registry);
  mlir::ebb::registerStableHLODialects(registry);

  mlir::registerAllPasses();
  mlir::ebb::registerEbbPasses();
  mlir::ebb::registerEbbConversionPasses();

  using Accuracy = mlir::ebb::AimSearch::Accuracy;
  llvm::cl::opt<Accuracy> askCaller(
      "ask-caller", llvm::cl::Hidden,
      llvm::cl::desc("Have the calling process measure each candidate of "
                     "--ebb-fit, as ebb.jit does"),
      llvm::cl::values(
          clEnumValN(Accuracy::Near, "near",
                     "ebb's figures are close to the caller's"),
          clEnumValN(Accuracy::Far, "far", "They may be far off")));
  llvm::cl::opt<bool> printCards(
      "print-cards",
      llvm::cl::desc("Print the cards that the option card can name, as JSON"));
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver strings(allocator);
  llvm::SmallVector<char *> arguments =
      mlir::ebb::mendSpaces({argv, argv + argc}, strings);
  auto [input, output] = mlir::registerAndParseCLIOptions(
      static_cast<int>(arguments.size()), arguments.data(),
      "ebb optimizer driver", registry);
  if (printCards) {
    mlir::ebb::Card::printAll(llvm::outs());
    return 0;
  }
  mlir::ebb::PipeMeasure measure(askCaller);
  return mlir::asMainReturnCode(
      mlir::ebb::runDriver(input, output, registry,
                           askCaller.getNumOccurrences() ? &measure : nullptr));
}

//===- ebb-opt.cpp - Runs ebb's and MLIR's passes on a module -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Driver.h"
#include "Transforms/ProgressInterface.h"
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
#include "llvm/Support/InitLLVM.h"

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  registry.insert<mlir::ebb::EbbDialect>();
  mlir::ebb::registerBufferizationExternalModels(registry);
  mlir::ebb::registerStableHLODialects(registry);
  registry.addExtension(
      +[](mlir::MLIRContext *, mlir::BuiltinDialect *builtin) {
        builtin->addInterfaces<mlir::ebb::ProgressInterface>();
      });
  mlir::registerAllPasses();
  mlir::ebb::registerEbbPasses();
  mlir::ebb::registerEbbConversionPasses();

  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "ebb optimizer driver", registry);
  return mlir::asMainReturnCode(mlir::ebb::runDriver(input, output, registry));
}

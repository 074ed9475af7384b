//===- demo-fit.cpp - A compiler that embeds ebb --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// usage: demo-fit FILE BUDGET

#include "ebb/Analysis/Ordering.h"
#include "ebb/Analysis/Peak.h"
#include "ebb/Dialect/Interfaces.h"
#include "ebb/Transforms/Passes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

#include "DemoDialect.h.inc"

#include "DemoDialect.cpp.inc"
#define GET_OP_CLASSES
#include "DemoOps.h.inc"
#define GET_OP_CLASSES
#include "DemoOps.cpp.inc"

void demo::DemoDialect::initialize() { addOperations<MixOp>(); }

// What ebb cannot see for itself.

double demo::MixOp::getMatrixFlops() {
  auto type = cast<ShapedType>(getType());
  return 2.0 * type.getNumElements() * type.getDimSize(0);
}

int64_t demo::MixOp::getWorkspaceBytes() {
  return cast<ShapedType>(getRhs().getType()).getNumElements() * sizeof(float);
}

static LogicalResult printPeak(ModuleOp module) {
  FailureOr<ebb::Peak> peak = ebb::findPeak(module);
  if (failed(peak))
    return failure();
  llvm::outs() << "// peak: " << peak->bytes << " bytes\n";
  for (const ebb::Peak::Buffer &buffer : peak->buffers)
    llvm::outs() << "//   " << buffer.bytes << " from " << buffer.origin << ": "
                 << buffer.reason << "\n";
  return success();
}

/// Says how each of our ops must stand to the next.
static LogicalResult printOrder(ModuleOp module) {
  FailureOr<ebb::Ordering> ordering =
      ebb::Ordering::build(module, ebb::Ordering::By::Dependence);
  if (failed(ordering))
    return failure();
  llvm::outs() << "// order:";
  Operation *previous = nullptr;
  module.walk([&](demo::MixOp op) {
    if (previous)
      llvm::outs() << " " << ebb::getName(ordering->compare(previous, op));
    previous = op;
  });
  llvm::outs() << "\n";
  return success();
}

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: demo-fit FILE BUDGET\n";
    return 2;
  }
  MLIRContext context;
  context.loadDialect<demo::DemoDialect, func::FuncDialect>();
  // ebb's summary and errors come to the host's handler.
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(argv[1], sources, &context);
  if (!module || failed(printPeak(*module)) || failed(printOrder(*module)))
    return 1;

  ebb::FitPassOptions options;
  options.budget = argv[2];
  PassManager passes(&context);
  passes.addPass(ebb::createFitPass(options));
  passes.addPass(createCSEPass()); // The barriers keep it from undoing the fit.
  if (failed(passes.run(*module)) || failed(printPeak(*module)))
    return 1;
  llvm::outs() << *module << "\n";
  return 0;
}

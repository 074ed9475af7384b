//===- EbbPlugin.cpp - The passes and the dialect for mlir-opt ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Version.inc"
#include "ebb/Conversion/Passes.h"
#include "ebb/Dialect/Bufferization.h"
#include "ebb/Dialect/Ebb.h"
#include "ebb/Transforms/Passes.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

static void registerPasses() {
  ebb::registerEbbPasses();
  ebb::registerEbbConversionPasses();
}

/// Registers the passes too, so that one flag loads everything.
static void registerDialect(DialectRegistry *registry) {
  registry->insert<ebb::EbbDialect>();
  ebb::registerBufferizationExternalModels(*registry);
  registerPasses();
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ebb", EBB_VERSION, registerDialect};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ebb", EBB_VERSION, registerPasses};
}

//===- EbbStableHLOPlugin.cpp - The StableHLO reader for mlir-opt ---------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Version.inc"
#include "ebb/StableHLO/Dialects.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ebb-stablehlo", EBB_VERSION,
          [](DialectRegistry *registry) {
            ebb::registerStableHLODialects(*registry);
          }};
}

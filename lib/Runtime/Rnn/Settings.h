//===- Settings.h - How compiled programs choose algorithms -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_SETTINGS_H
#define EBB_LIB_RUNTIME_RNN_SETTINGS_H

#include <string>

namespace mlir::ebb::runtime {

struct RnnSettings {
  /// Returns the process's settings, which a tool may change before it runs
  /// anything. They start from `EBB_RNN_CACHE` and `EBB_RNN_ALGORITHM`.
  static RnnSettings &get();

  /// Empty for no cache.
  std::string cachePath;
  /// Empty for the autotuner's choice.
  std::string algorithm;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_SETTINGS_H

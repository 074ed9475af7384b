//===- RnnSlots.h - Gives RNNs the memory that is left ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_RNNSLOTS_H
#define EBB_LIB_TRANSFORMS_RNNSLOTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Takes back what `growRnnSlots` gave. Returns whether there was any.
FailureOr<bool> shrinkRnnSlots(ModuleOp module, StringRef entryName);

struct GrownSlots {
  size_t numOps = 0;
  int64_t peak = 0;
};

/// Lets the workspaces of the RNN ops grow up to 4 times, which the faster
/// algorithms need, while the peak for `Target::Ebb` stays within `budget`.
/// Passes of one shape share their algorithm, so they grow together.
FailureOr<GrownSlots> growRnnSlots(ModuleOp module, StringRef entryName,
                                   int64_t budget);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_RNNSLOTS_H

//===- RnnCalls.h - Calls of the runtime for RNNs ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_RNNCALLS_H
#define EBB_LIB_CONVERSION_RNNCALLS_H

#include "Conversion/LibraryCalls.h"

namespace mlir::ebb {

/// The calls of RnnInterface.h for ebb's RNN ops and for JAX's custom calls.
/// The latter are not converted first, so that a report, a fit and a profile of
/// the module describe the ops that run.
struct RnnCalls {
  /// Emits an error for a pass that cannot be run. `siblings` are as in
  /// `LoweringOptions`.
  static FailureOr<RnnCalls> find(ModuleOp module, const PeakMemory &memory,
                                  ArrayRef<std::string> siblings);

  DenseMap<Operation *, LibraryCall> passes;
  /// A call of the autotuner for each shape, made before any instruction. Each
  /// also takes the entry's frame, which is still free then: tuning needs no
  /// memory beyond the arena.
  SmallVector<LibraryCall, 0> tunings;
  /// As in `Program`.
  std::vector<std::pair<unsigned, int32_t>> lengthArguments;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_RNNCALLS_H

//===- RnnInterface.h - What programs call to run an RNN --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_RNNINTERFACE_H
#define EBB_LIB_FORMATS_RNNINTERFACE_H

// As in KernelInterface.h, a call acts on the execution of the calling thread.
// A pointer that the network has no use for is ignored.

#include "Formats/RnnShape.h"

struct EbbRnn {
  mlir::ebb::formats::RnnShape shape;
  /// The sizes of the slots in the arena.
  int64_t workspaceBytes = 0, reserveBytes = 0;
  int64_t hasLengths = false, addsToDw = false;
  /// For tuning only.
  int64_t memoryBytes = 0;
};

extern "C" {

/// Chooses the algorithm for a shape, unless the execution has chosen one. The
/// slot sizes in `rnn` are the smallest of any pass of that shape. Timing may
/// overwrite `memory`.
void ebbRnnTune(const EbbRnn *rnn, void *memory);

/// `location` is the source location, for error messages.
void ebbRnnForward(const EbbRnn *rnn, const void *x, const void *weights,
                   const void *hx, const void *cx, const int32_t *lengths,
                   void *y, void *hy, void *cy, void *reserve, void *workspace,
                   const char *location);
void ebbRnnBackward(const EbbRnn *rnn, const void *x, const void *weights,
                    const void *hx, const void *cx, const int32_t *lengths,
                    const void *y, const void *dy, const void *dhy,
                    const void *dcy, void *dx, void *dw, void *dhx, void *dcx,
                    void *reserve, void *workspace, const char *location);
}

#endif // EBB_LIB_FORMATS_RNNINTERFACE_H

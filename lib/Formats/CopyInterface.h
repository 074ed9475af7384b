//===- CopyInterface.h - Host memory, for programs --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_COPYINTERFACE_H
#define EBB_LIB_FORMATS_COPYINTERFACE_H

// The part of the C interface that only a program with values in host memory
// needs. Kernels and libraries can reach that memory on every device.

#include <cstdint>

extern "C" {

/// Returns the arena that holds the values in host memory.
void *ebbGetHostArena();

/// Starts a copy that follows the work so far, and runs beside later work.
/// Returns a ticket, which must be waited for once.
int64_t ebbStartCopy(void *to, const void *from, int64_t bytes,
                     int64_t isToHost);

/// Holds later work back until the copy is over. Does not block the host.
void ebbWaitForCopy(int64_t ticket);
}

#endif // EBB_LIB_FORMATS_COPYINTERFACE_H

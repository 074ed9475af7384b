//===- RuntimeInterface.h - What compiled programs call ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_FORMATS_RUNTIMEINTERFACE_H
#define EBB_FORMATS_RUNTIMEINTERFACE_H

// The interface is the same on every device. A call acts on the execution that
// runs on the calling thread. It returns no status: the execution keeps its
// first error, and reports that when it ends.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Start and stop timing entry `index` of `sites`, which is the program's table
/// of instructions and computations, as JSON. The table is known by its
/// address, so it must stay there until the execution ends.
void ebbStartTimer(const char *sites, uint32_t index);
void ebbStopTimer(const char *sites, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif // EBB_FORMATS_RUNTIMEINTERFACE_H

//===- Nvtx.cpp - Counts ranges, and checks their nesting -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Double.h"

namespace cuda_double {

static thread_local int depth = 0;
/// What NVTX returns when no tool is attached.
static constexpr int kNoTool = -2;

extern "C" {

int nvtxRangePushA(const char *name) {
  enter(__func__, kNoTool);
  ++depth;
  return name && *name ? kNoTool : refuse(kNoTool, "a range has no name");
}

int nvtxRangePop() {
  enter(__func__, kNoTool);
  return depth-- > 0 ? kNoTool : refuse(kNoTool, "no range is open");
}

} // extern "C"
} // namespace cuda_double

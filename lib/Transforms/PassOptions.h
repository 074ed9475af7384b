//===- PassOptions.h - Options that several passes have ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_PASSOPTIONS_H
#define EBB_LIB_TRANSFORMS_PASSOPTIONS_H

#include "Analysis/ResolveTarget.h"

#endif // EBB_LIB_TRANSFORMS_PASSOPTIONS_H

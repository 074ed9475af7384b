//===- Interfaces.cpp - What ebb asks of an op ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Dialect/Interfaces.h"

#include "ebb/Dialect/Interfaces.cpp.inc"

//===- TradeoffReport.h - A tradeoff as text and as JSON --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_TRADEOFFREPORT_H
#define EBB_LIB_REPORT_TRADEOFFREPORT_H

#include "Fit/Tradeoff.h"

namespace mlir::ebb {

void printTradeoff(raw_ostream &os, const Tradeoff &tradeoff);
void writeJSONTradeoff(raw_ostream &os, const Tradeoff &tradeoff);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_TRADEOFFREPORT_H

//===- ReportPage.h - The report as a web page ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_HTML_REPORTPAGE_H
#define EBB_LIB_REPORT_HTML_REPORTPAGE_H

#include "Prepare/AsRun.h"
#include "Report/Findings.h"
#include "Report/FitHistory.h"

#include <deque>

namespace mlir::ebb {

/// Writes one self-contained page about the peak of each device, and how it
/// came to be. Adds the peak before a fit to `findings`, which has one element
/// for each device.
void writeHTMLReport(raw_ostream &os, ArrayRef<DevicePeak> devices,
                     std::deque<Findings> &findings, const FitHistory &history);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_HTML_REPORTPAGE_H

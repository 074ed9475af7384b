//===- PeakReport.h - Tells where the memory goes ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_PEAKREPORT_H
#define EBB_LIB_REPORT_PEAKREPORT_H

#include "Prepare/AsRun.h"
#include "Report/Findings.h"
#include "llvm/Support/JSON.h"

namespace mlir::ebb {

/// Says why the peak of a sharded module is only an estimate, if it is.
std::string getShardedNote(const PeakMemory &memory);

/// Returns "arguments SIZE, temporaries SIZE", with the other parts of the
/// peak.
std::string describeShares(const PeakMemory &memory);

/// Returns "TYPE from ORIGIN in NAME".
std::string describeContents(const LiveBuffer &buffer);

/// Prints the peak and where it falls; `top` rows each of the buffers, the
/// arguments and the names there, and of the time; and the advice.
void printReport(raw_ostream &os, const Findings &findings, unsigned top);

/// Writes the peak, its parts and the time, as fields of an open object.
void writeFigures(llvm::json::OStream &json, const PeakMemory &memory);

/// Writes the report, with all the buffers, as JSON, and the peak of each
/// device.
/// `withFrames` adds the call stack of each source line.
void writeJSONReport(llvm::json::OStream &json, const Findings &findings,
                     ArrayRef<DevicePeak> devices, bool withFrames = false);
void writeJSONReport(llvm::json::OStream &json, const PeakMemory &memory,
                     const PeakExplanation &explanation,
                     ArrayRef<DevicePeak> devices, bool withFrames = false);

/// Adds notes that say what holds the peak, and what would help.
void attachExplanation(InFlightDiagnostic &diagnostic, const PeakMemory &memory,
                       const PeakExplanation &explanation);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_PEAKREPORT_H

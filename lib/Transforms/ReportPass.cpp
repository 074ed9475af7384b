//===- ReportPass.cpp - Reports the peak memory ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Transforms/HTML/ReportPage.h"
#include "Transforms/Messages.h"
#include "Transforms/PassOptions.h"
#include "Transforms/Report.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_REPORTPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

/// Replaces a regular file whole or not at all. A pipe, a device or a link
/// cannot be replaced, so it is written in place.
static llvm::Error writeFile(StringRef path, StringRef contents) {
  namespace fs = llvm::sys::fs;
  fs::file_type type = fs::get_file_type(path, /*Follow=*/false);
  if (type == fs::file_type::regular_file ||
      type == fs::file_type::file_not_found ||
      type == fs::file_type::status_error)
    return llvm::writeToOutput(path, [&](raw_ostream &os) {
      os << contents;
      return llvm::Error::success();
    });
  std::error_code error;
  llvm::raw_fd_ostream os(path, error);
  if (!error) {
    os << contents;
    os.flush();
    error = os.error();
    os.clear_error();
  }
  return error ? llvm::createFileError(path, error) : llvm::Error::success();
}

namespace {
struct ReportPass : ebb::impl::ReportPassBase<ReportPass> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<Target> resolved = resolveTarget(getOperation(), target);
    if (failed(resolved))
      return signalPassFailure();
    FailureOr<std::vector<Task>> tasks = findTasks(getOperation(), entry);
    if (failed(tasks))
      return signalPassFailure();
    FailureOr<std::vector<DevicePeak>> devices =
        findDevicePeaks(getOperation(), *tasks, *resolved);
    if (failed(devices))
      return signalPassFailure();
    const PeakMemory *memory = devices->front().memory.get();
    PeakExplanation explanation = explainPeak(*memory);
    emitMessage(&getContext(), [&](raw_ostream &os) {
      if (devices->size() == 1)
        return printReport(os, *memory, explanation, top);
      for (const DevicePeak &peak : *devices) {
        os << "on " << peak.task->device.getValue() << ", ";
        printReport(os, *peak.memory, explainPeak(*peak.memory), top);
      }
    });
    write(json, [&](raw_ostream &os) {
      writeJSONReport(os, *memory, explanation, *devices);
    });
    write(html, [&](raw_ostream &os) {
      writeHTMLReport(os, *memory, explanation, getAnalysis<FitHistory>());
    });
  }

  /// Does nothing without a `path`.
  void write(StringRef path, function_ref<void(raw_ostream &)> print) {
    if (path.empty())
      return;
    std::string text;
    llvm::raw_string_ostream os(text);
    print(os);
    if (llvm::Error error = writeFile(path, text)) {
      emitError(UnknownLoc::get(&getContext()))
          << "cannot write the report to " << llvm::toString(std::move(error));
      signalPassFailure();
    }
  }
};
} // namespace

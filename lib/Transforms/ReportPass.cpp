//===- ReportPass.cpp - Reports the peak memory ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Report/HTML/ReportPage.h"
#include "Report/PeakReport.h"
#include "Transforms/Messages.h"
#include "Transforms/ToolInterface.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_REPORTPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

namespace {
struct ReportPass : ebb::impl::ReportPassBase<ReportPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    return declareFiles(context, [&](formats::FileUses &files) {
      if (Card::isFile(card))
        files.addInput("card=", card);
      files.addInput("measured=", measured);
      files.addOutput("json=", json);
      files.addOutput("html=", html);
    });
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<Machine> machine = Machine::get(getOperation(), target, card);
    if (failed(machine))
      return signalPassFailure();
    std::optional<Measured> figures;
    if (llvm::Error error = measured.empty()
                                ? llvm::Error::success()
                                : readMeasured(measured).moveInto(figures)) {
      emitError(UnknownLoc::get(&getContext())) << toString(std::move(error));
      return signalPassFailure();
    }
    FailureOr<std::vector<DevicePeak>> devices =
        findDevicePeaks(getOperation(), entry, *machine);
    if (failed(devices))
      return signalPassFailure();
    std::deque<Findings> findings;
    for (const DevicePeak &peak : *devices)
      findings.emplace_back(*peak.memory, explainPeak(*peak.memory),
                            figures && findings.empty() ? &*figures : nullptr);
    emitMessage(&getContext(), [&](raw_ostream &os) {
      for (auto [peak, found] : llvm::zip_equal(*devices, findings)) {
        if (devices->size() > 1)
          os << "on " << peak.task.device.getValue() << ", ";
        printReport(os, found, top);
      }
    });
    auto writeJSON = [&](raw_ostream &os) {
      llvm::json::OStream stream(os, /*IndentSize=*/2);
      writeJSONReport(stream, findings.front(), *devices);
      os << "\n";
    };
    auto writeHTML = [&](raw_ostream &os) {
      writeHTMLReport(os, *devices, findings, getAnalysis<FitHistory>());
    };
    if (failed(emitFile(&getContext(), json, writeJSON)) ||
        failed(emitFile(&getContext(), html, writeHTML)))
      signalPassFailure();
  }
};
} // namespace

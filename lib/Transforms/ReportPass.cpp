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
      files.addOutput("json=", json);
      files.addOutput("html=", html);
    });
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<Machine> machine = Machine::get(getOperation(), target, card);
    if (failed(machine))
      return signalPassFailure();
    FailureOr<std::vector<DevicePeak>> devices =
        findDevicePeaks(getOperation(), entry, *machine);
    if (failed(devices))
      return signalPassFailure();
    const PeakMemory *memory = devices->front().memory.get();
    PeakExplanation explanation = explainPeak(*memory);
    emitMessage(&getContext(), [&](raw_ostream &os) {
      if (devices->size() == 1)
        return printReport(os, *memory, explanation, top);
      for (const DevicePeak &peak : *devices) {
        os << "on " << peak.task.device.getValue() << ", ";
        printReport(os, *peak.memory, explainPeak(*peak.memory), top);
      }
    });
    auto writeJSON = [&](raw_ostream &os) {
      llvm::json::OStream stream(os, /*IndentSize=*/2);
      writeJSONReport(stream, *memory, explanation, *devices);
      os << "\n";
    };
    auto writeHTML = [&](raw_ostream &os) {
      writeHTMLReport(os, *devices, getAnalysis<FitHistory>());
    };
    if (failed(emitFile(&getContext(), json, writeJSON)) ||
        failed(emitFile(&getContext(), html, writeHTML)))
      signalPassFailure();
  }
};
} // namespace

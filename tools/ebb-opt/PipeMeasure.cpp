//===- PipeMeasure.cpp - Asks the calling process for peaks ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PipeMeasure.h"

#include "Report/PeakReport.h"
#include "Support/JSON.h"
#include "ebb/StableHLO/BooleanConstants.h"

#include <iostream>

using namespace mlir;
using namespace mlir::ebb;

static llvm::Expected<Reading> readAnswer() {
  std::string line;
  std::getline(std::cin, line);
  llvm::Expected<llvm::json::Value> answer = parseJSON(line);
  if (!answer)
    return answer.takeError();
  Reading reading;
  llvm::json::Path::Root path;
  llvm::json::ObjectMapper fields(*answer, path);
  if (!fields || !fields.map("id", reading.id) ||
      !fields.map("resident_bytes", reading.resident) ||
      !fields.map("temporary_bytes", reading.temporaries) ||
      !fields.mapOptional("host_bytes", reading.hostBytes) ||
      !fields.map("refused", reading.isRefused) ||
      !fields.map("estimate", reading.isEstimate))
    return path.getError();
  return reading;
}

FailureOr<Reading> PipeMeasure::measure(ModuleOp fitted,
                                        const PeakMemory &model) {
  std::optional<std::string> text;
  if (fitted) {
    std::string printed;
    llvm::raw_string_ostream packed(printed), unpacked(text.emplace());
    fitted->print(packed);
    unpackBooleanConstants(printed, unpacked);
  }
  llvm::json::OStream json(llvm::outs());
  json.object([&] {
    json.attribute("module", text);
    writeFigures(json, model);
  });
  (llvm::outs() << '\n').flush();

  llvm::Expected<Reading> reading = readAnswer();
  if (!reading)
    return emitError(
               UnknownLoc::get(model.getContexts().getEntry().getContext()))
           << "the caller gave no peak: "
           << llvm::toString(reading.takeError());
  return *reading;
}

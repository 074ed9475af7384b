//===- RnnGpuCheck.cpp - Holds a back end to cuDNN's vectors --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// RnnGpuCheck VECTORS [cuda|cpu]
//
// Runs each case with each algorithm, in training and in inference, and prints
// a line for it. The vectors were recorded with cuDNN 9.19 on an H100.

#include "Bench.h"
#include "Formats/Files.h"

#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using nlohmann::json;

static RnnProblem readProblem(const json &given) {
  using Cell = RnnShape::Cell;
  using Layout = RnnShape::Layout;
  const std::map<std::string, Cell> cells = {{"LSTM", Cell::Lstm},
                                             {"GRU", Cell::Gru},
                                             {"RNN_TANH", Cell::Tanh},
                                             {"RNN_RELU", Cell::Relu}};
  const std::map<std::string, Layout> layouts = {
      {"SEQ_MAJOR_UNPACKED", Layout::StepMajor},
      {"SEQ_MAJOR_PACKED", Layout::Packed},
      {"BATCH_MAJOR_UNPACKED", Layout::BatchMajor}};
  const std::map<std::string, int64_t> sizes = {
      {"half", 2}, {"float", 4}, {"double", 8}};
  return {{cells.at(given.at("cellMode")), layouts.at(given.at("layout")),
           sizes.at(given.at("dataType")), given.at("inputSize"),
           given.at("hiddenSize"), given.at("numLayers"),
           given.at("dirMode") == "BIDIRECTIONAL" ? 2 : 1,
           given.at("maxSeqLength"), given.at("batchSize")},
          given.at("seqLengths")};
}

/// Returns the largest difference, which is infinite for a NaN.
static double compare(const NamedArrays &actual, const NamedArrays &expected) {
  double largest = actual.empty() ? INFINITY : 0;
  for (const auto &[name, values] : actual) {
    for (size_t index = 0; index < values.size(); ++index) {
      double difference = std::abs(values[index] - expected.at(name).at(index));
      largest =
          std::isnan(difference) ? INFINITY : std::max(largest, difference);
    }
  }
  return largest;
}

/// The bounds must cover what was recorded, and what this library asks for.
static Status checkBounds(const Bench &bench, const RnnShape &shape,
                          const json &given) {
  const json &recorded = given.at(shape.isTraining ? "training" : "inference");
  if (std::max<int64_t>(bench.workspaces.mostBytes,
                        recorded.at("workSpaceBytes")) >
          shape.getWorkspaceBound() ||
      std::max<int64_t>(bench.reserves.mostBytes,
                        recorded.at("reserveSpaceBytes")) >
          shape.getReserveBound())
    return Status::error("the scratch exceeds its bound");
  return {};
}

static Status check(Bench &bench, const json &given, std::string &report) {
  RnnProblem problem = readProblem(given);
  RnnShape &shape = problem.shape;
  // A half has steps of 2^-8 where the largest gradients are.
  double tolerance = shape.elementBytes == 2   ? 4e-3
                     : shape.elementBytes == 4 ? 2e-6
                                               : 1e-13;
  NamedArrays inputs = given.at("inputs"), expected = given.at("outputs"),
              actual;
  std::vector<std::string> names = bench.backend->getAlgorithms();
  for (unsigned algorithm = 0; algorithm < names.size(); ++algorithm) {
    double largest = 0;
    RnnProfileResult profile;
    for (bool isTraining : {false, true}) {
      shape.isTraining = isTraining;
      // Only the default algorithm must take every case.
      Status status = bench.run(problem, algorithm, inputs, actual,
                                algorithm == 0 ? nullptr : &profile);
      if (!status.failed() && algorithm == 0)
        status = checkBounds(bench, shape, given);
      if (status.failed())
        return status;
      if (profile.refusal.empty())
        largest = std::max(largest, compare(actual, expected));
    }
    char number[32];
    std::snprintf(number, sizeof(number), "%.1e", largest);
    report += " " + names[algorithm] + " " +
              (profile.refusal.empty() ? number : "refused");
    // cuDNN's other algorithms round otherwise than the recorded one.
    if (largest >
        (algorithm > 0 && shape.elementBytes == 4 ? 10 : 1) * tolerance)
      return Status::error("the results differ");
  }
  return {};
}

int main(int argc, char **argv) {
  Bench bench;
  std::string text;
  Status status = argc < 2
                      ? Status::error("usage: RnnGpuCheck VECTORS [cuda|cpu]")
                      : formats::readFile(argv[1], 1 << 24, text);
  json root = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!status.failed() && (!root.contains("cases") || root["cases"].empty()))
    status = Status::error("the file has no cases");
  if (!status.failed())
    status = bench.open(argc > 2 ? argv[2] : "cuda");
  if (status.failed()) {
    std::fprintf(stderr, "error: %s\n", status.getMessage().c_str());
    return 1;
  }

  bool hasMiss = false;
  for (const json &given : root["cases"]) {
    std::string report = given.at("name").get<std::string>() + ":";
    status = check(bench, given, report);
    hasMiss |= status.failed();
    std::printf("%s%s\n", report.c_str(),
                status.failed() ? (" FAILED: " + status.getMessage()).c_str()
                                : "");
  }
  return hasMiss ? 1 : 0;
}

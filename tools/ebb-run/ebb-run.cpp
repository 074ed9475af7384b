//===- ebb-run.cpp - Compiles a module and runs it ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runner.h"
#include "Runtime/Interrupt.h"
#include "Runtime/Rnn/Settings.h"
#include "ebb/Dialect/Ebb.h"
#include "ebb/StableHLO/Dialects.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

namespace cl = llvm::cl;

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::OptionCategory category("ebb-run options");
  cl::cat own(category);
  cl::opt<std::string> module(cl::Positional, cl::Required, own,
                              cl::desc("<module>"));
  cl::opt<std::string> entry(
      "entry", own, cl::value_desc("name"),
      cl::desc("The function to run; by default main, or the only public one"));
  cl::opt<std::string> device(
      "device", own,
      cl::desc("Where to run it: cpu, cuda or cuda:N; by "
               "default what ebb.device says, or cpu"));
  cl::opt<unsigned> threads(
      "num-threads", own,
      cl::desc("How many threads to use; by default all cores"));
  cl::opt<uint64_t> steps(
      "steps", own, cl::init(1),
      cl::desc("How often to run it; donated arguments carry over"));
  cl::list<std::string> inputs(
      "inputs", own, cl::CommaSeparated, cl::value_desc("files"),
      cl::desc("A .npy file for each argument, or one .npz file"));
  cl::opt<uint64_t> seed(
      "seed", own, cl::desc("Draws the arguments if there are no inputs"));
  cl::list<std::string> outputs(
      "outputs", own, cl::CommaSeparated, cl::value_desc("files"),
      cl::desc("A .npy file for each result, or one .npz file"));
  cl::opt<std::string> compare(
      "compare", own, cl::value_desc("module"),
      cl::desc("Run this module too, and fail unless the results agree"));
  cl::opt<double> tolerance(
      "tolerance", own, cl::init(1e-5),
      cl::desc("How far floats may differ, as a share of a result's largest"));
  cl::opt<bool> timeSteps("time-steps", own,
                          cl::desc("Print how long each step takes"));
  cl::opt<std::string> summary(
      "summary", own, cl::value_desc("file"),
      cl::desc("Write the peak and the times as JSON"));
  cl::opt<std::string> transfers(
      "transfers", own, cl::value_desc("file"),
      cl::desc("Write what went from device to device in each step, as JSON"));
  cl::opt<std::string> emit(
      "emit", own, cl::value_desc("folder"),
      cl::desc("Write the compiled program and a launcher, and run nothing"));
  auto &rnn = mlir::ebb::runtime::RnnSettings::get();
  cl::opt<std::string, /*ExternalStorage=*/true> rnnCache(
      "rnn-cache", own, cl::value_desc("file"), cl::location(rnn.cachePath),
      cl::desc(
          "Where to keep the timings of RNN algorithms; empty for nowhere"));
  cl::opt<std::string, /*ExternalStorage=*/true> rnnAlgorithm(
      "rnn-algorithm", own, cl::value_desc("name"), cl::location(rnn.algorithm),
      cl::desc("Run RNNs with this algorithm, and time none"));
  mlir::ebb::ProfilingFlags profilingFlags(category);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv, "Runs a StableHLO or linalg module in one arena\n");

  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  registry.insert<mlir::ebb::EbbDialect>();
  mlir::ebb::registerStableHLODialects(registry);

  mlir::ebb::RunOptions options;
  options.module = module;
  options.entry = entry;
  options.device = device;
  options.numThreads = threads;
  options.steps = steps;
  options.inputs = inputs;
  options.seed = seed;
  options.outputs = outputs;
  options.compare = compare;
  options.tolerance = tolerance;
  options.timeSteps = timeSteps;
  options.summary = summary;
  options.transfers = transfers;
  if (emit.getNumOccurrences()) {
    options.emit = emit;
    for (const auto &[name, flag] : cl::getRegisteredOptions())
      if (flag->getNumOccurrences() &&
          llvm::is_contained(flag->Categories, &category) && flag != &emit &&
          flag != &entry && flag != &device) {
        llvm::WithColor::error(llvm::errs(), "ebb-run")
            << "--emit runs nothing, so it does not go with --" << name << "\n";
        return 1;
      }
  }
  auto profiling = profilingFlags.get();
  if (mlir::failed(profiling))
    return 1;
  options.profiling = *profiling;
  mlir::LogicalResult result = mlir::ebb::run(options, registry);
  llvm::outs().flush();
  mlir::ebb::runtime::exitIfInterrupted();
  return mlir::failed(result) ? 1 : 0;
}

//===- ebb-launcher.cpp - Runs the program in its folder ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// `ebb-run --emit` copies this next to a compiled program. It has the runtime
// and LLVM's support library in it, and needs neither LLVM nor MLIR installed.

#include "Launch.h"
#include "Runtime/Interrupt.h"
#include "Runtime/Rnn/Settings.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

namespace cl = llvm::cl;
using namespace mlir::ebb;

static cl::OptionCategory category("Options");

namespace {
/// A flag that sets `value`, whose present contents are its default.
template <typename Type>
struct Flag : cl::opt<Type, /*ExternalStorage=*/true> {
  Flag(const char *name, Type &value, const char *help)
      : cl::opt<Type, true>(llvm::StringRef(name), cl::location(value),
                            cl::desc(help), cl::cat(category)) {}
};

struct FilesFlag : cl::list<std::string, std::vector<std::string>> {
  FilesFlag(const char *name, std::vector<std::string> &files, const char *help)
      : list(llvm::StringRef(name), cl::location(files), cl::desc(help),
             cl::cat(category), cl::CommaSeparated, cl::value_desc("files")) {}
};
} // namespace

int main(int argc, char **argv) {
  LaunchOptions options;
  auto &rnn = runtime::RnnSettings::get();
  Flag device("device", options.device,
              "Another device of the kind that it was compiled for");
  Flag threads("num-threads", options.numThreads,
               "How many threads to use; by default all cores");
  Flag steps("steps", options.steps,
             "How often to run it; donated arguments carry over");
  FilesFlag inputs("inputs", options.inputs, "A .npy file for each argument");
  Flag seed("seed", options.seed, "Draws the arguments if there are no inputs");
  FilesFlag outputs("outputs", options.outputs, "A .npy file for each result");
  FilesFlag expected("expected", options.expected,
                     "Fail unless the results agree with these .npy files");
  Flag tolerance("tolerance", options.tolerance,
                 "How far floats may differ, as a share of a result's largest");
  Flag timeSteps("time-steps", options.timeSteps,
                 "Print how long each step takes");
  Flag summary("summary", options.summary,
               "Write the peak and the times as JSON");
  Flag profile("profile", options.profiling.profilePath,
               "Time each instruction, and write the times as JSON");
  Flag trace("trace", options.profiling.tracePath,
             "Time each instruction, and write a Perfetto trace");
  Flag blocks("profile-blocking", options.blocks,
              "Wait after each instruction, as a baseline");
  Flag rnnCache("rnn-cache", rnn.cachePath,
                "Where to keep the timings of RNN algorithms");
  Flag rnnAlgorithm("rnn-algorithm", rnn.algorithm,
                    "Run RNNs with this algorithm, and time none");
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Runs the program that ebb-run --emit has written to this folder\n");

  std::string self = llvm::sys::fs::getMainExecutable(argv[0], nullptr);
  options.folder = llvm::sys::path::parent_path(self);
  runtime::Status status = launch(options);
  if (status.failed())
    llvm::WithColor::error() << status.getMessage() << "\n";
  runtime::exitIfInterrupted();
  return status.failed() ? 1 : 0;
}

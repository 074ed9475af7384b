//===- Profiling.cpp - The profiling flags of ebb-run ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling.h"

#include "Output.h"
#include "Runner.h"

using namespace mlir;
using namespace mlir::ebb;
namespace cl = llvm::cl;

ProfilingFlags::ProfilingFlags(cl::OptionCategory &category)
    : profile("profile", cl::cat(category), cl::value_desc("file"),
              cl::desc("Time each instruction, and write the times as JSON")),
      trace("trace", cl::cat(category), cl::value_desc("file"),
            cl::desc("Time each instruction, and write a Perfetto trace")),
      computationsOnly("profile-computations-only", cl::cat(category),
                       cl::desc("Time only functions, loops and branches")),
      rows("profile-rows", cl::cat(category),
           cl::desc("How many rows each table of times shows")),
      spans("trace-spans", cl::cat(category),
            cl::desc("How many spans the trace keeps")) {
  runtime::ProfileOutput defaults;
  rows.setInitialValue(defaults.maxRows);
  spans.setInitialValue(defaults.maxSpans);
}

FailureOr<ProfilingOptions> ProfilingFlags::get() const {
  for (const cl::opt<std::string> *path : {&profile, &trace})
    if (path->getNumOccurrences() && failed(checkOutput(*path)))
      return failure();
  if (trace.empty() && spans.getNumOccurrences())
    return refuse("--trace-spans needs --trace");
  ProfilingOptions options;
  if (profile.empty() && trace.empty()) {
    if (computationsOnly || rows.getNumOccurrences())
      return refuse("--" +
                    (computationsOnly ? computationsOnly.ArgStr : rows.ArgStr) +
                    " needs --profile or --trace");
    return options;
  }
  options.output = {profile, trace, rows, spans};
  options.granularity =
      computationsOnly ? Granularity::Computations : Granularity::Instructions;
  return options;
}

//===- LoadCosts.cpp - Reads a profile for a fit --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/LoadCosts.h"

#include "Analysis/Flatten.h"
#include "ebb/Dialect/Ebb.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::ebb;

/// Goes by the instructions that the planner will see, after inlining.
static FailureOr<MeasuredCosts::Coverage>
getCoverage(const MeasuredCosts &costs, ModuleOp module,
            const FitOptions &options) {
  OwningOpRef<ModuleOp> copy = module.clone();
  eraseHooks(*copy);
  copy = flatten(*copy, options.entry);
  if (!copy)
    return failure();
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyzeInPlace(*copy, options.entry, options.target);
  if (!memory)
    return failure();
  return costs.getCoverage(*memory);
}

FailureOr<MeasuredCosts> ebb::loadCosts(const std::string &path,
                                        ModuleOp module,
                                        const FitOptions &options,
                                        raw_ostream &os) {
  Location nowhere = UnknownLoc::get(module.getContext());
  formats::Profile profile;
  if (formats::Status status = formats::readProfile(path, profile);
      status.failed())
    return emitError(nowhere) << status.getMessage();
  MeasuredCosts costs(profile);
  FailureOr<MeasuredCosts::Coverage> coverage =
      getCoverage(costs, module, options);
  if (failed(coverage))
    return failure();

  auto [numMatched, numInstructions] = *coverage;
  std::string share = llvm::formatv(
      "{0} of {1} instructions ({2}%)", numMatched, numInstructions,
      numInstructions ? 100 * numMatched / numInstructions : 100);
  if (2 * numMatched >= numInstructions) {
    os << "ebb-fit: the profile from " << profile.device << " matches " << share
       << "\n";
    return costs;
  }
  InFlightDiagnostic error = emitError(nowhere)
                             << "the profile '" << path << "' matches only "
                             << share << ", and planning needs half";
  bool hasInstructions =
      llvm::any_of(profile.entries, [](const formats::Profile::Entry &entry) {
        return !entry.site.isComputation;
      });
  error.attachNote() << (hasInstructions
                             ? "profile this module, or a fitted form of it, "
                               "with the same shapes and types"
                             : "it times no instruction, only computations");
  return failure();
}

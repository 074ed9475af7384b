//===- MeasuredCosts.cpp - The costs that a profile gives -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/MeasuredCosts.h"

#include "Analysis/PeakMemory.h"
#include "Model/LoopModel.h"
#include "Prepare/Flatten.h"
#include "Profiling/ReadProfile.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;
using Coverage = MeasuredCosts::Coverage;

/// Nothing is free, or a plan would repeat it for no gain.
static constexpr double kLeastSeconds = 1e-8;

MeasuredCosts::MeasuredCosts(const formats::Profile &profile) {
  for (const auto &[site, timing] : profile.entries) {
    if (site.key.empty() || timing.count == 0)
      continue;
    double seconds = static_cast<double>(timing.least) * 1e-9;
    double &least = secondsByKey.try_emplace(site.key, seconds).first->second;
    least = std::min(least, seconds);
    Rates &rates = site.matrixFlops > 0 ? matrixRates : otherRates;
    for (Rate *rate : {&rates.byName[site.name], &rates.overall}) {
      rate->seconds += seconds;
      rate->amount += site.matrixFlops > 0 ? site.matrixFlops : site.bytes;
    }
  }
}

std::optional<double>
MeasuredCosts::getSeconds(const InstructionWork &instruction) const {
  auto found = secondsByKey.find(keys.get(instruction));
  if (found != secondsByKey.end())
    return std::max(found->second, kLeastSeconds);

  bool isMatrix = instruction.matrixFlops > 0 && matrixRates.overall.amount > 0;
  const Rates &rates = isMatrix ? matrixRates : otherRates;
  Rate rate = rates.byName.lookup(instruction.root->getName().getStringRef());
  if (rate.amount == 0)
    rate = rates.overall;
  if (rate.amount == 0)
    return std::nullopt;
  double amount = isMatrix ? instruction.matrixFlops : instruction.bytes;
  return std::max(amount * rate.seconds / rate.amount, kLeastSeconds);
}

Coverage MeasuredCosts::getCoverage(const PeakMemory &memory) const {
  Coverage coverage;
  for (const Computation &computation : memory.getContexts().getPlannable()) {
    for (const Instruction &instruction :
         memory.getSchedule(computation.block).graph.instructions) {
      if (!isTimed(instruction) || isControl(instruction))
        continue;
      ++coverage.numInstructions;
      if (secondsByKey.contains(keys.get(instruction)))
        ++coverage.numMatched;
      else if (accessesStack(instruction.root) ||
               llvm::any_of(instruction.fused, accessesStack))
        ++coverage.numWithStacks;
    }
  }
  return coverage;
}

static FailureOr<Coverage> getCoverage(const MeasuredCosts &costs,
                                       ModuleOp module, StringRef entryName,
                                       const Machine &machine) {
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(module, entryName, machine);
  if (!memory)
    return failure();
  return costs.getCoverage(*memory);
}

static size_t getPercent(Coverage coverage) {
  if (coverage.numInstructions == 0)
    return 100;
  return 100 * coverage.numMatched / coverage.numInstructions;
}

/// The planner inlines calls, which changes what is fused. A profile of a
/// fitted module matches the result of that, and one of `module` what came
/// before. Returns the better match, and says what it is.
static FailureOr<Coverage> describeMatch(const MeasuredCosts &costs,
                                         ModuleOp module, StringRef entryName,
                                         const Machine &machine,
                                         raw_ostream &os) {
  OwningOpRef<ModuleOp> copy = module.clone();
  eraseHooks(*copy);
  FailureOr<Coverage> written = getCoverage(costs, *copy, entryName, machine);
  if (failed(written))
    return failure();
  copy = flatten(*copy, entryName);
  if (!copy)
    return failure();
  FailureOr<Coverage> planned = getCoverage(costs, *copy, entryName, machine);
  if (failed(planned))
    return failure();

  bool prefersWritten = getPercent(*written) > getPercent(*planned);
  Coverage best = prefersWritten ? *written : *planned;
  os << best.numMatched << " of " << best.numInstructions << " instructions ("
     << getPercent(best) << "%";
  if (prefersWritten)
    os << ", or " << getPercent(*planned) << "% after inlining";
  os << ")";
  return best;
}

FailureOr<MeasuredCosts> ebb::loadCosts(const std::string &path,
                                        ModuleOp module, StringRef entryName,
                                        const Machine &machine,
                                        raw_ostream &os) {
  Location nowhere = UnknownLoc::get(module.getContext());
  formats::Profile profile;
  if (llvm::Error error = readProfile(path).moveInto(profile))
    return emitError(nowhere) << llvm::toString(std::move(error));
  MeasuredCosts costs(profile);
  std::string share;
  llvm::raw_string_ostream shareStream(share);
  FailureOr<Coverage> coverage =
      describeMatch(costs, module, entryName, machine, shareStream);
  if (failed(coverage))
    return failure();
  if (coverage->isEnough()) {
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
                               "with the same shapes and types; split=false "
                               "keeps those"
                             : "it times no instruction, only computations");
  return failure();
}

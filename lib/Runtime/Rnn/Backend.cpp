//===- Backend.cpp - Runs recurrent networks on a stream ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Backend.h"

#include <utility>

using namespace mlir::ebb::runtime;
using std::to_string;

Status SlotAllocator::allocate(int64_t bytes, void *&memory) {
  if (bytes > slotBytes)
    return Status::error("cannot allocate " + to_string(bytes) +
                         " bytes in a slot of " + to_string(slotBytes));
  memory = slot;
  return {};
}

static RnnOutcome checkRoom(const char *what, int64_t bytes, int64_t limit) {
  if (bytes <= limit)
    return {};
  return RnnOutcome::refuse("it needs a " + std::string(what) + " of " +
                            to_string(bytes) + " bytes, and has " +
                            to_string(limit));
}

static RnnOutcome take(ScratchAllocator &allocator, const char *what,
                       int64_t bytes, void *&memory) {
  RnnOutcome outcome = checkRoom(what, bytes, allocator.getLimit());
  return outcome.failed() || bytes == 0 ? outcome
                                        : allocator.allocate(bytes, memory);
}

RnnOutcome RnnBackend::checkAndPrepare(Pass &pass) {
  EBB_TRY(pass.problem.check());
  if (pass.algorithm >= getAlgorithms().size())
    return RnnOutcome::refuse("this device has no such algorithm");
  return prepare(pass);
}

RnnOutcome RnnBackend::getScratchSizes(const RnnProblem &problem,
                                       unsigned algorithm,
                                       RnnScratchSizes &sizes) {
  Pass pass = {problem, algorithm, /*willRun=*/false};
  RnnOutcome outcome = checkAndPrepare(pass);
  sizes = pass.sizes;
  return outcome;
}

RnnOutcome RnnBackend::time(RnnProfileResult *profile,
                            const std::function<RnnOutcome()> &run) {
  if (!profile)
    return run();
  if (!start) {
    start = stream.getDevice().createEvent();
    stop = stream.getDevice().createEvent();
  }
  stream.record(*start);
  EBB_TRY(run());
  stream.record(*stop);
  EBB_TRY(stream.synchronize());
  profile->nanoseconds = stop->getNanoseconds() - start->getNanoseconds();
  // An event has no other way to say that it could not be read.
  return stream.synchronize();
}

Status RnnBackend::conclude(const Pass &pass, const RnnOutcome &outcome,
                            RnnProfileResult *profile) const {
  if (profile) {
    profile->isValid = !outcome.failed();
    profile->algorithm = pass.algorithm;
    profile->nanoseconds = profile->isValid ? profile->nanoseconds : 0;
    profile->refusal = outcome.isRefusal ? outcome.status.getMessage() : "";
  }
  if (!outcome.isRefusal)
    return outcome.status;
  if (profile)
    return {};
  std::vector<std::string> names = getAlgorithms();
  return Status::error("cannot use the algorithm " +
                       (pass.algorithm < names.size()
                            ? names[pass.algorithm]
                            : to_string(pass.algorithm)) +
                       ": " + outcome.status.getMessage());
}

Status RnnBackend::forward(const RnnProblem &problem, unsigned algorithm,
                           const RnnInputs &inputs, const RnnOutputs &outputs,
                           ScratchAllocator &workspaceAllocator,
                           ScratchAllocator &reserveAllocator,
                           RnnReserve &reserve, RnnProfileResult *profile) {
  reserve = {};
  Pass pass = {problem, algorithm};
  auto run = [&] {
    EBB_TRY(checkAndPrepare(pass));
    EBB_TRY(take(workspaceAllocator, "workspace", pass.sizes.workspace,
                 pass.workspace));
    EBB_TRY(
        take(reserveAllocator, "reserve", pass.sizes.reserve, pass.reserve));
    return time(profile, [&] { return runForward(pass, inputs, outputs); });
  };
  RnnOutcome outcome = run();
  if (!outcome.failed() && problem.shape.isTraining)
    reserve = {pass.reserve, pass.sizes.reserve, algorithm};
  return conclude(pass, outcome, profile);
}

Status RnnBackend::backward(const RnnProblem &problem, const RnnInputs &inputs,
                            const RnnGradients &gradients,
                            ScratchAllocator &workspaceAllocator,
                            RnnReserve &reserve, RnnProfileResult *profile) {
  RnnReserve taken = std::exchange(reserve, {});
  Pass pass = {problem, taken.algorithm};
  pass.reserve = taken.memory;
  const RnnShape &shape = problem.shape;
  auto run = [&]() -> RnnOutcome {
    if (!taken.memory || !shape.isTraining)
      return Status::error(
          "each backward pass needs a reserve of its own, from "
          "a forward pass in training");
    EBB_TRY(checkAndPrepare(pass));
    EBB_TRY(checkRoom("reserve", pass.sizes.reserve, taken.bytes));
    EBB_TRY(take(workspaceAllocator, "workspace", pass.sizes.workspace,
                 pass.workspace));
    if (!gradients.addsToDw)
      EBB_TRY(fillWithZeros(gradients.dw,
                            shape.getNumWeights() * shape.elementBytes));
    return time(profile, [&] { return runBackward(pass, inputs, gradients); });
  };
  return conclude(pass, run(), profile);
}

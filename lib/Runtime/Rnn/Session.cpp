//===- Session.cpp - The RNNs of a running program ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/RnnInterface.h"
#include "Runtime/ExecutionContext.h"
#include "Runtime/Rnn/Autotuner.h"
#include "Runtime/Rnn/Settings.h"

#include <cstdio>
#include <cstdlib>

using namespace mlir::ebb::runtime;

static std::string getVariable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static std::string getDefaultCachePath() {
  if (const char *path = std::getenv("EBB_RNN_CACHE"))
    return path;
  std::string folder = getVariable("XDG_CACHE_HOME"),
              home = getVariable("HOME");
  if (folder.empty() && home.empty())
    return {};
  return (folder.empty() ? home + "/.cache" : folder) + "/ebb/rnn-" +
         std::to_string(mlir::ebb::formats::kRnnCacheVersion) + ".json";
}

RnnSettings &RnnSettings::get() {
  static RnnSettings settings = {getDefaultCachePath(),
                                 getVariable("EBB_RNN_ALGORITHM")};
  return settings;
}

/// Keeps one algorithm for each shape, so that a forward pass, its reruns and
/// its backward pass agree.
class mlir::ebb::runtime::RnnSession {
public:
  /// Runs `work(session)` for the current execution, unless a pass has failed:
  /// its reserve would be garbage.
  template <typename Work>
  static void run(const char *location, const Work &work);

  Status tune(const EbbRnn &rnn, void *memory);
  /// Reads the lengths, and finds the algorithm for them.
  Status start(const EbbRnn &rnn, const int32_t *lengths, RnnProblem &problem,
               unsigned &algorithm);

  std::unique_ptr<RnnBackend> backend;
  /// How many more forward than backward passes have run. cuDNN takes any bytes
  /// for a reserve, and the host cannot look at those without waiting.
  std::map<RnnShape, int64_t> numReserves;

private:
  Status findByName(const std::string &name, unsigned &algorithm) const;

  std::map<RnnShape, unsigned> choices;
  Status error;
};

template <typename Work>
void RnnSession::run(const char *location, const Work &work) {
  ExecutionContext &context = *ExecutionContext::getCurrent();
  std::shared_ptr<RnnSession> &session = context.getRnnSession();
  if (!session) {
    session = std::make_shared<RnnSession>();
    session->error = RnnBackend::create(context.getStream(), session->backend);
  }
  if (!session->error.failed())
    if (Status status = work(*session); status.failed())
      session->error = Status::error(
          (location ? std::string(location) + ": " : "") + status.getMessage());
  if (session->error.failed())
    context.fail(session->error.getMessage());
}

Status RnnSession::findByName(const std::string &name,
                              unsigned &algorithm) const {
  std::string list;
  algorithm = 0;
  for (const std::string &known : backend->getAlgorithms()) {
    if (known == name)
      return {};
    list.append(algorithm++ ? ", " : "").append(known);
  }
  return Status::error("unknown RNN algorithm '" + name +
                       "'; this device has " + list);
}

Status RnnSession::tune(const EbbRnn &rnn, void *memory) {
  if (choices.count(rnn.shape) > 0)
    return {};
  const RnnSettings &settings = RnnSettings::get();
  if (!settings.algorithm.empty())
    return findByName(settings.algorithm, choices[rnn.shape]);

  SlotAllocator allocator(memory, rnn.memoryBytes);
  RnnChoice choice;
  EBB_TRY(tuneRnn(*backend, RnnProblem::getFull(rnn.shape),
                  {rnn.workspaceBytes, rnn.reserveBytes}, allocator,
                  settings.cachePath, choice));
  choices[rnn.shape] = choice.algorithm;
  std::fputs(choice.getTable().c_str(), stderr);
  if (choice.cacheStatus.failed())
    std::fprintf(stderr, "warning: %s\n",
                 choice.cacheStatus.getMessage().c_str());
  return {};
}

Status RnnSession::start(const EbbRnn &rnn, const int32_t *lengths,
                         RnnProblem &problem, unsigned &algorithm) {
  problem = RnnProblem::getFull(rnn.shape);
  if (rnn.hasLengths)
    EBB_TRY(backend->copyToHost(problem.lengths.data(), lengths,
                                problem.lengths.size() * sizeof(int32_t)));
  algorithm = choices[rnn.shape];
  if (!problem.isFull() && !backend->takesUnevenLengths(algorithm))
    algorithm = 0;
  return {};
}

void ebbRnnTune(const EbbRnn *rnn, void *memory) {
  RnnSession::run(
      nullptr, [&](RnnSession &session) { return session.tune(*rnn, memory); });
}

void ebbRnnForward(const EbbRnn *rnn, const void *x, const void *weights,
                   const void *hx, const void *cx, const int32_t *lengths,
                   void *y, void *hy, void *cy, void *reserve, void *workspace,
                   const char *location) {
  RnnSession::run(location, [&](RnnSession &session) {
    RnnProblem problem;
    unsigned algorithm = 0;
    EBB_TRY(session.start(*rnn, lengths, problem, algorithm));
    SlotAllocator workspaceSlot(workspace, rnn->workspaceBytes);
    SlotAllocator reserveSlot(reserve, rnn->reserveBytes);
    RnnReserve kept;
    ++session.numReserves[rnn->shape];
    return session.backend->forward(problem, algorithm, {x, weights, hx, cx},
                                    {y, hy, cy}, workspaceSlot, reserveSlot,
                                    kept);
  });
}

void ebbRnnBackward(const EbbRnn *rnn, const void *x, const void *weights,
                    const void *hx, const void *cx, const int32_t *lengths,
                    const void *y, const void *dy, const void *dhy,
                    const void *dcy, void *dx, void *dw, void *dhx, void *dcx,
                    void *reserve, void *workspace, const char *location) {
  RnnSession::run(location, [&](RnnSession &session) {
    if (--session.numReserves[rnn->shape] < 0)
      return Status::error(
          "the reserve is not from a forward pass like this "
          "on this device, or has served a backward pass already");
    RnnProblem problem;
    RnnReserve kept = {reserve, rnn->reserveBytes};
    EBB_TRY(session.start(*rnn, lengths, problem, kept.algorithm));
    SlotAllocator workspaceSlot(workspace, rnn->workspaceBytes);
    return session.backend->backward(
        problem, {x, weights, hx, cx},
        {y, dy, dhy, dcy, dx, dw, dhx, dcx, rnn->addsToDw != 0}, workspaceSlot,
        kept);
  });
}

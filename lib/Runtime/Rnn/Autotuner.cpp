//===- Autotuner.cpp - Picks the fastest algorithm that fits --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Autotuner.h"

#include <iomanip>
#include <sstream>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using formats::RnnTrial;
using Row = RnnChoice::Row;

static int64_t align(int64_t bytes) { return (bytes + 15) / 16 * 16; }

namespace {
/// The arrays of a trial, as offsets. Zeros give zeros, so a gradient can take
/// the place of its array, and a trial needs little more than a backward pass.
struct Arrays {
  explicit Arrays(const RnnShape &shape) {
    auto take = [&](int64_t elements) {
      int64_t offset = bytes;
      bytes += align(elements * shape.elementBytes);
      return offset;
    };
    int64_t rows = shape.steps * shape.batch;
    x = take(rows * shape.inputs);
    weights = take(shape.getNumWeights());
    state = take(shape.getStateElements());
    y = take(rows * shape.getOutputs());
    h = take(shape.getStateElements());
    c = take(shape.cell == RnnShape::Cell::Lstm ? shape.getStateElements() : 0);
  }

  int64_t getBytesWith(const RnnTrial &trial) const {
    return bytes + align(trial.reserveBytes) + trial.workspaceBytes;
  }

  /// The passes only read `state`, and only write `h` and `c`.
  int64_t bytes = 0, x, weights, state, y, h, c;
};

class Tuner {
public:
  Tuner(RnnBackend &backend, const RnnProblem &problem, RnnChoice &choice)
      : backend(backend), problem(problem), rows(choice.rows) {}

  /// Makes a row for each algorithm, from `known` where that has a trial.
  Status createRows(const formats::RnnTrials &known, RnnScratchSizes limits);
  Status timeTheRest(ScratchAllocator &allocator);

  /// The trials that were run now, and so are not in the cache.
  formats::RnnTrials newTrials;

private:
  /// Sets the times of `trial`, or its refusal.
  Status runOnce(unsigned algorithm, RnnTrial &trial);
  Status time(unsigned algorithm, Row &row);

  RnnBackend &backend;
  const RnnProblem &problem;
  std::vector<Row> &rows;
  char *memory = nullptr;
};
} // namespace

/// Returns the fastest row that can be used, or else the first, or null.
static const Row *findBest(const std::vector<Row> &rows) {
  auto getRank = [](const Row &row) {
    return std::pair(!row.isTimed, row.trial.getNanoseconds());
  };
  const Row *best = nullptr;
  for (const Row &row : rows)
    if (row.fits && row.trial.refusal.empty() &&
        (!best || getRank(row) < getRank(*best)))
      best = &row;
  return best;
}

Status Tuner::createRows(const formats::RnnTrials &known,
                         RnnScratchSizes limits) {
  std::string device = backend.getDeviceModel();
  for (const std::string &name : backend.getAlgorithms()) {
    Row &row = rows.emplace_back();
    row.key = {device, backend.getLibraryVersion(), problem.describe(), name};
    if (auto found = known.find(row.key); found != known.end()) {
      row.trial = found->second;
      row.isCached = true;
      row.isTimed = row.trial.refusal.empty();
    } else {
      RnnScratchSizes sizes;
      RnnOutcome outcome =
          backend.getScratchSizes(problem, rows.size() - 1, sizes);
      if (outcome.failed() && !outcome.isRefusal)
        return outcome.status;
      row.trial = {outcome.failed() ? outcome.status.getMessage() : "",
                   sizes.workspace, sizes.reserve};
    }
    row.fits = row.trial.workspaceBytes <= limits.workspace &&
               row.trial.reserveBytes <= limits.reserve;
  }
  return {};
}

Status Tuner::runOnce(unsigned algorithm, RnnTrial &trial) {
  Arrays at(problem.shape);
  SlotAllocator reserveSlot(memory + at.bytes, trial.reserveBytes);
  SlotAllocator workspace(memory + at.bytes + align(trial.reserveBytes),
                          trial.workspaceBytes);
  char *x = memory + at.x, *weights = memory + at.weights, *y = memory + at.y;
  char *state = memory + at.state, *h = memory + at.h, *c = memory + at.c;
  RnnInputs inputs = {x, weights, state, state};
  RnnReserve reserve;
  RnnProfileResult profile;
  Status status = backend.forward(problem, algorithm, inputs, {y, h, c},
                                  workspace, reserveSlot, reserve, &profile);
  trial.forwardNanoseconds = profile.nanoseconds;
  // An algorithm may run forward, and refuse to run backward.
  if (profile.isValid && problem.shape.isTraining) {
    status = backend.backward(problem, inputs,
                              {y, y, state, state, x, weights, h, c}, workspace,
                              reserve, &profile);
    trial.backwardNanoseconds = profile.nanoseconds;
  }
  trial.refusal = profile.refusal;
  return status;
}

Status Tuner::time(unsigned algorithm, Row &row) {
  constexpr int kTimings = 3;
  constexpr int64_t kLongEnough = 200'000'000;
  RnnTrial trial = row.trial;
  for (int run = 0; run <= kTimings; ++run) {
    EBB_TRY(runOnce(algorithm, trial));
    if (!trial.refusal.empty()) {
      row.trial.refusal = trial.refusal;
      row.isTimed = false;
      break;
    }
    // The first run loads the library's kernels.
    if (run == 0)
      continue;
    if (!row.isTimed || trial.getNanoseconds() < row.trial.getNanoseconds())
      row.trial = trial;
    row.isTimed = true;
    if (trial.getNanoseconds() > kLongEnough)
      break;
  }
  newTrials[row.key] = row.trial;
  return {};
}

Status Tuner::timeTheRest(ScratchAllocator &allocator) {
  Arrays arrays(problem.shape);
  auto needsTiming = [&](const Row &row) {
    return row.fits && !row.isTimed && row.trial.refusal.empty() &&
           arrays.getBytesWith(row.trial) <= allocator.getLimit();
  };
  int64_t bytes = 0;
  for (const Row &row : rows)
    if (needsTiming(row))
      bytes = std::max(bytes, arrays.getBytesWith(row.trial));
  if (bytes == 0)
    return {};

  void *allocated = nullptr;
  EBB_TRY(allocator.allocate(bytes, allocated));
  memory = static_cast<char *>(allocated);
  EBB_TRY(backend.fillWithZeros(memory, arrays.y));
  for (size_t index = 0; index < rows.size(); ++index)
    if (needsTiming(rows[index]))
      EBB_TRY(time(index, rows[index]));
  return {};
}

static Status explainMiss(const Row &least, RnnScratchSizes limits) {
  const RnnTrial &trial = least.trial;
  std::string start = "no algorithm can run " + least.key.shape + ": ";
  if (!trial.refusal.empty())
    return Status::error(start + trial.refusal);
  return Status::error(start + least.key.algorithm + " needs a workspace of " +
                       std::to_string(trial.workspaceBytes) +
                       " bytes and a reserve of " +
                       std::to_string(trial.reserveBytes) + ", but they have " +
                       std::to_string(limits.workspace) + " and " +
                       std::to_string(limits.reserve));
}

Status runtime::tuneRnn(RnnBackend &backend, const RnnProblem &problem,
                        RnnScratchSizes limits, ScratchAllocator &allocator,
                        const std::string &cachePath, RnnChoice &choice) {
  choice = {};
  formats::RnnTrials known;
  if (!cachePath.empty())
    choice.cacheStatus = formats::readRnnCache(cachePath, known);
  Tuner tuner(backend, problem, choice);
  EBB_TRY(tuner.createRows(known, limits));
  EBB_TRY(tuner.timeTheRest(allocator));

  if (!cachePath.empty() && !tuner.newTrials.empty())
    if (Status status = formats::addToRnnCache(cachePath, tuner.newTrials);
        status.failed())
      choice.cacheStatus = status;

  const Row *best = findBest(choice.rows);
  if (!best)
    return explainMiss(choice.rows.front(), limits);
  choice.algorithm = best - choice.rows.data();
  return {};
}

static std::string getRemark(const Row &row, bool isChosen) {
  std::string remark = !row.trial.refusal.empty() ? row.trial.refusal
                       : !row.fits                ? "does not fit"
                       : !row.isTimed             ? "no room to time it"
                                                  : "";
  auto add = [&](const char *word) {
    remark.append(remark.empty() ? "" : ", ").append(word);
  };
  if (isChosen)
    add("chosen");
  if (row.isCached)
    add("cached");
  return remark.empty() ? remark : "  " + remark;
}

std::string RnnChoice::getTable() const {
  constexpr int kNameWidth = 24, kWidth = 13;
  std::ostringstream os;
  os << "RNN " << rows.front().key.shape << "\n  " << std::left
     << std::setw(kNameWidth) << "algorithm" << std::right;
  for (const char *title :
       {"forward ms", "backward ms", "workspace B", "reserve B"})
    os << std::setw(kWidth) << title;
  os << "\n" << std::fixed << std::setprecision(3);
  for (const Row &row : rows) {
    auto print = [&](bool isKnown, auto number) {
      os << std::setw(kWidth);
      isKnown ? os << number : os << "-";
    };
    const RnnTrial &trial = row.trial;
    os << "  " << std::left << std::setw(kNameWidth) << row.key.algorithm
       << std::right;
    print(row.isTimed, static_cast<double>(trial.forwardNanoseconds) * 1e-6);
    print(row.isTimed && trial.reserveBytes > 0,
          static_cast<double>(trial.backwardNanoseconds) * 1e-6);
    print(trial.refusal.empty(), trial.workspaceBytes);
    print(trial.refusal.empty(), trial.reserveBytes);
    os << getRemark(row, &row == &rows[algorithm]) << "\n";
  }
  return os.str();
}

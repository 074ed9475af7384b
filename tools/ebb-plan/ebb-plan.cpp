//===- ebb-plan.cpp - Plans a bare graph ----------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "Fit/Budget.h"
#include "Formats/FileUses.h"
#include "Output.h"
#include "Solver/GreedyOrder.h"
#include "Solver/PlanCheck.h"
#include "Solver/ProblemFile.h"
#include "Solver/Progress.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/WithColor.h"

#include <chrono>
#include <cmath>

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::solver;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<graph.json, or - for stdin>")};
  cl::opt<std::string> output{"o", cl::desc("Where to write the plan"),
                              cl::value_desc("file"), cl::init("-"),
                              cl::cat(category)};
  cl::opt<std::string> budget{
      "budget",
      cl::desc("The most memory to use: 40GiB, 1.5e9, 80% or min (default: "
               "the file's own)"),
      cl::cat(category)};
  cl::opt<std::string> hostBudget{
      "host-budget",
      cl::desc("The most host memory to use, written like --budget; the graph "
               "needs a \"link\""),
      cl::cat(category)};
  cl::opt<std::string> effort{"effort", cl::desc("fast, default or high"),
                              cl::cat(category)};
  cl::opt<double> maxWork{
      "max-work",
      cl::desc("The most that the plan may cost, as a multiple of the listed "
               "order (default: 4)"),
      cl::cat(category)};
  cl::opt<bool> bestEffort{
      "best-effort",
      cl::desc("If the budget cannot be met, warn and give the least peak "
               "found"),
      cl::cat(category)};
  cl::opt<unsigned> numThreads{
      "num-threads", cl::desc("How many threads search (default: all cores)"),
      cl::cat(category)};
  cl::opt<bool> timeSearch{
      "time-search", cl::desc("Print the search's time and moves on stderr"),
      cl::cat(category)};
};
} // namespace

static llvm::Expected<ProblemFile> load(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    return llvm::createStringError("cannot read '" + path +
                                   "': " + buffer.getError().message());
  llvm::Expected<ProblemFile> file = readProblem((*buffer)->getBuffer());
  if (file)
    return file;
  std::string message = llvm::toString(file.takeError());
  return llvm::createStringError((*buffer)->getBufferIdentifier() +
                                 (llvm::isDigit(message[0]) ? ":" : ": ") +
                                 message);
}

/// Lets the flags override what the file says of the search.
static llvm::Error applyFlags(const Flags &flags, const Measurement &listed,
                              ProblemFile &file) {
  if (flags.budget.getNumOccurrences() || !file.hasGoal) {
    llvm::Expected<Budget> budget = Budget::parse(flags.budget);
    if (!budget)
      return budget.takeError();
    file.task.budget = budget->resolve(listed.peak);
    // Where thousands of nodes are out of place, moving each would take long.
    Task &task = file.task;
    if (task.options.reorder && listed.peak > task.budget.value_or(0) &&
        task.start == getListedOrder(file.problem))
      task.start = orderGreedily(file.problem);
  }
  if (flags.hostBudget.getNumOccurrences()) {
    llvm::Expected<Budget> budget = Budget::parse(flags.hostBudget);
    if (!budget)
      return budget.takeError();
    if (file.problem.link.bytesPerCost <= 0)
      return llvm::createStringError("--host-budget needs the \"link\" of the "
                                     "graph, which says how long a copy takes");
    file.task.options.hostBudget = budget->resolve(listed.peak).value_or(0);
    if (measure(file.problem, getRuns(file.task.start)).hostPeak >
        file.task.options.hostBudget)
      file.task.start = getListedOrder(file.problem);
  }
  if (flags.effort.getNumOccurrences())
    if (llvm::Error error =
            parseEffort(flags.effort).moveInto(file.task.options.effort))
      return error;
  bool hasMaxWork = flags.maxWork.getNumOccurrences();
  if (hasMaxWork && (std::isnan(flags.maxWork) || flags.maxWork < 1))
    return llvm::createStringError("--max-work is a multiple of the listed "
                                   "order's cost, so it must be at least 1");
  if (hasMaxWork || !file.hasMaxCost)
    file.task.options.maxCost =
        scaleCost(listed.cost, hasMaxWork ? flags.maxWork : kDefaultMaxWork);
  return llvm::Error::success();
}

/// Searches again from the plan of the least peak, so that any peak which
/// `--budget=min` reaches can also be asked for as a budget.
static Solution retryFromLeastPeak(const Problem &problem, const Task &task,
                                   Solution missed) {
  Solution found = minimizePeak(problem, task.start, task.options);
  missed.numMoves += found.numMoves;
  if (found.peak <= *task.budget) {
    found = minimizeCost(problem, found.plan, *task.budget, task.options);
    missed.numMoves += found.numMoves;
  }
  found.numMoves = missed.numMoves;
  return task.rank(found.peak, found.cost) < task.rank(missed.peak, missed.cost)
             ? found
             : missed;
}

static Solution search(const Flags &flags, const Problem &problem, Task &task) {
  llvm::ThreadPoolStrategy strategy =
      llvm::hardware_concurrency(flags.numThreads);
  strategy.Limit = true;
  llvm::DefaultThreadPool threads(strategy);
  Progress progress("ebb-plan", llvm::errs());
  task.options.threads = &threads;
  task.options.progress = &progress;
  auto start = std::chrono::steady_clock::now();
  // A task from the file gets exactly the search that `--ebb-fit` made.
  bool hasFlagBudget = flags.budget.getNumOccurrences() && task.budget;
  bool isHopeless = hasFlagBudget && *task.budget < getLowerBound(problem);
  Solution solution = isHopeless
                          ? minimizePeak(problem, task.start, task.options)
                          : solve(problem, task);
  if (hasFlagBudget && !isHopeless && solution.peak > *task.budget)
    solution = retryFromLeastPeak(problem, task, std::move(solution));
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  progress.clear();
  if (flags.timeSearch)
    llvm::errs() << llvm::formatv("ebb-plan: {0} moves in {1:F6} s\n",
                                  solution.numMoves, time.count());
  return solution;
}

static std::string describeMiss(const Problem &problem, const Task &task,
                                const Solution &solution) {
  size_t step = measure(problem, solution.plan).peakStep;
  std::string message =
      llvm::formatv("cannot fit the budget of {0}: the least peak found is {1}",
                    *task.budget, solution.peak);
  if (!solution.plan.empty())
    message += ", at node " + std::to_string(solution.plan[step].node);
  if (solution.limitedByCost)
    message += "; a higher --max-work may go lower";
  return message;
}

static llvm::Expected<bool> run(const Flags &flags) {
  if (failed(checkOutput(flags.output)))
    return false;
  formats::FileUses files;
  files.addInput("the problem", flags.input);
  files.addOutput("-o", flags.output);
  if (formats::Status status = files.check(); status.failed())
    return llvm::createStringError(status.getMessage());
  llvm::Expected<ProblemFile> file = load(flags.input);
  if (!file)
    return file.takeError();
  const Problem &problem = file->problem;
  if (llvm::Error error =
          applyFlags(flags, measure(problem, getListedOrder(problem)), *file))
    return error;

  Solution solution = search(flags, problem, file->task);
  if (llvm::Error error = checkPlan(problem, solution.plan))
    return llvm::createStringError("internal error: the plan is not valid: " +
                                   llvm::toString(std::move(error)));
  if (file->task.budget && solution.peak > *file->task.budget) {
    std::string message = describeMiss(problem, file->task, solution);
    if (!flags.bestEffort)
      return llvm::createStringError(message +
                                     "; --best-effort gives that plan");
    llvm::WithColor::warning(llvm::errs(), "ebb-plan") << message << "\n";
  }
  return succeeded(writeOutput(flags.output, [&](raw_ostream &os) {
    writeSolution(os, problem, solution, file->costUnit);
    os << "\n";
  }));
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver strings(allocator);
  SmallVector<char *> words = mendSpaces({argv, argv + argc}, strings);
  cl::ParseCommandLineOptions(
      static_cast<int>(words.size()), words.data(),
      "Reorders, recomputes and offloads a graph to fit a memory budget\n");
  llvm::Expected<bool> isWritten = run(flags);
  if (!isWritten) {
    llvm::WithColor::error(llvm::errs(), "ebb-plan")
        << llvm::toString(isWritten.takeError()) << "\n";
    return 1;
  }
  return *isWritten ? 0 : 1;
}

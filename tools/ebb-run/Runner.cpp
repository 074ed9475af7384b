//===- Runner.cpp - Runs a module as the flags say ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runner.h"

#include "Diagnostics.h"
#include "Emit.h"
#include "Execution/Executable.h"
#include "Execution/Job.h"
#include "Execution/Npy.h"
#include "Execution/Npz.h"
#include "Formats/FileUses.h"
#include "Input.h"
#include "Model/Sizes.h"
#include "Output.h"
#include "Runtime/Interrupt.h"
#include "Runtime/Rnn/Settings.h"
#include "Runtime/ThreadPool.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/WithColor.h"

#include <chrono>

using namespace mlir;
using namespace mlir::ebb;

static raw_ostream &printError() {
  return llvm::WithColor::error(llvm::errs(), "ebb-run");
}

LogicalResult ebb::refuse(const Twine &problem) {
  printError() << problem << "\n";
  return failure();
}

LogicalResult ebb::report(const formats::Status &status) {
  return status.failed() ? refuse(status.getMessage()) : success();
}

static LogicalResult check(llvm::Error error) {
  return error ? refuse(llvm::toString(std::move(error))) : success();
}

static double getSecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

static SmallVector<StringRef> getOutputPaths(const RunOptions &options) {
  SmallVector<StringRef> paths(options.outputs.begin(), options.outputs.end());
  const runtime::ProfileOutput &profiling = options.profiling.output;
  for (const std::string *path : {&options.summary, &options.transfers,
                                  &profiling.profilePath, &profiling.tracePath})
    if (!path->empty())
      paths.push_back(*path);
  return paths;
}

/// Messages go to standard error if an output file is standard output.
static raw_ostream &getMessageStream(const RunOptions &options) {
  return llvm::is_contained(getOutputPaths(options), "-") ? llvm::errs()
                                                          : llvm::outs();
}

static LogicalResult checkFiles(const RunOptions &options) {
  if (failed(check(checkNpzStandsAlone(options.inputs, "--inputs"))) ||
      failed(check(checkNpzStandsAlone(options.outputs, "--outputs"))))
    return failure();
  for (StringRef path : getOutputPaths(options))
    if (failed(checkOutput(path)))
      return failure();
  formats::FileUses files;
  files.addInput("the module", options.module);
  files.addInput("--compare", options.compare);
  for (const std::string &path : options.inputs)
    files.addInput("--inputs", path);
  for (const std::string &path : options.outputs)
    files.addOutput("--outputs", path);
  files.addOutput("--summary", options.summary);
  files.addOutput("--transfers", options.transfers);
  files.addOutput("--profile", options.profiling.output.profilePath);
  files.addOutput("--trace", options.profiling.output.tracePath);
  files.addOutput("--rnn-cache", runtime::RnnSettings::get().cachePath);
  return report(files.check());
}

static SmallVector<Type> getTypes(ArrayRef<ArrayView> arrays) {
  return llvm::map_to_vector(
      arrays, [](const ArrayView &array) -> Type { return array.type; });
}

namespace {
/// One module, from its file to its results.
struct Run {
  std::unique_ptr<Job> job;
  /// The entry's device.
  std::unique_ptr<runtime::Backend> home;
  runtime::Allocator allocator;
  std::unique_ptr<Executable> executable;
  double compileSeconds = 0;
  /// How many steps have started.
  uint64_t numSteps = 0;
  std::vector<double> stepSeconds;
  /// Filled only if there are several devices.
  formats::JobRecord record;
  std::vector<runtime::ProfileOutput::File> profileFiles;
};

class Runner {
public:
  Runner(const RunOptions &options, DialectRegistry &registry)
      : options(options), context(registry, MLIRContext::Threading::DISABLED),
        numThreads(options.numThreads
                       ? options.numThreads
                       : llvm::hardware_concurrency().compute_thread_count()),
        pool(numThreads) {
    // The op of a diagnostic is often the whole module.
    context.printOpOnDiagnostic(false);
  }

  LogicalResult run();

private:
  JobOptions getJobOptions(const Run &run) const;
  /// Compiles nothing on a rank that only serves calls.
  LogicalResult compile(StringRef path, Run &run);
  LogicalResult checkCount(ArrayRef<std::string> files, StringRef flag,
                           size_t count, StringRef noun) const;
  LogicalResult checkSignatures() const;
  LogicalResult setArguments();
  runtime::Status runEachStep(Run &run, runtime::ExecutionContext &execution);
  runtime::Status gather(Run &run, runtime::Profiler &profiler,
                         runtime::Stream &stream);
  LogicalResult runSteps(Run &run);
  void printPeaks() const;
  LogicalResult compareResults() const;
  LogicalResult writeResults() const;
  LogicalResult writeRecords() const;
  LogicalResult writeSummary() const;
  /// Keeps a signal from ending a run that has measurements to write.
  void guardRecords();

  const RunOptions &options;
  MLIRContext context;
  unsigned numThreads;
  runtime::ThreadPool pool;
  std::unique_ptr<runtime::Ranks> ranks;
  /// The module, and the one that it is compared with.
  Run main, other;
  std::optional<runtime::InterruptGuard> interruptGuard;
};
} // namespace

/// Reads a module, and prints the diagnostics of `use` with their source.
static LogicalResult withModule(StringRef path, MLIRContext &context,
                                function_ref<LogicalResult(ModuleOp)> use) {
  FailureOr<Input> input = readInput(path);
  if (failed(input))
    return failure();

  MlirOptMainConfig config;
  DiagnosticPrinter diagnostics(*input, context, config);
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(diagnostics.sources, &context);
  if (!module) {
    if (!input->hint.empty())
      llvm::errs() << input->hint << '\n';
    return failure();
  }
  eraseHooks(*module);
  return use(*module);
}

static LogicalResult emit(const RunOptions &options,
                          DialectRegistry &registry) {
  if (failed(checkFolder(*options.emit, options.module)))
    return failure();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  return withModule(options.module, context, [&](ModuleOp module) {
    return emitProgram(module, options.entry, options.device, *options.emit);
  });
}

JobOptions Runner::getJobOptions(const Run &run) const {
  JobOptions job;
  job.lowering.entry = options.entry;
  job.device = options.device;
  job.cluster.workers.numThreads = numThreads;
  if (&run != &main)
    return job;
  job.lowering.hooks = options.profiling.granularity;
  runtime::ProfilerOptions &profiler = job.cluster.workers.profiler;
  profiler = options.profiling.output.getProfilerOptions();
  profiler.numbersSites = true;
  job.cluster.logsTransfers = profiler.enabled || !options.transfers.empty();
  job.cluster.maxTransfers =
      options.transfers.empty() ? profiler.maxSpans : SIZE_MAX;
  return job;
}

LogicalResult Runner::compile(StringRef path, Run &run) {
  auto start = std::chrono::steady_clock::now();
  return withModule(path, context, [&](ModuleOp module) {
    // A rank that has failed before this leaves it to mpirun to end the others.
    if (&run == &main && failed(report(runtime::Ranks::join(ranks))))
      return failure();
    JobOptions job = getJobOptions(run);
    run.job = Job::create(module, job, &run == &main ? ranks.get() : nullptr);
    if (!run.job || !run.job->getCluster().leads())
      return success(run.job != nullptr);
    if (failed(report(run.job->open(0, run.home))))
      return failure();
    run.executable = Executable::compile(module, job.lowering, run.allocator,
                                         &run.home->getDevice());
    run.compileSeconds = getSecondsSince(start);
    return success(run.executable != nullptr);
  });
}

LogicalResult Runner::checkCount(ArrayRef<std::string> files, StringRef flag,
                                 size_t count, StringRef noun) const {
  if (files.empty() || isNpz(files) || files.size() == count)
    return success();
  printError() << "'" << options.module << "' has " << count << " " << noun
               << (count == 1 ? "" : "s") << ", but " << flag << " names "
               << files.size() << (files.size() == 1 ? " file\n" : " files\n");
  return failure();
}

LogicalResult Runner::checkSignatures() const {
  auto check = [&](StringRef noun, ArrayRef<Type> ours, ArrayRef<Type> theirs) {
    if (ours == theirs)
      return true;
    raw_ostream &os = printError()
                      << "cannot compare with '" << options.compare << "': ";
    if (ours.size() != theirs.size()) {
      os << "it has " << theirs.size() << " " << noun << "s, not "
         << ours.size() << "\n";
      return false;
    }
    auto [our, their] = llvm::mismatch(ours, theirs);
    os << "its " << noun << " " << our - ours.begin() << " is " << *their
       << ", not " << *our << "\n";
    return false;
  };
  return success(check("argument", getTypes(main.executable->getArguments()),
                       getTypes(other.executable->getArguments())) &&
                 check("result", getTypes(main.executable->getResults()),
                       getTypes(other.executable->getResults())));
}

LogicalResult Runner::setArguments() {
  SmallVector<ArrayView> arguments = main.executable->getArguments();
  SmallVector<NpzTarget> targets;
  for (auto [index, argument, name] : llvm::enumerate(
           arguments, main.executable->getProgram().argumentNames)) {
    if (options.inputs.empty()) {
      fillRandomly(argument, options.seed, index);
    } else if (isNpz(options.inputs)) {
      targets.push_back({argument, name});
    } else if (llvm::Error error = readNpy(options.inputs[index], argument)) {
      printError() << name << " is " << argument.type << ": "
                   << llvm::toString(std::move(error)) << "\n";
      return failure();
    }
  }
  if (isNpz(options.inputs) &&
      failed(check(readNpz(options.inputs.front(), targets))))
    return failure();
  // A random length may exceed the number of steps of its RNN.
  if (options.inputs.empty())
    for (auto [index, steps] : main.executable->getProgram().lengthArguments)
      for (int32_t &length : MutableArrayRef(
               reinterpret_cast<int32_t *>(arguments[index].bytes.data()),
               arguments[index].bytes.size() / sizeof(int32_t)))
        length = std::min(length, steps);
  if (other.executable)
    for (auto [ours, theirs] :
         llvm::zip_equal(arguments, other.executable->getArguments()))
      llvm::copy(ours.bytes, theirs.bytes.begin());
  return success();
}

runtime::Status Runner::runEachStep(Run &run,
                                    runtime::ExecutionContext &execution) {
  runtime::Cluster &cluster = run.job->getCluster();
  runtime::Caller &caller = *execution.getCaller();
  for (uint64_t step = 1; step <= options.steps; ++step) {
    caller.setStep(run.numSteps = step);
    auto start = std::chrono::steady_clock::now();
    runtime::Status status =
        caller.endRun(execution, run.executable->runStep(execution));
    double seconds = getSecondsSince(start);
    status.update(cluster.retrieve(step));
    if (status.failed())
      return status;
    if (!options.summary.empty())
      run.stepSeconds.push_back(seconds);
    if (options.timeSteps && &run == &main)
      getMessageStream(options)
          << "step " << step << ": " << llvm::format("%.3f", seconds * 1e3)
          << " ms\n";
    if (runtime::isInterrupted())
      break;
  }
  return {};
}

/// Collects what the devices have recorded, and renders the profile, the trace
/// and the transfer log.
runtime::Status Runner::gather(Run &run, runtime::Profiler &profiler,
                               runtime::Stream &stream) {
  runtime::ProfileOutput output =
      &run == &main ? options.profiling.output : runtime::ProfileOutput();
  runtime::Cluster &cluster = run.job->getCluster();
  formats::JobRecord &record = run.record;
  runtime::Status status;
  if (run.job->getNumDevices() == 1) {
    status = output.finish(profiler, run.profileFiles);
  } else {
    formats::JobRecord::Device &home = record.devices.emplace_back();
    home.name = cluster.getRouter().getName(0);
    home.peakBytes = run.allocator.getHighWaterMark();
    status = runtime::takeProfile(profiler, stream, home);
    status.update(cluster.finish(record));
    output.finish(record, run.profileFiles);
  }
  if (record.numDroppedTransfers > 0)
    llvm::WithColor::warning(llvm::errs(), "ebb-run")
        << "there was no room for " << record.numDroppedTransfers
        << " transfers\n";
  if (&run == &main && !options.transfers.empty())
    run.profileFiles.push_back(
        {options.transfers,
         formats::printTransfers(std::move(record.transfers), run.numSteps,
                                 record.numDroppedTransfers)});
  return status;
}

LogicalResult Runner::runSteps(Run &run) {
  if (failed(report(run.executable->sendArguments())))
    return failure();
  runtime::ExecutionContext execution(run.home->getDevice());
  runtime::ProfilerOptions profiling =
      getJobOptions(run).cluster.workers.profiler;
  profiling.numbersSites = false;
  runtime::Profiler profiler(execution.getStream(), profiling);
  runtime::Caller caller(run.job->getCluster().getRouter(), 0,
                         run.home->getMemory());
  execution.setThreadPool(&pool);
  execution.setProfiler(&profiler);
  execution.setCaller(&caller);
  if (failed(report(runEachStep(run, execution)))) {
    // The trace shows which call failed, and what led up to it.
    if (run.job->getNumDevices() > 1 && &run == &main &&
        !gather(run, profiler, execution.getStream()).failed())
      std::ignore = writeRecords();
    return failure();
  }
  if (failed(report(gather(run, profiler, execution.getStream()))))
    return failure();
  return report(run.executable->receiveResults());
}

void Runner::printPeaks() const {
  raw_ostream &os = getMessageStream(options);
  if (main.record.devices.empty())
    os << "peak memory: " << formatExactBytes(main.allocator.getHighWaterMark())
       << "\n";
  for (const formats::JobRecord::Device &device : main.record.devices)
    os << "peak memory on " << device.name << ": "
       << formatExactBytes(device.peakBytes) << "\n";
  if (int64_t bytes = main.executable->getProgram().hostArenaBytes)
    os << "peak host memory: " << formatExactBytes(bytes) << "\n";
}

LogicalResult Runner::compareResults() const {
  bool agree = true;
  for (auto [index, ours, theirs] : llvm::enumerate(
           main.executable->getResults(), other.executable->getResults())) {
    if (llvm::Error error = compare(ours, theirs, options.tolerance)) {
      printError() << "result " << index << " differs from that of '"
                   << options.compare
                   << "': " << llvm::toString(std::move(error)) << "\n";
      agree = false;
    }
  }
  if (agree)
    getMessageStream(options)
        << "the results agree with those of '" << options.compare
        << "', whose peak is "
        << formatExactBytes(other.allocator.getHighWaterMark()) << "\n";
  return success(agree);
}

LogicalResult Runner::writeRecords() const {
  for (const runtime::ProfileOutput::File &file : main.profileFiles)
    if (failed(
            writeOutput(file.path, [&](raw_ostream &os) { os << file.text; })))
      return failure();
  return success();
}

LogicalResult Runner::writeResults() const {
  if (isNpz(options.outputs)) {
    std::string bytes;
    auto arrays = llvm::to_vector_of<RawArray>(main.executable->getResults());
    if (failed(check(packNpz(arrays).moveInto(bytes))))
      return failure();
    return writeOutput(options.outputs.front(),
                       [&](raw_ostream &os) { os << bytes; });
  }
  for (auto [path, result] :
       llvm::zip(options.outputs, main.executable->getResults())) {
    ArrayView array = result;
    if (failed(
            writeOutput(path, [&](raw_ostream &os) { writeNpy(os, array); })))
      return failure();
  }
  return success();
}

LogicalResult Runner::writeSummary() const {
  if (options.summary.empty())
    return success();
  return writeOutput(options.summary, [&](raw_ostream &os) {
    llvm::json::Object stats{
        {"version", 1},
        {"peak_bytes", main.allocator.getHighWaterMark()},
        {"host_peak_bytes", main.executable->getProgram().hostArenaBytes},
        {"live_bytes", main.executable->getProgram().liveBytes},
        {"compile_seconds", main.compileSeconds},
        {"step_seconds", llvm::json::Array(main.stepSeconds)}};
    llvm::json::Array devices;
    for (const formats::JobRecord::Device &device : main.record.devices)
      devices.push_back(llvm::json::Object{{"device", device.name},
                                           {"peak_bytes", device.peakBytes}});
    if (!devices.empty())
      stats["devices"] = std::move(devices);
    llvm::json::OStream(os, 2).value(std::move(stats));
    os << "\n";
  });
}

void Runner::guardRecords() {
  if (options.profiling.granularity || !options.summary.empty() ||
      !options.transfers.empty())
    interruptGuard.emplace();
}

LogicalResult Runner::run() {
  if (failed(compile(options.module, main)))
    return failure();
  if (!main.executable) {
    guardRecords();
    main.job->getCluster().follow();
    return success();
  }
  bool compares = !options.compare.empty();
  if (failed(checkCount(options.inputs, "--inputs",
                        main.executable->getArguments().size(), "argument")) ||
      failed(checkCount(options.outputs, "--outputs",
                        main.executable->getResults().size(), "result")) ||
      (compares && (failed(compile(options.compare, other)) ||
                    failed(checkSignatures()))) ||
      failed(setArguments()))
    return failure();
  guardRecords();
  if (failed(runSteps(main)))
    return failure();
  printPeaks();
  if (compares && !runtime::isInterrupted() && failed(runSteps(other)))
    return failure();
  // An interrupted run has done too few steps, so its results are not used.
  if (!runtime::isInterrupted() &&
      ((compares && failed(compareResults())) || failed(writeResults())))
    return failure();
  return success(succeeded(writeRecords()) && succeeded(writeSummary()));
}

LogicalResult ebb::run(RunOptions options, DialectRegistry &registry) {
  constexpr unsigned kMaxThreads = 1024;
  if (!options.device.empty()) {
    runtime::DeviceName name;
    if (failed(report(runtime::DeviceName::parse(options.device, name))))
      return failure();
    options.device = name.str();
  }
  if (options.emit)
    return emit(options, registry);
  if (options.steps == 0)
    return refuse("--steps must be at least 1");
  if (options.numThreads > kMaxThreads)
    return refuse("--num-threads must be at most " + Twine(kMaxThreads));
  if (!std::isfinite(options.tolerance) || options.tolerance < 0)
    return refuse("--tolerance must be a number, and not negative");
  if (failed(checkFiles(options)))
    return failure();
  return Runner(options, registry).run();
}

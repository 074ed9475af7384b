//===- Job.cpp - A module on all of its devices ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Job.h"

#include "Analysis/Devices.h"
#include "Model/Sizes.h"
#include "Prepare/RemoteCalls.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_sha1_ostream.h"

using namespace mlir;
using namespace mlir::ebb;

using runtime::Status;

/// Goes up when the messages between ranks change.
static constexpr int kProtocolVersion = 1;

/// The analyses tell devices apart by their names, so each has one spelling.
static std::optional<runtime::DeviceName> parseDevice(StringRef text) {
  runtime::DeviceName name;
  if (runtime::DeviceName::parse(text, name).failed() || name.str() != text)
    return std::nullopt;
  return name;
}

static Status checkDevice(StringRef device, const runtime::Ranks *ranks) {
  std::optional<runtime::DeviceName> name = parseDevice(device);
  std::string unknown = ("unknown device '" + device + "'; ").str();
  if (!name)
    return Status::error(unknown + "a device is cpu:N or cuda:N");
  if (ranks && name->ordinal >= static_cast<unsigned>(ranks->getSize()))
    return Status::error(llvm::formatv(
        "{0}it would be on rank {1}, but there are only {2} ranks", unknown,
        name->ordinal, ranks->getSize()));
  return {};
}

/// Returns, on every rank, the first rank whose `own` differs from rank 0's.
static std::optional<int> findDifferingRank(runtime::Ranks &ranks,
                                            std::string_view own) {
  constexpr int kTag = runtime::kControlTag;
  int differing = 0;
  if (ranks.getRank() != 0) {
    ranks.send(0, kTag, own);
    differing = std::stoi(ranks.await(0, kTag));
  } else {
    for (int rank = ranks.getSize() - 1; rank > 0; --rank)
      if (ranks.await(rank, kTag) != own)
        differing = rank;
    for (int rank = 1; rank < ranks.getSize(); ++rank)
      ranks.send(rank, kTag, std::to_string(differing));
  }
  return differing ? std::optional(differing) : std::nullopt;
}

static Status agree(runtime::Ranks &ranks, ModuleOp module, const Task &entry,
                    const JobOptions &options) {
  // Comments, spelling and locations do not count.
  llvm::raw_sha1_ostream hash;
  module.print(hash, OpPrintingFlags().assumeVerified().printGenericOpForm());
  std::array<uint8_t, 20> digest = hash.sha1();
  if (std::optional<int> differing =
          findDifferingRank(ranks, llvm::toStringRef(digest)))
    return Status::error(llvm::formatv(
        "ranks 0 and {0} hold different modules; give each rank the same",
        *differing));

  std::optional<Granularity> hooks = options.lowering.hooks;
  std::string settings = llvm::formatv(
      "{0} {1} {2} {3} {4}", kProtocolVersion, entry.describe(),
      hooks ? llvm::to_underlying(*hooks) : -1,
      options.cluster.workers.profiler.maxSpans, options.cluster.logsTransfers);
  if (std::optional<int> differing = findDifferingRank(ranks, settings))
    return Status::error(llvm::formatv(
        "ranks 0 and {0} differ in their ebb, their entry, its device, or what "
        "they record; give each rank the same flags",
        *differing));
  return {};
}

static void addTensors(runtime::Callee &callee, StringRef role,
                       TypeRange types) {
  for (auto [index, type] : llvm::enumerate(types))
    callee.tensors.push_back(
        {llvm::formatv("{0}/{1}{2}", callee.function, role, index),
         llvm::formatv("{0}", type), static_cast<size_t>(getByteSize(type))});
}

static runtime::Directory makeDirectory(ArrayRef<Task> tasks) {
  runtime::Directory directory;
  DenseMap<StringAttr, runtime::DeviceId> ids;
  for (const Task &task : tasks)
    if (ids.try_emplace(task.device, ids.size()).second)
      directory.devices.push_back(
          {task.device.str(),
           static_cast<int>(parseDevice(task.device)->ordinal)});
  for (const Task &task : tasks.drop_front()) {
    runtime::Callee &callee = directory.callees.emplace_back();
    callee.function = task.getName();
    callee.device = ids.at(task.device);
    callee.reach = {callee.device};
    for (StringAttr device : task.reach)
      callee.reach.push_back(ids.at(device));
    FunctionOpInterface function = task.function;
    addTensors(callee, "arg", function.getArgumentTypes());
    callee.numArguments = callee.tensors.size();
    addTensors(callee, "result", function.getResultTypes());
  }
  return directory;
}

std::unique_ptr<Job> Job::create(ModuleOp module, JobOptions options,
                                 runtime::Ranks *ranks) {
  FailureOr<std::vector<Task>> tasks =
      findTasks(module, options.lowering.entry, options.device);
  if (failed(tasks))
    return nullptr;
  // All ranks come to the same verdict, so only rank 0 reports it.
  auto isRefused = [&](Location loc, const Status &status) {
    if (status.failed() && (!ranks || ranks->getRank() == 0))
      emitError(loc) << status.getMessage();
    return status.failed();
  };
  if (ranks && isRefused(UnknownLoc::get(module.getContext()),
                         agree(*ranks, module, tasks->front(), options)))
    return nullptr;
  for (const Task &task : *tasks)
    if (isRefused(task.loc, checkDevice(task.device, ranks)))
      return nullptr;

  std::unique_ptr<Job> job(new Job());
  job->ranks = ranks;
  job->source.hooks = options.lowering.hooks;
  if (tasks->size() > 1)
    job->source.module = module.clone();
  for (const Task &task : llvm::drop_begin(*tasks))
    job->source.functions[task.device].push_back(task.getName().str());
  runtime::Directory directory = makeDirectory(*tasks);
  job->numDevices = directory.devices.size();
  options.cluster.workers.open = [self = job.get()](auto device,
                                                    auto &backend) {
    return self->open(device, backend);
  };
  job->cluster.emplace(std::move(directory), options.cluster, ranks);
  if (tasks->front().namesDevices)
    makeCallsPlain(module, tasks->front().device);
  return job;
}

Status Job::open(runtime::DeviceId device,
                 std::unique_ptr<runtime::Backend> &backend) {
  const std::string &name = cluster->getRouter().getName(device);
  runtime::DeviceName hardware = *parseDevice(name);
  // Each rank of a machine has a GPU of its own.
  if (ranks && hardware.isCuda)
    hardware.ordinal = ranks->getLocalRank();
  return openJitBackend(name, hardware, source, backend);
}

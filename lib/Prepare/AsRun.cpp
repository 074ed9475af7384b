//===- AsRun.cpp - Analyzes a module as its machine runs it ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/AsRun.h"

#include "Prepare/Flatten.h"
#include "Prepare/RemoteCalls.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

std::unique_ptr<PeakMemory> ebb::analyzeAsRun(ModuleOp module,
                                              StringRef entryName,
                                              const Machine &machine,
                                              StringRef device) {
  OwningOpRef<ModuleOp> copy;
  if (containsOp(module, llvm::IsaPred<TimedOp, RemoteCallOpInterface>)) {
    copy = module = module.clone();
    eraseHooks(module);
    if (failed(makeOwnCallsPlain(module, entryName, device)))
      return nullptr;
  }
  if (machine.getHabits().flattens) {
    copy = flatten(module, entryName, /*asXLA=*/true);
    if (!copy)
      return nullptr;
    module = *copy;
  }
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(module, entryName, machine);
  if (memory)
    memory->keepAlive(std::move(copy));
  return memory;
}

FailureOr<std::vector<DevicePeak>>
ebb::findDevicePeaks(ModuleOp module, StringRef entryName,
                     const Machine &machine) {
  FailureOr<std::vector<Task>> tasks = findTasks(module, entryName);
  if (failed(tasks))
    return failure();
  std::vector<DevicePeak> peaks;
  DenseMap<StringAttr, size_t> indices;
  for (const Task &task : *tasks) {
    std::unique_ptr<PeakMemory> memory =
        analyzeAsRun(module, task.getName(), machine, task.device);
    if (!memory)
      return failure();
    auto [index, isNew] = indices.try_emplace(task.device, peaks.size());
    if (isNew)
      peaks.push_back({task, std::move(memory)});
    else if (memory->getPeak() > peaks[index->second].memory->getPeak())
      peaks[index->second] = {task, std::move(memory)};
  }
  return peaks;
}

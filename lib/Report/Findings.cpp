//===- Findings.cpp - All that a report says of a peak --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/Findings.h"

#include "Model/Sizes.h"

using namespace mlir;
using namespace mlir::ebb;

static std::vector<NamedArgument> listArguments(const PeakMemory &memory,
                                                const Measured *measured) {
  FunctionOpInterface entry = memory.getContexts().getEntry();
  std::vector<NamedArgument> arguments;
  for (BlockArgument value : entry.getArguments()) {
    unsigned number = value.getArgNumber();
    if (getDeclaredSpace(entry.getArgAttrDict(number)) != MemorySpace::Device)
      continue;
    auto name = dyn_cast<NameLoc>(value.getLoc());
    arguments.push_back({name && !name.getName().empty()
                             ? name.getName().str()
                             : "argument " + std::to_string(number),
                         memory.getMachine().getBytes(value), value});
  }
  if (!measured)
    return arguments;
  llvm::StringMap<BlockArgument> byName;
  for (const NamedArgument &argument : arguments)
    byName[argument.path] = argument.value;
  arguments.clear();
  for (const auto &[path, name, root, bytes] : measured->arguments)
    arguments.push_back({path, bytes,
                         std::exchange(byName[name.empty() ? path : name], {}),
                         root});
  return arguments;
}

static NameTree buildTree(ArrayRef<NamedArgument> arguments) {
  std::vector<Layer> layers;
  for (const NamedArgument &argument : arguments) {
    Layer &layer = layers.emplace_back();
    layer.name = convertKeyPath(argument.path);
    layer.usage.bytes[llvm::to_underlying(Phase::Other)] = argument.bytes;
  }
  return NameTree::build(layers);
}

Findings::Findings(const PeakMemory &memory, PeakExplanation explained,
                   const Measured *measured)
    : memory(memory), measured(measured), explanation(std::move(explained)),
      attribution(memory, explanation),
      arguments(listArguments(memory, measured)),
      argumentTree(buildTree(arguments)),
      advice(findAdvice(memory, explanation, arguments)),
      peakBytes(measured ? measured->peakBytes : memory.getPeak()),
      argumentBytes(argumentTree.usage.getBytes()),
      resultBytes(measured ? measured->resultBytes : memory.getResultBytes()),
      constantBytes(measured ? measured->constantBytes
                             : memory.getConstantBytes()),
      temporaryBytes(attribution.getTotal().getBytes()),
      unmodelledBytes(peakBytes - argumentBytes - resultBytes - constantBytes -
                      temporaryBytes) {}

StringRef Findings::describeUnmodelled() const {
  if (!measured)
    return "padding and gaps between buffers";
  return unmodelledBytes < 0 ? "what XLA saves against ebb's model"
                             : "what XLA adds to ebb's model";
}

std::string ebb::formatSignedBytes(int64_t bytes) {
  return (bytes < 0 ? "-" : "") + formatBytes(std::abs(bytes));
}

std::string ebb::formatAmount(double bytes) {
  return formatBytes(static_cast<int64_t>(std::min(bytes, 0x1p62)));
}

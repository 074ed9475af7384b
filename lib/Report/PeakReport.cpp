//===- PeakReport.cpp - Tells where the memory goes -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/PeakReport.h"

#include "Analysis/Describe.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Support/JSON.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::ebb;

/// Fields may be added to the JSON report within a version, but not changed.
static constexpr int kReportVersion = 1;

static std::string toString(Type type) {
  return type ? llvm::to_string(type) : "";
}

static int64_t getTemporaryBytes(const PeakMemory &memory) {
  return memory.getPeak() - memory.getResidentBytes();
}

static Operation *getModule(const PeakMemory &memory) {
  return memory.getContexts().getEntry()->getParentOp();
}

std::string ebb::getShardedNote(const PeakMemory &memory) {
  return getShardedNote(getModule(memory));
}

std::string ebb::describeShares(const PeakMemory &memory) {
  std::string text = "arguments " + formatBytes(memory.getArgumentBytes());
  if (memory.getResultBytes() > 0)
    text += ", results " + formatBytes(memory.getResultBytes());
  if (memory.getConstantBytes() > 0)
    text += ", constants " + formatBytes(memory.getConstantBytes());
  return text + ", temporaries " + formatBytes(getTemporaryBytes(memory));
}

std::string ebb::describeContents(const LiveBuffer &buffer) {
  return toString(buffer.type) + (buffer.type ? " from " : "") + buffer.origin;
}

static std::string describeBuffer(const LiveBuffer &buffer) {
  std::string line = getSourceLine(buffer.loc);
  return llvm::formatv("{0}{1}{2}: {3}", describeContents(buffer),
                       line.empty() ? "" : " at ", line, buffer.reason);
}

void ebb::printReport(raw_ostream &os, const PeakMemory &memory,
                      const PeakExplanation &explanation, unsigned top) {
  os << "peak memory of " << describe(memory.getContexts().getEntryBlock())
     << ", target " << memory.getMachine().getName() << ": "
     << formatExactBytes(memory.getPeak()) << "\n  " << describeShares(memory)
     << "\n";
  if (int64_t host = memory.getEntry().hostPeak)
    os << "  and on the host: " << formatBytes(host) << "\n";
  if (std::string note = getShardedNote(memory); !note.empty())
    os << "  " << note << "\n";
  os << "the peak falls in " << describe(explanation.path.back()) << "\n";
  for (Operation *site : llvm::reverse(llvm::drop_end(explanation.path)))
    os << "  run by " << describe(site) << "\n";

  ArrayRef<LiveBuffer> buffers = explanation.buffers;
  if (top == 0 || buffers.empty())
    return;
  os << "the largest buffers there:\n";
  for (const LiveBuffer &buffer : buffers.take_front(top))
    os << llvm::formatv("{0,12}  {1}\n", formatBytes(buffer.size),
                        describeBuffer(buffer));
  if (buffers.size() <= top)
    return;
  int64_t rest = 0;
  for (const LiveBuffer &buffer : buffers.drop_front(top))
    rest += buffer.size;
  os << llvm::formatv("{0,12}  in {1} more\n", formatBytes(rest),
                      buffers.size() - top);
}

void ebb::writeFigures(llvm::json::OStream &json, const PeakMemory &memory) {
  json.attribute("peak_bytes", memory.getPeak());
  json.attribute("live_bytes", memory.getLiveBytes());
  json.attribute("argument_bytes", memory.getArgumentBytes());
  json.attribute("result_bytes", memory.getResultBytes());
  json.attribute("constant_bytes", memory.getConstantBytes());
  json.attribute("temporary_bytes", getTemporaryBytes(memory));
  json.attribute("host_peak_bytes", memory.getEntry().hostPeak);
  json.attribute("sharded", isSharded(getModule(memory)));
  if (std::string note = getShardedNote(memory); !note.empty())
    json.attribute("global_shapes", toUTF8(note));
  json.attribute("estimated_nanoseconds", memory.getEntry().measurement.cost);
}

void ebb::writeJSONReport(llvm::json::OStream &json, const PeakMemory &memory,
                          const PeakExplanation &explanation,
                          ArrayRef<DevicePeak> devices, bool withFrames) {

  auto addText = [&](StringRef key, StringRef text) {
    json.attribute(key, toUTF8(text));
  };
  auto addSource = [&](Location loc) {
    addText("source", getSourceLine(loc));
    if (withFrames)
      json.attribute("frames", llvm::json::Array(llvm::map_range(
                                   getSourceFrames(loc), toUTF8)));
  };
  auto addList = [&](StringRef key, auto &&range, auto addFields) {
    json.attributeArray(key, [&] {
      for (const auto &element : range)
        json.object([&] { addFields(element); });
    });
  };
  const CallContexts &contexts = memory.getContexts();
  json.object([&] {
    json.attribute("version", kReportVersion);
    addText("target", memory.getMachine().getName());
    addText("entry", contexts.getEntry().getName());
    writeFigures(json, memory);
    addList("peak_path", explanation.path, [&](Operation *op) {
      addText("op", op->getName().getStringRef());
      addSource(op->getLoc());
    });
    addList("buffers", explanation.buffers, [&](const LiveBuffer &buffer) {
      json.attribute("bytes", buffer.size);
      addText("type", toString(buffer.type));
      addText("origin", buffer.origin);
      addSource(buffer.loc);
      addText("reason", buffer.reason);
    });
    addList("computations",
            llvm::make_filter_range(
                llvm::reverse(contexts.getComputations()),
                [](const Computation &any) { return any.sequential; }),
            [&](const Computation &computation) {
              addText("name", describe(computation.block));
              json.attribute(
                  "peak_bytes",
                  memory.getSchedule(computation.block).measurement.peak);
            });
    if (devices.size() > 1)
      addList("devices", devices, [&](const DevicePeak &peak) {
        addText("device", peak.task.device);
        addText("function", peak.task.getName());
        json.attribute("peak_bytes", peak.memory->getPeak());
      });
  });
}

void ebb::attachExplanation(InFlightDiagnostic &diagnostic,
                            const PeakMemory &memory,
                            const PeakExplanation &explanation) {
  for (Operation *site : llvm::reverse(llvm::drop_end(explanation.path)))
    diagnostic.attachNote() << "run by " << describe(site);
  diagnostic.attachNote() << describeShares(memory);
  if (std::string note = getShardedNote(memory); !note.empty())
    diagnostic.attachNote() << note;
  // The residents matter only if there is nothing else to name.
  bool hasTemporaries = getTemporaryBytes(memory) > 0;
  unsigned left = 6;
  for (const LiveBuffer &buffer : explanation.buffers)
    if (buffer.isResident != hasTemporaries && left > 0) {
      --left;
      diagnostic.attachNote()
          << formatBytes(buffer.size) << ", " << describeBuffer(buffer);
    }
}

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
#include "llvm/ADT/StringExtras.h"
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
  std::string name = buffer.isResident ? "" : findPlace(buffer.maker).name;
  return toString(buffer.type) + (buffer.type ? " from " : "") + buffer.origin +
         (name.empty() ? "" : " in ") + name;
}

static std::string describeBuffer(const LiveBuffer &buffer) {
  std::string line = findPlace({buffer.loc}).line;
  return llvm::formatv("{0}{1}{2}: {3}", describeContents(buffer),
                       line.empty() ? "" : " at ", line, buffer.reason);
}

static std::string describeLayer(const Layer &layer) {
  if (layer.name.empty())
    return layer.line.empty() ? "(no name)" : layer.line;
  return layer.getLabel() + (layer.line.empty() ? "" : " at ") + layer.line;
}

/// Returns " (forward 3 GiB, backward 1 GiB)", or only the name of a sole
/// phase.
template <typename Amount, typename Formatter>
static std::string describePhases(const std::array<Amount, kNumPhases> &amounts,
                                  Formatter format) {
  bool isSole = llvm::count(amounts, 0) == kNumPhases - 1;
  if (isSole && amounts.back() > 0)
    return {};
  SmallVector<std::string> parts;
  for (auto [name, amount] : llvm::zip_equal(kPhaseNames, amounts))
    if (amount > 0)
      parts.push_back(name.str() + (isSole ? "" : " " + format(amount)));
  return " (" + llvm::join(parts, ", ") + ")";
}

static void printRow(raw_ostream &os, StringRef figure, StringRef text) {
  os << llvm::formatv("{0,12}  {1}\n", figure, text);
}

static void printBuffers(raw_ostream &os, ArrayRef<LiveBuffer> buffers,
                         unsigned top) {
  if (buffers.empty())
    return;
  os << "the largest buffers there:\n";
  for (const LiveBuffer &buffer : buffers.take_front(top))
    printRow(os, formatBytes(buffer.size), describeBuffer(buffer));
  if (buffers.size() <= top)
    return;
  int64_t rest = 0;
  for (const LiveBuffer &buffer : buffers.drop_front(top))
    rest += buffer.size;
  printRow(os, formatBytes(rest),
           "in " + std::to_string(buffers.size() - top) + " more");
}

static void printSizes(raw_ostream &os, StringRef title, ArrayRef<Layer> layers,
                       int64_t total) {
  if (total > 0)
    os << title << ":\n";
  for (const Layer &layer : layers) {
    total -= layer.usage.getBytes();
    printRow(os, formatBytes(layer.usage.getBytes()),
             describeLayer(layer) +
                 describePhases(layer.usage.bytes, formatBytes));
  }
  if (total > 0)
    printRow(os, formatBytes(total), "in the rest");
}

static void printTimes(raw_ostream &os, const Attribution &attribution,
                       unsigned top) {
  Usage total = attribution.getTotal();
  if (total.getNanoseconds() == 0)
    return;
  auto formatShare = [&](double nanoseconds) {
    return llvm::formatv("{0:P1}", nanoseconds / total.getNanoseconds()).str();
  };
  os << "estimated time by name"
     << describePhases(total.nanoseconds, formatShare) << ":\n";
  std::vector<Layer> layers = attribution.foldByTime();
  for (const Layer &layer : ArrayRef(layers).take_front(top))
    printRow(os, formatShare(layer.usage.getNanoseconds()),
             describeLayer(layer) +
                 describePhases(layer.usage.nanoseconds, formatShare));
  if (total.offloadedBytes + total.fetchedBytes == 0)
    return;
  os << "copies to the host and back, for which the step waits "
     << formatShare(total.waitNanoseconds) << " of its time:\n";
  layers = attribution.foldByCopies();
  for (const Layer &layer : ArrayRef(layers).take_front(top))
    printRow(
        os, formatAmount(layer.usage.offloadedBytes + layer.usage.fetchedBytes),
        describeLayer(layer) + ", " + formatShare(layer.usage.waitNanoseconds) +
            " not hidden");
}

void ebb::printReport(raw_ostream &os, const Findings &findings, unsigned top) {
  const PeakMemory &memory = findings.memory;
  const PeakExplanation &explanation = findings.explanation;
  os << "peak memory of " << describe(memory.getContexts().getEntryBlock())
     << ", target " << memory.getMachine().getName() << ": "
     << formatExactBytes(memory.getPeak()) << "\n  " << describeShares(memory)
     << "\n";
  if (int64_t host = memory.getHostPeak())
    os << "  and on the host: " << formatBytes(host) << "\n";
  if (std::string note = getShardedNote(memory); !note.empty())
    os << "  " << note << "\n";
  os << "the peak falls in " << describe(explanation.path.back()) << "\n";
  for (Operation *site : llvm::reverse(llvm::drop_end(explanation.path)))
    os << "  run by " << describe(site) << "\n";
  if (top == 0)
    return;

  printBuffers(os, explanation.buffers, top);
  printSizes(os, "arguments by path", findings.argumentTree.cut(top),
             findings.argumentBytes);
  std::vector<Layer> layers = findings.attribution.foldByBytes();
  printSizes(os, "temporaries by name", ArrayRef(layers).take_front(top),
             findings.temporaryBytes);
  if (findings.unmodelledBytes != 0)
    printRow(os, formatSignedBytes(findings.unmodelledBytes),
             findings.describeUnmodelled());
  printTimes(os, findings.attribution, top);
  if (!findings.advice.empty())
    os << "what would help:\n";
  for (const Advice &advice : findings.advice)
    os << "  " << advice.text << "\n";
}

void ebb::writeFigures(llvm::json::OStream &json, const PeakMemory &memory) {
  json.attribute("peak_bytes", memory.getPeak());
  json.attribute("live_bytes", memory.getLiveBytes());
  json.attribute("argument_bytes", memory.getArgumentBytes());
  json.attribute("result_bytes", memory.getResultBytes());
  json.attribute("constant_bytes", memory.getConstantBytes());
  json.attribute("temporary_bytes", getTemporaryBytes(memory));
  json.attribute("host_peak_bytes", memory.getHostPeak());
  json.attribute("sharded", isSharded(getModule(memory)));
  if (std::string note = getShardedNote(memory); !note.empty())
    json.attribute("global_shapes", toUTF8(note));
  json.attribute("estimated_nanoseconds", memory.getEntry().measurement.cost);
}

template <typename Range, typename Writer>
static void writeList(llvm::json::OStream &json, StringRef key, Range &&range,
                      Writer writeFields) {
  json.attributeArray(key, [&] {
    for (const auto &element : range)
      json.object([&] { writeFields(element); });
  });
}

static int64_t toCount(double amount) {
  return std::llround(std::min(amount, 0x1p62));
}

/// Writes the lists by name and by path, and the advice.
static void writeNames(llvm::json::OStream &json, const Findings &findings) {
  auto addName = [&](const Layer &layer) {
    json.attribute("name", toUTF8(layer.name));
    json.attribute("count", layer.count);
    json.attribute("source", toUTF8(layer.line));
  };
  writeList(json, "arguments", findings.arguments,
            [&](const NamedArgument &argument) {
              json.attribute("path", toUTF8(argument.path));
              json.attribute("bytes", argument.bytes);
            });
  constexpr size_t kNumGroups = 8;
  writeList(json, "argument_groups", findings.argumentTree.cut(kNumGroups),
            [&](const Layer &layer) {
              json.attribute("name", toUTF8(layer.name));
              json.attribute("count", layer.count);
              json.attribute("bytes", layer.usage.getBytes());
            });
  const Attribution &attribution = findings.attribution;
  writeList(json, "names", attribution.foldByBytes(), [&](const Layer &layer) {
    addName(layer);
    json.attribute("bytes", layer.usage.getBytes());
    json.attributeObject("phases", [&] {
      for (auto [name, bytes] : llvm::zip_equal(kPhaseNames, layer.usage.bytes))
        json.attribute(name, bytes);
    });
    json.attribute("buffers", layer.usage.numBuffers);
    json.attribute("largest",
                   layer.usage.largest - findings.explanation.buffers.data());
  });
  json.attribute("unmodelled_bytes", findings.unmodelledBytes);
  writeList(json, "times", attribution.foldByTime(), [&](const Layer &layer) {
    addName(layer);
    json.attribute("nanoseconds", toCount(layer.usage.getNanoseconds()));
    json.attributeObject("phases", [&] {
      for (auto [name, time] :
           llvm::zip_equal(kPhaseNames, layer.usage.nanoseconds))
        json.attribute(name, toCount(time));
    });
  });
  writeList(
      json, "copies", attribution.foldByCopies(), [&](const Layer &layer) {
        addName(layer);
        json.attribute("to_host_bytes", toCount(layer.usage.offloadedBytes));
        json.attribute("to_device_bytes", toCount(layer.usage.fetchedBytes));
        json.attribute("wait_nanoseconds",
                       toCount(layer.usage.waitNanoseconds));
      });
  writeList(json, "advice", findings.advice, [&](const Advice &advice) {
    json.attribute("kind", advice.kind);
    json.attribute("bytes", advice.bytes);
    json.attribute("subjects",
                   llvm::json::Array(llvm::map_range(advice.subjects, toUTF8)));
    json.attribute("text", toUTF8(advice.text));
  });
}

void ebb::writeJSONReport(llvm::json::OStream &json, const PeakMemory &memory,
                          const PeakExplanation &explanation,
                          ArrayRef<DevicePeak> devices, bool withFrames) {
  writeJSONReport(json, Findings(memory, explanation), devices, withFrames);
}

void ebb::writeJSONReport(llvm::json::OStream &json, const Findings &findings,
                          ArrayRef<DevicePeak> devices, bool withFrames) {
  const PeakMemory &memory = findings.memory;
  const PeakExplanation &explanation = findings.explanation;
  auto addText = [&](StringRef key, StringRef text) {
    json.attribute(key, toUTF8(text));
  };
  auto addSource = [&](Location loc) {
    addText("source", getSourceLine(loc));
    if (withFrames)
      json.attribute("frames", llvm::json::Array(llvm::map_range(
                                   getSourceFrames(loc), toUTF8)));
  };
  auto addName = [&](Origin origin) {
    ModelPlace place = findPlace(origin);
    if (!place.name.empty())
      addText("name", place.name);
    if (place.phase != Phase::Other)
      addText("phase", kPhaseNames[llvm::to_underlying(place.phase)]);
  };
  const CallContexts &contexts = memory.getContexts();
  json.object([&] {
    json.attribute("version", kReportVersion);
    addText("target", memory.getMachine().getName());
    addText("entry", contexts.getEntry().getName());
    writeFigures(json, memory);
    writeList(json, "peak_path", explanation.path, [&](Operation *op) {
      addText("op", op->getName().getStringRef());
      addSource(op->getLoc());
      addName({op->getLoc()});
    });
    writeList(json, "buffers", explanation.buffers,
              [&](const LiveBuffer &buffer) {
                json.attribute("bytes", buffer.size);
                addText("type", toString(buffer.type));
                addText("origin", buffer.origin);
                addSource(buffer.loc);
                addText("reason", buffer.reason);
                if (!buffer.isResident)
                  addName(buffer.maker);
              });
    writeNames(json, findings);
    writeList(json, "computations",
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
      writeList(json, "devices", devices, [&](const DevicePeak &peak) {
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
  Findings findings(memory, explanation);
  std::vector<Layer> layers = findings.attribution.foldByBytes();
  bool hasNames = !layers.empty() && !layers.front().name.empty();
  for (const Layer &layer : ArrayRef(layers).take_front(hasNames ? 4 : 0))
    diagnostic.attachNote()
        << formatBytes(layer.usage.getBytes()) << " in " << describeLayer(layer)
        << describePhases(layer.usage.bytes, formatBytes);
  unsigned left = hasNames ? 3 : 6;
  for (const LiveBuffer &buffer : explanation.buffers)
    if (buffer.isResident != hasTemporaries && left > 0) {
      --left;
      diagnostic.attachNote()
          << formatBytes(buffer.size) << ", " << describeBuffer(buffer);
    }
  for (const Advice &advice : findings.advice)
    diagnostic.attachNote() << advice.text;
}

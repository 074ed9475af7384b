//===- JobRecord.cpp - What several devices did together ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/JobRecord.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;

using std::to_string;

/// Calls `visit` for each span and transfer.
template <typename Record, typename Visitor>
static void visitIntervals(Record &record, const Visitor &visit) {
  for (auto &device : record.devices)
    std::for_each(device.trace.spans.begin(), device.trace.spans.end(), visit);
  std::for_each(record.spans.begin(), record.spans.end(), visit);
  std::for_each(record.transfers.begin(), record.transfers.end(), visit);
}

void JobRecord::convertTimes(const std::function<int64_t(int64_t)> &convert) {
  visitIntervals(*this, [&](auto &interval) {
    interval.start = convert(interval.start);
    interval.end = convert(interval.end);
  });
}

void JobRecord::append(JobRecord other) {
  auto take = [](auto &from, auto &to) {
    std::move(from.begin(), from.end(), std::back_inserter(to));
  };
  take(other.devices, devices);
  take(other.spans, spans);
  take(other.transfers, transfers);
  numDroppedSpans += other.numDroppedSpans;
  numDroppedTransfers += other.numDroppedTransfers;
}

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

namespace {
/// Serializes or deserializes a record with one list of fields, so that the two
/// directions cannot disagree.
struct Archive {
  template <typename... Fields>
  void operator()(Fields &...fields) {
    (visit(fields), ...);
  }

  template <typename Plain>
  void visit(Plain &value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    copy(&value, sizeof value);
  }
  void visit(std::string &text) {
    resize(text);
    copy(text.data(), text.size());
  }
  template <typename Item>
  void visit(std::vector<Item> &items) {
    for (Item &item : resize(items))
      visit(item);
  }
  void visit(Site &site) {
    (*this)(site.id, site.isComputation, site.name, site.line, site.detail,
            site.key, site.flops, site.matrixFlops, site.bytes, site.liveBytes,
            site.isRecomputed, site.scope, site.phase);
  }
  void visit(Profile::Entry &entry) { (*this)(entry.site, entry.timing); }
  void visit(JobRecord::Device &device) {
    auto &[name, peakBytes, profile, trace] = device;
    (*this)(name, peakBytes, profile.device, profile.clockRate, profile.entries,
            trace.device, trace.sites, trace.spans, trace.numDropped);
  }
  void visit(CallSpan &span) {
    (*this)(span.name, span.device, span.track, span.step, span.start, span.end,
            span.error);
  }
  void visit(Transfer &one) {
    (*this)(one.step, one.start, one.end, one.tensor, one.source,
            one.destination, one.bytes, one.method, one.details);
  }
  void visit(JobRecord &record) {
    (*this)(record.devices, record.spans, record.transfers,
            record.numDroppedSpans, record.numDroppedTransfers);
  }

  template <typename Container>
  Container &resize(Container &container) {
    uint64_t size = container.size();
    visit(size);
    isTruncated |= isReading && size > input.size();
    container.resize(isTruncated ? 0 : size);
    return container;
  }
  void copy(void *data, size_t size) {
    if (!isReading) {
      output.append(static_cast<char *>(data), size);
      return;
    }
    isTruncated |= size > input.size();
    if (isTruncated)
      return;
    std::memcpy(data, input.data(), size);
    input.remove_prefix(size);
  }

  bool isReading = false, isTruncated = false;
  std::string_view input;
  std::string output;
};
} // namespace

std::string formats::pack(JobRecord record) {
  Archive archive;
  archive(record);
  return std::move(archive.output);
}

Status formats::unpack(std::string_view bytes, JobRecord &record) {
  Archive archive;
  archive.isReading = true;
  archive.input = bytes;
  archive(record);
  if (archive.isTruncated || !archive.input.empty())
    return Status::error("its record has another form; is it the same ebb?");
  return {};
}

//===----------------------------------------------------------------------===//
// The trace
//===----------------------------------------------------------------------===//

namespace {
class JobTraceWriter {
public:
  explicit JobTraceWriter(const JobRecord &record) : record(record) {
    visitIntervals(record, [&](const auto &interval) {
      origin = std::min(origin, interval.start);
    });
  }

  std::string run();

private:
  /// Returns the fields that put an event on a track, which is named if new.
  std::string getTrack(const std::string &device, const std::string &name);
  std::string printTime(int64_t time) const {
    return R"("ts":)" + printMicroseconds(time - origin);
  }
  void addSpan(const std::string &track, int64_t start, int64_t end,
               const std::string &fields);
  void addCall(const CallSpan &span);
  void addTransfer(const Transfer &transfer, size_t id);

  const JobRecord &record;
  int64_t origin = std::numeric_limits<int64_t>::max();
  std::map<std::string, size_t> processes;
  std::map<std::pair<std::string, std::string>, std::string> tracks;
  std::string text;
};
} // namespace

std::string JobTraceWriter::getTrack(const std::string &device,
                                     const std::string &name) {
  std::string &fields = tracks[{device, name}];
  if (!fields.empty())
    return fields;
  // The ids of threads are unique among all processes.
  fields = R"("pid":)" + to_string(processes[device]) + R"(,"tid":)" +
           to_string(processes.size() + tracks.size());
  text.append(",\n")
      .append(R"({"ph":"M",)" + fields)
      .append(R"(,"name":"thread_name","args":{"name":)" + quote(name) + "}}");
  return fields;
}

void JobTraceWriter::addSpan(const std::string &track, int64_t start,
                             int64_t end, const std::string &fields) {
  text.append(",\n")
      .append(R"({"ph":"X",)" + track + "," + printTime(start))
      .append(R"(,"dur":)" + printMicroseconds(end - start))
      .append("," + fields + "}");
}

void JobTraceWriter::addCall(const CallSpan &span) {
  std::string error =
      span.error.empty() ? "" : R"(,"error":)" + quote(span.error);
  addSpan(getTrack(span.device, span.track), span.start, span.end,
          R"("name":)" + quote(span.name) +
              R"(,"cat":"remote_call","args":{"step":)" + to_string(span.step) +
              error + "}");
}

void JobTraceWriter::addTransfer(const Transfer &transfer, size_t id) {
  std::string arguments =
      R"(,"cat":"transfer","args":{"step":)" + to_string(transfer.step) +
      R"(,"bytes":)" + to_string(transfer.bytes) + R"(,"method":)" +
      quote(transfer.method) + R"(,"details":)" + quote(transfer.details) + "}";
  // Each end of an arrow must lie within a span.
  int64_t end = std::max(transfer.end, transfer.start + 1);
  auto addEnd = [&](const std::string &track, const char *verb,
                    const char *phase, int64_t time) {
    addSpan(track, transfer.start, end,
            R"("name":)" + quote(verb + transfer.tensor) + arguments);
    text.append(",\n{")
        .append(phase)
        .append("," + track + "," + printTime(time))
        .append(R"(,"name":"transfer","cat":"transfer","id":)")
        .append(to_string(id) + "}");
  };
  addEnd(getTrack(transfer.source, "to " + transfer.destination), "send ",
         R"("ph":"s")", transfer.start);
  addEnd(getTrack(transfer.destination, "from " + transfer.source), "receive ",
         R"("ph":"f","bp":"e")", end - 1);
}

std::string JobTraceWriter::run() {
  uint64_t numDropped = record.numDroppedSpans;
  for (const JobRecord::Device &device : record.devices)
    numDropped += device.trace.numDropped;
  text = R"({"displayTimeUnit":"ns","otherData":{"dropped_spans":)" +
         to_string(numDropped) + R"(,"dropped_transfers":)" +
         to_string(record.numDroppedTransfers) + R"(},"traceEvents":[)";
  for (const JobRecord::Device &device : record.devices) {
    size_t process = processes.size() + 1;
    processes[device.name] = process;
    text += process == 1 ? "\n" : ",\n";
    appendEvents(text, device.trace, process, origin);
  }
  for (const CallSpan &span : record.spans)
    addCall(span);
  for (size_t index = 0; index < record.transfers.size(); ++index)
    addTransfer(record.transfers[index], index + 1);
  return text + "\n]}\n";
}

std::string formats::printTrace(const JobRecord &record) {
  return JobTraceWriter(record).run();
}

//===- Transfers.cpp - Data that went from device to device ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Transfers.h"

#include "Formats/Profile.h"

#include <algorithm>
#include <tuple>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;

using std::to_string;

double Link::getBytesPerSecond() const {
  return static_cast<double>(bytes) * 1e9 /
         static_cast<double>(std::max<int64_t>(nanoseconds, 1));
}

void formats::addToLinks(std::vector<Link> &links, const Transfer &transfer) {
  auto getEnds = [](const auto &any) {
    return std::tie(any.source, any.destination);
  };
  auto link =
      std::partition_point(links.begin(), links.end(), [&](const Link &any) {
        return getEnds(any) < getEnds(transfer);
      });
  if (link == links.end() || getEnds(*link) != getEnds(transfer))
    link = links.insert(link, {transfer.source, transfer.destination});
  ++link->count;
  link->bytes += transfer.bytes;
  link->nanoseconds += transfer.end - transfer.start;
}

std::string formats::printLinks(const std::vector<Link> &links) {
  std::string text = "[";
  for (const Link &link : links)
    text.append(&link == links.data() ? "\n" : ",\n")
        .append(R"({"source": )" + quote(link.source))
        .append(R"(, "destination": )" + quote(link.destination))
        .append(R"(, "count": )" + to_string(link.count))
        .append(R"(, "bytes": )" + to_string(link.bytes))
        .append(R"(, "total_ns": )" + to_string(link.nanoseconds))
        .append(R"(, "bytes_per_s": )" +
                to_string(static_cast<uint64_t>(link.getBytesPerSecond())))
        .append("}");
  return text + "\n]";
}

static void appendTransfer(std::string &text, const Transfer &transfer) {
  text.append(R"({"step": )" + to_string(transfer.step))
      .append(R"(, "start_ns": )" + to_string(transfer.start))
      .append(R"(, "end_ns": )" + to_string(transfer.end))
      .append(R"(, "tensor": )" + quote(transfer.tensor))
      .append(R"(, "source": )" + quote(transfer.source))
      .append(R"(, "destination": )" + quote(transfer.destination))
      .append(R"(, "bytes": )" + to_string(transfer.bytes))
      .append(R"(, "method": )" + quote(transfer.method))
      .append(R"(, "details": )" + quote(transfer.details) + "}");
}

std::string formats::printTransfers(std::vector<Transfer> transfers,
                                    uint64_t numSteps, uint64_t numDropped) {
  std::sort(transfers.begin(), transfers.end(),
            [](const Transfer &lhs, const Transfer &rhs) {
              return std::tie(lhs.step, lhs.destination, lhs.start,
                              lhs.tensor) <
                     std::tie(rhs.step, rhs.destination, rhs.start, rhs.tensor);
            });
  std::string text = R"({"format": "ebb-transfers", "version": )" +
                     to_string(kTransfersVersion) + R"(, "dropped": )" +
                     to_string(numDropped) + R"(, "steps": [)";
  std::vector<Link> links;
  auto next = transfers.begin();
  for (uint64_t step = 1; step <= numSteps; ++step) {
    text.append(step == 1 ? "\n" : ",\n")
        .append(R"({"step": )" + to_string(step) + R"(, "devices": {)");
    const std::string *device = nullptr;
    for (; next != transfers.end() && next->step == step; ++next) {
      if (device && *device == next->destination)
        text += ",\n";
      else
        text.append(device ? "],\n" : "\n")
            .append(quote(next->destination) + ": [\n");
      device = &next->destination;
      appendTransfer(text, *next);
      addToLinks(links, *next);
    }
    text += device ? "]}}" : "}}";
  }
  return text + "\n], \"links\": " + printLinks(links) + "}\n";
}

//===- Card.cpp - The rates of an accelerator -----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target/Card.h"

#include "Formats/Files.h"
#include "Support/JSON.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir::ebb;
using llvm::StringRef;

static constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> kCards[] =
    {
#include "Cards.inc"
};

llvm::Expected<Card> Card::parse(StringRef json) {
  llvm::Expected<llvm::json::Value> root = parseJSON(json);
  if (!root)
    return root.takeError();
  const llvm::json::Object *object = root->getAsObject();
  if (!object || object->getString("format") != "ebb-card")
    return llvm::createStringError(R"(it lacks "format": "ebb-card")");
  if (object->getInteger("version") != 1)
    return llvm::createStringError("this ebb reads only cards of version 1");

  // The bounds catch a figure in other units, such as GB/s or microseconds.
  std::string problem;
  auto read = [&](const llvm::json::Object *fields, StringRef name, bool isRate,
                  StringRef within = "") {
    std::optional<double> number =
        fields ? fields->getNumber(name) : std::nullopt;
    if (problem.empty() && !(number && *number >= (isRate ? 1e6 : 0) &&
                             *number <= (isRate ? 1e21 : 0.1)))
      problem = ("\"" + name + "\"" + within + " must be a number from " +
                 (isRate ? "1e6 to 1e21" : "0 to 0.1"))
                    .str();
    return number.value_or(0);
  };
  Card card = {};
  for (auto [index, rate] : llvm::enumerate(card.matrixFlopsPerSecond))
    rate = read(object->getObject("matrix_flops_per_second"),
                std::to_string(8 << index), true,
                R"( of "matrix_flops_per_second")");
  card.otherFlopsPerSecond = read(object, "other_flops_per_second", true);
  card.bytesPerSecond = read(object, "bytes_per_second", true);
  card.matrixLaunchSeconds = read(object, "matrix_launch_seconds", false);
  card.launchSeconds = read(object, "launch_seconds", false);
  card.linkBytesPerSecond = read(object, "link_bytes_per_second", true);
  card.linkLatencySeconds = read(object, "link_latency_seconds", false);
  card.networkBytesPerSecond = read(object, "network_bytes_per_second", true);
  card.networkLatencySeconds = read(object, "network_latency_seconds", false);
  if (object->get("host_bytes_per_second"))
    card.hostBytesPerSecond = read(object, "host_bytes_per_second", true);
  card.devicesPerHost = object->getInteger("devices_per_host").value_or(0);
  if (problem.empty() && card.devicesPerHost < 1)
    problem = R"("devices_per_host" must be a whole number, at least 1)";
  if (!problem.empty())
    return llvm::createStringError(llvm::Twine(problem));
  return card;
}

static llvm::Expected<Card> readCard(const std::string &path) {
  std::string text;
  if (formats::Status status = formats::readFile(path, 1 << 20, text);
      status.failed())
    return llvm::createStringError(llvm::Twine(status.getMessage()));
  llvm::Expected<Card> card = Card::parse(text);
  if (card)
    return card;
  return llvm::createStringError(
      "cannot use '" + llvm::Twine(path) +
      "' as a card: " + llvm::toString(card.takeError()));
}

llvm::Expected<Card> Card::get(StringRef name) {
  if (isFile(name))
    return readCard(name.str());
  for (auto [stem, text] : kCards)
    if (name.equals_insensitive(stem))
      return parse(text);
  return llvm::createStringError(
      "unknown card '" + name + "'; it is a .json file, or one of " +
      llvm::join(llvm::make_first_range(kCards), ", "));
}

void Card::printAll(llvm::raw_ostream &os) {
  llvm::ListSeparator comma(",\n");
  os << "{\n";
  for (auto [stem, text] : kCards)
    os << comma << '"' << stem << "\": " << text.rtrim();
  os << "\n}\n";
}

//===- Card.cpp - The rates of an accelerator -----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target/Card.h"

#include "Support/JSON.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir::ebb;

llvm::Expected<Card> Card::parse(llvm::StringRef json) {
  llvm::Expected<llvm::json::Value> root = parseJSON(json);
  if (!root)
    return root.takeError();
  Card card = {};
  std::map<std::string, double> byBits;
  llvm::json::Path::Root path("the card");
  llvm::json::ObjectMapper fields(*root, path);
  if (!fields || !fields.map("matrix_flops_per_second", byBits) ||
      !fields.map("other_flops_per_second", card.otherFlopsPerSecond) ||
      !fields.map("bytes_per_second", card.bytesPerSecond) ||
      !fields.map("matrix_launch_seconds", card.matrixLaunchSeconds) ||
      !fields.map("launch_seconds", card.launchSeconds) ||
      !fields.map("link_bytes_per_second", card.linkBytesPerSecond) ||
      !fields.map("link_latency_seconds", card.linkLatencySeconds))
    return path.getError();
  for (auto [index, rate] : llvm::enumerate(card.matrixFlopsPerSecond)) {
    rate = byBits[std::to_string(8 << index)];
    if (rate <= 0)
      return llvm::createStringError("the card has no matrix rate for %d bits",
                                     8 << index);
  }
  return card;
}

const Card *Card::lookup(llvm::StringRef name) {
  static const llvm::StringMap<Card> cards = [] {
    static constexpr std::pair<const char *, const char *> kFiles[] = {
#include "Cards.inc"
    };
    llvm::StringMap<Card> parsed;
    for (auto [stem, text] : kFiles)
      parsed[stem] = llvm::cantFail(parse(text));
    return parsed;
  }();
  auto found = cards.find(name);
  return found == cards.end() ? nullptr : &found->second;
}

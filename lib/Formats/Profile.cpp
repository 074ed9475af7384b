//===- Profile.cpp - Measured times, and their JSON form ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Profile.h"

#include "Formats/Transfers.h"

#include <nlohmann/json.hpp>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;
using nlohmann::json;

double Timing::getRate(int64_t amount) const {
  if (total == 0)
    return 0;
  return static_cast<double>(amount) * static_cast<double>(count) /
         (static_cast<double>(total) * 1e-9);
}

static std::string print(const json &value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string formats::quote(const std::string &text) { return print(text); }

namespace {
/// Appends an object's fields to a text, in the order given.
struct FieldWriter {
  void operator()(const char *name, const json &value) {
    text += std::exchange(isFirst, false) ? "\"" : ", \"";
    text.append(name).append("\": ").append(print(value));
  }

  std::string &text;
  bool isFirst = true;
};
} // namespace

/// Gives each object a line of its own, for grep and diff.
template <typename Item, typename WriteFields>
static void printList(std::string &text, const std::vector<Item> &items,
                      WriteFields writeFields) {
  text += '[';
  for (const Item &item : items) {
    text += &item == items.data() ? "\n{" : ",\n{";
    FieldWriter writer{text};
    writeFields(item, writer);
    text += '}';
  }
  text += "\n]";
}

/// Returns the text up to the list of entries.
static std::string printHeader(const Profile &profile) {
  std::string text = "{";
  FieldWriter header{text};
  header("format", kProfileFormat);
  header("version", kProfileVersion);
  header("device", profile.device);
  header("clock_hz", std::round(profile.clockRate));
  return text + ", \"entries\": ";
}

static void writeEntry(const Profile &profile, const Profile::Entry &entry,
                       FieldWriter &write) {
  const auto &[site, timing] = entry;
  visitSiteFields(site, write);
  visitTimingFields(timing, write);
  write("cycles", std::round(profile.getCycles(timing)));
  if (site.isComputation)
    return;
  write("flops_per_s", std::round(timing.getRate(site.flops)));
  write("bytes_per_s", std::round(timing.getRate(site.bytes)));
}

std::string formats::printProfile(const Profile &profile) {
  std::string text = printHeader(profile);
  printList(text, profile.entries,
            [&](const Profile::Entry &entry, FieldWriter &write) {
              writeEntry(profile, entry, write);
            });
  return text + "}\n";
}

std::string formats::printProfile(const std::vector<Profile> &profiles,
                                  const std::vector<Link> &links) {
  std::vector<std::pair<const Profile *, const Profile::Entry *>> entries;
  for (const Profile &profile : profiles)
    for (const Profile::Entry &entry : profile.entries)
      entries.emplace_back(&profile, &entry);
  std::string text = printHeader(profiles.front());
  printList(text, entries, [](const auto &entry, FieldWriter &write) {
    write("device", entry.first->device);
    writeEntry(*entry.first, *entry.second, write);
  });
  return text + ", \"links\": " + printLinks(links) + "}\n";
}

Status formats::parseSites(std::string_view text, std::vector<Site> &sites) {
  try {
    sites.clear();
    for (const json &object : json::parse(text))
      visitSiteFields(sites.emplace_back(), [&](const char *name, auto &field) {
        object.at(name).get_to(field);
      });
    return {};
  } catch (const json::exception &error) {
    return Status::error(error.what());
  }
}

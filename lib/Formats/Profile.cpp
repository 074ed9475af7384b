//===- Profile.cpp - Measured times, and their JSON form ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Profile.h"

#include "Formats/Files.h"
#include "Formats/Transfers.h"

#include <nlohmann/json.hpp>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;
using nlohmann::json;

static constexpr const char *kFormatName = "ebb-profile";

double Timing::getRate(int64_t amount) const {
  if (total == 0)
    return 0;
  return static_cast<double>(amount) * static_cast<double>(count) /
         (static_cast<double>(total) * 1e-9);
}

/// Calls `visit(name, field)` for each field, so that reading and writing
/// cannot disagree.
template <typename SiteType, typename Visitor>
static void visitSite(SiteType &site, Visitor &visit) {
  visit("id", site.id);
  visit("is_computation", site.isComputation);
  visit("name", site.name);
  visit("line", site.line);
  if (site.isComputation)
    return;
  visit("detail", site.detail);
  visit("key", site.key);
  visit("flops", site.flops);
  visit("matrix_flops", site.matrixFlops);
  visit("bytes", site.bytes);
  visit("live_bytes", site.liveBytes);
  visit("is_recomputed", site.isRecomputed);
}

template <typename TimingType, typename Visitor>
static void visitTiming(TimingType &timing, Visitor &visit) {
  visit("count", timing.count);
  visit("total_ns", timing.total);
  visit("self_ns", timing.self);
  visit("least_ns", timing.least);
  visit("most_ns", timing.most);
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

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

std::string formats::printSites(const std::vector<Site> &sites) {
  std::string text;
  printList(text, sites, visitSite<const Site, FieldWriter>);
  return text;
}

/// Returns the text up to the list of entries.
static std::string printHeader(const Profile &profile) {
  std::string text = "{";
  FieldWriter header{text};
  header("format", kFormatName);
  header("version", kProfileVersion);
  header("device", profile.device);
  header("clock_hz", std::round(profile.clockRate));
  return text + ", \"entries\": ";
}

static void writeEntry(const Profile &profile, const Profile::Entry &entry,
                       FieldWriter &write) {
  const auto &[site, timing] = entry;
  visitSite(site, write);
  visitTiming(timing, write);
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

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// Reads an object's fields, and remembers the first that is missing or wrong.
class FieldReader {
public:
  FieldReader(const json &object, std::string owner)
      : object(object), owner(std::move(owner)) {}

  void operator()(const char *name, std::string &field) {
    if (const json *value = find(name, &json::is_string, "a string"))
      value->get_to(field);
  }
  void operator()(const char *name, bool &field) {
    if (const json *value = find(name, &json::is_boolean, "true or false"))
      value->get_to(field);
  }
  void operator()(const char *name, double &field) {
    if (const json *value = find(name, &json::is_number, "a number"))
      value->get_to(field);
  }
  void operator()(const char *name, int64_t &field) {
    const char *expected = "a whole number from 0 to 2^63 - 1";
    if (const json *value = find(name, &json::is_number_unsigned, expected))
      if (value->get_to(field) < 0)
        reject(name, expected);
  }

  const json *find(const char *name, bool (json::*hasType)() const,
                   const char *expected) {
    auto found = object.find(name);
    if (found != object.end() && ((*found).*hasType)())
      return &*found;
    reject(name, expected);
    return nullptr;
  }

  Status status;

private:
  void reject(const char *name, const char *expected) {
    if (!status.failed())
      status = Status::error(owner + " needs a field '" + name + "' that is " +
                             expected);
  }

  const json &object;
  std::string owner;
};
} // namespace

static Status parse(std::string_view text, json &value) {
  if (text.empty())
    return Status::error("it is empty");
  try {
    value = json::parse(text);
    return {};
  } catch (const json::parse_error &error) {
    // The library's own message quotes the input, however long or binary.
    if (error.byte > text.size())
      return Status::error("it is cut off after " +
                           std::to_string(text.size()) + " bytes");
    return Status::error("it is not JSON: see byte " +
                         std::to_string(error.byte));
  } catch (const json::out_of_range &) {
    return Status::error("a number in it is too large");
  }
}

template <typename Item, typename ReadFields>
static Status parseList(const json &list, std::vector<Item> &items,
                        ReadFields readFields) {
  items.clear();
  for (const json &object : list) {
    FieldReader reader(object, "entry " + std::to_string(items.size()));
    readFields(items.emplace_back(), reader);
    if (reader.status.failed())
      return reader.status;
  }
  return {};
}

Status formats::parseSites(std::string_view text, std::vector<Site> &sites) {
  json list;
  if (Status status = parse(text, list); status.failed())
    return status;
  return parseList(list, sites, visitSite<Site, FieldReader>);
}

Status formats::parseProfile(std::string_view text, Profile &profile) {
  json root;
  if (Status status = parse(text, root); status.failed())
    return status;
  FieldReader header(root, "it");
  std::string format;
  header("format", format);
  if (format != kFormatName)
    return Status::error(root.contains("traceEvents")
                             ? "it is a trace; give the file of --profile"
                             : "it is not a profile that ebb wrote");
  int64_t version = 0;
  header("version", version);
  if (!header.status.failed() && version != kProfileVersion)
    return Status::error("it has version " + std::to_string(version) +
                         ", and this ebb reads version " +
                         std::to_string(kProfileVersion));
  header("device", profile.device);
  header("clock_hz", profile.clockRate);
  const json *entries = header.find("entries", &json::is_array, "a list");
  if (header.status.failed())
    return header.status;
  return parseList(*entries, profile.entries,
                   [](Profile::Entry &entry, FieldReader &read) {
                     visitSite(entry.site, read);
                     visitTiming(entry.timing, read);
                   });
}

Status formats::readProfile(const std::string &path, Profile &profile) {
  // About 600,000 sites, which is more than can be planned.
  constexpr size_t kMaxBytes = size_t{256} << 20;
  std::string text;
  if (Status status = readFile(path, kMaxBytes, text); status.failed())
    return status;
  if (Status status = parseProfile(text, profile); status.failed())
    return Status::error("cannot use '" + path +
                         "' as a profile: " + status.getMessage());
  return {};
}

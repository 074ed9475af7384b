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

/// Adds a field to the JSON object that is open at the end of `text`.
static void appendField(std::string &text, const char *name,
                        const json &value) {
  text += text.back() == '{' ? "\"" : ", \"";
  text.append(name).append("\": ").append(print(value));
}

/// Returns the text up to the first entry.
static std::string printHeader(const Profile &profile) {
  std::string text = "{";
  appendField(text, "format", kProfileFormat);
  appendField(text, "version", kProfileVersion);
  appendField(text, "device", profile.device);
  appendField(text, "clock_hz", std::round(profile.clockRate));
  return text + ", \"entries\": [";
}

/// Gives each entry a line of its own, for grep and diff.
static void appendEntries(std::string &text, const Profile &profile,
                          bool withDevice) {
  auto write = [&](const char *name, const json &value) {
    appendField(text, name, value);
  };
  for (const auto &[site, timing] : profile.entries) {
    text += text.back() == '[' ? "\n{" : ",\n{";
    if (withDevice)
      write("device", profile.device);
    visitSiteFields(site, write);
    visitNameFields(site, [&](const char *name, const std::string &field) {
      if (!field.empty())
        write(name, field);
    });
    visitTimingFields(timing, write);
    write("cycles", std::round(profile.getCycles(timing)));
    if (!site.isComputation) {
      write("flops_per_s", std::round(timing.getRate(site.flops)));
      write("bytes_per_s", std::round(timing.getRate(site.bytes)));
    }
    text += '}';
  }
}

std::string formats::printProfile(const Profile &profile) {
  std::string text = printHeader(profile);
  appendEntries(text, profile, /*withDevice=*/false);
  return text + "\n]}\n";
}

std::string formats::printProfile(const std::vector<Profile> &profiles,
                                  const std::vector<Link> &links) {
  std::string text = printHeader(profiles.front());
  for (const Profile &profile : profiles)
    appendEntries(text, profile, /*withDevice=*/true);
  return text + "\n], \"links\": " + printLinks(links) + "}\n";
}

Status formats::parseSites(std::string_view text, std::vector<Site> &sites) {
  try {
    sites.clear();
    for (const json &object : json::parse(text)) {
      visitSiteFields(sites.emplace_back(), [&](const char *name, auto &field) {
        object.at(name).get_to(field);
      });
      visitNameFields(sites.back(), [&](const char *name, std::string &field) {
        field = object.value(name, "");
      });
    }
    return {};
  } catch (const json::exception &error) {
    return Status::error(error.what());
  }
}

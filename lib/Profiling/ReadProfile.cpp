//===- ReadProfile.cpp - Reads the file of ebb-run --profile --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/ReadProfile.h"

#include "Formats/Files.h"
#include "Support/JSON.h"

using namespace mlir::ebb;
using formats::Profile;
namespace json = llvm::json;

// The JSON library finds this by its argument's namespace.
namespace mlir::ebb::formats {
static bool fromJSON(const json::Value &value, Profile::Entry &entry,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  bool isValid = static_cast<bool>(fields);
  auto read = [&](auto &name, auto &field) {
    isValid =
        isValid && fields.map(llvm::StringLiteral::withInnerNUL(name), field);
    if constexpr (std::is_same_v<decltype(field), int64_t &>)
      if (isValid && field < 0) {
        path.field(llvm::StringRef(name))
            .report("expected a number that is not negative");
        isValid = false;
      }
  };
  visitSiteFields(entry.site, read);
  visitTimingFields(entry.timing, read);
  return isValid;
}
} // namespace mlir::ebb::formats

llvm::Expected<Profile> mlir::ebb::parseProfile(llvm::StringRef text) {
  llvm::Expected<json::Value> root = parseJSON(text);
  if (!root)
    return root.takeError();
  const json::Object *object = root->getAsObject();
  if (object && object->get("traceEvents"))
    return llvm::createStringError("it is a trace; give the file of --profile");
  if (!object || object->getString("format") != formats::kProfileFormat)
    return llvm::createStringError("it is not a profile that ebb wrote");

  Profile profile;
  int64_t version = 0;
  json::Path::Root path("profile");
  json::ObjectMapper fields(*root, path);
  if (fields.map("version", version) && version != formats::kProfileVersion)
    return llvm::createStringError("it has version " + llvm::Twine(version) +
                                   ", and this ebb reads version " +
                                   llvm::Twine(formats::kProfileVersion));
  if (version == 0 || !fields.map("device", profile.device) ||
      !fields.map("clock_hz", profile.clockRate) ||
      !fields.map("entries", profile.entries))
    return path.getError();
  return profile;
}

llvm::Expected<Profile> mlir::ebb::readProfile(const std::string &path) {
  // About 600,000 sites, which is more than can be planned.
  constexpr size_t kMaxBytes = size_t{256} << 20;
  std::string text;
  if (formats::Status status = formats::readFile(path, kMaxBytes, text);
      status.failed())
    return llvm::createStringError(status.getMessage());
  llvm::Expected<Profile> profile = parseProfile(text);
  if (profile)
    return profile;
  return llvm::createStringError("cannot use '" + path + "' as a profile: " +
                                 llvm::toString(profile.takeError()));
}

//===- Manifest.cpp - Describes an emitted program ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Manifest.h"

#include "Support/JSON.h"

using namespace mlir::ebb;
namespace json = llvm::json;

static constexpr llvm::StringLiteral kFormat = "ebb-program";

/// Returns -1 if the shape makes no sense.
int64_t Manifest::Array::countBytes() const {
  if (llvm::is_contained(shape, 0))
    return 0;
  auto bytes = static_cast<int64_t>(type.bytes);
  for (int64_t extent : shape)
    if (extent < 0 || llvm::MulOverflow(bytes, extent, bytes))
      return -1;
  return bytes;
}

RawArray Manifest::Array::getView(char *arena) const {
  return {type, shape, {arena + offset, static_cast<size_t>(countBytes())}};
}

// The JSON library finds these two by their argument's namespace.
namespace mlir::ebb {

static json::Value toJSON(const Manifest::Array &array) {
  json::Object object{{"type", array.type.str()},
                      {"shape", array.shape},
                      {"offset", array.offset}};
  if (array.isOnHost)
    object["on_host"] = true;
  if (!array.name.empty())
    object["name"] = toUTF8(array.name);
  if (array.most)
    object["most"] = *array.most;
  return object;
}

static bool fromJSON(const json::Value &value, Manifest::Array &array,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  std::string code;
  if (!fields || !fields.map("type", code) ||
      !fields.map("shape", array.shape) ||
      !fields.map("offset", array.offset) ||
      !fields.mapOptional("on_host", array.isOnHost) ||
      !fields.mapOptional("name", array.name) ||
      !fields.map("most", array.most))
    return false;
  std::optional<TypeCode> type = TypeCode::parse(code);
  if (type)
    array.type = *type;
  else
    path.field("type").report("unknown type");
  return type.has_value();
}

} // namespace mlir::ebb

std::string Manifest::print() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  json::OStream(os, 1).value(json::Object{{"format", kFormat},
                                          {"version", kVersion},
                                          {"device", device},
                                          {"processor", processor},
                                          {"arena_bytes", arenaBytes},
                                          {"host_arena_bytes", hostArenaBytes},
                                          {"live_bytes", liveBytes},
                                          {"arguments", arguments},
                                          {"results", results},
                                          {"constants", constants}});
  return text + "\n";
}

llvm::Expected<Manifest> Manifest::parse(llvm::StringRef text) {
  llvm::Expected<json::Value> value = parseJSON(text);
  if (!value)
    return value.takeError();
  const json::Object *object = value->getAsObject();
  if (!object || object->getString("format") != kFormat ||
      object->getInteger("version") != kVersion)
    return llvm::createStringError("it is not a program of version %d",
                                   kVersion);

  Manifest manifest;
  json::Path::Root root;
  json::ObjectMapper fields(*value, root);
  if (!fields.map("device", manifest.device) ||
      !fields.map("processor", manifest.processor) ||
      !fields.map("arena_bytes", manifest.arenaBytes) ||
      !fields.mapOptional("host_arena_bytes", manifest.hostArenaBytes) ||
      !fields.map("live_bytes", manifest.liveBytes) ||
      !fields.map("arguments", manifest.arguments) ||
      !fields.map("results", manifest.results) ||
      !fields.map("constants", manifest.constants))
    return root.getError();
  if (manifest.arenaBytes < 0 || manifest.hostArenaBytes < 0)
    return llvm::createStringError("the arena has a negative size");
  for (const Array &array : llvm::concat<Array>(
           manifest.arguments, manifest.results, manifest.constants))
    if (array.offset < 0 || array.countBytes() < 0 ||
        array.countBytes() >
            (array.isOnHost ? manifest.hostArenaBytes : manifest.arenaBytes) -
                array.offset)
      return llvm::createStringError("an array lies outside the arena");
  return manifest;
}

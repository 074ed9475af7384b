//===- Measured.cpp - A compiler's figures for a module -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/Measured.h"

#include "Formats/Files.h"
#include "Model/Sizes.h"
#include "Support/JSON.h"

using namespace mlir::ebb;
namespace json = llvm::json;

/// `Bytes` is a number, or an optional one.
template <typename Bytes>
static bool mapBytes(json::ObjectMapper &fields, json::Path path,
                     llvm::StringLiteral key, Bytes &bytes) {
  if (!fields.map(key, bytes))
    return false;
  int64_t size = std::optional<int64_t>(bytes).value_or(0);
  if (size >= 0 && size <= kMaxBytes)
    return true;
  path.field(key).report("expected a size in bytes");
  return false;
}

// The JSON library finds these by their argument's namespace.
namespace mlir::ebb {
static bool fromJSON(const json::Value &value, Measured::Argument &argument,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("path", argument.path) &&
         fields.mapOptional("name", argument.name) &&
         fields.mapOptional("root", argument.root) &&
         mapBytes(fields, path, "bytes", argument.bytes);
}

static bool fromJSON(const json::Value &value, Measured &measured,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  if (!fields || !fields.mapOptional("title", measured.title) ||
      !mapBytes(fields, path, "peak_bytes", measured.peakBytes) ||
      !mapBytes(fields, path, "result_bytes", measured.resultBytes) ||
      !mapBytes(fields, path, "constant_bytes", measured.constantBytes) ||
      !fields.map("arguments", measured.arguments) ||
      !mapBytes(fields, path, "budget_bytes", measured.budgetBytes) ||
      !mapBytes(fields, path, "peak_bytes_before", measured.peakBytesBefore) ||
      !fields.map("advice", measured.advice))
    return false;
  int64_t sum = 0;
  for (const Measured::Argument &argument : measured.arguments) {
    sum += argument.bytes;
    if (sum > kMaxBytes) {
      path.field("arguments").report("the sizes overflow");
      return false;
    }
  }
  return true;
}
} // namespace mlir::ebb

llvm::Expected<Measured> mlir::ebb::readMeasured(const std::string &path) {
  constexpr size_t kMaxFileBytes = size_t{256} << 20;
  std::string text;
  if (formats::Status status = formats::readFile(path, kMaxFileBytes, text);
      status.failed())
    return llvm::createStringError(status.getMessage());
  llvm::Expected<json::Value> root = parseJSON(text);
  Measured measured;
  json::Path::Root errors("measured");
  if (root && fromJSON(*root, measured, errors))
    return measured;
  return llvm::createStringError(
      "cannot use '" + path + "' as measured figures: " +
      llvm::toString(root ? errors.getError() : root.takeError()));
}

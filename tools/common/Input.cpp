//===- Input.cpp - Reads and decodes the input ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Input.h"

#include "TextScan.h"
#include "ebb/StableHLO/BooleanConstants.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kHowToGetText =
    "JAX gives StableHLO text as `jax.jit(f).lower(...).as_text()`, or as "
    "`exported.mlir_module()`";

/// Returns `file:line:column` for an offset in the contents.
static std::string getPosition(const Input &input, size_t offset) {
  StringRef before = StringRef(input.contents).take_front(offset);
  size_t lineStart = before.rfind('\n') + 1;
  return (input.name + ":" + Twine(before.count('\n') + 1) + ":" +
          Twine(offset - lineStart + 1))
      .str();
}

static LogicalResult reportError(const Input &input, size_t offset,
                                 const Twine &message) {
  llvm::WithColor::error(llvm::errs(), getPosition(input, offset))
      << message << '\n';
  return failure();
}

/// Without a byte-order mark, UTF-16 shows by the zero halves of the ASCII
/// characters that a module starts with.
static std::optional<llvm::endianness> detectUTF16(StringRef bytes) {
  if (bytes.size() < 2)
    return std::nullopt;
  auto startsWithASCII = [&](size_t zero) {
    return bytes.size() >= 4 && !bytes[zero] && !bytes[zero + 2] &&
           bytes[1 - zero] && bytes[3 - zero];
  };
  if (bytes.starts_with("\xFF\xFE") || startsWithASCII(1))
    return llvm::endianness::little;
  if (bytes.starts_with("\xFE\xFF") || startsWithASCII(0))
    return llvm::endianness::big;
  return std::nullopt;
}

static LogicalResult decodeUTF16(StringRef bytes, llvm::endianness order,
                                 std::string &text) {
  SmallVector<llvm::UTF16, 0> units(bytes.size() / 2);
  for (size_t i = 0; i < units.size(); ++i)
    units[i] = llvm::support::endian::read16(bytes.substr(2 * i).data(), order);
  return success(bytes.size() % 2 == 0 &&
                 llvm::convertUTF16ToUTF8String(units, text));
}

/// Drops byte-order marks from the start, and makes every line end a `\n`.
static void normalize(std::string &text) {
  StringRef rest = text;
  while (rest.consume_front("\xEF\xBB\xBF"))
    ;
  size_t size = 0;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] != '\r')
      text[size++] = rest[i];
    else if (i + 1 == rest.size() || rest[i + 1] != '\n')
      text[size++] = '\n';
  }
  text.resize(size);
}

static LogicalResult readBytecode(Input &input, StringRef bytes) {
  // The name of the producer follows the magic number and the version.
  if (bytes.take_front(32).contains("StableHLO_v"))
    return reportError(
        input, 0,
        "this is a StableHLO portable artifact, and ebb reads StableHLO as "
        "text; " +
            kHowToGetText +
            ", and `stablehlo-translate --deserialize` converts a file");
  input.contents = bytes;
  input.hasLocations = true;
  input.hint = (input.name +
                ": note: the bytecode that StableHLO writes cannot be read; " +
                kHowToGetText)
                   .str();
  return success();
}

static LogicalResult readText(Input &input, StringRef bytes) {
  std::optional<llvm::endianness> order = detectUTF16(bytes);
  if (!order)
    input.contents = bytes;
  else if (failed(decodeUTF16(bytes, *order, input.contents)))
    return reportError(
        input, 0, "the input starts as UTF-16 text, but is cut off or binary");
  normalize(input.contents);

  if (StringRef(input.contents).ltrim().starts_with("HloModule "))
    return reportError(input, 0,
                       "this is XLA's HLO, not MLIR; " + kHowToGetText);
  TextScan scan = scanText(input.contents);
  if (scan.problem)
    return reportError(input, scan.problem->offset, scan.problem->message);
  if (scan.unclosed)
    input.hint = getPosition(input, *scan.unclosed) + ": note: this '" +
                 input.contents[*scan.unclosed] +
                 "' is never closed; is the input cut off?";
  input.hasLocations = scan.hasLocations;
  packBooleanConstants(input.contents);
  return success();
}

FailureOr<Input> mlir::ebb::readInput(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    llvm::WithColor::error() << "cannot read '" << path
                             << "': " << file.getError().message() << '\n';
    return failure();
  }
  Input input;
  input.name = (*file)->getBufferIdentifier();
  StringRef bytes = (*file)->getBuffer();
  if (failed(isBytecode(**file) ? readBytecode(input, bytes)
                                : readText(input, bytes)))
    return failure();
  return input;
}

//===- Input.cpp - Reads and decodes the input ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Input.h"

#include "Nesting.h"
#include "ebb/StableHLO/BooleanConstants.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::ebb;

/// Ends a message on a format that only jaxlib can convert.
static constexpr StringLiteral kWhoReadsIt =
    "`python -m ebb report FILE` and `python -m ebb fit FILE --budget 40GiB -o "
    "OUT` take such a file, and this tool takes the text of JAX's "
    "`lowered.as_text()` or `exported.mlir_module()`";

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

static LogicalResult readBytecode(Input &input, StringRef bytes) {
  // The name of the producer follows the magic number and the version.
  if (bytes.take_front(32).contains("StableHLO_v"))
    return reportError(input, 0,
                       "this is a StableHLO portable artifact; " + kWhoReadsIt);
  input.contents = bytes;
  input.hasLocations = true;
  input.hint = (input.name +
                ": note: the bytecode that StableHLO writes cannot be read; " +
                kWhoReadsIt)
                   .str();
  return success();
}

static LogicalResult readText(Input &input, StringRef bytes) {
  // That format has no mark of its own, but it holds a portable artifact.
  if (size_t magic = bytes.find("ML\xEFR");
      bytes.substr(magic, 32).contains("StableHLO_v"))
    return reportError(
        input, 0, "this is a serialized jax.export.Exported; " + kWhoReadsIt);

  ArrayRef<char> raw(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(raw))
    input.contents =
        bytes.drop_front(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  else if (!llvm::convertUTF16ToUTF8String(raw, input.contents))
    return reportError(
        input, 0, "the input starts as UTF-16 text, but is cut off or binary");

  if (size_t zero = input.contents.find('\0'); zero != std::string::npos)
    return reportError(input, zero,
                       "the input is binary, or UTF-16 without a byte-order "
                       "mark; save it as UTF-8");
  if (size_t code = input.contents.find("\x1b["); code != std::string::npos)
    return reportError(input, code,
                       "the input has a terminal's colour codes in it");

  if (StringRef(input.contents).ltrim().starts_with("HloModule "))
    return reportError(input, 0, "this is XLA's HLO, not MLIR; " + kWhoReadsIt);
  Nesting scan = checkNesting(input.contents);
  if (scan.problem)
    return reportError(input, scan.problem->offset, scan.problem->message);
  if (!scan.hasOps && !scan.hasAliases)
    return reportError(input, 0, "the input is empty");
  if (!scan.hasOps)
    return reportError(input, input.contents.size(),
                       "the input ends before its first op; is it cut off?");
  if (scan.nonASCII)
    input.hint = getPosition(input, *scan.nonASCII) +
                 ": note: this character is not ASCII; is it a non-breaking "
                 "space or a curly quote?";
  else if (scan.unclosed)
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

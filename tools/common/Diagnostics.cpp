//===- Diagnostics.cpp - Prints diagnostics for people --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Diagnostics.h"

#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace mlir::ebb;

/// Prints a diagnostic with only the part of its line around the column.
static void printTrimmed(const llvm::SMDiagnostic &diagnostic, void *context) {
  // Without a position, the input's name is still better than "<unknown>:0".
  if (diagnostic.getFilename() == "<unknown>") {
    const auto &sources = *static_cast<const llvm::SourceMgr *>(context);
    StringRef input =
        sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
    llvm::SMDiagnostic(input, diagnostic.getKind(), diagnostic.getMessage())
        .print(nullptr, llvm::errs());
    return;
  }
  constexpr size_t kWidth = 160;
  StringRef line = diagnostic.getLineContents();
  if (line.size() <= kWidth || diagnostic.getColumnNo() < 0) {
    diagnostic.print(nullptr, llvm::errs());
    return;
  }
  // The message goes out without a line, because the column that it names is
  // no longer where the caret belongs.
  size_t column = diagnostic.getColumnNo();
  std::string position =
      (diagnostic.getFilename() + ":" + Twine(diagnostic.getLineNo()) + ":" +
       Twine(column + 1))
          .str();
  llvm::SMDiagnostic(position, diagnostic.getKind(), diagnostic.getMessage())
      .print(nullptr, llvm::errs());

  size_t first = column - std::min(column, kWidth / 2);
  StringRef before = first > 0 ? "..." : "";
  llvm::errs() << before << line.substr(first, kWidth)
               << (first + kWidth < line.size() ? "...\n" : "\n");
  llvm::errs().indent(before.size() + column - first) << "^\n";
}

/// Returns the op that `message` calls unknown, if it does. The parser says so
/// of a custom form, and the verifier of a generic one; neither has a hook.
static StringRef getUnknownOp(StringRef message) {
  if (message.consume_front("unregistered operation '"))
    return message.split('\'').first;
  if (message.consume_front("custom op '") &&
      message.split('\'').second.starts_with(" is unknown"))
    return message.split('\'').first;
  return {};
}

static void suggestOp(Diagnostic &diagnostic, MLIRContext &context) {
  std::string message = diagnostic.str();
  StringRef unknown = getUnknownOp(message);
  if (unknown.empty())
    return;
  StringRef dialect = unknown.split('.').first;
  StringRef name = unknown.split('.').second;
  StringRef nearest;
  // An abbreviation such as `mul` counts as one slip. A name that is more than
  // a third wrong is no help.
  size_t least = name.size() / 3 + 2;
  for (RegisteredOperationName op : context.getRegisteredOperations()) {
    if (op.getDialectNamespace() != dialect)
      continue;
    StringRef known = op.stripDialect();
    size_t distance = name.size() >= 3 && known.starts_with(name)
                          ? 1
                          : name.edit_distance(known, true, least);
    if (distance < least) {
      least = distance;
      nearest = op.getStringRef();
    }
  }
  if (!nearest.empty())
    diagnostic << "; did you mean '" << nearest << "'?";
}

static bool isShown(DiagnosticSeverity severity,
                    const MlirOptMainConfig &config) {
  VerbosityLevel level = config.getDiagnosticVerbosityLevel();
  switch (severity) {
  case DiagnosticSeverity::Error:
    return true;
  case DiagnosticSeverity::Warning:
    return level >= VerbosityLevel::ErrorsAndWarnings;
  case DiagnosticSeverity::Remark:
    return level >= VerbosityLevel::ErrorsWarningsAndRemarks;
  case DiagnosticSeverity::Note:
    return config.shouldShowNotes();
  }
  llvm_unreachable("unknown severity");
}

LogicalResult ebb::printMessage(Diagnostic &diagnostic,
                                const MlirOptMainConfig &config) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Remark ||
      !isa<UnknownLoc>(diagnostic.getLocation()))
    return failure();
  if (isShown(DiagnosticSeverity::Remark, config))
    llvm::errs() << diagnostic.str() << '\n';
  return success();
}

DiagnosticPrinter::DiagnosticPrinter(const Input &input, MLIRContext &context,
                                     const MlirOptMainConfig &config)
    : printer(sources, &context),
      editor(&context, [&context, &config](Diagnostic &diagnostic) {
        suggestOp(diagnostic, context);
        // Failure passes the diagnostic on to the printer.
        return success(succeeded(printMessage(diagnostic, config)) ||
                       !isShown(diagnostic.getSeverity(), config));
      }) {
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(input.contents, input.name), SMLoc());
  sources.setDiagHandler(printTrimmed, &sources);
}

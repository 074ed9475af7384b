//===- Driver.cpp - From an input file to an output file ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include "Diagnostics.h"
#include "Input.h"
#include "Output.h"
#include "Transforms/FilesInterface.h"
#include "ebb/StableHLO/BooleanConstants.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "mlir/Tools/ParseUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::ebb;

/// Sets one of MLIR's flags, unless the user has.
static void setDefault(StringRef name, bool value) {
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
  if (option && option->getNumOccurrences() == 0)
    option->addOccurrence(0, name, value ? "true" : "false");
}

/// Whether a flag for compiler developers is given that only MLIR's own driver
/// implements. That one lets nobody else print its diagnostics.
static bool needsStockDriver(const MlirOptMainConfig &config) {
  return config.shouldVerifyDiagnostics() ||
         !config.inputSplitMarker().empty() || config.shouldVerifyRoundtrip() ||
         config.shouldEmitBytecode() || config.bytecodeVersionToEmit() ||
         config.shouldEmitRemarks() || config.shouldRunReproducer() ||
         !config.getReproducerFilename().empty() ||
         !config.getIrdlFile().empty();
}

/// Returns `config` for MLIR's driver, with summaries and reports printed as
/// ours does. Only the setup of the pipeline gets to see that driver's context.
static MlirOptMainConfig withMessages(const MlirOptMainConfig &config) {
  MlirOptMainConfig result = config;
  result.setPassPipelineSetupFn([&config](PassManager &passes) {
    passes.getContext()->getDiagEngine().registerHandler(
        [&config](Diagnostic &any) { return printMessage(any, config); });
    return config.setupPassPipeline(passes);
  });
  return result;
}

/// Returns the files that the flags name; the passes add their own.
static formats::FileUses listFiles(StringRef inputPath, StringRef outputPath,
                                   const MlirOptMainConfig &config) {
  formats::FileUses files;
  files.addInput("the module", inputPath.str());
  files.addInput("--irdl-file", config.getIrdlFile().str());
  files.addOutput("-o", outputPath.str(), /*replaceable=*/"the module");
  files.addOutput("--mlir-generate-reproducer",
                  config.getReproducerFilename().str());
  files.addOutput("--remarks-output-file", config.getRemarksOutputFile());
  const tracing::DebugConfig &debug = config.getDebugConfig();
  files.addOutput("--log-actions-to", debug.getLogActionsTo().str());
  files.addOutput("--profile-actions-to", debug.getProfileActionsTo().str());
  // MLIR has no accessor for this one.
  if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(
          "mlir-pass-pipeline-crash-reproducer"))
    files.addOutput(("--" + option->ArgStr).str(),
                    *static_cast<llvm::cl::opt<std::string> *>(option));
  return files;
}

/// Returns `config`, with passes that know of `files`.
static MlirOptMainConfig withFiles(const MlirOptMainConfig &config,
                                   const formats::FileUses &files) {
  MlirOptMainConfig result = config;
  result.setPassPipelineSetupFn([&config, &files](PassManager &passes) {
    passes.getContext()
        ->getLoadedDialect<BuiltinDialect>()
        ->addInterface<FilesInterface>(files);
    return config.setupPassPipeline(passes);
  });
  return result;
}

/// Parses the input, runs the passes and prints the result.
static LogicalResult process(raw_ostream &os, const Input &input,
                             DialectRegistry &registry,
                             const MlirOptMainConfig &config) {
  auto buffer = llvm::MemoryBuffer::getMemBuffer(input.contents, input.name);
  if (needsStockDriver(config))
    return MlirOptMain(os, std::move(buffer), registry, withMessages(config));

  MLIRContext context(registry);
  context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
  tracing::InstallDebugHandler debugHandler(context, config.getDebugConfig());
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(buffer), SMLoc());
  DiagnosticPrinter diagnostics(*sources, context, config);

  DefaultTimingManager timer;
  applyDefaultTimingManagerCLOptions(timer);
  TimingScope total = timer.getRootScope();

  TimingScope parsing = total.nest("Parser");
  FallbackAsmResourceMap resources;
  OwningOpRef<Operation *> op = parseSourceFileForTool(
      sources,
      ParserConfig(&context, config.shouldVerifyOnParsing(), &resources),
      !config.shouldUseExplicitModule());
  parsing.stop();
  if (!op) {
    if (!input.hint.empty())
      llvm::errs() << input.hint << '\n';
    return failure();
  }

  PassManager passes(op->getName(), PassManager::Nesting::Implicit);
  passes.enableVerifier(config.shouldVerifyPasses());
  if (failed(applyPassManagerCLOptions(passes)))
    return failure();
  passes.enableTiming(total);
  if (failed(config.setupPassPipeline(passes)) || failed(passes.run(*op)))
    return failure();

  TimingScope printing = total.nest("Output");
  AsmState state(*op, OpPrintingFlags(), /*locationMap=*/nullptr, &resources);
  op->print(os, state);
  return success();
}

LogicalResult mlir::ebb::runDriver(StringRef inputPath, StringRef outputPath,
                                   DialectRegistry &registry) {
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(llvm::outs(), llvm::MemoryBuffer::getMemBuffer(""),
                       registry, config);

  if (failed(checkOutput(outputPath)))
    return failure();
  formats::FileUses files = listFiles(inputPath, outputPath, config);
  if (formats::Status status = files.check(); status.failed()) {
    llvm::WithColor::error() << status.getMessage() << '\n';
    return failure();
  }
  if (inputPath == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::errs() << "(reading a module from the terminal; see --help)\n";
  FailureOr<Input> input = readInput(inputPath);
  if (failed(input))
    return failure();

  setDefault("mlir-print-debuginfo", input->hasLocations);
  // The op of a diagnostic is often the whole module.
  setDefault("mlir-print-op-on-diagnostic", false);

  std::string output;
  llvm::raw_string_ostream os(output);
  if (failed(process(os, *input, registry, withFiles(config, files))))
    return failure();
  return writeOutput(outputPath, [&](raw_ostream &file) {
    if (config.shouldEmitBytecode())
      file << output;
    else
      unpackBooleanConstants(output, file);
  });
}

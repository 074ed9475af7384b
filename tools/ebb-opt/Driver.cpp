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
#include "Transforms/ToolInterface.h"
#include "ebb/StableHLO/BooleanConstants.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::ebb;

/// Sets one of MLIR's flags, unless the user has.
static void setDefault(StringRef name, bool value) {
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
  if (option && option->getNumOccurrences() == 0)
    option->addOccurrence(0, name, value ? "true" : "false");
}

namespace {
/// Lets the builtin dialect own the printer, which must not outlive the
/// context.
struct PrinterInterface : DialectInterface::Base<PrinterInterface> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrinterInterface)

  PrinterInterface(Dialect *dialect, const Input &input,
                   const MlirOptMainConfig &config)
      : Base(dialect), printer(input, *dialect->getContext(), config) {}

  DiagnosticPrinter printer;
};

/// `MlirOptMain` makes its own context, and then adds its own printer. The
/// first chance to add a later one is when the parser loads a dialect.
struct OnDialectLoad final : DialectExtensionBase {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OnDialectLoad)

  explicit OnDialectLoad(function_ref<void(MLIRContext *)> callback)
      : DialectExtensionBase({}), callback(callback) {}

  void apply(MLIRContext *context,
             MutableArrayRef<Dialect *> loaded) const override {
    if (!llvm::is_contained({"builtin", "irdl"},
                            loaded.front()->getNamespace()))
      callback(context);
  }
  std::unique_ptr<DialectExtensionBase> clone() const override {
    return std::make_unique<OnDialectLoad>(*this);
  }

  function_ref<void(MLIRContext *)> callback;
};
} // namespace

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

/// Runs MLIR's driver, with ebb's diagnostics and the tool's interface.
static LogicalResult process(raw_ostream &os, const Input &input,
                             DialectRegistry &registry,
                             const MlirOptMainConfig &config,
                             const formats::FileUses &files, Measure *measure) {
  auto addPrinter = [&](MLIRContext *context) {
    Dialect *builtin = context->getLoadedDialect<BuiltinDialect>();
    if (!config.shouldVerifyDiagnostics() && !isa<PrinterInterface>(builtin))
      builtin->addInterface<PrinterInterface>(input, config);
  };
  registry.addExtension(TypeID::get<OnDialectLoad>(),
                        std::make_unique<OnDialectLoad>(addPrinter));

  bool wasParsed = false;
  MlirOptMainConfig own = config;
  own.setPassPipelineSetupFn([&](PassManager &passes) {
    wasParsed = true;
    MLIRContext *context = passes.getContext();
    addPrinter(context);
    // A summary is not one of the diagnostics that a test expects.
    context->getDiagEngine().registerHandler(
        [&](Diagnostic &any) { return printMessage(any, config); });
    context->getLoadedDialect<BuiltinDialect>()->addInterface<ToolInterface>(
        files, measure);
    return config.setupPassPipeline(passes);
  });
  LogicalResult result = MlirOptMain(
      os, llvm::MemoryBuffer::getMemBuffer(input.contents, input.name),
      registry, own);
  if (failed(result) && !wasParsed && !input.hint.empty())
    llvm::errs() << input.hint << '\n';
  return result;
}

LogicalResult mlir::ebb::runDriver(StringRef inputPath, StringRef outputPath,
                                   DialectRegistry &registry,
                                   Measure *measure) {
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
  if (failed(process(os, *input, registry, config, files, measure)))
    return failure();
  // MLIR's driver adds an empty line, which JAX's text does not have.
  if (!config.shouldEmitBytecode() && StringRef(output).ends_with("\n\n"))
    output.pop_back();
  return writeOutput(outputPath, [&](raw_ostream &file) {
    if (config.shouldEmitBytecode())
      file << output;
    else
      unpackBooleanConstants(output, file);
  });
}

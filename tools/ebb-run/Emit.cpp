//===- Emit.cpp - Writes a program to run elsewhere -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emit.h"

#include "Analysis/Devices.h"
#include "Execution/Executable.h"
#include "Execution/Jit.h"
#include "Execution/Manifest.h"
#include "Formats/FileUses.h"
#include "Formats/Files.h"
#include "Output.h"
#include "Prepare/RemoteCalls.h"
#include "Runner.h"
#include "Runtime/Devices.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::ebb;
namespace fs = llvm::sys::fs;

static constexpr StringLiteral kLauncherName = "run";
/// A copy of the PTX that the program embeds, for people and for ptxas.
static constexpr StringLiteral kPtxFileName = "kernels.ptx";

static FailureOr<std::string> readAll(const Twine &path) {
  std::string bytes;
  if (failed(report(formats::readFile(path.str(), INT64_MAX, bytes))))
    return failure();
  return bytes;
}

/// A program for a GPU does next to nothing on the host. One for the CPU needs
/// vectors and fused multiply-adds, which each x86 server since 2015 has.
static StringRef pickProcessor(bool isForCuda) {
#ifdef __x86_64__
  return !isForCuda && __builtin_cpu_supports("avx2") ? "x86-64-v3" : "x86-64";
#else
  return "generic";
#endif
}

/// Turns an object file into a shared library, whose undefined symbols are the
/// launcher's.
static FailureOr<std::string> link(StringRef object) {
  llvm::ErrorOr<std::string> linker = std::errc::no_such_file_or_directory;
  for (StringRef name : {"ld", "ld.lld", "ld.lld-22"})
    if (!linker)
      linker = llvm::sys::findProgramByName(name);
  if (!linker)
    return refuse(
        "--emit needs a linker, but neither ld nor ld.lld is on the PATH");
  SmallString<128> input, output;
  std::error_code error = fs::createTemporaryFile("ebb", "o", input);
  if (!error)
    error = fs::createTemporaryFile("ebb", "so", output);
  llvm::FileRemover inputRemover(input), outputRemover(output);
  if (error)
    return refuse("cannot create a temporary file: " + error.message());
  if (failed(writeOutput(input, [&](raw_ostream &os) { os << object; })))
    return failure();
  if (llvm::sys::ExecuteAndWait(*linker,
                                {*linker, "-shared", "-o", output, input}) != 0)
    return refuse("'" + *linker + "' could not link the program");
  return readAll(output);
}

static Manifest::Array describe(const Program::Array &array) {
  RawArray raw = ArrayView{array.type, {}};
  return {raw.type, raw.shape.vec(), array.offset, array.isOnHost, {}, {}};
}

static Manifest describe(const Program &program) {
  Manifest manifest;
  manifest.arenaBytes = program.arenaBytes;
  manifest.hostArenaBytes = program.hostArenaBytes;
  manifest.liveBytes = program.liveBytes;
  for (auto [array, name] :
       llvm::zip_equal(program.arguments, program.argumentNames))
    manifest.arguments.emplace_back(describe(array)).name = name;
  for (auto [index, steps] : program.lengthArguments) {
    std::optional<int64_t> &most = manifest.arguments[index].most;
    most = std::min<int64_t>(most.value_or(steps), steps);
  }
  for (const Program::Array &array : program.results)
    manifest.results.push_back(describe(array));
  for (const auto &[array, value] : program.constants)
    manifest.constants.push_back(describe(array));
  return manifest;
}

static std::string packConstants(const Program &program) {
  std::string bytes;
  for (const auto &[array, value] : program.constants) {
    size_t start = bytes.size(), size = describe(array).countBytes();
    bytes.resize(start + size);
    fill({array.type, {&bytes[start], size}}, value);
  }
  return bytes;
}

using Files = SmallVector<std::pair<StringRef, std::string>>;

static LogicalResult writeFolder(StringRef folder, const Files &files) {
  // The manifest is removed first and written last, so that a mix of two
  // programs never runs.
  std::error_code error = fs::create_directories(folder);
  for (StringRef name :
       {StringRef(Manifest::kFileName), StringRef(kPtxFileName)})
    if (!error)
      error = fs::remove(folder + "/" + name);
  if (error)
    return refuse("cannot write to '" + folder + "': " + error.message());
  for (const auto &file : files)
    if (failed(writeOutput((folder + "/" + file.first).str(),
                           [&](raw_ostream &os) { os << file.second; })))
      return failure();
  error =
      fs::setPermissions(folder + "/" + kLauncherName,
                         static_cast<fs::perms>(fs::all_all & ~fs::getUmask()));
  return error
             ? refuse("cannot make the launcher executable: " + error.message())
             : success();
}

/// Returns the one device that `module` runs on, and makes its calls plain.
static FailureOr<runtime::DeviceName>
resolveDevice(ModuleOp module, StringRef entry, StringRef device) {
  FailureOr<std::vector<Task>> tasks = findTasks(module, entry, device);
  if (failed(tasks))
    return failure();
  if (tasks->size() > 1)
    return emitError((*tasks)[1].loc)
           << "--emit does not support remote calls to another device";
  const Task &task = tasks->front();
  runtime::DeviceName name;
  if (auto status = runtime::DeviceName::parse(task.device.getValue(), name);
      status.failed())
    return emitError(task.loc) << status.getMessage();
  makeCallsPlain(module, task.device);
  return name;
}

LogicalResult ebb::checkFolder(StringRef folder, StringRef modulePath) {
  if (folder.empty())
    return refuse("--emit needs the name of a folder");
  formats::FileUses files;
  files.addInput("the module", modulePath.str());
  for (StringRef name : std::initializer_list<StringRef>{
           kLauncherName, kPtxFileName, Manifest::kFileName,
           Manifest::kCodeFileName, Manifest::kConstantsFileName})
    files.addOutput("--emit", (folder + "/" + name).str());
  return report(files.check());
}

LogicalResult ebb::emitProgram(ModuleOp module, StringRef entry,
                               StringRef device, StringRef folder) {
  FailureOr<runtime::DeviceName> name = resolveDevice(module, entry, device);
  if (failed(name))
    return failure();
  std::string self = fs::getMainExecutable(nullptr, nullptr);
  FailureOr<std::string> launcher =
      readAll(llvm::sys::path::parent_path(self) + "/ebb-launcher");
  if (failed(launcher))
    return failure();
  LoweringOptions options;
  options.entry = entry;
  options.isForCuda = name->isCuda;
  // Hooks do nothing until the launcher is asked for a profile.
  options.hooks = Granularity::Instructions;
  FailureOr<Program> program = buildProgram(module, options);
  std::string ptx;
  if (failed(program) || failed(lowerToLLVM(*program->module, &ptx)))
    return failure();
  Manifest manifest = describe(*program);
  manifest.device = name->str();
  manifest.processor = pickProcessor(options.isForCuda);
  FailureOr<std::string> code =
      compileToObject(*program->module, manifest.processor);
  if (succeeded(code))
    code = link(*code);
  if (failed(code))
    return failure();

  Files files = {{kLauncherName, std::move(*launcher)},
                 {Manifest::kCodeFileName, std::move(*code)},
                 {Manifest::kConstantsFileName, packConstants(*program)}};
  if (options.isForCuda)
    files.emplace_back(kPtxFileName, std::move(ptx));
  files.emplace_back(Manifest::kFileName, manifest.print());
  return writeFolder(folder, files);
}

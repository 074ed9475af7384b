//===- Kernels.cpp - Runs kernels over their grids ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// With EBB_PTX_WITH_IR set, the PTX has the LLVM IR that it was made from in
// its comments. This compiles that for the CPU, and calls it for each thread.

#include "State.h"
#include "llvm-c/Core.h"
#include "llvm-c/IRReader.h"
#include "llvm-c/LLJIT.h"
#include "llvm-c/Target.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <ucontext.h>

namespace cuda_double {

static constexpr size_t kSlotBytes = 16;
static constexpr unsigned kMaxThreadsPerBlock = 1024;

namespace {
struct Kernel {
  struct Parameter {
    size_t bytes;
    bool isPointer;
  };
  std::vector<Parameter> parameters;
  bool hasBarrier = false;
  /// Takes a slot for each parameter.
  void (*run)(const char *slots) = nullptr;
};

struct Module : Object {
  ~Module() override {
    drainAll();
    if (jit)
      LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
  }

  std::string ptx;
  std::map<std::string, Kernel> kernels;
  LLVMOrcLLJITRef jit = nullptr;
};

/// A thread of a block that has a barrier.
struct Fiber {
  ucontext_t context;
  alignas(16) char stack[32 << 10];
};

/// One kernel runs at a time, since all have the same shared memory.
struct Machine {
  std::mutex mutex;
  unsigned block = 0, thread = 0, numWaiting = 0;
  const Kernel *kernel = nullptr;
  const char *slots = nullptr;
  ucontext_t scheduler = {};
  std::vector<Fiber> fibers;
} machine;
} // namespace

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

static unsigned getBlock() { return machine.block; }
static unsigned getThread() { return machine.thread; }

static void waitAtBarrier() {
  ++machine.numWaiting;
  swapcontext(&machine.fibers[machine.thread].context, &machine.scheduler);
}

/// The order changes from block to block, to show code that relies on one.
template <typename Action>
static void forEachThread(unsigned numThreads, const Action &action) {
  for (unsigned turn = 0; turn < numThreads; ++turn) {
    machine.thread = machine.block % 2 ? turn : numThreads - 1 - turn;
    action();
  }
}

static void runThread() { machine.kernel->run(machine.slots); }

static void runBlockWithBarriers(unsigned numThreads) {
  machine.fibers.resize(std::max<size_t>(machine.fibers.size(), numThreads));
  forEachThread(numThreads, [] {
    Fiber &fiber = machine.fibers[machine.thread];
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack, 0, sizeof(fiber.stack)};
    fiber.context.uc_link = &machine.scheduler;
    makecontext(&fiber.context, runThread, 0);
  });
  do {
    machine.numWaiting = 0;
    forEachThread(numThreads, [] {
      swapcontext(&machine.scheduler, &machine.fibers[machine.thread].context);
    });
  } while (machine.numWaiting == numThreads);
  if (machine.numWaiting > 0)
    addProblem("only some threads of a block come to a barrier");
}

static void runGrid(const Kernel &kernel, const std::string &slots,
                    unsigned numBlocks, unsigned numThreads) {
  std::lock_guard lock(machine.mutex);
  machine.kernel = &kernel;
  machine.slots = slots.data();
  for (machine.block = numBlocks; machine.block-- > 0;) {
    if (kernel.hasBarrier)
      runBlockWithBarriers(numThreads);
    else
      forEachThread(numThreads, runThread);
  }
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

static bool assembles(const std::string &ptx) {
  const char *ptxas = std::getenv("EBB_DOUBLE_PTXAS");
  if (!ptxas)
    return true;
  std::string command =
      "'" + std::string(ptxas) + "' -O0 -arch=sm_90 -Werror -o /dev/null -";
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE *pipe = popen(command.c_str(), "w");
  if (pipe)
    std::fputs(ptx.c_str(), pipe);
  return pipe && pclose(pipe) == 0;
}

/// Returns the IR, with plain functions in place of NVIDIA's intrinsics.
static std::string extractSource(const std::string &ptx) {
  std::istringstream lines(ptx);
  std::string source;
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind("//ir ", 0) != 0 || line.rfind("//ir target", 0) == 0)
      continue;
    for (auto [from, to] : {std::pair("//ir ", ""),
                            {"@llvm.nvvm.", "@"},
                            {"@__nv_", "@"},
                            {"ptx_kernel ", ""}})
      if (size_t at = line.find(from); at != std::string::npos)
        line.replace(at, std::strlen(from), to);
    source += line + '\n';
  }
  return source;
}

/// Adds a function that takes the parameters of `function` out of their slots.
static Kernel addEntry(LLVMModuleRef code, LLVMValueRef function,
                       const std::string &name) {
  LLVMContextRef context = LLVMGetModuleContext(code);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  LLVMValueRef entry = LLVMAddFunction(
      code, (name + ".entry").c_str(),
      LLVMFunctionType(LLVMVoidTypeInContext(context), &pointer, 1, 0));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b,
                           LLVMAppendBasicBlockInContext(context, entry, ""));
  Kernel kernel;
  std::vector<LLVMValueRef> arguments;
  for (unsigned index = 0; index < LLVMCountParams(function); ++index) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, index));
    kernel.parameters.push_back(
        {LLVMStoreSizeOfType(LLVMGetModuleDataLayout(code), type),
         type == pointer});
    LLVMValueRef offset =
        LLVMConstInt(LLVMInt64TypeInContext(context), index * kSlotBytes, 0);
    LLVMValueRef slot = LLVMBuildGEP2(b, LLVMInt8TypeInContext(context),
                                      LLVMGetParam(entry, 0), &offset, 1, "");
    arguments.push_back(LLVMBuildLoad2(b, type, slot, ""));
  }
  LLVMBuildCall2(b, LLVMGlobalGetValueType(function), function,
                 arguments.data(), arguments.size(), "");
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
  // Most kernels of a test take longer to compile than to run.
  for (LLVMValueRef quick : {function, entry})
    for (std::string attribute : {"noinline", "optnone"})
      LLVMAddAttributeAtIndex(
          quick, LLVMAttributeFunctionIndex,
          LLVMCreateEnumAttribute(context,
                                  LLVMGetEnumAttributeKindForName(
                                      attribute.data(), attribute.size()),
                                  0));
  return kernel;
}

/// The result is the low half of a float register.
template <typename Real>
static float truncateToBFloat(Real given) {
  auto real = static_cast<float>(given);
  uint32_t bits = 0;
  std::memcpy(&bits, &real, sizeof(bits));
  bits = std::isnan(real) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  std::memcpy(&real, &bits, sizeof(bits));
  return real;
}

template <typename Real>
static Real raise(Real base, int exponent) {
  return std::pow(base, static_cast<Real>(exponent));
}

static constexpr const char *kBarrier = "barrier.cta.sync.aligned.all";

static LLVMErrorRef defineBuiltins(LLVMOrcLLJITRef jit) {
  std::vector<LLVMOrcCSymbolMapPair> symbols;
  auto define = [&](const char *name, auto *function) {
    symbols.push_back({LLVMOrcLLJITMangleAndIntern(jit, name),
                       {reinterpret_cast<uintptr_t>(function),
                        {LLVMJITSymbolGenericFlagsExported, 0}}});
  };
  define("read.ptx.sreg.ctaid.x", getBlock);
  define("read.ptx.sreg.tid.x", getThread);
  define(kBarrier, waitAtBarrier);
  define("powif", raise<float>);
  define("powi", raise<double>);
  define("__truncsfbf2", truncateToBFloat<float>);
  define("__truncdfbf2", truncateToBFloat<double>);
  return LLVMOrcJITDylibDefine(
      LLVMOrcLLJITGetMainJITDylib(jit),
      LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size()));
}

static bool succeeds(LLVMErrorRef error) {
  if (!error)
    return true;
  char *message = LLVMGetErrorMessage(error);
  addProblem(message);
  LLVMDisposeErrorMessage(message);
  return false;
}

static std::string getName(LLVMValueRef value) {
  size_t length = 0;
  return LLVMGetValueName2(value, &length);
}

static void addKernels(Module &module, LLVMModuleRef code) {
  std::vector<LLVMValueRef> functions;
  for (LLVMValueRef function = LLVMGetFirstFunction(code); function;
       function = LLVMGetNextFunction(function))
    if (module.ptx.find(".entry " + getName(function) + "(") !=
        std::string::npos)
      functions.push_back(function);
  for (LLVMValueRef function : functions)
    module.kernels[getName(function)] =
        addEntry(code, function, getName(function));
  if (LLVMValueRef barrier = LLVMGetNamedFunction(code, kBarrier))
    for (LLVMUseRef use = LLVMGetFirstUse(barrier); use;
         use = LLVMGetNextUse(use))
      module
          .kernels[getName(LLVMGetBasicBlockParent(
              LLVMGetInstructionParent(LLVMGetUser(use))))]
          .hasBarrier = true;
}

static bool compile(Module &module) {
  static const bool hasTarget =
      !LLVMInitializeNativeTarget() && !LLVMInitializeNativeAsmPrinter();
  std::string source = extractSource(module.ptx);
  if (!hasTarget || source.empty())
    return refuse(false, "the PTX has no IR; set EBB_PTX_WITH_IR");
  if (!succeeds(LLVMOrcCreateLLJIT(&module.jit, nullptr)) ||
      !succeeds(defineBuiltins(module.jit)))
    return false;
  LLVMContextRef context = LLVMContextCreate();
  LLVMOrcThreadSafeContextRef owner =
      LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      source.data(), source.size(), "kernels", 1);
  LLVMModuleRef code = nullptr;
  char *message = nullptr;
  bool isAdded = false;
  if (LLVMParseIRInContext2(context, buffer, &code, &message)) {
    addProblem(message);
  } else {
    addKernels(module, code);
    isAdded = succeeds(LLVMOrcLLJITAddLLVMIRModule(
        module.jit, LLVMOrcLLJITGetMainJITDylib(module.jit),
        LLVMOrcCreateNewThreadSafeModule(code, owner)));
  }
  LLVMDisposeMessage(message);
  LLVMDisposeMemoryBuffer(buffer);
  LLVMOrcDisposeThreadSafeContext(owner);
  return isAdded;
}

extern "C" {

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  EBB_DRIVER_ENTER(true);
  auto *module = create<Module>(handle, "module");
  module->ptx = static_cast<const char *>(image);
  if (assembles(module->ptx) && compile(*module))
    return CUDA_SUCCESS;
  eraseObject(*handle);
  return refuse(CUDA_ERROR_INVALID_PTX, "a module does not compile");
}

CUresult cuModuleUnload(CUmodule module) {
  return destroy(module, __func__, CUDA_ERROR_UNKNOWN);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle,
                             const char *name) {
  EBB_DRIVER_ENTER(false);
  auto *module = find<Module>(handle);
  LLVMOrcExecutorAddress address = 0;
  if (!module ||
      !succeeds(LLVMOrcLLJITLookup(module->jit, &address,
                                   (name + std::string(".entry")).c_str())))
    return CUDA_ERROR_NOT_FOUND;
  Kernel &kernel = module->kernels[name];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  kernel.run = reinterpret_cast<void (*)(const char *)>(address);
  *function = reinterpret_cast<CUfunction>(&kernel);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned, CUstream stream,
                        void **parameters, void **) {
  EBB_DRIVER_ENTER(true);
  if (gridX == 0 || blockX == 0 || blockX > kMaxThreadsPerBlock ||
      gridY * gridZ * blockY * blockZ != 1)
    return refuse(CUDA_ERROR_INVALID_VALUE, "a grid has a bad shape");
  const Kernel &kernel = *reinterpret_cast<Kernel *>(function);
  std::string slots(kernel.parameters.size() * kSlotBytes, '\0');
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const void *value = parameters[index];
    char *host = nullptr;
    if (kernel.parameters[index].isPointer) {
      host = access(*static_cast<void *const *>(value), 0);
      if (!host)
        return CUDA_ERROR_INVALID_VALUE;
      value = static_cast<void *>(&host);
    }
    std::memcpy(&slots[index * kSlotBytes], value,
                kernel.parameters[index].bytes);
  }
  return enqueue(stream,
                 [=, &kernel] { runGrid(kernel, slots, gridX, blockX); })
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_HANDLE;
}

} // extern "C"
} // namespace cuda_double

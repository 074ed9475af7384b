//===- Nvvm.cpp - What is particular to NVIDIA's kernels ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Nvvm.h"

#include "Analysis/Describe.h"
#include "Formats/GridInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::ebb;

/// The oldest GPU that CUDA 13 runs on; the driver compiles PTX for any newer.
/// PTX 8.1 lets a kernel have 32 KiB of parameters.
static constexpr StringLiteral kChip = "sm_75", kFeatures = "+ptx81";

void ebb::insertNvvmDialects(DialectRegistry &registry) {
  registry.insert<gpu::GPUDialect, NVVM::NVVMDialect>();
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

static void markAsKernel(LLVM::LLVMFuncOp function) {
  Builder builder(function.getContext());
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  // Keeps the registers of a thread few enough for a whole block.
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    builder.getDenseI32ArrayAttr({kEbbThreadsPerBlock}));
}

Value ebb::buildThreadNumber(ImplicitLocOpBuilder &b) {
  Type i32 = b.getI32Type(), i64 = b.getI64Type();
  Value block =
      arith::ExtUIOp::create(b, i64, NVVM::BlockIdXOp::create(b, i32));
  Value thread =
      arith::ExtUIOp::create(b, i64, NVVM::ThreadIdXOp::create(b, i32));
  Value size = arith::ConstantIntOp::create(b, kEbbThreadsPerBlock, 64);
  return arith::AddIOp::create(b, arith::MulIOp::create(b, block, size),
                               thread);
}

void ebb::buildBlockBarrier(ImplicitLocOpBuilder &b) {
  NVVM::Barrier0Op::create(b);
}

/// Returns the C library's name for an op that no instruction does exactly.
static StringRef getLibraryName(Operation *op) {
  static constexpr StringLiteral names[] = {
      "acos", "asin",  "atan", "atan2", "cos",   "cosh",
      "exp",  "exp10", "exp2", "log",   "log10", "log2",
      "pow",  "powi",  "sin",  "sinh",  "tan",   "tanh"};
  if (isa<LLVM::FRemOp>(op))
    return "fmod";
  StringRef name = op->getName().getStringRef();
  return name.consume_front("llvm.intr.") && llvm::is_contained(names, name)
             ? name
             : "";
}

static void replaceByCall(Operation *op, StringRef name, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = op->getResult(0).getType();
  Type wide = type.isF64() ? type : b.getF32Type();
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands) {
    if (operand.getType().isInteger(64))
      operand = LLVM::TruncOp::create(b, b.getI32Type(), operand);
    else if (operand.getType().isInteger() && !operand.getType().isInteger(32))
      operand = LLVM::SExtOp::create(b, b.getI32Type(), operand);
    else if (operand.getType() == type && type != wide)
      operand = LLVM::FPExtOp::create(b, wide, operand);
  }
  std::string symbol = (name + (wide.isF32() ? "f" : "")).str();
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    OpBuilder detached(op->getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, op->getLoc(), symbol,
        LLVM::LLVMFunctionType::get(
            wide, llvm::to_vector(ValueRange(operands).getTypes())));
    symbols.insert(callee);
  }
  Value result = LLVM::CallOp::create(b, callee, operands).getResult();
  if (type != wide)
    result = LLVM::FPTruncOp::create(b, type, result);
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

/// libdevice has the C library's functions, with a prefix. Returns the name of
/// one that is used, if any is.
static std::string callLibdevice(ModuleOp kernels) {
  SymbolTable symbols(kernels);
  kernels.walk([&](Operation *op) {
    if (StringRef name = getLibraryName(op); !name.empty())
      replaceByCall(op, name, symbols);
  });
  std::string used;
  kernels.walk([&](LLVM::CallOp call) {
    if (symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee()).isExternal()) {
      used = *call.getCallee();
      call.setCallee("__nv_" + used);
    }
  });
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (function.isExternal())
      function.setName(("__nv_" + function.getName()).str());
  return used;
}

/// Returns a folder that has libdevice, or nothing.
static std::string findToolkit() {
  SmallVector<std::string> folders;
  for (const char *variable : {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"})
    if (const char *folder = std::getenv(variable))
      folders.emplace_back(folder);
  if (folders.empty()) {
    if (llvm::ErrorOr<std::string> ptxas =
            llvm::sys::findProgramByName("ptxas"))
      folders.push_back(llvm::sys::path::parent_path(*ptxas).str() + "/..");
    folders.append({"/usr/local/cuda", "/usr/lib/cuda"});
  }
  for (const std::string &folder : folders)
    if (llvm::sys::fs::is_regular_file(folder +
                                       "/nvvm/libdevice/libdevice.10.bc"))
      return folder;
  return {};
}

FailureOr<std::string> ebb::compileToPTX(ModuleOp kernels) {
  std::string needed = callLibdevice(kernels), toolkit = findToolkit();
  if (!needed.empty() && toolkit.empty())
    return emitError(getSourceLocation(kernels.getLoc()))
           << "a kernel needs '" << needed
           << "' of libdevice; set CUDA_ROOT to the folder that has "
              "nvvm/libdevice/libdevice.10.bc";

  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>())
    if (function.getName().starts_with(kGridKernelPrefix))
      markAsKernel(function);
  MLIRContext *context = kernels.getContext();
  auto b = OpBuilder::atBlockBegin(kernels.getBody());
  auto module =
      gpu::GPUModuleOp::create(b, kernels.getLoc(), kKernelModuleName);
  for (Operation &op :
       llvm::make_early_inc_range(llvm::drop_begin(*kernels.getBody())))
    op.moveBefore(module.getBody(), module.getBody()->end());

  std::string source;
  auto keepSource = [&](llvm::Module &code) {
    if (std::getenv("EBB_PTX_WITH_IR"))
      llvm::raw_string_ostream(source) << code;
  };
  auto target = cast<gpu::TargetAttrInterface>(NVVM::NVVMTargetAttr::get(
      context, /*optLevel=*/2, "nvptx64-nvidia-cuda", kChip, kFeatures));
  std::optional<SmallVector<char, 0>> object = target.serializeToObject(
      module,
      gpu::TargetOptions(toolkit, {}, {}, {}, gpu::CompilationTarget::Assembly,
                         {}, keepSource));
  if (!object)
    return failure();
  std::string ptx = StringRef(object->data(), object->size()).rtrim('\0').str();
  for (StringRef rest = source; !rest.empty(); rest = rest.split('\n').second)
    ptx += ("//ir " + rest.split('\n').first + "\n").str();
  return ptx;
}

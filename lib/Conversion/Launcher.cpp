//===- Launcher.cpp - Calls kernels and the runtime -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Launcher.h"

#include "Conversion/Nvvm.h"
#include "Formats/GridInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// With fewer operations, waking a thread takes longer than the work.
static constexpr double kLeastForThreads = 1 << 17;

static constexpr StringLiteral kSharedName = "shared_slots";
static constexpr unsigned kSharedAddressSpace = 3;

namespace {
struct Threads final : KernelBuilder::Grid {
  Value getThread(KernelBuilder &b, int64_t newCount) override {
    count = newCount;
    return buildThreadNumber(b);
  }
  Value getSlot(KernelBuilder &b, Value slot) override {
    Type pointer = b.getType<LLVM::LLVMPointerType>(kSharedAddressSpace);
    return LLVM::GEPOp::create(
        b, pointer, b.getI64Type(),
        LLVM::AddressOfOp::create(b, pointer, kSharedName), slot);
  }
  void synchronizeBlock(KernelBuilder &b) override { buildBlockBarrier(b); }

  int64_t count = 1;
};

/// Adds a parameter to a kernel for each address and scalar that it uses.
struct Parameters final : KernelBuilder::Environment {
  Parameters(Block &body, KernelBuilder &host) : body(body), host(host) {}

  Value add(Value argument) {
    arguments.push_back(argument);
    return body.addArgument(argument.getType(), host.getLoc());
  }
  Value getAddress(PlaceId place) override {
    Value &parameter = addresses[place];
    if (!parameter)
      parameter = add(host.getAddress(place));
    return parameter;
  }
  Value getScalar(Value source) override {
    Value &parameter = scalars[source];
    if (!parameter)
      parameter = add(host.read(source));
    return parameter;
  }
  std::pair<Value, Value> getItems(int64_t count, double cost) override {
    numItems = count;
    itemCost = cost;
    return {body.getArgument(0), body.getArgument(1)};
  }
  KernelBuilder::Grid *getGrid() override { return grid; }

  KernelBuilder::Grid *grid = nullptr;
  Block &body;
  KernelBuilder &host;
  SmallVector<Value> arguments;
  DenseMap<PlaceId, Value> addresses;
  DenseMap<Value, Value> scalars;
  int64_t numItems = 1;
  double itemCost = 0;
};
} // namespace

void ebb::makeInternal(func::FuncOp function) {
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
}

Launcher::Launcher(ModuleOp module, const PeakMemory &memory, bool isForCuda)
    : module(module), memory(memory) {
  if (!isForCuda)
    return;
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  LLVM::GlobalOp::create(b, b.getI8Type(), /*isConstant=*/true,
                         LLVM::Linkage::External, kKernelTextName, Attribute());
  gridModule = ModuleOp::create(b, kKernelModuleName);
  b.setInsertionPointToEnd(gridModule.getBody());
  LLVM::GlobalOp::create(
      b,
      LLVM::LLVMArrayType::get(b.getI64Type(),
                               kEbbThreadsPerBlock * Threads::kSlotsPerThread),
      /*isConstant=*/false, LLVM::Linkage::Internal, kSharedName, Attribute(),
      alignof(int64_t), kSharedAddressSpace);
}

func::FuncOp Launcher::intern(OwningOpRef<func::FuncOp> kernel) {
  llvm::hash_code hash = hash_value(kernel->getFunctionType());
  (*kernel)->getRegion(0).walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                     op, OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::ignoreHashValue,
                                     OperationEquivalence::IgnoreLocations));
  });
  SmallVector<func::FuncOp, 1> &alike = kernels[hash];
  for (func::FuncOp earlier : alike)
    if (OperationEquivalence::isRegionEquivalentTo(
            &earlier.getBody(), &kernel->getBody(),
            OperationEquivalence::IgnoreLocations))
      return earlier;

  func::FuncOp added = alike.emplace_back(kernel.release());
  added.setName(((gridModule ? kGridKernelPrefix : StringLiteral("kernel.")) +
                 Twine(numKernels++))
                    .str());
  if (!gridModule) {
    makeInternal(added);
    added.setNoInline(true);
  }
  for (BlockArgument parameter : added.getArguments())
    if (isa<LLVM::LLVMPointerType>(parameter.getType()))
      added.setArgAttr(parameter.getArgNumber(),
                       LLVM::LLVMDialect::getNoAliasAttrName(),
                       UnitAttr::get(added.getContext()));
  (gridModule ? gridModule : module).push_back(added);
  return added;
}

/// Converts between a scalar and the LLVM type that it will have.
static Value reinterpret(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

static Type getLLVMType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return LLVM::LLVMStructType::getLiteral(
        type.getContext(),
        {complex.getElementType(), complex.getElementType()});
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

StringAttr Launcher::getTask(func::FuncOp kernel, Type parameters) {
  StringAttr &name = tasks[kernel];
  if (name)
    return name;
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  name = b.getStringAttr(kernel.getName() + ".task");
  auto task = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(
          b.getType<LLVM::LLVMVoidType>(),
          {b.getType<LLVM::LLVMPointerType>(), b.getI64Type(), b.getI64Type()}),
      LLVM::Linkage::Internal);
  b.setInsertionPointToStart(task.addEntryBlock(b));
  Value packed = LLVM::LoadOp::create(b, parameters, task.getArgument(0));
  SmallVector<Value> arguments(task.getArguments().drop_front());
  for (auto [index, type] :
       llvm::enumerate(kernel.getArgumentTypes().drop_front(2)))
    arguments.push_back(reinterpret(
        b, LLVM::ExtractValueOp::create(b, packed, static_cast<int64_t>(index)),
        type));
  func::CallOp::create(b, kernel, arguments);
  LLVM::ReturnOp::create(b, ValueRange());
  return name;
}

/// Returns room for `count` values. In a loop, the stack would grow with each
/// trip, so the room is allocated at the start of the function.
static Value reserveStack(KernelBuilder &host, Type type, int64_t count) {
  auto function =
      host.getInsertionBlock()->getParent()->getParentOfType<func::FuncOp>();
  auto start =
      ImplicitLocOpBuilder::atBlockBegin(host.getLoc(), &function.front());
  return LLVM::AllocaOp::create(
      start, host.getType<LLVM::LLVMPointerType>(), type,
      LLVM::ConstantOp::create(start, host.getI64Type(), count));
}

/// Stores `values` in an array of `slotType` on the stack, and returns it.
static Value storeOnStack(KernelBuilder &host, Type slotType,
                          ValueRange values) {
  Value slots =
      reserveStack(host, slotType, static_cast<int64_t>(values.size()));
  for (auto [index, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(
        host, reinterpret(host, value, getLLVMType(value.getType())),
        LLVM::GEPOp::create(host, slots.getType(), slotType, slots,
                            host.getIndex(index)));
  return slots;
}

void Launcher::launchGrid(KernelBuilder &host, func::FuncOp kernel,
                          int64_t numThreads, ValueRange arguments) {
  Type pointer = host.getType<LLVM::LLVMPointerType>();
  Value slots =
      storeOnStack(host, host.getIntegerType(8 * kEbbSlotBytes), arguments);
  auto count = static_cast<int64_t>(arguments.size());
  int64_t number = 0;
  kernel.getName().rsplit('_').second.getAsInteger(10, number);
  func::CallOp::create(
      host, "ebbLaunchGrid", TypeRange(),
      ValueRange{LLVM::AddressOfOp::create(host, pointer, kKernelTextName),
                 host.getIndex(number), host.getIndex(numThreads), slots,
                 host.getIndex(count)});
}

LogicalResult Launcher::launch(KernelBuilder &host,
                               function_ref<void(KernelBuilder &)> build) {
  SmallVector<Type> range(gridModule ? 0 : 2, host.getI64Type());
  OwningOpRef<func::FuncOp> made = func::FuncOp::create(
      host.getLoc(), "kernel", host.getFunctionType(range, {}));
  Block *body = made->addEntryBlock();
  Threads threads;
  Parameters parameters(*body, host);
  parameters.grid = gridModule ? &threads : nullptr;
  KernelBuilder b(host.getLoc(), OpBuilder::atBlockEnd(body), memory,
                  parameters);
  build(b);
  if (b.hasFailed())
    return failure();
  func::ReturnOp::create(b);
  made->setType(host.getFunctionType(body->getArgumentTypes(), {}));
  if (gridModule) {
    launchGrid(host, intern(std::move(made)), threads.count,
               parameters.arguments);
    return success();
  }

  // The loops are mostly index arithmetic, so count what computes a value.
  double weight = 1;
  body->walk([&](Operation *op) {
    if (isa<func::CallOp>(op) || op->getName().getDialectNamespace() == "math")
      weight += 4;
    else if (isa<LLVM::LoadOp>(op))
      weight += 0.5;
  });
  func::FuncOp kernel = intern(std::move(made));
  Value count = host.getIndex(parameters.numItems);
  if (parameters.numItems == 1 ||
      weight * parameters.itemCost * static_cast<double>(parameters.numItems) <
          kLeastForThreads) {
    SmallVector<Value> arguments = {host.getIndex(0), count};
    arguments.append(parameters.arguments);
    func::CallOp::create(host, kernel, arguments);
    return success();
  }

  auto type = LLVM::LLVMStructType::getLiteral(
      host.getContext(),
      llvm::map_to_vector(ValueRange(parameters.arguments).getTypes(),
                          getLLVMType));
  Value packed = LLVM::PoisonOp::create(host, type);
  for (auto [index, argument, field] :
       llvm::enumerate(parameters.arguments, type.getBody()))
    packed = LLVM::InsertValueOp::create(host, packed,
                                         reinterpret(host, argument, field),
                                         static_cast<int64_t>(index));
  Type pointer = host.getType<LLVM::LLVMPointerType>();
  Value slot = reserveStack(host, type, 1);
  LLVM::StoreOp::create(host, packed, slot);
  Value task = LLVM::AddressOfOp::create(host, pointer, getTask(kernel, type));
  func::CallOp::create(host, "ebbLaunch", TypeRange(),
                       ValueRange{task, slot, count});
  return success();
}

Value Launcher::getData(KernelBuilder &host, StringRef bytes) {
  StringAttr &name = data[bytes];
  if (!name) {
    auto b = ImplicitLocOpBuilder::atBlockEnd(host.getLoc(), module.getBody());
    name = b.getStringAttr("data." + Twine(data.size() - 1));
    LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        b.getStringAttr(bytes), /*alignment=*/alignof(int64_t));
  }
  return LLVM::AddressOfOp::create(host, host.getType<LLVM::LLVMPointerType>(),
                                   name);
}

SmallVector<Value> Launcher::getArguments(KernelBuilder &host,
                                          const LibraryCall &call) {
  SmallVector<Value> arguments = {getData(host, call.description)};
  for (PlaceId place : call.places)
    arguments.push_back(host.getAddress(place));
  if (!call.text.empty())
    arguments.push_back(getData(host, call.text + '\0'));
  return arguments;
}

void Launcher::call(KernelBuilder &host, const LibraryCall &call,
                    ValueRange more) {
  SmallVector<Value> arguments = getArguments(host, call);
  llvm::append_range(arguments, more);
  func::CallOp::create(host, call.callee, TypeRange(), arguments);
}

Value Launcher::tryCall(KernelBuilder &host, const LibraryCall &call) {
  Type i32 = host.getI32Type();
  Value isDone =
      func::CallOp::create(host, call.callee, i32, getArguments(host, call))
          .getResult(0);
  return arith::CmpIOp::create(host, arith::CmpIPredicate::eq, isDone,
                               host.getNumber(i32, 0));
}

Value Launcher::startRemoteCall(KernelBuilder &host, StringRef function,
                                StringRef device, ValueRange buffers,
                                bool waitsNext) {
  Value list =
      storeOnStack(host, host.getType<LLVM::LLVMPointerType>(), buffers);
  Value arguments[] = {getData(host, function.str() + '\0'),
                       getData(host, device.str() + '\0'), list,
                       host.getIndex(waitsNext)};
  return func::CallOp::create(host, "ebbRemoteCall", host.getI64Type(),
                              arguments)
      .getResult(0);
}

static void declareCalleesOf(ModuleOp module) {
  SymbolTable symbols(module);
  llvm::MapVector<StringAttr, FunctionType> missing;
  module.walk([&](func::CallOp call) {
    if (call->getParentOfType<ModuleOp>() == module &&
        !symbols.lookup(call.getCallee()))
      missing[call.getCalleeAttr().getAttr()] = call.getCalleeType();
  });
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  for (auto [name, type] : missing)
    func::FuncOp::create(b, name, type).setPrivate();
}

void Launcher::declareCallees() {
  declareCalleesOf(module);
  if (gridModule)
    declareCalleesOf(gridModule);
}

//===- Lowering.cpp - From tensors to launches on an arena ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Lowering.h"

#include "Analysis/Describe.h"
#include "Conversion/CopySchedule.h"
#include "Conversion/Emitters.h"
#include "Conversion/HostTimers.h"
#include "Conversion/Launcher.h"
#include "Conversion/Nvvm.h"
#include "Conversion/RnnCalls.h"
#include "Conversion/Runnable.h"
#include "Model/CustomCalls.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

static SmallVector<Value> getScalarsOf(ValueRange values) {
  return llvm::filter_to_vector(values, std::not_fn(isTensor));
}

namespace {
/// Builds the host code of one function after the other.
class HostEmitter final : KernelBuilder::Environment {
public:
  HostEmitter(ModuleOp module, const PeakMemory &memory,
              const LoweringOptions &options, const RnnCalls &rnnCalls)
      : module(module), memory(memory), assignment(memory.getAssignment()),
        builder(module.getContext()),
        launcher(module, memory, options.isForCuda),
        isForCuda(options.isForCuda), rnnCalls(rnnCalls) {
    if (options.hooks)
      sites.emplace(memory, *options.hooks);
  }

  LogicalResult run();

private:
  /// The base addresses that the places of a computation are relative to.
  struct Bases {
    Value frame, hostFrame;
    SmallVector<Value> arguments, results;
  };

  Value getAddress(PlaceId id) override;
  Value getScalar(Value source) override { return scalars.at(source); }
  std::pair<Value, Value> getItems(int64_t count, double cost) override {
    llvm_unreachable("only a kernel has items");
  }
  Value getReadable(KernelBuilder &b, Value pointer, int64_t bytes) override {
    if (!isForCuda)
      return pointer;
    return func::CallOp::create(b, "ebbFetch", pointer.getType(),
                                ValueRange{pointer, b.getIndex(bytes)})
        .getResult(0);
  }

  /// Returns a builder for code that runs on the host, where `builder` is.
  KernelBuilder getHost(Operation *source) {
    return {source->getLoc(), builder, memory, *this};
  }
  Value addOffset(Value base, int64_t offset);
  Value getAddress(const HostCopy::End &end);
  void bindScalars(ValueRange sources, ValueRange values);
  /// Returns the address of each tensor operand of `op`, and each scalar one.
  SmallVector<Value> getOperands(Operation *op);
  Bases getCalleeBases(Operation *op);

  void emitFunction(Block *block);
  /// Returns the results that are not tensors.
  Scalars emitComputation(Block *block, Bases given);
  void emitInstruction(const InstructionGraph &graph,
                       const CopySchedule &schedule,
                       const Instruction &instruction);
  void emitCopies(Operation *op);
  void emitHostCopy(Operation *op, const HostCopy &copy);
  void emitKernel(Operation *op);
  void emitLibraryCall(Operation *op, LibraryCall call);
  void emitCall(Operation *op);
  void emitRemoteCall(const InstructionGraph &graph, RemoteCallOp op);
  /// Waits for the remote calls and copies that must be over before `op`
  /// starts.
  void emitWaits(Operation *op);
  void emitBranch(Operation *op);
  void emitWhile(Operation *op);
  void emitFor(scf::ForOp op);

  ModuleOp module;
  const PeakMemory &memory;
  const BufferAssignment &assignment;
  OpBuilder builder;
  Launcher launcher;
  bool isForCuda;
  const RnnCalls &rnnCalls;
  std::optional<Sites> sites;
  Value arena, hostArena;
  DenseMap<Block *, Bases> bases;
  DenseMap<Value, Value> scalars;
  DenseMap<Block *, func::FuncOp> functions;
  /// The tickets of remote calls and of copies, by the instruction that waits
  /// for them.
  DenseMap<Operation *, SmallVector<Value>> tickets, copyTickets;
  /// The addresses of the slices that copies read in place.
  DenseMap<Operation *, Value> sliceAddresses;
  /// After an error the open ops are completed, but no instruction is emitted.
  bool hasFailed = false;
};
} // namespace

Value HostEmitter::addOffset(Value base, int64_t offset) {
  if (offset == 0)
    return base;
  Location loc = base.getLoc();
  Value bytes = arith::ConstantIntOp::create(builder, loc, offset, 64);
  return LLVM::GEPOp::create(builder, loc, base.getType(), builder.getI8Type(),
                             base, bytes);
}

Value HostEmitter::getAddress(PlaceId id) {
  const Place &place = assignment.getPlace(id);
  bool isOnHost = place.space == MemorySpace::Host;
  switch (place.base) {
  case Place::Base::Arena:
    return addOffset(isOnHost ? hostArena : arena, place.offset);
  case Place::Base::Frame:
    return addOffset(isOnHost ? bases[place.owner].hostFrame
                              : bases[place.owner].frame,
                     place.offset);
  case Place::Base::Argument:
    return bases[place.owner].arguments[place.index];
  case Place::Base::Result:
    return addOffset(bases[place.owner].results[place.index], place.offset);
  }
  llvm_unreachable("unknown base");
}

Value HostEmitter::getAddress(const HostCopy::End &end) {
  Value base = getAddress(end.place);
  if (!end.part)
    return base;
  KernelBuilder host = getHost(end.part);
  Value offset = emitPartOffset(host, end.part);
  hasFailed |= host.hasFailed();
  return LLVM::GEPOp::create(host, base.getType(), host.getI8Type(), base,
                             offset);
}

void HostEmitter::bindScalars(ValueRange sources, ValueRange values) {
  for (auto [source, value] : llvm::zip(getScalarsOf(sources), values))
    scalars[source] = value;
}

SmallVector<Value> HostEmitter::getOperands(Operation *op) {
  SmallVector<Value> values;
  for (auto [operand, place] :
       llvm::zip(op->getOperands(), assignment.getLaunch(op).operands))
    values.push_back(place ? getAddress(*place) : getHost(op).read(operand));
  return values;
}

HostEmitter::Bases HostEmitter::getCalleeBases(Operation *op) {
  const Launch &launch = assignment.getLaunch(op);
  Bases callee = {getAddress(*launch.workspace),
                  launch.hostWorkspace ? getAddress(*launch.hostWorkspace)
                                       : Value(),
                  getOperands(op),
                  {}};
  for (Value result : op->getResults()) {
    std::optional<PlaceId> place = assignment.getOwnPlace(result);
    callee.results.push_back(place ? getAddress(*place) : Value());
  }
  return callee;
}

/// A function takes the arena, its frames, its arguments, and where its tensor
/// results go. It returns its scalar results.
void HostEmitter::emitFunction(Block *block) {
  auto source = cast<FunctionOpInterface>(block->getParentOp());
  bool isEntry = block == memory.getContexts().getEntryBlock();
  Location loc = source.getLoc();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  builder.setInsertionPointToEnd(module.getBody());
  auto function = functions[block] =
      func::FuncOp::create(builder, loc,
                           isEntry ? kProgramEntryName.str()
                                   : (kFunctionPrefix + source.getName()).str(),
                           builder.getFunctionType(pointer, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  arena = body->getArgument(0);

  Bases own;
  if (isEntry) {
    own.frame =
        addOffset(arena, assignment.getEntryFrameOffset(MemorySpace::Device));
    if (assignment.usesHost()) {
      hostArena = func::CallOp::create(builder, loc, "ebbGetHostArena", pointer)
                      .getResult(0);
      own.hostFrame = addOffset(
          hostArena, assignment.getEntryFrameOffset(MemorySpace::Host));
    }
    KernelBuilder host = getHost(source);
    for (const LibraryCall &tuning : rnnCalls.tunings)
      launcher.call(host, tuning, own.frame);
  } else {
    makeInternal(function);
    own.frame = body->addArgument(pointer, loc);
    if (assignment.usesHost())
      own.hostFrame = body->addArgument(pointer, loc);
    for (Value argument : block->getArguments())
      own.arguments.push_back(body->addArgument(
          isTensor(argument) ? pointer : argument.getType(), loc));
    for (Value result : block->back().getOperands())
      own.results.push_back(isTensor(result) ? body->addArgument(pointer, loc)
                                             : Value());
  }
  Scalars results = emitComputation(block, std::move(own));
  func::ReturnOp::create(builder, loc, results);
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(results).getTypes()));
}

Scalars HostEmitter::emitComputation(Block *block, Bases given) {
  for (auto [argument, value] :
       llvm::zip(block->getArguments(), given.arguments))
    if (!isTensor(argument))
      scalars[argument] = value;
  bases[block] = std::move(given);
  HostTimer timer(builder, sites, block);
  const InstructionGraph &graph = memory.getSchedule(block).graph;
  CopySchedule schedule(graph, assignment);
  for (const Instruction &instruction : graph.instructions)
    if (!hasFailed)
      emitInstruction(graph, schedule, instruction);
  Operation *exit = graph.exit.root;
  emitWaits(exit);
  emitCopies(exit);
  KernelBuilder host = getHost(exit);
  Scalars results;
  for (Value result : getScalarsOf(exit->getOperands()))
    results.push_back(hasFailed ? host.getNumber(result.getType(), 0)
                                : host.read(result));
  return results;
}

void HostEmitter::emitInstruction(const InstructionGraph &graph,
                                  const CopySchedule &schedule,
                                  const Instruction &instruction) {
  Operation *op = instruction.root;
  emitWaits(op);
  OpTraits traits = getTraits(op);
  if (traits.kind == OpKind::Barrier)
    return;
  HostTimer timer(builder, sites, op);
  if (schedule.isIdle(op))
    return;
  emitCopies(op);
  KernelBuilder host = getHost(op);
  // A custom call with a kernel applies its callee element by element, though
  // the model sees a plain call.
  bool hasKernel = isRunnableCustomCall(op);
  if (const HostCopy *copy = schedule.findCopy(op)) {
    emitHostCopy(op, *copy);
  } else if (schedule.isReadInPlace(op)) {
    sliceAddresses[op] =
        getAddress({*assignment.findPlace(op->getOperand(0)), op});
  } else if (std::optional<LibraryCall> call =
                 findLibraryCall(instruction, assignment, isForCuda)) {
    emitLibraryCall(op, *call);
  } else if (rnnCalls.passes.contains(op)) {
    launcher.call(host, rnnCalls.passes.at(op));
  } else if (StringRef target = getCustomCallTarget(op);
             !target.empty() && !hasKernel) {
    host.refuse(op, "has the target '" + target + "', which is not supported");
  } else if (isStableHLOOp(op, "while")) {
    emitWhile(op);
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    emitFor(loop);
  } else if (auto remote = dyn_cast<RemoteCallOp>(op)) {
    emitRemoteCall(graph, remote);
  } else if (traits.control == Control::Call && !hasKernel) {
    emitCall(op);
  } else if (isa<scf::IfOp, scf::IndexSwitchOp>(op) ||
             isStableHLOOp(op, "if") || isStableHLOOp(op, "case")) {
    emitBranch(op);
  } else if (llvm::none_of(op->getResults(), isTensor)) {
    bindScalars(op->getResults(), emitUpstreamScalars(host, op, {}));
  } else if (hasKernel || traits.control == Control::None ||
             traits.control == Control::Parallel) {
    emitKernel(op);
  } else {
    host.refuse(op);
  }
  hasFailed |= host.hasFailed();
}

void HostEmitter::emitCopies(Operation *op) {
  for (const Copy &copy : assignment.getLaunch(op).copies) {
    KernelBuilder host = getHost(op);
    auto build = [&](KernelBuilder &b) {
      Value value = copy.value;
      b.forEachInParallel(getShape(value), 1, [&](const Index &index) {
        b.store(copy.from ? b.load(*copy.from, value, index)
                          : b.read(value, index),
                copy.to, value, index);
      });
    };
    hasFailed = hasFailed || failed(launcher.launch(host, build));
  }
}

void HostEmitter::emitHostCopy(Operation *op, const HostCopy &copy) {
  KernelBuilder host = getHost(op);
  Value arguments[] = {getAddress(copy.to),
                       copy.from.part ? sliceAddresses.at(copy.from.part)
                                      : getAddress(copy.from),
                       host.getIndex(copy.bytes), host.getIndex(copy.isToHost)};
  copyTickets[copy.waiter].push_back(
      func::CallOp::create(host, "ebbStartCopy", host.getI64Type(), arguments)
          .getResult(0));
}

void HostEmitter::emitKernel(Operation *op) {
  if (getTraits(op).mobility != Mobility::Effect &&
      llvm::all_of(op->getResults(), [](Value result) {
        return getNumElements(getShape(result)) == 0;
      }))
    return;
  auto build = [&](KernelBuilder &b) {
    if (isStableHLO(op) ? emitStableHLOKernel(b, op)
                        : emitUpstreamKernel(b, op))
      return;
    Value result = op->getResult(0);
    if (op->getNumResults() != 1 || getNumElements(getShape(result)) == 0) {
      b.refuse(op);
      return;
    }
    b.forEachInParallel(getShape(result), 1, [&](const Index &index) {
      b.store(b.compute(op, index), result, index);
    });
  };
  KernelBuilder host = getHost(op);
  hasFailed = hasFailed || failed(launcher.launch(host, build));
}

void HostEmitter::emitLibraryCall(Operation *op, LibraryCall call) {
  KernelBuilder host = getHost(op);
  if (!isForCuda || !isStableHLOOp(op, "convolution"))
    return launcher.call(host, call);
  // cuDNN may decline a convolution at run time, so a kernel is the fallback.
  call.callee = "ebbTryConvolution";
  auto ifDeclined = scf::IfOp::create(host, launcher.tryCall(host, call),
                                      /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(ifDeclined.thenBlock());
  emitKernel(op);
}

void HostEmitter::emitCall(Operation *op) {
  Block *callee = memory.getContexts().getCallees(op).front();
  Bases given = getCalleeBases(op);
  if (callee->getParentOp() == op)
    return bindScalars(op->getResults(), emitComputation(callee, given));
  SmallVector<Value> arguments = {arena, given.frame};
  if (given.hostFrame)
    arguments.push_back(given.hostFrame);
  arguments.append(given.arguments);
  llvm::copy_if(given.results, std::back_inserter(arguments),
                [](Value result) { return result; });
  bindScalars(op->getResults(),
              func::CallOp::create(builder, op->getLoc(), functions.at(callee),
                                   arguments)
                  .getResults());
}

void HostEmitter::emitRemoteCall(const InstructionGraph &graph,
                                 RemoteCallOp op) {
  SmallVector<Value> buffers = getOperands(op);
  for (Value result : op.getResults())
    buffers.push_back(getAddress(*assignment.getOwnPlace(result)));
  InstructionId waiter = graph.findWaiter(op);
  bool waitsNext = graph.instructions[waiter - 1].root == op;
  Operation *root = waiter < graph.instructions.size()
                        ? graph.instructions[waiter].root
                        : graph.exit.root;
  KernelBuilder host = getHost(op);
  tickets[root].push_back(launcher.startRemoteCall(
      host, op.getCallee(), op.getDevice(), buffers, waitsNext));
}

void HostEmitter::emitWaits(Operation *op) {
  // The latest comes first, since it may run only once it is waited for.
  SmallVector<Value> due = tickets.lookup(op);
  for (Value ticket : llvm::reverse(due))
    func::CallOp::create(builder, op->getLoc(), "ebbRemoteWait", TypeRange(),
                         ticket);
  for (Value ticket : copyTickets.lookup(op))
    func::CallOp::create(builder, op->getLoc(), "ebbWaitForCopy", TypeRange(),
                         ticket);
}

void HostEmitter::emitBranch(Operation *op) {
  // The regions, with the one that takes all other values last.
  SmallVector<Region *> regions(llvm::make_pointer_range(op->getRegions()));
  SmallVector<int64_t> cases = getOtherDims(regions.size() - 1, {});
  if (auto indexSwitch = dyn_cast<scf::IndexSwitchOp>(op)) {
    std::rotate(regions.begin(), regions.begin() + 1, regions.end());
    cases = llvm::to_vector(indexSwitch.getCases());
  } else if (!isStableHLOOp(op, "case")) {
    cases = {1};
  }

  KernelBuilder host = getHost(op);
  Value selector = arith::IndexCastOp::create(
      host, host.getIndexType(), host.readIndex(op->getOperand(0)));
  hasFailed |= host.hasFailed();
  Bases given = getCalleeBases(op);
  auto branch = scf::IndexSwitchOp::create(
      host, ValueRange(getScalarsOf(op->getResults())).getTypes(), selector,
      cases, cases.size());
  for (auto [index, region] : llvm::enumerate(regions)) {
    OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(index < cases.size() ? &branch.getCaseRegions()[index]
                                             : &branch.getDefaultRegion());
    Scalars results =
        region->empty() ? Scalars() : emitComputation(&region->front(), given);
    scf::YieldOp::create(builder, op->getLoc(), results);
  }
  bindScalars(op->getResults(), branch.getResults());
}

void HostEmitter::emitWhile(Operation *op) {
  Bases given = getCalleeBases(op);
  given.results = given.arguments;
  auto loop =
      scf::WhileOp::create(builder, op->getLoc(), TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&loop.getBefore());
  Block &condition = op->getRegion(0).front();
  emitComputation(&condition, given);
  KernelBuilder host = getHost(op);
  scf::ConditionOp::create(host, host.read(condition.back().getOperand(0)),
                           ValueRange());
  hasFailed |= host.hasFailed();
  builder.createBlock(&loop.getAfter());
  emitComputation(&op->getRegion(1).front(), given);
  scf::YieldOp::create(builder, op->getLoc());
}

void HostEmitter::emitFor(scf::ForOp op) {
  Bases given = getCalleeBases(op);
  SmallVector<Value> operands = std::exchange(given.arguments, {});
  given.results.assign(operands.begin() + op.getNumControlOperands(),
                       operands.end());
  SmallVector<Value> starts;
  for (auto [result, start] : llvm::zip_equal(op.getResults(), given.results))
    if (!isTensor(result))
      starts.push_back(start);
  auto loop = scf::ForOp::create(
      builder, op.getLoc(), operands[0], operands[1], operands[2], starts,
      [](OpBuilder &, Location, Value, ValueRange) {}, op.getUnsignedCmp());
  bindScalars(op.getBody()->getArguments(), loop.getBody()->getArguments());
  bindScalars(op.getResults(), loop.getResults());
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  Scalars results = emitComputation(op.getBody(), given);
  scf::YieldOp::create(builder, op.getLoc(), results);
}

LogicalResult HostEmitter::run() {
  for (const Computation &computation : memory.getContexts().getComputations())
    if (computation.sequential && !hasFailed &&
        isa<FunctionOpInterface>(computation.block->getParentOp()))
      emitFunction(computation.block);
  launcher.declareCallees();
  return failure(hasFailed);
}

void ebb::insertProgramDialects(DialectRegistry &registry, bool isForCuda) {
  if (isForCuda)
    insertNvvmDialects(registry);
  registry
      .insert<arith::ArithDialect, complex::ComplexDialect, func::FuncDialect,
              LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect>();
}

FailureOr<Program> ebb::lowerToProgram(ModuleOp module,
                                       const LoweringOptions &options) {
  std::unique_ptr<PeakMemory> memory =
      PeakMemory::analyze(module, options.entry, Machine::getEbb());
  if (!memory || failed(checkRunnable(*memory)))
    return failure();
  FailureOr<RnnCalls> rnnCalls =
      RnnCalls::find(module, *memory, options.siblings);
  if (failed(rnnCalls))
    return failure();
  Program program;
  program.lengthArguments = rnnCalls->lengthArguments;
  program.module = ModuleOp::create(module.getLoc());
  if (failed(HostEmitter(*program.module, *memory, options, *rnnCalls).run()) ||
      failed(verify(*program.module)))
    return failure();

  const BufferAssignment &assignment = memory->getAssignment();
  auto describe = [&](Value value, PlaceId id) {
    const Place &place = assignment.getPlace(id);
    bool isInFrame = place.base == Place::Base::Frame;
    return Program::Array{
        cast<RankedTensorType>(value.getType()),
        place.offset +
            (isInFrame ? assignment.getEntryFrameOffset(place.space) : 0),
        place.space == MemorySpace::Host};
  };
  program.arenaBytes = memory->getPeak();
  program.hostArenaBytes = assignment.getHostArenaBytes();
  program.liveBytes = memory->getLiveBytes();
  Block *entry = memory->getContexts().getEntryBlock();
  for (Value argument : entry->getArguments()) {
    program.arguments.push_back(
        describe(argument, *assignment.getOwnPlace(argument)));
    program.argumentNames.push_back(getOrigin(argument));
  }
  for (auto [result, place] :
       llvm::zip_equal(entry->back().getOperands(),
                       assignment.getLaunch(&entry->back()).operands))
    program.results.push_back(describe(result, *place));
  for (Value constant : memory->getConstants())
    program.constants.emplace_back(
        describe(constant, *assignment.getOwnPlace(constant)),
        constant.getDefiningOp()->getAttrOfType<ElementsAttr>("value"));
  return program;
}

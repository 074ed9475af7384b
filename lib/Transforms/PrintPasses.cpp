//===- PrintPasses.cpp - Prints the analyses ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Analysis/Describe.h"
#include "Analysis/WrittenBuffers.h"
#include "Model/DimensionRule.h"
#include "Prepare/AsRun.h"
#include "Transforms/Messages.h"
#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_PRINTDIMENSIONRULESPASS
#define GEN_PASS_DEF_PRINTLIVENESSPASS
#define GEN_PASS_DEF_PRINTORDERINGPASS
#define GEN_PASS_DEF_PRINTPEAKSPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

static StringAttr getTag(Operation *op) {
  return op->getAttrOfType<StringAttr>("tag");
}

static std::string getLabel(Operation *op) {
  StringAttr tag = getTag(op);
  return tag ? tag.str() : describe(op);
}

namespace {
/// The base of `ebb-print-ordering` and `ebb-print-liveness`.
template <typename Base>
struct OrderingPass : Base {
  using Base::Base;

  virtual void print(raw_ostream &os, const ModuleOrdering &ordering) = 0;

  void runOnOperation() override {
    this->markAllAnalysesPreserved();
    if (this->by != "sequence" && this->by != "dependence") {
      emitError(UnknownLoc::get(&this->getContext()))
          << "unknown ordering '" << this->by
          << "'; it is sequence or dependence";
      return this->signalPassFailure();
    }
    FailureOr<CallContexts> contexts =
        CallContexts::buildAcrossDevices(this->getOperation(), this->entry);
    if (failed(contexts))
      return this->signalPassFailure();
    emitMessage(&this->getContext(), [&](raw_ostream &os) {
      if (this->by == "sequence")
        print(os, SequenceOrdering(*contexts));
      else
        print(os, DependenceOrdering(*contexts));
    });
  }
};

struct PrintOrderingPass
    : OrderingPass<ebb::impl::PrintOrderingPassBase<PrintOrderingPass>> {
  using OrderingPass::OrderingPass;

  void print(raw_ostream &os, const ModuleOrdering &ordering) override {
    SmallVector<Operation *> tagged;
    for (const Computation &computation :
         llvm::reverse(ordering.getContexts().getComputations())) {
      os << describe(computation.block) << ": "
         << (!computation.parallel    ? "sequential"
             : computation.sequential ? "sequential and parallel"
                                      : "parallel")
         << "\n";
      for (Operation *site : computation.sites)
        os << "  run by " << getLabel(site) << "\n";
      for (Operation &op : *computation.block) {
        printOp(os, &op, ordering);
        if (getTag(&op))
          tagged.push_back(&op);
      }
    }
    llvm::sort(tagged, [](Operation *lhs, Operation *rhs) {
      return getTag(lhs).getValue() < getTag(rhs).getValue();
    });
    for (auto [index, lhs] : llvm::enumerate(tagged))
      for (Operation *rhs : llvm::drop_begin(tagged, index + 1))
        os << getLabel(lhs) << " " << ebb::getName(ordering.compare(lhs, rhs))
           << " " << getLabel(rhs) << "\n";
  }

  static void printOp(raw_ostream &os, Operation *op,
                      const ModuleOrdering &ordering) {
    os << "  " << getLabel(op);
    SmallVector<Operation *> predecessors = ordering.getPredecessors(op);
    if (!predecessors.empty())
      os << " follows "
         << llvm::join(llvm::map_to_vector(predecessors, getLabel), ", ");
    os << "\n";
  }
};

struct PrintLivenessPass
    : OrderingPass<ebb::impl::PrintLivenessPassBase<PrintLivenessPass>> {
  using OrderingPass::OrderingPass;

  /// Returns "TAG", "TAG#N" or "TAG.argN" if the op that defines `value` has a
  /// tag, and "@FUNCTION:%NAME" otherwise.
  static std::string getValueLabel(Value value, AsmState &state) {
    Operation *op = getOwner(value);
    if (StringAttr tag = getTag(op)) {
      if (auto argument = dyn_cast<BlockArgument>(value))
        return llvm::formatv("{0}.arg{1}", tag.getValue(),
                             argument.getArgNumber());
      if (op->getNumResults() == 1)
        return tag.str();
      return llvm::formatv("{0}#{1}", tag.getValue(),
                           cast<OpResult>(value).getResultNumber());
    }
    auto function =
        value.getParentRegion()->getParentOfType<FunctionOpInterface>();
    std::string label = ("@" + function.getName() + ":").str();
    llvm::raw_string_ostream os(label);
    value.printAsOperand(os, state);
    return label;
  }

  static Operation *getOwner(Value value) {
    Operation *op = value.getDefiningOp();
    return op ? op : value.getParentBlock()->getParentOp();
  }

  void print(raw_ostream &os, const ModuleOrdering &ordering) override {
    WrittenBuffers written(ordering);
    const BufferLiveness &liveness = written.getLiveness();
    ArrayRef<BufferLiveness::Entry> buffers = liveness.getBuffers();
    AsmState state(getOperation());
    DenseMap<BufferId, SmallVector<std::string>> aliases;
    auto addAliases = [&](ValueRange values) {
      for (Value value : values)
        for (BufferId id : written.getBuffers(value))
          if (buffers[id].value != value)
            aliases[id].push_back(getValueLabel(value, state));
    };
    for (const Computation &computation :
         ordering.getContexts().getComputations()) {
      addAliases(computation.block->getArguments());
      for (Operation &op : *computation.block)
        addAliases(op.getResults());
    }

    SmallVector<BufferId> compared;
    for (auto [id, buffer] : llvm::enumerate(buffers)) {
      os << "buffer " << getValueLabel(buffer.value, state)
         << (buffer.isResident ? ", resident\n" : "\n");
      if (aliases.contains(id))
        os << "  aliases: " << llvm::join(aliases[id], ", ") << "\n";
      for (BufferLiveness::Use use : buffer.uses)
        os << (use.handsOver ? "  handed over to " : "  used by ")
           << getLabel(use.op) << "\n";
      if (getTag(getOwner(buffer.value)))
        compared.push_back(id);
    }

    if (compared.empty())
      llvm::append_range(compared, llvm::seq<BufferId>(buffers.size()));
    constexpr size_t kMaxCompared = 256;
    if (compared.size() > kMaxCompared) {
      os << "too many buffers to compare each pair; tag the ops that matter\n";
      return;
    }
    for (BufferId id : compared) {
      os << getValueLabel(buffers[id].value, state) << " interferes with:";
      for (BufferId other : compared)
        if (liveness.interfere(id, other))
          os << " " << getValueLabel(buffers[other].value, state);
      os << "\n";
    }
  }
};

struct PrintDimensionRulesPass
    : ebb::impl::PrintDimensionRulesPassBase<PrintDimensionRulesPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    // This turns away what the rules cannot handle.
    if (failed(CallContexts::build(getOperation(), "")))
      return signalPassFailure();
    emitMessage(&getContext(), [&](raw_ostream &os) {
      getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (DimensionRule rule(op); !rule.getFactors().empty()) {
          rule.print(os << getLabel(op) << ": ");
          os << "\n";
        }
      });
    });
  }
};

struct PrintPeaksPass : ebb::impl::PrintPeaksPassBase<PrintPeaksPass> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<Machine> machine = Machine::get(getOperation(), target);
    if (failed(machine))
      return signalPassFailure();
    FailureOr<std::vector<Task>> tasks = findTasks(getOperation(), entry);
    if (failed(tasks))
      return signalPassFailure();
    for (const Task &task : *tasks) {
      std::unique_ptr<PeakMemory> memory =
          analyzeAsRun(getOperation(), task.getName(), *machine, task.device);
      if (!memory)
        return signalPassFailure();
      emitMessage(&getContext(), [&](raw_ostream &os) {
        if (tasks->size() > 1)
          os << task.describe() << "\n";
        for (const Computation &computation :
             llvm::reverse(memory->getContexts().getComputations()))
          if (computation.sequential)
            print(os, memory->getSchedule(computation.block));
      });
    }
  }

  static void print(raw_ostream &os, const Schedule &schedule) {
    os << describe(schedule.graph.block) << ": peak "
       << schedule.measurement.peak;
    if (schedule.measurement.hostPeak > 0)
      os << ", on the host " << schedule.measurement.hostPeak;
    os << "\n";
    for (auto [step, bytes] :
         llvm::zip_equal(schedule.order, schedule.measurement.memory)) {
      const Instruction &instruction = schedule.graph.instructions[step.node];
      os << llvm::formatv("{0,14}  {1}", bytes, getLabel(instruction.root));
      if (!instruction.fused.empty())
        os << ", with " << instruction.fused.size() << " fused";
      os << "\n";
    }
  }
};
} // namespace

//===- Passes.cpp - The passes that lower ---------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Conversion/Passes.h"

#include "Conversion/Lowering.h"
#include "Prepare/RemoteCalls.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_ASSIGNBUFFERSPASS
#define GEN_PASS_DEF_EMITKERNELSPASS
#include "ebb/Conversion/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

static std::string toString(const Place &place) {
  std::string offset = "+" + std::to_string(place.offset) +
                       (place.space == MemorySpace::Host ? " on the host" : "");
  switch (place.base) {
  case Place::Base::Arena:
    return "arena" + offset;
  case Place::Base::Frame:
    return "frame" + offset;
  case Place::Base::Argument:
    return "argument" + std::to_string(place.index) + offset;
  case Place::Base::Result:
    return "result" + std::to_string(place.index) + offset;
  }
  llvm_unreachable("unknown base");
}

namespace {
struct AssignBuffers : ebb::impl::AssignBuffersPassBase<AssignBuffers> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<EbbDialect>();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(makeOwnCallsPlain(module, entry)))
      return signalPassFailure();
    // Equal constants share their memory, and old marks would tell them apart.
    module.walk([](Operation *op) {
      op->removeDiscardableAttr(EbbDialect::kPlacesAttrName);
      op->removeDiscardableAttr(EbbDialect::kWorkspaceAttrName);
    });
    std::unique_ptr<PeakMemory> memory =
        PeakMemory::analyze(module, entry, Machine::getEbb());
    if (!memory)
      return signalPassFailure();

    const BufferAssignment &assignment = memory->getAssignment();
    Builder builder(module);
    auto describe = [&](std::optional<PlaceId> id) -> Attribute {
      return builder.getStringAttr(id ? toString(assignment.getPlace(*id))
                                      : "");
    };
    auto mark = [&](Operation *op, ValueRange values) {
      auto places = llvm::map_to_vector(
          values, [&](Value value) { return assignment.getOwnPlace(value); });
      if (llvm::any_of(places, llvm::identity()))
        op->setDiscardableAttr(
            EbbDialect::kPlacesAttrName,
            builder.getArrayAttr(llvm::map_to_vector(places, describe)));
    };
    module->setDiscardableAttr(EbbDialect::kArenaBytesAttrName,
                               builder.getI64IntegerAttr(memory->getPeak()));
    const CallContexts &contexts = memory->getContexts();
    mark(contexts.getEntry(), contexts.getEntryBlock()->getArguments());
    for (const Computation &computation : contexts.getComputations()) {
      for (Operation &op : *computation.block)
        mark(&op, op.getResults());
      for (const Instruction &instruction :
           memory->getSchedule(computation.block).graph.instructions)
        if (auto workspace = assignment.getLaunch(instruction.root).workspace)
          instruction.root->setDiscardableAttr(EbbDialect::kWorkspaceAttrName,
                                               describe(workspace));
    }
  }
};

struct EmitKernels : ebb::impl::EmitKernelsPassBase<EmitKernels> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertProgramDialects(registry);
  }

  void runOnOperation() override {
    if (failed(makeOwnCallsPlain(getOperation(), entry)))
      return signalPassFailure();
    LoweringOptions options;
    options.entry = entry;
    FailureOr<Program> program = lowerToProgram(getOperation(), options);
    if (failed(program))
      return signalPassFailure();
    getOperation().getBodyRegion().takeBody(program->module->getBodyRegion());
  }
};
} // namespace

//===- LowerProfiling.cpp - Hooks become calls of the runtime -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Conversion/Passes.h"

#include "Analysis/Place.h"
#include "Formats/Profile.h"
#include "Support/JSON.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_LOWERPROFILINGPASS
#include "ebb/Conversion/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

static formats::Site convert(SiteAttr attribute, Location loc) {
  formats::Site site;
  site.id = attribute.getId();
  site.isComputation = attribute.getComputation();
  site.name = toUTF8(attribute.getName());
  site.line = toUTF8(attribute.getLine());
  site.detail = toUTF8(attribute.getDetail());
  site.key = toUTF8(attribute.getCostKey());
  site.flops = attribute.getFlops();
  site.matrixFlops = attribute.getMatrixFlops();
  site.bytes = attribute.getBytes();
  site.liveBytes = attribute.getLiveBytes();
  site.isRecomputed = attribute.getRecomputed();
  if (!site.isComputation) {
    ModelPlace place = findPlace({loc, site.isRecomputed});
    site.scope = toUTF8(place.name);
    if (place.phase != Phase::Other)
      site.phase = kPhaseNames[llvm::to_underlying(place.phase)].str();
  }
  return site;
}

/// Splits the hooks that a lowering other than One-Shot Bufferize left whole.
static LogicalResult splitHooks(ModuleOp module) {
  WalkResult result = module.walk([](Operation *op) {
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        !op->getParentOfType<TimedOp>())
      return WalkResult::advance();
    emitError(op->getLoc()) << "cannot lower the hook around '" << op->getName()
                            << "', which works on tensors; bufferize first";
    return WalkResult::interrupt();
  });
  if (result.wasInterrupted())
    return failure();
  IRRewriter rewriter(module.getContext());
  module.walk([&](TimedOp hook) { splitHook(rewriter, hook); });
  return success();
}

static LLVM::GlobalOp buildTable(ModuleOp module,
                                 const std::vector<formats::Site> &sites) {
  OpBuilder builder(module.getContext());
  llvm::json::Array list;
  for (const formats::Site &site : sites) {
    llvm::json::Object object;
    auto add = [&](StringRef name, const auto &field) { object[name] = field; };
    formats::visitSiteFields(site, add);
    formats::visitNameFields(site, add);
    list.push_back(std::move(object));
  }
  std::string text =
      llvm::formatv("{0}", llvm::json::Value(std::move(list))).str() + '\0';
  auto table = LLVM::GlobalOp::create(
      builder, module.getLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
      /*isConstant=*/true, LLVM::Linkage::Private, "ebb_sites",
      builder.getStringAttr(text));
  SymbolTable(module).insert(table, module.getBody()->begin());
  return table;
}

static LogicalResult lowerTimers(ModuleOp module) {
  DenseMap<SiteAttr, uint32_t> indices;
  std::vector<formats::Site> sites;
  SmallVector<std::pair<Operation *, uint32_t>> timers;
  auto collect = [&](Operation *op, SiteAttr site) {
    auto [entry, isNew] = indices.try_emplace(site, sites.size());
    if (isNew)
      sites.push_back(convert(site, op->getLoc()));
    timers.emplace_back(op, entry->second);
  };
  SmallVector<ModuleOp> nested;
  module.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto start = dyn_cast<StartTimerOp>(op))
      collect(op, start.getSite());
    if (auto stop = dyn_cast<StopTimerOp>(op))
      collect(op, stop.getSite());
    if (!isa<ModuleOp>(op))
      return WalkResult::advance();
    // A nested module has its own symbols, and so gets its own table.
    nested.push_back(cast<ModuleOp>(op));
    return WalkResult::skip();
  });
  for (ModuleOp inner : nested)
    if (failed(lowerTimers(inner)))
      return failure();
  if (timers.empty())
    return success();

  OpBuilder builder(module.getContext());
  auto declare = [&](StringRef name) -> FailureOr<LLVM::LLVMFuncOp> {
    if (Operation *other = module.lookupSymbol(name);
        other && !isa<LLVM::LLVMFuncOp>(other))
      return emitError(other->getLoc())
             << "'" << name << "' is a function of the runtime; rename this";
    return LLVM::lookupOrCreateFn(
        builder, module, name,
        {builder.getType<LLVM::LLVMPointerType>(), builder.getI32Type()},
        builder.getType<LLVM::LLVMVoidType>());
  };
  FailureOr<LLVM::LLVMFuncOp> stop = declare("ebbStopTimer");
  FailureOr<LLVM::LLVMFuncOp> start = declare("ebbStartTimer");
  if (failed(start) || failed(stop))
    return failure();
  LLVM::GlobalOp table = buildTable(module, sites);
  for (auto [op, index] : timers) {
    builder.setInsertionPoint(op);
    Location loc = op->getLoc();
    Value arguments[] = {
        LLVM::AddressOfOp::create(builder, loc, table),
        LLVM::ConstantOp::create(builder, loc, builder.getI32Type(), index)};
    LLVM::CallOp::create(builder, loc, isa<StartTimerOp>(op) ? *start : *stop,
                         arguments);
    op->erase();
  }
  return success();
}

namespace {
struct LowerProfilingPass
    : ebb::impl::LowerProfilingPassBase<LowerProfilingPass> {
  void runOnOperation() override {
    if (failed(splitHooks(getOperation())) ||
        failed(lowerTimers(getOperation())))
      signalPassFailure();
  }
};
} // namespace

//===- StableHLOModel.cpp - Ops known by name -----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/StableHLOModel.h"

#include "Model/CustomCalls.h"
#include "Model/DecisionMarks.h"
#include "Model/Flops.h"
#include "Model/LoopModel.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLORows.h"
#include "Model/UserMarks.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::isStableHLO(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "stablehlo" || dialect == "chlo" || dialect == "sdy";
}

bool ebb::isStableHLOOp(Operation *op, StringRef mnemonic) {
  StringRef name = op->getName().getStringRef();
  return name.consume_front("stablehlo.") && name == mnemonic;
}

/// An op that is not listed is an effect: transfers, `rng`.
static llvm::StringMap<OpTraits> makeTraitsTable() {
  llvm::StringMap<OpTraits> table;
  auto add = [&](StringRef dialect, StringRef names, OpKind kind,
                 Control control = Control::None,
                 Mobility mobility = Mobility::Repeatable) {
    for (StringRef name : llvm::split(names, ' '))
      table[(dialect + "." + name).str()] = {kind, mobility, control};
  };
  add("stablehlo",
      "abs add and atan2 bitcast_convert cbrt ceil clamp compare complex "
      "convert cosine count_leading_zeros divide exp2 exponential "
      "exponential_minus_one floor fma imag is_finite log log2 log_plus_one "
      "logistic maximum minimum multiply negate not or popcnt power real "
      "reduce_precision remainder round_nearest_afz round_nearest_even rsqrt "
      "select shift_left shift_right_arithmetic shift_right_logical sign sine "
      "sqrt subtract tan tanh uniform_dequantize uniform_quantize xor",
      OpKind::Elementwise);
  add("chlo",
      "acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf "
      "erf_inv erfc is_inf is_neg_inf is_pos_inf lgamma mulhi next_after "
      "polygamma sinh square tan zeta",
      OpKind::Elementwise);
  add("stablehlo",
      "batch_norm_inference broadcast broadcast_in_dim concatenate "
      "dynamic_broadcast_in_dim dynamic_gather dynamic_iota dynamic_pad "
      "dynamic_slice gather get_dimension_size iota pad partition_id "
      "real_dynamic_slice replica_id reverse slice torch_index_select "
      "transpose",
      OpKind::Rearrangement);
  add("chlo",
      "broadcast_add broadcast_and broadcast_atan2 broadcast_compare "
      "broadcast_complex broadcast_divide broadcast_maximum broadcast_minimum "
      "broadcast_multiply broadcast_next_after broadcast_or "
      "broadcast_polygamma broadcast_power broadcast_remainder "
      "broadcast_select broadcast_shift_left broadcast_shift_right_arithmetic "
      "broadcast_shift_right_logical broadcast_subtract broadcast_xor "
      "broadcast_zeta constant_like",
      OpKind::Rearrangement);
  add("stablehlo", "get_tuple_element reshape tuple", OpKind::View);
  add("sdy", "propagation_barrier reshard sharding_constraint", OpKind::View);
  add("stablehlo", "optimization_barrier", OpKind::Barrier, Control::None,
      Mobility::Once);
  for (StringRef dialect : {"stablehlo", "chlo", "sdy"})
    add(dialect, "constant", OpKind::Literal);
  add("stablehlo", "dynamic_update_slice", OpKind::FusionRoot);
  add("stablehlo", "map reduce reduce_window scatter select_and_scatter",
      OpKind::FusionRoot, Control::Parallel);
  add("stablehlo",
      "batch_norm_grad batch_norm_training cholesky convolution custom_call "
      "dot dot_general dynamic_conv dynamic_reshape einsum fft return "
      "rng_bit_generator set_dimension_size triangular_solve unary_einsum",
      OpKind::Kernel);
  add("chlo", "ragged_dot top_k", OpKind::Kernel);
  add("sdy", "return", OpKind::Kernel);
  add("stablehlo", "sort", OpKind::Kernel, Control::Parallel);
  add("chlo", "scan", OpKind::Kernel, Control::Parallel);
  add("stablehlo",
      "all_gather all_to_all collective_broadcast collective_permute",
      OpKind::Kernel, Control::None, Mobility::Effect);
  add("stablehlo", "all_reduce collective_reduce reduce_scatter",
      OpKind::Kernel, Control::Parallel, Mobility::Effect);
  add("stablehlo", "while", OpKind::Kernel, Control::Loop);
  add("stablehlo", "case if", OpKind::Kernel, Control::Branch);
  add("stablehlo", "composite", OpKind::Kernel, Control::Call);
  add("sdy", "manual_computation named_computation", OpKind::Kernel,
      Control::Call);
  return table;
}

static bool isToken(Type type) {
  if (auto tuple = dyn_cast<TupleType>(type))
    return llvm::any_of(tuple.getTypes(), isToken);
  return !isa<TensorType>(type);
}

/// Whether `op` scatters into narrow floats, and may round one of them after
/// each of several updates.
static bool accumulatesNarrowly(Operation *op) {
  if (isStableHLOOp(op, "scatter")) {
    auto unique = op->getAttrOfType<BoolAttr>("unique_indices");
    if (op->getNumResults() != 1 || (unique && unique.getValue()) ||
        countElements(op->getOperand(1)) <= 1)
      return false;
  } else if (!isStableHLOOp(op, "select_and_scatter") ||
             op->getAttr("window_dimensions") ==
                 op->getAttr("window_strides")) {
    return false;
  }
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  auto isExact = [](Operation &step) {
    return isStableHLOOp(&step, "maximum") || isStableHLOOp(&step, "minimum") ||
           isStableHLOOp(&step, "return");
  };
  return type && type.getWidth() < 32 &&
         !llvm::all_of(op->getRegions().back().getOps(), isExact);
}

namespace {
class StableHLOModel final : public OpModel {
public:
  OpTraits getTraits(Operation *op) const override {
    auto found = table.find(op->getName().getStringRef());
    if (found == table.end())
      return {OpKind::Kernel, Mobility::Effect,
              op->getNumRegions() ? Control::Opaque : Control::None};
    OpTraits traits = found->second;
    if (traits.kind == OpKind::Literal) {
      if (isa_and_nonnull<SplatElementsAttr>(op->getAttr("value")))
        traits.kind = OpKind::Splat;
    } else if (isStableHLOOp(op, "custom_call")) {
      traits.mobility = getCustomCallMobility(op);
      traits.control = getCallees(op).empty() ? Control::None : Control::Call;
      if (StringRef target = getCustomCallTarget(op);
          (target == kEnterTarget || target == kExitTarget) &&
          op->hasAttr(kEdgeAttrName))
        return {OpKind::View, Mobility::Repeatable};
    } else if (traits.mobility == Mobility::Effect && isMarkedPure(op)) {
      traits.mobility = Mobility::Repeatable;
    } else if (traits.kind == OpKind::View && op->use_empty() &&
               op->getName().getDialectNamespace() == "sdy") {
      // A constraint that nothing reads applies to its operand.
      return {};
    }
    if (traits.kind != OpKind::View && !isStableHLOOp(op, "return") &&
        (llvm::any_of(op->getOperandTypes(), isToken) ||
         llvm::any_of(op->getResultTypes(), isToken)))
      traits.mobility = Mobility::Effect;
    traits.mobility = applyKeep(op, traits.mobility);
    return applyDecisionMarks(op, traits);
  }

  Work getWork(Operation *op) const override {
    OpKind kind = getTraits(op).kind;
    if (kind == OpKind::Kernel)
      return getKernelWork(op);
    if (kind == OpKind::Elementwise)
      return {0, countElements(op->getResult(0))};
    if (kind == OpKind::FusionRoot && !getUpdatedOperand(op->getOpResult(0)))
      return {0, countElements(op->getOperand(0))};
    return {};
  }

  SmallVector<SymbolRefAttr> getCallees(Operation *op) const override {
    SmallVector<SymbolRefAttr> callees;
    if (isStableHLOOp(op, "composite")) {
      if (auto callee = op->getAttrOfType<SymbolRefAttr>("decomposition"))
        callees.push_back(callee);
    } else if (isStableHLOOp(op, "custom_call")) {
      if (auto list = op->getAttrOfType<ArrayAttr>("called_computations"))
        for (Attribute element : list)
          if (auto callee = dyn_cast<SymbolRefAttr>(element))
            callees.push_back(callee);
    }
    return callees;
  }

  std::optional<Carries> getCarries(Operation *op) const override {
    if (!isStableHLOOp(op, "while"))
      return std::nullopt;
    Block &body = op->getRegion(1).front();
    return Carries{op->getOpOperands(), &body, body.getArguments(),
                   body.back().getOperands()};
  }

  std::optional<uint64_t> getTripCount(Operation *op) const override {
    const LoopModel *model = LoopModel::get(op);
    std::optional<Counter> counter =
        model ? model->getCounter(op) : std::nullopt;
    return counter ? std::optional(counter->trips) : std::nullopt;
  }

  OpOperand *getUpdatedOperand(OpResult result) const override {
    Operation *op = result.getOwner();
    unsigned index = result.getResultNumber();
    if (isStableHLOOp(op, "dynamic_update_slice") ||
        isStableHLOOp(op, "scatter") || isStableHLOOp(op, "sort") ||
        isStableHLOOp(op, "all_reduce"))
      return &op->getOpOperand(index);
    if (isStableHLOOp(op, "custom_call"))
      return getAliasedOperand(result);
    return nullptr;
  }

  Value getOverwrittenOperand(Operation *op) const override {
    return getOverwrittenReserve(op);
  }

  Value getSelectedValue(OpResult result) const override {
    Operation *op = result.getOwner();
    if (!isStableHLOOp(op, "get_tuple_element"))
      return {};
    Operation *tuple = op->getOperand(0).getDefiningOp();
    auto index = op->getAttrOfType<IntegerAttr>("index");
    if (!tuple || !isStableHLOOp(tuple, "tuple") || !index ||
        index.getValue().uge(tuple->getNumOperands()))
      return {};
    Value element = tuple->getOperand(index.getValue().getZExtValue());
    return element.getType() == result.getType() ? element : Value();
  }

  Operation *getWait(Operation *op) const override {
    if (isStableHLOOp(op, "async_start"))
      for (Operation *user : op->getUsers())
        if (isStableHLOOp(user, "async_done") &&
            user->getBlock() == op->getBlock())
          return user;
    return nullptr;
  }

  bool readsThrough(OpOperand &operand, Operation *definition) const override {
    Operation *op = operand.getOwner();
    if (isStableHLOOp(op, "dot_general"))
      return isStableHLOOp(definition, "transpose");
    return isStableHLOOp(op, "convolution") &&
           (isStableHLOOp(definition, "transpose") ||
            isStableHLOOp(definition, "reverse"));
  }

  bool readsPart(Operation *op) const override {
    return isStableHLOOp(op, "slice") || isStableHLOOp(op, "dynamic_slice") ||
           isStableHLOOp(op, "gather") ||
           isStableHLOOp(op, "get_dimension_size");
  }

  bool hasReusableResults(Operation *op) const override {
    OpKind kind = getTraits(op).kind;
    return kind == OpKind::Elementwise || kind == OpKind::Rearrangement ||
           (isStableHLOOp(op, "dot_general") && !hasBatchDimensions(op));
  }

  double getWorkspace(Operation *op) const override {
    // XLA first finds each window's pick: a 32-bit index per dimension.
    if (!isStableHLOOp(op, "select_and_scatter"))
      return 0;
    Value source = op->getOperand(1);
    auto rank = cast<ShapedType>(source.getType()).getRank();
    return countElements(source) * 4 * static_cast<double>(rank);
  }

  int64_t getLibraryScratch(Operation *op) const override {
    // A sort notes where each element of a row came from.
    if (isStableHLOOp(op, "sort")) {
      auto dim = op->getAttrOfType<IntegerAttr>("dimension");
      double length = getExtent(op->getOperand(0), dim ? dim.getInt() : -1);
      return static_cast<int64_t>(
          std::min(8 * length, static_cast<double>(kMaxBytes)));
    }
    // The totals stay in `f32` until the last update.
    if (accumulatesNarrowly(op))
      return static_cast<int64_t>(std::min(4 * countElements(op->getResult(0)),
                                           static_cast<double>(kMaxBytes)));
    if (!isStableHLOOp(op, "convolution"))
      return 0;
    // The runtime cuts its tiles to fit, so this only trades memory for speed.
    int64_t bytes = getByteSize(op->getOperand(0).getType()) +
                    getByteSize(op->getResult(0).getType());
    return std::clamp<int64_t>(bytes / 8 / 1024, 1, 4096) * 1024;
  }

  Value getFillValue(Operation *op) const override {
    return isStableHLOOp(op, "select_and_scatter") ? op->getOperand(2)
                                                   : Value();
  }

  Operation *buildBarrier(OpBuilder &builder, Location loc,
                          ValueRange values) const override {
    return builder.create(OperationState(loc, "stablehlo.optimization_barrier",
                                         values, values.getTypes()));
  }

  Value buildFromScalar(OpBuilder &builder, Operation *op) const override {
    auto value = op->getAttrOfType<SplatElementsAttr>("value");
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    if (!isStableHLOOp(op, "constant") || !value || value.getType() != type ||
        type.getRank() == 0)
      return {};
    auto scalarType = RankedTensorType::get({}, type.getElementType());
    Value broadcast =
        buildFill(builder, op->getLoc(), value.resizeSplat(scalarType), type);
    for (NamedAttribute attribute : op->getAttrs())
      if (attribute.getName() != "value")
        broadcast.getDefiningOp()->setAttr(attribute.getName(),
                                           attribute.getValue());
    return broadcast;
  }

private:
  llvm::StringMap<OpTraits> table = makeTraitsTable();
};
} // namespace

const OpModel &ebb::getStableHLOModel() {
  static const StableHLOModel model;
  return model;
}

//===- CustomCalls.cpp - The custom call targets that we know -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/CustomCalls.h"

#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "Model/UserMarks.h"
#include "Support/JSON.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::ebb;

StringRef ebb::getCustomCallTarget(Operation *op) {
  if (!isStableHLOOp(op, "custom_call"))
    return {};
  auto target = op->getAttrOfType<StringAttr>("call_target_name");
  return target ? target.getValue() : StringRef();
}

bool ebb::isRnnForward(StringRef target) {
  return target == "cudnn_rnn" || target == "cudnn_rnn_ffi";
}

bool ebb::isRnnBackward(StringRef target) {
  return target == "cudnn_rnn_bwd" || target == "cudnn_rnn_bwd_ffi";
}

static bool isAttention(StringRef target) {
  return target.starts_with("__cudnn$fmha");
}

StringRef ebb::getRnnDescriptor(Operation *op) {
  for (StringRef name : {"mhlo.backend_config", "backend_config"}) {
    Attribute config = op->getAttr(name);
    if (auto fields = dyn_cast_or_null<DictionaryAttr>(config))
      config = fields.get("opaque");
    if (auto bytes = dyn_cast_or_null<StringAttr>(config))
      return bytes;
  }
  return {};
}

/// Whether JAX's RNN descriptor is there and has a dropout rate of zero. The
/// rate is a float that follows five 32-bit sizes.
static bool isRnnWithoutDropout(Operation *op) {
  constexpr size_t kRateOffset = 20;
  StringRef bytes = getRnnDescriptor(op);
  return bytes.size() >= kRateOffset + sizeof(float) &&
         llvm::support::endian::read32le(bytes.data() + kRateOffset) == 0;
}

static bool isAttentionWithoutDropout(Operation *op) {
  auto text = op->getAttrOfType<StringAttr>("backend_config");
  if (!text || getCustomCallTarget(op).contains("Dropout"))
    return false;
  std::optional<llvm::json::Value> config =
      llvm::expectedToOptional(parseJSON(text.getValue()));
  const llvm::json::Object *fields = config ? config->getAsObject() : nullptr;
  fields = fields ? fields->getObject("cudnn_fmha_backend_config") : nullptr;
  return fields && fields->getNumber("dropout_rate").value_or(0) == 0;
}

bool ebb::isKnownFunction(StringRef target) {
  static constexpr StringLiteral prefixes[] = {
      "lapack_", "blas_",           "cusolver_",  "cublas_",
      "cu_lu_",  "cu_threefry2x32", "hipsolver_", "hipblas_"};
  static constexpr StringLiteral names[] = {
      "ApproxTopK",      "Eigh",          "LayoutConstraint", "Qr",
      "Sharding",        "mhlo.erf",      "mhlo.tan",         "mhlo.topk",
      "cpu_digamma_ffi", "cpu_lgamma_ffi"};
  return llvm::is_contained(names, target) ||
         llvm::any_of(prefixes, [&](StringRef prefix) {
           return target.starts_with(prefix);
         });
}

bool ebb::isElementwiseCall(StringRef target) {
  return llvm::is_contained({"mhlo.erf", "mhlo.tan", "cu_threefry2x32_ffi",
                             "cpu_digamma_ffi", "cpu_lgamma_ffi"},
                            target);
}

int64_t ebb::countBatchDimensions(Operation *op) {
  auto fields = op->getAttrOfType<DictionaryAttr>("mhlo.frontend_attributes");
  auto text = fields ? fields.getAs<StringAttr>("num_batch_dims") : nullptr;
  unsigned count = 0;
  if (!text || !isKnownFunction(getCustomCallTarget(op)) ||
      text.getValue().getAsInteger(10, count))
    return 0;

  return std::min<int64_t>(count, getRank(op->getResult(0)));
}

Mobility ebb::getCustomCallMobility(Operation *op) {
  // Its effect only keeps XLA from moving or merging it.
  if (getCustomCallTarget(op) == kCopyTarget)
    return Mobility::Repeatable;
  auto effect = op->getAttrOfType<BoolAttr>("has_side_effect");
  if (effect && effect.getValue())
    return Mobility::Effect;
  StringRef target = getCustomCallTarget(op);
  bool repeatable = isKnownFunction(target) || isMarkedPure(op) ||
                    (isRnnForward(target) && isRnnWithoutDropout(op)) ||
                    (isAttention(target) && !target.contains("Backward") &&
                     isAttentionWithoutDropout(op));
  return repeatable ? Mobility::Repeatable : Mobility::Once;
}

/// The backward call takes dy, dh, dc, x, h0, c0, the weights, y, the reserve,
/// and more. The forward call takes x, h0, c0, the weights and the lengths.
static constexpr unsigned kBackwardWeights = 6, kBackwardReserve = 8;
static constexpr unsigned kForwardWeights = 3;

Value ebb::getOverwrittenReserve(Operation *op) {
  if (isRnnBackward(getCustomCallTarget(op)) &&
      op->getNumOperands() > kBackwardReserve)
    return op->getOperand(kBackwardReserve);
  return {};
}

double ebb::getCustomCallFlops(Operation *op) {
  StringRef target = getCustomCallTarget(op);
  if (isAttention(target) && op->getNumOperands() >= 2) {
    // Two products forward and five backward, on batch x time x heads x width.
    double product =
        2 * countElements(op->getOperand(0)) * getExtent(op->getOperand(1), 1);
    return product * (target.contains("Backward") ? 5 : 2);
  }
  bool backward = isRnnBackward(target);
  unsigned weights = backward ? kBackwardWeights : kForwardWeights;
  if ((!backward && !isRnnForward(target)) || op->getNumOperands() <= weights)
    return 0;
  Value sequence = op->getOperand(0);
  return (backward ? 4 : 2) * getExtent(sequence, 0) * getExtent(sequence, 1) *
         countElements(op->getOperand(weights));
}

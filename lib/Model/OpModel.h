//===- OpModel.h - What one op means for memory and work --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_OPMODEL_H
#define EBB_LIB_MODEL_OPMODEL_H

// Ops of StableHLO, CHLO and Shardy are known by name, since a host may link
// any implementation of them. All others are known through MLIR's interfaces.

#include "mlir/IR/Builders.h"
#include "mlir/IR/Operation.h"

#include <optional>

namespace mlir::ebb {

/// How an op relates to buffers.
enum class OpKind : uint8_t {
  /// A scalar, or one element repeated. Takes no memory unless a reader needs a
  /// buffer.
  Splat,
  /// Any other constant. It is resident.
  Literal,
  /// A shape without contents, which never takes memory.
  Placeholder,
  /// Its results are its operands' buffers.
  View,
  /// A view that its readers must follow, and that ends fusion.
  Barrier,
  /// Fusible, and each element depends on the same element of the operands.
  Elementwise,
  /// Fusible, and moves elements or reads only some.
  Rearrangement,
  /// Fuses its operands, but writes its results to memory.
  FusionRoot,
  /// Reads and writes buffers: a library call, a control op, an unknown op.
  Kernel,
};

/// What a plan may do with an op, from the most freedom to the least.
enum class Mobility : uint8_t {
  Repeatable,
  /// Has no effect, but a second run could decide otherwise than the first. So
  /// it runs once, unless all that reads it is run again with it.
  Decision,
  /// May move, but runs exactly once.
  Once,
  /// Runs exactly once, and in order with the other effects.
  Effect,
};

/// How an op runs its regions and callees.
enum class Control : uint8_t {
  None,
  /// Per element, as a reduction runs its body.
  Parallel,
  /// Each once.
  Call,
  /// One of them, once.
  Branch,
  /// In the order of the regions, any number of times.
  Loop,
  /// In a way that we do not know, so their contents are left alone.
  Opaque,
};

struct OpTraits {
  OpKind kind = OpKind::Kernel;
  /// The mobility of the op alone, whatever its regions and callees hold.
  Mobility mobility = Mobility::Effect;
  Control control = Control::None;
};

/// A loop whose carries keep their position and type from the start values
/// through the body to the results.
struct Carries {
  MutableArrayRef<OpOperand> starts;
  Block *body = nullptr;
  /// The body's arguments and its terminator's operands, one per result.
  ValueRange arguments, yielded;

  bool isInvariant(unsigned index) const {
    return arguments[index] == yielded[index];
  }
  /// Maps an argument of one of the loop's regions to its carry, if any.
  std::optional<unsigned> getIndex(BlockArgument argument) const {
    size_t first = argument.getOwner()->getNumArguments() - starts.size();
    if (argument.getArgNumber() < first)
      return std::nullopt;
    return argument.getArgNumber() - first;
  }
};

/// The work of an op's own arithmetic.
struct Work {
  /// The flops of matrix products and convolutions.
  double matrixFlops = 0;
  double otherFlops = 0;
};

/// The answers for one family of dialects. The defaults are the safe ones.
class OpModel {
public:
  /// Returns the model that knows `op`.
  static const OpModel &get(Operation *op);

  virtual OpTraits getTraits(Operation *op) const = 0;
  virtual Work getWork(Operation *op) const = 0;

  /// The functions that `op` runs.
  virtual SmallVector<SymbolRefAttr> getCallees(Operation *op) const = 0;
  virtual std::optional<Carries> getCarries(Operation *op) const = 0;
  /// How often a loop runs its body, if that is fixed.
  virtual std::optional<uint64_t> getTripCount(Operation *op) const = 0;

  /// The operand whose buffer `result` takes over if nothing reads it later,
  /// and copies otherwise. Not for loops, which have `getCarries`.
  virtual OpOperand *getUpdatedOperand(OpResult result) const = 0;
  /// An operand that `op` overwrites without saying so.
  virtual Value getOverwrittenOperand(Operation *op) const { return {}; }
  /// The earlier value that a view's `result` is identical to, such as the
  /// element that `get_tuple_element` takes from a `tuple`.
  virtual Value getSelectedValue(OpResult result) const { return {}; }
  /// The op that waits for the work that `op` starts asynchronously.
  virtual Operation *getWait(Operation *op) const { return nullptr; }

  /// Whether the kernel that owns `operand` can read the operand of its
  /// defining op instead, as a matrix product reads through a transpose.
  virtual bool readsThrough(OpOperand &operand, Operation *definition) const {
    return false;
  }
  /// Whether `op` reads no more elements than it has results.
  virtual bool readsPart(Operation *op) const { return false; }

  /// Whether a later op can write over a result of `op`. XLA does not reuse a
  /// result that is in a tuple (library calls), has another layout (batched
  /// products), or is itself an update in place. Nor does it reuse a
  /// reduction's, since it may fuse the reduction into the reader.
  virtual bool hasReusableResults(Operation *op) const { return true; }
  /// The scratch memory of `op` itself, in bytes.
  virtual double getWorkspace(Operation *op) const { return 0; }
  /// The scratch memory of `op` when ebb's own runtime runs it.
  virtual int64_t getLibraryScratch(Operation *op) const { return 0; }
  /// A scalar that `op` fills its result with before it updates that.
  virtual Value getFillValue(Operation *op) const { return {}; }

  /// Builds an op whose results are `values`, and that no optimizer looks
  /// through.
  virtual Operation *buildBarrier(OpBuilder &builder, Location loc,
                                  ValueRange values) const = 0;
  /// Builds the splat `op` anew from a scalar, which a barrier can then hide.
  /// Returns null if the dialect has no use for that.
  virtual Value buildFromScalar(OpBuilder &builder, Operation *op) const {
    return {};
  }

protected:
  ~OpModel() = default;
};

/// The model of StableHLO, CHLO and Shardy.
const OpModel &getStableHLOModel();
/// The model of `func`, `linalg`, `tensor`, `scf` and any other dialect that
/// implements MLIR's interfaces. Nothing is fused: each op is a kernel.
const OpModel &getUpstreamModel();

inline OpTraits getTraits(Operation *op) {
  return OpModel::get(op).getTraits(op);
}

/// Whether `root`, or any op within it, `matches`.
bool containsOp(Operation *root, function_ref<bool(Operation *)> matches);

/// Whether `op` can be erased if it is unused, and run again with its readers.
/// A call never counts, since this does not look into functions.
bool isDisposable(Operation *op);

/// Builds barriers in the dialect that the rest of a module is in.
class BarrierBuilder {
public:
  explicit BarrierBuilder(Operation *module);
  Operation *build(OpBuilder &builder, Location loc, ValueRange values) const;

private:
  bool usesStableHLO;
};

/// Returns the earlier value that `value` is, with the same type, or null: a
/// barrier's operand, a tuple's element, or a carry that a loop never changes.
Value getForwardedValue(Value value);

/// Follows `getForwardedValue` to its end.
Value stripForwarding(Value value);

/// Returns the operand that `result` updates in place, or the start value of a
/// loop's carry, or null.
OpOperand *getInPlaceOperand(OpResult result);

/// Returns the operands of `op` and the values that its regions capture, each
/// once.
SmallVector<Value> getReadValues(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_OPMODEL_H

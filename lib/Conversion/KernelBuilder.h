//===- KernelBuilder.h - Builds the loops of a kernel -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_KERNELBUILDER_H
#define EBB_LIB_CONVERSION_KERNELBUILDER_H

#include "Analysis/BufferAssignment.h"

#include "Model/Sizes.h"
#include "mlir/IR/Builders.h"

#include <map>

namespace mlir::ebb {

/// The position of an element: an `i64` for each dimension.
using Index = SmallVector<Value, 6>;
using Shape = ArrayRef<int64_t>;
using Scalars = SmallVector<Value, 2>;

Type getElementType(Value value);
/// Returns the type that a scalar has in a register, which has no sign.
Type dropSign(Type type);
/// Likewise for an element of `value`.
Type getScalarType(Value value);
int64_t getNumElements(Shape shape);
/// Returns how many elements apart the neighbours along each dimension lie.
SmallVector<int64_t> getStrides(Shape shape);

/// Builds `scf`, `arith` and `llvm` ops that compute the tensors of the source
/// module, element by element. "Source" values are of that module; all others
/// are built here.
///
/// Equal index arithmetic and equal reads are built once, so that a fused
/// expression takes as many ops as it has distinct elements. After an error the
/// builder goes on with zeros, so that only the caller has to ask `hasFailed`.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  /// The threads of a kernel on a GPU.
  class Grid {
  public:
    static constexpr unsigned kSlotsPerThread = 4;

    /// Asks for at least `count` threads, and returns the number of this one.
    virtual Value getThread(KernelBuilder &b, int64_t count) = 0;
    /// Returns a pointer to 8 bytes that the threads of a block share.
    virtual Value getSlot(KernelBuilder &b, Value slot) = 0;
    virtual void synchronizeBlock(KernelBuilder &b) = 0;

  protected:
    ~Grid() = default;
  };

  /// Gives the generated code its addresses, scalars and range of work.
  class Environment {
  public:
    virtual Value getAddress(PlaceId place) = 0;
    /// Returns the value of `source`, which is not a tensor.
    virtual Value getScalar(Value source) = 0;
    /// Declares that the work is `count` independent items of about `cost`
    /// operations each, and returns the range of them to do.
    virtual std::pair<Value, Value> getItems(int64_t count, double cost) = 0;
    /// Returns null on the CPU. On a GPU the grid replaces `getItems`.
    virtual Grid *getGrid() { return nullptr; }
    /// Returns where this code can read the `bytes` at a place's `pointer`.
    virtual Value getReadable(KernelBuilder &b, Value pointer, int64_t bytes) {
      return pointer;
    }

  protected:
    ~Environment() = default;
  };

  KernelBuilder(Location loc, const OpBuilder &builder,
                const PeakMemory &memory, Environment &environment);

  const BufferAssignment &getAssignment() const;
  /// Returns the scratch that the model gives to `op`, which must have some.
  Value getScratch(Operation *op);
  Value getAddress(PlaceId place) { return environment.getAddress(place); }
  Grid *getGrid() const { return environment.getGrid(); }

  /// Reports that `op` cannot be run, unless an error came before. Returns a
  /// stand-in for an element of its first result.
  Value refuse(Operation *op, const Twine &reason = "is not supported");
  bool hasFailed() const { return failed; }

  //===--------------------------------------------------------------------===//
  // Arithmetic
  //===--------------------------------------------------------------------===//

  /// Returns `value` as a number of any scalar type.
  Value getNumber(Type type, double value);
  Value getInteger(Type type, const APInt &value);
  Value getIndex(int64_t value);

  Value add(Value lhs, Value rhs);
  Value add(Value lhs, int64_t rhs);
  Value multiply(Value lhs, int64_t rhs);
  /// `divide` and `remainder` need a `lhs` that is not negative.
  Value divide(Value lhs, int64_t rhs);
  Value remainder(Value lhs, int64_t rhs);
  /// Returns the nearest number from 0 to `most`.
  Value clamp(Value value, int64_t most);
  /// Returns whether `0 <= value < limit`, and `condition` if that is given.
  Value isWithin(Value value, int64_t limit, Value condition = {});
  /// Converts an integer of the source type `type` to `i64`, and saturates.
  Value toIndex(Value scalar, Type type);

  /// Returns the position in `to` of the element that is at `index` in `from`.
  Index reshape(const Index &index, Shape from, Shape to);

  //===--------------------------------------------------------------------===//
  // Elements
  //===--------------------------------------------------------------------===//

  /// Returns an element of `source`, from memory or by the ops fused into it.
  Value read(Value source, const Index &index = {});
  /// Reads an integer as an index.
  Value readIndex(Value source, const Index &index = {});
  /// Computes an element of the result of `op` from its operands.
  Value compute(Operation *op, const Index &index);
  /// Returns the one function that `op` calls, or null if it is no such call.
  Block *getCallee(Operation *op) const;
  /// Inlines a block on scalars. `position` is that of the op that runs it.
  Scalars apply(Block &body, ValueRange arguments, const Index &position = {});

  /// Access `place` as an array of the type of `source`.
  Value load(PlaceId place, Value source, const Index &index);
  void store(Value scalar, PlaceId place, Value source, const Index &index);
  /// Likewise for the place of `source` itself.
  Value load(Value source, const Index &index);
  void store(Value scalar, Value source, const Index &index);

  //===--------------------------------------------------------------------===//
  // Control
  //===--------------------------------------------------------------------===//

  Scalars buildIf(Value condition, function_ref<Scalars()> buildThen,
                  function_ref<Scalars()> buildElse);
  void buildWhen(Value condition, function_ref<void()> buildThen);
  Scalars buildLoop(Value begin, Value end, ValueRange starts,
                    function_ref<Scalars(Value, ValueRange)> buildBody);
  /// Visits each position of `shape` in order, and carries values along.
  Scalars fold(Shape shape, ValueRange starts,
               function_ref<Scalars(const Index &, ValueRange)> buildBody);
  void forEach(Shape shape, function_ref<void(const Index &)> buildBody);

  /// Builds a loop over one piece of a row, whose body also gets the offset
  /// within that piece. It can be called several times.
  using RowBody = function_ref<void(const Index &, Value offset)>;
  using RowLoop = function_ref<void(RowBody)>;
  /// Split `shape` into the kernel's parallel items. A kernel has only one set
  /// of items, so one such loop must hold all its work. `cost` is the work per
  /// position, in reads.
  void forEachRowInParallel(Shape shape, double cost, int64_t longestPiece,
                            function_ref<void(RowLoop)> buildRow);
  void forEachInParallel(Shape shape, double cost,
                         function_ref<void(const Index &)> buildBody);

  /// Builds a loop over the positions of a shape that lie in one slice.
  using SliceLoop =
      function_ref<void(Shape, function_ref<void(const Index &)>)>;
  /// For work that must run in order, except that positions which differ in
  /// `dims` are independent. A grid gives each thread one slice across those;
  /// the CPU has a single slice.
  void forEachSlice(Shape shape, Shape dims,
                    function_ref<void(SliceLoop)> buildSlice);

private:
  using Key = SmallVector<const void *, 4>;

  /// On destruction, restores the insertion point and drops the values cached
  /// since construction, which do not dominate the code that follows.
  class Scope {
  public:
    explicit Scope(KernelBuilder &builder)
        : builder(builder), guard(builder), size(builder.history.size()) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    KernelBuilder &builder;
    InsertionGuard guard;
    size_t size;
  };

  /// Gives each position of `shape`, which is not empty, to a thread of the
  /// grid.
  void forEachThread(Shape shape, function_ref<void(const Index &)> buildBody);
  Value remember(const Key &key, function_ref<Value()> build);
  template <typename Op>
  Value buildOnce(Value lhs, Value rhs);
  Value getPointer(PlaceId place, Value source, const Index &index, Type type);
  Value readAnew(Value source, const Index &index);
  Scalars applyOp(Operation *op, const Index &position);

  const PeakMemory &memory;
  Environment &environment;
  std::map<Key, Value> known;
  std::vector<std::map<Key, Value>::iterator> history;
  unsigned depth = 0;
  bool failed = false;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_KERNELBUILDER_H

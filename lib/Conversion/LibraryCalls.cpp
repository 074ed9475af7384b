//===- LibraryCalls.cpp - Which ops the runtime computes ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/LibraryCalls.h"

#include "Analysis/Describe.h"
#include "Conversion/Emitters.h"
#include "Conversion/Float8.h"
#include "Conversion/Geometry.h"
#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

/// With fewer multiplications, a call takes longer than plain loops do.
static constexpr double kLeastProducts = 1024;

/// Returns the size of the one element type of `op` if BLAS has it, or else 0.
static int64_t getBlasElementBytes(Operation *op) {
  Type type = getElementType(op->getResult(0));
  bool isUniform = llvm::all_of(op->getOperands(), [&](Value operand) {
    return getElementType(operand) == type &&
           getNumElements(getShape(operand)) > 0;
  });
  return isUniform && (type.isF32() || type.isF64())
             ? type.getIntOrFloatBitWidth() / 8
             : 0;
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

namespace {
/// A tensor in memory, in any order of its dimensions.
struct Strided {
  PlaceId place;
  SmallVector<int64_t> strides;
};
using Loops = SmallVector<EbbLoop>;
} // namespace

static std::optional<Strided> findStrided(Value value,
                                          const BufferAssignment &assignment) {
  SmallVector<int64_t> dims = getOtherDims(getShape(value).size(), {});
  std::optional<PlaceId> place;
  while (!(place = assignment.findPlace(value))) {
    Operation *op = stripForwarding(value).getDefiningOp();
    if (!op || !isStableHLOOp(op, "transpose"))
      return std::nullopt;
    dims = pick(getDims(op, "permutation"), dims);
    value = op->getOperand(0);
  }
  return Strided{*place, pick(getStrides(getShape(value)), dims)};
}

static Loops getDotLoops(Operation *op, Shape lhs, Shape rhs) {
  DotDims dims(op);
  Loops loops;
  for (auto [left, right] : llvm::zip_equal(dims.batch[0], dims.batch[1]))
    loops.push_back({0, lhs[left], rhs[right], 0});
  for (int64_t dim : dims.kept[0])
    loops.push_back({0, lhs[dim], 0, 0});
  for (int64_t dim : dims.kept[1])
    loops.push_back({0, 0, rhs[dim], 0});
  Shape shape = getShape(op->getResult(0));
  for (auto [loop, extent, stride] :
       llvm::zip_equal(loops, shape, getStrides(shape))) {
    loop.extent = extent;
    loop.result = stride;
  }
  for (auto [left, right] :
       llvm::zip_equal(dims.contracted[0], dims.contracted[1]))
    loops.push_back(
        {getShape(op->getOperand(0))[left], lhs[left], rhs[right], 0});
  return loops;
}

/// Adds `stride` times the factor of each loop in `expr` to that loop's
/// `field`. Fails unless `expr` is a sum of positive multiples of loops.
static bool addStrides(AffineExpr expr, int64_t stride, Loops &loops,
                       int64_t EbbLoop::*field) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
    loops[dim.getPosition()].*field += stride;
    return true;
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (binary && expr.getKind() == AffineExprKind::Add)
    return addStrides(binary.getLHS(), stride, loops, field) &&
           addStrides(binary.getRHS(), stride, loops, field);
  auto factor = binary && expr.getKind() == AffineExprKind::Mul
                    ? dyn_cast<AffineConstantExpr>(binary.getRHS())
                    : nullptr;
  return factor && factor.getValue() > 0 &&
         !llvm::MulOverflow(stride, factor.getValue(), stride) &&
         addStrides(binary.getLHS(), stride, loops, field);
}

/// Returns the loops of a product or a convolution, or none for any other op.
static Loops getStructuredLoops(linalg::LinalgOp op, Shape lhs, Shape rhs) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getBlock()->getOperations().size() != 3 ||
      !maps.back().isProjectedPermutation() ||
      !linalg::detail::isContractionBody(
          *op.getBlock(), [](Operation *product, Operation *sum) {
            return isa<arith::MulFOp>(product) && isa<arith::AddFOp>(sum);
          }))
    return {};
  Loops loops;
  for (int64_t extent : op.getStaticLoopRanges())
    loops.push_back({extent, 0, 0, 0});
  SmallVector<int64_t> result = getStrides(getShape(op->getResult(0)));
  for (auto [map, strides, field] : {std::tuple(maps[0], lhs, &EbbLoop::lhs),
                                     {maps[1], rhs, &EbbLoop::rhs},
                                     {maps[2], result, &EbbLoop::result}})
    for (auto [expr, stride] : llvm::zip_equal(map.getResults(), strides))
      if (!addStrides(expr, stride, loops, field))
        return {};
  return loops;
}

/// Joins the loops that walk through all three arrays as one loop would.
static Loops mergeLoops(Loops loops) {
  for (size_t outer = 0; outer < loops.size();) {
    auto *inner = llvm::find_if(loops, [&](const EbbLoop &loop) {
      return &loop != &loops[outer] &&
             loops[outer].lhs == loop.lhs * loop.extent &&
             loops[outer].rhs == loop.rhs * loop.extent &&
             loops[outer].result == loop.result * loop.extent;
    });
    if (inner == loops.end()) {
      ++outer;
      continue;
    }
    inner->extent *= loops[outer].extent;
    loops.erase(loops.begin() + outer);
    outer = 0;
  }
  return loops;
}

/// Describes a matrix to BLAS, which needs its rows or its columns dense.
static std::optional<EbbMatrix> getMatrix(const EbbLoop &rows,
                                          const EbbLoop &columns,
                                          int64_t EbbLoop::*stride) {
  for (bool isTransposed : {false, true}) {
    const EbbLoop &major = isTransposed ? columns : rows;
    const EbbLoop &minor = isTransposed ? rows : columns;
    int64_t leading = major.extent == 1 ? minor.extent : major.*stride;
    if ((minor.extent == 1 || minor.*stride == 1) && leading >= minor.extent &&
        std::max(leading, major.extent) <= INT32_MAX)
      return EbbMatrix{isTransposed, leading};
  }
  return std::nullopt;
}

/// Picks the three loops that give the largest call that BLAS can make, if it
/// is larger than `best`.
static void pickLoops(Loops loops, std::optional<EbbMatrixProduct> &best) {
  auto getSize = [](const EbbMatrixProduct &product) {
    return static_cast<double>(product.m.extent * product.n.extent) *
           static_cast<double>(product.k.extent);
  };
  // A loop of one trip stands in for a missing m, n or k.
  loops.push_back({1, 0, 0, 0});
  auto getCandidates = [&](int64_t EbbLoop::*unmoved) {
    return llvm::make_filter_range(
        loops, [=](const EbbLoop &loop) { return loop.*unmoved == 0; });
  };
  auto consider = [&](const EbbLoop &m, const EbbLoop &n, const EbbLoop &k) {
    auto lhs = getMatrix(m, k, &EbbLoop::lhs);
    auto rhs = getMatrix(k, n, &EbbLoop::rhs);
    auto result = getMatrix(m, n, &EbbLoop::result);
    if (!lhs || !rhs || !result || result->isTransposed)
      return;
    EbbMatrixProduct product = {0,       0, m, n,  k,  *lhs,       *rhs,
                                *result, 0, 0, {}, {}, EbbNoHalves};
    for (const EbbLoop &loop : llvm::drop_end(loops)) {
      if (&loop == &m || &loop == &n || &loop == &k)
        continue;
      if (loop.result == 0)
        product.sums[product.numSums++] = loop;
      else
        product.batches[product.numBatches++] = loop;
    }
    if (!best || getSize(product) > getSize(*best))
      best = product;
  };
  for (const EbbLoop &m : getCandidates(&EbbLoop::rhs))
    for (const EbbLoop &n : getCandidates(&EbbLoop::lhs))
      for (const EbbLoop &k : getCandidates(&EbbLoop::result))
        consider(m, n, k);
}

/// Returns the 16-bit type of the operands, if cuBLAS has such a product.
static EbbHalves getHalves(Operation *op) {
  Type type = getElementType(op->getOperand(0));
  Type result = getElementType(op->getResult(0));
  if (!isStableHLO(op) || getElementType(op->getOperand(1)) != type ||
      (result != type && !result.isF32()))
    return EbbNoHalves;
  if (type.isF16())
    return EbbFloat16;
  return type.isBF16() ? EbbBFloat16 : EbbNoHalves;
}

static std::optional<LibraryCall>
findMatrixProduct(Operation *op, const BufferAssignment &assignment,
                  bool isForCuda) {
  // Smaller calls than this are not worth it even if there are many.
  constexpr int64_t kLeastPerCall = 64;
  EbbHalves halves = isForCuda ? getHalves(op) : EbbNoHalves;
  int64_t elementBytes =
      halves == EbbNoHalves
          ? getBlasElementBytes(op)
          : getElementType(op->getResult(0)).getIntOrFloatBitWidth() / 8;
  std::optional<Strided> lhs = findStrided(op->getOperand(0), assignment);
  std::optional<Strided> rhs = findStrided(op->getOperand(1), assignment);
  if (!elementBytes || !lhs || !rhs)
    return std::nullopt;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  Loops loops = structured
                    ? getStructuredLoops(structured, lhs->strides, rhs->strides)
                    : getDotLoops(op, lhs->strides, rhs->strides);
  llvm::erase_if(loops, [](const EbbLoop &loop) { return loop.extent == 1; });
  double products = 1;
  for (const EbbLoop &loop : loops)
    products *= static_cast<double>(loop.extent);
  if (products < kLeastProducts || loops.size() > EbbMaxLoops)
    return std::nullopt;

  // Only the right operand's loop can be the result's dense one.
  if (llvm::any_of(loops, [](const EbbLoop &loop) {
        return loop.result == 1 && loop.rhs == 0;
      })) {
    std::swap(lhs, rhs);
    for (EbbLoop &loop : loops)
      std::swap(loop.lhs, loop.rhs);
  }
  // The windows of a convolution overlap once their loops are joined.
  std::optional<EbbMatrixProduct> product;
  pickLoops(mergeLoops(loops), product);
  pickLoops(loops, product);
  if (!product ||
      product->m.extent * product->n.extent < kLeastPerCall / product->k.extent)
    return std::nullopt;
  // For two vectors a kernel is as fast as OpenBLAS, and sums more exactly.
  if (!isForCuda && product->m.extent * product->n.extent == 1)
    return std::nullopt;
  // A sum over several calls would be rounded after each.
  if (elementBytes == 2 && product->numSums > 0)
    return std::nullopt;
  product->elementBytes = elementBytes;
  product->halves = halves;
  product->accumulates = structured != nullptr;
  return LibraryCall{
      "ebbMatrixProduct",
      getBytes(*product),
      {lhs->place, rhs->place, *assignment.getOwnPlace(op->getResult(0))},
      {}};
}

//===----------------------------------------------------------------------===//
// Others
//===----------------------------------------------------------------------===//

static std::optional<LibraryCall>
findConvolution(const Instruction &instruction,
                const BufferAssignment &assignment) {
  Operation *op = instruction.root;
  std::optional<EbbConvolution> conv = getConvolution(op);
  std::optional<PlaceId> input = assignment.findPlace(op->getOperand(0));
  std::optional<PlaceId> filter = assignment.findPlace(op->getOperand(1));
  if (!conv || !input || !filter || !getBlasElementBytes(op) ||
      instruction.matrixFlops < 2 * kLeastProducts)
    return std::nullopt;
  conv->elementBytes = getBlasElementBytes(op);
  conv->scratchBytes = instruction.workspace;
  return LibraryCall{"ebbConvolution",
                     getBytes(*conv),
                     {*input, *filter,
                      *assignment.getOwnPlace(op->getResult(0)),
                      *assignment.getLaunch(op).workspace},
                     {}};
}

static std::optional<LibraryCall>
findCheck(Operation *op, const BufferAssignment &assignment) {
  StringRef target = getCustomCallTarget(op);
  auto expectation = llvm::StringSwitch<std::optional<EbbExpectation>>(target)
                         .Case("check.expect_eq", EbbExpectEqual)
                         .Case("check.expect_close", EbbExpectClose)
                         .Case("check.expect_almost_eq", EbbExpectAlmostEqual)
                         .Default(std::nullopt);
  if (!expectation || op->getNumOperands() != 2 || op->getNumResults() != 0 ||
      !llvm::all_equal(op->getOperandTypes()) ||
      !isa<TensorType>(op->getOperand(0).getType()) ||
      isFloat8(getElementType(op->getOperand(0))))
    return std::nullopt;
  Type type = getElementType(op->getOperand(0));
  if (auto complex = dyn_cast<ComplexType>(type))
    type = complex.getElementType();
  EbbCheck check = {*expectation, 0, 0, 0};
  check.elementBytes = getByteSize(RankedTensorType::get({}, type));
  check.numElements =
      getByteSize(op->getOperand(0).getType()) / check.elementBytes;
  if (auto real = dyn_cast<FloatType>(type))
    check.mantissaBits = real.getFPMantissaWidth() - 1;
  const Launch &launch = assignment.getLaunch(op);
  std::string line = getSourceLine(op->getLoc());
  return LibraryCall{"ebbCheck",
                     getBytes(check),
                     {*launch.operands[0], *launch.operands[1]},
                     (target + (line.empty() ? "" : " at ") + line).str()};
}

std::optional<LibraryCall>
ebb::findLibraryCall(const Instruction &instruction,
                     const BufferAssignment &assignment, bool isForCuda) {
  Operation *op = instruction.root;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (isStableHLOOp(op, "dot_general") ||
      (structured && structured.getNumDpsInputs() == 2 &&
       op->getNumResults() == 1))
    return findMatrixProduct(op, assignment, isForCuda);
  if (isStableHLOOp(op, "convolution"))
    return findConvolution(instruction, assignment);
  return findCheck(op, assignment);
}

//===- Geometry.cpp - How StableHLO's ops index their operands ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Geometry.h"

#include "Conversion/Emitters.h"
#include "Model/StableHLOModel.h"
#include "Support/AttributeText.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

Shape ebb::getDims(Operation *op, StringRef name) {
  auto array = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return array ? array.asArrayRef() : Shape();
}

int64_t ebb::getInt(Operation *op, StringRef name) {
  return op->getAttrOfType<IntegerAttr>(name).getInt();
}

//===----------------------------------------------------------------------===//
// Gather and scatter
//===----------------------------------------------------------------------===//

std::optional<IndexedWindows> IndexedWindows::get(KernelBuilder &b,
                                                  Operation *op) {
  bool isGather = isStableHLOOp(op, "gather");
  Attribute numbers =
      op->getAttr(isGather ? "dimension_numbers" : "scatter_dimension_numbers");
  auto getField = [&](StringRef ofGather, StringRef ofScatter) {
    return ebb::getField(numbers, isGather ? ofGather : ofScatter);
  };
  auto refuse = [&] {
    b.refuse(op, "has dimension numbers that do not match its types");
    return std::nullopt;
  };
  IndexedWindows result;
  result.indices = op->getOperand(op->getNumResults());
  Shape operand = getShape(op->getOperand(0));
  Shape indices = getShape(result.indices);
  Shape positions =
      getShape(isGather ? Value(op->getResult(0)) : op->getOperands().back());

  auto vectorDim = ebb::getField(numbers, "index_vector_dim");
  auto operandBatch = getField("operand_batching_dims", "input_batching_dims");
  auto indicesBatch =
      getField("start_indices_batching_dims", "scatter_indices_batching_dims");
  result.vectorDim = vectorDim.empty() ? 0 : vectorDim.front();
  result.windowDims = getField("offset_dims", "update_window_dims");
  result.indexedDims =
      getField("start_index_map", "scatter_dims_to_operand_dims");
  result.batchDims = getOtherDims(positions.size(), result.windowDims);
  result.spannedDims = getOtherDims(
      operand.size(), getField("collapsed_slice_dims", "inserted_window_dims"),
      operandBatch);
  SmallVector<int64_t> indicesDims =
      getOtherDims(indices.size(), static_cast<int64_t>(result.vectorDim));
  int64_t vectorSize =
      result.vectorDim < indices.size() ? indices[result.vectorDim] : 1;
  if (!isa<IntegerType>(getElementType(result.indices)) ||
      result.spannedDims.size() != result.windowDims.size() ||
      operandBatch.size() != indicesBatch.size() ||
      static_cast<int64_t>(result.indexedDims.size()) != vectorSize ||
      pick(positions, result.batchDims) != pick(indices, indicesDims))
    return refuse();

  for (auto [dim, indicesDim] : llvm::zip_equal(operandBatch, indicesBatch)) {
    auto *found = llvm::find(indicesDims, indicesDim);
    if (found == indicesDims.end() || operand[dim] != indices[indicesDim] ||
        llvm::is_contained(result.indexedDims, dim))
      return refuse();
    result.sharedDims.emplace_back(
        dim, result.batchDims[found - indicesDims.begin()]);
  }
  for (int64_t extent : operand)
    result.lastStarts.push_back(extent - 1);
  for (auto [dim, windowDim] :
       llvm::zip_equal(result.spannedDims, result.windowDims)) {
    result.lastStarts[dim] = operand[dim] - positions[windowDim];
    if (result.lastStarts[dim] < 0)
      return refuse();
  }
  return result;
}

SmallVector<int64_t> IndexedWindows::getSeparateDims() const {
  SmallVector<int64_t> dims(llvm::make_second_range(sharedDims));
  for (auto [dim, windowDim] : llvm::zip_equal(spannedDims, windowDims))
    if (!llvm::is_contained(indexedDims, dim))
      dims.push_back(windowDim);
  llvm::sort(dims);
  return dims;
}

Index IndexedWindows::readStarts(KernelBuilder &b,
                                 const Index &position) const {
  Index starts;
  for (int64_t component : llvm::seq<int64_t>(indexedDims.size())) {
    Index index = pick(position, batchDims);
    if (vectorDim < getShape(indices).size())
      index.insert(index.begin() + vectorDim, b.getIndex(component));
    starts.push_back(b.readIndex(indices, index));
  }
  return starts;
}

Index IndexedWindows::addOffsets(KernelBuilder &b, const Index &position,
                                 const Index &starts) const {
  Index index(lastStarts.size(), b.getIndex(0));
  assignAt(index, indexedDims, starts);
  for (auto [dim, positionDim] : sharedDims)
    index[dim] = position[positionDim];
  for (auto [dim, windowDim] : llvm::zip_equal(spannedDims, windowDims))
    index[dim] = b.add(index[dim], position[windowDim]);
  return index;
}

Index IndexedWindows::locateClamped(KernelBuilder &b,
                                    const Index &position) const {
  Index starts = readStarts(b, position);
  for (auto [dim, start] : llvm::zip_equal(indexedDims, starts))
    start = b.clamp(start, lastStarts[dim]);
  return addOffsets(b, position, starts);
}

std::pair<Index, Value> IndexedWindows::locate(KernelBuilder &b,
                                               const Index &position) const {
  Index starts = readStarts(b, position);
  Value isInside = b.getNumber(b.getI1Type(), 1);
  for (auto [dim, start] : llvm::zip_equal(indexedDims, starts))
    isInside = b.isWithin(start, lastStarts[dim] + 1, isInside);
  return {addOffsets(b, position, starts), isInside};
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// Sets the stride, padding and dilations of `window`, whose extents are given,
/// from the attributes of `op`. Returns whether they imply its result extent.
static bool completeWindow(Operation *op, size_t dim, EbbWindow &window,
                           StringRef inputDilations, StringRef tapDilations) {
  // Far beyond any real window, and keeps what follows within 64 bits.
  constexpr int64_t kMost = int64_t(1) << 30;
  auto getFactor = [&](StringRef name) {
    Shape factors = getDims(op, name);
    return dim < factors.size() ? factors[dim] : 1;
  };
  window.stride = getFactor("window_strides");
  window.inputDilation = getFactor(inputDilations);
  window.tapDilation = getFactor(tapDilations);
  int64_t behind = 0;
  if (auto padding = op->getAttrOfType<DenseIntElementsAttr>("padding");
      padding && 2 * dim + 1 < static_cast<size_t>(padding.size())) {
    window.padding = padding.getValues<APInt>()[2 * dim].getSExtValue();
    behind = padding.getValues<APInt>()[2 * dim + 1].getSExtValue();
  }
  if (auto reversal = op->getAttrOfType<DenseBoolArrayAttr>("window_reversal"))
    window.isReversed = dim < reversal.asArrayRef().size() && reversal[dim];
  for (int64_t factor :
       {window.stride, window.inputDilation, window.tapDilation})
    if (factor < 1 || factor > kMost)
      return false;
  for (int64_t number :
       {window.padding, behind, window.inputExtent, window.tapExtent})
    if (number < -kMost || number > 4 * kMost)
      return false;

  auto dilate = [](int64_t extent, int64_t factor) {
    return extent == 0 ? 0 : (extent - 1) * factor + 1;
  };
  int64_t padded = dilate(window.inputExtent, window.inputDilation) +
                   window.padding + behind;
  int64_t span = dilate(window.tapExtent, window.tapDilation);
  return window.tapExtent >= 0 &&
         window.resultExtent == (padded <= 0 || span > padded
                                     ? 0
                                     : (padded - span) / window.stride + 1);
}

std::optional<Windows> ebb::getPoolingWindows(KernelBuilder &b, Operation *op,
                                              Value steps) {
  Shape input = getShape(op->getOperand(0)), result = getShape(steps);
  Shape taps = getDims(op, "window_dimensions");
  Windows windows(input.size());
  bool matches = result.size() == input.size();
  for (size_t dim = 0; matches && dim < windows.size(); ++dim) {
    EbbWindow &window = windows[dim];
    window.inputExtent = input[dim];
    window.tapExtent = dim < taps.size() ? taps[dim] : 1;
    window.resultExtent = result[dim];
    matches =
        completeWindow(op, dim, window, "base_dilations", "window_dilations");
  }
  if (matches)
    return windows;
  b.refuse(op, "has a window that does not match its types");
  return std::nullopt;
}

std::optional<EbbConvolution> ebb::getConvolution(Operation *op) {
  struct Dimension {
    int64_t extent = 0, step = 0;
  };
  // For the input, the filter and the result, each dimension by its letter or
  // its number in "[b, 0, f]x[0, i, o]->[b, 0, f]".
  llvm::StringMap<Dimension> dims[3];
  Value values[] = {op->getOperand(0), op->getOperand(1), op->getResult(0)};
  auto layouts = getConvLayouts(op->getAttr("dimension_numbers"));
  for (auto [byRole, value, roles] : llvm::zip_equal(dims, values, layouts))
    for (auto [role, extent, step] :
         llvm::zip(roles, getShape(value), getStrides(getShape(value))))
      byRole[role] = {extent, step};
  auto &[input, filter, result] = dims;
  size_t rank = getShape(values[0]).size();
  if (rank - 2 > EbbMaxLoops || input.size() != rank || filter.size() != rank ||
      result.size() != rank)
    return std::nullopt;

  int64_t featureGroups = getInt(op, "feature_group_count");
  int64_t batchGroups = getInt(op, "batch_group_count");
  int64_t groups = std::max(featureGroups, batchGroups);
  auto isShare = [](int64_t part, int64_t whole, int64_t count) {
    return whole % count == 0 && whole / count == part;
  };
  if (std::min(featureGroups, batchGroups) != 1 ||
      !isShare(filter["i"].extent, input["f"].extent, featureGroups) ||
      !isShare(result["b"].extent, input["b"].extent, batchGroups) ||
      filter["o"].extent != result["f"].extent ||
      filter["o"].extent % groups != 0)
    return std::nullopt;

  EbbConvolution conv = {};
  int64_t features = filter["o"].extent / groups;
  conv.batch = {result["b"].extent, input["b"].step, 0, result["b"].step};
  conv.inputFeatures = {filter["i"].extent, input["f"].step, filter["i"].step,
                        0};
  conv.resultFeatures = {features, 0, filter["o"].step, result["f"].step};
  const EbbLoop &divided = batchGroups > 1 ? conv.batch : conv.inputFeatures;
  conv.groups = {groups, divided.extent * divided.lhs,
                 features * filter["o"].step, features * result["f"].step};
  conv.numWindows = rank - 2;
  for (size_t dim = 0; dim + 2 < rank; ++dim) {
    std::string role = llvm::utostr(dim);
    EbbWindow &window = conv.windows[dim];
    window.inputExtent = input[role].extent;
    window.inputStep = input[role].step;
    window.tapExtent = filter[role].extent;
    window.tapStep = filter[role].step;
    window.resultExtent = result[role].extent;
    window.resultStep = result[role].step;
    if (!completeWindow(op, dim, window, "lhs_dilation", "rhs_dilation"))
      return std::nullopt;
  }
  return conv;
}

SmallVector<int64_t> ebb::getTapShape(ArrayRef<EbbWindow> windows) {
  return llvm::map_to_vector(
      windows, [](const EbbWindow &window) { return window.tapExtent; });
}

bool ebb::isUnpooled(const EbbWindow &window) {
  return window.tapExtent == 1 && window.stride == 1 && window.padding == 0 &&
         window.inputDilation == 1 && window.inputExtent == window.resultExtent;
}

std::pair<Index, Value> ebb::locateTap(KernelBuilder &b,
                                       ArrayRef<EbbWindow> windows,
                                       const Index &window, const Index &tap) {
  Index index;
  Value isInside = b.getNumber(b.getI1Type(), 1);
  for (auto [dim, start, offset] : llvm::zip_equal(windows, window, tap)) {
    Value position = b.add(b.add(b.multiply(start, dim.stride),
                                 b.multiply(offset, dim.tapDilation)),
                           -dim.padding);
    int64_t limit = (dim.inputExtent - 1) * dim.inputDilation + 1;
    int64_t last = (dim.resultExtent - 1) * dim.stride +
                   (dim.tapExtent - 1) * dim.tapDilation - dim.padding;
    if (dim.padding > 0 || last >= limit)
      isInside = b.isWithin(position, limit, isInside);
    if (dim.inputDilation > 1)
      isInside =
          b.isWithin(b.remainder(position, dim.inputDilation), 1, isInside);
    index.push_back(b.divide(position, dim.inputDilation));
  }
  return {index, isInside};
}

DotDims::DotDims(Operation *op) {
  Attribute numbers = op->getAttr("dot_dimension_numbers");
  if (!numbers) {
    numbers = op->getAttr("ragged_dot_dimension_numbers");
    ragged = ebb::getField(numbers, "lhs_ragged_dimensions");
    grouped = ebb::getField(numbers, "rhs_group_dimensions");
  }
  for (unsigned side : {0U, 1U}) {
    std::string prefix = side == 0 ? "lhs" : "rhs";
    size_t rank = getShape(op->getOperand(side)).size();
    batch[side] = ebb::getField(numbers, prefix + "_batching_dimensions");
    contracted[side] =
        ebb::getField(numbers, prefix + "_contracting_dimensions");
    kept[side] = getOtherDims(rank, batch[side], contracted[side]);
  }
  for (int64_t dim : grouped)
    llvm::erase(kept[1], dim);
}

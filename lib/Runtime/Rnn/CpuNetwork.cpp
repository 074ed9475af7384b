//===- CpuNetwork.cpp - An RNN's arithmetic on the host -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/CpuNetwork.h"

#include "Runtime/Rnn/Cells.h"

using namespace mlir::ebb::runtime;

namespace {
/// Lays out arrays in a block of memory. With null memory, only counts bytes.
struct BumpAllocator {
  template <typename Element>
  Element *take(int64_t count) {
    int64_t offset = bytes;
    bytes += (count * static_cast<int64_t>(sizeof(Element)) + 7) / 8 * 8;
    return memory ? reinterpret_cast<Element *>(static_cast<char *>(memory) +
                                                offset)
                  : nullptr;
  }

  void *memory;
  int64_t bytes = 0;
};

/// Arrays that the caller sees are of `Stored`, and sums are of `Real`.
template <typename Stored, typename Real>
class Network {
public:
  Network(const CpuNetwork &network, void *workspace, void *reserve);

  void forward(const RnnInputs &inputs, const RnnOutputs &outputs);
  void backward(const RnnInputs &inputs, const RnnGradients &gradients);

  RnnScratchSizes sizes;

private:
  using Unit = RnnUnit<Real>;
  static constexpr bool kConverts = !std::is_same_v<Stored, Real>;

  /// The weights of a pseudo-layer, or their gradients.
  template <typename Element>
  struct Weights {
    Element *ofInput, *ofState, *biases;
  };
  struct Matrix {
    const Real *elements;
    bool isTransposed = false;
  };

  void enter(int64_t pseudoLayer);
  /// Returns the step that the current direction visits as its `turn`-th.
  int64_t getStep(int64_t turn) const {
    return isReverse ? numSteps - 1 - turn : turn;
  }
  bool isReal(int64_t step, int64_t sequence) const {
    return step >= 0 && step < lengths[sequence];
  }
  int64_t getRow(int64_t step, int64_t sequence) const;
  /// Returns where this direction's `h` is in a layer's output.
  int64_t locateOutput(int64_t step, int64_t sequence) const {
    return getRow(step, sequence) * shape.getOutputs() +
           (isReverse ? hidden : 0);
  }
  Stored *locateSaved(int64_t step, int64_t sequence) const {
    return saved + ((current * shape.steps + step) * shape.batch + sequence) *
                       numSaved * hidden;
  }
  int64_t locateState(int64_t sequence) const {
    return (current * shape.batch + sequence) * hidden;
  }

  /// The result is `m` x `n`, and all three are dense.
  void multiply(int64_t m, int64_t n, int64_t k, Matrix lhs, Matrix rhs,
                Real *result, bool accumulates) const;
  /// Returns the current pseudo-layer's part of `all`, in `copy` if need be.
  template <typename Element>
  auto openWeights(Element *all, Real *copy) const;
  void storeWeights(const Real *copy, Stored *all) const;
  void loadStates(const void *ofH, const void *ofC);
  void storeStates(void *ofH, void *ofC) const;
  /// Calls `visit(row of the layer's input, row of x)` for the real steps.
  template <typename Visitor>
  void forEachRow(int64_t first, int64_t count, Visitor visit);
  void gather(const Stored *input, int64_t first, int64_t count);

  void stepForward(int64_t step, const Real *ofInput, const Real *biases,
                   Stored *output);
  void runForward(const RnnInputs &inputs, const Stored *input, Stored *output);
  void stepBackward(int64_t step, int64_t slot, const RnnInputs &inputs,
                    const Stored *output, const Stored *dOutput);
  void addWeightGradients(int64_t numRows, Weights<Real> dw);
  void runBackward(const RnnInputs &inputs, Stored *dw, const Stored *input,
                   const Stored *output, const Stored *dOutput, Stored *dInput);

  const CpuNetwork &network;
  const RnnShape &shape;
  const std::vector<int32_t> &lengths;
  const int64_t hidden, numSums, numSaved, numSteps, span, layerElements;
  /// Where each step starts if the rows are packed, and where the last ends.
  std::vector<int64_t> packedRows;
  int64_t numRows;

  int64_t current = 0, width = 0;
  bool isReverse = false;

  /// The workspace. The first four have a row for each sequence and each step
  /// of a span. The backward pass has gradients in all but `oldH`.
  Real *x, *inputSums, *stateSums, *oldH;
  Real *h, *c, *weightCopy, *gradientCopy;
  Stored *between[2];
  /// The reserve.
  Stored *saved, *layerOutputs;
};
} // namespace

template <typename Stored, typename Real>
Network<Stored, Real>::Network(const CpuNetwork &network, void *workspace,
                               void *reserve)
    : network(network), shape(network.problem.shape),
      lengths(network.problem.lengths), hidden(shape.hidden),
      numSums(shape.getNumGates() * hidden),
      numSaved(shape.isTraining ? Unit::countSaved(shape.cell) : 0),
      numSteps(*std::max_element(lengths.begin(), lengths.end())),
      span(std::min(network.span, shape.steps)),
      layerElements(shape.steps * shape.batch * shape.getOutputs()),
      numRows(shape.steps * shape.batch) {
  if (shape.layout == RnnShape::Layout::Packed) {
    packedRows = {0};
    for (int64_t step = 0; step < numSteps; ++step)
      packedRows.push_back(
          packedRows.back() +
          std::count_if(lengths.begin(), lengths.end(),
                        [&](int32_t length) { return length > step; }));
    numRows = packedRows.back();
  }

  int64_t widest =
      std::max(shape.inputs, shape.getInputsOf(shape.getNumPseudoLayers() - 1));
  int64_t rows = span * shape.batch;
  int64_t copied = kConverts ? numSums * (widest + hidden + 2) : 0;
  BumpAllocator work = {workspace};
  x = work.take<Real>(rows * widest);
  inputSums = work.take<Real>(rows * numSums);
  stateSums =
      work.take<Real>((shape.isTraining ? rows : shape.batch) * numSums);
  oldH = work.take<Real>(shape.isTraining ? rows * hidden : 0);
  h = work.take<Real>(shape.batch * hidden);
  c = work.take<Real>(shape.batch * hidden);
  weightCopy = work.take<Real>(copied);
  gradientCopy = work.take<Real>(shape.isTraining ? copied : 0);
  for (int64_t index : {0, 1})
    between[index] =
        work.take<Stored>(shape.layers > index + 1 ? layerElements : 0);

  BumpAllocator kept = {reserve};
  saved = kept.take<Stored>(shape.layers * numSaved * layerElements);
  layerOutputs = kept.take<Stored>(
      shape.isTraining ? (shape.layers - 1) * layerElements : 0);
  sizes = {work.bytes, kept.bytes};
}

template <typename Stored, typename Real>
void Network<Stored, Real>::enter(int64_t pseudoLayer) {
  current = pseudoLayer;
  width = shape.getInputsOf(pseudoLayer);
  isReverse = pseudoLayer % shape.directions == 1;
}

template <typename Stored, typename Real>
int64_t Network<Stored, Real>::getRow(int64_t step, int64_t sequence) const {
  if (shape.layout == RnnShape::Layout::BatchMajor)
    return sequence * shape.steps + step;
  return (packedRows.empty() ? step * shape.batch : packedRows[step]) +
         sequence;
}

template <typename Stored, typename Real>
void Network<Stored, Real>::multiply(int64_t m, int64_t n, int64_t k,
                                     Matrix lhs, Matrix rhs, Real *result,
                                     bool accumulates) const {
  EbbMatrixProduct product = {};
  product.elementBytes = sizeof(Real);
  product.accumulates = accumulates;
  product.m = {m, lhs.isTransposed ? 1 : k, 0, n};
  product.n = {n, 0, rhs.isTransposed ? k : 1, 1};
  product.k = {k, lhs.isTransposed ? m : 1, rhs.isTransposed ? 1 : n, 0};
  product.lhs = {lhs.isTransposed, lhs.isTransposed ? m : k};
  product.rhs = {rhs.isTransposed, rhs.isTransposed ? k : n};
  product.result = {false, n};
  network.multiply(&product, lhs.elements, rhs.elements, result);
}

template <typename Stored, typename Real>
template <typename Element>
auto Network<Stored, Real>::openWeights(Element *all, Real *copy) const {
  using Opened = std::conditional_t<std::is_const_v<Element>, const Real, Real>;
  Element *matrices = all + shape.getMatrixOffset(current);
  Element *biases = all + shape.getBiasOffset(current);
  if constexpr (kConverts) {
    Real *copiedBiases =
        std::copy_n(matrices, numSums * (width + hidden), copy);
    std::copy_n(biases, 2 * numSums, copiedBiases);
    return Weights<Opened>{copy, copy + numSums * width, copiedBiases};
  } else {
    return Weights<Opened>{matrices, matrices + numSums * width, biases};
  }
}

template <typename Stored, typename Real>
void Network<Stored, Real>::storeWeights(const Real *copy, Stored *all) const {
  int64_t count = numSums * (width + hidden);
  std::copy_n(copy, count, all + shape.getMatrixOffset(current));
  std::copy_n(copy + count, 2 * numSums, all + shape.getBiasOffset(current));
}

template <typename Stored, typename Real>
void Network<Stored, Real>::loadStates(const void *ofH, const void *ofC) {
  int64_t count = shape.batch * hidden;
  std::copy_n(static_cast<const Stored *>(ofH) + locateState(0), count, h);
  if (shape.cell == RnnShape::Cell::Lstm)
    std::copy_n(static_cast<const Stored *>(ofC) + locateState(0), count, c);
  else
    std::fill_n(c, count, 0);
}

template <typename Stored, typename Real>
void Network<Stored, Real>::storeStates(void *ofH, void *ofC) const {
  auto store = [&](const Real *from, void *states) {
    for (int64_t sequence = 0; sequence < shape.batch; ++sequence) {
      Stored *to = static_cast<Stored *>(states) + locateState(sequence);
      // cuDNN passes no state through an empty sequence.
      if (lengths[sequence] == 0)
        std::fill_n(to, hidden, Stored(0));
      else
        std::copy_n(from + sequence * hidden, hidden, to);
    }
  };
  store(h, ofH);
  if (shape.cell == RnnShape::Cell::Lstm)
    store(c, ofC);
}

template <typename Stored, typename Real>
template <typename Visitor>
void Network<Stored, Real>::forEachRow(int64_t first, int64_t count,
                                       Visitor visit) {
  for (int64_t slot = 0; slot < count; ++slot)
    for (int64_t sequence = 0; sequence < shape.batch; ++sequence)
      if (int64_t step = getStep(first + slot); isReal(step, sequence))
        visit(getRow(step, sequence) * width,
              x + (slot * shape.batch + sequence) * width);
}

template <typename Stored, typename Real>
void Network<Stored, Real>::gather(const Stored *input, int64_t first,
                                   int64_t count) {
  // The padding may hold anything, even NaN.
  std::fill_n(x, count * shape.batch * width, 0);
  forEachRow(first, count, [&](int64_t offset, Real *row) {
    std::copy_n(input + offset, width, row);
  });
}

//===----------------------------------------------------------------------===//
// Forward
//===----------------------------------------------------------------------===//

template <typename Stored, typename Real>
void Network<Stored, Real>::stepForward(int64_t step, const Real *ofInput,
                                        const Real *biases, Stored *output) {
  Unit unit;
  for (int64_t sequence = 0; sequence < shape.batch; ++sequence) {
    if (!isReal(step, sequence))
      continue;
    int64_t sums = sequence * numSums, state = sequence * hidden;
    Stored *newH = output + locateOutput(step, sequence);
    Stored *kept = numSaved ? locateSaved(step, sequence) : nullptr;
    for (int64_t index = 0; index < hidden; ++index) {
      for (int64_t gate = 0, at = index; at < numSums; ++gate, at += hidden) {
        unit.ofInput[gate] = ofInput[sums + at] + biases[at];
        unit.ofState[gate] = stateSums[sums + at] + biases[numSums + at];
      }
      unit.h = h[state + index];
      unit.c = c[state + index];
      unit.forward(shape.cell);
      newH[index] = h[state + index] = unit.h;
      c[state + index] = unit.c;
      for (int64_t entry = 0; entry < numSaved; ++entry)
        kept[entry * hidden + index] = unit.saved[entry];
    }
  }
}

template <typename Stored, typename Real>
void Network<Stored, Real>::runForward(const RnnInputs &inputs,
                                       const Stored *input, Stored *output) {
  auto w = openWeights(static_cast<const Stored *>(inputs.weights), weightCopy);
  for (int64_t first = 0; first < numSteps; first += span) {
    int64_t count = std::min(span, numSteps - first);
    gather(input, first, count);
    multiply(count * shape.batch, numSums, width, {x}, {w.ofInput, true},
             inputSums, false);
    for (int64_t slot = 0; slot < count; ++slot) {
      multiply(shape.batch, numSums, hidden, {h}, {w.ofState, true}, stateSums,
               false);
      stepForward(getStep(first + slot),
                  inputSums + slot * shape.batch * numSums, w.biases, output);
    }
  }
}

template <typename Stored, typename Real>
void Network<Stored, Real>::forward(const RnnInputs &inputs,
                                    const RnnOutputs &outputs) {
  auto *y = static_cast<Stored *>(outputs.y);
  std::fill_n(y, numRows * shape.getOutputs(), Stored(0));
  const auto *input = static_cast<const Stored *>(inputs.x);
  for (int64_t layer = 0; layer < shape.layers; ++layer) {
    Stored *output = layer == shape.layers - 1 ? y
                     : shape.isTraining ? layerOutputs + layer * layerElements
                                        : between[layer % 2];
    for (int64_t direction = 0; direction < shape.directions; ++direction) {
      enter(layer * shape.directions + direction);
      loadStates(inputs.hx, inputs.cx);
      runForward(inputs, input, output);
      storeStates(outputs.hy, outputs.cy);
    }
    input = output;
  }
}

//===----------------------------------------------------------------------===//
// Backward
//===----------------------------------------------------------------------===//

template <typename Stored, typename Real>
void Network<Stored, Real>::stepBackward(int64_t step, int64_t slot,
                                         const RnnInputs &inputs,
                                         const Stored *output,
                                         const Stored *dOutput) {
  Unit unit;
  bool isLstm = shape.cell == RnnShape::Cell::Lstm;
  int64_t before = isReverse ? step + 1 : step - 1;
  for (int64_t sequence = 0; sequence < shape.batch; ++sequence) {
    if (!isReal(step, sequence))
      continue;
    bool isFirst = !isReal(before, sequence);
    auto getInitial = [&](const void *states) {
      return static_cast<const Stored *>(states) + locateState(sequence);
    };
    const Stored *hBefore = isFirst ? getInitial(inputs.hx)
                                    : output + locateOutput(before, sequence);
    const Stored *cBefore = !isLstm ? hBefore
                            : isFirst
                                ? getInitial(inputs.cx)
                                : locateSaved(before, sequence) + 4 * hidden;
    const Stored *kept = locateSaved(step, sequence);
    int64_t row = slot * shape.batch + sequence, state = sequence * hidden;
    int64_t now = locateOutput(step, sequence);
    for (int64_t index = 0; index < hidden; ++index) {
      for (int64_t entry = 0; entry < numSaved; ++entry)
        unit.saved[entry] = kept[entry * hidden + index];
      unit.h = oldH[row * hidden + index] = hBefore[index];
      unit.c = cBefore[index];
      h[state + index] += dOutput[now + index];
      unit.backward(shape.cell, output[now + index], h[state + index],
                    c[state + index]);
      for (int64_t gate = 0, at = index; at < numSums; ++gate, at += hidden) {
        inputSums[row * numSums + at] = unit.ofInput[gate];
        stateSums[row * numSums + at] = unit.ofState[gate];
      }
    }
  }
}

template <typename Stored, typename Real>
void Network<Stored, Real>::addWeightGradients(int64_t rows, Weights<Real> dw) {
  multiply(numSums, width, rows, {inputSums, true}, {x}, dw.ofInput, true);
  multiply(numSums, hidden, rows, {stateSums, true}, {oldH}, dw.ofState, true);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = 0; at < numSums; ++at) {
      dw.biases[at] += inputSums[row * numSums + at];
      dw.biases[numSums + at] += stateSums[row * numSums + at];
    }
  }
}

template <typename Stored, typename Real>
void Network<Stored, Real>::runBackward(const RnnInputs &inputs, Stored *dw,
                                        const Stored *input,
                                        const Stored *output,
                                        const Stored *dOutput, Stored *dInput) {
  auto w = openWeights(static_cast<const Stored *>(inputs.weights), weightCopy);
  Weights<Real> sums = openWeights(dw, gradientCopy);
  for (int64_t end = numSteps; end > 0; end -= span) {
    int64_t count = std::min(span, end), first = end - count;
    int64_t rows = count * shape.batch;
    std::fill_n(inputSums, rows * numSums, 0);
    std::fill_n(stateSums, rows * numSums, 0);
    std::fill_n(oldH, rows * hidden, 0);
    for (int64_t slot = count; slot-- > 0;) {
      stepBackward(getStep(first + slot), slot, inputs, output, dOutput);
      multiply(shape.batch, hidden, numSums,
               {stateSums + slot * shape.batch * numSums}, {w.ofState}, h,
               true);
    }
    gather(input, first, count);
    addWeightGradients(rows, sums);
    multiply(rows, width, numSums, {inputSums}, {w.ofInput}, x, false);
    forEachRow(first, count, [&](int64_t offset, const Real *row) {
      for (int64_t index = 0; index < width; ++index)
        dInput[offset + index] += row[index];
    });
  }
  if (kConverts)
    storeWeights(gradientCopy, dw);
}

template <typename Stored, typename Real>
void Network<Stored, Real>::backward(const RnnInputs &inputs,
                                     const RnnGradients &gradients) {
  const auto *output = static_cast<const Stored *>(gradients.y);
  const auto *dOutput = static_cast<const Stored *>(gradients.dy);
  for (int64_t layer = shape.layers; layer-- > 0;) {
    const Stored *input = layer == 0
                              ? static_cast<const Stored *>(inputs.x)
                              : layerOutputs + (layer - 1) * layerElements;
    Stored *dInput = layer == 0 ? static_cast<Stored *>(gradients.dx)
                                : between[(layer - 1) % 2];
    std::fill_n(dInput, numRows * shape.getInputsOf(layer * shape.directions),
                Stored(0));
    for (int64_t direction = 0; direction < shape.directions; ++direction) {
      enter(layer * shape.directions + direction);
      loadStates(gradients.dhy, gradients.dcy);
      runBackward(inputs, static_cast<Stored *>(gradients.dw), input, output,
                  dOutput, dInput);
      storeStates(gradients.dhx, gradients.dcx);
    }
    output = input;
    dOutput = dInput;
  }
}

//===----------------------------------------------------------------------===//
// CpuNetwork
//===----------------------------------------------------------------------===//

template <typename Visitor>
static void visitTyped(const CpuNetwork &network, void *workspace,
                       void *reserve, Visitor visit) {
  int64_t elementBytes = network.problem.shape.elementBytes;
  if (elementBytes == sizeof(double))
    visit(Network<double, double>(network, workspace, reserve));
  else if (elementBytes == sizeof(float))
    visit(Network<float, float>(network, workspace, reserve));
  else
    visit(Network<_Float16, float>(network, workspace, reserve));
}

RnnScratchSizes CpuNetwork::getScratchSizes() const {
  RnnScratchSizes sizes;
  visitTyped(*this, nullptr, nullptr,
             [&](auto &&typed) { sizes = typed.sizes; });
  return sizes;
}

void CpuNetwork::forward(const RnnInputs &inputs, const RnnOutputs &outputs,
                         void *workspace, void *reserve) const {
  visitTyped(*this, workspace, reserve,
             [&](auto &&typed) { typed.forward(inputs, outputs); });
}

void CpuNetwork::backward(const RnnInputs &inputs,
                          const RnnGradients &gradients, void *workspace,
                          void *reserve) const {
  visitTyped(*this, workspace, reserve,
             [&](auto &&typed) { typed.backward(inputs, gradients); });
}

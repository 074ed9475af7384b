//===- RnnShape.h - The sizes of a recurrent network ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_RNNSHAPE_H
#define EBB_LIB_FORMATS_RNNSHAPE_H

// The compiler and the runtime both use this header, without linking a library.

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace mlir::ebb::formats {

/// All that an RNN's algorithm and scratch depend on, but for the lengths of
/// the sequences. Compiled programs hold its bytes.
struct RnnShape {
  /// `Cell` and `Layout` have the values of cuDNN's enums.
  enum class Cell : int64_t { Relu, Tanh, Lstm, Gru };
  enum class Layout : int64_t {
    StepMajor,
    /// Step-major, without the rows of the padding. Lengths must descend.
    Packed,
    BatchMajor,
  };

  /// Limits that keep a count of weights in 64 bits, and a count of rows in 32.
  static constexpr int64_t kMaxFeatures = 1 << 20, kMaxLayers = 1 << 10,
                           kMaxRows = INT32_MAX;

  Cell cell = Cell::Lstm;
  Layout layout = Layout::StepMajor;
  /// 2, 4 or 8: half, float or double.
  int64_t elementBytes = 4;
  int64_t inputs = 0, hidden = 0, layers = 1, directions = 1;
  int64_t steps = 0, batch = 0;
  int64_t isTraining = true, allowsTf32 = false;

  bool isValid() const {
    auto isUpTo = [](int64_t size, int64_t most) {
      return size >= 1 && size <= most;
    };
    return (elementBytes == 2 || elementBytes == 4 || elementBytes == 8) &&
           isUpTo(inputs, kMaxFeatures) && isUpTo(hidden, kMaxFeatures) &&
           isUpTo(layers, kMaxLayers) && isUpTo(directions, 2) &&
           isUpTo(steps, kMaxRows) && isUpTo(batch, kMaxRows / steps);
  }

  int64_t getNumGates() const {
    return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1;
  }
  /// A pseudo-layer is one direction of one layer.
  int64_t getNumPseudoLayers() const { return layers * directions; }
  int64_t getOutputs() const { return directions * hidden; }
  int64_t getInputsOf(int64_t pseudoLayer) const {
    return pseudoLayer < directions ? inputs : getOutputs();
  }
  int64_t getStateElements() const {
    return getNumPseudoLayers() * batch * hidden;
  }

  /// The weights are each pseudo-layer's matrix for the input and that for the
  /// state, and then each one's two biases. Offsets are in elements.
  int64_t getMatrixOffset(int64_t pseudoLayer) const {
    int64_t first = std::min(pseudoLayer, directions);
    return getNumGates() * hidden *
           (first * inputs + (pseudoLayer - first) * getOutputs() +
            pseudoLayer * hidden);
  }
  int64_t getBiasOffset(int64_t pseudoLayer) const {
    return getMatrixOffset(getNumPseudoLayers()) +
           2 * getNumGates() * hidden * pseudoLayer;
  }
  int64_t getNumWeights() const { return getBiasOffset(getNumPseudoLayers()); }

  /// Upper bounds on the scratch of each back end's default algorithm. For
  /// cuDNN they are fitted to the sizes that it has asked for.
  int64_t getWorkspaceBound() const {
    constexpr int64_t kPerPseudoLayer = (8 << 20) + (16 << 10);
    return addProduct(
        getNumPseudoLayers() * kPerPseudoLayer + 8 * getNumWeights(),
        (steps + 8) * batch,
        elementBytes *
            (2 * inputs + (getNumGates() + 3 + layers) * getOutputs()));
  }
  int64_t getReserveBound() const {
    int64_t saved = cell == Cell::Lstm ? 5 : cell == Cell::Gru ? 6 : 1;
    return addProduct(1024 + 256 * getNumPseudoLayers(), steps * batch,
                      elementBytes * ((saved + 1) * layers - 1) * getOutputs());
  }

  auto tie() const {
    return std::tie(cell, layout, elementBytes, inputs, hidden, layers,
                    directions, steps, batch, isTraining, allowsTf32);
  }
  bool operator==(const RnnShape &other) const { return tie() == other.tie(); }
  bool operator<(const RnnShape &other) const { return tie() < other.tie(); }

private:
  /// Returns `bytes + rows * rowBytes`, rounded up to 16. Saturates at 2^59.
  static int64_t addProduct(int64_t bytes, int64_t rows, int64_t rowBytes) {
    constexpr int64_t kMost = int64_t(1) << 59;
    if (rows > (kMost - bytes) / rowBytes)
      return kMost;
    return (bytes + rows * rowBytes + 15) / 16 * 16;
  }
};

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_RNNSHAPE_H

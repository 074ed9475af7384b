//===- Cells.h - One step of one unit, forward and backward -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_CELLS_H
#define EBB_LIB_RUNTIME_RNN_CELLS_H

#include "Formats/RnnShape.h"

#include <cmath>

namespace mlir::ebb::runtime {

/// One hidden unit of one sequence. Arrays have an entry for each gate.
template <typename Real>
struct RnnUnit {
  using Cell = formats::RnnShape::Cell;

  /// How many entries of `saved` the backward step needs.
  static int64_t countSaved(Cell cell) {
    return cell == Cell::Lstm ? 5 : cell == Cell::Gru ? 4 : 0;
  }

  /// From the two sums and the old state, makes the new state and `saved`.
  void forward(Cell cell) {
    const Real *a = ofInput, *r = ofState;
    if (cell == Cell::Lstm) {
      Real input = saved[0] = logistic(a[0] + r[0]);
      Real forget = saved[1] = logistic(a[1] + r[1]);
      Real fresh = saved[2] = std::tanh(a[2] + r[2]);
      Real output = saved[3] = logistic(a[3] + r[3]);
      c = saved[4] = forget * c + input * fresh;
      h = output * std::tanh(c);
    } else if (cell == Cell::Gru) {
      Real reset = saved[0] = logistic(a[0] + r[0]);
      Real update = saved[1] = logistic(a[1] + r[1]);
      Real fresh = saved[2] = std::tanh(a[2] + reset * r[2]);
      saved[3] = r[2];
      h = (1 - update) * fresh + update * h;
    } else {
      Real sum = a[0] + r[0];
      h = cell == Cell::Tanh ? std::tanh(sum) : std::max(sum, Real(0));
    }
  }

  /// From `saved`, the old state and the new `h`, makes the gradients of the
  /// two sums. `dh` and `dc` go from those of the new state to those of the
  /// old, less what flows through `ofState`.
  void backward(Cell cell, Real newH, Real &dh, Real &dc) {
    Real *a = ofInput;
    Real dOldH = 0;
    if (cell == Cell::Lstm) {
      auto [input, forget, fresh, output, newC] = saved;
      Real squashed = std::tanh(newC);
      dc += dh * output * (1 - squashed * squashed);
      a[0] = dc * fresh * input * (1 - input);
      a[1] = dc * c * forget * (1 - forget);
      a[2] = dc * input * (1 - fresh * fresh);
      a[3] = dh * squashed * output * (1 - output);
      dc *= forget;
    } else if (cell == Cell::Gru) {
      Real reset = saved[0], update = saved[1], fresh = saved[2];
      a[2] = dh * (1 - update) * (1 - fresh * fresh);
      a[1] = dh * (h - fresh) * update * (1 - update);
      a[0] = a[2] * saved[3] * reset * (1 - reset);
      dOldH = dh * update;
    } else if (cell == Cell::Tanh) {
      a[0] = dh * (1 - newH * newH);
    } else {
      a[0] = newH > 0 ? dh : 0;
    }
    std::copy_n(ofInput, 4, ofState);
    if (cell == Cell::Gru)
      ofState[2] *= saved[0];
    dh = dOldH;
  }

  static Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }

  /// The matrix times the input, or times the state, plus the bias.
  Real ofInput[4] = {}, ofState[4] = {};
  Real h = 0, c = 0;
  /// The values that the backward step needs. An LSTM's last is the new `c`.
  Real saved[5] = {};
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_CELLS_H

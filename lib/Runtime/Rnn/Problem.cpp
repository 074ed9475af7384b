//===- Problem.cpp - An RNN, its lengths and its arrays -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Problem.h"

using namespace mlir::ebb::runtime;
using mlir::ebb::formats::Status;
using std::to_string;

RnnProblem RnnProblem::getFull(const RnnShape &shape) {
  return {shape, std::vector<int32_t>(shape.isValid() ? shape.batch : 0,
                                      static_cast<int32_t>(shape.steps))};
}

bool RnnProblem::isFull() const {
  return std::all_of(lengths.begin(), lengths.end(),
                     [&](int32_t length) { return length == shape.steps; });
}

std::string RnnProblem::describe() const {
  static constexpr const char *kCells[] = {"relu", "tanh", "lstm", "gru"};
  static constexpr const char *kLayouts[] = {"", ", packed", ", batch-major"};
  return std::string(kCells[static_cast<int>(shape.cell)]) + " f" +
         to_string(8 * shape.elementBytes) +
         (shape.isTraining ? " training" : " inference") + ", layers " +
         to_string(shape.layers) + "x" + to_string(shape.directions) +
         ", inputs " + to_string(shape.inputs) + ", hidden " +
         to_string(shape.hidden) + ", batch " + to_string(shape.batch) +
         ", steps " + to_string(shape.steps) +
         kLayouts[static_cast<int>(shape.layout)] +
         (shape.allowsTf32 ? ", tf32" : "") + (isFull() ? "" : ", uneven");
}

Status RnnProblem::check() const {
  if (!shape.isValid())
    return Status::error("the sizes of the network are out of range");
  if (static_cast<int64_t>(lengths.size()) != shape.batch)
    return Status::error("there are " + to_string(lengths.size()) +
                         " lengths for a batch of " + to_string(shape.batch));
  for (size_t index = 0; index < lengths.size(); ++index)
    if (lengths[index] < 0 || lengths[index] > shape.steps)
      return Status::error("sequence " + to_string(index) + " has the length " +
                           to_string(lengths[index]) +
                           ", which is not from 0 to " +
                           to_string(shape.steps));
  if (shape.layout == RnnShape::Layout::Packed &&
      (lengths.front() != shape.steps || lengths.back() == 0 ||
       !std::is_sorted(lengths.rbegin(), lengths.rend())))
    return Status::error("packed lengths must descend from the number of "
                         "steps, and not reach 0");
  return {};
}

//===- CostKeys.h - Names the work of an instruction ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_COSTKEYS_H
#define EBB_LIB_PROFILING_COSTKEYS_H

#include "Target/Machine.h"

#include <string>

namespace mlir::ebb {

/// Whether `instruction` is worth a timer. A barrier launches nothing, and
/// arithmetic on scalars takes less time than reading a clock.
bool isTimed(const InstructionWork &instruction);

/// Whether the time of `instruction` is that of the computations that it runs.
bool isControl(const InstructionWork &instruction);

/// A key is a hash of an instruction's ops, types and attributes, the same in
/// every process. It leaves out what fitting changes: where the inputs come
/// from, the order and sharing of fused ops, locations, and ebb's own marks.
///
/// Profiles hold keys, so a change in how they are made needs a new version of
/// that format.
class CostKeys {
public:
  /// Returns nothing for a control op.
  std::string get(const InstructionWork &instruction);

private:
  using Hashes = DenseMap<Value, uint64_t>;

  /// Takes the operands from `values`, and adds the results.
  uint64_t hashOp(Operation *op, Hashes &values);
  template <typename TypeOrAttribute>
  uint64_t hashText(TypeOrAttribute entity);

  DenseMap<const void *, uint64_t> texts;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_COSTKEYS_H

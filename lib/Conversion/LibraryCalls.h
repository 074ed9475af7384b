//===- LibraryCalls.h - Which ops the runtime computes ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_LIBRARYCALLS_H
#define EBB_LIB_CONVERSION_LIBRARYCALLS_H

#include "Analysis/BufferAssignment.h"
#include "ebb/Formats/KernelInterface.h"

namespace mlir::ebb {

/// A call of a function of KernelInterface.h.
struct LibraryCall {
  StringRef callee;
  /// The bytes of the struct that is the first argument.
  std::string description;
  /// The pointers that follow.
  SmallVector<PlaceId> places;
  /// A string that comes last, unless it is empty.
  std::string text;
};

/// Returns the bytes of a struct, for `LibraryCall::description`.
template <typename Struct>
std::string getBytes(const Struct &description) {
  return {reinterpret_cast<const char *>(&description), sizeof(description)};
}

/// Returns the call that does the work of `instruction`, if there is one. A
/// product or a convolution that has none gets a kernel.
std::optional<LibraryCall> findLibraryCall(const Instruction &instruction,
                                           const BufferAssignment &assignment,
                                           bool isForCuda);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_LIBRARYCALLS_H

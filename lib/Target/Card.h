//===- Card.h - The rates of an accelerator ---------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TARGET_CARD_H
#define EBB_LIB_TARGET_CARD_H

#include "llvm/Support/Error.h"

namespace mlir::ebb {

/// What a file in Cards/ holds. docs/cards.md says how the figures were found.
struct Card {
  static llvm::Expected<Card> parse(llvm::StringRef json);
  /// Returns the card of Cards/NAME.json, or reads the file `name` if that ends
  /// in ".json".
  static llvm::Expected<Card> get(llvm::StringRef name);
  static bool isFile(llvm::StringRef name) {
    return name.ends_with_insensitive(".json");
  }
  /// Prints all of Cards/ as one JSON object, by name.
  static void printAll(llvm::raw_ostream &os);

  /// For matrices whose elements have up to 8, 16, 32 and 64 bits.
  double matrixFlopsPerSecond[4];
  double otherFlopsPerSecond, bytesPerSecond;
  /// A small matrix product cannot fill the device, so it has its own floor.
  double matrixLaunchSeconds, launchSeconds;
  /// From one device, to the others of its host and to those of other hosts.
  double linkBytesPerSecond, linkLatencySeconds;
  double networkBytesPerSecond, networkLatencySeconds;
  int64_t devicesPerHost;
  /// Between the device and pinned host memory, in each direction. 0 if the
  /// device has no memory apart from the host's.
  double hostBytesPerSecond;
};

} // namespace mlir::ebb

#endif // EBB_LIB_TARGET_CARD_H

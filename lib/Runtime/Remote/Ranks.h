//===- Ranks.h - The processes of an MPI job --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_RANKS_H
#define EBB_LIB_RUNTIME_REMOTE_RANKS_H

#include "Formats/Status.h"

#include <memory>
#include <string_view>

namespace mlir::ebb::runtime {

/// Thread-safe messaging between the processes of a job. Messages with one tag
/// from one rank to another keep their order, and each is under 2 GiB. A rank
/// that is lost ends the job.
class Ranks {
public:
  static constexpr int kAnyRank = -1;

  /// Leaves `ranks` null unless a launcher such as mpirun has started this
  /// process as one of several. All of them then join, and all must destroy it.
  static formats::Status join(std::unique_ptr<Ranks> &ranks);

  virtual ~Ranks() = default;

  virtual int getRank() const = 0;
  virtual int getSize() const = 0;
  /// How many lower ranks are on this machine.
  virtual int getLocalRank() const = 0;

  virtual void send(int rank, int tag, std::string_view bytes) = 0;
  /// Keeps a core busy while it waits, so use it for data that is on its way.
  virtual void receive(int rank, int tag, char *data, size_t size) = 0;
  /// Waits for a message that may take long, and leaves the core to others.
  virtual std::string await(int rank, int tag) = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_RANKS_H

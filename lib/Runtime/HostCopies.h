//===- HostCopies.h - Copies to and from the host ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_HOSTCOPIES_H
#define EBB_LIB_RUNTIME_HOSTCOPIES_H

#include "Runtime/Device.h"
#include "Runtime/Profiler.h"

namespace mlir::ebb::runtime {

/// Runs copies beside the work of a stream. A link carries both directions at
/// once, so each has a stream of its own. Events order the three.
class HostCopies {
public:
  using Ticket = size_t;

  explicit HostCopies(Stream &main);

  /// See `ebbStartCopy` and `ebbWaitForCopy`. `profiler` may be null.
  Ticket start(void *to, const void *from, size_t bytes, bool isToHost,
               Profiler *profiler);
  void wait(Ticket ticket, Profiler *profiler);

  /// Blocks until all copies are over, also those that a failed step has left
  /// behind, and returns their first error.
  Status synchronize();

private:
  struct Copy {
    std::unique_ptr<Event> done;
    std::optional<Profiler::SiteId> waitSite;
  };

  Stream &main;
  std::unique_ptr<Stream> toHost, toDevice;
  std::unique_ptr<Event> ready;
  /// By ticket.
  std::vector<Copy> copies;
  std::vector<Ticket> freeTickets;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_HOSTCOPIES_H

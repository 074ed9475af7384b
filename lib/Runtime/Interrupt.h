//===- Interrupt.h - Lets a step end after Ctrl-C ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_INTERRUPT_H
#define EBB_LIB_RUNTIME_INTERRUPT_H

#include <csignal>

namespace mlir::ebb::runtime {

/// While a guard exists, SIGINT and SIGTERM are only noted, so that a tool can
/// finish its step and write what it has measured. A second signal ends the
/// process at once. Only one guard may exist at a time.
class InterruptGuard {
public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard &) = delete;
  InterruptGuard &operator=(const InterruptGuard &) = delete;
  ~InterruptGuard();

private:
  struct sigaction earlierInterrupt = {}, earlierTerminate = {};
};

/// Whether a guard has noted a signal.
bool isInterrupted();

/// Ends the process by the signal that was noted, if any, so that a shell that
/// waits for it stops its script too.
void exitIfInterrupted();

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_INTERRUPT_H

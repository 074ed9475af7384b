//===- Interrupt.cpp - Lets a step end after Ctrl-C -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Interrupt.h"

#include <atomic>
#include <chrono>
#include <string_view>
#include <tuple>
#include <unistd.h>

using namespace mlir::ebb;
using Clock = std::chrono::steady_clock;

static std::atomic<int> notedSignal = 0;
static std::atomic<Clock::rep> notedTime = 0;

static void exitBy(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

static void note(int signal) {
  // `timeout` signals its child and then the child's group, so signals that
  // come this close together count as one.
  constexpr Clock::duration kRepeatWindow = std::chrono::milliseconds(200);
  constexpr std::string_view kMessage =
      "\nstopping after this step; interrupt again to stop now\n";
  Clock::rep now = Clock::now().time_since_epoch().count(), first = 0;
  if (notedTime.compare_exchange_strong(first, now)) {
    notedSignal = signal;
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  } else if (now - first > kRepeatWindow.count()) {
    exitBy(signal);
  }
}

runtime::InterruptGuard::InterruptGuard() {
  struct sigaction action = {};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlierInterrupt);
  sigaction(SIGTERM, &action, &earlierTerminate);
}

runtime::InterruptGuard::~InterruptGuard() {
  sigaction(SIGINT, &earlierInterrupt, nullptr);
  sigaction(SIGTERM, &earlierTerminate, nullptr);
}

bool runtime::isInterrupted() { return notedSignal != 0; }

void runtime::exitIfInterrupted() {
  if (isInterrupted())
    exitBy(notedSignal);
}

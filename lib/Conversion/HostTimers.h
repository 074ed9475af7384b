//===- HostTimers.h - Puts timers into the host code ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_HOSTTIMERS_H
#define EBB_LIB_CONVERSION_HOSTTIMERS_H

#include "Profiling/Sites.h"

namespace mlir::ebb {

/// Times the code that `builder` builds while this lives. Host code works on
/// buffers and stays in order, so it gets the split form of a hook at once.
class HostTimer {
public:
  /// `timed` is a computation or the root of an instruction. Nothing is built
  /// if it has no site.
  template <typename Timed>
  HostTimer(OpBuilder &builder, const std::optional<Sites> &sites, Timed *timed)
      : builder(builder), site(sites ? sites->lookup(timed) : SiteAttr()) {
    if (site)
      StartTimerOp::create(builder, sites->locate(timed), site);
  }
  HostTimer(const HostTimer &) = delete;
  HostTimer &operator=(const HostTimer &) = delete;
  ~HostTimer() {
    if (site)
      StopTimerOp::create(builder, builder.getUnknownLoc(), site);
  }

private:
  OpBuilder &builder;
  SiteAttr site;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_HOSTTIMERS_H

//===- Routing.h - Decisions that steer other values ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_ROUTING_H
#define EBB_LIB_ANALYSIS_ROUTING_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Returns the values, grouped by their op, whose readers must all see the same
/// run of them, because a second run could send data another way:
///  - the results that `getUnstableResults` names, such as those of `argmax`;
///  - a comparison, a `floor` or a conversion to integers that turns a computed
///    float into an index, or into the choice of a branch.
std::vector<SmallVector<Value>>
findRoutingDecisions(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_ROUTING_H

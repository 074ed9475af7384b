//===- RemoteCalls.cpp - Calls that stay on their device ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/RemoteCalls.h"

#include "Analysis/Devices.h"
#include "ebb/Dialect/Interfaces.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::ebb;

void ebb::makeCallsPlain(Operation *root, StringRef device) {
  root->walk([&](RemoteCallOpInterface call) {
    if (call.getDeviceAttr() != device)
      return;
    OpBuilder builder(call);
    call->replaceAllUsesWith(
        func::CallOp::create(builder, call.getLoc(), call.getCalleeAttr(),
                             call->getResultTypes(), call->getOperands()));
    call.erase();
  });
}

LogicalResult ebb::makeOwnCallsPlain(ModuleOp module, StringRef entryName,
                                     StringRef home) {
  if (!containsOp(module, llvm::IsaPred<RemoteCallOpInterface>))
    return success();
  FailureOr<std::vector<Task>> tasks = findTasks(module, entryName, home);
  if (failed(tasks))
    return failure();
  if (tasks->front().namesDevices)
    makeCallsPlain(module, tasks->front().device);
  return success();
}

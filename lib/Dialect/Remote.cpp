//===- Remote.cpp - Calls on other devices --------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Dialect/Ebb.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::ebb;

LogicalResult RemoteCallOp::verify() {
  if (getDevice().empty())
    return emitOpError("needs the name of a device, such as \"cpu:1\"");
  return success();
}

LogicalResult RemoteCallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getCalleeAttr());
  if (!callee || callee.isExternal())
    return emitOpError() << "calls " << getCalleeAttr()
                         << ", which is not a function with a body";
  if (llvm::equal(callee.getArgumentTypes(), getOperandTypes()) &&
      llvm::equal(callee.getResultTypes(), getResultTypes()))
    return success();
  return emitOpError() << "has the type "
                       << FunctionType::get(getContext(), getOperandTypes(),
                                            getResultTypes())
                       << ", but " << getCalleeAttr() << " has "
                       << callee.getFunctionType();
}

Operation *RemoteCallOp::getWait() {
  Block *block = (*this)->getBlock();
  Operation *wait = &block->back();
  for (Operation *user : (*this)->getUsers())
    if (Operation *reader = block->findAncestorOpInBlock(*user);
        reader && reader->isBeforeInBlock(wait))
      wait = reader;
  return wait;
}

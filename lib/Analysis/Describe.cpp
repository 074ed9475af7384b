//===- Describe.cpp - Names ops and places for people ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Describe.h"

#include "Analysis/Place.h"
#include "Model/OpModel.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::ebb;

Location ebb::getSourceLocation(Location loc) {
  if (FileLineColRange range = findUserPosition(loc))
    return FileLineColLoc::get(range.getFilename(), range.getStartLine(),
                               range.getStartColumn());
  return loc;
}

std::string ebb::getSourceLine(Location loc) {
  auto position = dyn_cast<FileLineColLoc>(getSourceLocation(loc));
  if (!position)
    return {};
  return llvm::formatv("{0}:{1}", position.getFilename().getValue(),
                       position.getLine());
}

SmallVector<std::string> ebb::getSourceFrames(Location loc) {
  constexpr size_t kMaxFrames = 200;
  SmallVector<std::string> frames;
  loc->walk([&](Location part) {
    if (isa<FileLineColRange>(part))
      frames.push_back(getSourceLine(part));
    return frames.size() < kMaxFrames ? WalkResult::advance()
                                      : WalkResult::interrupt();
  });
  return frames;
}

std::string ebb::describe(Operation *op) {
  std::string line = getSourceLine(op->getLoc());
  return llvm::formatv("'{0}'{1}{2}", op->getName().getStringRef(),
                       line.empty() ? "" : " at ", line);
}

std::string ebb::getOrigin(Value value) {
  if (Operation *op = value.getDefiningOp())
    return op->getName().getStringRef().str();
  std::string origin =
      llvm::formatv("argument {0}", cast<BlockArgument>(value).getArgNumber());
  if (auto name = dyn_cast<NameLoc>(value.getLoc()))
    origin += llvm::formatv(" ({0})", name.getName().getValue());
  return origin;
}

std::string ebb::describe(Block *computation) {
  Operation *op = computation->getParentOp();
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return ("@" + function.getName()).str();
  unsigned number = computation->getParent()->getRegionNumber();
  Control control = getTraits(op).control;
  std::string role = llvm::formatv(
      "{0} {1}", control == Control::Branch ? "branch" : "region", number);
  if (control == Control::Loop || op->getNumRegions() == 1)
    role = number + 1 == op->getNumRegions() ? "the body" : "the condition";
  return role + " of " + describe(op);
}

InFlightDiagnostic ebb::emitErrorAt(Value value) {
  if (isa<OpResult>(value))
    return emitError(value.getLoc());
  Location loc = value.getLoc();
  for (Operation &op : *value.getParentBlock())
    if (getSourceLine(loc).empty())
      loc = op.getLoc();
  return emitError(getSourceLocation(loc))
         << getOrigin(value) << " of " << describe(value.getParentBlock())
         << ": ";
}

//===- OrderingTest.cpp - Tests of orderings and liveness -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/BufferLiveness.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::ebb;

TEST(SequenceOrdering, ACalleeAndItsUsesMoveWithTheSchedule) {
  MLIRContext context;
  context.loadDialect<func::FuncDialect>();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(R"(
    func.func private @make() -> tensor<f32>
    func.func private @callee() {
      return {tag = "inner"}
    }
    func.func @main() {
      %0 = call @make() {tag = "first"} : () -> tensor<f32>
      call @callee() {tag = "site"} : () -> ()
      %1 = call @make() {tag = "other"} : () -> tensor<f32>
      return {tag = "last"}
    })",
                                                             &context);
  ASSERT_TRUE(module);
  llvm::StringMap<Operation *> ops;
  module->walk([&](Operation *op) {
    if (auto tag = op->getAttrOfType<StringAttr>("tag"))
      ops[tag] = op;
  });
  FailureOr<CallContexts> contexts = CallContexts::build(*module, "");
  ASSERT_TRUE(succeeded(contexts));
  SequenceOrdering ordering(*contexts);
  BufferLiveness liveness(ordering);
  BufferId buffer = liveness.addBuffer(ops["first"]->getResult(0));
  liveness.addUse(buffer, {ops["inner"]});

  SmallVector<Operation *> steps = {ops["first"], ops["site"], ops["other"],
                                    ops["last"]};
  EXPECT_EQ(ordering.compare(ops["inner"], ops["other"]), Order::Before);
  EXPECT_EQ(liveness.getLifetime(buffer, steps, 0).last, 1U);

  std::swap(steps[1], steps[2]);
  ordering.setSchedule(steps);
  EXPECT_EQ(ordering.compare(ops["inner"], ops["other"]), Order::After);
  EXPECT_EQ(liveness.getLifetime(buffer, steps, 0).last, 2U);
}

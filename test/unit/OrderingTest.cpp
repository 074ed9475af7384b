//===- OrderingTest.cpp - Tests of ordering along call paths --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ModuleOrdering.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::ebb;

TEST(ModuleOrdering, APathTellsTheRunsOfACalleeApart) {
  MLIRContext context;
  context.loadDialect<func::FuncDialect>();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(R"(
    func.func private @external()
    func.func private @callee() {
      call @external() {tag = "early"} : () -> ()
      return {tag = "late"}
    }
    func.func @main() {
      call @callee() {tag = "first"} : () -> ()
      call @external() {tag = "between"} : () -> ()
      call @callee() {tag = "second"} : () -> ()
      return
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
  DependenceOrdering ordering(*contexts);
  auto compare = [&](ArrayRef<StringRef> lhs, ArrayRef<StringRef> rhs) {
    auto find = [&](StringRef tag) { return ops.at(tag); };
    return ordering.compare(llvm::map_to_vector(lhs, find),
                            llvm::map_to_vector(rhs, find));
  };

  EXPECT_EQ(ordering.compare(ops["early"], ops["between"]), Order::Unordered);
  EXPECT_EQ(compare({"first", "early"}, {"between"}), Order::Before);
  EXPECT_EQ(compare({"second", "early"}, {"between"}), Order::After);
  EXPECT_EQ(compare({"first", "late"}, {"second", "early"}), Order::Before);
  EXPECT_EQ(compare({"first", "late"}, {"first", "early"}), Order::After);
  EXPECT_EQ(compare({"first", "late"}, {"first", "late"}), Order::Same);
  EXPECT_EQ(compare({"first"}, {"first", "late"}), Order::Encloses);
}

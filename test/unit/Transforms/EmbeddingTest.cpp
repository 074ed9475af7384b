//===- EmbeddingTest.cpp - What a host compiler sees ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Analysis/Ordering.h"
#include "ebb/Analysis/Peak.h"
#include "ebb/Dialect/Interfaces.h"
#include "ebb/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <gtest/gtest.h>
#include <thread>

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// An op whose attributes are its answers.
struct HostOp
    : Op<HostOp, MemoryEffectOpInterface::Trait, PlannableOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HostOp)
  using Op::Op;

  static StringRef getOperationName() { return "host.op"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  int64_t getNumber(StringRef name) {
    auto number = (*this)->getAttrOfType<IntegerAttr>(name);
    return number ? number.getInt() : 0;
  }
  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
    if (getNumber("writes"))
      effects.emplace_back(MemoryEffects::Write::get());
  }
  double getMatrixFlops() { return getNumber("matrix"); }
  double getOtherFlops() { return getNumber("other"); }
  int64_t getWorkspaceBytes() { return getNumber("workspace"); }
  bool isRepeatable() { return !getNumber("once"); }
  bool isView() { return getNumber("view"); }
  std::string getDimensionLabels() {
    auto labels = (*this)->getAttrOfType<StringAttr>("labels");
    return labels ? labels.str() : "";
  }
  OpOperand *getUpdatedOperand(OpResult) {
    return getNumber("updates") ? &(*this)->getOpOperand(0) : nullptr;
  }
};

struct HostDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HostDialect)

  explicit HostDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<HostDialect>()) {
    addOperations<HostOp>();
  }
  static StringRef getDialectNamespace() { return "host"; }
};

constexpr int64_t kSize = 4096;

/// Holds `@main(%x)`, whose `body` returns `%y`. Each `!t` takes `kSize`.
struct Host {
  explicit Host(const std::string &body, const std::string &functions = "")
      : handler(&context, [this](Diagnostic &diagnostic) {
          messages += diagnostic.str() + "\n";
        }) {
    context.loadDialect<func::FuncDialect, HostDialect>();
    module = parseSourceString<ModuleOp>(
        "!t = tensor<1024xf32>\n" + functions +
            "func.func @main(%x: !t) -> !t {\n" + body + "\nreturn %y : !t }",
        &context);
    EXPECT_TRUE(module) << messages;
  }

  LogicalResult fit(int64_t budget) {
    FitPassOptions options;
    options.budget = std::to_string(budget);
    PassManager passes(&context);
    passes.addPass(createFitPass(options));
    return passes.run(*module);
  }

  std::string print() {
    std::string text;
    llvm::raw_string_ostream(text) << *module;
    return text;
  }

  /// Returns the ops of ours that have the attribute `name`.
  SmallVector<Operation *> find(StringRef name) {
    SmallVector<Operation *> ops;
    module->walk([&](HostOp op) {
      if (op->hasAttr(name))
        ops.push_back(op);
    });
    return ops;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::string messages;
  ScopedDiagnosticHandler handler;
  OwningOpRef<ModuleOp> module;
};
} // namespace

/// Returns the temporaries at the peak of three ops in a row, of which the
/// second has `attributes` and the third leaves next to nothing.
static int64_t getTemporaries(const std::string &attributes,
                              const std::string &target) {
  Host host(R"(%a = "host.op"(%x) : (!t) -> !t
               %b = "host.op"(%a) {)" +
            attributes + R"(} : (!t) -> !t
               %c = "host.op"(%b) : (!t) -> f32
               %y = "host.op"(%c) : (f32) -> !t)");
  FailureOr<Peak> peak = findPeak(*host.module, {target, ""});
  return succeeded(peak) ? peak->bytes - peak->residentBytes : -1;
}

TEST(PlannableOp, SaysWhatMemoryItTakes) {
  for (const char *target : {"ebb", "xla"}) {
    EXPECT_EQ(getTemporaries("", target), 2 * kSize);
    EXPECT_EQ(getTemporaries("workspace = 8192", target), 4 * kSize);
    EXPECT_EQ(getTemporaries("workspace = -8192", target), 2 * kSize);
    EXPECT_EQ(getTemporaries("view = 1", target), kSize);
    EXPECT_EQ(getTemporaries("updates = 1", target), kSize);
    EXPECT_EQ(getTemporaries("workspace = 9223372036854775807", target), -1);
  }
}

/// Either of the first two values can be dropped while the third op runs.
static std::string getChoice(const std::string &first,
                             const std::string &second) {
  return R"(%a = "host.op"(%x) {first, )" + first + R"(} : (!t) -> !t
            %b = "host.op"(%x) {second, )" +
         second + R"(} : (!t) -> !t
            %c = "host.op"(%a, %b) : (!t, !t) -> f32
            %d = "host.op"(%c) {workspace = 16384} : (f32) -> f32
            %y = "host.op"(%a, %b, %d) : (!t, !t, f32) -> !t)";
}

static std::string getRecomputed(const std::string &first,
                                 const std::string &second) {
  Host host(getChoice(first, second));
  if (failed(host.fit(6 * kSize)))
    return "no fit";
  std::string names;
  for (Operation *op : host.find("ebb.recomputed"))
    names += op->hasAttr("first") ? "first" : "second";
  return names;
}

TEST(PlannableOp, SteersWhatIsRecomputed) {
  std::string none = "other = 0";
  for (std::string dear : {"matrix = 1000000000", "other = 1000000000",
                           "once = 1", "writes = 1"}) {
    EXPECT_EQ(getRecomputed(dear, none), "second") << dear;
    EXPECT_EQ(getRecomputed(none, dear), "first") << dear;
  }
  EXPECT_EQ(getRecomputed("once = 1", "writes = 1"), "no fit");
}

TEST(PlannableOp, IsSplitByItsLabels) {
  auto makeBody = [](const std::string &labels) {
    return R"(%0 = "host.op"(%x, %x) {labels = ")" + labels + R"("}
                  : (!t, !t) -> tensor<1024x1024xf32>
              %y = "host.op"(%0) {labels = "i*->i", last, matrix = 10000000000} : (tensor<1024x1024xf32>) -> !t)";
  };
  constexpr int64_t kBudget = 600 * kSize;
  Host host(makeBody("i,j->ij"));
  ASSERT_TRUE(succeeded(host.fit(kBudget))) << host.messages;
  Operation *last = host.find("last").front();
  EXPECT_EQ(last->getParentOp()->getName().getStringRef(), "scf.for");
  EXPECT_EQ(cast<ShapedType>(last->getOperand(0).getType()).getShape(),
            ArrayRef<int64_t>({512, 1024}));
  EXPECT_TRUE(failed(Host(makeBody("*,j->*j")).fit(kBudget)));
  EXPECT_TRUE(failed(Host(makeBody("")).fit(kBudget)));
}

TEST(Embedding, AMissIsAnErrorAndChangesNothing) {
  Host host(getChoice("once = 1", "once = 1"));
  std::string before = host.print();
  EXPECT_TRUE(failed(host.fit(6 * kSize)));
  EXPECT_NE(host.messages.find("cannot fit the budget"), std::string::npos);
  EXPECT_EQ(host.print(), before);
  EXPECT_TRUE(failed(findPeak(*host.module, {"tpu", ""})));
  EXPECT_TRUE(
      failed(Ordering::build(*host.module, Ordering::By::Sequence, "absent")));
}

TEST(Embedding, OnlyTheHandlerHearsOfThePasses) {
  Host host(getChoice("other = 0", "other = 0"));
  PassManager passes(&host.context);
  passes.addPass(createReportPass());
  passes.addPass(createPrintOrderingPass());
  passes.addPass(createPrintPeaksPass());
  testing::internal::CaptureStderr();
  EXPECT_TRUE(succeeded(host.fit(6 * kSize)));
  EXPECT_TRUE(succeeded(passes.run(*host.module)));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_NE(host.messages.find("ebb-fit: peak"), std::string::npos);
  EXPECT_NE(host.messages.find("peak memory of @main"), std::string::npos);
}

TEST(Embedding, OrdersAcrossCalls) {
  Host host(R"(%a = call @used(%x) : (!t) -> !t
               %b = "host.op"(%x) {tag} : (!t) -> !t
               %y = "host.op"(%a, %b) {tag} : (!t, !t) -> !t)",
            R"(func.func private @unused() {
                 "host.op"() {tag} : () -> ()
                 return
               }
               func.func private @used(%x: !t) -> !t {
                 %y = "host.op"(%x) {tag} : (!t) -> !t
                 return %y : !t
               })");
  SmallVector<Operation *> ops = host.find("tag");
  Ordering written = *Ordering::build(*host.module, Ordering::By::Sequence);
  Ordering needed = *Ordering::build(*host.module, Ordering::By::Dependence);
  EXPECT_EQ(written.compare(ops[1], ops[2]), Order::Before);
  EXPECT_EQ(needed.compare(ops[1], ops[2]), Order::Unordered);
  EXPECT_EQ(needed.compare(ops[3], ops[1]), Order::After);
  EXPECT_EQ(written.compare(ops[0], ops[3]), Order::Unordered);
  EXPECT_EQ(written.compare(ops[3], *host.module), Order::Unordered);
}

TEST(Embedding, FitsInThreadsShareNothing) {
  auto run = [](size_t index) {
    Host host(getChoice("other = 0", "other = 1"));
    EXPECT_TRUE(succeeded(host.fit((5 + index % 3) * kSize)));
    return host.messages + host.print();
  };
  std::vector<std::string> results(6);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t index = 0; index < results.size(); ++index)
    threads.emplace_back([&, index] { results[index] = run(index); });
  for (std::thread &thread : threads)
    thread.join();
  for (auto [index, result] : llvm::enumerate(results))
    EXPECT_EQ(result, run(index));
  EXPECT_NE(results[0], results[1]);
}

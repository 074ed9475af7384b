//===- ExecutableTest.cpp - A step stays within its arena -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Executable.h"

#include "Runtime/CpuDevice.h"
#include "Runtime/ThreadPool.h"
#include "ebb/StableHLO/Dialects.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

#include <atomic>
#include <dlfcn.h>

using namespace mlir;
using namespace mlir::ebb;

static std::atomic<bool> isWatching;
static std::atomic<int> numAllocations;

#if LLVM_ADDRESS_SANITIZER_BUILD || LLVM_THREAD_SANITIZER_BUILD
static constexpr bool kSeesAllocations = false;
#else
static constexpr bool kSeesAllocations = true;

/// OpenBLAS's own packing buffers are the one thing outside the arena.
static void noteAllocation(const void *caller) {
  Dl_info info;
  if (isWatching && (dladdr(caller, &info) == 0 ||
                     !StringRef(info.dli_fname).contains("openblas")))
    ++numAllocations;
}

// These take the place of the C library's functions in the whole process.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) noexcept {
  noteAllocation(__builtin_return_address(0));
  return __libc_malloc(size);
}
void *calloc(size_t count, size_t size) noexcept {
  noteAllocation(__builtin_return_address(0));
  return __libc_calloc(count, size);
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  noteAllocation(__builtin_return_address(0));
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif

/// Has each kind of launch, and each large enough for the threads.
static constexpr StringLiteral kModule = R"(
!m = tensor<512x512xf32>
!image = tensor<4x32x32x64xf32>
func.func private @layer(%x: !m) -> !m {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %1 = stablehlo.tanh %0 : !m
  return %1 : !m
}
func.func @main(%x: !m, %filter: tensor<3x3x64x64xf32>) -> !image {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, !m
  cond {
    %go = stablehlo.compare LE, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %z = func.call @layer(%y) : (!m) -> !m
    stablehlo.return %next, %z : tensor<i32>, !m
  }
  %1 = stablehlo.reshape %0#1 : (!m) -> !image
  %2 = stablehlo.convolution(%1, %filter)
    dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
    window = {pad = [[1, 1], [1, 1]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (!image, tensor<3x3x64x64xf32>) -> !image
  return %2 : !image
})";

TEST(Executable, AllocatesNothingButItsArena) {
  if (!kSeesAllocations)
    GTEST_SKIP() << "a sanitizer has taken over malloc";
  DialectRegistry registry;
  registry.insert<func::FuncDialect>();
  registerStableHLODialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(kModule, &context);
  ASSERT_TRUE(module);
  runtime::Allocator allocator;
  auto executable = Executable::compile(*module, {}, allocator);
  ASSERT_TRUE(executable);
  runtime::CpuDevice device;
  runtime::ThreadPool pool(3);
  runtime::ExecutionContext execution(device);
  execution.setThreadPool(&pool);

  isWatching = true;
  runtime::Status status = executable->runStep(execution);
  int inStep = numAllocations.exchange(0);
  std::string sample(100, 'x');
  isWatching = false;
  EXPECT_FALSE(status.failed());
  EXPECT_EQ(inStep, 0);
  EXPECT_EQ(numAllocations, 1) << "the count misses " << sample;
  EXPECT_EQ(allocator.getHighWaterMark(), executable->getProgram().arenaBytes);
}

TEST(Allocator, KeepsItsHighWaterMark) {
  runtime::Allocator allocator;
  runtime::Allocator::Memory first, second;
  ASSERT_FALSE(allocator.allocate(100, first).failed());
  ASSERT_FALSE(allocator.allocate(28, second).failed());
  first.reset();
  ASSERT_FALSE(allocator.allocate(50, first).failed());
  EXPECT_TRUE(allocator.allocate(int64_t(1) << 60, second).failed());
  EXPECT_EQ(allocator.getHighWaterMark(), 128);
}

TEST(AllocatorDeathTest, TrapsAnAccessPastTheEnd) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  runtime::Allocator allocator;
  runtime::Allocator::Memory memory;
  ASSERT_FALSE(allocator.allocate(128, memory).failed());
  volatile char *bytes = memory.get();
  bytes[127] = 1;
  EXPECT_DEATH(bytes[128] = 1, "");
}

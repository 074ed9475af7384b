//===- CountingAllocator.cpp - Measures a program's heap ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

/// Precedes each allocation.
struct alignas(std::max_align_t) Header {
  size_t size;
};

struct Heap {
  ~Heap() { std::fprintf(stderr, "peak %zu leaked %zu\n", peak, live); }

  size_t live = 0;
  size_t peak = 0;
};

} // namespace

static Heap heap;

extern "C" void *countingMalloc(size_t size) {
  auto *header = static_cast<Header *>(std::malloc(sizeof(Header) + size));
  if (!header)
    std::abort();
  header->size = size;
  heap.live += size;
  heap.peak = std::max(heap.peak, heap.live);
  return header + 1;
}

/// Spoils the memory and never reuses it, so that a buffer that is freed too
/// early changes the results.
extern "C" void countingFree(void *pointer) {
  size_t size = (static_cast<Header *>(pointer) - 1)->size;
  std::memset(pointer, 0xA5, size);
  heap.live -= size;
}

//===- LazyBlas.cpp - Loads OpenBLAS when it is called --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A program that links this starts on a machine without OpenBLAS, which a GPU
// never needs.

#include <cblas.h>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

template <typename Function>
static Function *find(const char *name) {
  static void *library = dlopen("libopenblas.so.0", RTLD_NOW);
  void *function = library ? dlsym(library, name) : nullptr;
  if (!function) {
    std::fprintf(
        stderr,
        "error: matrix products on the CPU need OpenBLAS (libopenblas.so.0)\n");
    std::_Exit(1);
  }
  return reinterpret_cast<Function *>(function);
}

#define FORWARD(NAME, ...)                                                     \
  static auto *const function = find<decltype(NAME)>(#NAME);                   \
  return function(__VA_ARGS__)

// NOLINTBEGIN(readability-identifier-naming)
void openblas_set_num_threads(int count) {
  FORWARD(openblas_set_num_threads, count);
}

int openblas_get_parallel() { FORWARD(openblas_get_parallel, ); }

void cblas_sgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE opA, CBLAS_TRANSPOSE opB,
                 blasint m, blasint n, blasint k, float alpha, const float *a,
                 blasint lda, const float *b, blasint ldb, float beta, float *c,
                 blasint ldc) {
  FORWARD(cblas_sgemm, order, opA, opB, m, n, k, alpha, a, lda, b, ldb, beta, c,
          ldc);
}

void cblas_dgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE opA, CBLAS_TRANSPOSE opB,
                 blasint m, blasint n, blasint k, double alpha, const double *a,
                 blasint lda, const double *b, blasint ldb, double beta,
                 double *c, blasint ldc) {
  FORWARD(cblas_dgemm, order, opA, opB, m, n, k, alpha, a, lda, b, ldb, beta, c,
          ldc);
}
// NOLINTEND(readability-identifier-naming)

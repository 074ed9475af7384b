// RUN: ebb-opt %s --ebb-emit-kernels | FileCheck %s --implicit-check-not=kernel.2

!m = tensor<512x512xf32>

// The transpose is read through, the two elementwise ops are one kernel that
// works in place, and the second layer shares that kernel.
// CHECK-LABEL: func.func @ebb_main(%arg0: !llvm.ptr)
// CHECK:       call @ebbMatrixProduct(
// CHECK-NOT:   call @
// CHECK:       llvm.mlir.addressof @kernel.0.task
// CHECK-NEXT:  call @ebbLaunch(
// CHECK-NOT:   call @
// CHECK:       call @ebbMatrixProduct(
// CHECK:       llvm.mlir.addressof @kernel.0.task
// CHECK-NEXT:  call @ebbLaunch(
// CHECK:       call @kernel.1(
// CHECK-NEXT:  return

// CHECK-LABEL: func.func private @kernel.0(
// CHECK-SAME:    %arg0: i64, %arg1: i64, %arg2: !llvm.ptr {llvm.noalias})
// CHECK:       scf.for %{{.*}} = %arg0 to %arg1
// CHECK:       llvm.load
// CHECK-NEXT:  arith.negf
// CHECK-NEXT:  math.tanh
// CHECK:       llvm.store
func.func @main(%x: !m) -> (!m, tensor<1x1xf32>) {
  %t = stablehlo.transpose %x, dims = [1, 0] : (!m) -> !m
  %0 = stablehlo.dot_general %t, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %1 = stablehlo.negate %0 : !m
  %2 = stablehlo.tanh %1 : !m
  %3 = stablehlo.dot_general %2, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m
  %4 = stablehlo.negate %3 : !m
  %5 = stablehlo.tanh %4 : !m
  %6 = stablehlo.slice %x [0:1, 0:1] : (!m) -> tensor<1x1xf32>
  return %5, %6 : !m, tensor<1x1xf32>
}

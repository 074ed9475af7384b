// RUN: ebb-opt %s --ebb-strip | mlir-opt | FileCheck %s

// CHECK-LABEL: func @main
// CHECK-NEXT: math.exp %arg0 {other.mark} :
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = ebb.barrier %x : tensor<4xf32>
  %1 = math.exp %0 {ebb.recomputed, ebb.cost = 1.0, other.mark} : tensor<4xf32>
  return %1 : tensor<4xf32>
}

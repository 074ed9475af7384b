// Both stacks are read forwards, and repeat one value, so neither is needed.
// The value of the second is a result of the first loop.

// RUN: ebb-opt %s --ebb-fit="budget=min split=false" | FileCheck %s

// CHECK: func.func @main
// CHECK-NOT: tensor<8x1024xf32>

func.func @main(%x: tensor<1024xf32>) -> tensor<1024xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %e = tensor.empty() : tensor<8x1024xf32>
  %a:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%h = %x, %s = %e) -> (tensor<1024xf32>, tensor<8x1024xf32>) {
    %t = math.tanh %h : tensor<1024xf32>
    %u = tensor.insert_slice %x into %s[%i, 0] [1, 1024] [1, 1] : tensor<1024xf32> into tensor<8x1024xf32>
    scf.yield %t, %u : tensor<1024xf32>, tensor<8x1024xf32>
  }
  %b:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%h = %a#0, %s = %e) -> (tensor<1024xf32>, tensor<8x1024xf32>) {
    %t = math.tanh %h : tensor<1024xf32>
    %u = tensor.insert_slice %a#0 into %s[%i, 0] [1, 1024] [1, 1] : tensor<1024xf32> into tensor<8x1024xf32>
    scf.yield %t, %u : tensor<1024xf32>, tensor<8x1024xf32>
  }
  %p = scf.for %i = %c0 to %c8 step %c1 iter_args(%h = %b#0) -> (tensor<1024xf32>) {
    %r = tensor.extract_slice %a#1[%i, 0] [1, 1024] [1, 1] : tensor<8x1024xf32> to tensor<1024xf32>
    %t = arith.addf %h, %r : tensor<1024xf32>
    scf.yield %t : tensor<1024xf32>
  }
  %q = scf.for %i = %c0 to %c8 step %c1 iter_args(%h = %p) -> (tensor<1024xf32>) {
    %r = tensor.extract_slice %b#1[%i, 0] [1, 1024] [1, 1] : tensor<8x1024xf32> to tensor<1024xf32>
    %t = arith.addf %h, %r : tensor<1024xf32>
    scf.yield %t : tensor<1024xf32>
  }
  return %q : tensor<1024xf32>
}

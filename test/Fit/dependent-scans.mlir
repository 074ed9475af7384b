// RUN: ebb-opt %s --ebb-fit="budget=min effort=fast" -o /dev/null 2>&1 | FileCheck %s

// The second scan stacks the gradient of the first. Rewriting the first
// replaces that value, and the second must go on with the new one.

// CHECK-COUNT-2: in place of 512.00 KiB of stacks

!t = tensor<1024xf32>
!s = tensor<64x1024xf32>
func.func @main(%x: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %e1 = tensor.empty() : !s
  %g1 = tensor.empty() : !s
  %f1:3 = scf.for %i = %c0 to %c64 step %c1 iter_args(%h = %x, %s = %e1, %u = %g1) -> (!t, !s, !s) {
    %a = math.tanh %h : !t
    %s2 = tensor.insert_slice %a into %s[%i, 0] [1, 1024] [1, 1] : !t into !s
    %u2 = tensor.insert_slice %h into %u[%i, 0] [1, 1024] [1, 1] : !t into !s
    scf.yield %a, %s2, %u2 : !t, !s, !s
  }
  %b1 = scf.for %i = %c0 to %c64 step %c1 iter_args(%d = %f1#0) -> !t {
    %j = arith.subi %c63, %i : index
    %a = tensor.extract_slice %f1#1[%j, 0] [1, 1024] [1, 1] : !s to !t
    %u = tensor.extract_slice %f1#2[%j, 0] [1, 1024] [1, 1] : !s to !t
    %m = arith.mulf %d, %a : !t
    %p = arith.addf %m, %u : !t
    scf.yield %p : !t
  }
  %e2 = tensor.empty() : !s
  %g2 = tensor.empty() : !s
  %f2:3 = scf.for %i = %c0 to %c64 step %c1 iter_args(%h = %x, %s = %e2, %u = %g2) -> (!t, !s, !s) {
    %a = math.tanh %h : !t
    %s2 = tensor.insert_slice %a into %s[%i, 0] [1, 1024] [1, 1] : !t into !s
    %u2 = tensor.insert_slice %b1 into %u[%i, 0] [1, 1024] [1, 1] : !t into !s
    scf.yield %a, %s2, %u2 : !t, !s, !s
  }
  %b2 = scf.for %i = %c0 to %c64 step %c1 iter_args(%d = %f2#0) -> !t {
    %j = arith.subi %c63, %i : index
    %a = tensor.extract_slice %f2#1[%j, 0] [1, 1024] [1, 1] : !s to !t
    %u = tensor.extract_slice %f2#2[%j, 0] [1, 1024] [1, 1] : !s to !t
    %m = arith.mulf %d, %a : !t
    %p = arith.addf %m, %u : !t
    scf.yield %p : !t
  }
  return %b2 : !t
}

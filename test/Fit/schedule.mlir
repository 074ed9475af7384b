// RUN: ebb-opt %s --ebb-schedule | FileCheck %s
// RUN: ebb-opt %s --ebb-fit=budget=min --ebb-strip | FileCheck %s

// Each large value is reduced before the next is made.

!large = tensor<1024xf32>
!small = tensor<f32>

// CHECK-LABEL: func @main
// CHECK-NOT: ebb.
// CHECK: linalg.exp
// CHECK-NOT: linalg.log
// CHECK: linalg.dot
// CHECK: linalg.log
// CHECK: linalg.dot
// CHECK-NOT: ebb.
func.func @main(%x: !large, %start: !small) -> !small {
  %empty = tensor.empty() : !large
  %a = linalg.exp ins(%x : !large) outs(%empty : !large) -> !large
  %b = linalg.log ins(%x : !large) outs(%empty : !large) -> !large
  %0 = linalg.dot ins(%a, %x : !large, !large) outs(%start : !small) -> !small
  %1 = linalg.dot ins(%b, %x : !large, !large) outs(%0 : !small) -> !small
  return %1 : !small
}

// RUN: ebb-opt %s --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=BEFORE
// RUN: ebb-opt %s --ebb-rematerialize=budget=96KiB | FileCheck %s
// RUN: ebb-opt %s --ebb-rematerialize=budget=96KiB --ebb-report -o /dev/null 2>&1 | FileCheck %s --check-prefix=AFTER

// A callee that stays gets what is left at its tightest site, which is in the
// loop, where a carry is alive too.

// BEFORE: peak memory of @main, target xla: 112.00 KiB
// BEFORE: the peak falls in 'stablehlo.dot_general'
// BEFORE-NEXT: run by 'func.call'
// BEFORE-NEXT: run by 'stablehlo.while'
// AFTER: peak memory of @main, target xla: 96.00 KiB

!t = tensor<64x64xf32>

// CHECK-LABEL: func private @layers
// CHECK: dot_general {{.*}}ebb.recomputed
// CHECK-NOT: ebb.recomputed
func.func private @layers(%x: !t, %w: !t) -> !t attributes {no_inline} {
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %b = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %c = stablehlo.dot_general %b, %w, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %dc = stablehlo.dot_general %c, %w, contracting_dims = [1] x [1] : (!t, !t) -> !t
  %db = stablehlo.dot_general %dc, %b, contracting_dims = [1] x [1] : (!t, !t) -> !t
  %da = stablehlo.dot_general %db, %a, contracting_dims = [1] x [1] : (!t, !t) -> !t
  return %da : !t
}

func.func @main(%x: !t, %w: !t) {
  %0 = call @layers(%x, %w) : (!t, !t) -> !t
  %1 = stablehlo.while(%carry = %0) : !t
  cond {
    %go = stablehlo.custom_call @poll() {has_side_effect = true} : () -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = func.call @layers(%carry, %w) : (!t, !t) -> !t
    stablehlo.return %next : !t
  }
  return
}

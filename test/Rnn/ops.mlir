// RUN: ebb-opt %s | ebb-opt | FileCheck %s
// RUN: ebb-opt %s --cse --canonicalize | FileCheck %s
// RUN: ebb-opt %s --ebb-report="entry=inference" -o /dev/null 2>&1 | FileCheck %s --check-prefix=BOUND
// RUN: ebb-opt %s --ebb-fit="entry=twice budget=min" | FileCheck %s --check-prefix=FIT

!x = tensor<5x3x2xf32>
!w = tensor<96xf32>
!h = tensor<1x3x4xf32>
!y = tensor<5x3x4xf32>
!n = tensor<3xi32>
!r = tensor<2720xi8>

// The workspace is 8 MiB + 16 KiB + 8 * 96 + 4 * 13 * 3 * 32, rounded up to 256.
// Arguments and results take 840 bytes, and 24 are padding.
// BOUND: (8411744 bytes)
// CHECK-LABEL: @inference
// CHECK: ebb.rnn_forward gru %arg0, %arg1 state(%arg2) :
func.func @inference(%x: !x, %w: !w, %h: !h) -> !y {
  %y, %hy = ebb.rnn_forward gru %x, %w state(%h) : (!x, !w, !h) -> (!y, !h)
  return %y : !y
}

// Equal forward passes stay apart, since each reserve serves one backward pass.
// CHECK-LABEL: @twice
// CHECK-COUNT-2: ebb.rnn_forward gru %arg0, %arg1 state(%arg2) lengths(%arg3) {workspace_bytes = 512 : i64}
// CHECK-COUNT-2: ebb.rnn_backward gru %arg0, %arg1 state(%arg2) lengths(%arg3) saved({{.*}}) gradients(
// FIT-LABEL: @twice
// FIT: ebb.rnn_forward
// FIT: ebb.rnn_backward
// FIT: ebb.rnn_forward
// FIT: ebb.rnn_backward
func.func @twice(%x: !x, %w: !w, %h: !h, %n: !n, %dy: !y) -> (!w, !w) {
  %a:3 = ebb.rnn_forward gru %x, %w state(%h) lengths(%n) {workspace_bytes = 512} : (!x, !w, !h, !n) -> (!y, !h, !r)
  %b:3 = ebb.rnn_forward gru %x, %w state(%h) lengths(%n) {workspace_bytes = 512} : (!x, !w, !h, !n) -> (!y, !h, !r)
  %c:3 = ebb.rnn_backward gru %x, %w state(%h) lengths(%n) saved(%a#0, %a#2) gradients(%dy, %h) {workspace_bytes = 512}
      : (!x, !w, !h, !n, !y, !r, !y, !h) -> (!x, !w, !h)
  %d:3 = ebb.rnn_backward gru %x, %w state(%h) lengths(%n) saved(%b#0, %b#2) gradients(%b#0, %h) {workspace_bytes = 512}
      : (!x, !w, !h, !n, !y, !r, !y, !h) -> (!x, !w, !h)
  return %c#1, %d#1 : !w, !w
}

// RUN: split-file %s %t
// RUN: ebb-opt %ebb_source_dir/benchmarks/workloads/cudnn_lstm.mlir --ebb-convert-rnn -o %t/lstm.mlir
// RUN: FileCheck %s --check-prefix=LSTM --implicit-check-not=custom_call --implicit-check-not='stablehlo.add %' < %t/lstm.mlir
// RUN: ebb-opt %t/lstm.mlir --ebb-fit=budget=1GiB -o /dev/null 2>&1 | FileCheck %s --check-prefix=FIT
// RUN: ebb-opt %t/kept.mlir --ebb-convert-rnn | FileCheck %s --check-prefix=KEPT
// RUN: ebb-opt %t/errors.mlir --ebb-convert-rnn --split-input-file --verify-diagnostics

// LSTM-COUNT-6: ebb.rnn_forward lstm {{.*}} {allow_tf32, batch_major, workspace_bytes = 219546368 : i64} {{.*}} tensor<167772416xi8>)
// LSTM-COUNT-6: ebb.rnn_backward lstm {{.*}} {allow_tf32, batch_major, workspace_bytes = 219546368 : i64}

// FIT: target ebb
// FIT: recomputed {{.*}} ebb.rnn_forward

//--- kept.mlir
// A reserve that is returned keeps its type, a gradient that does not start at
// zero is added, and the older target has the same meaning.
// KEPT: ebb.rnn_forward lstm %arg0, %arg2 state(%arg1, %arg1) lengths(%arg3) {batch_major, workspace_bytes = 4096 : i64} {{.*}} tensor<512xf32>)
// KEPT: %[[DX:.*]], %[[DW:.*]], %{{.*}} = ebb.rnn_backward lstm %arg0, %arg2 {{.*}} gradients(%arg0, %arg1, %arg1)
// KEPT: stablehlo.add %arg2, %[[DW]]
!x = tensor<2x3x1xf32>
!h = tensor<1x2x1xf32>
!w = tensor<16xf32>
!n = tensor<2xi32>
!s = tensor<1024xf32>
!r = tensor<512xf32>
func.func @main(%x: !x, %h: !h, %w: !w, %n: !n) -> (!w, !r) {
  %0:5 = stablehlo.custom_call @cudnn_rnn(%x, %h, %h, %w, %n) {backend_config = "\01\00\00\00\01\00\00\00\01\00\00\00\02\00\00\00\03\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\04\00\00\00\02\00\00"}
      : (!x, !h, !h, !w, !n) -> (!x, !h, !h, !s, !r)
  %1:5 = stablehlo.custom_call @cudnn_rnn_bwd(%x, %h, %h, %x, %h, %h, %w, %0#0, %0#4, %w, %n) {backend_config = "\01\00\00\00\01\00\00\00\01\00\00\00\02\00\00\00\03\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\04\00\00\00\02\00\00"}
      : (!x, !h, !h, !x, !h, !h, !w, !x, !r, !w, !n) -> (!x, !h, !h, !w, !s)
  return %1#3, %0#4 : !w, !r
}

//--- errors.mlir
func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs 5 operands and 5 results for the target 'cudnn_rnn_ffi'}}
  %0 = stablehlo.custom_call @cudnn_rnn_ffi(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

!x = tensor<2x3x1xf32>
!h = tensor<2x2x1xf32>
!w = tensor<32xf32>
func.func @main(%x: !x, %h: !h, %w: !w, %n: tensor<2xi32>) {
  // expected-error @+1 {{has dropout, which ebb's RNNs do not support}}
  %0:5 = stablehlo.custom_call @cudnn_rnn(%x, %h, %h, %w, %n) {backend_config = "\01\00\00\00\01\00\00\00\02\00\00\00\02\00\00\00\03\00\00\00\00\00\00\3F\00\00\00\00"}
      : (!x, !h, !h, !w, tensor<2xi32>) -> (!x, !h, !h, !w, !w)
  return
}

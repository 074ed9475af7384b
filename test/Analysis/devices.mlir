// RUN: split-file %s %t
// DEFINE: %{opt} = ebb-opt -o /dev/null
// RUN: %{opt} --ebb-print-ordering %t/order.mlir 2>&1 | FileCheck %t/order.mlir --check-prefixes=CHECK,SEQ
// RUN: %{opt} --ebb-print-ordering=by=dependence %t/order.mlir 2>&1 | FileCheck %t/order.mlir --check-prefixes=CHECK,DEP
// RUN: %{opt} --ebb-print-liveness %t/order.mlir 2>&1 | FileCheck %t/order.mlir --check-prefix=LIVE
// RUN: %{opt} --ebb-print-peaks %t/peak.mlir 2>&1 | FileCheck %t/peak.mlir
// RUN: %{opt} --ebb-report=json=- %t/peak.mlir 2>%t/report | FileCheck %t/peak.mlir --check-prefix=JSON
// RUN: FileCheck %t/peak.mlir --check-prefix=REPORT < %t/report
// RUN: %{opt} --ebb-report --split-input-file --verify-diagnostics=only-expected %t/refused.mlir

//--- order.mlir
!t = tensor<4xf32>
func.func private @first(%x: !t) -> !t {
  %0 = stablehlo.sine %x {tag = "a_first"} : !t
  return %0 : !t
}
func.func private @second(%x: !t) -> !t {
  %0 = stablehlo.sine %x {tag = "b_second"} : !t
  return %0 : !t
}
func.func private @beside(%x: !t) -> !t {
  %0 = stablehlo.sine %x {tag = "c_beside"} : !t
  return %0 : !t
}
func.func @main(%x: !t) -> (!t, !t, !t, !t, !t) {
  %sent = stablehlo.abs %x {tag = "g_sent"} : !t
  %0 = ebb.remote_call @first on "cpu:1" (%sent) : (!t) -> !t
  %1 = ebb.remote_call @second on "cpu:1" (%x) : (!t) -> !t
  %2 = ebb.remote_call @beside on "cpu:2" (%x) : (!t) -> !t
  %3 = stablehlo.abs %x {tag = "d_meanwhile"} : !t
  %4 = stablehlo.abs %0 {tag = "e_reader"} : !t
  %5 = stablehlo.cosine %x {tag = "f_later"} : !t
  return %1, %2, %3, %4, %5 : !t, !t, !t, !t, !t
}
// CHECK: a_first before b_second
// CHECK-NEXT: a_first unordered c_beside
// CHECK-NEXT: a_first unordered d_meanwhile
// CHECK-NEXT: a_first before e_reader
// SEQ-NEXT: a_first before f_later
// DEP-NEXT: a_first unordered f_later
// CHECK-NEXT: a_first after g_sent
// CHECK: b_second unordered f_later

// Buffers of different devices never compete, and an operand lasts until the wait.
// LIVE: a_first interferes with:{{$}}
// LIVE: c_beside interferes with:{{$}}
// LIVE: g_sent interferes with: d_meanwhile e_reader{{$}}

//--- peak.mlir
!t = tensor<256xf32>
!u = tensor<1024xf32>
func.func private @small(%x: !t) -> !t {
  %0 = stablehlo.sine %x : !t
  return %0 : !t
}
func.func private @large(%x: !t) -> !t {
  %0 = stablehlo.concatenate %x, %x, %x, %x, dim = 0 : (!t, !t, !t, !t) -> !u
  %1 = stablehlo.optimization_barrier %0 : !u
  %2 = stablehlo.slice %1 [0:256] : (!u) -> !t
  return %2 : !t
}
func.func @main(%x: !t) -> !t attributes {ebb.device = "cuda:0"} {
  %0 = stablehlo.abs %x : !t
  %1 = ebb.remote_call @small on "cpu:1" (%0) {tag = "first"} : (!t) -> !t
  %2 = ebb.remote_call @large on "cpu:1" (%x) {tag = "second"} : (!t) -> !t
  %3 = ebb.remote_call @small on "cpu:2" (%1) {tag = "third"} : (!t) -> !t
  %4 = stablehlo.add %2, %3 : !t
  %5 = ebb.remote_call @small on "cuda:0" (%4) : (!t) -> !t
  return %5 : !t
}
// CHECK: @main on cuda:0
// CHECK-NEXT: @main: peak 4096
// CHECK: 3072 first
// CHECK-NEXT: 4096 second
// CHECK-NEXT: 4096 third
// CHECK: 'func.call'
// CHECK: @small on cpu:1
// CHECK-NEXT: @small: peak 2048
// CHECK: @large on cpu:1
// CHECK-NEXT: @large: peak 6144
// CHECK: @small on cpu:2

// REPORT: on cuda:0, peak memory of @main, target ebb: 4.00 KiB
// REPORT: on cpu:1, peak memory of @large, target ebb: 6.00 KiB
// REPORT: on cpu:2, peak memory of @small, target ebb: 2.00 KiB

// JSON: "devices": [
// JSON: "device": "cpu:1",
// JSON-NEXT: "function": "large",
// JSON-NEXT: "peak_bytes": 6144

//--- refused.mlir
func.func private @back() {
  return
}
func.func private @there() {
  ebb.remote_call @back on "cpu:0" () : () -> ()
  return
}
func.func @main() {
  // expected-error @+1 {{@there on cpu:1 calls back to cpu:0}}
  ebb.remote_call @there on "cpu:1" () : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{recursion is not supported}}
  ebb.remote_call @main on "cpu:1" () : () -> ()
  return
}

// -----

func.func private @nothing() {
  return
}
func.func @main() -> tensor<4xindex> {
  %0 = tensor.generate {
  ^bb0(%i: index):
    // expected-error @+1 {{a remote call cannot run per element}}
    ebb.remote_call @nothing on "cpu:1" () : () -> ()
    tensor.yield %i : index
  } : tensor<4xindex>
  return %0 : tensor<4xindex>
}

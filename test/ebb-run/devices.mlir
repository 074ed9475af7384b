// RUN: ebb-run %s --steps=2 --transfers=- 2>%t.peaks | FileCheck %s
// RUN: FileCheck %s --check-prefix=PEAKS < %t.peaks

// With the entry on the callees' device, nothing is sent.
// RUN: ebb-run %s --device=cpu:1 --transfers=- | FileCheck %s --check-prefix=LOCAL
// LOCAL: {"step": 1, "devices": {}}

// RUN: sed s/cpu:1/tpu:0/ %s | not ebb-run - 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown device 'tpu:0'; a device is cpu:N or cuda:N
// RUN: not ebb-run %s --emit=%t.folder 2>&1 | FileCheck %s --check-prefix=EMIT
// EMIT: error: --emit does not support remote calls to another device
// RUN: ebb-run %s --device=cpu:1 --emit=%t.folder && %t.folder/run

!t = tensor<4xi32>

// The two take turns in one arena, and each must find its own constants there.
func.func private @plus(%x: !t) -> !t {
  %c = stablehlo.constant dense<[1, 2, 3, 4]> : !t
  %0 = stablehlo.add %x, %c : !t
  return %0 : !t
}
func.func private @times(%x: !t, %by: tensor<i32>) -> !t {
  %c = stablehlo.constant dense<[5, 6, 7, 8]> : !t
  %all = stablehlo.broadcast_in_dim %by, dims = [] : (tensor<i32>) -> !t
  %0 = stablehlo.multiply %x, %c : !t
  %1 = stablehlo.multiply %0, %all : !t
  return %1 : !t
}

// A scalar constant and a slice have no buffer of their own until they are sent.
func.func @main() attributes {ebb.device = "cpu:3"} {
  %long = arith.constant dense<[9, 0, 1, 2, 3]> : tensor<5xi32>
  %x = tensor.extract_slice %long[1] [4] [1] : tensor<5xi32> to !t
  %two = stablehlo.constant dense<2> : tensor<i32>
  %0 = ebb.remote_call @plus on "cpu:1" (%x) : (!t) -> !t
  %1 = ebb.remote_call @times on "cpu:1" (%x, %two) : (!t, tensor<i32>) -> !t
  %2 = ebb.remote_call @plus on "cpu:1" (%0) : (!t) -> !t
  %sum = stablehlo.add %1, %2 : !t
  %expected = stablehlo.constant dense<[2, 17, 36, 59]> : !t
  stablehlo.custom_call @check.expect_eq(%sum, %expected) {has_side_effect = true} : (!t, !t) -> ()
  return
}

// CHECK: {"step": 2, "devices": {
// CHECK: "tensor": "times/arg1", "source": "cpu:3", "destination": "cpu:1", "bytes": 4, "method": "memcpy", "details": "tensor<i32>"
// CHECK: {"source": "cpu:1", "destination": "cpu:3", "count": 6, "bytes": 96,
// CHECK: {"source": "cpu:3", "destination": "cpu:1", "count": 8, "bytes": 104,

// PEAKS: peak memory on cpu:3:
// PEAKS-NEXT: peak memory on cpu:1: 64 B

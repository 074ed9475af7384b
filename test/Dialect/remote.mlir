// RUN: ebb-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @main
// CHECK-SAME: {ebb.device = "cuda:0"}
// CHECK: ebb.remote_call @twice on "cpu:1" (%arg0) : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
// CHECK: ebb.remote_call @nothing on "cpu:2" () : () -> ()
func.func @main(%x: tensor<8xf32>) attributes {ebb.device = "cuda:0"} {
  %y:2 = ebb.remote_call @twice on "cpu:1" (%x) : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  ebb.remote_call @nothing on "cpu:2" () : () -> ()
  return
}
func.func private @twice(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  return %x, %x : tensor<8xf32>, tensor<8xf32>
}
func.func private @nothing() {
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{calls @declared, which is not a function with a body}}
  ebb.remote_call @declared on "cpu:1" () : () -> ()
  return
}
func.func private @declared()

// -----

func.func @main(%x: tensor<8xf32>) {
  // expected-error @+1 {{has the type '(tensor<8xf32>) -> ()', but @nothing has '() -> ()'}}
  ebb.remote_call @nothing on "cpu:1" (%x) : (tensor<8xf32>) -> ()
  return
}
func.func private @nothing() {
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{needs the name of a device}}
  ebb.remote_call @main on "" () : () -> ()
  return
}

// -----

// expected-error @+1 {{'ebb.device' goes on a function, and names a device}}
func.func @main() attributes {ebb.device = 1} {
  return
}

// RUN: ebb-opt %s --split-input-file --verify-diagnostics --ebb-lower-profiling | FileCheck %s

// A lowering other than One-Shot Bufferize may leave a hook whole.
// CHECK-LABEL: func.func @whole
// CHECK: llvm.call @ebbStartTimer
// CHECK-NEXT: %[[X:.*]] = memref.load
// CHECK: llvm.call @ebbStopTimer
// CHECK-NEXT: return %[[X]]
func.func @whole(%buffer: memref<f32>) -> f32 {
  %x = ebb.timed #ebb.site<id = 0, name = "load"> -> f32 {
    %0 = memref.load %buffer[] : memref<f32>
    ebb.yield %0 : f32
  }
  return %x : f32
}

// -----

// CHECK-LABEL: module @outer
// CHECK-NEXT: module @inner
// CHECK-NEXT: llvm.mlir.global private constant @ebb_sites_0(
// CHECK: llvm.mlir.addressof @ebb_sites_0
module @outer {
  module @inner {
    func.func @ebb_sites() {
      ebb.start_timer #ebb.site<id = 0, name = "nothing">
      ebb.stop_timer #ebb.site<id = 0, name = "nothing">
      return
    }
  }
}

// -----

// expected-error @+1 {{'ebbStartTimer' is a function of the runtime}}
func.func @ebbStartTimer() {
  ebb.start_timer #ebb.site<id = 0, name = "nothing">
  return
}

// -----

func.func @wrong_yield(%x: f32) -> i32 {
  // expected-error @+1 {{should match}}
  %y = ebb.timed #ebb.site<id = 0, name = "nothing"> -> i32 {
    // expected-note @+1 {{region branch point}}
    ebb.yield %x : f32
  }
  return %y : i32
}

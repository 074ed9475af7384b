// RUN: ebb-opt %s --cse --canonicalize --loop-invariant-code-motion | FileCheck %s
// RUN: ebb-opt %s --one-shot-bufferize=bufferize-function-boundaries --canonicalize \
// RUN:   | FileCheck %s --check-prefix=BUFFERS
// RUN: ebb-opt %s --one-shot-bufferize=bufferize-function-boundaries --ebb-lower-profiling --canonicalize \
// RUN:   | FileCheck %s --check-prefix=CALLS

// CHECK: #[[SITE:.*]] = #ebb.site<id = 7, name = "linalg.exp", line = "f.py:2", flops = 8>
#exp = #ebb.site<id = 7, name = "linalg.exp", line = "f.py:2", flops = 8>
!v = tensor<8xf32>

// CALLS: llvm.mlir.global private constant @ebb_sites("[{{.*}}\22id\22:7,
// CALLS-NOT: \22id\22
// CALLS-SAME: ]\00")

// A hook moves with its work, and goes with it.
// CHECK-LABEL: func.func @moves
// CHECK: ebb.timed #[[SITE]] -> tensor<8xf32> {
// CHECK-NEXT: linalg.exp
// CHECK-NOT: ebb.timed
// CHECK: scf.for
// CHECK-NEXT: linalg.add
func.func @moves(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %dead = ebb.timed #exp -> !v {
    %0 = linalg.abs ins(%x : !v) outs(%x : !v) -> !v
    ebb.yield %0 : !v
  }
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> !v {
    %invariant = ebb.timed #exp -> !v {
      %0 = linalg.exp ins(%x : !v) outs(%x : !v) -> !v
      ebb.yield %0 : !v
    }
    %next = linalg.add ins(%sum, %invariant : !v, !v) outs(%sum : !v) -> !v
    scf.yield %next : !v
  }
  return %y : !v
}

// BUFFERS-LABEL: func.func @in_place(
// BUFFERS-SAME: %[[X:[^:]*]]:
// BUFFERS-NEXT: ebb.start_timer #[[SITE:.*]]
// BUFFERS-NEXT: linalg.exp ins(%[[X]] : {{.*}}) outs(%[[X]] :
// BUFFERS-NEXT: ebb.stop_timer #[[SITE]]
// BUFFERS-NEXT: return %[[X]]

// CALLS-LABEL: func.func @in_place(
// CALLS-DAG: %[[TABLE:.*]] = llvm.mlir.addressof @ebb_sites
// CALLS-DAG: %[[INDEX:.*]] = llvm.mlir.constant(0 : i32)
// CALLS: llvm.call @ebbStartTimer(%[[TABLE]], %[[INDEX]])
// CALLS-NEXT: linalg.exp
// CALLS-NEXT: llvm.call @ebbStopTimer(%[[TABLE]], %[[INDEX]])
func.func @in_place(%x: !v) -> !v {
  %y = ebb.timed #exp -> !v {
    %0 = linalg.exp ins(%x : !v) outs(%x : !v) -> !v
    ebb.yield %0 : !v
  }
  return %y : !v
}

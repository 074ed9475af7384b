// RUN: ebb-opt %s --split-input-file --cse | FileCheck %s
// RUN: ebb-opt %s --mlir-print-debuginfo | FileCheck %s --check-prefix=LOCATED
// RUN: ebb-opt %s --verify-roundtrip | grep @second
// RUN: ebb-opt %s --cse --mlir-timing 2>&1 | grep CSE
// RUN: mlir-opt %s --emit-bytecode | ebb-opt | FileCheck %s --check-prefix=LOCATED
// RUN: ebb-opt --show-dialects | grep "chlo.*sdy.*stablehlo"
// RUN: ebb-opt --help | grep -e --canonicalize

// CHECK: func @first
// CHECK-NEXT: return{{$}}
// CHECK: func @second
// LOCATED: flags.mlir":[[#@LINE+1]]:1)
func.func @first() {
  %unused = arith.constant 1 : i32
  return
}

// -----

func.func @second() {
  return
}

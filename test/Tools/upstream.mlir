// RUN: ebb-opt %s --canonicalize | FileCheck %s

// MLIR's own dialects and passes are available.

// CHECK-LABEL: func @fold
//  CHECK-SAME:   (%[[X:.*]]: i32)
//  CHECK-NEXT:   return %[[X]]
func.func @fold(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}

// RUN: ebb-opt %s --inline --sccp --loop-invariant-code-motion --cse \
// RUN:   --canonicalize | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: func @clones_stay_apart
//  CHECK-SAME:   (%[[X:.*]]: tensor
//       CHECK:   %[[FIRST:.*]] = math.exp %[[X]]
//       CHECK:   %[[A:.*]] = ebb.barrier %[[X]]
//       CHECK:   %[[SECOND:.*]] = math.exp %[[A]]
//       CHECK:   %[[B:.*]] = ebb.barrier %[[X]]
//       CHECK:   %[[THIRD:.*]] = math.exp %[[B]]
//       CHECK:   return %[[FIRST]], %[[SECOND]], %[[THIRD]]
func.func @clones_stay_apart(%x: !t) -> (!t, !t, !t) {
  %first = math.exp %x : !t
  %a = ebb.barrier %x : !t
  %second = math.exp %a : !t
  %b = ebb.barrier %x : !t
  %third = math.exp %b : !t
  return %first, %second, %third : !t, !t, !t
}

// CHECK-LABEL: func @unread_anchor_stays
//       CHECK:   %[[ANCHOR:.*]] = math.exp
//       CHECK:   ebb.barrier %{{.*}}, %[[ANCHOR]]
func.func @unread_anchor_stays(%x: !t) -> !t {
  %anchor = math.exp %x : !t
  %b:2 = ebb.barrier %x, %anchor : !t, !t
  return %b#0 : !t
}

// CHECK-LABEL: func @constant_is_hidden
//       CHECK:   %[[B:.*]] = ebb.barrier
//       CHECK:   arith.addi %[[B]], %[[B]]
func.func @constant_is_hidden() -> i32 {
  %one = arith.constant 1 : i32
  %b = ebb.barrier %one : i32
  %two = arith.addi %b, %b : i32
  return %two : i32
}

// CHECK-LABEL: func @clone_stays_in_loop
//       CHECK:   scf.for
//  CHECK-NEXT:     ebb.barrier
//  CHECK-NEXT:     math.exp
func.func @clone_stays_in_loop(%x: !t, %n: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> !t {
    %b = ebb.barrier %x : !t
    %e = math.exp %b : !t
    %next = arith.addf %sum, %e : !t
    scf.yield %next : !t
  }
  return %r : !t
}

// CHECK-LABEL: func @inlined
//  CHECK-NEXT:   %[[B:.*]] = ebb.barrier
//  CHECK-NEXT:   return %[[B]]
func.func @inlined(%x: !t) -> !t {
  %r = call @callee(%x) : (!t) -> !t
  return %r : !t
}

func.func private @callee(%x: !t) -> !t {
  %b = ebb.barrier %x : !t
  return %b : !t
}

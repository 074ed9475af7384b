// RUN: ebb-opt %s | ebb-opt | FileCheck %s
// RUN: ebb-opt %s --mlir-print-op-generic | ebb-opt | FileCheck %s

// CHECK-LABEL: func @barrier
//  CHECK-SAME:   (%[[A:.*]]: tensor<4xf32>, %[[B:.*]]: memref<?xi8>, %[[C:.*]]: index)
//       CHECK:   %[[R:.*]]:3 = ebb.barrier %[[A]], %[[B]], %[[C]] : tensor<4xf32>, memref<?xi8>, index
//       CHECK:   ebb.barrier %[[R]]#2 {note} : index
func.func @barrier(%a: tensor<4xf32>, %b: memref<?xi8>, %c: index) -> index {
  %r:3 = ebb.barrier %a, %b, %c : tensor<4xf32>, memref<?xi8>, index
  %s = ebb.barrier %r#2 {note} : index
  return %s : index
}

// CHECK-LABEL: func @attributes
//       CHECK:   {ebb.cost = 2.500000e-01 : f64, ebb.recomputed}
//       CHECK:   {ebb.cost = 0 : i64}
//       CHECK:   {ebb.cost = 200 : ui8}
func.func @attributes(%x: f32) -> f32 {
  %0 = math.exp %x {ebb.cost = 0.25, ebb.recomputed} : f32
  %1 = math.exp %0 {ebb.cost = 0} : f32
  %2 = math.exp %1 {ebb.cost = 200 : ui8} : f32
  return %2 : f32
}

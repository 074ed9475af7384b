// RUN: ebb-opt %s --one-shot-bufferize="bufferize-function-boundaries \
// RUN:   function-boundary-type-conversion=identity-layout-map" \
// RUN:   --cse --canonicalize -o %t
// RUN: FileCheck %s < %t
// RUN: ebb-opt %t --buffer-deallocation-pipeline \
// RUN:   --optimize-allocation-liveness | FileCheck %s --check-prefix=FREE

!t = tensor<4xf32>

// CHECK-LABEL: func @in_place
//  CHECK-SAME:   (%[[X:.*]]: memref<4xf32>, %[[F:.*]]: f32)
//  CHECK-NEXT:   %[[VIEW:.*]] = memref.subview %[[X]]
//  CHECK-NEXT:   %[[B:.*]]:2 = ebb.barrier %[[VIEW]], %[[F]] : memref<2xf32, strided<[1], offset: 1>>, f32
//  CHECK-NEXT:   linalg.fill ins(%[[B]]#1 : f32) outs(%[[B]]#0
//   CHECK-NOT:   memref.alloc
//       CHECK:   return
func.func @in_place(%x: !t, %f: f32) -> !t {
  %view = tensor.extract_slice %x[1] [2] [1] : !t to tensor<2xf32>
  %b:2 = ebb.barrier %view, %f : tensor<2xf32>, f32
  %full = linalg.fill ins(%b#1 : f32) outs(%b#0 : tensor<2xf32>) -> tensor<2xf32>
  %r = tensor.insert_slice %full into %x[1] [2] [1] : tensor<2xf32> into !t
  return %r : !t
}

// The operand is read after a write to the result, so the writer needs a copy.
// CHECK-LABEL: func @conflict
//  CHECK-SAME:   (%[[X:.*]]: memref<4xf32>,
//  CHECK-NEXT:   %[[B:.*]] = ebb.barrier %[[X]]
//  CHECK-NEXT:   %[[COPY:.*]] = memref.alloc
//  CHECK-NEXT:   memref.copy %[[B]], %[[COPY]]
//  CHECK-NEXT:   memref.store %{{.*}}, %[[COPY]]
//  CHECK-NEXT:   memref.load %[[X]]
func.func @conflict(%x: !t, %f: f32, %i: index) -> (!t, f32) {
  %b = ebb.barrier %x : !t
  %new = tensor.insert %f into %b[%i] : !t
  %old = tensor.extract %x[%i] : !t
  return %new, %old : !t, f32
}

// Each buffer goes after its own last reader, be that through the barrier.
// FREE-LABEL: func @freed_after_last_use
//      FREE:   %[[SAVED:.*]] = memref.alloc
//      FREE:   %[[ANCHOR:.*]] = memref.alloc
//      FREE:   %[[B:.*]]:2 = ebb.barrier %[[SAVED]], %[[ANCHOR]]
// FREE-NEXT:   memref.dealloc %[[ANCHOR]]
// FREE-NEXT:   %[[OUT:.*]] = memref.alloc
// FREE-NEXT:   linalg.exp ins(%[[B]]#0
// FREE-NEXT:   memref.dealloc %[[SAVED]]
// FREE-NEXT:   linalg.tanh
// FREE-NEXT:   return %[[OUT]]
func.func @freed_after_last_use(%x: !t) -> !t {
  %0 = bufferization.alloc_tensor() : !t
  %saved = linalg.exp ins(%x : !t) outs(%0 : !t) -> !t
  %1 = bufferization.alloc_tensor() : !t
  %anchor = linalg.exp ins(%saved : !t) outs(%1 : !t) -> !t
  %b:2 = ebb.barrier %saved, %anchor : !t, !t
  %2 = bufferization.alloc_tensor() : !t
  %again = linalg.exp ins(%b#0 : !t) outs(%2 : !t) -> !t
  %out = linalg.tanh ins(%again : !t) outs(%again : !t) -> !t
  return %out : !t
}

// Passing a barrier beside an argument does not obscure who owns a buffer.
// FREE-LABEL: func @returned_without_copy
//      FREE:   %[[OWNED:.*]] = memref.alloc
//      FREE:   %[[B:.*]]:2 = ebb.barrier %{{.*}}, %[[OWNED]]
// FREE-NEXT:   return %[[B]]#1
func.func @returned_without_copy(%x: !t) -> !t {
  %0 = bufferization.alloc_tensor() : !t
  %owned = linalg.exp ins(%x : !t) outs(%0 : !t) -> !t
  %b:2 = ebb.barrier %x, %owned : !t, !t
  return %b#1 : !t
}

// RUN: ebb-opt %s --split-input-file --ebb-print-peaks -o /dev/null 2>&1 | FileCheck %s

// Elementwise ops fuse, and the result takes the place of the product.
// CHECK-LABEL: @fused: peak 3076
// CHECK-NEXT: 3076 'stablehlo.dot_general'
// CHECK-NEXT: 3076 'stablehlo.add' at {{.*}}, with 3 fused
// CHECK-NEXT: 3076 'stablehlo.dot_general'
!t = tensor<16x16xf32>
func.func @fused(%x: !t, %s: tensor<f32>) -> !t {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!t, !t) -> !t
  %1 = stablehlo.tanh %0 : !t
  %2 = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> !t
  %3 = stablehlo.multiply %1, %2 : !t
  %4 = stablehlo.add %3, %x : !t
  %5 = stablehlo.dot_general %4, %x, contracting_dims = [1] x [0] : (!t, !t) -> !t
  return %5 : !t
}

// -----

// A donor lends its buffer, once the other reader of the old value is done.
// CHECK-LABEL: @donated: peak 3072
// CHECK-NEXT: 'stablehlo.dot_general'
// CHECK-NEXT: 'stablehlo.negate'
// CHECK-NEXT: 'stablehlo.abs'
!t = tensor<16x16xf32>
func.func @donated(%w: !t {tf.aliasing_output = 0 : i32},
                   %v: !t {jax.buffer_donor = true}) -> (!t, !t, !t) {
  %0 = stablehlo.negate %w : !t
  %1 = stablehlo.abs %v : !t
  %2 = stablehlo.dot_general %w, %v, contracting_dims = [1] x [0] : (!t, !t) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// -----

// An update works in place on a dead value, and copies a live one.
// CHECK-LABEL: @updates: peak 2056
// CHECK-NEXT: 1032 'stablehlo.custom_call'
// CHECK-NEXT: 1032 'stablehlo.dynamic_update_slice'
// CHECK-NEXT: 2056 'stablehlo.dynamic_update_slice'
!t = tensor<256xf32>
func.func @updates(%x: tensor<1xf32>, %i: tensor<i32>) {
  %0 = stablehlo.custom_call @make() : () -> !t
  %1 = stablehlo.dynamic_update_slice %0, %x, %i : (!t, tensor<1xf32>, tensor<i32>) -> !t
  %2 = stablehlo.dynamic_update_slice %1, %x, %i : (!t, tensor<1xf32>, tensor<i32>) -> !t
  stablehlo.custom_call @use(%1, %2) : (!t, !t) -> ()
  return
}

// -----

// Views, tuples and barriers are their operand's buffer, and so is the result
// of a custom call that says so.
// CHECK-LABEL: @aliases: peak 1024
!t = tensor<256xf32>
!m = tensor<16x16xf32>
func.func @aliases() {
  %0 = stablehlo.custom_call @make() : () -> !t
  %1 = stablehlo.reshape %0 : (!t) -> !m
  %2 = stablehlo.tuple %1 : tuple<!m>
  %3 = stablehlo.get_tuple_element %2[0] : (tuple<!m>) -> !m
  %4 = stablehlo.optimization_barrier %3 : !m
  %5 = stablehlo.custom_call @update(%4) {output_operand_aliases = [
    #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>
  ]} : (!m) -> !m
  return
}

// -----

// A loop adds its body's peak to its carries. A carry that never changes costs
// nothing, even though its start value is an argument.
// CHECK-LABEL: @loop: peak 3073
// CHECK: the body of 'stablehlo.while' at {{.*}}: peak 1024
!t = tensor<256xf32>
func.func @loop(%x: !t, %go: tensor<i1>) {
  %0 = stablehlo.custom_call @make() : () -> !t
  %1:2 = stablehlo.while(%c = %0, %same = %x) : !t, !t
  cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %2 = stablehlo.custom_call @step(%c, %same) : (!t, !t) -> !t
    %3 = stablehlo.add %c, %2 : !t
    stablehlo.return %3, %same : !t, !t
  }
  return
}

// -----

// Branches exclude each other, and a callee adds to what is alive at its site.
// CHECK-LABEL: @callees: peak 4101
// CHECK: @large: peak 3076
!t = tensor<256xf32>
!s = tensor<f32>
func.func private @large() -> !s attributes {no_inline} {
  %0 = stablehlo.custom_call @make() : () -> tensor<768xf32>
  %1 = stablehlo.custom_call @sum(%0) : (tensor<768xf32>) -> !s
  return %1 : !s
}
func.func @callees(%p: tensor<i1>) {
  %held = stablehlo.custom_call @make() {has_side_effect = true} : () -> !t
  %0 = "stablehlo.if"(%p) ({
    %1 = func.call @large() : () -> !s
    stablehlo.return %1 : !s
  }, {
    %1 = stablehlo.custom_call @make() {has_side_effect = true} : () -> !t
    %2 = stablehlo.custom_call @sum(%1) : (!t) -> !s
    stablehlo.return %2 : !s
  }) : (tensor<i1>) -> !s
  stablehlo.custom_call @use(%held, %0) : (!t, !s) -> ()
  return
}

// -----

// Booleans take a byte, narrow integers are packed, and a dynamic dimension
// counts at its bound. Equal constants are resident once, and splats never.
// CHECK-LABEL: @sizes: peak 386
func.func @sizes(%a: tensor<10xi1>, %b: tensor<10xi4>, %c: tensor<10xcomplex<f64>>,
                 %d: tensor<?x2xbf16, #stablehlo.bounds<50, ?>>, %e: !stablehlo.token) -> tensor<3xi8> {
  %0 = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi8>
  %1 = stablehlo.constant dense<[1, 2, 3]> : tensor<3xi8>
  %2 = stablehlo.constant dense<7> : tensor<3xi8>
  %3 = stablehlo.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi8>
  %4 = stablehlo.slice %3 [0:3] : (tensor<5xi8>) -> tensor<3xi8>
  %5 = stablehlo.clamp %0, %2, %1 : tensor<3xi8>
  %6 = stablehlo.add %4, %5 : tensor<3xi8>
  return %6 : tensor<3xi8>
}

// -----

// What is offloaded counts on the host until it comes back.
// CHECK-LABEL: @offload: peak 1024, on the host 1536
!t = tensor<256xf32>
func.func @offload(%x: tensor<128xf32> {mhlo.memory_kind = "pinned_host"}) {
  %0 = stablehlo.custom_call @make() : () -> !t
  %1 = stablehlo.custom_call @annotate_device_placement(%0) {has_side_effect = true,
    mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (!t) -> !t
  %2 = stablehlo.optimization_barrier %1 : !t
  %3 = stablehlo.custom_call @annotate_device_placement(%2) {has_side_effect = true,
    mhlo.frontend_attributes = {_xla_buffer_placement = "device"}} : (!t) -> !t
  return
}

// -----

// Upstream dialects: an empty tensor takes nothing, and an op works in place on
// its destination.
// CHECK-LABEL: @upstream: peak 3072
!t = tensor<16x16xf32>
func.func @upstream(%x: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !t
  %0 = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
  %1 = linalg.matmul ins(%x, %x : !t, !t) outs(%0 : !t) -> !t
  %2 = linalg.exp ins(%1 : !t) outs(%empty : !t) -> !t
  return %2 : !t
}

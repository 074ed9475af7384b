// RUN: ebb-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs 2 operands, but has 1}}
  %0 = stablehlo.add %x : tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs 1 result, but has 0}}
  "stablehlo.abs"(%x) : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{needs 2 regions, but has 0}}
  "stablehlo.while"() : () -> ()
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs the attribute 'permutation'}}
  %0 = "stablehlo.transpose"(%x) <{permutaton = array<i64: 0>}> : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs 'permutation' to be an array<i64>}}
  %0 = "stablehlo.transpose"(%x) {permutation = [0]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs 'fft_type' to be a #stablehlo.fft_type}}
  %0 = "stablehlo.fft"(%x) {fft_type = #stablehlo<precision HIGH>, fft_length = array<i64: 4>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%t: !stablehlo.token) {
  // expected-error @+1 {{works on ranked tensors, not on '!stablehlo.token'}}
  %0 = stablehlo.abs %t : !stablehlo.token
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %n: tensor<4xi32>) {
  // expected-error @+1 {{needs operand #1 and the result to have one type}}
  %0 = stablehlo.add %x, %n : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%m: tensor<4x3xf32>) {
  // expected-error @+1 {{needs operand #0 and the result to have one shape}}
  %0 = stablehlo.convert %m : (tensor<4x3xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a predicate of i1}}
  %0 = stablehlo.select %x, %x, %x : tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{holds 'i32', but gives 'f32'}}
  %0 = "stablehlo.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<f32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{names dimension 1 in 'iota_dimension', but the rank is 1}}
  %0 = stablehlo.iota dim = 1 : tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot broadcast a size of 4 to 3}}
  %0 = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{changes the number of elements}}
  %0 = stablehlo.reshape %x : (tensor<4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%m: tensor<4x3xf32>) {
  // expected-error @+1 {{repeats dimension 0 in 'permutation'}}
  %0 = stablehlo.transpose %m, dims = [0, 0] : (tensor<4x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{should give the shape [8], but gives 'tensor<4xf32>'}}
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @+1 {{needs 1 entries in 'edge_padding_high', but has 0}}
  %0 = stablehlo.pad %x, %s, low = [0], high = [], interior = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot take 1:5:1 of dimension 0}}
  %0 = stablehlo.slice %x [1:5] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%m: tensor<4x3xf32>, %i: tensor<i32>) {
  // expected-error @+1 {{needs 2 scalar start indices}}
  %0 = stablehlo.dynamic_slice %m, %i, sizes = [4, 3] : (tensor<4x3xf32>, tensor<i32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %m: tensor<4x3xf32>, %i: tensor<i32>) {
  // expected-error @+1 {{has a slice that does not fit}}
  %0 = stablehlo.dynamic_update_slice %x, %m, %i : (tensor<4xf32>, tensor<4x3xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %i: tensor<i32>) {
  // expected-error @+1 {{names dimension 2 in start_index_map}}
  %0 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<start_index_map = [2]>, slice_sizes = array<i64: 1>} : (tensor<4xf32>, tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %m: tensor<4x3xf32>) {
  // expected-error @+1 {{has contracting dimensions of different sizes}}
  %0 = stablehlo.dot_general %m, %x, contracting_dims = [1] x [0] : (tensor<4x3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%m: tensor<4x3xf32>) {
  // expected-error @+1 {{has layouts of rank 3}}
  %0 = stablehlo.convolution(%m, %m) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs scalar start values}}
  %0 = stablehlo.reduce(%x init: %x) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs region #0 to return one tensor<i1>}}
  %0 = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs region #0 to take 1 values and return 1}}
  %0 = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %s: tensor<f32>, %i: tensor<i32>) {
  // expected-error @+1 {{needs indices, and an input and an update for each result}}
  %0:2 = "stablehlo.scatter"(%x, %i, %s) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %a : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<>} : (tensor<4xf32>, tensor<i32>, tensor<f32>) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %s: tensor<f32>, %p: tensor<i1>) {
  // expected-error @+1 {{has 'tensor<f32>' as #0 of its values returned by the body, but 'tensor<4xf32>' among its operands}}
  %0 = stablehlo.while(%a = %x) : tensor<4xf32> cond {
    stablehlo.return %p : tensor<i1>
  } do {
    stablehlo.return %s : tensor<f32>
  }
  return
}

// -----

func.func @main(%s: tensor<f32>, %p: tensor<i1>) {
  // expected-error @+1 {{has 0 values returned by branch #1, but 1 results}}
  %0 = "stablehlo.if"(%p) ({ stablehlo.return %s : tensor<f32> }, { stablehlo.return }) : (tensor<i1>) -> tensor<f32>
  return
}

// -----

func.func @main(%p: tensor<i1>) {
  // expected-error @+1 {{needs a tensor<i32> to choose a branch}}
  "stablehlo.case"(%p) ({ stablehlo.return }) : (tensor<i1>) -> ()
  return
}

// -----

func.func @main(%i: tensor<i32>) {
  // expected-error @+1 {{needs region #0 to end with 'stablehlo.return'}}
  "stablehlo.case"(%i) ({ %0 = stablehlo.abs %i : tensor<i32> }) : (tensor<i32>) -> ()
  return
}

// -----

func.func @main(%i: tensor<i32>) {
  // expected-error @+1 {{needs exactly one block in region #0}}
  "stablehlo.case"(%i) ({}) : (tensor<i32>) -> ()
  return
}

// -----

func.func @main(%i: tensor<i32>) {
  // expected-note @+2 {{operand defined here}}
  // expected-error @+1 {{does not dominate this use}}
  "stablehlo.case"(%i) ({ %0 = stablehlo.abs %1 : tensor<i32> %1 = stablehlo.abs %i : tensor<i32> stablehlo.return }) : (tensor<i32>) -> ()
  return
}

// -----

func.func @main(%s: tensor<f32>) {
  // expected-note @+2 {{required by region isolation}}
  // expected-error @+1 {{using value defined outside the region}}
  %0 = "sdy.named_computation"() ({ sdy.return %s : tensor<f32> }) {name = "f"} : () -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{has 1 results, but 2 operands}}
  %0 = "stablehlo.optimization_barrier"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot take element 0 of 'tensor<4xf32>'}}
  %0 = stablehlo.get_tuple_element %x[0] : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{calls @missing, which is not a function}}
  stablehlo.composite "my.op" {decomposition = @missing} : () -> ()
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{has no such operand or result}}
  %0 = stablehlo.custom_call @f(%x) {output_operand_aliases = [#stablehlo.output_operand_alias<operand_index = 1>]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%s: tensor<f32>) {
  // expected-error @+1 {{expected one of EQ, NE, GE, GT, LE, LT}}
  %0 = stablehlo.compare LESS, %s, %s : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{has an unexpected token after ','}}
  %0 = stablehlo.dot %x, %x, precission = [HIGH] : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{has only the generic form}}
  %0 = stablehlo.sort %x : tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>, %s: tensor<f32>) {
  // expected-error @+1 {{cannot apply 'stablehlo.plus'}}
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.plus across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected a format such as e5m10}}
  %0 = stablehlo.reduce_precision %x, format = e5 : tensor<4xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{unknown field 'lhs'}}
  stablehlo.custom_call @f() {a = #stablehlo.dot<lhs = [0]>} : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{missing field 'type'}}
  stablehlo.custom_call @f() {a = #stablehlo.channel_handle<handle = 1>} : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{expected a layout with each of i, o, 0 once}}
  stablehlo.custom_call @f() {a = #stablehlo.conv<[b, 0, f]x[1, i, o]->[b, 0, f]>} : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{unknown type '!stablehlo.tokn'}}
  %0 = stablehlo.create_token : !stablehlo.tokn
  return
}

// In this program, only running the first op again can lower the peak. Each RUN
// line puts another op there.

// RUN: split-file %s %t
// DEFINE: %{op} =
// DEFINE: %{options} =
// DEFINE: %{fit} = sed -e '/FIRST$/{r %t/%{op}' -e 'd}' %t/main.mlir | \
// DEFINE:   ebb-opt --allow-unregistered-dialect --ebb-fit='budget=min %{options}' -o /dev/null 2>&1
// DEFINE: %{repeats} = %{fit} | grep 'recomputed 1:'
// DEFINE: %{stays} = %{fit} | grep 'no lower peak was found'

// REDEFINE: %{op} = lapack
// RUN: %{repeats}
// REDEFINE: %{op} = keyed-bits
// RUN: %{repeats}
// REDEFINE: %{op} = counted-loop
// RUN: %{repeats}
// REDEFINE: %{op} = tiled
// RUN: %{repeats}
// REDEFINE: %{op} = token-callee
// RUN: %{repeats}
// REDEFINE: %{op} = attention
// RUN: %{repeats}
// REDEFINE: %{op} = rnn
// RUN: %{repeats}

// REDEFINE: %{op} = callback
// RUN: %{stays}
// REDEFINE: %{op} = stateful-bits
// RUN: %{stays}
// REDEFINE: %{op} = uncounted-loop
// RUN: %{stays}
// REDEFINE: %{op} = attention-dropout
// RUN: %{stays}
// REDEFINE: %{op} = rnn-dropout
// RUN: %{stays}
// REDEFINE: %{op} = collective
// RUN: %{stays}
// REDEFINE: %{op} = unknown
// RUN: %{stays}
// REDEFINE: %{op} = printing-callee
// RUN: %{stays}
// REDEFINE: %{op} = overwritten
// RUN: %{stays}
// REDEFINE: %{op} = kept
// RUN: %{stays}
// REDEFINE: %{op} = kept-call
// RUN: %{stays}

// REDEFINE: %{options} = pure=other,xla_ffi_python_cpu_callback repeat-collectives=true
// REDEFINE: %{op} = callback
// RUN: %{repeats}
// REDEFINE: %{op} = collective
// RUN: %{repeats}
// REDEFINE: %{op} = printing-callback
// RUN: %{stays}

//--- main.mlir
!t = tensor<64x64xf32>
!large = tensor<4x64x64xf32>
!s = tensor<f32>
func.func private @prints(%x: !t) -> !t attributes {no_inline} {
  stablehlo.custom_call @print(%x) {has_side_effect = true} : (!t) -> ()
  %0 = stablehlo.abs %x : !t
  return %0 : !t
}
func.func private @plain(%x: !t) -> !t {
  %0 = stablehlo.abs %x : !t
  return %0 : !t
}
!token = !stablehlo.token
func.func private @ordered(%token: !token {jax.token = true}, %x: !t) -> (!token {jax.token = true}, !t) {
  %0 = stablehlo.custom_call @print(%token) {has_side_effect = true} : (!token) -> !token
  %1 = stablehlo.abs %x : !t
  return %0, %1 : !token, !t
}
func.func @main(%x: !t, %key: tensor<2xui64>, %n: tensor<i32>, %s: !s) {
  FIRST
  %0 = stablehlo.custom_call @read(%first) {has_side_effect = true} : (!t) -> !s
  %1 = stablehlo.custom_call @grow(%0) {has_side_effect = true} : (!s) -> !large
  %2 = stablehlo.custom_call @shrink(%1) {has_side_effect = true} : (!large) -> !s
  stablehlo.custom_call @read(%first, %2) {has_side_effect = true} : (!t, !s) -> ()
  return
}
//--- lapack
%first = stablehlo.custom_call @lapack_spotrf_ffi(%x) : (!t) -> !t
//--- callback
%first = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) : (!t) -> !t
//--- printing-callback
%first = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) {has_side_effect = true} : (!t) -> !t
//--- kept
%first = stablehlo.custom_call @lapack_spotrf_ffi(%x) {ebb.keep} : (!t) -> !t
//--- kept-call
%first = func.call @plain(%x) {ebb.keep} : (!t) -> !t
//--- keyed-bits
%state, %first = stablehlo.rng_bit_generator %key, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, !t)
//--- stateful-bits
%shape = stablehlo.constant dense<64> : tensor<2xi64>
%first = stablehlo.rng %s, %s, %shape, distribution = UNIFORM : (!s, !s, tensor<2xi64>) -> !t
//--- counted-loop
%one = stablehlo.constant dense<1> : tensor<i32>
%nine = stablehlo.constant dense<9> : tensor<i32>
%last, %first = stablehlo.while(%i = %one, %c = %x) : tensor<i32>, !t cond {
  %go = stablehlo.compare LT, %i, %nine : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return %go : tensor<i1>
} do {
  %j = stablehlo.add %i, %one : tensor<i32>
  %d = stablehlo.sine %c : !t
  stablehlo.return %j, %d : tensor<i32>, !t
}
//--- uncounted-loop
%one = stablehlo.constant dense<1> : tensor<i32>
%last, %first = stablehlo.while(%i = %one, %c = %x) : tensor<i32>, !t cond {
  %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return %go : tensor<i1>
} do {
  %j = stablehlo.add %i, %one : tensor<i32>
  %d = stablehlo.sine %c : !t
  stablehlo.return %j, %d : tensor<i32>, !t
}
//--- attention
%first = stablehlo.custom_call @__cudnn$fmhaSoftmax(%x) {backend_config = "{\"cudnn_fmha_backend_config\": {\"dropout_rate\": 0.0}}"} : (!t) -> !t
//--- attention-dropout
%first = stablehlo.custom_call @__cudnn$fmhaSoftmax(%x) {backend_config = "{\"cudnn_fmha_backend_config\": {\"dropout_rate\": 0.1}}"} : (!t) -> !t
//--- rnn
%first = stablehlo.custom_call @cudnn_rnn_ffi(%x) {api_version = 4 : i32, backend_config = {opaque = "size.of.the.network.\00\00\00\00"}} : (!t) -> !t
//--- rnn-dropout
%first = stablehlo.custom_call @cudnn_rnn_ffi(%x) {api_version = 4 : i32, backend_config = {opaque = "size.of.the.network.\00\00\00\3F"}} : (!t) -> !t
//--- collective
%first = "stablehlo.collective_permute"(%x) <{source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (!t) -> !t
//--- unknown
%first = "other.op"(%x) : (!t) -> !t
//--- printing-callee
%first = func.call @prints(%x) : (!t) -> !t
//--- overwritten
%reserve = stablehlo.custom_call @make() : () -> !t
%first = stablehlo.custom_call @lapack_spotrf_ffi(%reserve) : (!t) -> !t
stablehlo.custom_call @cudnn_rnn_bwd_ffi(%x, %x, %x, %x, %x, %x, %x, %x, %reserve) : (!t, !t, !t, !t, !t, !t, !t, !t, !t) -> ()
//--- token-callee
%token = stablehlo.after_all : !token
%next, %first = func.call @ordered(%token, %x) : (!token, !t) -> (!token, !t)
//--- tiled
%first = scf.forall (%i) in (64) shared_outs(%out = %x) -> !t {
  %row = tensor.extract_slice %x[0, %i] [64, 1] [1, 1] : !t to tensor<64xf32>
  scf.forall.in_parallel {
    tensor.parallel_insert_slice %row into %out[%i, 0] [1, 64] [1, 1] : tensor<64xf32> into !t
  }
}

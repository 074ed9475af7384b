// RUN: ebb-opt %s --split-input-file --verify-diagnostics

func.func @no_c(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{needs h and c as the state of lstm cells, but has 1}}
  %0:2 = ebb.rnn_forward lstm %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @no_final_state(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{so it needs 2 or 3 results}}
  %0:1 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>)
  return
}

// -----

func.func @weights(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{expects the weights to be 'tensor<32xf32>', not 'tensor<96xf32>'}}
  %0:2 = ebb.rnn_forward tanh %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @dynamic(%x: tensor<?x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{needs static shapes of rank 3}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<?x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @bfloat(%x: tensor<5x3x2xbf16>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{needs elements of f16, f32 or f64}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xbf16>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @empty(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x0xf32>) {
  // expected-error @+1 {{needs sizes from 1 up to}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x0xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x0xf32>)
  return
}

// -----

func.func @output(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{expects y to be 'tensor<5x3x4xf32>'}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x12xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @odd_pseudo_layers(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{expects hx to be 'tensor<2x3x4xf32>'}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x8xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @layout(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{expects hx to be 'tensor<1x5x4xf32>'}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h) {batch_major}
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @lengths(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>, %n: tensor<3xi64>) {
  // expected-error @+1 {{expects the lengths to be 'tensor<3xi32>'}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h) lengths(%n)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>, tensor<3xi64>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

func.func @reserve(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{the bound for this network is tensor<2720xi8>}}
  %0:3 = ebb.rnn_forward gru %x, %w state(%h)
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>, tensor<?xi8>)
  return
}

// -----

func.func @spare(%x: tensor<5x3x2xf32>, %w: tensor<96xf32>, %h: tensor<1x3x4xf32>) {
  // expected-error @+1 {{goes on an RNN op, and counts bytes}}
  %0:2 = ebb.rnn_forward gru %x, %w state(%h) {ebb.spare_bytes = -1}
      : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>) -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>)
  return
}

// -----

!x = tensor<5x3x2xf32>
!w = tensor<96xf32>
!h = tensor<1x3x4xf32>
!y = tensor<5x3x4xf32>
!r = tensor<2720xi8>
func.func @shared_reserve(%x: !x, %w: !w, %h: !h, %y: !y, %r: !r) {
  // expected-error @+1 {{shares its reserve, which serves one backward pass}}
  %0:3 = ebb.rnn_backward gru %x, %w state(%h) saved(%y, %r) gradients(%y, %h)
      : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
  // expected-note @+1 {{the other is here}}
  %1:3 = ebb.rnn_backward gru %x, %w state(%h) saved(%y, %r) gradients(%y, %h)
      : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
  return
}

// -----

!x = tensor<5x3x2xf32>
!w = tensor<96xf32>
!h = tensor<1x3x4xf32>
!y = tensor<5x3x4xf32>
!r = tensor<2720xi8>
func.func @reserve_in_loop(%x: !x, %w: !w, %h: !h, %y: !y, %r: !r, %n: index) {
  scf.for %i = %n to %n step %n {
    // expected-error @+1 {{is in a loop and its reserve is from outside}}
    %0:3 = ebb.rnn_backward gru %x, %w state(%h) saved(%y, %r) gradients(%y, %h)
        : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
  }
  return
}

// -----

!x = tensor<5x3x2xf32>
!w = tensor<96xf32>
!h = tensor<1x3x4xf32>
!y = tensor<5x3x4xf32>
!r = tensor<2720xi8>
func.func @other_network(%x: !x, %w: !w, %h: !h, %y: !y, %r: !r) {
  // expected-note @+1 {{it comes from here}}
  %0:3 = ebb.rnn_forward gru %x, %w state(%h) {allow_tf32} : (!x, !w, !h) -> (!y, !h, !r)
  // expected-error @+1 {{needs the reserve of a forward pass of the same network}}
  %1:3 = ebb.rnn_backward gru %x, %w state(%h) saved(%y, %0#2) gradients(%y, %h)
      : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
  return
}

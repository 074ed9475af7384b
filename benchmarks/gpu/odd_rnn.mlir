// The arena aligns a buffer as its size is, so these weights and states are
// aligned only to an element. cuDNN asks for no more, but only a GPU can tell.
!x = tensor<5x3x8xf32>
!y = tensor<5x3x3xf32>
!h = tensor<1x3x3xf32>
!w = tensor<117xf32>
!r = tensor<4096xi8>

func.func @main(%x: !x, %hx: !h, %w: !w, %dy: !y, %dhy: !h) -> (!y, !h, !x, !w, !h) {
  %y, %hy, %reserve = ebb.rnn_forward gru %x, %w state(%hx) : (!x, !w, !h) -> (!y, !h, !r)
  %dx, %dw, %dhx = ebb.rnn_backward gru %x, %w state(%hx) saved(%y, %reserve) gradients(%dy, %dhy)
      : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
  return %y, %hy, %dx, %dw, %dhx : !y, !h, !x, !w, !h
}

// One of %product and %power must go while %wide is alive. On a GPU the power is
// the cheaper to compute again, and on a CPU the product is.
!rows = tensor<32768x128xf32>
!square = tensor<128x128xf32>

func.func @main(%x: !rows, %w: !square, %up: tensor<128x256xf32>,
                %down: tensor<256x128xf32>) -> (!square, !square) {
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!rows, !square) -> !rows
  %base = stablehlo.abs %x : !rows
  %exponent = stablehlo.sine %x : !rows
  %power = stablehlo.power %base, %exponent : !rows

  %0 = stablehlo.dot_general %product, %w, contracting_dims = [1] x [0] : (!rows, !square) -> !rows
  %1 = stablehlo.dot_general %power, %w, contracting_dims = [1] x [0] : (!rows, !square) -> !rows
  %sum = stablehlo.add %0, %1 : !rows
  %wide = stablehlo.dot_general %sum, %up, contracting_dims = [1] x [0] : (!rows, tensor<128x256xf32>) -> tensor<32768x256xf32>
  %y = stablehlo.dot_general %wide, %down, contracting_dims = [1] x [0] : (tensor<32768x256xf32>, tensor<256x128xf32>) -> !rows

  %2 = stablehlo.dot_general %product, %y, contracting_dims = [0] x [0] : (!rows, !rows) -> !square
  %3 = stablehlo.dot_general %power, %y, contracting_dims = [0] x [0] : (!rows, !rows) -> !square
  return %2, %3 : !square, !square
}

// Größe: a comment need not be ASCII, and its loc("x") is no location.
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.tanh %x {name = "größe loc(1)"} : tensor<4xf32>
  return %0 : tensor<4xf32>
}

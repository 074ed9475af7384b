!m = tensor<16x16xf32>

func.func private @step(%x: !m, %w: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %y = scf.for %i = %c0 to %c10 step %c1 iter_args(%h = %x) -> !m {
    %product = linalg.matmul ins(%h, %w : !m, !m) outs(%x : !m) -> !m
    %sum = linalg.add ins(%product, %x : !m, !m) outs(%h : !m) -> !m
    scf.yield %sum : !m
  }
  return %y : !m
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %x = arith.constant dense<1.0> : !m
  %w = arith.constant dense<0.0625> : !m
  %y = call @step(%x, %w) : (!m, !m) -> !m
  %first = tensor.extract %y[%c0, %c0] : !m
  vector.print %first : f32
  return
}

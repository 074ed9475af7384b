!matrix = tensor<256x256xf32>

func.func @main(%x: !matrix, %w: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = arith.constant 10 : index
  %y = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %x) -> !matrix {
    %product = linalg.matmul ins(%x, %w : !matrix, !matrix) outs(%h : !matrix) -> !matrix
    %sum = linalg.add ins(%product, %x : !matrix, !matrix) outs(%product : !matrix) -> !matrix
    scf.yield %sum : !matrix
  }
  return %y : !matrix
}

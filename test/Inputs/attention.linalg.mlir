// Causal attention on whole numbers, which no order of sums rounds. `@main` prints
// the results.

!rows = tensor<211x4xf32>
!scores = tensor<211x211xf32>
#both = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @step(%q: !rows, %v: !rows) -> (!rows, tensor<211xf32>, tensor<211xi32>) {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.empty() : !scores
  %1 = linalg.fill ins(%zero : f32) outs(%0 : !scores) -> !scores
  %2 = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%q, %v : !rows, !rows) outs(%1 : !scores) -> !scores
  %3 = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%2 : !scores) outs(%0 : !scores) {
  ^bb0(%score: f32, %out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %isPast = arith.cmpi uge, %i, %j : index
    %masked = arith.select %isPast, %score, %zero : f32
    linalg.yield %masked : f32
  } -> !scores
  %4 = tensor.expand_shape %3 [[0], [1, 2]] output_shape [211, 1, 211] : !scores into tensor<211x1x211xf32>
  %5 = tensor.collapse_shape %4 [[0, 1], [2]] : tensor<211x1x211xf32> into !scores
  %6 = tensor.empty() : !rows
  %7 = linalg.fill ins(%zero : f32) outs(%6 : !rows) -> !rows
  %8 = linalg.matmul ins(%5, %v : !scores, !rows) outs(%7 : !rows) -> !rows
  %9 = tensor.empty() : tensor<211xf32>
  %10 = linalg.fill ins(%zero : f32) outs(%9 : tensor<211xf32>) -> tensor<211xf32>
  %11 = linalg.reduce { arith.addf } ins(%3 : !scores) outs(%10 : tensor<211xf32>) dimensions = [0]
  // The first row with the largest score. Nothing reads that score itself.
  %none = arith.constant -1 : i32
  %12 = tensor.empty() : tensor<211xi32>
  %13 = linalg.fill ins(%none : i32) outs(%12 : tensor<211xi32>) -> tensor<211xi32>
  %14:2 = linalg.generic {indexing_maps = [#both, #column, #column], iterator_types = ["reduction", "parallel"]}
      ins(%3 : !scores) outs(%10, %13 : tensor<211xf32>, tensor<211xi32>) {
  ^bb0(%score: f32, %best: f32, %where: i32):
    %i = linalg.index 0 : index
    %row = arith.index_cast %i : index to i32
    %wins = arith.cmpf ogt, %score, %best : f32
    %newBest = arith.select %wins, %score, %best : f32
    %newWhere = arith.select %wins, %row, %where : i32
    linalg.yield %newBest, %newWhere : f32, i32
  } -> (tensor<211xf32>, tensor<211xi32>)
  return %8, %11, %14#1 : !rows, tensor<211xf32>, tensor<211xi32>
}

func.func private @make(%period: index) -> !rows {
  %rows = tensor.generate {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %rest = arith.remui %sum, %period : index
    %whole = arith.index_cast %rest : index to i32
    %one = arith.constant 1 : i32
    %signed = arith.subi %whole, %one : i32
    %real = arith.sitofp %signed : i32 to f32
    tensor.yield %real : f32
  } : !rows
  return %rows : !rows
}

func.func @main() {
  %three = arith.constant 3 : index
  %five = arith.constant 5 : index
  %q = call @make(%three) : (index) -> !rows
  %v = call @make(%five) : (index) -> !rows
  %out, %sums, %winners = call @step(%q, %v) : (!rows, !rows) -> (!rows, tensor<211xf32>, tensor<211xi32>)
  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.constant 211 : index
  scf.for %i = %first to %end step %one {
    %a = tensor.extract %out[%i, %one] : !rows
    %b = tensor.extract %sums[%i] : tensor<211xf32>
    func.call @printF32(%a) : (f32) -> ()
    func.call @printF32(%b) : (f32) -> ()
    %winner = tensor.extract %winners[%i] : tensor<211xi32>
    %c = arith.sitofp %winner : i32 to f32
    func.call @printF32(%c) : (f32) -> ()
  }
  return
}

func.func private @printF32(f32)

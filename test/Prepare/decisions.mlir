// In each program %x is tested after a large value has come and gone, so the
// least peak needs %x to be dropped in between.

// RUN: split-file %s %t
// DEFINE: %{fit} = ebb-opt --ebb-fit=budget=min --mlir-print-debuginfo=false
// RUN: %{fit} %t/mask.mlir | FileCheck %s --check-prefix=MASK
// RUN: %{fit} %t/threshold.mlir | FileCheck %s --check-prefix=THRESHOLD
// RUN: %{fit} %t/callee.mlir | FileCheck %s --check-prefix=CALLEE
// RUN: %{fit} %t/linalg.mlir | FileCheck %s --check-prefix=LINALG

// The mask is computed once, from one stored copy of the value and its maximum.
// MASK: stablehlo.tanh {{.*}}ebb.recomputed
// MASK-NEXT: %[[X:[0-9]+]] = stablehlo.optimization_barrier %{{[0-9#]+}} : tensor<64x64xf32>{{$}}
// MASK-NEXT: %[[TOP:[0-9]+]] = stablehlo.reduce(%[[X]] init: {{.*}} stablehlo.maximum
// MASK-NEXT: %[[WIDE:[0-9]+]] = stablehlo.broadcast_in_dim %[[TOP]]
// MASK-NEXT: %[[MASK:[0-9]+]] = stablehlo.compare EQ, %[[X]], %[[WIDE]]
// MASK-NEXT: stablehlo.optimization_barrier %[[MASK]] : tensor<64x64xi1>
// MASK-NOT: stablehlo.compare

// THRESHOLD-NOT: stablehlo.compare EQ
// THRESHOLD: stablehlo.compare GE
// THRESHOLD-NOT: stablehlo.compare EQ

// A call is not copied, so the value that it reads is computed once.
// CALLEE-LABEL: @main
// CALLEE: stablehlo.tanh
// CALLEE-NOT: stablehlo.tanh

// LINALG: %[[X:[0-9]+]] = ebb.barrier %{{[0-9#]+}} : tensor<64x64xf32>{{$}}
// LINALG: %[[TOP:[a-z0-9_]+]] = linalg.reduce { arith.maximumf } ins(%[[X]] :
// LINALG: linalg.generic {{.*}} ins(%[[X]], %[[TOP]] :
// LINALG-NOT: linalg.generic

//--- mask.mlir
func.func @main(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %zeros = stablehlo.constant dense<0.0> : tensor<64x64xf32>
  %p = stablehlo.dot %a, %a : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  %x = stablehlo.tanh %p : tensor<64x64xf32>
  %top = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [1] : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
  %wide = stablehlo.broadcast_in_dim %top, dims = [0] : (tensor<64xf32>) -> tensor<64x64xf32>
  %tall = stablehlo.concatenate %wide, %wide, %wide, %x, dim = 0 : (tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %large = stablehlo.dot %tall, %a : (tensor<256x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %sum = stablehlo.reduce(%large init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<256x64xf32>, tensor<f32>) -> tensor<f32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<f32>) -> tensor<64x64xf32>
  %mask = stablehlo.compare EQ, %x, %wide : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xi1>
  %result = stablehlo.select %mask, %sums, %zeros : tensor<64x64xi1>, tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}

//--- threshold.mlir
func.func @main(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %zeros = stablehlo.constant dense<0.0> : tensor<64x64xf32>
  %p = stablehlo.dot %a, %a : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  %x = stablehlo.tanh %p : tensor<64x64xf32>
  %wide = stablehlo.maximum %x, %zeros : tensor<64x64xf32>
  %tall = stablehlo.concatenate %wide, %wide, %wide, %x, dim = 0 : (tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %large = stablehlo.dot %tall, %a : (tensor<256x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %sum = stablehlo.reduce(%large init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<256x64xf32>, tensor<f32>) -> tensor<f32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<f32>) -> tensor<64x64xf32>
  %mask = stablehlo.compare EQ, %x, %wide : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xi1>
  %result = stablehlo.select %mask, %sums, %zeros : tensor<64x64xi1>, tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}

//--- callee.mlir
func.func @main(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %zeros = stablehlo.constant dense<0.0> : tensor<64x64xf32>
  %p = stablehlo.dot %a, %a : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  %x = stablehlo.tanh %p : tensor<64x64xf32>
  %top = call @top(%x, %zero) : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
  %wide = stablehlo.broadcast_in_dim %top, dims = [0] : (tensor<64xf32>) -> tensor<64x64xf32>
  %tall = stablehlo.concatenate %wide, %wide, %wide, %x, dim = 0 : (tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %large = stablehlo.dot %tall, %a : (tensor<256x64xf32>, tensor<64x64xf32>) -> tensor<256x64xf32>
  %sum = stablehlo.reduce(%large init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<256x64xf32>, tensor<f32>) -> tensor<f32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<f32>) -> tensor<64x64xf32>
  %mask = stablehlo.compare EQ, %x, %wide : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xi1>
  %result = stablehlo.select %mask, %sums, %zeros : tensor<64x64xi1>, tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}
func.func private @top(%x: tensor<64x64xf32>, %zero: tensor<f32>) -> tensor<64xf32> attributes {no_inline} {
  %top = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [1] : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
  return %top : tensor<64xf32>
}

//--- linalg.mlir
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%a: tensor<64x64xf32>, %b: tensor<256x64xf32>, %start: tensor<64xf32>) -> (tensor<64x64xi1>, tensor<64xf32>) {
  %empty = tensor.empty() : tensor<64x64xf32>
  %x = linalg.exp ins(%a : tensor<64x64xf32>) outs(%empty : tensor<64x64xf32>) -> tensor<64x64xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<64x64xf32>) outs(%start : tensor<64xf32>) dimensions = [1]
  %space = tensor.empty() : tensor<256x64xf32>
  %large = linalg.exp ins(%b : tensor<256x64xf32>) outs(%space : tensor<256x64xf32>) -> tensor<256x64xf32>
  %sum = linalg.reduce { arith.addf } ins(%large : tensor<256x64xf32>) outs(%top : tensor<64xf32>) dimensions = [0]
  %bits = tensor.empty() : tensor<64x64xi1>
  %mask = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %top : tensor<64x64xf32>, tensor<64xf32>) outs(%bits : tensor<64x64xi1>) {
  ^bb0(%element: f32, %most: f32, %unused: i1):
    %equal = arith.cmpf oeq, %element, %most : f32
    linalg.yield %equal : i1
  } -> tensor<64x64xi1>
  return %mask, %sum : tensor<64x64xi1>, tensor<64xf32>
}

// What jaxlib 0.12 has and 0.10 lacks, as it prints them.
// RUN: grep -v '^//' %s > %t
// RUN: ebb-opt %s | diff %t -
// RUN: ebb-opt %s --mlir-print-op-generic | ebb-opt | diff %t -
module {
  func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<1xi32>) {
    %0 = stablehlo.fma %arg0, %arg0, %arg0 : tensor<4xf32>
    %1 = stablehlo.exp2 %arg0 : tensor<4xf32>
    %2 = stablehlo.log2 %arg0 : tensor<4xf32>
    %3 = "stablehlo.collective_reduce"(%arg0) <{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      stablehlo.return %arg2 : tensor<f32>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    %4 = "stablehlo.collective_broadcast"(%arg0, %arg1) <{has_dynamic_root, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<4xf32>, tensor<1xi32>) -> tensor<4xf32>
    %5 = stablehlo.custom_call @a(%arg0) {operand_layouts = [dense<0> : tensor<1xindex>], result_layouts = [dense<0> : tensor<1xindex>], result_tilings = [[dense<4> : tensor<1xindex>]]} : (tensor<4xf32>) -> tensor<4xf32>
    return
  }
}

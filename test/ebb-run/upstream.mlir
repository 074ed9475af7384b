// RUN: ebb-run %s --entry=tensors
// RUN: ebb-run %s --entry=control
// RUN: ebb-run %s --entry=library
// RUN: ebb-opt %s --ebb-emit-kernels=entry=library | FileCheck %s

!v = tensor<6xf32>
!m = tensor<2x3xf32>

func.func @tensors() {
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9.0 : f32
  %m = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = affine.apply affine_map<(i, j) -> (3 * i + j)>(%i, %j)
    %whole = arith.index_cast %n : index to i32
    %real = arith.sitofp %whole : i32 to f32
    tensor.yield %real : f32
  } : !m
  %row = tensor.extract_slice %m[%c1, 0] [1, 2] [1, 2] : !m to tensor<2xf32>
  %padded = tensor.pad %row low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %nine : f32
  } : tensor<2xf32> to tensor<3xf32>
  %nines = tensor.splat %nine : tensor<3xf32>
  %roots = math.sqrt %nines : tensor<3xf32>
  %joined = tensor.concat dim(0) %padded, %roots : (tensor<3xf32>, tensor<3xf32>) -> !v
  %four = tensor.extract %m[%c1, %c1] : !m
  %pair = tensor.from_elements %four, %nine : tensor<2xf32>
  %updated = tensor.insert_slice %pair into %joined[3] [2] [2] : tensor<2xf32> into !v
  %final = tensor.insert %four into %updated[%c1] : !v
  %expected = arith.constant dense<[9.0, 4.0, 5.0, 4.0, 3.0, 9.0]> : !v
  stablehlo.custom_call @check.expect_eq(%final, %expected) : (!v, !v) -> ()
  return
}

func.func private @shift(%x: tensor<3xf32>, %by: f32) -> (tensor<3xf32>, f32) {
  %amounts = tensor.splat %by : tensor<3xf32>
  %sum = arith.addf %x, %amounts : tensor<3xf32>
  %more = arith.addf %by, %by : f32
  return %sum, %more : tensor<3xf32>, f32
}

func.func @control() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %start = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]> : !v
  %end:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %start, %by = %one) -> (!v, f32) {
    %next:2 = scf.index_switch %i -> !v, f32
    case 1 {
      scf.yield %x, %by : !v, f32
    }
    default {
      %odd = tensor.extract_slice %x[1] [3] [2] : !v to tensor<3xf32>
      %shifted:2 = func.call @shift(%odd, %by) : (tensor<3xf32>, f32) -> (tensor<3xf32>, f32)
      %y = tensor.insert_slice %shifted#0 into %x[%i] [3] [1] : tensor<3xf32> into !v
      scf.yield %y, %shifted#1 : !v, f32
    }
    scf.yield %next#0, %next#1 : !v, f32
  }
  %expected = arith.constant dense<[2.0, 4.0, 6.0, 5.0, 7.0, 5.0]> : !v
  stablehlo.custom_call @check.expect_eq(%end#0, %expected) : (!v, !v) -> ()
  return
}

!image = tensor<1x9x9x8xf32>
!filter = tensor<2x2x8x8xf32>
!features = tensor<1x8x8x8xf32>
!square = tensor<64x64xf32>

// CHECK-COUNT-2: call @ebbMatrixProduct
func.func @library() {
  %image = arith.constant dense<2.0> : !image
  %filter = arith.constant dense<0.5> : !filter
  %ones = arith.constant dense<1.0> : !features
  %features = linalg.conv_2d_nhwc_hwcf ins(%image, %filter : !image, !filter)
    outs(%ones : !features) -> !features
  %rows = tensor.collapse_shape %features [[0, 1, 2], [3]] : !features into tensor<64x8xf32>
  %start = arith.constant dense<3.0> : !square
  %gram = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%rows, %rows : tensor<64x8xf32>, tensor<64x8xf32>) outs(%start : !square) -> !square
  %expected = arith.constant dense<8715.0> : !square
  stablehlo.custom_call @check.expect_eq(%gram, %expected) : (!square, !square) -> ()
  return
}

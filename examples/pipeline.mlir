module @jit_step attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<4x64x64xf32> {tf.aliasing_output = 0 : i32}, %arg1: tensor<4x64x64xf32> {tf.aliasing_output = 1 : i32}, %arg2: tensor<4x64x64xf32> {tf.aliasing_output = 2 : i32}, %arg3: tensor<1024x64xf32>, %arg4: tensor<1024x64xf32>, %arg5: tensor<1024x64xf32>, %arg6: tensor<1024x64xf32>) -> (tensor<4x64x64xf32> {jax.result_info = "result[0][0]"}, tensor<4x64x64xf32> {jax.result_info = "result[0][1]"}, tensor<4x64x64xf32> {jax.result_info = "result[0][2]"}, tensor<f32> {jax.result_info = "result[1]"}) {
    %0 = call @first(%arg0, %arg3) : (tensor<4x64x64xf32>, tensor<1024x64xf32>) -> tensor<1024x64xf32>
    %1 = ebb.remote_call @middle on "cpu:1" (%arg1, %0) : (tensor<4x64x64xf32>, tensor<1024x64xf32>) -> tensor<1024x64xf32>
    %2 = call @first(%arg0, %arg4) : (tensor<4x64x64xf32>, tensor<1024x64xf32>) -> tensor<1024x64xf32>
    %3 = ebb.remote_call @middle on "cpu:1" (%arg1, %2) : (tensor<4x64x64xf32>, tensor<1024x64xf32>) -> tensor<1024x64xf32>
    %4:3 = ebb.remote_call @last on "cpu:2" (%arg2, %1, %arg5) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> (tensor<f32>, tensor<4x64x64xf32>, tensor<1024x64xf32>)
    %5:3 = ebb.remote_call @last on "cpu:2" (%arg2, %3, %arg6) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> (tensor<f32>, tensor<4x64x64xf32>, tensor<1024x64xf32>)
    %6:2 = ebb.remote_call @middle_gradient on "cpu:1" (%arg1, %0, %4#2) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> (tensor<4x64x64xf32>, tensor<1024x64xf32>)
    %7:2 = ebb.remote_call @middle_gradient on "cpu:1" (%arg1, %2, %5#2) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> (tensor<4x64x64xf32>, tensor<1024x64xf32>)
    %8 = call @first_gradient(%arg0, %arg3, %6#1) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<4x64x64xf32>
    %9 = call @first_gradient(%arg0, %arg4, %7#1) : (tensor<4x64x64xf32>, tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<4x64x64xf32>
    %10 = stablehlo.add %8, %9 : tensor<4x64x64xf32>
    %cst = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x64x64xf32>
    %12 = stablehlo.multiply %11, %10 : tensor<4x64x64xf32>
    %13 = stablehlo.subtract %arg0, %12 : tensor<4x64x64xf32>
    %14 = stablehlo.add %6#0, %7#0 : tensor<4x64x64xf32>
    %cst_0 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %15 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<4x64x64xf32>
    %16 = stablehlo.multiply %15, %14 : tensor<4x64x64xf32>
    %17 = stablehlo.subtract %arg1, %16 : tensor<4x64x64xf32>
    %18 = stablehlo.add %4#1, %5#1 : tensor<4x64x64xf32>
    %cst_1 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %19 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<4x64x64xf32>
    %20 = stablehlo.multiply %19, %18 : tensor<4x64x64xf32>
    %21 = stablehlo.subtract %arg2, %20 : tensor<4x64x64xf32>
    %22 = stablehlo.add %4#0, %5#0 : tensor<f32>
    %cst_2 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %23 = stablehlo.divide %22, %cst_2 : tensor<f32>
    return %13, %17, %21, %23 : tensor<4x64x64xf32>, tensor<4x64x64xf32>, tensor<4x64x64xf32>, tensor<f32>
  }
  func.func private @first(%arg0: tensor<4x64x64xf32>, %arg1: tensor<1024x64xf32>) -> tensor<1024x64xf32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %3 = stablehlo.tanh %2 : tensor<1024x64xf32>
    %4 = stablehlo.add %arg1, %3 : tensor<1024x64xf32>
    %5 = stablehlo.slice %arg0 [1:2, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %6 = stablehlo.reshape %5 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %7 = stablehlo.dot_general %4, %6, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %8 = stablehlo.tanh %7 : tensor<1024x64xf32>
    %9 = stablehlo.add %4, %8 : tensor<1024x64xf32>
    %10 = stablehlo.slice %arg0 [2:3, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %11 = stablehlo.reshape %10 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %12 = stablehlo.dot_general %9, %11, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %13 = stablehlo.tanh %12 : tensor<1024x64xf32>
    %14 = stablehlo.add %9, %13 : tensor<1024x64xf32>
    %15 = stablehlo.slice %arg0 [3:4, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %16 = stablehlo.reshape %15 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %17 = stablehlo.dot_general %14, %16, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %18 = stablehlo.tanh %17 : tensor<1024x64xf32>
    %19 = stablehlo.add %14, %18 : tensor<1024x64xf32>
    return %19 : tensor<1024x64xf32>
  }
  func.func private @middle(%arg0: tensor<4x64x64xf32>, %arg1: tensor<1024x64xf32>) -> tensor<1024x64xf32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %3 = stablehlo.tanh %2 : tensor<1024x64xf32>
    %4 = stablehlo.add %arg1, %3 : tensor<1024x64xf32>
    %5 = stablehlo.slice %arg0 [1:2, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %6 = stablehlo.reshape %5 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %7 = stablehlo.dot_general %4, %6, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %8 = stablehlo.tanh %7 : tensor<1024x64xf32>
    %9 = stablehlo.add %4, %8 : tensor<1024x64xf32>
    %10 = stablehlo.slice %arg0 [2:3, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %11 = stablehlo.reshape %10 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %12 = stablehlo.dot_general %9, %11, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %13 = stablehlo.tanh %12 : tensor<1024x64xf32>
    %14 = stablehlo.add %9, %13 : tensor<1024x64xf32>
    %15 = stablehlo.slice %arg0 [3:4, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %16 = stablehlo.reshape %15 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %17 = stablehlo.dot_general %14, %16, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %18 = stablehlo.tanh %17 : tensor<1024x64xf32>
    %19 = stablehlo.add %14, %18 : tensor<1024x64xf32>
    return %19 : tensor<1024x64xf32>
  }
  func.func private @last(%arg0: tensor<4x64x64xf32>, %arg1: tensor<1024x64xf32>, %arg2: tensor<1024x64xf32>) -> (tensor<f32>, tensor<4x64x64xf32>, tensor<1024x64xf32>) {
    %0 = stablehlo.slice %arg0 [0:1, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %3 = stablehlo.tanh %2 : tensor<1024x64xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %5 = stablehlo.subtract %4, %3 : tensor<1024x64xf32>
    %6 = stablehlo.add %arg1, %3 : tensor<1024x64xf32>
    %7 = stablehlo.slice %arg0 [1:2, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %9 = stablehlo.dot_general %6, %8, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %10 = stablehlo.tanh %9 : tensor<1024x64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %12 = stablehlo.subtract %11, %10 : tensor<1024x64xf32>
    %13 = stablehlo.add %6, %10 : tensor<1024x64xf32>
    %14 = stablehlo.slice %arg0 [2:3, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %15 = stablehlo.reshape %14 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %16 = stablehlo.dot_general %13, %15, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %17 = stablehlo.tanh %16 : tensor<1024x64xf32>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %19 = stablehlo.subtract %18, %17 : tensor<1024x64xf32>
    %20 = stablehlo.add %13, %17 : tensor<1024x64xf32>
    %21 = stablehlo.slice %arg0 [3:4, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %23 = stablehlo.dot_general %20, %22, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %24 = stablehlo.tanh %23 : tensor<1024x64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %26 = stablehlo.subtract %25, %24 : tensor<1024x64xf32>
    %27 = stablehlo.add %20, %24 : tensor<1024x64xf32>
    %28 = stablehlo.subtract %27, %arg2 : tensor<1024x64xf32>
    %29 = stablehlo.multiply %28, %28 : tensor<1024x64xf32>
    %cst_3 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %30 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %31 = stablehlo.multiply %30, %28 : tensor<1024x64xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %32 = stablehlo.reduce(%29 init: %cst_4) applies stablehlo.add across dimensions = [0, 1] : (tensor<1024x64xf32>, tensor<f32>) -> tensor<f32>
    %cst_5 = stablehlo.constant dense<6.553600e+04> : tensor<f32>
    %33 = stablehlo.divide %32, %cst_5 : tensor<f32>
    %cst_6 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %cst_7 = stablehlo.constant dense<6.553600e+04> : tensor<f32>
    %34 = stablehlo.divide %cst_6, %cst_7 : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %34, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %36 = stablehlo.multiply %35, %31 : tensor<1024x64xf32>
    %37 = stablehlo.multiply %36, %26 : tensor<1024x64xf32>
    %38 = stablehlo.multiply %37, %24 : tensor<1024x64xf32>
    %39 = stablehlo.add %37, %38 : tensor<1024x64xf32>
    %40 = stablehlo.dot_general %39, %20, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %41 = stablehlo.transpose %40, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %42 = stablehlo.dot_general %39, %22, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %43 = stablehlo.add %36, %42 : tensor<1024x64xf32>
    %44 = stablehlo.broadcast_in_dim %41, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %45 = stablehlo.pad %44, %cst_8, low = [3, 0, 0], high = [0, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %46 = stablehlo.multiply %43, %19 : tensor<1024x64xf32>
    %47 = stablehlo.multiply %46, %17 : tensor<1024x64xf32>
    %48 = stablehlo.add %46, %47 : tensor<1024x64xf32>
    %49 = stablehlo.dot_general %48, %13, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %50 = stablehlo.transpose %49, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %51 = stablehlo.dot_general %48, %15, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %52 = stablehlo.add %43, %51 : tensor<1024x64xf32>
    %53 = stablehlo.broadcast_in_dim %50, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %54 = stablehlo.pad %53, %cst_9, low = [2, 0, 0], high = [1, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %55 = stablehlo.add %45, %54 : tensor<4x64x64xf32>
    %56 = stablehlo.multiply %52, %12 : tensor<1024x64xf32>
    %57 = stablehlo.multiply %56, %10 : tensor<1024x64xf32>
    %58 = stablehlo.add %56, %57 : tensor<1024x64xf32>
    %59 = stablehlo.dot_general %58, %6, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %60 = stablehlo.transpose %59, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %61 = stablehlo.dot_general %58, %8, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %62 = stablehlo.add %52, %61 : tensor<1024x64xf32>
    %63 = stablehlo.broadcast_in_dim %60, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %64 = stablehlo.pad %63, %cst_10, low = [1, 0, 0], high = [2, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %65 = stablehlo.add %55, %64 : tensor<4x64x64xf32>
    %66 = stablehlo.multiply %62, %5 : tensor<1024x64xf32>
    %67 = stablehlo.multiply %66, %3 : tensor<1024x64xf32>
    %68 = stablehlo.add %66, %67 : tensor<1024x64xf32>
    %69 = stablehlo.dot_general %68, %arg1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %70 = stablehlo.transpose %69, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %71 = stablehlo.dot_general %68, %1, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %72 = stablehlo.add %62, %71 : tensor<1024x64xf32>
    %73 = stablehlo.broadcast_in_dim %70, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %74 = stablehlo.pad %73, %cst_11, low = [0, 0, 0], high = [3, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %75 = stablehlo.add %65, %74 : tensor<4x64x64xf32>
    return %33, %75, %72 : tensor<f32>, tensor<4x64x64xf32>, tensor<1024x64xf32>
  }
  func.func private @middle_gradient(%arg0: tensor<4x64x64xf32>, %arg1: tensor<1024x64xf32>, %arg2: tensor<1024x64xf32>) -> (tensor<4x64x64xf32>, tensor<1024x64xf32>) {
    %0 = stablehlo.slice %arg0 [0:1, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %3 = stablehlo.tanh %2 : tensor<1024x64xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %5 = stablehlo.subtract %4, %3 : tensor<1024x64xf32>
    %6 = stablehlo.add %arg1, %3 : tensor<1024x64xf32>
    %7 = stablehlo.slice %arg0 [1:2, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %9 = stablehlo.dot_general %6, %8, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %10 = stablehlo.tanh %9 : tensor<1024x64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %12 = stablehlo.subtract %11, %10 : tensor<1024x64xf32>
    %13 = stablehlo.add %6, %10 : tensor<1024x64xf32>
    %14 = stablehlo.slice %arg0 [2:3, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %15 = stablehlo.reshape %14 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %16 = stablehlo.dot_general %13, %15, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %17 = stablehlo.tanh %16 : tensor<1024x64xf32>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %19 = stablehlo.subtract %18, %17 : tensor<1024x64xf32>
    %20 = stablehlo.add %13, %17 : tensor<1024x64xf32>
    %21 = stablehlo.slice %arg0 [3:4, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %23 = stablehlo.dot_general %20, %22, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %24 = stablehlo.tanh %23 : tensor<1024x64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %26 = stablehlo.subtract %25, %24 : tensor<1024x64xf32>
    %27 = stablehlo.multiply %arg2, %26 : tensor<1024x64xf32>
    %28 = stablehlo.multiply %27, %24 : tensor<1024x64xf32>
    %29 = stablehlo.add %27, %28 : tensor<1024x64xf32>
    %30 = stablehlo.dot_general %29, %20, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %31 = stablehlo.transpose %30, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %32 = stablehlo.dot_general %29, %22, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %33 = stablehlo.add %arg2, %32 : tensor<1024x64xf32>
    %34 = stablehlo.broadcast_in_dim %31, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %35 = stablehlo.pad %34, %cst_3, low = [3, 0, 0], high = [0, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %36 = stablehlo.multiply %33, %19 : tensor<1024x64xf32>
    %37 = stablehlo.multiply %36, %17 : tensor<1024x64xf32>
    %38 = stablehlo.add %36, %37 : tensor<1024x64xf32>
    %39 = stablehlo.dot_general %38, %13, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %40 = stablehlo.transpose %39, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %41 = stablehlo.dot_general %38, %15, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %42 = stablehlo.add %33, %41 : tensor<1024x64xf32>
    %43 = stablehlo.broadcast_in_dim %40, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %44 = stablehlo.pad %43, %cst_4, low = [2, 0, 0], high = [1, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %45 = stablehlo.add %35, %44 : tensor<4x64x64xf32>
    %46 = stablehlo.multiply %42, %12 : tensor<1024x64xf32>
    %47 = stablehlo.multiply %46, %10 : tensor<1024x64xf32>
    %48 = stablehlo.add %46, %47 : tensor<1024x64xf32>
    %49 = stablehlo.dot_general %48, %6, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %50 = stablehlo.transpose %49, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %51 = stablehlo.dot_general %48, %8, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %52 = stablehlo.add %42, %51 : tensor<1024x64xf32>
    %53 = stablehlo.broadcast_in_dim %50, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %54 = stablehlo.pad %53, %cst_5, low = [1, 0, 0], high = [2, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %55 = stablehlo.add %45, %54 : tensor<4x64x64xf32>
    %56 = stablehlo.multiply %52, %5 : tensor<1024x64xf32>
    %57 = stablehlo.multiply %56, %3 : tensor<1024x64xf32>
    %58 = stablehlo.add %56, %57 : tensor<1024x64xf32>
    %59 = stablehlo.dot_general %58, %arg1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %60 = stablehlo.transpose %59, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %61 = stablehlo.dot_general %58, %1, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %62 = stablehlo.add %52, %61 : tensor<1024x64xf32>
    %63 = stablehlo.broadcast_in_dim %60, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %64 = stablehlo.pad %63, %cst_6, low = [0, 0, 0], high = [3, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %65 = stablehlo.add %55, %64 : tensor<4x64x64xf32>
    return %65, %62 : tensor<4x64x64xf32>, tensor<1024x64xf32>
  }
  func.func private @first_gradient(%arg0: tensor<4x64x64xf32>, %arg1: tensor<1024x64xf32>, %arg2: tensor<1024x64xf32>) -> tensor<4x64x64xf32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %3 = stablehlo.tanh %2 : tensor<1024x64xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %5 = stablehlo.subtract %4, %3 : tensor<1024x64xf32>
    %6 = stablehlo.add %arg1, %3 : tensor<1024x64xf32>
    %7 = stablehlo.slice %arg0 [1:2, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %8 = stablehlo.reshape %7 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %9 = stablehlo.dot_general %6, %8, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %10 = stablehlo.tanh %9 : tensor<1024x64xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %12 = stablehlo.subtract %11, %10 : tensor<1024x64xf32>
    %13 = stablehlo.add %6, %10 : tensor<1024x64xf32>
    %14 = stablehlo.slice %arg0 [2:3, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %15 = stablehlo.reshape %14 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %16 = stablehlo.dot_general %13, %15, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %17 = stablehlo.tanh %16 : tensor<1024x64xf32>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %19 = stablehlo.subtract %18, %17 : tensor<1024x64xf32>
    %20 = stablehlo.add %13, %17 : tensor<1024x64xf32>
    %21 = stablehlo.slice %arg0 [3:4, 0:64, 0:64] : (tensor<4x64x64xf32>) -> tensor<1x64x64xf32>
    %22 = stablehlo.reshape %21 : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %23 = stablehlo.dot_general %20, %22, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %24 = stablehlo.tanh %23 : tensor<1024x64xf32>
    %cst_2 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<1024x64xf32>
    %26 = stablehlo.subtract %25, %24 : tensor<1024x64xf32>
    %27 = stablehlo.multiply %arg2, %26 : tensor<1024x64xf32>
    %28 = stablehlo.multiply %27, %24 : tensor<1024x64xf32>
    %29 = stablehlo.add %27, %28 : tensor<1024x64xf32>
    %30 = stablehlo.dot_general %29, %20, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %31 = stablehlo.transpose %30, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %32 = stablehlo.dot_general %29, %22, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %33 = stablehlo.add %arg2, %32 : tensor<1024x64xf32>
    %34 = stablehlo.broadcast_in_dim %31, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %35 = stablehlo.pad %34, %cst_3, low = [3, 0, 0], high = [0, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %36 = stablehlo.multiply %33, %19 : tensor<1024x64xf32>
    %37 = stablehlo.multiply %36, %17 : tensor<1024x64xf32>
    %38 = stablehlo.add %36, %37 : tensor<1024x64xf32>
    %39 = stablehlo.dot_general %38, %13, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %40 = stablehlo.transpose %39, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %41 = stablehlo.dot_general %38, %15, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %42 = stablehlo.add %33, %41 : tensor<1024x64xf32>
    %43 = stablehlo.broadcast_in_dim %40, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %44 = stablehlo.pad %43, %cst_4, low = [2, 0, 0], high = [1, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %45 = stablehlo.add %35, %44 : tensor<4x64x64xf32>
    %46 = stablehlo.multiply %42, %12 : tensor<1024x64xf32>
    %47 = stablehlo.multiply %46, %10 : tensor<1024x64xf32>
    %48 = stablehlo.add %46, %47 : tensor<1024x64xf32>
    %49 = stablehlo.dot_general %48, %6, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %50 = stablehlo.transpose %49, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %51 = stablehlo.dot_general %48, %8, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<64x64xf32>) -> tensor<1024x64xf32>
    %52 = stablehlo.add %42, %51 : tensor<1024x64xf32>
    %53 = stablehlo.broadcast_in_dim %50, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %54 = stablehlo.pad %53, %cst_5, low = [1, 0, 0], high = [2, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %55 = stablehlo.add %45, %54 : tensor<4x64x64xf32>
    %56 = stablehlo.multiply %52, %5 : tensor<1024x64xf32>
    %57 = stablehlo.multiply %56, %3 : tensor<1024x64xf32>
    %58 = stablehlo.add %56, %57 : tensor<1024x64xf32>
    %59 = stablehlo.dot_general %58, %arg1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1024x64xf32>, tensor<1024x64xf32>) -> tensor<64x64xf32>
    %60 = stablehlo.transpose %59, dims = [1, 0] : (tensor<64x64xf32>) -> tensor<64x64xf32>
    %61 = stablehlo.broadcast_in_dim %60, dims = [1, 2] : (tensor<64x64xf32>) -> tensor<1x64x64xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %62 = stablehlo.pad %61, %cst_6, low = [0, 0, 0], high = [3, 0, 0], interior = [0, 0, 0] : (tensor<1x64x64xf32>, tensor<f32>) -> tensor<4x64x64xf32>
    %63 = stablehlo.add %55, %62 : tensor<4x64x64xf32>
    return %63 : tensor<4x64x64xf32>
  }
}

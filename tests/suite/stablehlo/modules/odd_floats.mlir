// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @odd_floats_of(%arg0: tensor<8xf32>) -> (tensor<8xf32> {jax.result_info = "result[0]"}, tensor<8xf32> {jax.result_info = "result[1]"}, tensor<8xf32> {jax.result_info = "result[2]"}, tensor<8xi1> {jax.result_info = "result[3]"}, tensor<8xi1> {jax.result_info = "result[4]"}, tensor<8xf32> {jax.result_info = "result[5][0]"}, tensor<8xi32> {jax.result_info = "result[5][1]"}, tensor<8xf32> {jax.result_info = "result[6]"}) {
    %0 = stablehlo.sign %arg0 : tensor<8xf32>
    %1 = call @round(%arg0) : (tensor<8xf32>) -> tensor<8xf32>
    %2 = stablehlo.round_nearest_afz %arg0 : tensor<8xf32>
    %3 = call @signbit(%arg0) : (tensor<8xf32>) -> tensor<8xi1>
    %4 = call @isinf(%arg0) : (tensor<8xf32>) -> tensor<8xi1>
    %5:2 = call @frexp(%arg0) : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xi32>)
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<8xf32>
    %7 = stablehlo.add %arg0, %6 : tensor<8xf32>
    %cst_0 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %8 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<8xf32>
    %9 = chlo.next_after %7, %8 : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
    return %0, %1, %2, %3, %4, %5#0, %5#1, %9 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xi1>, tensor<8xi1>, tensor<8xf32>, tensor<8xi32>, tensor<8xf32>
  }
  func.func private @round(%arg0: tensor<8xf32>) -> tensor<8xf32> {
    %0 = stablehlo.round_nearest_even %arg0 : tensor<8xf32>
    return %0 : tensor<8xf32>
  }
  func.func private @signbit(%arg0: tensor<8xf32>) -> tensor<8xi1> {
    %0 = stablehlo.bitcast_convert %arg0 : (tensor<8xf32>) -> tensor<8xi32>
    %c = stablehlo.constant dense<31> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %2 = stablehlo.shift_right_arithmetic %0, %1 : tensor<8xi32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %3 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %4 = stablehlo.compare NE, %2, %3, SIGNED : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi1>
    %5 = stablehlo.convert %4 : tensor<8xi1>
    return %5 : tensor<8xi1>
  }
  func.func private @isinf(%arg0: tensor<8xf32>) -> tensor<8xi1> {
    %0 = stablehlo.abs %arg0 : tensor<8xf32>
    %cst = stablehlo.constant dense<0x7F800000> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<8xf32>
    %2 = stablehlo.compare EQ, %0, %1, FLOAT : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xi1>
    return %2 : tensor<8xi1>
  }
  func.func private @frexp(%arg0: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xi32>) {
    %0 = stablehlo.bitcast_convert %arg0 : (tensor<8xf32>) -> tensor<8xui32>
    %c = stablehlo.constant dense<2139095040> : tensor<ui32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %2 = stablehlo.and %0, %1 : tensor<8xui32>
    %c_0 = stablehlo.constant dense<0> : tensor<ui32>
    %3 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %4 = stablehlo.compare EQ, %2, %3, UNSIGNED : (tensor<8xui32>, tensor<8xui32>) -> tensor<8xi1>
    %c_1 = stablehlo.constant dense<2147483648> : tensor<ui32>
    %5 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %6 = stablehlo.and %0, %5 : tensor<8xui32>
    %7 = stablehlo.select %4, %6, %0 : tensor<8xi1>, tensor<8xui32>
    %8 = stablehlo.bitcast_convert %7 : (tensor<8xui32>) -> tensor<8xf32>
    %9 = stablehlo.bitcast_convert %8 : (tensor<8xf32>) -> tensor<8xui32>
    %c_2 = stablehlo.constant dense<2147483648> : tensor<ui32>
    %10 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %11 = stablehlo.and %9, %10 : tensor<8xui32>
    %c_3 = stablehlo.constant dense<23> : tensor<ui32>
    %12 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %13 = stablehlo.shift_right_logical %9, %12 : tensor<8xui32>
    %c_4 = stablehlo.constant dense<255> : tensor<ui32>
    %14 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %15 = stablehlo.and %13, %14 : tensor<8xui32>
    %c_5 = stablehlo.constant dense<8388607> : tensor<ui32>
    %16 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %17 = stablehlo.and %9, %16 : tensor<8xui32>
    %c_6 = stablehlo.constant dense<0> : tensor<ui32>
    %18 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %19 = stablehlo.compare EQ, %15, %18, UNSIGNED : (tensor<8xui32>, tensor<8xui32>) -> tensor<8xi1>
    %c_7 = stablehlo.constant dense<255> : tensor<ui32>
    %20 = stablehlo.broadcast_in_dim %c_7, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %21 = stablehlo.compare EQ, %15, %20, UNSIGNED : (tensor<8xui32>, tensor<8xui32>) -> tensor<8xi1>
    %c_8 = stablehlo.constant dense<1056964608> : tensor<ui32>
    %22 = stablehlo.broadcast_in_dim %c_8, dims = [] : (tensor<ui32>) -> tensor<8xui32>
    %23 = stablehlo.or %11, %22 : tensor<8xui32>
    %24 = stablehlo.or %23, %17 : tensor<8xui32>
    %25 = stablehlo.select %19, %11, %24 : tensor<8xi1>, tensor<8xui32>
    %26 = stablehlo.select %21, %9, %25 : tensor<8xi1>, tensor<8xui32>
    %27 = stablehlo.or %21, %19 : tensor<8xi1>
    %c_9 = stablehlo.constant dense<0> : tensor<i32>
    %28 = stablehlo.broadcast_in_dim %c_9, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %29 = stablehlo.convert %15 : (tensor<8xui32>) -> tensor<8xi32>
    %c_10 = stablehlo.constant dense<126> : tensor<i32>
    %30 = stablehlo.broadcast_in_dim %c_10, dims = [] : (tensor<i32>) -> tensor<8xi32>
    %31 = stablehlo.subtract %29, %30 : tensor<8xi32>
    %32 = stablehlo.select %27, %28, %31 : tensor<8xi1>, tensor<8xi32>
    %33 = stablehlo.bitcast_convert %26 : (tensor<8xui32>) -> tensor<8xf32>
    return %33, %32 : tensor<8xf32>, tensor<8xi32>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x00000000000000800000c07f00002040000080ff0000c0bf000020400000807f"> : tensor<8xf32>
  %y:8 = call @odd_floats_of(%x) : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xi1>, tensor<8xi1>, tensor<8xf32>, tensor<8xi32>, tensor<8xf32>)
  %want0 = stablehlo.constant dense<"0x00000000000000800000c07f0000803f000080bf000080bf0000803f0000803f"> : tensor<8xf32>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<8xf32>, tensor<8xf32>) -> ()
  %want1 = stablehlo.constant dense<"0x00000000000000800000c07f00000040000080ff000000c0000000400000807f"> : tensor<8xf32>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<8xf32>, tensor<8xf32>) -> ()
  %want2 = stablehlo.constant dense<"0x00000000000000800000c07f00004040000080ff000000c0000040400000807f"> : tensor<8xf32>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<8xf32>, tensor<8xf32>) -> ()
  %want3 = stablehlo.constant dense<[false, true, false, false, true, true, false, false]> : tensor<8xi1>
  stablehlo.custom_call @check.expect_almost_eq(%y#3, %want3) : (tensor<8xi1>, tensor<8xi1>) -> ()
  %want4 = stablehlo.constant dense<[false, false, false, false, true, false, false, true]> : tensor<8xi1>
  stablehlo.custom_call @check.expect_almost_eq(%y#4, %want4) : (tensor<8xi1>, tensor<8xi1>) -> ()
  %want5 = stablehlo.constant dense<"0x00000000000000800000c07f0000203f000080ff000040bf0000203f0000807f"> : tensor<8xf32>
  stablehlo.custom_call @check.expect_almost_eq(%y#5, %want5) : (tensor<8xf32>, tensor<8xf32>) -> ()
  %want6 = stablehlo.constant dense<"0x0000000000000000000000000200000000000000010000000200000000000000"> : tensor<8xi32>
  stablehlo.custom_call @check.expect_almost_eq(%y#6, %want6) : (tensor<8xi32>, tensor<8xi32>) -> ()
  %want7 = stablehlo.constant dense<"0x0100803f0100803f0000c07fffff5f40ffff7fffffffffbeffff5f40ffff7f7f"> : tensor<8xf32>
  stablehlo.custom_call @check.expect_almost_eq(%y#7, %want7) : (tensor<8xf32>, tensor<8xf32>) -> ()
  return
}

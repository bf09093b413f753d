// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @scatters_of(%arg0: tensor<5x4xf64>) -> (tensor<5x4xf64> {jax.result_info = "result[0]"}, tensor<5x4xf64> {jax.result_info = "result[1]"}, tensor<4x4xf64> {jax.result_info = "result[2]"}) {
    %c = stablehlo.constant dense<[3, 0, -1, 3, 9]> : tensor<5xi64>
    %c_0 = stablehlo.constant dense<[false, false, true, false, false]> : tensor<5xi1>
    %0 = stablehlo.multiply %arg0, %arg0 : tensor<5x4xf64>
    %c_1 = stablehlo.constant dense<5> : tensor<i64>
    %1 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %2 = stablehlo.add %c, %1 : tensor<5xi64>
    %3 = stablehlo.select %c_0, %2, %c : tensor<5xi1>, tensor<5xi64>
    %4 = stablehlo.convert %3 : (tensor<5xi64>) -> tensor<5xi32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<5xi32>) -> tensor<5x1xi32>
    %6 = "stablehlo.scatter"(%arg0, %5, %0) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %16 = stablehlo.add %arg1, %arg2 : tensor<f64>
      stablehlo.return %16 : tensor<f64>
    }) : (tensor<5x4xf64>, tensor<5x1xi32>, tensor<5x4xf64>) -> tensor<5x4xf64>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %7 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %c_3 = stablehlo.constant dense<2> : tensor<i32>
    %8 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %9 = stablehlo.concatenate %7, %8, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
    %cst = stablehlo.constant dense<7.000000e+00> : tensor<f64>
    %10 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<2xf64>
    %11 = "stablehlo.scatter"(%arg0, %9, %10) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [0, 1]>, unique_indices = true}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      stablehlo.return %arg2 : tensor<f64>
    }) : (tensor<5x4xf64>, tensor<2xi32>, tensor<2xf64>) -> tensor<5x4xf64>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %12 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f64>) -> tensor<4x4xf64>
    %13 = stablehlo.convert %c : (tensor<5xi64>) -> tensor<5xi32>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0] : (tensor<5xi32>) -> tensor<5x1xi32>
    %15 = "stablehlo.scatter"(%12, %14, %arg0) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %16 = stablehlo.add %arg1, %arg2 : tensor<f64>
      stablehlo.return %16 : tensor<f64>
    }) : (tensor<4x4xf64>, tensor<5x1xi32>, tensor<5x4xf64>) -> tensor<4x4xf64>
    return %6, %11, %15 : tensor<5x4xf64>, tensor<5x4xf64>, tensor<4x4xf64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xa3bc69bc7c4eee3f28afdac1ff84e6bfbbc89c952a3ff4bffbf42049ddf1e3bfe30c8bc3ad28a53f83231abca99902c07e259d805d01ccbf7ee2425140eff3bff7268cf2bb6ee7bfd4a47dd0916ae1bf28d0d402433ed4bff8c1f09a2758da3f9362b67f22aef03f089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bf72e8d017247fd63fdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf"> : tensor<5x4xf64>
  %y:3 = call @scatters_of(%x) : (tensor<5x4xf64>) -> (tensor<5x4xf64>, tensor<5x4xf64>, tensor<4x4xf64>)
  %want0 = stablehlo.constant dense<"0x8f7b30547a5cee3f348c35b4e1ce1240b3e61c78177bf3bf9f32d95d87baed3fe30c8bc3ad28a53f83231abca99902c07e259d805d01ccbf7ee2425140eff3bff7268cf2bb6ee7bfd4a47dd0916ae1bf28d0d402433ed4bff8c1f09a2758da3f1a64b4efe13508407b87a531d686d83fb8e6db4f04571340d2d79d7aa237c53fbc5105693f68ec3f13484311ec31f33f6a53e837e5d6c83fb04c9f22b25ee2bf"> : tensor<5x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<5x4xf64>, tensor<5x4xf64>) -> ()
  %want1 = stablehlo.constant dense<"0xa3bc69bc7c4eee3f28afdac1ff84e6bfbbc89c952a3ff4bffbf42049ddf1e3bfe30c8bc3ad28a53f83231abca99902c00000000000001c407ee2425140eff3bff7268cf2bb6ee7bfd4a47dd0916ae1bf0000000000001c40f8c1f09a2758da3f9362b67f22aef03f089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bf72e8d017247fd63fdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf"> : tensor<5x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<5x4xf64>, tensor<5x4xf64>) -> ()
  %want2 = stablehlo.constant dense<"0xe30c8bc3ad28a53f83231abca99902c07e259d805d01ccbf7ee2425140eff3bf00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000e440ebdd60d5ff3faa96927bf4a1eabf50fb6373e3ddb93f8d0d12d0919df4bf"> : tensor<4x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<4x4xf64>, tensor<4x4xf64>) -> ()
  return
}

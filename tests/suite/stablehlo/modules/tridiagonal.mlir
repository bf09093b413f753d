// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @tridiagonal_of(%arg0: tensor<4x4xf64>) -> (tensor<4x4xf64> {jax.result_info = "result"}) {
    %0 = stablehlo.slice %arg0 [0:1, 0:4] : (tensor<4x4xf64>) -> tensor<1x4xf64>
    %1 = stablehlo.reshape %0 : (tensor<1x4xf64>) -> tensor<4xf64>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %2 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %3 = "stablehlo.scatter"(%1, %2, %cst) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      stablehlo.return %arg2 : tensor<f64>
    }) : (tensor<4xf64>, tensor<1xi32>, tensor<f64>) -> tensor<4xf64>
    %4 = stablehlo.slice %arg0 [1:2, 0:4] : (tensor<4x4xf64>) -> tensor<1x4xf64>
    %5 = stablehlo.reshape %4 : (tensor<1x4xf64>) -> tensor<4xf64>
    %6 = stablehlo.slice %arg0 [2:3, 0:4] : (tensor<4x4xf64>) -> tensor<1x4xf64>
    %7 = stablehlo.reshape %6 : (tensor<1x4xf64>) -> tensor<4xf64>
    %c_0 = stablehlo.constant dense<3> : tensor<i32>
    %8 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %9 = "stablehlo.scatter"(%7, %8, %cst_1) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      stablehlo.return %arg2 : tensor<f64>
    }) : (tensor<4xf64>, tensor<1xi32>, tensor<f64>) -> tensor<4xf64>
    %10:5 = stablehlo.custom_call @lapack_dgtsv_ffi(%3, %5, %9, %arg0) {backend_config = "", mhlo.backend_config = {}, mhlo.frontend_attributes = {num_batch_dims = "0"}, operand_layouts = [dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<[0, 1]> : tensor<2xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>, #stablehlo.output_operand_alias<output_tuple_indices = [1], operand_index = 1, operand_tuple_indices = []>, #stablehlo.output_operand_alias<output_tuple_indices = [2], operand_index = 2, operand_tuple_indices = []>, #stablehlo.output_operand_alias<output_tuple_indices = [3], operand_index = 3, operand_tuple_indices = []>], result_layouts = [dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>], sdy.sharding_rule = #sdy.op_sharding_rule<([i], [j], [k], [l, m])->([n], [o], [p], [q, r], []) {i=4, j=4, k=4, l=4, m=4, n=4, o=4, p=4, q=4, r=4}, custom>} : (tensor<4xf64>, tensor<4xf64>, tensor<4xf64>, tensor<4x4xf64>) -> (tensor<4xf64>, tensor<4xf64>, tensor<4xf64>, tensor<4x4xf64>, tensor<i32>)
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %11 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<i32>
    %12 = stablehlo.compare EQ, %10#4, %11, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %13 = stablehlo.broadcast_in_dim %12, dims = [] : (tensor<i1>) -> tensor<1x1xi1>
    %cst_3 = stablehlo.constant dense<0x7FF8000000000000> : tensor<f64>
    %14 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<4x4xf64>
    %15 = stablehlo.broadcast_in_dim %13, dims = [0, 1] : (tensor<1x1xi1>) -> tensor<4x4xi1>
    %16 = stablehlo.select %15, %10#3, %14 : tensor<4x4xi1>, tensor<4x4xf64>
    return %16 : tensor<4x4xf64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xacf7034f83b6f43fe8ac5a0bbb25e8bfa6ce3a899506fb3f4ae193698f64d2bfc10643bcc630f93fbd89f468c3b2dbbfcfa9eb411489e7bf278dee90f7f8cf3f90f62df3d480f03f1ce82a39f69bc43fbf33cff1a6bce2bf325b8bcda275f5bf4a0dfc75a06cf6bfc01f0f58fa15e03f5566ccaabaabef3f351d1eef9a07c5bf"> : tensor<4x4xf64>
  %y:1 = call @tridiagonal_of(%x) : (tensor<4x4xf64>) -> tensor<4x4xf64>
  %want0 = stablehlo.constant dense<"0xc0fac84f3fa710c0dc852f06e0bdf23f911598b2aad1d73f047b9625bbcfa23f008d0d439e701e408002c8640a2804c0f78e2cf4bd1cf13fcd8f8b6cd16bd5bf38958b4a4b7125400cff8ee7b9c30fc0a94b0e4e2a2daa3feebc9642535dea3ff117a9dabae51a408d165234597204c093b635f4941510405e3cd48b4192d23f"> : tensor<4x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<4x4xf64>, tensor<4x4xf64>) -> ()
  return
}

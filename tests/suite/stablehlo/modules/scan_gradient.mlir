// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @scan_gradient_of(%arg0: tensor<4x4xf64>) -> (tensor<4x4xf64> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<[[0.94708096312924217, -0.7037352358069926, -1.2654214710460525, -0.62327446253735219], [0.041325979347243601, -2.3250307746388343, -0.21879166393254573, -1.2459109472530652], [-0.73226735470345161, -0.54425898285730989, -0.31630015636915454, 0.41163053637413283], [1.0425133694426776, -0.12853466294403426, 1.3664634705496859, -0.66519467348661354], [0.35151007009301971, 0.90347018165180859, 0.094012297760874566, -0.7434992493538084]]> : tensor<5x4xf64>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %0 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f64>) -> tensor<4xf64>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %1 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f64>) -> tensor<5x4xf64>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %2 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f64>) -> tensor<5x4xf64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %3:6 = stablehlo.while(%iterArg = %cst, %iterArg_7 = %arg0, %iterArg_8 = %c, %iterArg_9 = %0, %iterArg_10 = %1, %iterArg_11 = %2) : tensor<5x4xf64>, tensor<4x4xf64>, tensor<i64>, tensor<4xf64>, tensor<5x4xf64>, tensor<5x4xf64>
    cond {
      %c_12 = stablehlo.constant dense<5> : tensor<i64>
      %8 = stablehlo.compare LT, %iterArg_8, %c_12, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %8 : tensor<i1>
    } do {
      %8 = func.call @dynamic_index_in_dim(%iterArg, %iterArg_8) : (tensor<5x4xf64>, tensor<i64>) -> tensor<4xf64>
      %9 = stablehlo.dot_general %iterArg_7, %iterArg_9, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x4xf64>, tensor<4xf64>) -> tensor<4xf64>
      %10 = stablehlo.add %9, %8 : tensor<4xf64>
      %11 = stablehlo.tanh %10 : tensor<4xf64>
      %cst_12 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
      %12 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<f64>) -> tensor<4xf64>
      %13 = stablehlo.add %12, %11 : tensor<4xf64>
      %cst_13 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
      %14 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<f64>) -> tensor<4xf64>
      %15 = stablehlo.subtract %14, %11 : tensor<4xf64>
      %16 = stablehlo.multiply %13, %15 : tensor<4xf64>
      %17 = func.call @dynamic_update_index_in_dim(%iterArg_10, %iterArg_9, %iterArg_8) : (tensor<5x4xf64>, tensor<4xf64>, tensor<i64>) -> tensor<5x4xf64>
      %18 = func.call @dynamic_update_index_in_dim(%iterArg_11, %16, %iterArg_8) : (tensor<5x4xf64>, tensor<4xf64>, tensor<i64>) -> tensor<5x4xf64>
      %c_14 = stablehlo.constant dense<1> : tensor<i64>
      %19 = stablehlo.add %iterArg_8, %c_14 : tensor<i64>
      stablehlo.return %iterArg, %iterArg_7, %19, %11, %17, %18 : tensor<5x4xf64>, tensor<4x4xf64>, tensor<i64>, tensor<4xf64>, tensor<5x4xf64>, tensor<5x4xf64>
    }
    %cst_3 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %4 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<5xf64>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %5 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f64>) -> tensor<4xf64>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %6 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f64>) -> tensor<4x4xf64>
    %c_6 = stablehlo.constant dense<0> : tensor<i64>
    %7:7 = stablehlo.while(%iterArg = %4, %iterArg_7 = %3#4, %iterArg_8 = %3#5, %iterArg_9 = %arg0, %iterArg_10 = %c_6, %iterArg_11 = %6, %iterArg_12 = %5) : tensor<5xf64>, tensor<5x4xf64>, tensor<5x4xf64>, tensor<4x4xf64>, tensor<i64>, tensor<4x4xf64>, tensor<4xf64>
    cond {
      %c_13 = stablehlo.constant dense<5> : tensor<i64>
      %8 = stablehlo.compare LT, %iterArg_10, %c_13, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %8 : tensor<i1>
    } do {
      %c_13 = stablehlo.constant dense<5> : tensor<i64>
      %8 = stablehlo.subtract %c_13, %iterArg_10 : tensor<i64>
      %c_14 = stablehlo.constant dense<1> : tensor<i64>
      %9 = stablehlo.subtract %8, %c_14 : tensor<i64>
      %10 = func.call @dynamic_index_in_dim_0(%iterArg, %9) : (tensor<5xf64>, tensor<i64>) -> tensor<f64>
      %11 = func.call @dynamic_index_in_dim(%iterArg_7, %9) : (tensor<5x4xf64>, tensor<i64>) -> tensor<4xf64>
      %12 = func.call @dynamic_index_in_dim(%iterArg_8, %9) : (tensor<5x4xf64>, tensor<i64>) -> tensor<4xf64>
      %13 = stablehlo.broadcast_in_dim %10, dims = [] : (tensor<f64>) -> tensor<4xf64>
      %14 = stablehlo.multiply %iterArg_12, %12 : tensor<4xf64>
      %15 = stablehlo.dot_general %14, %iterArg_9, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4xf64>, tensor<4x4xf64>) -> tensor<4xf64>
      %16 = stablehlo.add %13, %15 : tensor<4xf64>
      %17 = stablehlo.dot_general %14, %11, contracting_dims = [] x [], precision = [DEFAULT, DEFAULT] : (tensor<4xf64>, tensor<4xf64>) -> tensor<4x4xf64>
      %18 = stablehlo.add %iterArg_11, %17 : tensor<4x4xf64>
      %c_15 = stablehlo.constant dense<1> : tensor<i64>
      %19 = stablehlo.add %iterArg_10, %c_15 : tensor<i64>
      stablehlo.return %iterArg, %iterArg_7, %iterArg_8, %iterArg_9, %19, %18, %16 : tensor<5xf64>, tensor<5x4xf64>, tensor<5x4xf64>, tensor<4x4xf64>, tensor<i64>, tensor<4x4xf64>, tensor<4xf64>
    }
    return %7#5 : tensor<4x4xf64>
  }
  func.func private @dynamic_index_in_dim(%arg0: tensor<5x4xf64>, %arg1: tensor<i64>) -> tensor<4xf64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, sizes = [1, 4] : (tensor<5x4xf64>, tensor<i64>, tensor<i64>) -> tensor<1x4xf64>
    %1 = stablehlo.reshape %0 : (tensor<1x4xf64>) -> tensor<4xf64>
    return %1 : tensor<4xf64>
  }
  func.func private @dynamic_update_index_in_dim(%arg0: tensor<5x4xf64>, %arg1: tensor<4xf64>, %arg2: tensor<i64>) -> tensor<5x4xf64> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<4xf64>) -> tensor<1x4xf64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c : (tensor<5x4xf64>, tensor<1x4xf64>, tensor<i64>, tensor<i64>) -> tensor<5x4xf64>
    return %1 : tensor<5x4xf64>
  }
  func.func private @dynamic_index_in_dim_0(%arg0: tensor<5xf64>, %arg1: tensor<i64>) -> tensor<f64> {
    %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [1] : (tensor<5xf64>, tensor<i64>) -> tensor<1xf64>
    %1 = stablehlo.reshape %0 : (tensor<1xf64>) -> tensor<f64>
    return %1 : tensor<f64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xacf7034f83b6f43fe8ac5a0bbb25e8bfa6ce3a899506fb3f4ae193698f64d2bfc10643bcc630f93fbd89f468c3b2dbbfcfa9eb411489e7bf278dee90f7f8cf3f90f62df3d480f03f1ce82a39f69bc43fbf33cff1a6bce2bf325b8bcda275f5bf4a0dfc75a06cf6bfc01f0f58fa15e03f5566ccaabaabef3f351d1eef9a07c5bf"> : tensor<4x4xf64>
  %y:1 = call @scan_gradient_of(%x) : (tensor<4x4xf64>) -> tensor<4x4xf64>
  %want0 = stablehlo.constant dense<"0xe0be9f6e70a303403a20fd71426bc4bf653a5476ac22fcbf5e664bc73243ffbf26eed08eeff1d8bf6274c231be95f4bf83da23614d09f7bf4fd16664ae6cf7bfbc43df677b44ed3fe3d1882949ccd7bffef594106bc0ee3fd4c83401a25fd83fd2e9f99a7c9ad03f96cfe89afab7c43fbff999ee813ad03f1f7314169d09cf3f"> : tensor<4x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<4x4xf64>, tensor<4x4xf64>) -> ()
  return
}

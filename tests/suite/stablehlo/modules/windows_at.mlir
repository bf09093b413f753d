// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @windows_at_of(%arg0: tensor<5x4xf64>) -> (tensor<5x2x3xf64> {jax.result_info = "result"}) {
    %c = stablehlo.constant dense<[3, 0, -1, 3, 9]> : tensor<5xi64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %1 = stablehlo.compare LT, %c, %0, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_1 = stablehlo.constant dense<5> : tensor<i64>
    %2 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %3 = stablehlo.add %c, %2 : tensor<5xi64>
    %4 = stablehlo.select %1, %3, %c : tensor<5xi1>, tensor<5xi64>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %5 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %6 = stablehlo.compare LT, %c, %5, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_3 = stablehlo.constant dense<4> : tensor<i64>
    %7 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %8 = stablehlo.add %c, %7 : tensor<5xi64>
    %9 = stablehlo.select %6, %8, %c : tensor<5xi1>, tensor<5xi64>
    %10 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<5xi64>) -> tensor<5x1xi64>
    %11 = stablehlo.broadcast_in_dim %9, dims = [0] : (tensor<5xi64>) -> tensor<5x1xi64>
    %12 = stablehlo.concatenate %10, %11, dim = 1 : (tensor<5x1xi64>, tensor<5x1xi64>) -> tensor<5x2xi64>
    %13 = "stablehlo.gather"(%arg0, %12) <{dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], start_index_map = [0, 1], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 2, 3>}> : (tensor<5x4xf64>, tensor<5x2xi64>) -> tensor<5x2x3xf64>
    return %13 : tensor<5x2x3xf64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xa3bc69bc7c4eee3f28afdac1ff84e6bfbbc89c952a3ff4bffbf42049ddf1e3bfe30c8bc3ad28a53f83231abca99902c07e259d805d01ccbf7ee2425140eff3bff7268cf2bb6ee7bfd4a47dd0916ae1bf28d0d402433ed4bff8c1f09a2758da3f9362b67f22aef03f089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bf72e8d017247fd63fdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf"> : tensor<5x4xf64>
  %y:1 = call @windows_at_of(%x) : (tensor<5x4xf64>) -> tensor<5x2x3xf64>
  %want0 = stablehlo.constant dense<"0x089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bfdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bfa3bc69bc7c4eee3f28afdac1ff84e6bfbbc89c952a3ff4bfe30c8bc3ad28a53f83231abca99902c07e259d805d01ccbf089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bfdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bfdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf089edfe6d273c0bf7008d3cc08ddf53f1f2603574649e5bfdf61634c3ae9ec3f6d054ea03011b83fae6712f0becae7bf"> : tensor<5x2x3xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<5x2x3xf64>, tensor<5x2x3xf64>) -> ()
  return
}

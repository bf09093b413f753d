// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @short_sorts_of(%arg0: tensor<5x4xi8>) -> (tensor<5x4xi64> {jax.result_info = "result[0]"}, tensor<5x4xi64> {jax.result_info = "result[1]"}) {
    %0 = call @argsort(%arg0) : (tensor<5x4xi8>) -> tensor<5x4xi64>
    %1 = call @argsort_0(%arg0) : (tensor<5x4xi8>) -> tensor<5x4xi64>
    return %0, %1 : tensor<5x4xi64>, tensor<5x4xi64>
  }
  func.func private @argsort(%arg0: tensor<5x4xi8>) -> tensor<5x4xi64> {
    %0 = stablehlo.iota dim = 1 : tensor<5x4xi64>
    %1:2 = "stablehlo.sort"(%arg0, %0) <{dimension = 1 : i64, is_stable = true}> ({
    ^bb0(%arg1: tensor<i8>, %arg2: tensor<i8>, %arg3: tensor<i64>, %arg4: tensor<i64>):
      %2 = stablehlo.compare LT, %arg1, %arg2, SIGNED : (tensor<i8>, tensor<i8>) -> tensor<i1>
      stablehlo.return %2 : tensor<i1>
    }) : (tensor<5x4xi8>, tensor<5x4xi64>) -> (tensor<5x4xi8>, tensor<5x4xi64>)
    return %1#1 : tensor<5x4xi64>
  }
  func.func private @argsort_0(%arg0: tensor<5x4xi8>) -> tensor<5x4xi64> {
    %0 = stablehlo.iota dim = 0 : tensor<5x4xi64>
    %1 = stablehlo.reverse %arg0, dims = [0] : tensor<5x4xi8>
    %2 = stablehlo.reverse %0, dims = [0] : tensor<5x4xi64>
    %3:2 = "stablehlo.sort"(%1, %2) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg1: tensor<i8>, %arg2: tensor<i8>, %arg3: tensor<i64>, %arg4: tensor<i64>):
      %5 = stablehlo.compare LT, %arg1, %arg2, SIGNED : (tensor<i8>, tensor<i8>) -> tensor<i1>
      stablehlo.return %5 : tensor<i1>
    }) : (tensor<5x4xi8>, tensor<5x4xi64>) -> (tensor<5x4xi8>, tensor<5x4xi64>)
    %4 = stablehlo.reverse %3#1, dims = [0] : tensor<5x4xi64>
    return %4 : tensor<5x4xi64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x01ffffff00fe00ffffff0000010001ff000100ff"> : tensor<5x4xi8>
  %y:2 = call @short_sorts_of(%x) : (tensor<5x4xi8>) -> (tensor<5x4xi64>, tensor<5x4xi64>)
  %want0 = stablehlo.constant dense<"0x01000000000000000200000000000000030000000000000000000000000000000100000000000000030000000000000000000000000000000200000000000000000000000000000001000000000000000200000000000000030000000000000003000000000000000100000000000000000000000000000002000000000000000300000000000000000000000000000002000000000000000100000000000000"> : tensor<5x4xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<5x4xi64>, tensor<5x4xi64>) -> ()
  %want1 = stablehlo.constant dense<"0x00000000000000000400000000000000030000000000000002000000000000000300000000000000030000000000000001000000000000000000000000000000010000000000000000000000000000000200000000000000010000000000000004000000000000000200000000000000040000000000000003000000000000000200000000000000010000000000000000000000000000000400000000000000"> : tensor<5x4xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<5x4xi64>, tensor<5x4xi64>) -> ()
  return
}

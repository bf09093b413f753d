// Lowered by JAX 0.12.2.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @table_loops_of(%arg0: tensor<5xi64>) -> (tensor<5xi64> {jax.result_info = "result[0]"}, tensor<5xi64> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.abs %arg0 : tensor<5xi64>
    %c = stablehlo.constant dense<4> : tensor<i64>
    %1 = call @remainder(%0, %c) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
    %2:2 = stablehlo.while(%iterArg = %1, %iterArg_0 = %arg0) : tensor<5xi64>, tensor<5xi64>
    cond {
      %c_1 = stablehlo.constant dense<20> : tensor<i64>
      %4 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %5 = stablehlo.compare LT, %iterArg_0, %4, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %c_2 = stablehlo.constant dense<false> : tensor<i1>
      %6 = stablehlo.reduce(%5 init: %c_2) applies stablehlo.or across dimensions = [0] : (tensor<5xi1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    } do {
      %c_1 = stablehlo.constant dense<1> : tensor<i64>
      %4 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %5 = stablehlo.add %iterArg_0, %4 : tensor<5xi64>
      %c_2 = stablehlo.constant dense<7> : tensor<i64>
      %6 = func.call @remainder_0(%iterArg_0, %c_2) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
      %c_3 = stablehlo.constant dense<2> : tensor<i64>
      %7 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %8 = stablehlo.subtract %6, %7 : tensor<5xi64>
      %c_4 = stablehlo.constant dense<0> : tensor<i64>
      %9 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %10 = stablehlo.compare LT, %8, %9, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %c_5 = stablehlo.constant dense<5> : tensor<i64>
      %11 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %12 = stablehlo.add %8, %11 : tensor<5xi64>
      %13 = stablehlo.select %10, %12, %8 : tensor<5xi1>, tensor<5xi64>
      %14 = stablehlo.broadcast_in_dim %13, dims = [0] : (tensor<5xi64>) -> tensor<5x1xi64>
      %15 = "stablehlo.gather"(%iterArg, %14) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1>}> : (tensor<5xi64>, tensor<5x1xi64>) -> tensor<5x1xi64>
      %16 = stablehlo.reshape %15 : (tensor<5x1xi64>) -> tensor<5xi64>
      %17 = stablehlo.abs %16 : tensor<5xi64>
      %18 = stablehlo.add %5, %17 : tensor<5xi64>
      %c_6 = stablehlo.constant dense<20> : tensor<i64>
      %19 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %20 = stablehlo.compare LT, %iterArg_0, %19, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %21 = stablehlo.broadcast_in_dim %20, dims = [0] : (tensor<5xi1>) -> tensor<5xi1>
      %22 = stablehlo.select %21, %18, %iterArg_0 : tensor<5xi1>, tensor<5xi64>
      stablehlo.return %iterArg, %22 : tensor<5xi64>, tensor<5xi64>
    }
    %3:3 = stablehlo.while(%iterArg = %1, %iterArg_0 = %1, %iterArg_1 = %arg0) : tensor<5xi64>, tensor<5xi64>, tensor<5xi64>
    cond {
      %c_2 = stablehlo.constant dense<20> : tensor<i64>
      %4 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %5 = stablehlo.compare LT, %iterArg_1, %4, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %c_3 = stablehlo.constant dense<false> : tensor<i1>
      %6 = stablehlo.reduce(%5 init: %c_3) applies stablehlo.or across dimensions = [0] : (tensor<5xi1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    } do {
      %c_2 = stablehlo.constant dense<2> : tensor<i64>
      %4 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %5 = stablehlo.add %iterArg_1, %4 : tensor<5xi64>
      %6 = stablehlo.add %5, %iterArg : tensor<5xi64>
      %c_3 = stablehlo.constant dense<5> : tensor<i64>
      %7 = func.call @remainder_0(%iterArg_1, %c_3) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
      %c_4 = stablehlo.constant dense<0> : tensor<i64>
      %8 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %9 = stablehlo.compare LT, %7, %8, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %c_5 = stablehlo.constant dense<5> : tensor<i64>
      %10 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %11 = stablehlo.add %7, %10 : tensor<5xi64>
      %12 = stablehlo.select %9, %11, %7 : tensor<5xi1>, tensor<5xi64>
      %13 = stablehlo.broadcast_in_dim %12, dims = [0] : (tensor<5xi64>) -> tensor<5x1xi64>
      %14 = "stablehlo.gather"(%iterArg_0, %13) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1>}> : (tensor<5xi64>, tensor<5x1xi64>) -> tensor<5x1xi64>
      %15 = stablehlo.reshape %14 : (tensor<5x1xi64>) -> tensor<5xi64>
      %16 = stablehlo.add %6, %15 : tensor<5xi64>
      %c_6 = stablehlo.constant dense<20> : tensor<i64>
      %17 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %18 = stablehlo.compare LT, %iterArg_1, %17, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %19 = stablehlo.broadcast_in_dim %18, dims = [0] : (tensor<5xi1>) -> tensor<5xi1>
      %20 = stablehlo.select %19, %16, %iterArg_1 : tensor<5xi1>, tensor<5xi64>
      stablehlo.return %iterArg, %iterArg_0, %20 : tensor<5xi64>, tensor<5xi64>, tensor<5xi64>
    }
    return %2#1, %3#2 : tensor<5xi64>, tensor<5xi64>
  }
  func.func private @remainder(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.compare EQ, %0, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %2 = call @_where(%1, %c_0, %0) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %4 = stablehlo.remainder %arg0, %3 : tensor<5xi64>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %5 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %6 = stablehlo.compare NE, %4, %5, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %7 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %8 = stablehlo.compare LT, %4, %7, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_3 = stablehlo.constant dense<0> : tensor<i64>
    %9 = stablehlo.compare LT, %2, %c_3, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %10 = stablehlo.broadcast_in_dim %9, dims = [] : (tensor<i1>) -> tensor<5xi1>
    %11 = stablehlo.compare NE, %8, %10, UNSIGNED : (tensor<5xi1>, tensor<5xi1>) -> tensor<5xi1>
    %12 = stablehlo.and %11, %6 : tensor<5xi1>
    %13 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %14 = stablehlo.add %4, %13 : tensor<5xi64>
    %15 = stablehlo.select %12, %14, %4 : tensor<5xi1>, tensor<5xi64>
    return %15 : tensor<5xi64>
  }
  func.func private @_where(%arg0: tensor<i1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %0 : tensor<i64>
  }
  func.func private @remainder_0(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.compare EQ, %0, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %2 = call @_where_1(%1, %c_0, %0) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %4 = stablehlo.remainder %arg0, %3 : tensor<5xi64>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %5 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %6 = stablehlo.compare NE, %4, %5, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %7 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %8 = stablehlo.compare LT, %4, %7, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_3 = stablehlo.constant dense<0> : tensor<i64>
    %9 = stablehlo.compare LT, %2, %c_3, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %10 = stablehlo.broadcast_in_dim %9, dims = [] : (tensor<i1>) -> tensor<5xi1>
    %11 = stablehlo.compare NE, %8, %10, UNSIGNED : (tensor<5xi1>, tensor<5xi1>) -> tensor<5xi1>
    %12 = stablehlo.and %11, %6 : tensor<5xi1>
    %13 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %14 = stablehlo.add %4, %13 : tensor<5xi64>
    %15 = stablehlo.select %12, %14, %4 : tensor<5xi1>, tensor<5xi64>
    return %15 : tensor<5xi64>
  }
  func.func private @_where_1(%arg0: tensor<i1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %0 : tensor<i64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x03000000000000000000000000000000ffffffffffffffff03000000000000000900000000000000"> : tensor<5xi64>
  %y:2 = call @table_loops_of(%x) : (tensor<5xi64>) -> (tensor<5xi64>, tensor<5xi64>)
  %want0 = stablehlo.constant dense<"0x14000000000000001400000000000000140000000000000014000000000000001400000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want1 = stablehlo.constant dense<"0x15000000000000001400000000000000170000000000000015000000000000001700000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<5xi64>, tensor<5xi64>) -> ()
  return
}

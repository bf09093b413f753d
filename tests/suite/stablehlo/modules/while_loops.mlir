// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @while_loops_of(%arg0: tensor<5xi64>) -> (tensor<i64> {jax.result_info = "result[0][0]"}, tensor<i64> {jax.result_info = "result[0][1]"}, tensor<5xi64> {jax.result_info = "result[1][0]"}, tensor<5xi64> {jax.result_info = "result[1][1]"}) {
    %0 = stablehlo.slice %arg0 [4:5] : (tensor<5xi64>) -> tensor<1xi64>
    %1 = stablehlo.reshape %0 : (tensor<1xi64>) -> tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %2:2 = stablehlo.while(%iterArg = %1, %iterArg_1 = %c) : tensor<i64>, tensor<i64>
    cond {
      %c_2 = stablehlo.constant dense<1> : tensor<i64>
      %5 = stablehlo.compare GT, %iterArg, %c_2, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %5 : tensor<i1>
    } do {
      %c_2 = stablehlo.constant dense<2> : tensor<i64>
      %5 = func.call @remainder(%iterArg, %c_2) : (tensor<i64>, tensor<i64>) -> tensor<i64>
      %c_3 = stablehlo.constant dense<3> : tensor<i64>
      %6 = stablehlo.multiply %c_3, %iterArg : tensor<i64>
      %c_4 = stablehlo.constant dense<1> : tensor<i64>
      %7 = stablehlo.add %6, %c_4 : tensor<i64>
      %c_5 = stablehlo.constant dense<2> : tensor<i64>
      %8 = func.call @floor_divide(%iterArg, %c_5) : (tensor<i64>, tensor<i64>) -> tensor<i64>
      %9 = func.call @_where_0(%5, %7, %8) : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<i64>
      %c_6 = stablehlo.constant dense<1> : tensor<i64>
      %10 = stablehlo.add %iterArg_1, %c_6 : tensor<i64>
      stablehlo.return %9, %10 : tensor<i64>, tensor<i64>
    }
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %3 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %4:2 = stablehlo.while(%iterArg = %arg0, %iterArg_1 = %3) : tensor<5xi64>, tensor<5xi64>
    cond {
      %c_2 = stablehlo.constant dense<1> : tensor<i64>
      %5 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %6 = stablehlo.compare GT, %iterArg, %5, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %c_3 = stablehlo.constant dense<false> : tensor<i1>
      %7 = stablehlo.reduce(%6 init: %c_3) applies stablehlo.or across dimensions = [0] : (tensor<5xi1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %7 : tensor<i1>
    } do {
      %c_2 = stablehlo.constant dense<2> : tensor<i64>
      %5 = func.call @remainder_1(%iterArg, %c_2) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
      %c_3 = stablehlo.constant dense<3> : tensor<i64>
      %6 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %7 = stablehlo.multiply %6, %iterArg : tensor<5xi64>
      %c_4 = stablehlo.constant dense<1> : tensor<i64>
      %8 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %9 = stablehlo.add %7, %8 : tensor<5xi64>
      %c_5 = stablehlo.constant dense<2> : tensor<i64>
      %10 = func.call @floor_divide_3(%iterArg, %c_5) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
      %11 = func.call @_where_5(%5, %9, %10) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
      %c_6 = stablehlo.constant dense<1> : tensor<i64>
      %12 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %13 = stablehlo.add %iterArg_1, %12 : tensor<5xi64>
      %c_7 = stablehlo.constant dense<1> : tensor<i64>
      %14 = stablehlo.broadcast_in_dim %c_7, dims = [] : (tensor<i64>) -> tensor<5xi64>
      %15 = stablehlo.compare GT, %iterArg, %14, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
      %16 = stablehlo.broadcast_in_dim %15, dims = [0] : (tensor<5xi1>) -> tensor<5xi1>
      %17 = stablehlo.select %16, %11, %iterArg : tensor<5xi1>, tensor<5xi64>
      %18 = stablehlo.broadcast_in_dim %15, dims = [0] : (tensor<5xi1>) -> tensor<5xi1>
      %19 = stablehlo.select %18, %13, %iterArg_1 : tensor<5xi1>, tensor<5xi64>
      stablehlo.return %17, %19 : tensor<5xi64>, tensor<5xi64>
    }
    return %2#0, %2#1, %4#0, %4#1 : tensor<i64>, tensor<i64>, tensor<5xi64>, tensor<5xi64>
  }
  func.func private @remainder(%arg0: tensor<i64>, %arg1: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.compare EQ, %0, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %2 = call @_where(%1, %c_0, %0) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    %3 = stablehlo.remainder %arg0, %2 : tensor<i64>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %4 = stablehlo.compare NE, %3, %c_1, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %5 = stablehlo.compare LT, %3, %c_2, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_3 = stablehlo.constant dense<0> : tensor<i64>
    %6 = stablehlo.compare LT, %2, %c_3, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %7 = stablehlo.compare NE, %5, %6, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %8 = stablehlo.and %7, %4 : tensor<i1>
    %9 = stablehlo.add %3, %2 : tensor<i64>
    %10 = stablehlo.select %8, %9, %3 : tensor<i1>, tensor<i64>
    return %10 : tensor<i64>
  }
  func.func private @_where(%arg0: tensor<i1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %0 : tensor<i64>
  }
  func.func private @floor_divide(%arg0: tensor<i64>, %arg1: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %1 = stablehlo.divide %arg0, %0 : tensor<i64>
    %2 = stablehlo.sign %arg0 : tensor<i64>
    %3 = stablehlo.sign %0 : tensor<i64>
    %4 = stablehlo.compare NE, %2, %3, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %5 = stablehlo.remainder %arg0, %0 : tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %6 = stablehlo.compare NE, %5, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %7 = stablehlo.and %4, %6 : tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %8 = stablehlo.subtract %1, %c_0 : tensor<i64>
    %9 = call @_where(%7, %8, %1) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    return %9 : tensor<i64>
  }
  func.func private @_where_0(%arg0: tensor<i64>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.compare NE, %arg0, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %1 = stablehlo.select %0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %1 : tensor<i64>
  }
  func.func private @remainder_1(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.compare EQ, %0, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %2 = call @_where_2(%1, %c_0, %0) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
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
  func.func private @_where_2(%arg0: tensor<i1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %0 : tensor<i64>
  }
  func.func private @floor_divide_3(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %2 = stablehlo.divide %arg0, %1 : tensor<5xi64>
    %3 = stablehlo.sign %arg0 : tensor<5xi64>
    %4 = stablehlo.sign %0 : tensor<i64>
    %5 = stablehlo.broadcast_in_dim %4, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %6 = stablehlo.compare NE, %3, %5, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %7 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %8 = stablehlo.remainder %arg0, %7 : tensor<5xi64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %9 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %10 = stablehlo.compare NE, %8, %9, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %11 = stablehlo.and %6, %10 : tensor<5xi1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %12 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %13 = stablehlo.subtract %2, %12 : tensor<5xi64>
    %14 = call @_where_4(%11, %13, %2) : (tensor<5xi1>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    return %14 : tensor<5xi64>
  }
  func.func private @_where_4(%arg0: tensor<5xi1>, %arg1: tensor<5xi64>, %arg2: tensor<5xi64>) -> tensor<5xi64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<5xi1>, tensor<5xi64>
    return %0 : tensor<5xi64>
  }
  func.func private @_where_5(%arg0: tensor<5xi64>, %arg1: tensor<5xi64>, %arg2: tensor<5xi64>) -> tensor<5xi64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %1 = stablehlo.compare NE, %arg0, %0, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %2 = stablehlo.select %1, %arg1, %arg2 : tensor<5xi1>, tensor<5xi64>
    return %2 : tensor<5xi64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x03000000000000000000000000000000ffffffffffffffff03000000000000000900000000000000"> : tensor<5xi64>
  %y:4 = call @while_loops_of(%x) : (tensor<5xi64>) -> (tensor<i64>, tensor<i64>, tensor<5xi64>, tensor<5xi64>)
  %want0 = stablehlo.constant dense<"0x0100000000000000"> : tensor<i64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<i64>, tensor<i64>) -> ()
  %want1 = stablehlo.constant dense<"0x1300000000000000"> : tensor<i64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<i64>, tensor<i64>) -> ()
  %want2 = stablehlo.constant dense<"0x01000000000000000000000000000000ffffffffffffffff01000000000000000100000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want3 = stablehlo.constant dense<"0x07000000000000000000000000000000000000000000000007000000000000001300000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#3, %want3) : (tensor<5xi64>, tensor<5xi64>) -> ()
  return
}

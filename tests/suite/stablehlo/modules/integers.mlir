// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @integers_of(%arg0: tensor<5xi64>) -> (tensor<5xi64> {jax.result_info = "result[0][0]"}, tensor<5xi64> {jax.result_info = "result[0][1]"}, tensor<5xi64> {jax.result_info = "result[1]"}, tensor<5xi64> {jax.result_info = "result[2]"}, tensor<5xui8> {jax.result_info = "result[3]"}, tensor<5xi64> {jax.result_info = "result[4]"}) {
    %c = stablehlo.constant dense<-2> : tensor<i64>
    %0:2 = call @divmod(%arg0, %c) : (tensor<5xi64>, tensor<i64>) -> (tensor<5xi64>, tensor<5xi64>)
    %1 = stablehlo.abs %arg0 : tensor<5xi64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %2 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %3 = stablehlo.compare EQ, %arg0, %2, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %4 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %5 = stablehlo.compare NE, %1, %4, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %6 = stablehlo.and %3, %5 : tensor<5xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %c_3 = stablehlo.constant dense<1> : tensor<i64>
    %7 = call @_where_1(%6, %c_2, %c_3) : (tensor<5xi1>, tensor<i64>, tensor<i64>) -> tensor<5xi64>
    %c_4 = stablehlo.constant dense<1> : tensor<i64>
    %8 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %9 = stablehlo.and %1, %8 : tensor<5xi64>
    %10 = stablehlo.multiply %7, %arg0 : tensor<5xi64>
    %11 = call @_where_2(%9, %10, %7) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %12 = stablehlo.multiply %arg0, %arg0 : tensor<5xi64>
    %c_5 = stablehlo.constant dense<1> : tensor<i64>
    %13 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %14 = stablehlo.shift_right_logical %1, %13 : tensor<5xi64>
    %c_6 = stablehlo.constant dense<1> : tensor<i64>
    %15 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %16 = stablehlo.and %14, %15 : tensor<5xi64>
    %17 = stablehlo.multiply %11, %12 : tensor<5xi64>
    %18 = call @_where_2(%16, %17, %11) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %19 = stablehlo.multiply %12, %12 : tensor<5xi64>
    %c_7 = stablehlo.constant dense<1> : tensor<i64>
    %20 = stablehlo.broadcast_in_dim %c_7, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %21 = stablehlo.shift_right_logical %14, %20 : tensor<5xi64>
    %c_8 = stablehlo.constant dense<1> : tensor<i64>
    %22 = stablehlo.broadcast_in_dim %c_8, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %23 = stablehlo.and %21, %22 : tensor<5xi64>
    %24 = stablehlo.multiply %18, %19 : tensor<5xi64>
    %25 = call @_where_2(%23, %24, %18) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %26 = stablehlo.multiply %19, %19 : tensor<5xi64>
    %c_9 = stablehlo.constant dense<1> : tensor<i64>
    %27 = stablehlo.broadcast_in_dim %c_9, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %28 = stablehlo.shift_right_logical %21, %27 : tensor<5xi64>
    %c_10 = stablehlo.constant dense<1> : tensor<i64>
    %29 = stablehlo.broadcast_in_dim %c_10, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %30 = stablehlo.and %28, %29 : tensor<5xi64>
    %31 = stablehlo.multiply %25, %26 : tensor<5xi64>
    %32 = call @_where_2(%30, %31, %25) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %33 = stablehlo.multiply %26, %26 : tensor<5xi64>
    %c_11 = stablehlo.constant dense<1> : tensor<i64>
    %34 = stablehlo.broadcast_in_dim %c_11, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %35 = stablehlo.shift_right_logical %28, %34 : tensor<5xi64>
    %c_12 = stablehlo.constant dense<1> : tensor<i64>
    %36 = stablehlo.broadcast_in_dim %c_12, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %37 = stablehlo.and %35, %36 : tensor<5xi64>
    %38 = stablehlo.multiply %32, %33 : tensor<5xi64>
    %39 = call @_where_2(%37, %38, %32) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %40 = stablehlo.multiply %33, %33 : tensor<5xi64>
    %c_13 = stablehlo.constant dense<1> : tensor<i64>
    %41 = stablehlo.broadcast_in_dim %c_13, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %42 = stablehlo.shift_right_logical %35, %41 : tensor<5xi64>
    %c_14 = stablehlo.constant dense<1> : tensor<i64>
    %43 = stablehlo.broadcast_in_dim %c_14, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %44 = stablehlo.and %42, %43 : tensor<5xi64>
    %45 = stablehlo.multiply %39, %40 : tensor<5xi64>
    %46 = call @_where_2(%44, %45, %39) : (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %c_15 = stablehlo.constant dense<1> : tensor<i64>
    %47 = stablehlo.broadcast_in_dim %c_15, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %48 = stablehlo.shift_right_arithmetic %arg0, %47 : tensor<5xi64>
    %49 = call @bitwise_count(%arg0) : (tensor<5xi64>) -> tensor<5xui8>
    %c_16 = stablehlo.constant dense<6> : tensor<i64>
    %50 = call @gcd(%arg0, %c_16) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
    return %0#0, %0#1, %46, %48, %49, %50 : tensor<5xi64>, tensor<5xi64>, tensor<5xi64>, tensor<5xi64>, tensor<5xui8>, tensor<5xi64>
  }
  func.func private @divmod(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> (tensor<5xi64>, tensor<5xi64>) {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %1 = call @floor_divide(%arg0, %0) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
    %2 = call @remainder(%arg0, %0) : (tensor<5xi64>, tensor<i64>) -> tensor<5xi64>
    return %1, %2 : tensor<5xi64>, tensor<5xi64>
  }
  func.func private @floor_divide(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %1 = stablehlo.divide %arg0, %0 : tensor<5xi64>
    %2 = stablehlo.sign %arg0 : tensor<5xi64>
    %3 = stablehlo.sign %arg1 : tensor<i64>
    %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %5 = stablehlo.compare NE, %2, %4, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %6 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %7 = stablehlo.remainder %arg0, %6 : tensor<5xi64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %8 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %9 = stablehlo.compare NE, %7, %8, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %10 = stablehlo.and %5, %9 : tensor<5xi1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %11 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %12 = stablehlo.subtract %1, %11 : tensor<5xi64>
    %13 = call @_where(%10, %12, %1) : (tensor<5xi1>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    return %13 : tensor<5xi64>
  }
  func.func private @_where(%arg0: tensor<5xi1>, %arg1: tensor<5xi64>, %arg2: tensor<5xi64>) -> tensor<5xi64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<5xi1>, tensor<5xi64>
    return %0 : tensor<5xi64>
  }
  func.func private @remainder(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.compare EQ, %arg1, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %1 = call @_where_0(%0, %c_0, %arg1) : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    %2 = stablehlo.broadcast_in_dim %1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %3 = stablehlo.remainder %arg0, %2 : tensor<5xi64>
    %c_1 = stablehlo.constant dense<0> : tensor<i64>
    %4 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %5 = stablehlo.compare NE, %3, %4, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i64>
    %6 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %7 = stablehlo.compare LT, %3, %6, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %c_3 = stablehlo.constant dense<0> : tensor<i64>
    %8 = stablehlo.compare LT, %1, %c_3, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %9 = stablehlo.broadcast_in_dim %8, dims = [] : (tensor<i1>) -> tensor<5xi1>
    %10 = stablehlo.compare NE, %7, %9, UNSIGNED : (tensor<5xi1>, tensor<5xi1>) -> tensor<5xi1>
    %11 = stablehlo.and %10, %5 : tensor<5xi1>
    %12 = stablehlo.broadcast_in_dim %1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %13 = stablehlo.add %3, %12 : tensor<5xi64>
    %14 = stablehlo.select %11, %13, %3 : tensor<5xi1>, tensor<5xi64>
    return %14 : tensor<5xi64>
  }
  func.func private @_where_0(%arg0: tensor<i1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<i64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i64>
    return %0 : tensor<i64>
  }
  func.func private @_where_1(%arg0: tensor<5xi1>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %1 = stablehlo.broadcast_in_dim %arg2, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %2 = stablehlo.select %arg0, %0, %1 : tensor<5xi1>, tensor<5xi64>
    return %2 : tensor<5xi64>
  }
  func.func private @_where_2(%arg0: tensor<5xi64>, %arg1: tensor<5xi64>, %arg2: tensor<5xi64>) -> tensor<5xi64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %1 = stablehlo.compare NE, %arg0, %0, SIGNED : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi1>
    %2 = stablehlo.select %1, %arg1, %arg2 : tensor<5xi1>, tensor<5xi64>
    return %2 : tensor<5xi64>
  }
  func.func private @bitwise_count(%arg0: tensor<5xi64>) -> tensor<5xui8> {
    %0 = stablehlo.abs %arg0 : tensor<5xi64>
    %1 = stablehlo.popcnt %0 : tensor<5xi64>
    %2 = stablehlo.convert %1 : (tensor<5xi64>) -> tensor<5xui8>
    return %2 : tensor<5xui8>
  }
  func.func private @gcd(%arg0: tensor<5xi64>, %arg1: tensor<i64>) -> tensor<5xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<5xi64>
    %2 = stablehlo.abs %arg0 : tensor<5xi64>
    %3 = stablehlo.convert %2 : (tensor<5xi64>) -> tensor<5xui64>
    %4 = stablehlo.abs %1 : tensor<5xi64>
    %5 = stablehlo.convert %4 : (tensor<5xi64>) -> tensor<5xui64>
    %6:2 = stablehlo.while(%iterArg = %3, %iterArg_0 = %5) : tensor<5xui64>, tensor<5xui64>
    cond {
      %c = stablehlo.constant dense<0> : tensor<ui64>
      %8 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<ui64>) -> tensor<5xui64>
      %9 = stablehlo.compare NE, %iterArg_0, %8, UNSIGNED : (tensor<5xui64>, tensor<5xui64>) -> tensor<5xi1>
      %c_1 = stablehlo.constant dense<false> : tensor<i1>
      %10 = stablehlo.reduce(%9 init: %c_1) applies stablehlo.or across dimensions = [0] : (tensor<5xi1>, tensor<i1>) -> tensor<i1>
      stablehlo.return %10 : tensor<i1>
    } do {
      %c = stablehlo.constant dense<0> : tensor<ui64>
      %8 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<ui64>) -> tensor<5xui64>
      %9 = stablehlo.compare NE, %iterArg_0, %8, UNSIGNED : (tensor<5xui64>, tensor<5xui64>) -> tensor<5xi1>
      %10 = func.call @_where_3(%9, %iterArg_0, %iterArg) : (tensor<5xi1>, tensor<5xui64>, tensor<5xui64>) -> tensor<5xui64>
      %c_1 = stablehlo.constant dense<0> : tensor<ui64>
      %11 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<ui64>) -> tensor<5xui64>
      %12 = stablehlo.compare NE, %iterArg_0, %11, UNSIGNED : (tensor<5xui64>, tensor<5xui64>) -> tensor<5xi1>
      %13 = stablehlo.remainder %iterArg, %iterArg_0 : tensor<5xui64>
      %c_2 = stablehlo.constant dense<0> : tensor<ui64>
      %14 = func.call @_where_4(%12, %13, %c_2) : (tensor<5xi1>, tensor<5xui64>, tensor<ui64>) -> tensor<5xui64>
      stablehlo.return %10, %14 : tensor<5xui64>, tensor<5xui64>
    }
    %7 = stablehlo.convert %6#0 : (tensor<5xui64>) -> tensor<5xi64>
    return %7 : tensor<5xi64>
  }
  func.func private @_where_3(%arg0: tensor<5xi1>, %arg1: tensor<5xui64>, %arg2: tensor<5xui64>) -> tensor<5xui64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<5xi1>, tensor<5xui64>
    return %0 : tensor<5xui64>
  }
  func.func private @_where_4(%arg0: tensor<5xi1>, %arg1: tensor<5xui64>, %arg2: tensor<ui64>) -> tensor<5xui64> {
    %0 = stablehlo.broadcast_in_dim %arg2, dims = [] : (tensor<ui64>) -> tensor<5xui64>
    %1 = stablehlo.select %arg0, %arg1, %0 : tensor<5xi1>, tensor<5xui64>
    return %1 : tensor<5xui64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x03000000000000000000000000000000ffffffffffffffff03000000000000000900000000000000"> : tensor<5xi64>
  %y:6 = call @integers_of(%x) : (tensor<5xi64>) -> (tensor<5xi64>, tensor<5xi64>, tensor<5xi64>, tensor<5xi64>, tensor<5xui8>, tensor<5xi64>)
  %want0 = stablehlo.constant dense<"0xfeffffffffffffff00000000000000000000000000000000fefffffffffffffffbffffffffffffff"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want1 = stablehlo.constant dense<"0xffffffffffffffff0000000000000000ffffffffffffffffffffffffffffffffffffffffffffffff"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want2 = stablehlo.constant dense<"0x1b000000000000000100000000000000ffffffffffffffff1b000000000000004991171700000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want3 = stablehlo.constant dense<"0x01000000000000000000000000000000ffffffffffffffff01000000000000000400000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#3, %want3) : (tensor<5xi64>, tensor<5xi64>) -> ()
  %want4 = stablehlo.constant dense<"0x0200010202"> : tensor<5xui8>
  stablehlo.custom_call @check.expect_almost_eq(%y#4, %want4) : (tensor<5xui8>, tensor<5xui8>) -> ()
  %want5 = stablehlo.constant dense<"0x03000000000000000600000000000000010000000000000003000000000000000300000000000000"> : tensor<5xi64>
  stablehlo.custom_call @check.expect_almost_eq(%y#5, %want5) : (tensor<5xi64>, tensor<5xi64>) -> ()
  return
}

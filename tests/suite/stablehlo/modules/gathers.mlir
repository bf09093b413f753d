// Lowered by JAX 0.12.1.
"builtin.module"() <{sym_name = "jit__lambda"}> ({
  "func.func"() <{arg_attrs = [{}], function_type = (tensor<3x5x4xf64>) -> (tensor<3x4x4xf64>, tensor<5x5xf64>, tensor<5x1xf64>), res_attrs = [{jax.result_info = "result[0]"}, {jax.result_info = "result[1]"}, {jax.result_info = "result[2]"}], sym_name = "gathers_of", sym_visibility = "public"}> ({
  ^bb0(%arg4: tensor<3x5x4xf64>):
    %24 = "stablehlo.constant"() <{value = dense<[3, 0, -1, 3]> : tensor<4xi64>}> : () -> tensor<4xi64>
    %25 = "stablehlo.constant"() <{value = dense<[false, false, true, false]> : tensor<4xi1>}> : () -> tensor<4xi1>
    %26 = "stablehlo.constant"() <{value = dense<[0, 0, 2, 0, 0]> : tensor<5xi64>}> : () -> tensor<5xi64>
    %27 = "stablehlo.constant"() <{value = dense<false> : tensor<5xi1>}> : () -> tensor<5xi1>
    %28 = "stablehlo.constant"() <{value = dense<[3, 0, 3, 3, 1]> : tensor<5xi64>}> : () -> tensor<5xi64>
    %29 = "stablehlo.constant"() <{value = dense<false> : tensor<5xi1>}> : () -> tensor<5xi1>
    %30 = "stablehlo.constant"() <{value = dense<[[3], [0], [3], [3], [1]]> : tensor<5x1xi64>}> : () -> tensor<5x1xi64>
    %31 = "stablehlo.constant"() <{value = dense<5> : tensor<i64>}> : () -> tensor<i64>
    %32 = "stablehlo.broadcast_in_dim"(%31) <{broadcast_dimensions = array<i64>}> : (tensor<i64>) -> tensor<4xi64>
    %33 = "stablehlo.add"(%24, %32) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    %34 = "stablehlo.select"(%25, %33, %24) : (tensor<4xi1>, tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    %35 = "stablehlo.convert"(%34) : (tensor<4xi64>) -> tensor<4xi32>
    %36 = "stablehlo.broadcast_in_dim"(%35) <{broadcast_dimensions = array<i64: 0>}> : (tensor<4xi32>) -> tensor<4x1xi32>
    %37 = "stablehlo.gather"(%arg4, %36) <{dimension_numbers = #stablehlo.gather<offset_dims = [0, 2], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 3, 1, 4>}> : (tensor<3x5x4xf64>, tensor<4x1xi32>) -> tensor<3x4x4xf64>
    %38 = "stablehlo.constant"() <{value = dense<3> : tensor<i64>}> : () -> tensor<i64>
    %39 = "stablehlo.broadcast_in_dim"(%38) <{broadcast_dimensions = array<i64>}> : (tensor<i64>) -> tensor<5xi64>
    %40 = "stablehlo.add"(%26, %39) : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %41 = "stablehlo.select"(%27, %40, %26) : (tensor<5xi1>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %42 = "stablehlo.constant"() <{value = dense<4> : tensor<i64>}> : () -> tensor<i64>
    %43 = "stablehlo.broadcast_in_dim"(%42) <{broadcast_dimensions = array<i64>}> : (tensor<i64>) -> tensor<5xi64>
    %44 = "stablehlo.add"(%28, %43) : (tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %45 = "stablehlo.select"(%29, %44, %28) : (tensor<5xi1>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xi64>
    %46 = "stablehlo.convert"(%41) : (tensor<5xi64>) -> tensor<5xi32>
    %47 = "stablehlo.convert"(%45) : (tensor<5xi64>) -> tensor<5xi32>
    %48 = "stablehlo.broadcast_in_dim"(%46) <{broadcast_dimensions = array<i64: 0>}> : (tensor<5xi32>) -> tensor<5x1xi32>
    %49 = "stablehlo.broadcast_in_dim"(%47) <{broadcast_dimensions = array<i64: 0>}> : (tensor<5xi32>) -> tensor<5x1xi32>
    %50 = "stablehlo.concatenate"(%48, %49) <{dimension = 1 : i64}> : (tensor<5x1xi32>, tensor<5x1xi32>) -> tensor<5x2xi32>
    %51 = "stablehlo.gather"(%arg4, %50) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0, 2], start_index_map = [0, 2], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1, 5, 1>}> : (tensor<3x5x4xf64>, tensor<5x2xi32>) -> tensor<5x5xf64>
    %52 = "stablehlo.slice"(%arg4) <{limit_indices = array<i64: 1, 5, 4>, start_indices = array<i64: 0, 0, 0>, strides = array<i64: 1, 1, 1>}> : (tensor<3x5x4xf64>) -> tensor<1x5x4xf64>
    %53 = "stablehlo.reshape"(%52) : (tensor<1x5x4xf64>) -> tensor<5x4xf64>
    %54 = "func.call"(%53, %30) <{callee = @take_along_axis}> : (tensor<5x4xf64>, tensor<5x1xi64>) -> tensor<5x1xf64>
    "func.return"(%37, %51, %54) : (tensor<3x4x4xf64>, tensor<5x5xf64>, tensor<5x1xf64>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<5x4xf64>, tensor<5x1xi64>) -> tensor<5x1xf64>, res_attrs = [{}], sym_name = "take_along_axis", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<5x4xf64>, %arg1: tensor<5x1xi64>):
    %0 = "stablehlo.convert"(%arg1) : (tensor<5x1xi64>) -> tensor<5x1xi32>
    %1 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %2 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<5x1xi32>
    %3 = "stablehlo.compare"(%0, %2) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<5x1xi32>, tensor<5x1xi32>) -> tensor<5x1xi1>
    %4 = "stablehlo.constant"() <{value = dense<4> : tensor<i32>}> : () -> tensor<i32>
    %5 = "stablehlo.broadcast_in_dim"(%4) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<5x1xi32>
    %6 = "stablehlo.add"(%0, %5) : (tensor<5x1xi32>, tensor<5x1xi32>) -> tensor<5x1xi32>
    %7 = "stablehlo.select"(%3, %6, %0) : (tensor<5x1xi1>, tensor<5x1xi32>, tensor<5x1xi32>) -> tensor<5x1xi32>
    %8 = "stablehlo.reshape"(%7) : (tensor<5x1xi32>) -> tensor<5x1x1xi32>
    %9 = "stablehlo.constant"() <{value = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
    %10 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %11 = "stablehlo.broadcast_in_dim"(%10) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<5x1x1xi32>
    %12 = "stablehlo.compare"(%8, %11) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<5x1x1xi32>, tensor<5x1x1xi32>) -> tensor<5x1x1xi1>
    %13 = "stablehlo.broadcast_in_dim"(%9) <{broadcast_dimensions = array<i64: 2>}> : (tensor<1xi32>) -> tensor<1x1x1xi32>
    %14 = "stablehlo.broadcast_in_dim"(%13) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x1x1xi32>) -> tensor<5x1x1xi32>
    %15 = "stablehlo.compare"(%8, %14) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LE>}> : (tensor<5x1x1xi32>, tensor<5x1x1xi32>) -> tensor<5x1x1xi1>
    %16 = "stablehlo.and"(%12, %15) : (tensor<5x1x1xi1>, tensor<5x1x1xi1>) -> tensor<5x1x1xi1>
    %17 = "stablehlo.constant"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %18 = "stablehlo.reduce"(%16, %17) <{dimensions = array<i64: 2>}> ({
    ^bb0(%arg2: tensor<i1>, %arg3: tensor<i1>):
      %23 = "stablehlo.and"(%arg2, %arg3) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      "stablehlo.return"(%23) : (tensor<i1>) -> ()
    }) : (tensor<5x1x1xi1>, tensor<i1>) -> tensor<5x1xi1>
    %19 = "stablehlo.gather"(%arg0, %8) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 1>}> : (tensor<5x4xf64>, tensor<5x1x1xi32>) -> tensor<5x1xf64>
    %20 = "stablehlo.constant"() <{value = dense<0x7FF8000000000000> : tensor<f64>}> : () -> tensor<f64>
    %21 = "stablehlo.broadcast_in_dim"(%20) <{broadcast_dimensions = array<i64>}> : (tensor<f64>) -> tensor<5x1xf64>
    %22 = "stablehlo.select"(%18, %19, %21) : (tensor<5x1xi1>, tensor<5x1xf64>, tensor<5x1xf64>) -> tensor<5x1xf64>
    "func.return"(%22) : (tensor<5x1xf64>) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} : () -> ()
func.func @main() {
  %x = stablehlo.constant dense<"0xe88a5d37c67eedbf05a7f142614bddbf177205935a2fcc3fc8ee7b656527f0bfc21699e643c6cabfcbdb24317c61c4bf5b2b4d669b4ee13f14f5793bf379cb3fa7e9cd2c6dbed63f7682d4f929ece4bfe4bfe9f62d97c0bfcaf298b95316e93fdfd0780e18e5f73f4f873ee62125f4bf2142d2220839f83f87291aabb488f53f5b0240c48000e93fa479e04ed7ecd03f26be79b74f17d4bfc3ec0a7f0d54f73f79d50dd3375dff3f1588d6157fd3fc3fed16c63eaa0af53f94b8001652dfd63f3fca0ceb4555f3bf6a1953417f3e72bfa17d19b9d701e53f48b203e9209df4bf4c3b9a09ae49d93feff2bf03e382db3fbf410164fb45e63f12405dae25f2f2bf91c652dfaa2ce5bfe650531a8eeedbbffeec8a3482b7f2bf3aca3f6973d4fb3fca40195a00bddfbfe129faa1d60dd53ff30d9ddc738cd0bfeced48a8e755f93f77e4a6d73220f53f7dcd3bb86c44e43f6352cec9c9a001c0c001c8ad8aa3aa3fc595c3dcc1e0e53f83ec6a033a10f03fc7969ffee4c5e3bfe6f72663f526fd3f8b528d397c20f5bfa4af62d03c2be5bfb165e2f3edebed3fa5fb31b4af1da93f14132467e6040040f632419b6521c83fc1acac402043e4bf96d5c81e002ad8bf1c4fa5a15575f1bf990d16c26071f4bfc0e8fbb7542ce43f7fb8bb0be998e23f"> : tensor<3x5x4xf64>
  %y:3 = call @gathers_of(%x) : (tensor<3x5x4xf64>) -> (tensor<3x4x4xf64>, tensor<5x5xf64>, tensor<5x1xf64>)
  %want0 = stablehlo.constant dense<"0xdfd0780e18e5f73f4f873ee62125f4bf2142d2220839f83f87291aabb488f53fe88a5d37c67eedbf05a7f142614bddbf177205935a2fcc3fc8ee7b656527f0bf5b0240c48000e93fa479e04ed7ecd03f26be79b74f17d4bfc3ec0a7f0d54f73fdfd0780e18e5f73f4f873ee62125f4bf2142d2220839f83f87291aabb488f53f91c652dfaa2ce5bfe650531a8eeedbbffeec8a3482b7f2bf3aca3f6973d4fb3f79d50dd3375dff3f1588d6157fd3fc3fed16c63eaa0af53f94b8001652dfd63fca40195a00bddfbfe129faa1d60dd53ff30d9ddc738cd0bfeced48a8e755f93f91c652dfaa2ce5bfe650531a8eeedbbffeec8a3482b7f2bf3aca3f6973d4fb3f14132467e6040040f632419b6521c83fc1acac402043e4bf96d5c81e002ad8bf77e4a6d73220f53f7dcd3bb86c44e43f6352cec9c9a001c0c001c8ad8aa3aa3f1c4fa5a15575f1bf990d16c26071f4bfc0e8fbb7542ce43f7fb8bb0be998e23f14132467e6040040f632419b6521c83fc1acac402043e4bf96d5c81e002ad8bf"> : tensor<3x4x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<3x4x4xf64>, tensor<3x4x4xf64>) -> ()
  %want1 = stablehlo.constant dense<"0xc8ee7b656527f0bf14f5793bf379cb3fcaf298b95316e93f87291aabb488f53fc3ec0a7f0d54f73fe88a5d37c67eedbfc21699e643c6cabfa7e9cd2c6dbed63fdfd0780e18e5f73f5b0240c48000e93fc001c8ad8aa3aa3fe6f72663f526fd3fa5fb31b4af1da93f96d5c81e002ad8bf7fb8bb0be998e23fc8ee7b656527f0bf14f5793bf379cb3fcaf298b95316e93f87291aabb488f53fc3ec0a7f0d54f73f05a7f142614bddbfcbdb24317c61c4bf7682d4f929ece4bf4f873ee62125f4bfa479e04ed7ecd03f"> : tensor<5x5xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<5x5xf64>, tensor<5x5xf64>) -> ()
  %want2 = stablehlo.constant dense<"0xc8ee7b656527f0bfc21699e643c6cabfcaf298b95316e93f87291aabb488f53fa479e04ed7ecd03f"> : tensor<5x1xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<5x1xf64>, tensor<5x1xf64>) -> ()
  return
}

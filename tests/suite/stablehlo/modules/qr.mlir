// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @qr_of(%arg0: tensor<3x5x4xf64>) -> (tensor<3x5x4xf64> {jax.result_info = "result.Q"}, tensor<3x4x4xf64> {jax.result_info = "result.R"}) {
    %0:2 = call @qr(%arg0) : (tensor<3x5x4xf64>) -> (tensor<3x5x4xf64>, tensor<3x4x4xf64>)
    return %0#0, %0#1 : tensor<3x5x4xf64>, tensor<3x4x4xf64>
  }
  func.func private @qr(%arg0: tensor<3x5x4xf64>) -> (tensor<3x5x4xf64>, tensor<3x4x4xf64>) {
    %0:2 = stablehlo.custom_call @lapack_dgeqrf_ffi(%arg0) {backend_config = "", mhlo.backend_config = {}, mhlo.frontend_attributes = {num_batch_dims = "1"}, operand_layouts = [dense<[1, 2, 0]> : tensor<3xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>], result_layouts = [dense<[1, 2, 0]> : tensor<3xindex>, dense<[1, 0]> : tensor<2xindex>], sdy.sharding_rule = #sdy.op_sharding_rule<([i, j, k])->([i, l, m], [i, n]) {i=3, j=5, k=4, l=5, m=4, n=4}, custom>} : (tensor<3x5x4xf64>) -> (tensor<3x5x4xf64>, tensor<3x4xf64>)
    %1 = stablehlo.custom_call @lapack_dorgqr_ffi(%0#0, %0#1) {backend_config = "", mhlo.backend_config = {}, mhlo.frontend_attributes = {num_batch_dims = "1"}, operand_layouts = [dense<[1, 2, 0]> : tensor<3xindex>, dense<[1, 0]> : tensor<2xindex>], output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>], result_layouts = [dense<[1, 2, 0]> : tensor<3xindex>], sdy.sharding_rule = #sdy.op_sharding_rule<([i, j, k], [i, l])->([i, m, n]) {i=3, j=5, k=4, l=4, m=5, n=4}, custom>} : (tensor<3x5x4xf64>, tensor<3x4xf64>) -> tensor<3x5x4xf64>
    %2 = stablehlo.slice %0#0 [0:3, 0:4, 0:4] : (tensor<3x5x4xf64>) -> tensor<3x4x4xf64>
    %3 = stablehlo.iota dim = 0 : tensor<4x4xi64>
    %c = stablehlo.constant dense<-1> : tensor<i64>
    %4 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<4x4xi64>
    %5 = stablehlo.add %3, %4 : tensor<4x4xi64>
    %6 = stablehlo.iota dim = 1 : tensor<4x4xi64>
    %7 = stablehlo.compare GE, %5, %6, SIGNED : (tensor<4x4xi64>, tensor<4x4xi64>) -> tensor<4x4xi1>
    %8 = stablehlo.broadcast_in_dim %7, dims = [1, 2] : (tensor<4x4xi1>) -> tensor<3x4x4xi1>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<3x4x4xf64>
    %10 = stablehlo.select %8, %9, %2 : tensor<3x4x4xi1>, tensor<3x4x4xf64>
    return %1, %10 : tensor<3x5x4xf64>, tensor<3x4x4xf64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xe88a5d37c67eedbf05a7f142614bddbf177205935a2fcc3fc8ee7b656527f0bfc21699e643c6cabfcbdb24317c61c4bf5b2b4d669b4ee13f14f5793bf379cb3fa7e9cd2c6dbed63f7682d4f929ece4bfe4bfe9f62d97c0bfcaf298b95316e93fdfd0780e18e5f73f4f873ee62125f4bf2142d2220839f83f87291aabb488f53f5b0240c48000e93fa479e04ed7ecd03f26be79b74f17d4bfc3ec0a7f0d54f73f79d50dd3375dff3f1588d6157fd3fc3fed16c63eaa0af53f94b8001652dfd63f3fca0ceb4555f3bf6a1953417f3e72bfa17d19b9d701e53f48b203e9209df4bf4c3b9a09ae49d93feff2bf03e382db3fbf410164fb45e63f12405dae25f2f2bf91c652dfaa2ce5bfe650531a8eeedbbffeec8a3482b7f2bf3aca3f6973d4fb3fca40195a00bddfbfe129faa1d60dd53ff30d9ddc738cd0bfeced48a8e755f93f77e4a6d73220f53f7dcd3bb86c44e43f6352cec9c9a001c0c001c8ad8aa3aa3fc595c3dcc1e0e53f83ec6a033a10f03fc7969ffee4c5e3bfe6f72663f526fd3f8b528d397c20f5bfa4af62d03c2be5bfb165e2f3edebed3fa5fb31b4af1da93f14132467e6040040f632419b6521c83fc1acac402043e4bf96d5c81e002ad8bf1c4fa5a15575f1bf990d16c26071f4bfc0e8fbb7542ce43f7fb8bb0be998e23f"> : tensor<3x5x4xf64>
  %y:2 = call @qr_of(%x) : (tensor<3x5x4xf64>) -> (tensor<3x5x4xf64>, tensor<3x4x4xf64>)
  %want0 = stablehlo.constant dense<"0x14c580e91406debfec2e6c304c54e3bf9e6ad2178c58adbf6d36b221977fc03f0232e0671741bbbf0e9a9c0f39dec6bf8c38d75fde98de3fa8b7d3a45dace83fb7e9752fc326c73f7a276bd6ff02d9bf617c9a933531e9bf3c8e1b571c02d03f390fd7d5b552e83f4ea3c1f4e1c5e0bf9a9ec2d49adfd43f747e90979f5ac4bf105f8daa3273d93f8284e6ca88d4da3fb00c5cab163ccabfc3784fc9a78ee13f16cea776504fe9bfd50644853b01e0bf885ae57fd687c13f32cc75a78675903f175f49efcc33df3f0f0dd02c7ebbe4bf0e448c932666dcbf2c56dd77f401a6bfdd67fed50b68c4bfed3251904a49c4bf058775e75588d1bfafaf611059bae9bf01a6a0ca4c16d13f08046abea2de943f0c776bd9c7ace53f51cab7708f3fe1bf01298fb89b9cc93f175d03d7e6a8e1bf757e538a2004e03f35c31837e199cf3f74b11862d3eddbbf7b5347aedcf399bfaf63dc23baf9ebbf5600e221580ab33fcf34051b65ecccbf62027f72316ee1bfbe5bd50ab4cdb53f5ff4acccf877e9bfbfdfb46534eedb3f07fc6feaa04ea83ff04b15c758da93bf0581c7755d1ea3bff34ccf1f882de5bf7ed55d631b32e23f22b6d42284b0d73fd869e390b333bfbf4e5b93689d14d73ffab08cde71a6e33ffcfba3c47450d3bfd8e706631acae2bf"> : tensor<3x5x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> ()
  %want1 = stablehlo.constant dense<"0x75180e4bc96fff3fea4d395231a1e7bf0ef84b3e2ceeea3fb20d8b221b900140000000000000000043565653dc4cf53f5052e2bf72aaf1bf8014a79c1ee0c53f00000000000000000000000000000000196c1fe9b0feec3f1edf4a71d142d4bf0000000000000000000000000000000000000000000000000d1a4b304f28ea3f45c1e8c1cbd303c001daaabeefbdf8bf43838b563e1ff3bf78dc156cda51ae3f00000000000000006da385582482f2bfb4f7809d4431f1bf00b9168bda5e753f00000000000000000000000000000000d8386f560494f3bf12d66b5e5b53074000000000000000000000000000000000000000000000000081465155f2dbdd3fd3f4776e823408c06442abcc2e0af6bfd3b232e5d73e01400cbfd2b917c9a73f0000000000000000994476b0e658f4bff5cbf55b44b0dd3f1afca37b192debbf000000000000000000000000000000003e1f899863e5f63fe0cc98623f6bcabf00000000000000000000000000000000000000000000000085badf42a0e4fbbf"> : tensor<3x4x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<3x4x4xf64>, tensor<3x4x4xf64>) -> ()
  return
}

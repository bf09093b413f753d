// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @precision_of(%arg0: tensor<7xf64>) -> (tensor<7xf64> {jax.result_info = "result[0]"}, tensor<7x4xui16> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.reduce_precision %arg0, format = e5m3 : tensor<7xf64>
    %1 = stablehlo.bitcast_convert %arg0 : (tensor<7xf64>) -> tensor<7x4xui16>
    return %0, %1 : tensor<7xf64>, tensor<7x4xui16>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x4184db89ed17c03fcc45bde9cfe8c0bf6db068a4577ee43ff0d484ecbbdaba3fed43e6183424e1bfe6d1ce955f24d73f3c10bd262fddf43f"> : tensor<7xf64>
  %y:2 = call @precision_of(%x) : (tensor<7xf64>) -> (tensor<7xf64>, tensor<7x4xui16>)
  %want0 = stablehlo.constant dense<"0x000000000000c03f000000000000c0bf000000000000e43f000000000000ba3f000000000000e2bf000000000000d83f000000000000f43f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<7xf64>, tensor<7xf64>) -> ()
  %want1 = stablehlo.constant dense<"0x4184db89ed17c03fcc45bde9cfe8c0bf6db068a4577ee43ff0d484ecbbdaba3fed43e6183424e1bfe6d1ce955f24d73f3c10bd262fddf43f"> : tensor<7x4xui16>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<7x4xui16>, tensor<7x4xui16>) -> ()
  return
}

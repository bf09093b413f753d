// Lowered by JAX 0.12.1.
"builtin.module"() <{sym_name = "jit__lambda"}> ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=1]>, sym_name = "mesh"}> {stablehlo.mesh = {axes = [{name = "x", size = 1 : i64}]}} : () -> ()
  "func.func"() <{arg_attrs = [{}], function_type = (tensor<7xf64>) -> tensor<7xf64>, res_attrs = [{jax.result_info = "result"}], sym_name = "sharding_of", sym_visibility = "public"}> ({
  ^bb0(%arg0: tensor<7xf64>):
    %0 = "stablehlo.multiply"(%arg0, %arg0) : (tensor<7xf64>, tensor<7xf64>) -> tensor<7xf64>
    %1 = "sdy.sharding_constraint"(%0) <{sharding = #sdy.sharding<@mesh, [{"x"}]>}> : (tensor<7xf64>) -> tensor<7xf64>
    "func.return"(%1) : (tensor<7xf64>) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} : () -> ()
func.func @main() {
  %x = stablehlo.constant dense<"0x4184db89ed17c03fcc45bde9cfe8c0bf6db068a4577ee43ff0d484ecbbdaba3fed43e6183424e1bfe6d1ce955f24d73f3c10bd262fddf43f"> : tensor<7xf64>
  %y:1 = call @sharding_of(%x) : (tensor<7xf64>) -> tensor<7xf64>
  %want0 = stablehlo.constant dense<"0x49e869dcfe2f903fd8b9826bdbde913f773c43c1c03fda3f00071e854889863f89fe02a0405dd23f4ce387bf72bcc03f6bc3f187e734fb3f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<7xf64>, tensor<7xf64>) -> ()
  return
}

// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @branches_of(%arg0: tensor<7xf64>) -> (tensor<7xf64> {jax.result_info = "result[0]"}, tensor<7xf64> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.slice %arg0 [0:1] : (tensor<7xf64>) -> tensor<1xf64>
    %1 = stablehlo.reshape %0 : (tensor<1xf64>) -> tensor<f64>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %2 = stablehlo.compare GT, %1, %cst, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
    %3 = stablehlo.convert %2 : (tensor<i1>) -> tensor<i32>
    %4 = "stablehlo.case"(%3) ({
      %9 = stablehlo.cosine %arg0 : tensor<7xf64>
      stablehlo.return %9 : tensor<7xf64>
    }, {
      %9 = stablehlo.sine %arg0 : tensor<7xf64>
      stablehlo.return %9 : tensor<7xf64>
    }) : (tensor<i32>) -> tensor<7xf64>
    %5 = call @argmax(%arg0) : (tensor<7xf64>) -> tensor<i64>
    %6 = stablehlo.convert %5 : (tensor<i64>) -> tensor<i32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %7 = stablehlo.clamp %c, %6, %c_0 : tensor<i32>
    %8 = "stablehlo.case"(%7) ({
      %9 = stablehlo.exponential %arg0 : tensor<7xf64>
      stablehlo.return %9 : tensor<7xf64>
    }, {
      %9 = stablehlo.tanh %arg0 : tensor<7xf64>
      stablehlo.return %9 : tensor<7xf64>
    }) : (tensor<i32>) -> tensor<7xf64>
    return %4, %8 : tensor<7xf64>, tensor<7xf64>
  }
  func.func private @argmax(%arg0: tensor<7xf64>) -> tensor<i64> {
    %0 = stablehlo.iota dim = 0 : tensor<7xi64>
    %cst = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1:2 = stablehlo.reduce(%arg0 init: %cst), (%0 init: %c) across dimensions = [0] : (tensor<7xf64>, tensor<7xi64>, tensor<f64>, tensor<i64>) -> (tensor<f64>, tensor<i64>)
     reducer(%arg1: tensor<f64>, %arg3: tensor<f64>) (%arg2: tensor<i64>, %arg4: tensor<i64>)  {
      %2 = stablehlo.compare GT, %arg1, %arg3, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
      %3 = stablehlo.compare NE, %arg1, %arg1, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
      %4 = stablehlo.or %2, %3 : tensor<i1>
      %5 = stablehlo.compare EQ, %arg1, %arg3, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
      %6 = stablehlo.compare LT, %arg2, %arg4, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      %7 = stablehlo.and %5, %6 : tensor<i1>
      %8 = stablehlo.or %4, %7 : tensor<i1>
      %9 = stablehlo.select %4, %arg1, %arg3 : tensor<i1>, tensor<f64>
      %10 = stablehlo.select %8, %arg2, %arg4 : tensor<i1>, tensor<i64>
      stablehlo.return %9, %10 : tensor<f64>, tensor<i64>
    }
    return %1#1 : tensor<i64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x4184db89ed17c03fcc45bde9cfe8c0bf6db068a4577ee43ff0d484ecbbdaba3fed43e6183424e1bfe6d1ce955f24d73f3c10bd262fddf43f"> : tensor<7xf64>
  %y:2 = call @branches_of(%x) : (tensor<7xf64>) -> (tensor<7xf64>, tensor<7xf64>)
  %want0 = stablehlo.constant dense<"0x7fb677ee140dc03f996c69773bdcc0bf992e2273001fe33f5c0c5bf921ceba3f568a9b8a5555e0bf878f0da11ca4d63fe7778ac52bdeee3f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<7xf64>, tensor<7xf64>) -> ()
  %want1 = stablehlo.constant dense<"0x51431fda5a02c03f1fe91c15cecfc0bf69aec7980316e23f975500c3a0c1ba3ff3ae569f4a57dfbfd8adf137fe2ed63f0033448ca49beb3f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<7xf64>, tensor<7xf64>) -> ()
  return
}

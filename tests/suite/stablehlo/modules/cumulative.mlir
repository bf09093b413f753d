// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @cumulative_of(%arg0: tensor<7xf64>) -> (tensor<7xf64> {jax.result_info = "result[0]"}, tensor<7xf64> {jax.result_info = "result[1]"}, tensor<7xf64> {jax.result_info = "result[2]"}, tensor<7xf64> {jax.result_info = "result[3]"}) {
    %0 = call @cumsum(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    %1 = call @cumprod(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    %2 = call @cummax(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    %3 = call @cumlogsumexp(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    return %0, %1, %2, %3 : tensor<7xf64>, tensor<7xf64>, tensor<7xf64>, tensor<7xf64>
  }
  func.func private @cumsum(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %0 = call @cumsum_0(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    return %0 : tensor<7xf64>
  }
  func.func private @cumsum_0(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<f64>
    %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1>, padding = dense<[[6, 0]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 7>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %2 = stablehlo.add %arg1, %arg2 : tensor<f64>
      stablehlo.return %2 : tensor<f64>
    }) : (tensor<7xf64>, tensor<f64>) -> tensor<7xf64>
    return %1 : tensor<7xf64>
  }
  func.func private @cumprod(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %0 = call @cumprod_1(%arg0) : (tensor<7xf64>) -> tensor<7xf64>
    return %0 : tensor<7xf64>
  }
  func.func private @cumprod_1(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %0 = "stablehlo.reduce_window"(%arg0, %cst) <{base_dilations = array<i64: 1>, padding = dense<[[6, 0]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 7>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %1 = stablehlo.multiply %arg1, %arg2 : tensor<f64>
      stablehlo.return %1 : tensor<f64>
    }) : (tensor<7xf64>, tensor<f64>) -> tensor<7xf64>
    return %0 : tensor<7xf64>
  }
  func.func private @cummax(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %cst = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<f64>
    %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1>, padding = dense<[[0, 6]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 7>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %2 = stablehlo.maximum %arg1, %arg2 : tensor<f64>
      stablehlo.return %2 : tensor<f64>
    }) : (tensor<7xf64>, tensor<f64>) -> tensor<7xf64>
    return %1 : tensor<7xf64>
  }
  func.func private @cumlogsumexp(%arg0: tensor<7xf64>) -> tensor<7xf64> {
    %cst = stablehlo.constant dense<0xFFF0000000000000> : tensor<f64>
    %0 = "stablehlo.reduce_window"(%arg0, %cst) <{base_dilations = array<i64: 1>, padding = dense<[[6, 0]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 7>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
      %1 = stablehlo.maximum %arg1, %arg2 : tensor<f64>
      %2 = stablehlo.subtract %arg1, %arg2 : tensor<f64>
      %3 = stablehlo.compare NE, %2, %2, FLOAT : (tensor<f64>, tensor<f64>) -> tensor<i1>
      %4 = stablehlo.add %arg1, %arg2 : tensor<f64>
      %5 = stablehlo.abs %2 : tensor<f64>
      %6 = stablehlo.negate %5 : tensor<f64>
      %7 = stablehlo.exponential %6 : tensor<f64>
      %8 = stablehlo.log_plus_one %7 : tensor<f64>
      %9 = stablehlo.add %1, %8 : tensor<f64>
      %10 = stablehlo.select %3, %4, %9 : tensor<i1>, tensor<f64>
      stablehlo.return %10 : tensor<f64>
    }) : (tensor<7xf64>, tensor<f64>) -> tensor<7xf64>
    return %0 : tensor<7xf64>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x4184db89ed17c03fcc45bde9cfe8c0bf6db068a4577ee43ff0d484ecbbdaba3fed43e6183424e1bfe6d1ce955f24d73f3c10bd262fddf43f"> : tensor<7xf64>
  %y:4 = call @cumulative_of(%x) : (tensor<7xf64>) -> (tensor<7xf64>, tensor<7xf64>, tensor<7xf64>, tensor<7xf64>)
  %want0 = stablehlo.constant dense<"0x4184db89ed17c03f603138fc4b1c7abf0a40700c1f4ae43fa8da008a76a5e73fec5a6ac40905ca3faeff013c7213e23f1310be44e8e6fd3f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<7xf64>, tensor<7xf64>) -> ()
  %want1 = stablehlo.constant dense<"0x4184db89ed17c03fc96ed69e190291bf9f027fbaedc885bf44343fea294852bfe2c82d6e0a96433fd2131a9835542c3f43d72ccf7078323f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<7xf64>, tensor<7xf64>) -> ()
  %want2 = stablehlo.constant dense<"0x3c10bd262fddf43f3c10bd262fddf43f3c10bd262fddf43f3c10bd262fddf43f3c10bd262fddf43f3c10bd262fddf43f3c10bd262fddf43f"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#2, %want2) : (tensor<7xf64>, tensor<7xf64>) -> ()
  %want3 = stablehlo.constant dense<"0x4184db89ed17c03ff5aa55b10958e63f3cf5030770cef53f0402298b10cff93fd41c7256ed92fb3f7b43b6e53439ff3f3489ed66a8fa0240"> : tensor<7xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#3, %want3) : (tensor<7xf64>, tensor<7xf64>) -> ()
  return
}

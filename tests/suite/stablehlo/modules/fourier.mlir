// Lowered by JAX 0.12.1.
module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @fourier_of(%arg0: tensor<3x5x4xf64>) -> (tensor<3x5x4xf64> {jax.result_info = "result[0]"}, tensor<3x5x4xf64> {jax.result_info = "result[1]"}) {
    %0 = call @fft(%arg0) : (tensor<3x5x4xf64>) -> tensor<3x5x3xcomplex<f64>>
    %1 = stablehlo.multiply %0, %0 : tensor<3x5x3xcomplex<f64>>
    %2 = call @fft_0(%1) : (tensor<3x5x3xcomplex<f64>>) -> tensor<3x5x4xf64>
    %3 = call @fft_1(%arg0) : (tensor<3x5x4xf64>) -> tensor<3x5x4xcomplex<f64>>
    %4 = stablehlo.real %3 : (tensor<3x5x4xcomplex<f64>>) -> tensor<3x5x4xf64>
    %5 = stablehlo.imag %3 : (tensor<3x5x4xcomplex<f64>>) -> tensor<3x5x4xf64>
    %6 = stablehlo.abs %4 : tensor<3x5x4xf64>
    %7 = stablehlo.abs %5 : tensor<3x5x4xf64>
    %8 = stablehlo.maximum %6, %7 : tensor<3x5x4xf64>
    %cst = stablehlo.constant dense<6.7039039649712985E+153> : tensor<f64>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %10 = stablehlo.compare GE, %8, %9, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %cst_0 = stablehlo.constant dense<1.4901161193847656E-8> : tensor<f64>
    %11 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %12 = stablehlo.compare LE, %8, %11, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %cst_1 = stablehlo.constant dense<2.2227587494850775E-162> : tensor<f64>
    %13 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %cst_2 = stablehlo.constant dense<4.4989137945431964E+161> : tensor<f64>
    %14 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %cst_3 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %15 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %16 = stablehlo.select %12, %13, %15 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %17 = stablehlo.select %10, %14, %16 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %18 = stablehlo.select %12, %14, %15 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %19 = stablehlo.select %10, %13, %18 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %20 = stablehlo.multiply %4, %19 : tensor<3x5x4xf64>
    %21 = stablehlo.multiply %5, %19 : tensor<3x5x4xf64>
    %22 = chlo.square %20 : tensor<3x5x4xf64> -> tensor<3x5x4xf64>
    %23 = chlo.square %21 : tensor<3x5x4xf64> -> tensor<3x5x4xf64>
    %24 = stablehlo.add %22, %23 : tensor<3x5x4xf64>
    %25 = stablehlo.sqrt %24 : tensor<3x5x4xf64>
    %26 = stablehlo.multiply %25, %17 : tensor<3x5x4xf64>
    %27 = stablehlo.divide %20, %25 : tensor<3x5x4xf64>
    %28 = stablehlo.divide %21, %25 : tensor<3x5x4xf64>
    %cst_4 = stablehlo.constant dense<0x7FF0000000000000> : tensor<f64>
    %29 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f64>) -> tensor<3x5x4xf64>
    %30 = stablehlo.compare EQ, %6, %29, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %31 = stablehlo.compare EQ, %7, %29, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %32 = stablehlo.or %30, %31 : tensor<3x5x4xi1>
    %33 = stablehlo.select %32, %29, %26 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %34 = stablehlo.compare LT, %7, %29, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %35 = stablehlo.and %30, %34 : tensor<3x5x4xi1>
    %36 = stablehlo.sign %20 : tensor<3x5x4xf64>
    %37 = stablehlo.select %35, %36, %27 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    %38 = stablehlo.compare LT, %6, %29, FLOAT : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> tensor<3x5x4xi1>
    %39 = stablehlo.and %31, %38 : tensor<3x5x4xi1>
    %40 = stablehlo.sign %21 : tensor<3x5x4xf64>
    %41 = stablehlo.select %39, %40, %28 : tensor<3x5x4xi1>, tensor<3x5x4xf64>
    return %2, %33 : tensor<3x5x4xf64>, tensor<3x5x4xf64>
  }
  func.func private @fft(%arg0: tensor<3x5x4xf64>) -> tensor<3x5x3xcomplex<f64>> {
    %0 = stablehlo.fft %arg0, type = RFFT, length = [5, 4] : (tensor<3x5x4xf64>) -> tensor<3x5x3xcomplex<f64>>
    return %0 : tensor<3x5x3xcomplex<f64>>
  }
  func.func private @fft_0(%arg0: tensor<3x5x3xcomplex<f64>>) -> tensor<3x5x4xf64> {
    %0 = stablehlo.fft %arg0, type = IRFFT, length = [5, 4] : (tensor<3x5x3xcomplex<f64>>) -> tensor<3x5x4xf64>
    return %0 : tensor<3x5x4xf64>
  }
  func.func private @fft_1(%arg0: tensor<3x5x4xf64>) -> tensor<3x5x4xcomplex<f64>> {
    %0 = stablehlo.convert %arg0 : (tensor<3x5x4xf64>) -> tensor<3x5x4xcomplex<f64>>
    %1 = stablehlo.fft %0, type = IFFT, length = [3, 5, 4] : (tensor<3x5x4xcomplex<f64>>) -> tensor<3x5x4xcomplex<f64>>
    return %1 : tensor<3x5x4xcomplex<f64>>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0xe88a5d37c67eedbf05a7f142614bddbf177205935a2fcc3fc8ee7b656527f0bfc21699e643c6cabfcbdb24317c61c4bf5b2b4d669b4ee13f14f5793bf379cb3fa7e9cd2c6dbed63f7682d4f929ece4bfe4bfe9f62d97c0bfcaf298b95316e93fdfd0780e18e5f73f4f873ee62125f4bf2142d2220839f83f87291aabb488f53f5b0240c48000e93fa479e04ed7ecd03f26be79b74f17d4bfc3ec0a7f0d54f73f79d50dd3375dff3f1588d6157fd3fc3fed16c63eaa0af53f94b8001652dfd63f3fca0ceb4555f3bf6a1953417f3e72bfa17d19b9d701e53f48b203e9209df4bf4c3b9a09ae49d93feff2bf03e382db3fbf410164fb45e63f12405dae25f2f2bf91c652dfaa2ce5bfe650531a8eeedbbffeec8a3482b7f2bf3aca3f6973d4fb3fca40195a00bddfbfe129faa1d60dd53ff30d9ddc738cd0bfeced48a8e755f93f77e4a6d73220f53f7dcd3bb86c44e43f6352cec9c9a001c0c001c8ad8aa3aa3fc595c3dcc1e0e53f83ec6a033a10f03fc7969ffee4c5e3bfe6f72663f526fd3f8b528d397c20f5bfa4af62d03c2be5bfb165e2f3edebed3fa5fb31b4af1da93f14132467e6040040f632419b6521c83fc1acac402043e4bf96d5c81e002ad8bf1c4fa5a15575f1bf990d16c26071f4bfc0e8fbb7542ce43f7fb8bb0be998e23f"> : tensor<3x5x4xf64>
  %y:2 = call @fourier_of(%x) : (tensor<3x5x4xf64>) -> (tensor<3x5x4xf64>, tensor<3x5x4xf64>)
  %want0 = stablehlo.constant dense<"0x73a01aad6f1402c0248839700018e53f6c92595294251b40c0eb20c5f2530b40976a15a0966df03f95675618966efebf4a90322cd51c20404e8bc88cde2d02407a4b2f6a06b1f6bfe243a1d522b610400d059319fd8a0f40d4a4cda908d21540b4414471ba7abdbfa028c8b910f5f0bf3f8b3bb61927f0bfbfccfea51caa18c05e3e98798e2411c0e50a881ed0fef83fcda78e3bb1b7e43fcf51f896709a13c0cab666143ff01c4084f7a07dd1782c4070c2f7bebfb7febf0ef08423f8691540c4fec0f77d261ec047cce3dac14320c090882143473af2bfdb21b90d5a7101c0a32cace544c50240a9600e4b882e17c0fb05de222489264077a56b5a1ca7ffbffdf3c0ebd107e03fc86da5e6b19117c02f95ef861f66febff5460730ce4efa3f286ec06e05721040ffbd1207c3102140b43ad62d098fd8bf19c56f95411c034060a477eda63214c084ffceee0b5313c04d9ab0cf6ea6f73f9797036fb669e3bf0891a8692fc02c40375f3878b6fb04407dc50d6c08ff1dc0973c812748c31bc0c7d7df7c145d1cc0c89cea18a85026c04d06167a2bd92b40c43579db0eb324408897cc2d469803400db7ff64d4c61f40fabe786176c41fc0774d39dbbb661dc0d7bdc1f1c344ee3f90e02b1492cd07c00213cc268f39f7bf73dcd07a12852740"> : tensor<3x5x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> ()
  %want1 = stablehlo.constant dense<"0x52cf086e169ec53f4d99594c956ebc3f2272c6191e5c9b3f4d99594c956ebc3f7eced42b280bad3f2cf6951ce1cfb53fe2b2ae61e484b43ff703ffce71d6c83fc051ee1bb1d3ae3fc3ec86f50075c73fe61d6318dac1b83fdc184eb74dedb13fc051ee1bb1d3ae3fdc184eb74dedb13fe61d6318dac1b83fc3ec86f50075c73f7eced42b280bad3ff703ffce71d6c83fe2b2ae61e484b43f2cf6951ce1cfb53f1ef6b04749d9a53f58d3f4fbc731c43f689cb2a2b75fb53f70d0f631ee6b963f7a52b0c8a9a6a83f42cc7165945eb53f272b8f8bf90ec53f28a76eec777da03f86b447a30d64be3f8057be0bae79b53ff6b78e951950bd3f67721db26936c13fef469dd2e27dcb3f0c51160e555cc43fd418a2e50e2fb23fcdbf5d44bb27cd3f6a28beb2c148cd3f06faa6492bc1c13f6cd935f2b1d8c43fe42216099cdbc23f1ef6b04749d9a53f70d0f631ee6b963f689cb2a2b75fb53f58d3f4fbc731c43f6a28beb2c148cd3fe42216099cdbc23f6cd935f2b1d8c43f06faa6492bc1c13fef469dd2e27dcb3fcdbf5d44bb27cd3fd418a2e50e2fb23f0c51160e555cc43f86b447a30d64be3f67721db26936c13ff6b78e951950bd3f8057be0bae79b53f7a52b0c8a9a6a83f28a76eec777da03f272b8f8bf90ec53f42cc7165945eb53f"> : tensor<3x5x4xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#1, %want1) : (tensor<3x5x4xf64>, tensor<3x5x4xf64>) -> ()
  return
}

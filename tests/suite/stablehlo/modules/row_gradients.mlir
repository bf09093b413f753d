// Lowered by JAX 0.12.2.
module @jit_read_rows attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @row_gradients_of(%arg0: tensor<40x3xf64>) -> (tensor<40x3xf64> {jax.result_info = "result"}) {
    %c = stablehlo.constant dense<[3, 0, -1, 3, 9]> : tensor<5xi64>
    %0 = stablehlo.slice %arg0 [0:1, 0:3] : (tensor<40x3xf64>) -> tensor<1x3xf64>
    %1 = stablehlo.reshape %0 : (tensor<1x3xf64>) -> tensor<3xf64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %2 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %3 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %4 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f64>) -> tensor<5x3xf64>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %5 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f64>) -> tensor<5x3xf64>
    %c_4 = stablehlo.constant dense<0> : tensor<i32>
    %6 = stablehlo.broadcast_in_dim %c_4, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %c_5 = stablehlo.constant dense<0> : tensor<i32>
    %7 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %c_6 = stablehlo.constant dense<0> : tensor<i32>
    %8 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %c_7 = stablehlo.constant dense<0> : tensor<i32>
    %9 = stablehlo.broadcast_in_dim %c_7, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %10 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f64>) -> tensor<5x3xf64>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %11 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f64>) -> tensor<5x3xf64>
    %c_10 = stablehlo.constant dense<0> : tensor<i32>
    %12 = stablehlo.broadcast_in_dim %c_10, dims = [] : (tensor<i32>) -> tensor<5x4x1xi32>
    %c_11 = stablehlo.constant dense<0> : tensor<i32>
    %13 = stablehlo.broadcast_in_dim %c_11, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %c_12 = stablehlo.constant dense<0> : tensor<i32>
    %14 = stablehlo.broadcast_in_dim %c_12, dims = [] : (tensor<i32>) -> tensor<5xi32>
    %cst_13 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %15 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<f64>) -> tensor<5x3xf64>
    %c_14 = stablehlo.constant dense<0> : tensor<i64>
    %16:19 = stablehlo.while(%iterArg = %arg0, %iterArg_19 = %c, %iterArg_20 = %c_14, %iterArg_21 = %c_0, %iterArg_22 = %1, %iterArg_23 = %2, %iterArg_24 = %3, %iterArg_25 = %4, %iterArg_26 = %5, %iterArg_27 = %6, %iterArg_28 = %7, %iterArg_29 = %8, %iterArg_30 = %9, %iterArg_31 = %10, %iterArg_32 = %11, %iterArg_33 = %12, %iterArg_34 = %13, %iterArg_35 = %14, %iterArg_36 = %15) : tensor<40x3xf64>, tensor<5xi64>, tensor<i64>, tensor<i64>, tensor<3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5x4x1xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>
    cond {
      %c_37 = stablehlo.constant dense<5> : tensor<i64>
      %23 = stablehlo.compare LT, %iterArg_20, %c_37, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %23 : tensor<i1>
    } do {
      %c_37 = stablehlo.constant dense<1> : tensor<i64>
      %23 = stablehlo.add %iterArg_21, %c_37 : tensor<i64>
      %24 = stablehlo.convert %iterArg_21 : (tensor<i64>) -> tensor<i32>
      %c_38 = stablehlo.constant dense<0> : tensor<i32>
      %25 = stablehlo.compare LT, %24, %c_38, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_39 = stablehlo.constant dense<40> : tensor<i32>
      %26 = stablehlo.add %24, %c_39 : tensor<i32>
      %27 = stablehlo.select %25, %26, %24 : tensor<i1>, tensor<i32>
      %c_40 = stablehlo.constant dense<0> : tensor<i32>
      %c_41 = stablehlo.constant dense<0> : tensor<i32>
      %28 = stablehlo.compare LT, %c_40, %c_41, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_42 = stablehlo.constant dense<0> : tensor<i32>
      %c_43 = stablehlo.constant dense<3> : tensor<i32>
      %29 = stablehlo.add %c_42, %c_43 : tensor<i32>
      %c_44 = stablehlo.constant dense<0> : tensor<i32>
      %30 = stablehlo.select %28, %29, %c_44 : tensor<i1>, tensor<i32>
      %31 = stablehlo.dynamic_slice %iterArg, %27, %30, sizes = [1, 3] : (tensor<40x3xf64>, tensor<i32>, tensor<i32>) -> tensor<1x3xf64>
      %32 = stablehlo.reshape %31 : (tensor<1x3xf64>) -> tensor<3xf64>
      %33 = stablehlo.multiply %iterArg_22, %32 : tensor<3xf64>
      %c_45 = stablehlo.constant dense<1> : tensor<i64>
      %34 = stablehlo.subtract %iterArg_21, %c_45 : tensor<i64>
      %35 = stablehlo.convert %34 : (tensor<i64>) -> tensor<i32>
      %c_46 = stablehlo.constant dense<0> : tensor<i32>
      %36 = stablehlo.compare LT, %35, %c_46, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_47 = stablehlo.constant dense<40> : tensor<i32>
      %37 = stablehlo.add %35, %c_47 : tensor<i32>
      %38 = stablehlo.select %36, %37, %35 : tensor<i1>, tensor<i32>
      %c_48 = stablehlo.constant dense<0> : tensor<i32>
      %c_49 = stablehlo.constant dense<0> : tensor<i32>
      %39 = stablehlo.compare LT, %c_48, %c_49, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_50 = stablehlo.constant dense<0> : tensor<i32>
      %c_51 = stablehlo.constant dense<3> : tensor<i32>
      %40 = stablehlo.add %c_50, %c_51 : tensor<i32>
      %c_52 = stablehlo.constant dense<0> : tensor<i32>
      %41 = stablehlo.select %39, %40, %c_52 : tensor<i1>, tensor<i32>
      %42 = stablehlo.dynamic_slice %iterArg, %38, %41, sizes = [1, 3] : (tensor<40x3xf64>, tensor<i32>, tensor<i32>) -> tensor<1x3xf64>
      %43 = stablehlo.reshape %42 : (tensor<1x3xf64>) -> tensor<3xf64>
      %c_53 = stablehlo.constant dense<0> : tensor<i64>
      %44 = stablehlo.compare LT, %iterArg_21, %c_53, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      %45 = stablehlo.convert %iterArg_21 : tensor<i64>
      %c_54 = stablehlo.constant dense<5> : tensor<i64>
      %46 = stablehlo.add %45, %c_54 : tensor<i64>
      %47 = stablehlo.select %44, %46, %iterArg_21 : tensor<i1>, tensor<i64>
      %48 = stablehlo.dynamic_slice %iterArg_19, %47, sizes = [1] : (tensor<5xi64>, tensor<i64>) -> tensor<1xi64>
      %49 = stablehlo.reshape %48 : (tensor<1xi64>) -> tensor<i64>
      %50 = stablehlo.convert %49 : (tensor<i64>) -> tensor<i32>
      %c_55 = stablehlo.constant dense<0> : tensor<i32>
      %51 = stablehlo.compare LT, %50, %c_55, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_56 = stablehlo.constant dense<40> : tensor<i32>
      %52 = stablehlo.add %50, %c_56 : tensor<i32>
      %53 = stablehlo.select %51, %52, %50 : tensor<i1>, tensor<i32>
      %c_57 = stablehlo.constant dense<0> : tensor<i32>
      %c_58 = stablehlo.constant dense<0> : tensor<i32>
      %54 = stablehlo.compare LT, %c_57, %c_58, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_59 = stablehlo.constant dense<0> : tensor<i32>
      %c_60 = stablehlo.constant dense<3> : tensor<i32>
      %55 = stablehlo.add %c_59, %c_60 : tensor<i32>
      %c_61 = stablehlo.constant dense<0> : tensor<i32>
      %56 = stablehlo.select %54, %55, %c_61 : tensor<i1>, tensor<i32>
      %57 = stablehlo.dynamic_slice %iterArg, %53, %56, sizes = [1, 3] : (tensor<40x3xf64>, tensor<i32>, tensor<i32>) -> tensor<1x3xf64>
      %58 = stablehlo.reshape %57 : (tensor<1x3xf64>) -> tensor<3xf64>
      %59 = stablehlo.multiply %43, %58 : tensor<3xf64>
      %60 = stablehlo.add %33, %59 : tensor<3xf64>
      %61 = stablehlo.slice %iterArg [2:3, 0:3] : (tensor<40x3xf64>) -> tensor<1x3xf64>
      %62 = stablehlo.reshape %61 : (tensor<1x3xf64>) -> tensor<3xf64>
      %63 = stablehlo.add %60, %62 : tensor<3xf64>
      %64 = stablehlo.slice %iterArg_19 [1:5] : (tensor<5xi64>) -> tensor<4xi64>
      %c_62 = stablehlo.constant dense<2> : tensor<i64>
      %65 = func.call @floor_divide(%64, %c_62) : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
      %66 = stablehlo.convert %iterArg_21 : tensor<i64>
      %67 = stablehlo.broadcast_in_dim %66, dims = [] : (tensor<i64>) -> tensor<4xi64>
      %68 = stablehlo.add %65, %67 : tensor<4xi64>
      %c_63 = stablehlo.constant dense<0> : tensor<i64>
      %69 = stablehlo.broadcast_in_dim %c_63, dims = [] : (tensor<i64>) -> tensor<4xi64>
      %70 = stablehlo.compare LT, %68, %69, SIGNED : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
      %c_64 = stablehlo.constant dense<40> : tensor<i64>
      %71 = stablehlo.broadcast_in_dim %c_64, dims = [] : (tensor<i64>) -> tensor<4xi64>
      %72 = stablehlo.add %68, %71 : tensor<4xi64>
      %73 = stablehlo.select %70, %72, %68 : tensor<4xi1>, tensor<4xi64>
      %74 = stablehlo.convert %73 : (tensor<4xi64>) -> tensor<4xi32>
      %75 = stablehlo.broadcast_in_dim %74, dims = [0] : (tensor<4xi32>) -> tensor<4x1xi32>
      %76 = "stablehlo.gather"(%iterArg, %75) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1, 3>}> : (tensor<40x3xf64>, tensor<4x1xi32>) -> tensor<4x3xf64>
      %cst_65 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %77 = stablehlo.reduce(%76 init: %cst_65) applies stablehlo.add across dimensions = [0] : (tensor<4x3xf64>, tensor<f64>) -> tensor<3xf64>
      %78 = stablehlo.add %63, %77 : tensor<3xf64>
      %79 = stablehlo.convert %iterArg_21 : (tensor<i64>) -> tensor<i32>
      %c_66 = stablehlo.constant dense<0> : tensor<i32>
      %80 = stablehlo.compare LT, %79, %c_66, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_67 = stablehlo.constant dense<40> : tensor<i32>
      %81 = stablehlo.add %79, %c_67 : tensor<i32>
      %82 = stablehlo.select %80, %81, %79 : tensor<i1>, tensor<i32>
      %c_68 = stablehlo.constant dense<1> : tensor<i32>
      %c_69 = stablehlo.constant dense<0> : tensor<i32>
      %83 = stablehlo.compare LT, %c_68, %c_69, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %c_70 = stablehlo.constant dense<1> : tensor<i32>
      %c_71 = stablehlo.constant dense<3> : tensor<i32>
      %84 = stablehlo.add %c_70, %c_71 : tensor<i32>
      %c_72 = stablehlo.constant dense<1> : tensor<i32>
      %85 = stablehlo.select %83, %84, %c_72 : tensor<i1>, tensor<i32>
      %86 = stablehlo.dynamic_slice %iterArg, %82, %85, sizes = [1, 1] : (tensor<40x3xf64>, tensor<i32>, tensor<i32>) -> tensor<1x1xf64>
      %87 = stablehlo.reshape %86 : (tensor<1x1xf64>) -> tensor<f64>
      %88 = stablehlo.broadcast_in_dim %87, dims = [] : (tensor<f64>) -> tensor<3xf64>
      %89 = stablehlo.add %78, %88 : tensor<3xf64>
      %90 = stablehlo.sine %89 : tensor<3xf64>
      %91 = stablehlo.cosine %89 : tensor<3xf64>
      %92 = func.call @dynamic_update_index_in_dim(%iterArg_23, %27, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %93 = func.call @dynamic_update_index_in_dim(%iterArg_24, %30, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %94 = func.call @dynamic_update_index_in_dim_0(%iterArg_25, %32, %iterArg_20) : (tensor<5x3xf64>, tensor<3xf64>, tensor<i64>) -> tensor<5x3xf64>
      %95 = func.call @dynamic_update_index_in_dim_0(%iterArg_26, %iterArg_22, %iterArg_20) : (tensor<5x3xf64>, tensor<3xf64>, tensor<i64>) -> tensor<5x3xf64>
      %96 = func.call @dynamic_update_index_in_dim(%iterArg_27, %38, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %97 = func.call @dynamic_update_index_in_dim(%iterArg_28, %41, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %98 = func.call @dynamic_update_index_in_dim(%iterArg_29, %53, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %99 = func.call @dynamic_update_index_in_dim(%iterArg_30, %56, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %100 = func.call @dynamic_update_index_in_dim_0(%iterArg_31, %58, %iterArg_20) : (tensor<5x3xf64>, tensor<3xf64>, tensor<i64>) -> tensor<5x3xf64>
      %101 = func.call @dynamic_update_index_in_dim_0(%iterArg_32, %43, %iterArg_20) : (tensor<5x3xf64>, tensor<3xf64>, tensor<i64>) -> tensor<5x3xf64>
      %102 = func.call @dynamic_update_index_in_dim_1(%iterArg_33, %75, %iterArg_20) : (tensor<5x4x1xi32>, tensor<4x1xi32>, tensor<i64>) -> tensor<5x4x1xi32>
      %103 = func.call @dynamic_update_index_in_dim(%iterArg_34, %82, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %104 = func.call @dynamic_update_index_in_dim(%iterArg_35, %85, %iterArg_20) : (tensor<5xi32>, tensor<i32>, tensor<i64>) -> tensor<5xi32>
      %105 = func.call @dynamic_update_index_in_dim_0(%iterArg_36, %91, %iterArg_20) : (tensor<5x3xf64>, tensor<3xf64>, tensor<i64>) -> tensor<5x3xf64>
      %c_73 = stablehlo.constant dense<1> : tensor<i64>
      %106 = stablehlo.add %iterArg_20, %c_73 : tensor<i64>
      stablehlo.return %iterArg, %iterArg_19, %106, %23, %90, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105 : tensor<40x3xf64>, tensor<5xi64>, tensor<i64>, tensor<i64>, tensor<3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5x4x1xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>
    }
    %cst_15 = stablehlo.constant dense<1.000000e+00> : tensor<f64>
    %17 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<f64>) -> tensor<3xf64>
    %cst_16 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %18 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
    %c_17 = stablehlo.constant dense<0> : tensor<i64>
    %19:17 = stablehlo.while(%iterArg = %16#5, %iterArg_19 = %16#6, %iterArg_20 = %16#7, %iterArg_21 = %16#8, %iterArg_22 = %16#9, %iterArg_23 = %16#10, %iterArg_24 = %16#11, %iterArg_25 = %16#12, %iterArg_26 = %16#13, %iterArg_27 = %16#14, %iterArg_28 = %16#15, %iterArg_29 = %16#16, %iterArg_30 = %16#17, %iterArg_31 = %16#18, %iterArg_32 = %c_17, %iterArg_33 = %18, %iterArg_34 = %17) : tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5x4x1xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<i64>, tensor<40x3xf64>, tensor<3xf64>
    cond {
      %c_35 = stablehlo.constant dense<5> : tensor<i64>
      %23 = stablehlo.compare LT, %iterArg_32, %c_35, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %23 : tensor<i1>
    } do {
      %c_35 = stablehlo.constant dense<5> : tensor<i64>
      %23 = stablehlo.subtract %c_35, %iterArg_32 : tensor<i64>
      %c_36 = stablehlo.constant dense<1> : tensor<i64>
      %24 = stablehlo.subtract %23, %c_36 : tensor<i64>
      %25 = func.call @dynamic_index_in_dim(%iterArg, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %26 = func.call @dynamic_index_in_dim(%iterArg_19, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %27 = func.call @dynamic_index_in_dim_2(%iterArg_20, %24) : (tensor<5x3xf64>, tensor<i64>) -> tensor<3xf64>
      %28 = func.call @dynamic_index_in_dim_2(%iterArg_21, %24) : (tensor<5x3xf64>, tensor<i64>) -> tensor<3xf64>
      %29 = func.call @dynamic_index_in_dim(%iterArg_22, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %30 = func.call @dynamic_index_in_dim(%iterArg_23, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %31 = func.call @dynamic_index_in_dim(%iterArg_24, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %32 = func.call @dynamic_index_in_dim(%iterArg_25, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %33 = func.call @dynamic_index_in_dim_2(%iterArg_26, %24) : (tensor<5x3xf64>, tensor<i64>) -> tensor<3xf64>
      %34 = func.call @dynamic_index_in_dim_2(%iterArg_27, %24) : (tensor<5x3xf64>, tensor<i64>) -> tensor<3xf64>
      %35 = func.call @dynamic_index_in_dim_3(%iterArg_28, %24) : (tensor<5x4x1xi32>, tensor<i64>) -> tensor<4x1xi32>
      %36 = func.call @dynamic_index_in_dim(%iterArg_29, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %37 = func.call @dynamic_index_in_dim(%iterArg_30, %24) : (tensor<5xi32>, tensor<i64>) -> tensor<i32>
      %38 = func.call @dynamic_index_in_dim_2(%iterArg_31, %24) : (tensor<5x3xf64>, tensor<i64>) -> tensor<3xf64>
      %39 = stablehlo.multiply %iterArg_34, %38 : tensor<3xf64>
      %cst_37 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %40 = stablehlo.reduce(%39 init: %cst_37) applies stablehlo.add across dimensions = [0] : (tensor<3xf64>, tensor<f64>) -> tensor<f64>
      %41 = stablehlo.broadcast_in_dim %40, dims = [] : (tensor<f64>) -> tensor<1x1xf64>
      %cst_38 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %42 = stablehlo.broadcast_in_dim %cst_38, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
      %43 = stablehlo.dynamic_update_slice %42, %41, %36, %37 : (tensor<40x3xf64>, tensor<1x1xf64>, tensor<i32>, tensor<i32>) -> tensor<40x3xf64>
      %44 = stablehlo.add %iterArg_33, %43 : tensor<40x3xf64>
      %45 = stablehlo.broadcast_in_dim %39, dims = [1] : (tensor<3xf64>) -> tensor<4x3xf64>
      %cst_39 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %46 = stablehlo.broadcast_in_dim %cst_39, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
      %47 = "stablehlo.scatter"(%46, %35, %45) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
      ^bb0(%arg1: tensor<f64>, %arg2: tensor<f64>):
        %69 = stablehlo.add %arg1, %arg2 : tensor<f64>
        stablehlo.return %69 : tensor<f64>
      }) : (tensor<40x3xf64>, tensor<4x1xi32>, tensor<4x3xf64>) -> tensor<40x3xf64>
      %48 = stablehlo.add %44, %47 : tensor<40x3xf64>
      %49 = stablehlo.broadcast_in_dim %39, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
      %cst_40 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %50 = stablehlo.pad %49, %cst_40, low = [2, 0], high = [37, 0], interior = [0, 0] : (tensor<1x3xf64>, tensor<f64>) -> tensor<40x3xf64>
      %51 = stablehlo.add %48, %50 : tensor<40x3xf64>
      %52 = stablehlo.multiply %34, %39 : tensor<3xf64>
      %53 = stablehlo.multiply %39, %33 : tensor<3xf64>
      %54 = stablehlo.broadcast_in_dim %52, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
      %cst_41 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %55 = stablehlo.broadcast_in_dim %cst_41, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
      %56 = stablehlo.dynamic_update_slice %55, %54, %31, %32 : (tensor<40x3xf64>, tensor<1x3xf64>, tensor<i32>, tensor<i32>) -> tensor<40x3xf64>
      %57 = stablehlo.add %51, %56 : tensor<40x3xf64>
      %58 = stablehlo.broadcast_in_dim %53, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
      %cst_42 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %59 = stablehlo.broadcast_in_dim %cst_42, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
      %60 = stablehlo.dynamic_update_slice %59, %58, %29, %30 : (tensor<40x3xf64>, tensor<1x3xf64>, tensor<i32>, tensor<i32>) -> tensor<40x3xf64>
      %61 = stablehlo.add %57, %60 : tensor<40x3xf64>
      %62 = stablehlo.multiply %28, %39 : tensor<3xf64>
      %63 = stablehlo.multiply %39, %27 : tensor<3xf64>
      %64 = stablehlo.broadcast_in_dim %62, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
      %cst_43 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
      %65 = stablehlo.broadcast_in_dim %cst_43, dims = [] : (tensor<f64>) -> tensor<40x3xf64>
      %66 = stablehlo.dynamic_update_slice %65, %64, %25, %26 : (tensor<40x3xf64>, tensor<1x3xf64>, tensor<i32>, tensor<i32>) -> tensor<40x3xf64>
      %67 = stablehlo.add %61, %66 : tensor<40x3xf64>
      %c_44 = stablehlo.constant dense<1> : tensor<i64>
      %68 = stablehlo.add %iterArg_32, %c_44 : tensor<i64>
      stablehlo.return %iterArg, %iterArg_19, %iterArg_20, %iterArg_21, %iterArg_22, %iterArg_23, %iterArg_24, %iterArg_25, %iterArg_26, %iterArg_27, %iterArg_28, %iterArg_29, %iterArg_30, %iterArg_31, %68, %67, %63 : tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<5x3xf64>, tensor<5x4x1xi32>, tensor<5xi32>, tensor<5xi32>, tensor<5x3xf64>, tensor<i64>, tensor<40x3xf64>, tensor<3xf64>
    }
    %20 = stablehlo.broadcast_in_dim %19#16, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
    %cst_18 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %21 = stablehlo.pad %20, %cst_18, low = [0, 0], high = [39, 0], interior = [0, 0] : (tensor<1x3xf64>, tensor<f64>) -> tensor<40x3xf64>
    %22 = stablehlo.add %19#15, %21 : tensor<40x3xf64>
    return %22 : tensor<40x3xf64>
  }
  func.func private @floor_divide(%arg0: tensor<4xi64>, %arg1: tensor<i64>) -> tensor<4xi64> {
    %0 = stablehlo.convert %arg1 : tensor<i64>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<4xi64>
    %2 = stablehlo.divide %arg0, %1 : tensor<4xi64>
    %3 = stablehlo.sign %arg0 : tensor<4xi64>
    %4 = stablehlo.sign %0 : tensor<i64>
    %5 = stablehlo.broadcast_in_dim %4, dims = [] : (tensor<i64>) -> tensor<4xi64>
    %6 = stablehlo.compare NE, %3, %5, SIGNED : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %7 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<i64>) -> tensor<4xi64>
    %8 = stablehlo.remainder %arg0, %7 : tensor<4xi64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %9 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i64>) -> tensor<4xi64>
    %10 = stablehlo.compare NE, %8, %9, SIGNED : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
    %11 = stablehlo.and %6, %10 : tensor<4xi1>
    %c_0 = stablehlo.constant dense<1> : tensor<i64>
    %12 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i64>) -> tensor<4xi64>
    %13 = stablehlo.subtract %2, %12 : tensor<4xi64>
    %14 = call @_where(%11, %13, %2) : (tensor<4xi1>, tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    return %14 : tensor<4xi64>
  }
  func.func private @_where(%arg0: tensor<4xi1>, %arg1: tensor<4xi64>, %arg2: tensor<4xi64>) -> tensor<4xi64> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<4xi1>, tensor<4xi64>
    return %0 : tensor<4xi64>
  }
  func.func private @dynamic_update_index_in_dim(%arg0: tensor<5xi32>, %arg1: tensor<i32>, %arg2: tensor<i64>) -> tensor<5xi32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<i32>) -> tensor<1xi32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2 : (tensor<5xi32>, tensor<1xi32>, tensor<i64>) -> tensor<5xi32>
    return %1 : tensor<5xi32>
  }
  func.func private @dynamic_update_index_in_dim_0(%arg0: tensor<5x3xf64>, %arg1: tensor<3xf64>, %arg2: tensor<i64>) -> tensor<5x3xf64> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<3xf64>) -> tensor<1x3xf64>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c : (tensor<5x3xf64>, tensor<1x3xf64>, tensor<i64>, tensor<i64>) -> tensor<5x3xf64>
    return %1 : tensor<5x3xf64>
  }
  func.func private @dynamic_update_index_in_dim_1(%arg0: tensor<5x4x1xi32>, %arg1: tensor<4x1xi32>, %arg2: tensor<i64>) -> tensor<5x4x1xi32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1, 2] : (tensor<4x1xi32>) -> tensor<1x4x1xi32>
    %c = stablehlo.constant dense<0> : tensor<i64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2, %c, %c_0 : (tensor<5x4x1xi32>, tensor<1x4x1xi32>, tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<5x4x1xi32>
    return %1 : tensor<5x4x1xi32>
  }
  func.func private @dynamic_index_in_dim(%arg0: tensor<5xi32>, %arg1: tensor<i64>) -> tensor<i32> {
    %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [1] : (tensor<5xi32>, tensor<i64>) -> tensor<1xi32>
    %1 = stablehlo.reshape %0 : (tensor<1xi32>) -> tensor<i32>
    return %1 : tensor<i32>
  }
  func.func private @dynamic_index_in_dim_2(%arg0: tensor<5x3xf64>, %arg1: tensor<i64>) -> tensor<3xf64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, sizes = [1, 3] : (tensor<5x3xf64>, tensor<i64>, tensor<i64>) -> tensor<1x3xf64>
    %1 = stablehlo.reshape %0 : (tensor<1x3xf64>) -> tensor<3xf64>
    return %1 : tensor<3xf64>
  }
  func.func private @dynamic_index_in_dim_3(%arg0: tensor<5x4x1xi32>, %arg1: tensor<i64>) -> tensor<4x1xi32> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %c, %c_0, sizes = [1, 4, 1] : (tensor<5x4x1xi32>, tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<1x4x1xi32>
    %1 = stablehlo.reshape %0 : (tensor<1x4x1xi32>) -> tensor<4x1xi32>
    return %1 : tensor<4x1xi32>
  }
}
func.func @main() {
  %x = stablehlo.constant dense<"0x0000000000000000ee0c098f54edea3f46b4d1eaf618ed3f5bd5b66d3810c23fae1edcddb937e8bf3399e0f581afeebfc0a2b08af1e1d1bf080a6dc20806e53f7bcf28a0d2a8ef3f912f0c362660da3f524ff3f59e68e1bfeb932e76ebffefbfa565d7f79a2be1bf06c5814804e4da3f455e7c320eb3ef3fe8c2ce7128cfe43ff8205f08026dd2bf2b8842acc4c3eebf261e13681608e8bfcf84f5282d2fc33fe03c5df5d836ed3fedd7b00be2c5ea3ff4b96e9fa22082bf027d24d03c14ebbf0f1419797ffaecbf9d801ef3e6f0c0bf8325c3fae066e83f30bae5b0a19aee3fd614453b8556d13fe7c9a6207d3ce5bf3d901c7ff49defbf81fc40b6c0dbd9bf6665429149a5e13f3862412847ffef3fa17d38d03eeee03fe8cb8c485867dbbfc4e18c01a7bcefbf0fe98f48dd97e4bf9d9a47eab3f7d23fea06046c69d7ee3f007f028ef7d7e73fc8d17563bf4dc4bfed0f4cff2454edbf1351a710e69deabf41b09d157420923f039b3d079a3aeb3fb118a23c73dbec3ff6f6daf87ca2bf3f814faccc8a95e8bfd76782482485eebfc8dffce5bfcad0bf8250e2748472e53fc7a424077492ef3fb078ec70d656d93fcac7459299e1e1bf6ca0b28ffefdefbf1a1925ba8bb0e0bfa043dd931feadb3f4eb613dc9cc5ef3fcb0c99622860e43fc2e046680482d3bfeaa748d06feaeebf4f2cbe465ea7e7bf0dc4cc5de96bc53fd8c13072da70ed3f6ac1396b6175ea3f60e4d0c839309bbf78c1586f6b60ebbff479d7d4d2bbecbf9cb7469d8962bdbf910cff63b6c3e83f04f50d2b0a6fee3f23848158a43ed03f00cab5a91da8e5bf399c4f735186efbf62aa84106ad1d8bffaca4fc38d1de23fd18019b311fcef3fcd146af28272e03f4da2f58a576cdcbf69ec0e94efcdefbf77a8f1dd0a28e4bff2d22dbcf00bd43f34166177d7fcee3f8bacce8b4b76e73f6faba65aa589c6bfc91da3baf88cedbfcf2973eb544ceabfc86326f1b91fa23f01264846b085eb3f66b81ce49e9bec3f4171c160ff21bb3fe6edaad362f1e8bf2d5404ca5358eebf136b6ec46a64cfbf11d1ecab47dde53f5c61ec018d79ef3f1da11b427e4bd83f142e8af02459e2bf87a4589c80f9efbfb84d8cb72534e0bf8b4c3891fdeddc3f0235c2fe9ed5ef3fd363bada85efe33fa79dcf217695d4bfee0acd02a00eefbf45202c59c044e7bf2198e49eeda6c73f811a43487fa8ed3fb9161864c122ea3fcdf8eceef9a6a6bf5cbeafcc67aaebbf94dbca0fd87aecbf2c0493d3e9e0b8bf32672c318f1ee93fb0d0039a0141ee3fe8d95ca8eb4ace3f01f48d6a0112e6bfb2fa88f4266cefbf24b851b515c5d7bf"> : tensor<40x3xf64>
  %y:1 = call @row_gradients_of(%x) : (tensor<40x3xf64>) -> tensor<40x3xf64>
  %want0 = stablehlo.constant dense<"0x77aa0612e045a63f34c0e5a39ec6c73f604031a85ef5bf3f76116a7a5033a4bf64277c6aed51c73f3c180c0a0cf9c53f5f3288234bbcd1bf4322b2b90e0efe3f3c96e6529ca4f33fee8168f9390bf53fdf2d0b151cd4034026f3a8d60592e93f931c23d182a2a33f29bcf209b1520a40ccc5fc680020d73f816051faa577ee3f6ab0024c86dcef3f581ae3f41159d33fd7332d646d68c6bf9fcbd24540c4af3ff51dbc396313cc3f5b59034e8333dbbf27d0b55e010fd93fca6c054091b8cc3fb7823351f632ed3f1c4d0bbf49b4ee3f8191903a09d3d13f5713c3e22311d83fc4ce54a329b4e0bfdca6e6c9fdd2d1bf000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000267401ff99b493bfc19647ffcff5a3bf643dd26327eccabf"> : tensor<40x3xf64>
  stablehlo.custom_call @check.expect_almost_eq(%y#0, %want0) : (tensor<40x3xf64>, tensor<40x3xf64>) -> ()
  return
}

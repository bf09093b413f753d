//! What imported programs compute, and the forms that they take.

use tracelift::prelude::*;

use super::{assert_near, floats, import, recorded, recorded_names};
use crate::support::assert_relative;

#[test]
fn programs_of_jax_give_its_values() {
    let names = recorded_names();
    assert!(names.len() > 10);
    for name in names.iter().filter(|name| cfg!(feature = "linalg") || !name.starts_with("general_spectra")) {
        let program = import(&recorded(name));
        assert!(program.ir().has_effects(), "{name} checks nothing");
        catch(|| program.call(&[])).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn the_forms_that_compile_well_are_recovered() {
    for (name, present, absent) in [
        ("scan_gradient", &["carries=2, reverse]"][..], &["while", "dynamic_"][..]),
        ("while_loops", &["carries=0]"], &["reduce[or"]),
        ("table_loops", &["carries=0]"], &[]),
        ("cumulative", &["cumulative[add", "cumulative[mul", "cumulative[max, axis=0, reverse"], &["window"]),
        ("odd_sorts", &["sort[axis=0, keys=1]", "sort[axis=0, keys=2]", "reduce[max"], &["scan"]),
        ("tiled_pooling_gradient", &["window"], &["scatter"]),
        ("short_sorts", &["select"], &["sort"]),
        ("scatters", &["scatter[add"], &["scan"]),
    ] {
        let text = import(&recorded(name)).to_string();
        present.iter().for_each(|form| assert!(text.contains(form), "{name} lacks `{form}`:\n{text}"));
        absent.iter().for_each(|form| assert!(!text.contains(form), "{name} has `{form}`:\n{text}"));
    }
}

#[test]
fn the_gradient_of_a_loop_that_reads_rows_adds_only_those() {
    let text = import(&recorded("row_gradients")).to_string();
    let whole_sums = text.lines().filter(|line| line.contains("f64[40,3] = add"));
    assert_eq!(whole_sums.count(), 1, "only the first row's is outside the loop:\n{text}");
}

#[cfg(feature = "linalg")]
#[test]
fn a_qr_factorisation_is_recovered_whole_or_not_at_all() {
    let text = recorded("qr");
    let whole = import(&text).to_string();
    assert!(whole.contains("= qr ") && !whole.contains("scan"), "{whole}");
    // With the reflections left in the triangle, `q` must come from the same ones.
    let packed = import(&text.replace("return %1, %10", "return %1, %2")).to_string();
    assert!(!packed.contains("= qr "), "{packed}");
}

#[cfg(feature = "fft")]
#[test]
fn a_transform_between_transposes_stays_on_its_axis() {
    let program = import(
        "func.func @main(%x: tensor<6x3x5xf64>) -> tensor<4x3x5xcomplex<f64>> {
           %0 = stablehlo.transpose %x, dims = [1, 2, 0] : (tensor<6x3x5xf64>) -> tensor<3x5x6xf64>
           %1 = stablehlo.fft %0, type = RFFT, length = [6] : (tensor<3x5x6xf64>) -> tensor<3x5x4xcomplex<f64>>
           %2 = stablehlo.transpose %1, dims = [2, 0, 1] : (tensor<3x5x4xcomplex<f64>>) -> tensor<4x3x5xcomplex<f64>>
           return %2 : tensor<4x3x5xcomplex<f64>>
         }",
    );
    let x = Key::new(0).normal([6, 3, 5], F64);
    assert_eq!(program.ir().equations().len(), 1);
    assert!(program.call(&[&x])[0].equal(fft::rfft(&x, 0)).all(..).item::<bool>());
}

/// The text of a function of `%x` and `%y`, which both have the type of its one result, `%0`.
fn binary(ty: &str, body: &str) -> String {
    format!("func.func @main(%x: T, %y: T) -> T {{\n{body}\nreturn %0 : T\n}}").replace(" T", &format!(" tensor<{ty}>"))
}

pub(super) fn apply(ty: &str, body: &str, x: Array, y: Array) -> Array {
    import(&binary(ty, body)).call(&[&x, &y]).remove(0)
}

#[test]
fn a_counted_loop_runs_under_every_transform() {
    let program = import(&binary(
        "f64",
        "%two = stablehlo.constant dense<2> : tensor<i32>
         %i, %0 = stablehlo.while(%n = %two, %product = %y) : tensor<i32>, T
         cond {
           %five = stablehlo.constant dense<5> : tensor<i32>
           %more = stablehlo.compare LT, %n, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
           stablehlo.return %more : tensor<i1>
         } do {
           %one = stablehlo.constant dense<1> : tensor<i32>
           %m = stablehlo.add %n, %one : tensor<i32>
           %next = stablehlo.multiply %product, %x : T
           stablehlo.return %m, %next : tensor<i32>, T
         }",
    ));
    let cubic = |x: &Array, y: &Array| program.call(&[x, y]).remove(0);
    let (xs, y) = (array([1.0, 2.0]), array(5.0));
    assert_eq!(floats(&jit(vmap(cubic, (0, None)))(&xs, &y)), [5.0, 40.0]);
    assert_eq!(floats(&jit(vmap(grad(cubic), (0, None)))(&xs, &y)), [15.0, 60.0]);
    assert_eq!(floats(&grad(grad(cubic))(&array(2.0), &y)), [60.0]);
}

#[test]
fn a_case_out_of_range_takes_the_last_branch() {
    let body = r#"%0 = "stablehlo.case"(%x) ({ stablehlo.return %y : T }, { stablehlo.return %x : T }) : ( T) -> T"#;
    let chosen =
        [-1, 0, 1, 7].map(|x: i32| apply("i32", body, array(x).astype(I32), array(9).astype(I32)).item::<i32>());
    assert_eq!(chosen, [-1, 9, 1, 7]);
}

#[test]
fn series_have_their_known_values() {
    // From mpmath.
    let x = array([0.0, -0.5, 19.5, 20.5, 1e4]);
    let bessel = apply("5xf64", "%0 = chlo.bessel_i1e %x : T -> T", x.clone(), x);
    assert_near(
        &bessel,
        &array([0.0, -0.1564208031848717, 0.08857608609431485, 0.08647411349408725, 0.003989273195983662]),
        1e-15,
    );
    let zeta = apply("3xf64", "%0 = chlo.zeta %x, %y : T, T -> T", array([2.0, 3.5, 1.0]), array([1.0, 0.25, 2.0]));
    assert_near(&zeta, &array([std::f64::consts::PI.powi(2) / 6.0, 128.54695896428436, f64::INFINITY]), 1e-15);
}

#[test]
fn a_fused_multiply_add_keeps_the_whole_product() {
    let (body, tiny) = ("%0 = stablehlo.fma %x, %x, %y : T", 0.5f64.powi(30));
    assert_eq!(floats(&apply("f64", body, array(1.0 + tiny), array(-1.0 - 2.0 * tiny))), [tiny * tiny]);
}

#[test]
fn zeta_takes_a_negative_shift() {
    let zeta = |s: &[f64], q: &[f64]| {
        let [s, q] = [s, q].map(|x| Array::from_slice(x, [x.len()]));
        apply(&format!("{}xf64", s.size()), "%0 = chlo.zeta %x, %y : T, T -> T", s, q)
    };
    // From mpmath.
    let right = [
        8.934802200544679,
        -61.94847488703008,
        0.0011331449598188984,
        10002.375315137913,
        -9.999999999999995e+62,
        1e-200,
        1.0,
    ];
    assert_relative(
        &zeta(&[2.0, 3.0, 3.0, 4.0, 7.0, 2.0, 1e300], &[-0.5, -2.25, -20.5, -1000.1, -1e-9, 1e200, 1.0]),
        &right,
        1e-14,
    );
    let undefined = zeta(&[2.0, 4.0, 1.0, 3.0, 2.5, 0.5], &[0.0, -3.0, -0.5, -3.0, -0.5, 1.0]);
    assert_near(&undefined, &array([f64::INFINITY, f64::INFINITY, f64::INFINITY, f64::NAN, f64::NAN, f64::NAN]), 0.0);
}

#[test]
fn a_complex_square_overflows_only_where_its_parts_do() {
    let z = complex(array([f32::MAX, 3e30, 3.0]), array([f32::MAX, -2e30, 4.0]));
    let right = complex(array([0.0, f32::INFINITY, -7.0]), array([f32::INFINITY, f32::NEG_INFINITY, 24.0]));
    assert_near(&z.square(), &right, 0.0);
    assert_near(&apply("3xcomplex<f32>", "%0 = chlo.square %x : T -> T", z.clone(), z), &right, 0.0);
}

#[test]
fn a_product_rounds_only_its_result() {
    let dot = ("2x", "", "dot_general %x, %y, contracting_dims = [0] x [0]");
    let convolution =
        ("1x1x2x", "1x1x1x", "convolution(%x, %y) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {}");
    let name = |dtype: DType| if dtype == C64 { "complex<f32>" } else { dtype.name() };
    let types = [(F32, BF16, 1024), (F64, F32, 1 << 30), (F16, BF16, 1024), (I32, F32, 1 << 30), (C64, F16, 4096)];
    for (shape, result_shape, op) in [dot, ("2x", "", "dot %x, %y"), convolution] {
        for (from, to, large) in types {
            let (operand, result) =
                (format!("tensor<{shape}{}>", name(from)), format!("tensor<{result_shape}{}>", name(to)));
            let program = import(&format!(
                "func.func @main(%x: {operand}, %y: {operand}) -> {result} {{
                   %0 = stablehlo.{op} : ({operand}, {operand}) -> {result}
                   return %0 : {result}
                 }}"
            ));
            let [x, y] =
                [[large + 1, large], [1, -1]].map(|x| array(x).astype(from).reshape(program.inputs()[0].shape()));
            assert_eq!(floats(&program.call(&[&x, &y])[0]), [1.0], "{op} of {from} to {to}");
        }
    }
}

#[test]
fn the_composite_of_top_k_is_a_selection() {
    let program = import(
        r#"func.func @main(%x: tensor<4xf32>) -> tensor<2xi32> {
             %0:2 = stablehlo.composite "chlo.top_k" %x {composite_attributes = {is_stable = true, k = 2 : i64},
               decomposition = @unread} : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
             return %0#1 : tensor<2xi32>
           }
           func.func private @unread() { return }"#,
    );
    assert!(program.to_string().contains("argsort_at[descending, total]"));
    assert_eq!(program.call(&[&array([1.0_f32, 5.0, -0.0, 5.0])])[0].to_vec::<i32>(), [1, 3]);
}

#[test]
fn top_k_orders_floats_totally() {
    for (dtype, bits, nan) in
        [(F16, U16, 0x7E00_u64), (BF16, U16, 0x7FC0), (F32, U32, 0x7FC << 20), (F64, U64, 0x7FF8 << 48)]
    {
        let program = import(&format!(
            "func.func @main(%x: tensor<7x{dtype}>) -> (tensor<7x{dtype}>, tensor<7xi32>) {{
               %v, %i = chlo.top_k(%x, k = 7) : tensor<7x{dtype}> -> (tensor<7x{dtype}>, tensor<7xi32>)
               return %v, %i : tensor<7x{dtype}>, tensor<7xi32>
             }}"
        ));
        let nans = array([nan | (1 << (8 * dtype.size() - 1)), nan]).astype(bits).bitcast(dtype);
        let x = concatenate([nans, array([-0.0, 0.0, f64::NEG_INFINITY, f64::INFINITY, 0.0]).astype(dtype)], 0);
        assert_eq!(program.call(&[&x])[1].to_vec::<i32>(), [1, 5, 3, 6, 2, 4, 0], "{dtype}");
        let rows = vmap(|x: &Array| program.call(&[x]).remove(1), 0)(&x.broadcast_to([130, 7]));
        assert_eq!(rows.at(s![-1]).to_vec::<i32>(), [1, 5, 3, 6, 2, 4, 0], "{dtype}");
        let third = grad(|x: &Array| program.call(&[x])[0].at(s![2]))(&x);
        assert_eq!(floats(&third), [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    }
}

#[cfg(feature = "linalg")]
#[test]
fn a_defective_matrix_has_left_eigenvectors() {
    let program = import(
        "func.func @main(%a: tensor<4x4xf64>) -> (tensor<4xf64>, tensor<4x4xcomplex<f64>>) {
           %0:5 = stablehlo.custom_call @lapack_dgeev_ffi(%a)
             {mhlo.backend_config = {compute_left = 86 : ui8, compute_right = 86 : ui8}} : (tensor<4x4xf64>)
             -> (tensor<4xf64>, tensor<4xf64>, tensor<4x4xcomplex<f64>>, tensor<4x4xcomplex<f64>>, tensor<i32>)
           return %0#0, %0#2 : tensor<4xf64>, tensor<4x4xcomplex<f64>>
         }",
    );
    let chain = eye_offset(4, 4, 1, F64);
    let beside_a_pair = array([0.0, 0.0, 3.0, 3.0]).diag(0).update(s![0, 1]).set(1.0);
    for (a, rank) in [(&chain + 2.0 * eye(4, F64), 1), (chain.t(), 1), (chain, 1), (beside_a_pair, 3)] {
        let found = program.call(&[&a]);
        let (values, left) = (&found[0], found[1].real());
        assert_near(&a.t().matmul(&left), &(&left * values), 1e-14);
        assert_near(&left.square().sum(0), &ones(4, F64), 1e-14);
        assert_eq!(linalg::matrix_rank_with(&left, linalg::RankOptions::default().rcond(1e-9)).item::<i64>(), rank);
    }
}

#[cfg(feature = "linalg")]
#[test]
fn eigenvectors_that_nothing_reads_are_not_formed() {
    let with_body = |body: &str| {
        import(&format!(
            "func.func @main(%a: tensor<9x9xf64>) -> tensor<9xf64> {{
               %0:2 = call @eigh(%a) : (tensor<9x9xf64>) -> (tensor<9x9xf64>, tensor<9xf64>)
               {body}
               %2 = stablehlo.negate %1#1 : tensor<9xf64>
               return %2 : tensor<9xf64>
             }}
             func.func private @eigh(%a: tensor<9x9xf64>) -> (tensor<9x9xf64>, tensor<9xf64>) {{
               %0:3 = stablehlo.custom_call @lapack_dsyevd_ffi(%a)
                 {{mhlo.backend_config = {{mode = 86 : ui8, uplo = 76 : ui8}}}} : (tensor<9x9xf64>)
                 -> (tensor<9x9xf64>, tensor<9xf64>, tensor<i32>)
               return %0#0, %0#1 : tensor<9x9xf64>, tensor<9xf64>
             }}"
        ))
    };
    let again = "call @eigh(%b) : (tensor<9x9xf64>) -> (tensor<9x9xf64>, tensor<9xf64>)";
    let places = arange(9, F64);
    let of_values = linalg::eigvalsh(&places.minimum(places.expand_dims(1)));
    // The second matrix is made of the values of the first, or of its vectors.
    for (b, formed, want) in [
        ("broadcast_in_dim %0#1, dims = [1] : (tensor<9xf64>) -> tensor<9x9xf64>", 0, of_values),
        ("abs %0#0 : tensor<9x9xf64>", 1, ones(9, F64)),
    ] {
        let program = with_body(&format!("%b = stablehlo.{b}\n%1:2 = {again}"));
        let text = program.to_string();
        assert_eq!([text.matches("eigh").count(), text.matches("eigh[vectors").count()], [2, formed], "{text}");
        assert_near(&program.call(&[&places.diag(0)])[0], &-want, 1e-13);
    }
}

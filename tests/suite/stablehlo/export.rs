//! Exported text, read back. The conformance cases cover the ops; these are the corners and the refusals.

use tracelift::prelude::*;
use tracelift::stablehlo::{ExportOptions, Precision};

use super::{PRIMITIVES, assert_near, failing, floats, import};

/// Under another name our composites are read as XLA reads them, by their bodies.
fn round_trip(program: &Program) -> Program {
    import(&stablehlo::export(program).unwrap().replace("\"tracelift.", "\"foreign."))
}

fn exported<Y: Tree>(f: impl Fn(&Array) -> Y + Send + Sync, x: &Array) -> Vec<Array> {
    round_trip(&trace(f)(x)).call(&[x])
}

#[test]
fn the_corners_of_the_primitives_survive() {
    let program = PRIMITIVES.parse().unwrap();
    let (got, want) = (round_trip(&program).call(&[]), program.call(&[]));
    assert_eq!(got.len(), want.len());
    got.iter().zip(&want).for_each(|(got, want)| assert_near(got, want, 1e-6));
}

#[test]
fn constants_keep_every_bit() {
    let hard = [7.038531e-26, -0.0, 1e-45, 1e30, f32::NEG_INFINITY, f32::from_bits(0xFFC0_0001)];
    for copies in [1, 5] {
        let constant = array(hard.repeat(copies));
        let read = exported(|_| constant.clone(), &array(0.0)).remove(0);
        assert_eq!(read.bitcast(U32).to_vec::<u32>(), constant.bitcast(U32).to_vec::<u32>());
    }
}

#[test]
fn a_scan_comes_back_as_one() {
    let f = |xs: &Array| scan_reverse(|sum, x| (sum * x, sum + x), &array(1.0), xs);
    let text = round_trip(&trace(f)(&zeros([3], F64))).to_string();
    assert!(text.contains("scan[length=3, constants=0, carries=1, reverse]") && !text.contains("while"), "{text}");
}

#[test]
fn singular_values_survive_any_shape_rank_and_scale() {
    let normal = |seed, shape: [usize; 3]| Key::new(seed).normal(shape, F64);
    let complex = normal(1, [2, 3, 5]) + normal(2, [2, 3, 5]) * array(Complex::new(0.0, 1.0));
    let deficient = normal(3, [1, 6, 2]).matmul(&normal(4, [1, 2, 6]));
    for (a, scale) in [(complex, 1.0), (deficient, 1e-200), (zeros([1, 3, 2], F64), 1.0), (normal(5, [1, 4, 1]), 1e200)]
    {
        let [u, values, v] = exported(linalg::svd_full, &(&a * scale)).try_into().unwrap();
        let (values, k) = (&values / scale, values.shape()[1]);
        assert_near(&values, &linalg::svdvals(&a), 1e-13);
        assert_near(&(u.at(s![.., .., ..k]) * values.expand_dims(1)).matmul(&v.at(s![.., ..k])), &a, 1e-13);
        for q in [u, v] {
            let product = q.matmul(&q.conj().swapaxes(1, 2));
            assert_near(&product, &(product.zeros_like() + eye(q.shape()[1], F64)), 1e-13);
        }
    }
}

#[test]
fn eigenvectors_survive_eigenvalues_of_equal_size() {
    let a = array([[0.0, 2.0, 0.0], [2.0, 0.0, 0.0], [0.0, 0.0, 2.0]]);
    let [values, vectors] = exported(linalg::eigh, &a).try_into().unwrap();
    assert_near(&values, &array([-2.0, 2.0, 2.0]), 1e-14);
    assert_near(&(&vectors * values).matmul(&vectors.t()), &a, 1e-14);
}

#[test]
fn an_index_out_of_range_is_an_error_unless_checks_are_skipped() {
    let (x, ids) = (array([1.0, 2.0, 3.0]), array([0, 7]));
    let program = trace(|ids: &Array| (x.at(s![ids]), x.update(s![ids]).set(0.0)))(&ids);
    let message = |program: &Program| catch(|| program.call(&[&ids])).unwrap_err().to_string();
    assert_eq!(message(&round_trip(&program)), message(&program));

    let unchecked = stablehlo::export_with(&program, &ExportOptions::default().skip_checks(true)).unwrap();
    let results = import(&unchecked).call(&[&ids]);
    assert_eq!((floats(&results[0]), floats(&results[1])), (vec![1.0, 3.0], vec![0.0, 2.0, 3.0]));
}

#[test]
fn the_first_failed_check_survives_with_its_values_and_line() {
    for (name, f, good, bad) in failing::programs() {
        let program = trace(f)(&good);
        let text =
            |result: Result<Vec<Array>, Error>| result.map_or_else(|error| error.to_string(), |ys| ys[0].to_string());
        let read = round_trip(&program);
        assert!(catch(|| program.call(&[&good])).is_ok() && catch(|| program.call(&[&bad])).is_err(), "{name}");
        for x in [good, bad] {
            assert_eq!(text(catch(|| read.call(&[&x]))), text(catch(|| program.call(&[&x]))), "{name}");
        }
    }
}

#[test]
fn a_damaged_list_of_checks_is_refused() {
    let text = stablehlo::export(&trace(|x: &Array, id: &Array| x.at(s![id]))(&zeros([3], F32), &array(0))).unwrap();
    for (old, new) in [("\"i64\"]", "\"i65\"]"), ("\"i64\"]", "\"c64\"]"), ("\"i64\"]", "7]"), ("\\0A", "\\x")] {
        assert!(text.contains(old));
        assert!(super::refusal(&text.replace(old, new)).contains("check"), "{new}");
    }
}

#[test]
fn products_and_convolutions_ask_for_full_precision_unless_told_otherwise() {
    let program = trace(|x: &Array| (x.matmul(x), nn::conv(x, x, None)))(&zeros([2, 2, 2], F32));
    let count = |options, name| stablehlo::export_with(&program, &options).unwrap().matches(name).count();
    assert_eq!(count(ExportOptions::default(), "precision HIGHEST>"), 4);
    assert_eq!(count(ExportOptions::default().precision(Precision::Reduced), "precision HIGH>"), 4);
    assert_eq!(count(ExportOptions::default().precision(Precision::Fastest), "precision DEFAULT>"), 4);
}

#[test]
fn host_calls_are_refused_with_their_line() {
    let refusal = |f: fn(&Array) -> Array| {
        let in_a_loop = trace(|xs: &Array| map(f, xs))(&zeros([2], F32));
        stablehlo::export(&in_a_loop).unwrap_err().to_string()
    };
    let printing = refusal(|x| {
        debug_print("{}", &[x]);
        x.clone()
    });
    assert!(printing.starts_with("export: a `print` runs in this process") && printing.contains(file!()), "{printing}");
    assert!(refusal(|x| callback(Array::clone, x, x)).contains("`callback`"));
}

//! The parts of an object that stand in for the host give its bits. Random programs are in `random`.

use tracelift::prelude::*;

use super::assert_same_bits;
use crate::support::noise;

/// Without FMA, this is the object's own function. A product of depth 2 adds its second term with one rounding.
#[test]
fn multiply_adds_round_once() {
    for (dtype, bits, digits, range) in [(F32, U32, 24, 149.0), (F64, U64, 53, 1074.0)] {
        let [a, b, c, d] = Key::new(digits).split();
        let (n, scale) = (6000, |key: &Key| (key.uniform([6000], F64) * 2.0 - 1.0) * range);
        // Few digits make ties, and a tiny addend then decides them.
        let short = |key: &Key| (key.normal([n], F64) * f64::from(1 << (digits / 2 + 1))).round().astype(dtype);
        let (x, y) = (short(&a), short(&b));
        let (tiny, power) = ((scale(&c) / 2.0).round().exp2().astype(dtype), scale(&d).round().exp2().astype(dtype));
        let any = |key: &Key| key.bits([n], bits).bitcast(dtype);
        let edges = array([0.0, -0.0, 1.0, -1.5, 1e-40, 5e-324, 3e38, -1.7e308, f64::INFINITY]).astype(dtype);
        let [u, v, w] = &meshgrid([&edges, &edges, &edges])[..] else { unreachable!() };
        let cases = [
            [x.clone(), y.clone(), tiny.clone()],
            [&x * &power, y.clone(), -(&x * &power * &y)],
            [&x * &tiny, &y * &tiny, -&tiny * &tiny],
            [any(&a), any(&b), any(&c)],
            [any(&a), any(&b), -(any(&a) * any(&b))],
            [u, v, w].map(|x| x.reshape([-1])),
        ];
        let [x, y, z] = [0, 1, 2].map(|side| concatenate(cases.iter().map(|case| &case[side]), 0));
        let operands = (stack([&z, &x], 1), stack([&ones(x.shape(), dtype), &y], 1));
        let f = |(x, y): &(Array, Array)| {
            let sums = x.expand_dims(1).matmul(&y.expand_dims(2));
            sums.isnan().select(7.0, &sums)
        };
        assert_same_bits(f, &operands);
        let is_fused = f(&operands).reshape([-1]).not_equal(&x * &y + &z);
        assert!(is_fused.sum(..).item::<i64>() > 3000, "the product no longer shows what a multiply-add does");
    }
}

#[test]
fn copies_of_every_length_are_whole() {
    let arrays: Vec<Array> = [0, 1, 3, 17, 63, 64, 65, 131, 1000].map(|n| (100.0 * noise(&[n], 1)).astype(I8)).into();
    assert_same_bits(|xs: &Vec<Array>| (xs.clone(), xs.clone()), &arrays);
}

#[test]
fn a_function_may_have_no_inputs_or_no_outputs() {
    assert_same_bits(|_: &()| arange(50, F32).sin(), &());
    assert_same_bits(|_: &Array| (), &array(1.0));
}

#[test]
fn sorts_are_stable_and_put_nan_last() {
    let odd = |x: Array| concatenate([x, array([f64::NAN, -0.0, 0.0, -f64::NAN, f64::INFINITY, -0.0])], 0);
    let sorts = |x: &Array, axis: isize| (x.sort(axis), x.argsort(axis), x.argsort_descending(axis));
    for dtype in [Bool, U8, I32, U64, F16, F32, F64, C64] {
        let x = odd((4.0 * noise(&[1000], 1)).round()).astype(dtype);
        assert_same_bits(|x: &Array| sorts(x, 0), &x);
    }
    let shapes: [&[usize]; 6] = [&[1, 5], &[2, 70], &[3, 0], &[8, 40], &[33, 3, 5], &[129, 2]];
    let arrays: Vec<Array> = shapes.map(|shape| (3.0 * noise(shape, 2)).round()).into();
    assert_same_bits(|xs: &Vec<Array>| xs.iter().map(|x| sorts(x, 0)).collect::<Vec<_>>(), &arrays);
    let x = (2.0 * noise(&[3, 500], 3)).round();
    let selections = |x: &Array| (lexsort(x.unstack(0), 0), x.top_k(4, 1), x.top_k(1, 0), x.median(1));
    assert_same_bits(selections, &x);
    assert_same_bits(grad(|x: &Array| (x.sort(1) * arange(500, F64)).sum(..)), &x);
}

/// The ties span many blocks, the last block is short, and one row holds only the value that fills that block up.
#[test]
fn the_first_places_of_long_rows_need_no_whole_sort() {
    let x = (40.0 * noise(&[3, 1003], 1)).round().update(s![1]).set(f64::NEG_INFINITY);
    let x = x.update(s![0, 1002]).set(99.0).update(s![2, 500]).set(f64::NAN);
    let leaders = |x: &Array| (x.top_k(1, 1), x.top_k(23, 1), x.argsort(1).at(s![.., 2..9]));
    let arrays: Vec<Array> = [Bool, U8, I64, F16, F64].map(|dtype| x.astype(dtype)).into();
    assert_same_bits(|xs: &Vec<Array>| xs.iter().map(leaders).collect::<Vec<_>>(), &arrays);

    let long = zeros([100_000], F32);
    let object = tracelift::aot::define("f", |x: &Array| x.top_k(10, 0))(&long).compile().unwrap();
    assert!(object.workspace_bytes() < 5 * long.size(), "{object:?}");
}

#[cfg(feature = "linalg")]
#[test]
fn small_matrices_keep_their_bits() {
    let f = |a: &Array| (linalg::inv(a), linalg::svd(a), linalg::cholesky(&a.matmul(&a.mt())), linalg::qr(a));
    assert_same_bits(f, &noise(&[9, 3, 3], 1));
}

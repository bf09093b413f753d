//! Ops and their derivatives where a type is too narrow for the plain formula.

use tracelift::prelude::*;

use crate::support::{assert_blames, check, floats};

#[test]
fn many_half_floats_are_added_at_one_index() {
    let ids = zeros([5000], I32);
    for dtype in [F16, BF16] {
        check(|x: &Array| x.segment_sum(&ids, 1), ones([5000], dtype), full([1], 5000, dtype));
        check(|x: &Array| x.update(s![&ids]).add(1), zeros([1], dtype), full([1], 5000, dtype));
        check(grad(|w: &Array| nn::embedding(w, &ids).sum(..)), ones([1, 1], dtype), full([1, 1], 5000, dtype));
    }
}

#[test]
fn many_half_floats_tie() {
    check(grad(|x: &Array| x.max(..)), zeros([1 << 16], F16), full([1 << 16], 0.5_f64.powi(16), F16));
    let share = full([512], 1.0 / 512.0, BF16);
    check(grad(|x: &Array| x.cummax(0).at(s![-1])), zeros([512], BF16), share.clone());
    let scattered = |x: &Array| full([1], -1, BF16).update(s![&zeros([512], I32)]).max(x).sum(0);
    check(grad(scattered), zeros([512], BF16), share);
}

#[test]
fn the_slope_of_a_power_keeps_the_parity_of_its_exponent() {
    check(grad(|x: &Array| x.pow(258.0)), full([], -1, BF16), full([], -258, BF16));
}

#[test]
fn a_view_of_complex_numbers_has_a_derivative() {
    let turned = |x: &Array| (x.view(C64) * Complex::new(0.0, 1.0)).view(F32);
    check(turned, array([1_f32, 2.0]), array([-2_f32, 1.0]));
    check(grad(|x: &Array| turned(x).dot(&array([3_f32, 5.0]))), array([1_f32, 2.0]), array([5_f32, -3.0]));
}

#[test]
fn integers_round_exactly() {
    check(
        |x: &Array| x.round_to(-1),
        array([123_456_789, 15, 25, -15, -25, -26]),
        array([123_456_790, 20, 20, -20, -20, -30]),
    );
    assert_eq!(array([(1_u64 << 63) + 1]).round_to(-2).to_vec::<u64>(), [9_223_372_036_854_775_800]);
    check(|x: &Array| x.round_to(-3), array([127_i8]), array([0_i8]));
}

#[test]
fn a_weak_integer_compares_truly_with_a_narrower_type() {
    let bytes = array([0_u8, 44, 255]);
    check(|n: &Array| bytes.less(n), array(300), array([true; 3]));
    check(|n: &Array| bytes.equal(n), array(300), array([false; 3]));
    check(|n: &Array| bytes.equal(n), array(44), array([false, true, false]));
    check(|n: &Array| n.less(bytes.astype(U64)), array(-1), array([true; 3]));
}

#[test]
fn draws_from_half_floats_are_unbiased() {
    let key = Key::new(0);
    let mean = |x: Array| x.astype(F64).mean(..).item::<f64>();
    assert!((mean(key.categorical_many(200, &zeros([5000], BF16), 0)) - 2500.0).abs() < 400.0);
    assert!((mean(key.bernoulli(100_000, full([], 0.001, BF16))) - 0.001).abs() < 0.0004);
    assert!((mean(key.truncated_normal(10_000, f64::NEG_INFINITY, 0, BF16)) + 0.798).abs() < 0.03);
}

#[test]
fn a_truncated_normal_reaches_as_far_as_its_type_allows() {
    let key = Key::new(0);
    let mean = |low, dtype| floats(&key.truncated_normal(50_000, low, f64::INFINITY, dtype).mean(0))[0];
    assert!((mean(4, F32) - 4.2256).abs() < 0.01 && (mean(6, F64) - 6.1585).abs() < 0.01);
    for (low, high) in [(6, 7), (-7, -6), (1, 0)] {
        assert_blames(catch(|| key.truncated_normal(3, low, high, F32)).map(drop), "truncated_normal: cannot draw f32");
    }
}

#[test]
fn a_gradient_whose_squares_overflow_is_clipped() {
    let clipped = floats(&nn::clip_by_norm(&array([3e19_f32, 4e19]), 1.0));
    assert!((clipped[0] - 0.6).abs() < 1e-6 && (clipped[1] - 0.8).abs() < 1e-6, "{clipped:?}");
}

#[test]
fn huge_strides_and_sizes_take_no_memory() {
    let (x, options) = (ones([1, 1, 4], F32), nn::ConvOptions::default().stride(i32::MAX));
    let f = |x: &Array| nn::conv_with(x, &ones([1, 1, 3], F32), None, options.clone()).sum(..);
    check(grad(f), x.clone(), array([[[1_f32, 1.0, 1.0, 0.0]]]));
    let refused = |f: &dyn Fn() -> Array| catch(f).unwrap_err().to_string().contains("the limit is 2²⁷");
    assert!(refused(&|| nn::interpolate(&x, [i32::MAX], nn::Interpolation::Lanczos3)));
    assert!(refused(&|| nn::interpolate(&x, [i32::MAX], nn::Interpolation::Nearest)));
    assert!(refused(&|| nn::adaptive_avg_pool(&x, i32::MAX)));
    assert!(refused(&|| nn::resize(&zeros([0, 1_i64 << 55], F32), [0, 1], nn::Interpolation::Linear)));
}

//! Operators, promotion, and elementwise and reducing ops at their edges.

use std::f64::consts::{E, PI};

use tracelift::prelude::*;

use super::{assert_near, assert_same, assert_transforms, floats, ints};

#[test]
fn operators_take_values_references_and_scalars() {
    let (x, count) = (array([1.0f32, 2.0]), 2usize);
    let y = (2.0 * &x).square() / count + (1 - x.clone()) * &x - 0.5f32 + true;
    assert_same(&y, &array([2.5f32, 6.5]));

    let mut total = x.clone();
    total += &x;
    total *= 2;
    assert_eq!((floats(&total), floats(&-x)), (vec![4.0, 8.0], vec![-1.0, -2.0]));
    assert_eq!(ints(&((1 << array([1, 3])) | 1)), [3, 9]);
    assert_eq!(ints(&(array([-7, 7]) % 3)), [2, 1]);
}

#[test]
fn iterators_sum_and_multiply() {
    let terms = [array([1, 2]), array([3, 4])];
    assert_same(&terms.iter().sum(), &array([4, 6]));
    assert_same(&terms.into_iter().product(), &array([3, 8]));
    assert_same(&(std::iter::empty::<Array>().sum::<Array>() + ones(1, F16)), &ones(1, F16));
}

#[test]
fn weakness_passes_through_ops_until_it_meets_a_strong_type() {
    let weak = (array(2) * 1.5).sqrt().maximum(array(0.0));
    assert!(weak.is_weak() && weak.zeros_like().is_weak());
    assert_eq!((&weak * ones(2, BF16)).dtype(), BF16);
    assert_eq!((weak.astype(F64) * ones(2, BF16)).dtype(), F64);
    assert_eq!((ones(2, F16) * Complex::new(0.0, 1.0)).dtype(), C64);
    assert_eq!((ones(2, I32) * 0.5 * ones(2, F32)).dtype(), F32);
}

#[test]
fn promotion_does_not_depend_on_order() {
    let mut operands: Vec<_> = DType::ALL.iter().map(|&dtype| zeros([], dtype)).collect();
    operands.extend([array(1), array(1.0), array(Complex::new(1.0, 0.0))]);
    for a in &operands {
        for b in &operands {
            for c in &operands {
                let dtype = result_type([a, b, c]);
                assert_eq!([result_type([b, a, c]), result_type([c, b, a])], [dtype; 2], "{a:?} {b:?} {c:?}");
            }
        }
    }
}

#[test]
fn a_scalar_is_rounded_once_and_keeps_all_its_bits() {
    assert_eq!((zeros([], U64) + u64::MAX).item::<u64>(), u64::MAX);
    // By way of f32 this would be a tie, and go down to 1.
    assert_eq!((zeros([], F16) + (1.0 + 2f64.powi(-11) + 2f64.powi(-40))).item::<f64>(), 1.0 + 2f64.powi(-10));
}

#[test]
fn integer_powers_wrap_and_use_every_bit_of_the_exponent() {
    let powers = array([3i16, -1, 2, -1, 1, 5]).pow(array([1001i16, 32767, 64, -3, -8, -1]));
    assert_eq!(powers.to_vec::<i16>(), [3i16.wrapping_pow(1001), -1, 0, -1, 1, 0]);
    assert_eq!(array([3u8]).pow(array([200u8])).item::<u8>(), 3u8.wrapping_pow(200));
    assert_eq!(array([3u8]).pow(300).item::<u8>(), 3u8.wrapping_pow(300));
}

#[test]
fn logaddexp_is_smooth_where_its_arguments_tie() {
    let softplus = |x: &Array| x.logaddexp(0);
    assert_eq!(grad(softplus)(&array(0.0)).item::<f64>(), 0.5);
    assert_eq!(grad(grad(softplus))(&array(0.0)).item::<f64>(), 0.25);
}

#[test]
fn rounding_to_extreme_places_gives_no_nan() {
    let x = array([1e300, 0.0, 1234.5]);
    assert_eq!(floats(&x.round_to(400)), floats(&x));
    assert_eq!(floats(&x.round_to(-400)), [0.0; 3]);
    assert_same(&array([1250, 1351]).round_to(-2), &array([1200, 1400]));
}

#[test]
fn statistics_of_half_floats_do_not_overflow() {
    let x = full(70_000, 2, F16);
    assert_same(&x.mean(..), &full([], 2, F16));
    assert_same(&array([300.0, -300.0]).astype(F16).std(0), &full([], 300, F16));
    assert!(x.softmax(0).greater(0).all(..).item::<bool>());
}

#[test]
fn argmax_counts_along_several_axes() {
    let x = array([[[0, 1], [9, 2]], [[3, 8], [4, 9]]]);
    assert_eq!(ints(&x.argmax([0, 2])), [3, 0]);
    assert_eq!(ints(&array([false, true, true]).argmax(0)), [1]);
}

#[test]
fn running_logsumexp_holds_at_every_length() {
    for length in 0..12 {
        let x = arange(length, F64).sin();
        let close = |got: Array, want: Array| got.allclose(want, Tolerance::default().rtol(1e-14)).item::<bool>();
        assert!(close(x.cumlogsumexp(0), x.exp().cumsum(0).log()), "{length}");
        assert!(close(x.cumlogsumexp(Exclusive(Reversed(0))), x.exp().cumsum(Reversed(Exclusive(0))).log()));
    }
}

#[test]
fn interpolation_is_level_beyond_its_points_and_has_no_nan_slope() {
    let (xs, ys) = (array([0.0, 1.0, 1.0, 3.0]), array([0.0, 2.0, 4.0, 8.0]));
    let x = array([f64::NEG_INFINITY, 0.5, 2.0, f64::INFINITY]);
    assert_eq!(floats(&x.interp(&xs, &ys)), [0.0, 1.0, 6.0, 8.0]);
    assert_eq!(floats(&grad(|xs: &Array| x.interp(xs, &ys).sum(..))(&xs)), [-1.0; 4]);
    assert_eq!(floats(&x.interp(&array([1.0]), &array([7.0]))), [7.0; 4]);
}

#[test]
fn sinc_is_smooth_through_zero() {
    let x = array([-2.5, -0.16, 0.159, 1e-3, 0.7]);
    assert_near(&x.sinc(), &((&x * PI).sin() / (&x * PI)));
    assert_eq!(floats(&array([0.0, 1e-300]).sinc()), [1.0, 1.0]);
    assert_near(&grad(grad(Array::sinc))(&array(0.0)), &array(-PI * PI / 3.0));
    assert_transforms(Array::sinc, &x);
}

#[test]
fn xlogy_spares_only_a_zero_weight() {
    let (x, y) = (array([0.0, 0.0, 0.0, 1.0, 2.0]), array([0.0, f64::INFINITY, f64::NAN, 0.0, E]));
    assert_near(&x.xlogy(y), &array([0.0, 0.0, f64::NAN, f64::NEG_INFINITY, 2.0]));
    let slopes = grad(|(x, y): &(Array, Array)| x.xlogy(y).sum(..))(&(zeros(2, F64), array([0.0, E])));
    assert_eq!((floats(&slopes.0), floats(&slopes.1)), (vec![0.0, 1.0], vec![0.0, 0.0]));
}

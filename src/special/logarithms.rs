//! Logarithms of quotients and differences, and the terms of entropies.

use std::f64::consts::LN_2;

use super::formula::Formula;
use super::series::by_precision;
use crate::caller::at_caller;
use crate::ops::{Domain, Operand, Value};
use crate::tracing::{Array, fused};
use crate::transforms::with_jvp;

/// `log(p / (1 - p))`, the inverse of [`sigmoid`](Array::sigmoid), accurate near 0, ½ and 1.
///
/// ```
/// # use tracelift::prelude::*;
/// let y = tracelift::special::logit(&array([0.0, 0.5, 1.0]));
/// assert_eq!(y.to_vec::<f64>(), [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
/// ```
#[track_caller]
pub fn logit(p: &Array) -> Array {
    let [y] = fused(&(), [&p.promoted("logit", Domain::Float)], |(), [given]| {
        let p = given.widened();
        // Near ½ the two logarithms cancel, and `2p - 1` is exact.
        let is_central = p.greater(0.25) & p.less(0.75);
        let central = 2 * is_central.select(2 * &p - 1, 0).arctanh();
        [is_central.select(central, p.log() - (-&p).log1p()).cast_like(given)]
    });
    y
}

/// `x * log1p(y)`, but 0 where `x` is 0 and `y` is not NaN. See also [`xlogy`](Array::xlogy).
#[track_caller]
pub fn xlog1py(x: impl Operand, y: impl Operand) -> Array {
    static XLOG1PY: Formula<2> = Formula::new("xlog1py", |(), [x, y]| times_log(x, &y.log1p()))
        .domain(|[x, y]| x.equal(0) | y.greater_equal(-1));
    XLOG1PY.apply("xlog1py", (), [Value::of(&x), Value::of(&y)])
}

/// `-x log(x)`, a term of an entropy. It is 0 at 0, and -∞ below.
#[track_caller]
pub fn entr(x: &Array) -> Array {
    static ENTR: Formula<1> = Formula::new("entr", |(), [x]| x.less(0).select(f64::NEG_INFINITY, 0 - x.xlogy(x)))
        .slope(0, |(), [x]| x.less(0).select(0, -1 - x.log()));
    ENTR.apply("entr", (), [Value::Array(x)])
}

/// `x log(x / y)`, a term of a Kullback-Leibler divergence. It is 0 if `x` is 0 and `y` is not negative, and otherwise
/// +∞ unless both are positive.
///
/// ```
/// # use tracelift::prelude::*;
/// let divergence = tracelift::special::rel_entr(array([1.0, 0.0]), array([0.5, 0.5])).sum(0);
/// assert!((divergence.item::<f64>() - 2f64.ln()).abs() < 1e-15);
/// ```
#[track_caller]
pub fn rel_entr(x: impl Operand, y: impl Operand) -> Array {
    static REL_ENTR: Formula<2> = Formula::new("rel_entr", |(), [x, y]| {
        let beyond = (x.equal(0) & y.greater_equal(0)).select(0.0, f64::INFINITY);
        (x.greater(0) & y.greater(0)).select(x * log_ratio(x, y), beyond)
    })
    .slope(0, |(), [x, y]| (x.greater_equal(0) & y.greater(0)).select(log_ratio(x, y) + 1, 0))
    .slope(1, |(), [x, y]| (x.greater_equal(0) & y.greater(0)).select(-x / y, 0));
    REL_ENTR.apply("rel_entr", (), [Value::of(&x), Value::of(&y)])
}

/// `log(x / y)` for numbers that are not negative, accurate where they are close and where the quotient overflows.
#[track_caller]
pub(crate) fn log_ratio(x: &Array, y: &Array) -> Array {
    static LOG_RATIO: Formula<2> = Formula::new("log_ratio", |(), [x, y]| {
        let is_ascending = x.less(y);
        let (low, high) = (is_ascending.select(x, y).abs(), is_ascending.select(y, x));
        // Where the quotient would overflow, each number moves half of so many binary places towards the other.
        let places = by_precision(x, 124, 1020);
        let shift = libm::scalbn(1.0, places / 2);
        let is_vast = (&low * (shift * shift)).less(&high);
        let (low, high) = (is_vast.select(&low * shift, &low), is_vast.select(&high * shift.recip(), &high));
        let log = ((high - &low) / low).log1p();
        let log = is_vast.select(&log + f64::from(places) * LN_2, &log);
        is_ascending.select(-&log, &log)
    })
    .slope(0, |(), [x, _]| x.reciprocal())
    .slope(1, |(), [_, y]| -1 / y);
    at_caller(|| LOG_RATIO.at((), [x, y]))
}

/// `x` times a logarithm, but 0 where `x` is 0 and the logarithm is not finite. The same holds of `x` times each derivative
/// of the logarithm, which overflows long before the logarithm does. That rule is for a [`Formula`], as it has no transpose.
pub(crate) fn times_log(x: &Array, log: &Array) -> Array {
    fn product(factor: &Array, operands: &[&Array]) -> Array {
        (operands[0].equal(0) & !operands[1].isfinite()).select(0, factor * operands[1])
    }
    let term = |operands: &[&Array], _: &Array, position, tangent: &Array| match position {
        0 => product(tangent, operands),
        _ => times_log(operands[0], tangent),
    };
    with_jvp("times_log", &[x, log], |operands| product(operands[0], operands), term)
}

/// `log(1 - exp(x))` for an `x` that is not positive.
pub(super) fn log_complement(x: &Array) -> Array {
    x.greater(-LN_2).select((-x.expm1()).log(), (-x.exp()).log1p())
}

//! Special functions of CHLO that are not primitives. Each is a short series, summed in `f64`.

use std::f64::consts::TAU;

use crate::ir::{Binary, DType, Primitive, Unary, Var};
use crate::stablehlo::draft::{Draft, Step, ensure};

/// `I₁(x) exp(-|x|)`, by the power series up to 20 and the asymptotic series beyond.
pub(super) fn bessel_i1e(d: &Draft, x: Var) -> Step {
    let wide = widen(d, x)?;
    let size = d.unary(Unary::Abs, wide)?;
    let is_near = d.le(size, 20)?;
    // Each series gets an argument in its own range, so that the other's slope stays finite.
    let (near, far) = (d.select(is_near, wide, 0)?, d.select(d.unary(Unary::Not, is_near)?, size, 20)?);

    let power = series(d, d.mul(near, near)?, 36, |k| 0.25 / (k * (k + 1.0)))?;
    let damping = d.unary(Unary::Exp, d.unary(Unary::Neg, d.unary(Unary::Abs, near)?)?)?;
    let near = d.mul(d.mul(d.mul(near, 0.5)?, power)?, damping)?;

    let inverse = d.div(d.integer(DType::F64, 1)?, far)?;
    let asymptotic = series(d, inverse, 24, |k| ((2.0 * k - 1.0).powi(2) - 4.0) / (8.0 * k))?;
    let far = d.mul(d.mul(asymptotic, d.unary(Unary::Rsqrt, d.mul(far, TAU)?)?)?, d.unary(Unary::Sign, wide)?)?;
    d.convert(d.select(is_near, near, far)?, d.dtype(x))
}

/// Hurwitz's zeta function for `s ≥ 1` and `q > 0`, by the Euler-Maclaurin formula. It is NaN elsewhere.
pub(super) fn zeta(d: &Draft, s: Var, q: Var) -> Step {
    const DIRECT_TERMS: i64 = 12;
    const BERNOULLI: [f64; 8] =
        [1. / 6., -1. / 30., 1. / 42., -1. / 30., 5. / 66., -691. / 2730., 7. / 6., -3617. / 510.];
    let (dtype, s, q) = (d.dtype(s), widen(d, s)?, widen(d, q)?);
    let term = |k: i64| d.apply(Primitive::Binary(Binary::Pow), &[d.add(q, k)?, d.unary(Unary::Neg, s)?]);
    let (end, last) = (d.add(q, DIRECT_TERMS)?, term(DIRECT_TERMS)?);

    let mut sum = d.mul(last, d.add(d.div(end, d.sub(s, 1)?)?, 0.5)?)?;
    let mut derivative = d.div(d.mul(last, s)?, d.mul(end, 2)?)?;
    for (order, number) in (2..).step_by(2).zip(BERNOULLI) {
        sum = d.add(sum, d.mul(derivative, number)?)?;
        let growth = d.mul(d.add(s, order - 1)?, d.add(s, order)?)?;
        derivative = d.mul(derivative, d.div(growth, d.mul(d.mul(end, end)?, (order + 1) * (order + 2))?)?)?;
    }
    let sum = (0..DIRECT_TERMS).rev().try_fold(sum, |sum, k| d.add(sum, term(k)?))?;
    d.convert(d.select(d.and(d.ge(s, 1)?, d.gt(q, 0)?)?, sum, f64::NAN)?, dtype)
}

fn widen(d: &Draft, x: Var) -> Step {
    ensure!(d.dtype(x).is_float(), "it needs real floats, but got {}", d.ty(x));
    d.convert(x, DType::F64)
}

/// The sum that starts with 1, and whose term `k` is the one before times `ratio(k) x`.
fn series(d: &Draft, x: Var, terms: u8, ratio: impl Fn(f64) -> f64) -> Step {
    (1..=terms).rev().try_fold(d.integer(DType::F64, 1)?, |tail, k| d.add(d.mul(d.mul(x, ratio(k.into()))?, tail)?, 1))
}

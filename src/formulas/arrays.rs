//! Small compositions that many rules need.

use tracelift_ir::{Axes, DType, Monoid, Unary, Value};

use super::step::{Step, ensure};

/// An index as an `i64`. One too large for that stays too large.
pub fn wide_index(index: Value) -> Step<Value> {
    ensure!(index.dtype().is_integer(), "indices must be integers, not {}", index.ty());
    Ok(if index.dtype() == DType::U64 { index.min(i64::MAX) } else { index }.convert(DType::I64))
}

/// The conjugate, or a real number itself.
pub fn conj(x: Value) -> Value {
    if x.dtype().is_complex() { x.unary(Unary::Conj) } else { x }
}

/// The real and imaginary parts, or a real number alone.
pub fn parts(x: Value) -> Vec<Value> {
    if x.dtype().is_complex() { vec![x.real(), x.imag()] } else { vec![x] }
}

/// Applies `f` to a real `x`, or to each part of a complex one.
pub fn by_parts<'a>(x: Value<'a>, f: impl Fn(Value<'a>) -> Value<'a>) -> Value<'a> {
    match parts(x)[..] {
        [re, im] => f(re).complex(f(im)),
        _ => f(x),
    }
}

/// Moves axis `i` of `x` to `places[i]`: the inverse of `transpose`.
pub fn untranspose<'a>(x: Value<'a>, places: &[usize]) -> Step<Value<'a>> {
    let order = (0..places.len()).map(|place| places.iter().position(|&other| other == place));
    Ok(x.transpose(&order.collect::<Option<Axes>>().ok_or_else(|| format!("{places:?} is no order of axes"))?))
}

/// Where `x` has its extreme along some axes. As in the folds, a NaN wins.
pub fn is_extreme<'a>(monoid: Monoid, x: Value<'a>, axes: &[usize]) -> Value<'a> {
    let found = x.eq(x.reduce_keeping(monoid, axes));
    if x.dtype().is_inexact() { found | x.is_nan() } else { found }
}

/// The least of `positions` along some axes where `found` holds, or else the largest integer.
pub fn first<'a>(found: Value<'a>, positions: Value<'a>, axes: &[usize]) -> Value<'a> {
    found.select(positions, f64::INFINITY).reduce(Monoid::Min, axes)
}

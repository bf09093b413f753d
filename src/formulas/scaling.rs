//! Scaling by powers of two, which rounds nothing and keeps a factorisation away from overflow and underflow.
//!
//! Exponents are `i32`s.

use tracelift_ir::{DType, Monoid, Value};

use super::arrays::{by_parts, parts};

/// The distance from 1 to the next number in the type of `x`, or of its parts.
pub fn epsilon(x: Value) -> f64 {
    2_f64.powi(-x.fraction_bits() as i32)
}

/// The exponent of the largest part along `axes`, which are kept. It is clamped so that two to its power, and the
/// inverse of that, are both normal numbers.
pub fn largest_exponent<'a>(x: Value<'a>, axes: &[usize]) -> Value<'a> {
    let size = parts(x).into_iter().map(Value::abs).reduce(Value::max).expect("a number has a part");
    let largest = if axes.is_empty() { size } else { size.reduce_keeping(Monoid::Max, axes) };
    let (biased, top) = ((largest.bits(true) >> x.fraction_bits()).convert(DType::I32), x.max_exponent());
    (biased - top).max(1 - top).min(top - 1)
}

/// `x` divided by the power of two of [`largest_exponent`], and that exponent.
pub fn split_exponent<'a>(x: Value<'a>, axes: &[usize]) -> [Value<'a>; 2] {
    let exponent = largest_exponent(x, axes);
    let inverse = (-exponent).power_of_two(x);
    [by_parts(x, |part| part * inverse), exponent]
}

/// `x` divided by the power of two of [`largest_exponent`], and that power, which is real.
pub fn normalise<'a>(x: Value<'a>, axes: &[usize]) -> (Value<'a>, Value<'a>) {
    let [scaled, exponent] = split_exponent(x, axes);
    (scaled, exponent.power_of_two(x))
}

/// `x 2^exponent`. The power may be out of range though the product is not, so it is applied in halves.
pub fn times_two_to<'a>(x: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    let reach = 2 * (x.max_exponent() - 1);
    let exponent = exponent.max(-reach).min(reach);
    let half = exponent >> 1;
    let (first, second) = (half.power_of_two(x), (exponent - half).power_of_two(x));
    by_parts(x, |part| part * first * second)
}

//! Functions of each element.

use tracelift::prelude::*;

use super::super::scope::{Scope, cast, to_real};

type Unary = fn(&Array) -> Array;
type Binary = fn(&Array, &Array) -> Array;

/// Each is finite and of moderate size for any such float.
const SMOOTH_UNARY: &[Unary] = &[
    |x| -x,
    |x| 0.5 * x + 0.25,
    |x| x / 3.0,
    |x| x.maximum(0.137),
    |x| (x - 0.137).abs(),
    |x| x.clip(-0.913, 1.137),
    |x| (x * x + 0.5).sqrt(),
    |x| (x * x + 0.5).rsqrt(),
    |x| (x * x + 0.5).reciprocal(),
    |x| (x * x + 0.5).cbrt(),
    |x| (x * x + 0.5).log(),
    |x| (x * x + 0.5).log2(),
    |x| (x * x + 0.5).log10(),
    |x| (x * x).log1p(),
    |x| (-x.square()).exp(),
    |x| x.sin().exp2(),
    |x| x.cos().expm1(),
    |x| x.tanh().pow(3),
    |x| x.tanh().tan(),
    |x| x.tanh().sinh() + x.erf().cosh(),
    |x| (0.9 * x.tanh()).arcsin() * (0.9 * x.sin()).arccos(),
    |x| (0.9 * x.tanh()).arctanh(),
    |x| (0.9 * x.tanh()).erfinv(),
    |x| (x * x + 1.5).arccosh(),
    |x| (x.sin() + 1.5).gammaln(),
    Array::tanh,
    Array::sigmoid,
    Array::arctan,
    Array::arcsinh,
    Array::erfc,
];

const SMOOTH_BINARY: &[Binary] = &[
    |x, y| x + y,
    |x, y| x - y,
    |x, y| x * y.tanh(),
    |x, y| (x * y).arcsinh(),
    |x, y| x / (y * y + 0.5),
    |x, y| x.maximum(y + 0.137),
    |x, y| x.minimum(y + 0.137),
    |x, y| x.arctan2(y * y + 0.5),
    |x, y| x.hypot(y * y + 0.5),
    |x, y| x.logaddexp(y),
    |x, y| (x * x + 0.5).pow(y.sin()),
    |x, y| (x + 0.137).fmod(y * y + 0.5),
];

const FLOAT_UNARY: &[Unary] = &[
    Array::floor,
    Array::ceil,
    Array::round,
    Array::trunc,
    Array::sqrt,
    Array::exp,
    Array::log,
    Array::reciprocal,
    Array::isnan,
    Array::isfinite,
    Array::nan_to_num,
];

#[allow(clippy::erasing_op, reason = "infinity times zero is not zero")]
const REAL_UNARY: &[Unary] = &[|x| -x, |x| x * 3 + 1, |x| x % 3, |x| x * 0, Array::abs, Array::sign, Array::square];

const INTEGER_UNARY: &[Unary] =
    &[|x| !x, |x| x >> 2, |x| x << 3, |x| x.floor_divide(7), Array::count_ones, Array::leading_zeros];

const COMPLEX_UNARY: &[Unary] = &[|z| -z, |z| z * z, |z| z / (z + 1), Array::conj, Array::imag, Array::abs, Array::exp];

const ANY_BINARY: &[Binary] = &[|x, y| x + y, |x, y| x * y, |x, y| x * y + x, |x, y| x.equal(y)];

const REAL_BINARY: &[Binary] = &[
    |x, y| x - y,
    |x, y| x / y,
    |x, y| x % y,
    |x, y| x.maximum(y),
    |x, y| x.minimum(y),
    |x, y| x.less(y),
    |x, y| x.greater_equal(y),
    |x, y| x.not_equal(y),
];

const INTEGER_BINARY: &[Binary] =
    &[|x, y| x & y, |x, y| x | y, |x, y| x ^ y, |x, y| x << y, |x, y| x >> y, |x, y| x.floor_divide(y)];

pub fn unary(scope: &Scope, x: &Array) -> Vec<Array> {
    let dice = &scope.dice;
    vec![match (dice.below(4), x.dtype()) {
        _ if scope.is_smooth() => dice.choose(SMOOTH_UNARY)(x),
        (0..3, C64 | C128) => dice.choose(COMPLEX_UNARY)(x),
        (0..2, Bool) => !x,
        (0..2, dtype) if dtype.is_integer() => dice.choose(INTEGER_UNARY)(x),
        (0, _) => dice.choose(FLOAT_UNARY)(x),
        (2, _) => dice.choose(REAL_UNARY)(&to_real(x)),
        _ => dice.choose(SMOOTH_UNARY)(&scope.to_float(x)),
    }]
}

pub fn binary(scope: &Scope, x: &Array) -> Vec<Array> {
    let dice = &scope.dice;
    let y = partner(scope, x, if dice.one_in(6) { scope.dtype() } else { x.dtype() });
    let (x, y) = if dice.one_in(2) { (x, &y) } else { (&y, x) };
    vec![match dice.below(8) {
        0 => scope.mask(x.shape()).select(x, y),
        _ if scope.is_smooth() => dice.choose(SMOOTH_BINARY)(x, y),
        1 => dice.choose(SMOOTH_BINARY)(&scope.to_float(x), &scope.to_float(y)),
        2..5 if x.dtype().is_integer() => dice.choose(INTEGER_BINARY)(x, &cast(y, x.dtype())),
        2 if x.dtype() == Bool => x ^ cast(y, Bool),
        3..6 => dice.choose(REAL_BINARY)(&to_real(x), &to_real(y)),
        _ => dice.choose(ANY_BINARY)(x, y),
    }]
}

/// A value that broadcasts against `x`.
fn partner(scope: &Scope, x: &Array, dtype: DType) -> Array {
    let (dice, mut shape) = (&scope.dice, x.shape().to_vec());
    if dice.one_in(2) {
        shape.drain(..dice.below(x.ndim() + 1));
        dice.subset(shape.len()).into_iter().for_each(|axis| shape[axis] = 1);
        if let Some(axis) = x.shape().iter().rev().take(shape.len()).position(|&size| size == 1) {
            *shape.iter_mut().rev().nth(axis).unwrap() = scope.length(x.size());
        }
    }
    scope.like(&shape, dtype)
}

/// Changes the element type, or brings in values of another origin.
pub fn convert(scope: &Scope, x: &Array) -> Vec<Array> {
    let (dice, dtype) = (&scope.dice, scope.dtype());
    vec![match dice.below(8) {
        0 => cast(&arange(x.size(), I32).reshape(x.shape()), dtype) / x.size().max(1) + x,
        1 => Key::new(scope.indices(&[], 100, false)).uniform(x.shape(), F64) * x,
        _ if scope.is_smooth() => x * scope.constant(x.shape(), F64),
        2 => return bitcast(scope, x),
        _ => cast(x, dtype),
    }]
}

/// Takes the same bytes for elements of any width.
pub fn bitcast(scope: &Scope, x: &Array) -> Vec<Array> {
    let types: Vec<DType> = DType::ALL.iter().copied().filter(|t| t.is_integer() || t.is_float()).collect();
    let (x, dtype) = (to_real(x), scope.dice.choose(&types));
    // The bits of a NaN are not promised.
    let x = if x.dtype().is_float() { x.nan_to_num() } else { x };
    vec![match dtype.size() / x.dtype().size() {
        0 | 1 => x.bitcast(dtype),
        parts => scope.fit(&x, &[x.size() / parts, parts]).bitcast(dtype),
    }]
}

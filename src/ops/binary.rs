//! Elementwise arithmetic on two arrays.

use tracelift_ir::DType::Bool;
use tracelift_ir::{Binary, Primitive, Scalar};

use super::powers;
use super::promotion::{Domain, Operand, Value};
use crate::error::fail;
use crate::tracing::{Array, bind};

#[track_caller]
fn apply(function: Binary, x: &Array, y: &Array) -> Array {
    bind(Primitive::Binary(function), &[x, y])
}

#[track_caller]
fn binary(op: &str, domain: Domain, function: Binary, x: Value, y: Value) -> Array {
    let [x, y] = domain.pair(op, x, y);
    apply(function, &x, &y)
}

/// Applies `function` to numbers, and `logic` to truth values.
#[track_caller]
fn arithmetic(op: &str, function: Binary, logic: Binary, x: Value, y: Value) -> Array {
    let [x, y] = Domain::Any.pair(op, x, y);
    apply(if x.dtype() == Bool { logic } else { function }, &x, &y)
}

#[track_caller]
pub(super) fn add(x: Value, y: Value) -> Array {
    arithmetic("add", Binary::Add, Binary::Or, x, y)
}

#[track_caller]
pub(super) fn subtract(x: Value, y: Value) -> Array {
    if x.kind().dtype == Bool && y.kind().dtype == Bool {
        fail("subtract", format_args!("cannot subtract {y} from {x}. Use `^`, or cast with `astype`"));
    }
    binary("subtract", Domain::Any, Binary::Sub, x, y)
}

#[track_caller]
pub(super) fn multiply(x: Value, y: Value) -> Array {
    arithmetic("multiply", Binary::Mul, Binary::And, x, y)
}

#[track_caller]
pub(super) fn divide(x: Value, y: Value) -> Array {
    binary("divide", Domain::Inexact, Binary::Div, x, y)
}

#[track_caller]
pub(super) fn bitwise(op: &str, function: Binary, x: Value, y: Value) -> Array {
    binary(op, Domain::Bits, function, x, y)
}

#[track_caller]
pub(super) fn shift(op: &str, function: Binary, x: Value, y: Value) -> Array {
    binary(op, Domain::Integer, function, x, y)
}

/// The remainder of truncated division of signed numbers, and where flooring would give a quotient one lower.
#[track_caller]
fn truncated_remainder(x: &Array, y: &Array) -> (Array, Array) {
    let rest = apply(Binary::Rem, x, y);
    let overshoots = rest.not_equal(0) & (rest.less(0) ^ y.less(0));
    (rest, overshoots)
}

/// The floored quotient of floats.
#[track_caller]
fn floored_quotient(x: &Array, y: &Array) -> Array {
    let (rest, overshoots) = truncated_remainder(x, y);
    // The floor of a rounded quotient can be one too high, as for 1 / 0.1.
    let (truncated, ratio) = (((x - rest) / y).round(), (x / y).floor());
    let floored = overshoots.select(&truncated - 1, &truncated);
    // A zero has the sign of the ratio.
    y.equal(0).select(&ratio, floored.equal(0).select(0.0 * &ratio, floored))
}

#[track_caller]
pub(super) fn remainder(x: Value, y: Value) -> Array {
    let [x, y] = Domain::Real.pair("remainder", x, y);
    if x.dtype().is_unsigned() {
        return apply(Binary::Rem, &x, &y);
    }
    let (rest, overshoots) = truncated_remainder(&x, &y);
    let rest = overshoots.select(&rest + &*y, &rest);
    // Sums give a zero the divisor's sign, and unlike a choice of a constant they keep the slope.
    if rest.dtype().is_float() { y.less(0).select(-(0.0 - &rest), &rest + 0.0) } else { rest }
}

/// Elementwise functions of two operands, which promote and broadcast.
///
/// The operators `+ - * / % & | ^ << >>` do so too. They mean what they mean in NumPy: `/` gives floats, and `%` has
/// the divisor's sign.
impl Array {
    /// `x` to a power. A small Rust integer as the exponent, from -4 to 8, gives a chain of multiplications.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let x = array([4.0, 9.0]);
    /// assert_eq!(x.pow(2).to_vec::<f64>(), [16.0, 81.0]);
    /// assert_eq!(array(2).pow(arange(3, I32)).to_vec::<i32>(), [1, 2, 4]);
    /// ```
    #[doc(alias("power", "powf", "powi"))]
    #[track_caller]
    pub fn pow(&self, exponent: impl Operand) -> Array {
        if let Value::Number(Scalar::Int(exponent)) = Value::of(&exponent) {
            return powers::fixed(self, exponent);
        }
        let [x, y] = Domain::Numeric.pair("pow", Value::Array(self), Value::of(&exponent));
        match Value::of(&exponent) {
            _ if !x.dtype().is_inexact() => powers::of_integers(&x, &y),
            Value::Array(exponents) if exponents.dtype().is_integer() => powers::of_floats(&x, exponents),
            _ => apply(Binary::Pow, &x, &y),
        }
    }

    /// The larger of each pair. NaN wins, and a tie shares the gradient.
    #[track_caller]
    pub fn maximum(&self, other: impl Operand) -> Array {
        arithmetic("maximum", Binary::Max, Binary::Or, Value::Array(self), Value::of(&other))
    }

    /// The smaller of each pair. NaN wins, and a tie shares the gradient.
    #[track_caller]
    pub fn minimum(&self, other: impl Operand) -> Array {
        arithmetic("minimum", Binary::Min, Binary::And, Value::Array(self), Value::of(&other))
    }

    /// `x.maximum(low).minimum(high)`.
    #[doc(alias = "clamp")]
    #[track_caller]
    pub fn clip(&self, low: impl Operand, high: impl Operand) -> Array {
        let raised = arithmetic("clip", Binary::Max, Binary::Or, Value::Array(self), Value::of(&low));
        arithmetic("clip", Binary::Min, Binary::And, Value::Array(&raised), Value::of(&high))
    }

    /// The angle of the point whose ordinate is this array and whose abscissa is `x`. Its slopes at the origin are 0.
    #[doc(alias = "atan2")]
    #[track_caller]
    pub fn arctan2(&self, x: impl Operand) -> Array {
        binary("arctan2", Domain::Float, Binary::Atan2, Value::Array(self), Value::of(&x))
    }

    /// `sqrt(x² + y²)`, without overflow in the squares.
    #[track_caller]
    pub fn hypot(&self, other: impl Operand) -> Array {
        binary("hypot", Domain::Float, Binary::Hypot, Value::Array(self), Value::of(&other))
    }

    /// The magnitude of this array with the sign bit of another.
    #[track_caller]
    pub fn copysign(&self, sign: impl Operand) -> Array {
        let [x, sign] = Domain::Float.pair("copysign", Value::Array(self), Value::of(&sign));
        let magnitude = x.abs();
        sign.signbit().select(-&magnitude, &magnitude)
    }

    /// `log(exp(x) + exp(y))`, without overflow.
    #[track_caller]
    pub fn logaddexp(&self, other: impl Operand) -> Array {
        let [x, y] = Domain::Float.pair("logaddexp", Value::Array(self), Value::of(&other));
        let (x, y) = (&*x, &*y);
        // The formula holds for either order, so unlike `maximum` and `abs` a choice by `select` leaves no kink.
        let first = x.greater(y);
        let (high, low) = (first.select(x, y), first.select(y, x));
        // Either operand tells. For a constant, as in a softplus, that is settled while compiling.
        let infinite_tie = x.equal(y) & if y.size() < x.size() { y } else { x }.isinf();
        let gap = infinite_tie.select(0, low - &high);
        infinite_tie.select(high.stop_gradient(), &high + gap.exp().log1p())
    }

    /// `x * log(y)`, but 0 where `x` is 0 and `y` is not NaN, as an entropy needs.
    #[track_caller]
    pub fn xlogy(&self, y: impl Operand) -> Array {
        let [x, y] = Domain::Float.pair("xlogy", Value::Array(self), Value::of(&y));
        let is_spared = x.equal(0) & (y.less_equal(0) | y.isinf());
        &*x * is_spared.select(1, &*y).log()
    }

    /// The quotient, rounded down. A float divided by 0 is infinite or NaN, as with `/`.
    #[track_caller]
    pub fn floor_divide(&self, divisor: impl Operand) -> Array {
        let [x, y] = Domain::Real.pair("floor_divide", Value::Array(self), Value::of(&divisor));
        let (x, y) = (&*x, &*y);
        if x.dtype().is_unsigned() {
            return apply(Binary::Div, x, y);
        }
        if x.dtype().is_float() {
            return floored_quotient(&x.widened(), &y.widened()).cast(x.dtype(), x.is_weak() && y.is_weak());
        }
        let quotient = apply(Binary::Div, x, y);
        truncated_remainder(x, y).1.select(&quotient - 1, &quotient)
    }

    /// [`floor_divide`](Self::floor_divide) and `%`.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let (quotient, rest) = array(-7).divmod(2);
    /// assert_eq!((quotient.item::<i32>(), rest.item::<i32>()), (-4, 1));
    /// assert_eq!(array(-7).fmod(2).item::<i32>(), -1);
    /// ```
    #[track_caller]
    pub fn divmod(&self, divisor: impl Operand) -> (Array, Array) {
        let [x, y] = Domain::Real.pair("divmod", Value::Array(self), Value::of(&divisor));
        (x.floor_divide(&*y), &*x % &*y)
    }

    /// The remainder with the dividend's sign, as Rust's `%` gives on numbers.
    #[track_caller]
    pub fn fmod(&self, divisor: impl Operand) -> Array {
        binary("fmod", Domain::Real, Binary::Rem, Value::Array(self), Value::of(&divisor))
    }
}

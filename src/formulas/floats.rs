//! Operations on the bits of floats.

use tracelift_ir::{DType, Value};

use super::step::{Step, ensure};

/// A signed integer that orders floats totally: -NaN, -inf, ..., -0, +0, ..., inf, NaN.
pub fn total_order(x: Value) -> Value {
    let bits = x.bits(true);
    // A cast of infinity gives the largest integer, which has every bit but the sign.
    bits.lt(0).select(bits ^ f64::INFINITY, bits)
}

/// `x` with one zero and one NaN. JAX sorts in the total order of these, which is the order of our own sort.
pub fn canonical(x: Value) -> Value {
    let one_zero = x.eq(0).select(0, x);
    x.is_nan().select(f64::NAN, one_zero)
}

pub fn round_half_away(x: Value) -> Value {
    let whole = x.trunc();
    (x - whole).abs().ge(0.5).select(whole + x.sign(), whole)
}

/// The float next to `x` on the way to `y`.
pub fn next_after<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let (bits, is_zero) = (x.bits(true), x.eq(0));
    let outwards = x.lt(y).eq(x.gt(0));
    let stepped = outwards.select(bits + 1, bits - 1);
    let smallest = (y.bits(true) & f64::NEG_INFINITY) | 1;
    let next = is_zero.select(smallest, stepped).bitcast(x.dtype());
    (x.is_nan() | y.is_nan()).select(x + y, x.eq(y).select(y, next))
}

/// Rounds to nearest even in a narrower format that has no subnormals.
pub fn reduce_precision(x: Value, exponent: usize, mantissa: usize) -> Step<Value> {
    ensure!(x.dtype().is_float(), "it needs real floats, but got {}", x.ty());
    ensure!(exponent >= 1, "an exponent needs at least one bit");
    let own_mantissa = x.fraction_bits() as usize;
    let own_exponent = 8 * x.dtype().size() - 1 - own_mantissa;
    let mut y = x;
    if mantissa < own_mantissa {
        let (bits, dropped) = (x.bits(true), (own_mantissa - mantissa) as i64);
        let bias = ((bits >> dropped) & 1) + ((1_i64 << (dropped - 1)) - 1);
        y = ((bits + bias) & (-1_i64 << dropped)).bitcast(x.dtype());
    }
    if exponent < own_exponent {
        let (size, range) = (y.abs(), 1 << (exponent - 1));
        y = size.lt(2f64.powi(2 - range)).select(y * 0.0, y);
        y = size.ge(2f64.powi(range)).select(y * f64::INFINITY, y);
    }
    Ok(if y == x { x } else { x.is_nan().select(x, y) })
}

/// `x * y + z` with an exact product. Only the last bit of a near tie can differ from a fused instruction's.
pub fn multiply_add<'a>([x, y, z]: [Value<'a>; 3]) -> Step<Value<'a>> {
    if x.dtype() != DType::F64 {
        ensure!(x.dtype().is_float(), "it needs real floats, but got {}", x.ty());
        return Ok((x.convert(DType::F64) * y.convert(DType::F64) + z.convert(DType::F64)).convert(x.dtype()));
    }
    // Dekker's product and Knuth's sum each give their own rounding error.
    let halves = |x: Value<'a>| {
        let scaled = x * ((1_i64 << 27) + 1);
        let high = scaled - (scaled - x);
        (high, x - high)
    };
    let (product, (a, b), (c, d)) = (x * y, halves(x), halves(y));
    let error = -product + a * c + a * d + b * c + b * d;
    let sum = product + z;
    let part = sum - product;
    let error = error + ((product - (sum - part)) + (z - part));
    Ok((error.is_finite() & error.ne(0)).select(sum + error, sum))
}

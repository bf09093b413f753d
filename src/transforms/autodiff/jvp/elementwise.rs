//! Tangents of elementwise primitives.
//!
//! Each slope is computed first and meets the tangent last, so reverse mode keeps one value for it. The formulas avoid
//! overflow and cancellation wherever the true slope is representable.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E};

use super::terms;
use crate::ir::{Binary, Primitive, Unary};
use crate::tracing::{Array, bind};
use crate::transforms::emit::{Tangent, convert, scalar};

/// The tangent of `y = op(x)`.
pub(super) fn unary(op: Unary, x: &Array, y: &Array, dx: &Array) -> Tangent {
    use Unary::*;
    let apply = |op, x: &Array| bind(Primitive::Unary(op), &[x]);
    let is_complex = x.dtype().is_complex();
    Some(match op {
        Neg | Real | Imag | Conj => apply(op, dx),
        Abs if is_complex => apply(Real, &(dx * apply(Conj, &x.sign()))),
        Abs => dx * x.less(0).select(constant(x, -1), constant(x, 1)),
        Sign if is_complex => {
            let radial = convert(&apply(Real, &(dx * apply(Conj, y))), y.ty());
            (dx - radial * y) * convert(&x.equal(0).select(0, 1.0 / nonzero(&x.abs())), y.ty())
        }
        Sign | Not | PopCount | LeadingZeros | Floor | Ceil | Trunc | Round => return None,

        Sqrt => dx * (0.5 / y),
        Rsqrt => dx * (-0.5 * y * y * y),
        Cbrt => dx / (3.0 * y * y),
        Exp => dx * y,
        Exp2 => dx * (LN_2 * y),
        Expm1 => dx * x.exp(),
        Log => dx / x,
        Log2 => dx * (LOG2_E / x),
        Log10 => dx * (LOG10_E / x),
        Log1p => dx / (1.0 + x),
        Logistic => dx * (y * (1.0 - y)),

        Sin => dx * x.cos(),
        Cos => dx * -x.sin(),
        Tan => dx * (1.0 + y * y),
        Asin => dx / ((1.0 - x) * (1.0 + x)).sqrt(),
        Acos => dx / -((1.0 - x) * (1.0 + x)).sqrt(),
        Atan => dx / (1.0 + x * x),
        Sinh => dx * x.cosh(),
        Cosh => dx * x.sinh(),
        Tanh => dx * ((1.0 - y) * (1.0 + y)),
        Asinh if is_complex => dx / (1.0 + x * x).sqrt(),
        Asinh => dx / x.hypot(1.0),
        Acosh => dx / ((x - 1.0).sqrt() * (x + 1.0).sqrt()),
        Atanh => dx / ((1.0 - x) * (1.0 + x)),

        Erf => dx * (FRAC_2_SQRT_PI * (-(x * x)).exp()),
        Erfc => dx * (-FRAC_2_SQRT_PI * (-(x * x)).exp()),
        ErfInv => dx * (FRAC_2_SQRT_PI.recip() * (y * y).exp()),
        Lgamma => dx * apply(Polygamma(0), x),
        Polygamma(order) => dx * apply(Polygamma(order + 1), x),
    })
}

/// The tangent of `z = op(x, y)`, perhaps not yet broadcast to the shape of `z`.
pub(super) fn binary(op: Binary, [x, y, z]: [&Array; 3], tangents: &[Tangent]) -> Tangent {
    use Binary::*;
    let apply = |op, x: &Array, y: &Array| bind(Primitive::Binary(op), &[x, y]);
    match (op, tangents) {
        (Add | Sub | Complex, [Some(dx), Some(dy)]) => Some(apply(op, dx, dy)),
        (Add, _) => terms(tangents, Array::clone, Array::clone),
        (Sub, _) => terms(tangents, Array::clone, |dy| -dy),
        (Complex, _) => terms(tangents, |dx| apply(op, dx, &constant(y, 0)), |dy| apply(op, &constant(x, 0), dy)),
        (Mul, [Some(dx), Some(dy)]) if x.is_same(y) && dx.is_same(dy) => Some(dx * (x + x)),
        (Mul, _) => terms(tangents, |dx| dx * y, |dy| x * dy),
        (Div, _) => terms(tangents, |dx| dx / y, |dy| dy * -(z / y)),
        (Rem, _) => terms(tangents, Array::clone, |dy| dy * bind(Primitive::Unary(Unary::Round), &[&((z - x) / y)])),
        (Pow, _) => terms(
            tangents,
            // Guarding `y = 0` alone would spoil the mixed second derivative there.
            |dx| {
                let (x, y) = (x.widened(), y.widened());
                dx * (&y * apply(Pow, &(x.equal(0) & y.equal(0)).select(1, &x), &(&y - 1.0))).narrowed_like(z)
            },
            |dy| dy * (x.equal(0).select(0, z) * nonzero(x).log()),
        ),
        (Max | Min, _) => {
            let share = |own: &Array, other: &Array| own.equal(z).select(other.equal(z).select(0.5, constant(z, 1)), 0);
            terms(tangents, |dx| dx * share(x, y), |dy| dy * share(y, x))
        }
        (Atan2, _) => {
            let radius = x.hypot(y);
            terms(tangents, |dx| dx * (y / &radius / &radius), |dy| dy * -(x / &radius / &radius))
        }
        (Hypot, _) => {
            let radius = nonzero(z);
            terms(tangents, |dx| dx * (x / &radius), |dy| dy * (y / &radius))
        }
        (And | Or | Xor | Shl | Shr, _) => None,
    }
}

pub(super) fn select(condition: &Array, dx: &Tangent, dy: &Tangent) -> Array {
    let zero = constant(dx.as_ref().or(dy.as_ref()).expect("an operand has a tangent"), 0);
    bind(Primitive::Select, &[condition, dx.as_ref().unwrap_or(&zero), dy.as_ref().unwrap_or(&zero)])
}

fn constant(like: &Array, value: i128) -> Array {
    scalar(like.ty(), value)
}

/// `x` with 1 in place of 0, for a formula whose value there is decided otherwise.
fn nonzero(x: &Array) -> Array {
    x.equal(0).select(1, x)
}

//! Special functions of CHLO that are not primitives. Each is a call of the library's own.

use tracelift_ir::{CallKind, DType, Primitive, Value};

use crate::error::catch;
use crate::formulas::step::{Step, ensure};
use crate::special;
use crate::tracing::{Array, stage_closed};

pub(super) fn bessel_i1e(x: Value) -> Step<Value> {
    call(&[x], |xs| special::i1e(&xs[0]))
}

pub(super) fn zeta<'a>(s: Value<'a>, q: Value<'a>) -> Step<Value<'a>> {
    call(&[s, q], |xs| zeta_of_any_shift(&xs[0].astype(DType::F64), &xs[1].astype(DType::F64)).cast_like(&xs[0]))
}

/// Unlike ours, CHLO's zeta takes a `q ≤ 0` if `s` is an integer. At a pole it is infinite if both sides agree on the sign.
fn zeta_of_any_shift(s: &Array, q: &Array) -> Array {
    let is_integer = |x: &Array| x.floor().equal(x);
    let (is_positive, is_even) = (q.greater(0), is_integer(&(0.5 * s)));
    // The reflection gets harmless arguments where it is not chosen, so that it puts no NaN in the slopes.
    let (order, negative) = (is_positive.select(2, s), is_positive.select(-0.5, q));

    // For a negative `q`, the terms from its fractional part on, and the finitely many before that. Those are the
    // difference of two more sums, of which the nearer comes first, since it may cancel all the positive terms.
    let onwards = special::zeta(s, is_positive.select(q, q - q.floor()));
    let mirrored = |end: &Array| is_even.select(1, -1) * special::zeta(&order, end - &negative);
    let reflected = &onwards + mirrored(&negative.ceil()) - mirrored(&negative.ones_like());

    let reflected = is_integer(q).select(is_even.select(f64::INFINITY, f64::NAN), reflected);
    s.equal(1).select(f64::INFINITY, is_positive.select(onwards, is_integer(s).select(reflected, f64::NAN)))
}

fn call<'a>(operands: &[Value<'a>], f: fn(&[Array]) -> Array) -> Step<Value<'a>> {
    let types = Value::types(operands);
    for ty in &types {
        ensure!(ty.dtype.is_float() && ty.dtype == types[0].dtype, "it needs real floats of one type, but got {ty}");
    }
    let body = catch(|| stage_closed("import", &types, |xs| vec![f(xs)])).map_err(|error| error.to_string())?;
    Ok(operands[0].draft().apply(Primitive::Call { body, kind: CallKind::Jit }, operands))
}

//! The assertions in StableHLO's own tests. Each is an operation of the dialect `check`, or a custom call of that name.

use tracelift_ir::{DType, Primitive, Scalar, Value};

use super::Rule;
use crate::formulas::arrays::parts;
use crate::formulas::step::{Step, ensure};

/// The tolerances of a check that states none.
pub(super) struct Defaults {
    units: u64,
    distance: f64,
}

impl Defaults {
    pub const OPERATION: Defaults = Defaults { units: 1, distance: 1e-4 };
    pub const CUSTOM_CALL: Defaults = Defaults { units: 3, distance: 1e-3 };
}

impl<'a> Rule<'_, 'a> {
    pub(super) fn expect(&self, name: &str, defaults: &Defaults) -> Step<Vec<Value<'a>>> {
        let (kind, [got, wanted]) = match name.strip_suffix("_const") {
            Some(kind) => (kind, [self.exactly::<1>()?[0], self.dense()?]),
            None => (name, self.exactly()?),
        };
        ensure!(got.ty() == wanted.ty(), "it cannot compare {} with {}", got.ty(), wanted.ty());
        for (x, y) in parts(got).into_iter().zip(parts(wanted)) {
            let passes = match kind {
                "check.expect_close" if x.dtype().is_float() => {
                    let units = units_apart(x, y);
                    let limit = |key, default: u64| {
                        self.attributes
                            .number_or(key, default)
                            .map(|count| self.draft.constant(DType::U64, Scalar::Int(count.into())))
                    };
                    let (least, most) = (limit("min_ulp_difference", 0)?, limit("max_ulp_difference", defaults.units)?);
                    units.ge(least) & units.le(most)
                }
                "check.expect_almost_eq" if x.dtype().is_float() => {
                    let distance = self.attributes.number_or("tolerance", defaults.distance)?;
                    are_same(x, y) | (x - y).abs().le(distance)
                }
                "check.expect_eq" | "check.expect_close" | "check.expect_almost_eq" => are_same(x, y),
                _ => return Err(format!("`{name}` is not supported")),
            };
            let message = format!("{name} failed: got {{}}, but expected {{}}");
            self.draft.apply_many(Primitive::Check(message.into()), &[!passes, x, y])?;
        }
        Ok(vec![])
    }
}

/// Whether two numbers are equal, or both NaN.
fn are_same<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    x.eq(y) | (x.is_nan() & y.is_nan())
}

/// The steps from one float to another, as a `u64`. The two zeros are one place, and what is not finite is as far as
/// can be from all but itself.
fn units_apart<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let place = |x: Value<'a>| {
        let steps = x.abs().bits(true).convert(DType::I64);
        x.lt(0).select(-steps, steps)
    };
    let (from, to) = (place(x), place(y));
    let steps = (from.max(to) - from.min(to)).bits(false);
    // A cast of infinity gives the largest integer.
    let steps = (x.is_finite() & y.is_finite()).select(steps, f64::INFINITY);
    (!are_same(x, y)).select(steps, 0)
}

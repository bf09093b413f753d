//! Calls of functions that the compiler is expected to know.

use super::Rule;
use crate::ir::{Primitive, Unary, Var};
use crate::stablehlo::draft::{Step, ensure};

/// The tolerances of StableHLO's `check.expect_close` and `check.expect_almost_eq`.
const CLOSE_ULPS: i64 = 3;
const ALMOST_EQUAL: f64 = 0.001;

impl Rule<'_> {
    pub(super) fn custom_call(&self) -> Step<Vec<Var>> {
        let target = self.attributes.word("call_target_name")?;
        let unknown = || format!("`@{target}` is not supported");
        match target {
            "Sharding" | "annotate_device_placement" | "LayoutConstraint" => Ok(self.operands.to_vec()),
            "check.expect_eq" | "check.expect_close" | "check.expect_almost_eq" => self.expect(target),
            "mhlo.topk" => self.top_k(self.attributes.integer("k")?),
            "ApproxTopK" => {
                let ([x, positions, _, _], axis) = (self.exactly()?, self.attributes.integer("reduction_dim")?);
                let size = *self.result()?.shape.get(axis).ok_or("the axis is out of range")?;
                self.sort_by_region(&[x, positions], axis)?.into_iter().map(|x| self.narrow(x, axis, 0, size)).collect()
            }
            _ if let Some(routine) =
                target.strip_prefix("lapack_").and_then(|name| name.strip_suffix("_ffi")?.get(1..)) =>
            {
                self.lapack(routine)?.ok_or_else(unknown)
            }
            // JAX calls some special functions by name, as `cpu_lgamma_ffi`, or as `mhlo.erf` in a serialised module.
            _ => {
                let name = target
                    .strip_prefix("cpu_")
                    .and_then(|name| name.strip_suffix("_ffi"))
                    .or(target.strip_prefix("mhlo."));
                Ok(vec![name.and_then(|name| self.elementwise(name).ok()).ok_or_else(unknown)?])
            }
        }
    }

    fn expect(&self, target: &str) -> Step<Vec<Var>> {
        let [got, wanted] = self.exactly()?;
        ensure!(self.ty(got) == self.ty(wanted), "it cannot compare {} with {}", self.ty(got), self.ty(wanted));
        for (x, y) in self.parts(got)?.into_iter().zip(self.parts(wanted)?) {
            let mut passes = self.or(self.eq(x, y)?, self.and(self.ne(x, x)?, self.ne(y, y)?)?)?;
            if self.dtype(x).is_float() && target != "check.expect_eq" {
                let is_near = if target == "check.expect_close" {
                    let (x, y) = (self.total_order(x)?, self.total_order(y)?);
                    self.le(self.bits(self.sub(self.max(x, y)?, self.min(x, y)?)?, false)?, CLOSE_ULPS)?
                } else {
                    self.le(self.unary(Unary::Abs, self.sub(x, y)?)?, ALMOST_EQUAL)?
                };
                passes = self.or(passes, self.and(is_near, self.and(self.is_finite(x)?, self.is_finite(y)?)?)?)?;
            }
            let message = format!("{target} failed: got {{}}, but expected {{}}");
            self.apply_many(Primitive::Check(message.into()), &[self.unary(Unary::Not, passes)?, x, y])?;
        }
        Ok(vec![])
    }
}

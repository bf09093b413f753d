//! Calls of functions that the compiler is expected to know.

use tracelift_ir::Value;

use super::Rule;
use super::checks::Defaults;
use crate::formulas::step::Step;

const CALLBACK: &str = "it calls back into Python. Diffrax, Optimistix and Lineax do so to raise Equinox's errors: \
    lower them with `EQX_ON_ERROR=nan` in the environment, and a failure gives NaN instead. Take any `jax.debug.print` or \
    `pure_callback` of your own out of the function";

impl<'a> Rule<'_, 'a> {
    pub(super) fn custom_call(&self) -> Step<Vec<Value<'a>>> {
        let target = self.attributes.word("call_target_name")?;
        let unknown = || format!("`@{target}` is not supported");
        match target {
            "Sharding" | "annotate_device_placement" | "LayoutConstraint" => Ok(self.operands.to_vec()),
            _ if target.starts_with("check.") => self.expect(target, &Defaults::CUSTOM_CALL),
            "cpu_csr_sparse_dense_ffi" => Ok(vec![self.sparse_product()?]),
            "tridiagonal_solve_perturbed_ffi" => {
                let [below, diagonal, above, b] = self.exactly()?;
                Ok(vec![self.tridiagonal_solve([below, diagonal, above], b, true)?])
            }
            _ if target.contains("python") && target.ends_with("callback") => Err(CALLBACK.into()),
            "mhlo.topk" => self.top_k(self.attributes.integer("k")?),
            "ApproxTopK" => {
                let ([x, positions, _, _], axis) = (self.exactly()?, self.attributes.integer("reduction_dim")?);
                let size = *self.result()?.shape.get(axis).ok_or("the axis is out of range")?;
                Ok(self.sort_by_region(&[x, positions], axis)?.into_iter().map(|x| x.narrow(axis, 0, size)).collect())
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
                Ok(vec![name.and_then(|name| self.draft.attempt(|| self.elementwise(name)).ok()).ok_or_else(unknown)?])
            }
        }
    }
}

//! What an object file runs in place of the host's sorts and factorisations.

use tracelift_ir::{Linalg, Primitive, Results, Value, result_types};

use crate::formulas::{leaders, linalg, merging, substitution};

pub(super) fn formulas<'a>(primitive: &Primitive, xs: &[Value<'a>]) -> Results<'a> {
    let types = Value::types(xs);
    let results = result_types(primitive, &types.iter().collect::<Vec<_>>()).map_err(|error| error.message)?;
    if results.iter().all(|ty| ty.size() == 0) {
        return Ok(results.iter().map(|ty| xs[0].draft().zeros(ty.dtype, &ty.shape)).collect());
    }
    Ok(match *primitive {
        Primitive::Sort { axis, keys, descending } => merging::sort(xs, axis, keys, descending)?,
        Primitive::ArgsortAt { descending, total } => vec![leaders::argsort_at([xs[0], xs[1]], descending, total)?],
        Primitive::Linalg(Linalg::Cholesky) => vec![substitution::cholesky(xs[0])?],
        Primitive::Linalg(Linalg::TriangularSolve { lower, transpose, unit_diagonal }) => {
            vec![substitution::triangular_solve([xs[0], xs[1]], lower, transpose, unit_diagonal)?]
        }
        Primitive::Linalg(function) => linalg::expand(function, xs)?.expect("all the others have formulas"),
        _ => unreachable!("`{}` is no sort and no factorisation", primitive.name()),
    })
}

//! Factorisations and solves, in terms of loops and of StableHLO's triangular solve.

use std::f64::consts::LN_2;

use tracelift_ir::{Axes, DType, Linalg, Monoid, Primitive, Value};

use super::factor::{self, complete_pivots, diagonal, matrix_shape, parity, triangle};
use super::reflections::{householder, orthogonal_factor};
use super::scaling::{largest_exponent, split_exponent, times_two_to};
use super::step::Step;
use super::{general, schur, spectral};

/// The number of doublings by which the elements of a system may grow in elimination without overflowing.
const HEADROOM: i64 = 12;

/// The results, unless StableHLO has an operation for them.
pub fn expand<'a>(function: Linalg, xs: &[Value<'a>]) -> Step<Option<Vec<Value<'a>>>> {
    let a = xs[0];
    let (batch, m, n) = matrix_shape(a)?;
    Ok(Some(match function {
        Linalg::Cholesky | Linalg::TriangularSolve { .. } => return Ok(None),
        Linalg::Lu => factor::lu(a)?.into(),
        Linalg::CompletePivots => complete_pivots(a)?.into(),
        Linalg::Det => {
            let [fraction, exponent] = split_det(a)?;
            vec![times_two_to(fraction, exponent)]
        }
        Linalg::LogDet => {
            let [fraction, exponent] = split_det(a)?;
            let logarithm = fraction.abs().log();
            let whole = exponent.convert(logarithm.dtype()) * LN_2;
            vec![fraction.sign(), logarithm + whole]
        }
        Linalg::Solve => {
            let [a, b] = scale_system(a, xs[1]);
            let [lu, _, rows] = factor::lu(a)?;
            vec![lu_solve([lu, rows, b], false)?]
        }
        Linalg::LuSolve { transpose } => vec![lu_solve([xs[1], xs[2], xs[3]], transpose)?],
        Linalg::Qr { full } => {
            let ([packed, taus], inner) = (householder(a)?, if full { m } else { m.min(n) });
            vec![orthogonal_factor(packed, taus, inner)?, triangle(packed, false)?.narrow(batch.len(), 0, inner)]
        }
        Linalg::Eigh { vectors } => spectral::eigh(a)?[..if vectors { 2 } else { 1 }].into(),
        Linalg::Svd { vectors, full } => spectral::svd(a, full)?[..if vectors { 3 } else { 1 }].into(),
        Linalg::Schur => each_matrix(xs, |xs| Ok(schur::schur(xs[0])?.into()))?,
        Linalg::Eig { vectors } => each_matrix(xs, |xs| general::eig(xs[0], vectors))?,
        Linalg::Sylvester { discrete } => {
            each_matrix(xs, |xs| Ok(vec![general::sylvester([xs[0], xs[1], xs[2]], discrete)?]))?
        }
    }))
}

/// Applies a function of single matrices to each member of a batch in turn.
fn each_matrix<'a>(xs: &[Value<'a>], f: impl FnOnce(&[Value<'a>]) -> Step<Vec<Value<'a>>>) -> Step<Vec<Value<'a>>> {
    let batch = matrix_shape(xs[0])?.0;
    if batch.is_empty() {
        return f(xs);
    }
    let listed = |x: &Value<'a>| x.reshape(&[&[batch.iter().product()], &x.shape()[batch.len()..]].concat());
    let results = xs[0].draft().scan(false, &[], &xs.iter().map(listed).collect::<Vec<_>>(), |_, xs| f(xs))?;
    Ok(results.into_iter().map(|x| x.reshape(&[&batch[..], &x.shape()[1..]].concat())).collect())
}

/// The determinant, as a number near 1 or 0 and the exponent of a power of two, so that no size is out of range.
fn split_det(a: Value<'_>) -> Step<[Value<'_>; 2]> {
    let (batch, dtype) = (matrix_shape(a)?.0, a.dtype());
    let (down, across) = (batch.len(), batch.len() + 1);
    // Each row is scaled so that its largest element has the same, high, exponent. Rows of equal size keep the
    // multipliers from underflowing, and a high exponent keeps the small elements of a row from it.
    let excess = largest_exponent(a, &[across]) - a.max_exponent() * 3 / 4;
    let [lu, pivots, _] = factor::lu(times_two_to(a, -excess))?;
    let swaps = pivots.ne(a.draft().iota(DType::I32, &pivots.shape(), down));
    let start = [parity(swaps, down, dtype), excess.reduce(Monoid::Add, &[down, across])];
    let diagonal = diagonal(lu)?.transpose(&[down].into_iter().chain(0..down).collect::<Vec<_>>());
    let product = a.draft().scan(false, &start, &[diagonal], |so_far, pivot| {
        let [pivot, own] = split_exponent(pivot[0], &[]);
        let [fraction, carried] = split_exponent(so_far[0] * pivot, &[]);
        Ok(vec![fraction, so_far[1] + (own + carried)])
    })?;
    Ok([product[0], product[1]])
}

/// Both sides of `a x = b`, scaled away from either end of the range, where elimination would overflow or lose digits.
fn scale_system<'a>(a: Value<'a>, b: Value<'a>) -> [Value<'a>; 2] {
    let (rank, top) = (a.rank(), a.max_exponent());
    let [left, right] = [a, b].map(|x| largest_exponent(x, &[rank - 2, rank - 1]));
    let up = left.lt(-top / 4).select(left.like(top / 4), 0);
    let shift = left.max(right).gt(top - HEADROOM).select(-HEADROOM, up);
    [times_two_to(a, shift), times_two_to(b, shift)]
}

fn lu_solve([lu, rows, b]: [Value; 3], transpose: bool) -> Step<Value> {
    let (draft, shape) = (rows.draft(), rows.checked()?.shape());
    let axes: Axes = (0..shape.len()).collect();
    let mut indices = (0..shape.len() - 1).map(|axis| draft.iota(DType::I32, &shape, axis)).collect::<Vec<_>>();
    indices.push(rows);
    let solve = |lower, b| {
        draft.apply(Primitive::Linalg(Linalg::TriangularSolve { lower, transpose, unit_diagonal: lower }), &[lu, b])
    };
    Ok(if transpose {
        let permuted = solve(true, solve(false, b));
        draft.apply(Primitive::Scatter { axes, combine: None }, &[vec![b, permuted], indices].concat())
    } else {
        solve(false, solve(true, draft.apply(Primitive::Gather { axes }, &[vec![b], indices].concat())))
    })
}

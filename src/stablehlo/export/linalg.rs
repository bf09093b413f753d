//! Factorisations and solves, in terms of loops and of StableHLO's triangular solve.

use super::spectral;
use crate::ir::{Axes, DType, Linalg, Monoid, Primitive, Unary, Var};
use crate::stablehlo::draft::{Draft, Step};

/// The results, unless StableHLO has an operation for them.
pub(super) fn expand(d: &Draft, function: Linalg, xs: &[Var]) -> Step<Option<Vec<Var>>> {
    let a = xs[0];
    let (batch, m, n) = d.matrix_shape(a)?;
    let last = [batch.len()];
    Ok(Some(match function {
        Linalg::Cholesky | Linalg::TriangularSolve { .. } => return Ok(None),
        Linalg::Lu => d.lu(a)?.into(),
        Linalg::CompletePivots => d.complete_pivots(a)?.into(),
        Linalg::Det | Linalg::LogDet => {
            let [lu, pivots, _] = d.lu(a)?;
            let swaps = d.ne(pivots, d.iota(DType::I32, &d.shape(pivots), last[0])?)?;
            let (diagonal, parity) = (d.diagonal(lu)?, d.parity(swaps, d.dtype(a))?);
            let product = |factors| d.mul(parity, d.reduce(Monoid::Mul, factors, &last)?);
            if function == Linalg::Det {
                vec![product(diagonal)?]
            } else {
                let logarithms = d.unary(Unary::Log, d.unary(Unary::Abs, diagonal)?)?;
                vec![product(d.unary(Unary::Sign, diagonal)?)?, d.reduce(Monoid::Add, logarithms, &last)?]
            }
        }
        Linalg::Solve => {
            let [lu, _, rows] = d.lu(a)?;
            vec![lu_solve(d, [lu, rows, xs[1]], false)?]
        }
        Linalg::LuSolve { transpose } => vec![lu_solve(d, [xs[1], xs[2], xs[3]], transpose)?],
        Linalg::Qr { full } => {
            let ([packed, taus], inner) = (d.householder(a)?, if full { m } else { m.min(n) });
            vec![d.orthogonal_factor(packed, taus, inner)?, d.narrow(d.triangle(packed, false)?, last[0], 0, inner)?]
        }
        Linalg::Eigh { vectors } => spectral::eigh(d, a)?[..if vectors { 2 } else { 1 }].into(),
        Linalg::Svd { vectors, full } => spectral::svd(d, a, full)?[..if vectors { 3 } else { 1 }].into(),
    }))
}

fn lu_solve(d: &Draft, [lu, rows, b]: [Var; 3], transpose: bool) -> Step {
    let shape = d.shape(rows);
    let axes: Axes = (0..shape.len()).collect();
    let mut indices = (0..shape.len() - 1).map(|axis| d.iota(DType::I32, &shape, axis)).collect::<Step<Vec<_>>>()?;
    indices.push(rows);
    let solve = |lower, b| {
        d.apply(Primitive::Linalg(Linalg::TriangularSolve { lower, transpose, unit_diagonal: lower }), &[lu, b])
    };
    if transpose {
        let permuted = solve(true, solve(false, b)?)?;
        d.apply(Primitive::Scatter { axes, combine: None }, &[vec![b, permuted], indices].concat())
    } else {
        solve(false, solve(true, d.apply(Primitive::Gather { axes }, &[vec![b], indices].concat())?)?)
    }
}

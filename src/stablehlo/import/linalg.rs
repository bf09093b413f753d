//! Factorisations and solves: StableHLO's own two, and the calls of LAPACK that JAX writes for a CPU.

use tracelift_ir::{DType, Linalg, Monoid, Primitive, Value};

use super::Rule;
use crate::formulas::arrays::conj;
use crate::formulas::factor::{matrix_shape, transpose_matrix};
use crate::formulas::reflections::{householder, orthogonal_factor};
use crate::formulas::scaling::epsilon;
use crate::formulas::step::Step;

/// How a triangular system is posed.
struct System {
    left_side: bool,
    lower: bool,
    unit_diagonal: bool,
    transpose: bool,
    conjugate: bool,
}

impl<'a> Rule<'_, 'a> {
    pub(super) fn cholesky(&self, lower: bool) -> Step<Value<'a>> {
        let [a] = self.exactly()?;
        let facing = |a| if lower { Ok(a) } else { transpose_matrix(a) };
        facing(facing(a)?.apply(Primitive::Linalg(Linalg::Cholesky)))
    }

    pub(super) fn triangular_solve(&self) -> Step<Value<'a>> {
        let (flag, mode) = (|key| self.attributes.flag(key), self.attributes.word("transpose_a")?);
        let (left_side, lower, unit_diagonal) = (flag("left_side"), flag("lower"), flag("unit_diagonal"));
        self.solve(System {
            left_side,
            lower,
            unit_diagonal,
            transpose: mode != "NO_TRANSPOSE",
            conjugate: mode == "ADJOINT",
        })
    }

    fn solve(&self, System { left_side, lower, unit_diagonal, transpose, conjugate }: System) -> Step<Value<'a>> {
        let [a, b] = self.exactly()?;
        // `x a = b` is `aᵀ xᵀ = bᵀ`.
        let facing = |x| if left_side { Ok(x) } else { transpose_matrix(x) };
        let solve = Linalg::TriangularSolve { lower, transpose: transpose == left_side, unit_diagonal };
        facing(self.draft.apply(Primitive::Linalg(solve), &[if conjugate { conj(a) } else { a }, facing(b)?]))
    }

    /// Whether an option of LAPACK's, which is the code of a letter, is this one.
    pub(super) fn has_letter(&self, key: &str, letter: u8) -> Step<bool> {
        self.attributes.integer(key).map(|code| code == usize::from(letter))
    }

    /// The results of a routine such as `getrf`, if it is one that we have. A failure shows as NaN in the factors.
    pub(super) fn lapack(&self, routine: &str) -> Step<Option<Vec<Value<'a>>>> {
        let is = |key, letter| self.has_letter(key, letter);
        if routine == "gtsv" {
            let [below, diagonal, above, b] = self.exactly()?;
            let (x, success) = (self.tridiagonal_solve([below, diagonal, above], b, false)?, matrix_shape(b)?.0);
            return Ok(Some(vec![below, diagonal, above, x, self.draft.zeros(DType::I32, &success)]));
        }
        let Some(&a) = self.operands.first() else { return Ok(None) };
        let (batch, _, width) = matrix_shape(a)?;
        let (factor, success) =
            (|linalg, a| self.draft.apply_many(Primitive::Linalg(linalg), &[a]), self.draft.zeros(DType::I32, &batch));
        // An output that LAPACK leaves undefined.
        let unused = |at: usize| {
            self.results
                .get(at)
                .ok_or("it has too few results".to_owned())
                .map(|ty| self.draft.zeros(ty.dtype, &ty.shape))
        };
        Ok(Some(match routine {
            "potrf" => {
                let factor = self.cholesky(is("uplo", b'L')?)?;
                let failed = factor.is_nan().reduce(Monoid::Or, &[batch.len(), batch.len() + 1]);
                vec![factor, failed.convert(DType::I32)]
            }
            "getrf" => {
                let lu = factor(Linalg::Lu, a)?;
                vec![lu[0], lu[1] + 1, success]
            }
            "trsm" => vec![self.solve(System {
                left_side: is("side", b'L')?,
                lower: is("uplo", b'L')?,
                unit_diagonal: is("diag", b'U')?,
                transpose: !is("trans_x", b'N')?,
                conjugate: is("trans_x", b'C')?,
            })?],
            "geqrf" => householder(a)?.into(),
            "orgqr" | "ungqr" => vec![orthogonal_factor(a, self.exactly::<2>()?[1], width)?],
            "syevd" | "heevd" => {
                let a = if is("uplo", b'L')? { a } else { conj(transpose_matrix(a)?) };
                let found = factor(Linalg::Eigh { vectors: is("mode", b'V')? }, a)?;
                vec![found.get(1).copied().map_or_else(|| unused(0), Ok)?, found[0], success]
            }
            "gesdd" | "gesvd" => {
                match factor(Linalg::Svd { vectors: !is("mode", b'N')?, full: is("mode", b'A')? }, a)?[..] {
                    [values, u, v] => vec![unused(0)?, values, u, v, success],
                    ref values => vec![unused(0)?, values[0], unused(2)?, unused(3)?, success],
                }
            }
            _ => return self.reduction(routine, a),
        }))
    }

    /// Elimination with partial pivoting, a row at a time. Element `i` of each of the three `bands` lies in row `i`.
    ///
    /// If it `perturbs`, as inverse iteration wants, a pivot that rounding cannot tell from 0 becomes one that it just
    /// can.
    pub(super) fn tridiagonal_solve(&self, bands: [Value<'a>; 3], b: Value<'a>, perturbs: bool) -> Step<Value<'a>> {
        let (batch, n, _) = matrix_shape(b)?;
        let (axis, dtype, column) = (batch.len(), b.dtype(), [&batch[..], &[n, 1]].concat());
        let [below, diagonal, above] = bands.map(|band| band.reshape(&column));
        let largest = below.abs().max(diagonal.abs()).max(above.abs()).swap_axes(0, axis).reduce(Monoid::Max, &[0]);
        let least = largest.eq(0).select(1, largest) * epsilon(largest);
        let usable =
            |pivot: Value<'a>| if perturbs { pivot.abs().lt(least).select(least.convert(dtype), pivot) } else { pivot };
        let (mut first, mut later) = (Vec::new(), Vec::new());
        for x in [below, diagonal, above, b] {
            let x = x.swap_axes(0, axis);
            first.push(x.take(0, 0).checked()?);
            let end = self.draft.zeros(dtype, &[&[1], &x.shape()[1..]].concat());
            later.push(self.draft.concatenate(&[x.narrow(0, 1, n - 1), end], 0));
        }
        let zeros_like = |x: Value| self.draft.zeros(dtype, &x.shape());
        let triangle = self.draft.scan(false, &first[1..], &later, |current, next| {
            let current = [current[0], current[1], zeros_like(current[0]), current[2]];
            let swaps = next[0].abs().gt(current[0].abs());
            let choose =
                |x: &[Value<'a>], y: &[Value<'a>]| (0..4).map(|at| swaps.select(x[at], y[at])).collect::<Vec<_>>();
            let (mut top, bottom) = (choose(next, &current), choose(&current, next));
            top[0] = usable(top[0]);
            let multiplier = bottom[0] / top[0];
            let reduced = (1..4).map(|at| bottom[at] - multiplier * top[at]);
            Ok(reduced.chain(top.iter().copied()).collect())
        })?;
        let x = self.draft.scan(true, &[zeros_like(first[3]); 2], &triangle[3..], |known, row| {
            let rest = row[1] * known[0] + row[2] * known[1];
            let x = (row[3] - rest) / row[0];
            Ok(vec![x, known[0], x])
        })?;
        Ok(x[2].swap_axes(0, axis))
    }
}

//! The calls of LAPACK for general eigenvalues, and those that reduce a matrix by reflections or apply them.

use tracelift_ir::{DType, Linalg, Monoid, Primitive, Scalar, Value};

use super::Rule;
use crate::formulas::arrays::{conj, parts};
use crate::formulas::eigenvalues::{band, eigenvalues, settled};
use crate::formulas::factor::{Grid, adjoint, hermitian, identity, matrix_shape, pivot, product};
use crate::formulas::reflections::{apply_reflections, hessenberg, pivoted_householder};
use crate::formulas::scaling::epsilon;
use crate::formulas::step::{Step, ensure};

impl<'a> Rule<'_, 'a> {
    /// As [`lapack`](Self::lapack), for a routine whose first operand is `a`.
    pub(super) fn reduction(&self, routine: &str, a: Value<'a>) -> Step<Option<Vec<Value<'a>>>> {
        let (batch, _, n) = matrix_shape(a)?;
        let (success, factor) =
            (self.draft.zeros(DType::I32, &batch), |linalg| self.draft.apply_many(Primitive::Linalg(linalg), &[a]));
        // For a real matrix, the real and imaginary parts of the eigenvalues are two results.
        let listed = |values: Value<'a>| if a.dtype().is_complex() { vec![values] } else { parts(values) };
        Ok(Some(match routine {
            "ormqr" | "unmqr" => {
                let ([_, taus, x], transpose) = (self.exactly()?, self.attributes.flag("transpose"));
                vec![match self.attributes.flag("left") {
                    true => apply_reflections(a, taus, x, transpose)?,
                    false => adjoint(apply_reflections(a, taus, adjoint(x)?, !transpose)?)?,
                }]
            }
            "geqp3" => {
                let is_free = self.exactly::<2>()?[1].uniform_value() == Some(Scalar::Int(0));
                ensure!(is_free, "columns that are kept from pivoting are not supported");
                let [packed, order, taus] = pivoted_householder(a)?;
                vec![packed, order + 1, taus]
            }
            "gehrd" => {
                let range = [self.attributes.integer("low")?, self.attributes.integer("high")?];
                ensure!(range == [1, n], "it must reduce the whole matrix");
                [&hessenberg(a)?[..], &[success]].concat()
            }
            "sytrd" | "hetrd" => [&tridiagonal(a, self.has_letter("uplo", b'L')?)?[..], &[success]].concat(),
            "gees" => {
                ensure!(self.has_letter("sort", b'N')?, "it cannot sort the eigenvalues");
                let form = factor(Linalg::Schur)?;
                let values = listed(eigenvalues(form[0])?.take(batch.len() + 1, 0));
                [form, values, vec![success; 2]].concat()
            }
            "geev" => {
                let [left, right] = ["compute_left", "compute_right"].map(|key| self.has_letter(key, b'V'));
                let (left, right) = (left?, right?);
                let found = factor(Linalg::Eig { vectors: left || right })?;
                let one = identity(self.draft, found[0].dtype(), &batch, n, n);
                let right = found.get(1).copied().unwrap_or(one);
                let left = if left { left_vectors(a, found[0], right)? } else { one };
                [listed(found[0]), vec![left, right, success]].concat()
            }
            _ => return Ok(None),
        }))
    }
}

/// The left eigenvectors of `a`, given its eigenvalues and right vectors.
///
/// They are the rows of the inverse of the right ones, but for a defective matrix there is no such inverse. They are also
/// right vectors of `aᴴ`, but those come in another order, and do not tell close eigenvalues apart. So each is taken from
/// the inverse, unless that leaves a much larger residual.
fn left_vectors<'a>(a: Value<'a>, values: Value<'a>, right: Value<'a>) -> Step<Value<'a>> {
    let (draft, (batch, _, n), Grid { down, across, rows, columns, .. }) = (a.draft(), matrix_shape(a)?, Grid::of(a)?);
    let (mirror, one) = (adjoint(a)?, identity(draft, right.dtype(), &batch, n, n));
    let inverse = draft.apply(Primitive::Linalg(Linalg::Solve), &[right, one]);
    let found = draft.apply_many(Primitive::Linalg(Linalg::Eig { vectors: true }), &[mirror])?;
    let [wanted, offered] = [conj(values), found[0]].map(|values| values.reshape(&[&batch[..], &[1, n]].concat()));

    // Each value takes the nearest one's vector. The copies of a repeated value take those that tie in turn.
    let as_column = |row: Value<'a>| row.swap_axes(down, across);
    let copy_number = |row: Value<'a>| {
        (as_column(row).eq(row) & rows.lt(columns)).convert(DType::I32).reduce_keeping(Monoid::Add, &[down])
    };
    let distances = (as_column(offered) - wanted).abs();
    let is_nearest = distances.eq(distances.reduce_keeping(Monoid::Min, &[down]));
    let is_in_turn = as_column(copy_number(offered)).eq(copy_number(wanted));
    let choice = pivot(is_in_turn.convert(distances.dtype()), is_nearest, rows, &[down]);
    let matched = product(found[1], rows.eq(choice).convert(right.dtype()));

    let keeps_signs = !a.dtype().is_complex();
    let (inverted, matched) = (settled(adjoint(inverse)?, keeps_signs)?, settled(matched, keeps_signs)?);
    let error = |u| (product(mirror.convert(right.dtype()), u) - u * wanted).abs().reduce_keeping(Monoid::Add, &[down]);
    let rounding = a.abs().reduce_keeping(Monoid::Max, &[down, across]) * epsilon(distances);
    Ok(error(inverted).le((error(matched) + rounding) * 8).select(inverted, matched))
}

/// `sytrd`: the matrix with the result in one triangle, the two real bands, and the reflections' factors.
fn tridiagonal(a: Value<'_>, lower: bool) -> Step<[Value<'_>; 4]> {
    let Grid { shape, down, across, rows, columns } = Grid::of(a)?;
    if !lower {
        // The upper triangle is reduced from its last column, which is the mirror image of the same steps.
        let mirrored = |x: Value<'_>| Primitive::Flip((down..x.rank()).collect());
        return Ok(tridiagonal(a.apply(mirrored(a)), true)?.map(|x| x.apply(mirrored(x))));
    }
    let [packed, taus] = hessenberg(hermitian(a)?)?;
    let real = parts(packed)[0];
    let packed = rows.eq(columns).select(real.convert(a.dtype()), rows.gt(columns).select(packed, a));
    let beside = band(real, -1)?.take(across, 0).narrow(down, shape[down].min(1), shape[down].saturating_sub(1));
    Ok([packed, band(real, 0)?.take(across, 0), beside, taus])
}

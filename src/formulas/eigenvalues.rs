//! Reading eigenvalues from Schur's form, and LAPACK's scaling of eigenvectors.

use tracelift_ir::{Monoid, Value};

use super::arrays::conj;
use super::factor::{Grid, line, pivot, squared_norms};
use super::scaling::{epsilon, normalise};
use super::step::Step;

/// For each row, its element that lies `offset` columns right of the diagonal, or 0, as a column.
pub fn band(a: Value<'_>, offset: i64) -> Step<Value<'_>> {
    let Grid { across, rows, columns, .. } = Grid::of(a)?;
    Ok(line(a, across, columns, rows + offset))
}

/// The complex eigenvalues of a Schur form, as a column. Of a conjugate pair, the one above the axis comes first.
pub fn eigenvalues(t: Value<'_>) -> Step<Value<'_>> {
    if t.dtype().is_complex() {
        return band(t, 0);
    }
    let (roots, down) = (t.abs().sqrt(), Grid::of(t)?.down);
    let heights = roots * roots.swap_axes(down, down + 1);
    Ok(band(t, 0)?.complex(band(heights, 1)? - band(heights, -1)?))
}

/// Complex columns, each scaled to the length 1 and so that its largest element is real.
///
/// That element is positive, unless the column is real and `keeps_signs`.
pub fn settled(v: Value<'_>, keeps_signs: bool) -> Step<Value<'_>> {
    let Grid { down, rows, .. } = Grid::of(v)?;
    let v = normalise(v, &[down]).0;
    let (v, place) = (v * squared_norms(v, down).rsqrt().convert(v.dtype()), pivot(v.abs(), rows.ge(0), rows, &[down]));
    let is_real = v.imag().abs().reduce_keeping(Monoid::Max, &[down]).lt(epsilon(v).sqrt());
    let phase = conj(line(v, down, rows, place).sign());
    let turned = v * if keeps_signs { (is_real & phase.real().lt(0)).select(-phase, phase) } else { phase };
    Ok(rows.eq(place).select(turned.real().convert(v.dtype()), turned))
}

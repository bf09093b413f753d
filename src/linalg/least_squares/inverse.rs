//! The pseudo-inverse in factors, from the SVD of a matrix whose units are scaled away.

use super::weights::weighted_inverse;
use crate::arguments::Keep;
use crate::linalg::scaling::{Limits, divided, extent, power_below};
use crate::ops::linalg::svd;
use crate::tracing::Array;

/// The pseudo-inverse of `a = diag(rows) u s vᴴ diag(columns)`, which is `columns⁻¹ right s⁺ left rows⁻¹`.
///
/// `left` and `right` are inverses of `u` and `vᴴ`. Where the rank falls short there are many, and these are the ones
/// that make the residual and the solution least in the units of `a`, and not in the scaled ones.
pub(super) struct PseudoInverse {
    /// The units of the rows, as a column. A row of zeros has an infinite one.
    rows: Array,
    /// The same for the columns, also as a column.
    columns: Array,
    /// Each inverse is kept as one or two factors, in the order in which they act.
    left: Vec<Array>,
    /// The diagonal of `s⁺`, as a column.
    reciprocals: Array,
    right: Vec<Array>,
}

impl PseudoInverse {
    /// For a matrix that is not empty.
    pub fn new(a: &Array, rcond: Option<&Array>) -> PseudoInverse {
        let Some(rcond) = rcond else { return PseudoInverse::in_any_units(a) };
        let unit = power_below(&extent(a).max(Keep([-2, -1])));
        let (u, s, vh) = svd(&divided(a, &unit));
        let reciprocals = reciprocals_above(&s, &(s.slice_axis(0..1, -1) * rcond)).expand_dims(-1);
        PseudoInverse {
            rows: unit.ones_like(),
            columns: unit,
            left: vec![u.adjoint()],
            reciprocals,
            right: vec![vh.adjoint()],
        }
    }

    fn in_any_units(a: &Array) -> PseudoInverse {
        let [m, n] = a.matrix_size();
        let columns = units(a, -2);
        let a = divided(a, &columns);
        // The rows of a tall matrix weigh its equations against each other. Those of a wide one are mere units.
        let rows = if m < n { units(&a, -1) } else { columns.slice_axis(0..1, -1).ones_like() };
        let a = divided(&a, &rows);
        let (u, s, vh) = svd(&a);

        let rounding = s.slice_axis(0..1, -1) * Limits::of(a.dtype()).epsilon;
        let cutoff = roundings(m.min(n)) * &rounding;
        let (reciprocals, columns) = (reciprocals_above(&s, &cutoff), columns.mt());
        // The cutoff allows for the worst. What is really left of a column is mostly far less, so that a small column
        // can still be seen to take part in a dependence of large ones.
        let kept = u.matmul(&(reciprocals.not_equal(0).select(&s, 0).expand_dims(-1) * &vh));
        let left_over = (a - kept).abs().square().sum(if m < n { -1 } else { -2 }).max(Keep(-1)).sqrt();
        let noise = (&reciprocals * left_over.clip(rounding, cutoff)).expand_dims(-2);
        let left =
            if m < n { weighted_inverse(&u, &noise, &rows).into_iter().rev().collect() } else { vec![u.adjoint()] };
        let right = weighted_inverse(&vh.adjoint(), &noise, &columns).map(|factor| factor.adjoint()).into();
        PseudoInverse { rows, columns, left, reciprocals: reciprocals.expand_dims(-1), right }
    }

    pub fn matrix(&self) -> Array {
        let scaled = applied(&self.right, &self.reciprocals * applied(&self.left[1..], self.left[0].clone()));
        divided(&divided(&scaled, &self.rows.mt()), &self.columns)
    }

    /// The product with `b`, a factor at a time. Only that leaves a small residual when `a` is ill-conditioned.
    pub fn times(&self, b: &Array) -> Array {
        let unit = power_below(&extent(b).max(Keep(-2)));
        let coordinates = applied(&self.left, divided(&divided(b, &unit), &self.rows));
        let scaled = applied(&self.right, &self.reciprocals * coordinates);
        // The quotient of the two units may be out of range though the solution is not, so it is applied in halves.
        let (over, under) = (power_below(&unit.sqrt()), power_below(&self.columns.sqrt()));
        divided(&divided(&scaled, &(&under / &over)), &((&self.columns / under) / (unit / over)))
    }
}

fn applied(factors: &[Array], x: Array) -> Array {
    factors.iter().fold(x, |x, factor| factor.matmul(&x))
}

/// The number of roundings of the largest singular value that the SVD may leave in place of a zero, for `k` values.
///
/// Most errors cancel, and grow like `√k`. Those of a constant matrix do not, and were measured at up to `k / 7`. The
/// longer side does not count, since the sums along it are pairwise.
fn roundings(k: usize) -> f64 {
    4.0 * (k as f64).sqrt() + k as f64 / 4.0
}

/// A power of two near the root mean square along an axis, which is kept. For zeros it is infinite, so that dividing
/// by it gives an exact 0 for a variable that takes no part.
fn units(a: &Array, axis: i32) -> Array {
    let largest = extent(a).max(Keep(axis));
    let coarse = power_below(&largest);
    let root_mean_square = extent(&divided(a, &coarse)).square().mean(Keep(axis)).sqrt() * coarse;
    largest.equal(0).select(f64::INFINITY, power_below(&root_mean_square))
}

/// `1 / s`, or 0 up to the cutoff. NaN stays.
fn reciprocals_above(s: &Array, cutoff: &Array) -> Array {
    s.less_equal(cutoff).select(0.0, s.reciprocal())
}

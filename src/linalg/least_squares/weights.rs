//! Bringing the units back into a pseudo-inverse, after they were scaled away to find the rank.

use tracelift_ir::DType::Bool;

use crate::arguments::Keep;
use crate::host::array;
use crate::linalg::scaling::{Limits, extent};
use crate::ops::eye;
use crate::ops::linalg::{Triangle, lu, qr, solve, solve_triangular, solve_unit_triangular};
use crate::tracing::Array;
use crate::transforms::{cond, while_loop};
use crate::tree::Tree;

/// A coefficient above this share of the largest in its row is never taken for noise.
const MOST_NOISE: f64 = 0.125;

/// Units within this factor of each other leave the normal equations of an orthonormal basis well-conditioned.
const EVEN_UNITS: f64 = 4.0;

type Factors = [Array; 2];

/// The left inverse `(w basis)⁺ w` of some orthonormal columns, where the diagonal `w` holds the `units` of their rows.
///
/// The row `noise` bounds the error of each column. It is 0 for those that are dropped, which come last.
///
/// The inverse is the product of two factors, of which the first is unitary. The rows of the second differ in size as
/// the units do. Their product mixes those rows, and a vector that is multiplied by it would lose as many digits.
pub(super) fn weighted_inverse(basis: &Array, noise: &Array, units: &Array) -> Factors {
    let is_kept = noise.not_equal(0);
    let weighted = || {
        let basis = is_kept.select(basis, 0);
        let units = units.isfinite().select(units, Limits::of(units.dtype()).least);
        let weights = &units / largest_linked(&units, &links(&basis, noise));
        graded_inverse(&basis, &is_kept, &weights.maximum(Limits::of(units.dtype()).least))
    };
    let [rows, columns] = basis.matrix_size();
    let is_whole = is_kept.all(Keep(-1));
    if rows == columns {
        // A square basis has only one inverse.
        return shortcut(&is_whole, || basis.adjoint(), weighted);
    }
    let weights = units / units.max(Keep(-2));
    let is_even = is_whole & weights.greater_equal(EVEN_UNITS.recip()).all(Keep(-2));
    let by_normal_equations = || {
        let weights = is_even.select(&weights, 1);
        let scaled = basis * &weights;
        solve(&scaled.adjoint().matmul(&scaled), &(&scaled * weights).adjoint())
    };
    shortcut(&is_even, by_normal_equations, weighted)
}

/// `quick` for the matrices to which it `applies`, and `general` for the others, which runs only if there are any.
fn shortcut(applies: &Array, quick: impl Fn() -> Array, general: impl Fn() -> Factors) -> Factors {
    let (always, quick) = (applies.all(..), quick());
    let k = quick.matrix_size()[0];
    let quick = [eye(k, quick.dtype()).broadcast_to(quick.slice_axis(0..k, -1).shape()), quick];
    let mixed = || quick.zip_map(&general(), |quick, general| applies.select(quick, general));
    if !always.is_tracer() {
        // Tracing the branches would take an eager call far longer than the rest of its work.
        return if always.item::<bool>() { quick } else { mixed() };
    }
    cond(&always, || quick.clone(), mixed)
}

/// Each row of a basis is a combination of a few independent ones. This says which of those take part, beyond noise.
///
/// Rows that no chain of such links joins are separate problems, so their weights relative to each other do not matter.
/// They must not be used, either. In a fit with the columns `[1, t, t]`, rounding leaves a trace of the first in the
/// dependence of the other two, and a unit that is a billion times smaller would magnify that trace as much.
fn links(basis: &Array, noise: &Array) -> Array {
    let (k, is_kept) = (basis.matrix_size()[1], noise.not_equal(0));
    let (_, l, u) = lu(basis);
    // The independent rows are those of the pivots: the top of `l`, times `u`. This inverts their transpose.
    let u = u + is_kept.select(0, eye(k, basis.dtype()));
    let halfway = solve_triangular(&u.mt(), &eye(k, basis.dtype()), Triangle::Lower);
    let l = is_kept.mt().select(l.slice_axis(0..k, -2), 0);
    let inverse = solve_unit_triangular(&l.mt(), &halfway, Triangle::Upper);

    let coefficients = extent(&basis.matmul(&inverse.mt()));
    let largest = coefficients.max(Keep(-1));
    let errors = (extent(&inverse) * noise).sum(-1).expand_dims(-2) * (1 + &largest);
    coefficients.greater(errors.minimum(MOST_NOISE * largest))
}

/// For each row, the largest of `units` among the rows that are joined to it by a chain of `links`.
fn largest_linked(units: &Array, links: &Array) -> Array {
    let spread = |(largest, _): &(Array, Array)| {
        let at_pivots = links.select(largest, 0).max(Keep(-2));
        let next = links.select(at_pivots, 0).max(Keep(-1)).maximum(largest);
        let grew = next.greater(largest).any(..);
        (next, grew)
    };
    while_loop(|(_, grew)| grew.clone(), spread, &(units.clone(), array(true))).0
}

/// `(w basis)⁺ w` by a QR factorisation that keeps the light rows accurate beside the heavy ones.
///
/// That needs the heavy rows first, and pivots among the columns. In place of those pivots, the basis is turned so that
/// it is lower triangular.
fn graded_inverse(basis: &Array, is_kept: &Array, weights: &Array) -> Factors {
    let order = weights.argsort_descending(-2);
    let sorted = |x: &Array, order: &Array| x.gather_along(x.ndim() - 2, &order.broadcast_to(x.shape()));
    let (weights, (turn, triangle)) = (sorted(weights, &order), qr(&sorted(basis, &order).adjoint()));
    let (q, r) = qr(&(&weights * triangle.adjoint()));
    let r = (eye(basis.matrix_size()[1], Bool) & !is_kept).select(1, r);
    let inverse = solve_triangular(&r, &(is_kept.select(q, 0) * weights).adjoint(), Triangle::Upper);
    [turn, sorted(&inverse.mt(), &order.argsort(-2)).mt()]
}

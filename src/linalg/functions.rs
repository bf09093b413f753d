//! The square root and the logarithm of a matrix, by way of its triangular form.

use tracelift_ir::DType::{Bool, F64};

use super::scaling::{Limits, divided, extent, power_below, times_two_to};
use super::schur::{Triangular, in_given_basis};
use crate::arguments::Keep;
use crate::host::array;
use crate::ops::linalg::triangular::{Halves, sylvester, with_slopes_of};
use crate::ops::linalg::{Promoted, inv, solve};
use crate::ops::{arange, complex, concatenate, eye};
use crate::tracing::{Array, fused};
use crate::transforms::{while_loop, with_jvp};

/// An eigenvalue within this many roundings of the largest element, for each row, may be a zero.
const ROUNDINGS: f64 = 4.0;
/// A root that such roundings change by this share of its largest element is made of them.
const DOUBT: f64 = 1.0 / 64.0;
/// Roots are taken until a matrix is this near the identity. The quadrature and its slope are then exact to rounding.
const NEAR: f64 = 0.25;
/// The positive nodes of Gauss and Legendre's rule of 8 points on -1 to 1, and their weights.
const NODES: [f64; 4] =
    [0.183_434_642_495_649_8, 0.525_532_409_916_329, 0.796_666_477_413_626_7, 0.960_289_856_497_536_3];
const WEIGHTS: [f64; 4] =
    [0.362_683_783_378_362, 0.313_706_645_877_887_27, 0.222_381_034_453_374_48, 0.101_228_536_290_376_26];

/// The principal square root of each matrix: the one whose eigenvalues have no negative real part.
///
/// The result has the type of `a`. So a real matrix with a negative eigenvalue gives NaN, as `sqrt` does: cast it to a
/// complex type first. One that is negative only by rounding, as in a singular covariance, counts as 0. A matrix that
/// rounding cannot tell from one with no root, such as `[[0, 1], [0, 0]]` in any basis, gives NaN.
///
/// The derivatives hold where eigenvalues repeat, and for defective matrices.
///
/// ```
/// # use tracelift::prelude::*;
/// let root = linalg::sqrtm(&array([[4.0, 4.0], [0.0, 4.0]]));
/// assert_eq!(root.to_vec::<f64>(), [2.0, 1.0, 0.0, 2.0]);
/// ```
#[track_caller]
pub fn sqrtm(a: &Array) -> Array {
    apply("sqrtm", a, |(), [a]| {
        // An even power of two keeps the eigenvalues in range, and has an exact root.
        let largest = extent(a).max(Keep([-2, -1]));
        let half = (largest.equal(0).select(1, &largest).log2() * 0.5).trunc();
        let a = &times_two_to(a, &(-2 * &half));
        let form = Triangular::of(a);
        let floor = extent(&form.t).max(Keep([-2, -1])) * rounding(a);
        let root = root(&above_the_noise(&form, &floor));
        let is_valid = is_determined(a, &form, &root) & !leaves_the_reals(a, &form, &-floor);
        [times_two_to(&in_given_basis([&form; 2], &root, a), &half) * is_valid.select(1.0, f64::NAN)]
    })
}

/// The principal logarithm of each matrix: the one whose eigenvalues have imaginary parts from -π to π.
///
/// The result has the type of `a`. So a real matrix with a negative eigenvalue gives NaN, as `log` does: cast it to a
/// complex type first. A matrix that rounding cannot tell from one with no logarithm, such as a singular one,
/// gives NaN too.
///
/// The derivatives hold where eigenvalues repeat, and for defective matrices.
///
/// ```
/// # use tracelift::prelude::*;
/// let turn = array([[0.0, -3.0], [3.0, 0.0]]);
/// assert!(linalg::logm(&linalg::expm(&turn)).allclose(&turn, Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn logm(a: &Array) -> Array {
    apply("logm", a, |(), [a]| {
        let (form, n) = (Triangular::of(a), a.matrix_size()[0]);
        let is_regular = (form.values().not_equal(0) & form.values().isfinite()).all(Keep(-1));
        let is_valid = is_regular & !leaves_the_reals(a, &form, &array(0.0)) & !is_singular(a);
        let is_valid = is_valid & is_determined(a, &form, &root_by_halves(&form.t.stop_gradient()));
        let log = triangular_log(&is_valid.select(&form.t, eye(n, form.t.dtype())));
        [in_given_basis([&form; 2], &log, a) * is_valid.select(1.0, f64::NAN)]
    })
}

#[track_caller]
fn apply(op: &str, a: &Array, f: fn(&(), [&Array; 1]) -> [Array; 1]) -> Array {
    let promoted = Promoted::square(op, a);
    let [result] = if a.size() == 0 { [promoted.matrices.clone()] } else { fused(&(), [&promoted.matrices], f) };
    promoted.restore(result)
}

/// The share of the largest element by which rounding may move an eigenvalue that is well-conditioned.
fn rounding(a: &Array) -> f64 {
    ROUNDINGS * a.matrix_size()[0] as f64 * Limits::of(a.dtype()).epsilon
}

/// Whether the `root` of `form.t` stays about the same when each element of `a` moves by a few roundings.
///
/// Rounding splits a defective eigenvalue at 0 or on the negative axis into distinct ones, far more than a rounding
/// apart. They have roots, which are huge, and which the next rounding would change wholly.
fn is_determined(a: &Array, form: &Triangular, root: &Array) -> Array {
    let (n, root, largest) = (a.matrix_size()[0], root.stop_gradient(), |x: &Array| extent(x).max(Keep([-2, -1])));
    let (size, epsilon) = (power_below(&largest(&root)), Limits::of(a.dtype()).epsilon);
    // The angles follow no pattern, so that no structure of the matrix cancels the errors.
    let angles = (arange(n * n, F64) + 1).square().reshape([n, n]);
    let errors = extent(a) * (ROUNDINGS * epsilon * complex(angles.cos(), angles.sin())).astype(root.dtype());
    let [a, t] = [a, &form.t].map(Array::stop_gradient);
    // This holds the errors of Schur's form too.
    let errors = divided(&divided(&(form.z.adjoint().matmul(&(&a + errors)).matmul(&form.z) - t), &size), &size);
    // A zero that is not defective moves the root by the square root of a rounding, although its slope is infinite. And
    // copies of a negative eigenvalue that is not defective may take either root. The shifts keep both from counting.
    let (root, scale) = (divided(&root, &size), largest(&divided(&divided(&form.t, &size), &size)).sqrt());
    let near_zero = &scale * rounding(&a).sqrt();
    let shifts = extent(&root).less(ROUNDINGS * &near_zero).select(&near_zero, extent(&root) * epsilon.powf(2.0 / 3.0));
    let shifted = root + eye(n, Bool).select(shifts, 0);
    largest(&sylvester(&shifted, &shifted, &errors)).less(DOUBT)
}

/// Whether a few roundings of each element can change the determinant wholly.
fn is_singular(a: &Array) -> Array {
    let a = divided(&a.stop_gradient(), &power_below(&extent(a).max(Keep(-1))));
    // The roundings are independent, so their effects add in squares.
    let condition = a.equal(0).select(0, extent(&(inv(&a).mt() * &a))).square().sum(Keep([-2, -1])).sqrt();
    !(condition * Limits::of(a.dtype()).epsilon).less(0.5 / ROUNDINGS)
}

/// Whether `a` is real, and has a real eigenvalue below `floor`.
fn leaves_the_reals(a: &Array, form: &Triangular, floor: &Array) -> Array {
    let values = form.values();
    (values.imag().equal(0) & values.real().less(floor)).any(Keep(-1)) & !a.dtype().is_complex()
}

/// `t`, with each eigenvalue that may be a zero made positive, and as large as the rounding errors that join it to
/// others.
///
/// The root divides those errors by the roots of the eigenvalues. Where 0 repeats, both are noise, and their quotient
/// could be of any size. Nothing up to `floor` can be told from 0. A triangle that has no such noise is not changed.
fn above_the_noise(form: &Triangular, floor: &Array) -> Array {
    let (values, sizes) = (form.values(), extent(&form.t).triu(1));
    let (is_small, epsilon) = (extent(&values).less_equal(floor), Limits::of(values.dtype()).epsilon);
    let noise = sizes.less_equal(floor).select(&sizes, 0);
    let noise = &noise + noise.mt();
    let least = is_small.mt().select(&noise, &noise * epsilon).max(Keep(-2));
    let is_raised = is_small & least.greater(0) & values.real().less(&least);
    let raised = extent(&values).maximum(least) - &values;
    &form.t + (is_raised & eye(values.matrix_size()[1], Bool)).select(raised, 0)
}

/// The root `u` of the `t` of a [`Triangular`]. Its derivative solves `u du + du u = dt`.
fn root(t: &Array) -> Array {
    with_jvp("sqrtm", &[t], |operands| root_by_halves(operands[0]), |_, u, _, dt| sylvester(u, u, dt))
}

fn root_by_halves(t: &Array) -> Array {
    if t.matrix_size()[0] == 1 {
        return above_the_cut(t).sqrt();
    }
    let halves = Halves::of(t);
    let [first, coupling, zero, second] = halves.split(t);
    let [first, second] = Halves::both([[&first, &second]], |[t]| root_by_halves(&t));
    halves.join([&first, &sylvester(&first, &second, &coupling), &zero, &second])
}

/// `z` with +0 in place of an imaginary part of -0, so that equal negative eigenvalues have equal roots and logarithms.
fn above_the_cut(z: &Array) -> Array {
    z.imag().equal(0).select(z.real(), z)
}

/// The logarithm of the `t` of a [`Triangular`] with no 0 on its diagonal: `2^s` times that of its `2^s`-th root.
fn triangular_log(t: &Array) -> Array {
    let (n, most) = (t.matrix_size()[0], Limits::of(t.dtype()).most.log2());
    let one = eye(n, t.dtype());
    let is_far = |r: &Array| (r.stop_gradient() - &one).abs().sum(Keep(-2)).max(Keep(-1)).greater(NEAR);
    let step = |(r, count): &(Array, Array)| {
        let goes_on = is_far(r) & count.less(most);
        (goes_on.select(root(r), r), count + goes_on.astype(count.dtype()))
    };
    // A factor changes only the diagonal of the logarithm, and one that centres the eigenvalues on 1 saves roots.
    let values = t.diagonal(0, -2, -1).expand_dims(-2);
    let exponents = extent(&values).log2();
    let centre = ((exponents.max(Keep(-1)) + exponents.min(Keep(-1))) * 0.5).round();
    let start = (times_two_to(t, &-&centre), centre.zeros_like());
    let (r, count) = while_loop(|(r, count)| (is_far(r) & count.less(most)).any(..), step, &start);

    // `log(1 + x)` is the integral of `(1 + s x)⁻¹ x` over `s` from 0 to 1.
    let along_new_axis = |x: Array| x.astype(count.dtype()).reshape([8, 1, 1]);
    let nodes = along_new_axis(concatenate([1 - array(NODES), 1 + array(NODES)], 0) / 2);
    let x = (&r - &one).expand_dims(-3);
    let integral = (solve(&(&one + nodes * &x), &x) * along_new_axis(array(WEIGHTS).tile(2) / 2)).sum(-3);
    let log = times_two_to(&integral, &count) * is_far(&r).select(f64::NAN, 1.0);
    // The roots have rounded away the diagonal's distance from 1. The other elements hardly depend on that.
    with_slopes_of(&eye(n, Bool).select(above_the_cut(&values).log(), &log), &log)
}

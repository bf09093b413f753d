//! The factorisations that `jit` leaves to the library agree with it to rounding.

use tracelift::linalg::Triangle::{Lower, Upper};
use tracelift::linalg::*;
use tracelift::prelude::*;

use super::both;
use crate::support::noise;

#[track_caller]
fn assert_agrees<Y: Tree>(f: impl Fn(&Array) -> Y + Send + Sync, a: &Array) {
    let [found, expected] = both(f, a);
    let tolerance = if a.dtype().real() == F32 { 2e-4 } else { 1e-11 };
    for (n, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let [x, y] = [found, expected].map(|x| x.astype(C128).to_vec::<Complex<f64>>());
        let size = y.iter().map(|y| y.norm()).fold(1.0, f64::max);
        let agrees = x.iter().zip(&y).all(|(x, y)| (x - y).norm() <= tolerance * size || x.is_nan() && y.is_nan());
        assert!(agrees, "output {n} for {:?} of {} is {found}, and not {expected}", a.shape(), a.dtype());
    }
}

fn matrices(shape: &[usize], dtype: DType) -> Array {
    let [re, im] = [1, 2].map(|seed| noise(shape, seed));
    if dtype.is_complex() { complex(re, im) } else { re }.astype(dtype)
}

#[test]
fn solves_and_determinants() {
    for (shape, dtype) in
        [(&[7, 7][..], F32), (&[2, 3, 19, 19], F64), (&[3, 3], C128), (&[0, 9, 9], F64), (&[0, 0], F64)]
    {
        let n = shape[shape.len() - 1];
        let f = |a: &Array| {
            let (b, dominant) = (a.sin(), a + 4.0 * eye(n, dtype));
            let triangles = [Lower, Upper].map(|triangle| solve_triangular(&dominant, &b, triangle));
            let unit = solve_unit_triangular(&(0.1 * a), &b, Upper);
            let factor = cholesky(&(a.matmul(&a.mt().conj()) + eye(n, dtype)));
            (solve(&dominant, &b), triangles, unit, cho_solve(&factor, &b), factor, lu_factor(a), slogdet(a), det(a))
        };
        assert_agrees(f, &matrices(shape, dtype));
    }
}

#[test]
fn a_matrix_that_is_not_positive_definite_has_a_factor_of_nan() {
    let a = stack([eye(8, F64), eye(8, F64).update(s![5, 5]).set(-1.0), eye(8, F64).update(s![0, 7]).set(f64::NAN)], 0);
    assert_agrees(cholesky, &a);
    assert_agrees(|a: &Array| cholesky(a).imag(), &a.astype(C128));
}

/// The signs of eigenvectors and singular vectors are arbitrary, so their sizes and what they rebuild are compared.
#[test]
fn orthogonal_factors() {
    for (shape, dtype) in [(&[12, 7][..], F32), (&[2, 8, 11], F64), (&[5, 5], C128)] {
        let f = |a: &Array| {
            let ((u, s, vh), (w, v)) = (svd(a), eigh(&a.matmul(&a.mt().conj())));
            let rebuilt = [(&u * s.expand_dims(-2)).matmul(&vh), (&v * w.expand_dims(-2)).matmul(&v.mt().conj())];
            (qr(a), u.abs(), s, w, rebuilt, pinv(a))
        };
        assert_agrees(f, &matrices(shape, dtype));
    }
}

#[test]
fn general_eigenvalues_and_derivatives() {
    let a = matrices(&[8, 8], F64);
    assert_agrees(
        |a: &Array| (eigvals(a).real().sort(0), solve_continuous_lyapunov(&(a - 4.0 * eye(8, F64)), &a.t())),
        &a,
    );
    let likelihood = |a: &Array| {
        let covariance = a.matmul(&a.t()) + eye(8, F64);
        slogdet(&covariance).1 + cho_solve(&cholesky(&covariance), a).sum(..) + eigvalsh(&covariance).max(..)
    };
    assert_agrees(grad(likelihood), &a);
}

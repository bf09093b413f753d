//! QR, the SVD, the eigendecomposition and LU.

use tracelift::prelude::*;

use super::matrices::{Batch, Maker};
use super::{Route, TYPES, Verdict, adjoint, epsilon, norm, seeds, wide};
use crate::effort;

/// Sizes on both sides of each threshold, given with the one that it is for.
fn sizes() -> Vec<[usize; 2]> {
    let quick = vec![
        // Unrolling.
        [3, 3],
        [2, 4],
        [6, 6],
        [7, 12],
        // A QR factorisation ahead of the SVD.
        [9, 17],
        // The largest matrices in lanes.
        [40, 40],
        [128, 12],
        // The panels of LU, a block of reflections, and the SVD's divide and conquer.
        [47, 47],
        [52, 49],
        // Threads share the reduction to a band.
        [230, 190],
        // Pairwise sums, and the leaves of a tall matrix.
        [300, 10],
        [2500, 5],
    ];
    let squares = [1, 2, 4, 5, 7, 8, 9, 16, 17, 32, 33, 44, 45, 48, 64, 65, 95, 96, 97, 127, 128, 129, 257, 513];
    let oblongs = [
        [1, 4],
        [6, 1],
        [5, 3],
        [1, 9],
        [9, 1],
        [11, 6],
        [1400, 60],
        [88, 48],
        [89, 48],
        [50, 200],
        [256, 9],
        [257, 9],
        [700, 130],
        [5, 3000],
    ];
    effort(quick.clone(), [quick, squares.map(|n| [n, n]).into(), oblongs.into()].concat())
}

/// The `n ε` of a ratio. LAPACK's `n` is the longer side, which for a very tall matrix would allow any error.
pub fn rounding(batch: &Batch) -> f64 {
    let (m, n) = (batch.matrices.shape()[1] as f64, batch.matrices.shape()[2] as f64);
    m.max(n).min(m.min(n) + m.max(n).sqrt()) * epsilon(batch.matrices.dtype())
}

/// The ratio of a product that should be the matrices, without their scale.
pub fn residual(batch: &Batch, product: &Array) -> Array {
    norm(&(product - batch.unscaled(&batch.matrices))) / batch.norms() / rounding(batch)
}

/// The ratio of columns that should be orthonormal.
pub fn obliqueness(batch: &Batch, q: &Array) -> Array {
    norm(&(adjoint(&wide(q)).matmul(&wide(q)) - eye(q.shape()[2], F64))) / rounding(batch)
}

/// The ratio of values that should be the same, and in the same order.
pub fn difference(batch: &Batch, x: &Array, y: &Array) -> Array {
    let [x, y] = [x, y].map(|values| batch.unscaled(&values.expand_dims(1)));
    norm(&(x - y)) / batch.norms() / rounding(batch)
}

pub fn judge(verdict: &mut Verdict, batch: &Batch, checks: &[&str], ratios: impl Fn() -> Vec<Array> + Send + Sync) {
    for (check, ratios) in checks.iter().zip(jit(ratios)()) {
        verdict.judge(&batch.describe(check), &batch.names, &ratios);
    }
}

fn check_qr(verdict: &mut Verdict, route: Route, batch: &Batch) {
    let found = route.run(|a| <[Array; 2]>::from(linalg::qr(&a[0])).into(), &[&batch.matrices]);
    let (q, r) = (&found[0], &found[1]);
    judge(verdict, batch, &["q r", "qᴴ q"], || {
        vec![residual(batch, &wide(q).matmul(&batch.unscaled(&r.triu(0)))), obliqueness(batch, q)]
    });
}

fn check_svd(verdict: &mut Verdict, route: Route, batch: &Batch) {
    let both = |a: &Vec<Array>| [&<[Array; 3]>::from(linalg::svd(&a[0]))[..], &[linalg::svdvals(&a[0])]].concat();
    let [u, s, vh, alone] = &route.run(both, &[&batch.matrices])[..] else { unreachable!() };
    judge(verdict, batch, &["u s vh", "uᴴ u", "vᴴ v", "svdvals"], || {
        let product = (wide(u) * batch.unscaled(&s.expand_dims(1))).matmul(&wide(vh));
        let order = difference(batch, &s.abs().sort_descending(-1), alone);
        vec![residual(batch, &product), obliqueness(batch, u), obliqueness(batch, &vh.mt()), order]
    });
}

fn check_eigh(verdict: &mut Verdict, route: Route, batch: &Batch) {
    let both = |a: &Vec<Array>| [&<[Array; 2]>::from(linalg::eigh(&a[0]))[..], &[linalg::eigvalsh(&a[0])]].concat();
    let [w, v, alone] = &route.run(both, &[&batch.matrices])[..] else { unreachable!() };
    judge(verdict, batch, &["v w vᴴ", "vᴴ v", "eigvalsh"], || {
        let product = (wide(v) * batch.unscaled(&w.expand_dims(1))).matmul(&adjoint(&wide(v)));
        vec![residual(batch, &product), obliqueness(batch, v), difference(batch, &w.sort(-1), alone)]
    });
}

fn check_lu(verdict: &mut Verdict, route: Route, batch: &Batch) {
    // Elimination lets the elements of `u` grow, so it needs room below overflow.
    let room = batch.roots[0].greater(1).select(2_f64.powi(-8), 1.0);
    let matrices = (wide(&batch.matrices) * &room).astype(batch.matrices.dtype());
    let found = route.run(|a| <[Array; 3]>::from(linalg::lu(&a[0])).into(), &[&matrices]);
    judge(verdict, batch, &["l u"], || {
        let product = wide(&found[1]).matmul(&(batch.unscaled(&found[2]) * room.reciprocal()));
        let places = found[0].argsort(-1).expand_dims(-1).broadcast_to(product.shape());
        vec![residual(batch, &product.take_along_axis(&places, 1))]
    });
}

type Check = fn(&mut Verdict, Route, &Batch);

fn check_all(route: Route, checks: &[Check], sizes: &[[usize; 2]], is_hermitian: bool) {
    let mut verdict = Verdict::default();
    for seed in seeds() {
        for (&size, dtype) in sizes.iter().flat_map(|size| TYPES.map(|dtype| (size, dtype))) {
            let batch = Maker::new(dtype, seed).hard(size, is_hermitian);
            checks.iter().for_each(|check| check(&mut verdict, route, &batch));
        }
    }
    verdict.pass();
}

#[test]
fn qr_svd_and_lu() {
    check_all(Route::Compiled, &[check_qr, check_svd, check_lu], &sizes(), false);
}

#[test]
fn eigh() {
    // Orders up to 6 are unrolled if real, and up to 40 run in lanes. Dividing and conquering starts at 128, and
    // threads share the reduction from 257.
    let orders = effort(
        vec![2, 3, 4, 6, 7, 33, 41, 129],
        vec![1, 2, 3, 4, 5, 6, 7, 16, 17, 32, 33, 64, 127, 128, 129, 200, 257, 513],
    );
    check_all(Route::Compiled, &[check_eigh], &orders.iter().map(|&n| [n, n]).collect::<Vec<_>>(), true);
}

#[test]
fn exported_factorisations() {
    let sizes = effort(vec![[12, 9]], vec![[1, 1], [2, 2], [12, 9], [9, 12], [40, 40], [300, 5]]);
    check_all(Route::Exported, &[check_qr, check_svd, check_lu], &sizes, false);
    check_all(Route::Exported, &[check_eigh], &effort(vec![[9, 9]], vec![[1, 1], [2, 2], [9, 9], [40, 40]]), true);
}

/// faer's QR factorisation would take a column for zero below `16 m ε` of its norm.
#[test]
fn very_tall_matrices() {
    let mut verdict = Verdict::default();
    for (dtype, size) in effort(vec![(F32, [600_000, 2])], TYPES.map(|dtype| (dtype, [1_000_000, 6])).into()) {
        let random = Key::new(0).normal(size, dtype);
        let kinds = [("random", wide(&random), 0), ("nearly parallel columns", wide(&random) + 1e4, 0)];
        let batch = Batch::new(dtype, kinds);
        check_qr(&mut verdict, Route::Compiled, &batch);
        check_svd(&mut verdict, Route::Compiled, &batch);
    }
    verdict.pass();
}

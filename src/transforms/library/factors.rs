//! The derivatives of factorisations.
//!
//! Each differentiates the equation that the factors satisfy, moves the factors to the side of `da`, and parts the
//! terms by their structure: triangular, diagonal or skew.

use tracelift_ir::DType::Bool;
use tracelift_ir::Linalg;

use super::Duals;
use super::sort::reordered;
use crate::arguments::Keep;
use crate::ops::linalg::{Triangle, bind_linalg, hermitian};
use crate::ops::{concatenate, eye, tri};
use crate::tracing::Array;
use crate::transforms::autodiff::spoiled_tangent;

pub(super) fn cholesky(a: &Array, da: &Array) -> Duals {
    let [l] = bind_linalg(Linalg::Cholesky, &[a]);
    let n = a.matrix_size()[0];
    let halfway = divide_left(&l, &hermitian(da, Triangle::Lower), false);
    let relative = divide_left(&l, &halfway.adjoint(), false);
    let lower_half = tri(n, n, 0, a.dtype()) - 0.5 * eye(n, a.dtype());
    let dl = l.matmul(&(relative * lower_half));
    (vec![l], vec![Some(dl)])
}

pub(super) fn lu(a: &Array, da: &Array) -> Duals {
    let [lu, pivots, rows] = bind_linalg(Linalg::Lu, &[a]);
    let [m, n] = a.matrix_size();
    let k = m.min(n);
    // An identity makes each factor square.
    let l = lu.slice_axis(0..k, -1).tril(-1);
    let l = concatenate([l, zeros_with(a, [m, m - k])], -1) + eye(m, a.dtype());
    let filler = eye(n, a.dtype()).slice_axis(k..n, 0) + zeros_with(a, [n - k, n]);
    let u = concatenate([lu.slice_axis(0..k, -2).triu(0), filler], -2);

    let pivoted = reordered(da, a.ndim() - 2, &rows.expand_dims(-1));
    let relative = divide_right(&divide_left(&l, &pivoted, true), &u);
    let dlu = l.matmul(&relative.tril(-1)) + relative.triu(0).matmul(&u);
    (vec![lu, pivots, rows], vec![Some(dlu), None, None])
}

pub(super) fn qr(a: &Array, da: &Array, full: bool) -> Duals {
    let [whole_q, whole_r] = bind_linalg(Linalg::Qr { full }, &[a]);
    let [m, n] = a.matrix_size();
    let k = m.min(n);
    let (q, r) = (whole_q.slice_axis(0..k, -1), whole_r.slice_axis(0..k, -2));

    let scaled = divide_right(&da.slice_axis(0..k, -1), &r.slice_axis(0..k, -1));
    let relative = q.adjoint().matmul(&scaled);
    // This is `qᴴ dq`. Its diagonal keeps that of `r` real.
    let lower = relative.tril(-1) + relative.tril(0);
    let rotation = 0.5 * (&lower - lower.adjoint());
    let dq = q.matmul(&(&rotation - relative)) + scaled;
    let dr = (q.adjoint().matmul(da) - rotation.matmul(&r)).triu(0);

    let dr = concatenate([dr, zeros_with(a, [whole_r.matrix_size()[0] - k, n])], -2);
    let dq = completed(&whole_q, dq);
    (vec![whole_q, whole_r], vec![Some(dq), Some(dr)])
}

pub(super) fn eigh(a: &Array, da: &Array, vectors: bool) -> Duals {
    let [w, v] = bind_linalg(Linalg::Eigh { vectors: true }, &[a]);
    let moved = hermitian(da, Triangle::Lower).matmul(&v);
    let dw = column_products(&v, &moved);
    if !vectors {
        return (vec![w], vec![Some(dw)]);
    }
    let dv = v.matmul(&(inverse_gaps(&w) * v.adjoint().matmul(&moved)));
    let dv = spoiled_tangent("eigh", &is_simple(&w), &dv);
    (vec![w, v], vec![Some(dw), Some(dv)])
}

pub(super) fn singular_values(a: &Array, da: &Array) -> Duals {
    let [s, u, vh] = bind_linalg(Linalg::Svd { vectors: true, full: false }, &[a]);
    (vec![s], vec![Some(column_products(&u, &da.matmul(&vh.adjoint())))])
}

pub(super) fn svd(a: &Array, da: &Array, full: bool) -> Duals {
    let [s, whole_u, whole_vh] = bind_linalg(Linalg::Svd { vectors: true, full }, &[a]);
    let [m, n] = a.matrix_size();
    let whole_v = whole_vh.adjoint();
    let [u, v] = [&whole_u, &whole_v].map(|basis| basis.slice_axis(0..m.min(n), -1));

    let moved = da.matmul(&v);
    let relative = u.adjoint().matmul(&moved);
    let (row, column) = (s.expand_dims(-2), s.expand_dims(-1));
    let together = (&relative + relative.adjoint()) * (0.5 * inverse_gaps(&s));
    let apart = (&relative - relative.adjoint()) * (0.5 * inverse_or_zero(&(&row + column)));
    let (mut du, mut dv) = (u.matmul(&(&together + &apart)), v.matmul(&(together - apart)));
    // The longer vectors also leave their span.
    if m > n {
        du += (&moved - u.matmul(&relative)) * inverse_or_zero(&row);
    } else if n > m {
        dv += (da.adjoint().matmul(&u) - v.matmul(&relative.adjoint())) * inverse_or_zero(&row);
    }
    let [du, dv] = [du, dv].map(|vectors| spoiled_tangent("svd", &is_simple(&s), &vectors));
    let tangents = [column_products(&u, &moved), completed(&whole_u, du), completed(&whole_v, dv).adjoint()];
    (vec![s, whole_u, whole_vh], tangents.map(Some).into())
}

/// `l⁻¹ b` for a lower triangle.
fn divide_left(l: &Array, b: &Array, unit_diagonal: bool) -> Array {
    let [x] = bind_linalg(Linalg::TriangularSolve { lower: true, transpose: false, unit_diagonal }, &[l, b]);
    x
}

/// `b u⁻¹` for an upper triangle.
fn divide_right(b: &Array, u: &Array) -> Array {
    let solve = Linalg::TriangularSolve { lower: false, transpose: true, unit_diagonal: false };
    let [x] = bind_linalg(solve, &[u, &b.mt()]);
    x.mt()
}

/// Zero matrices of some size, with the type and the batch axes of `a`.
fn zeros_with(a: &Array, size: [usize; 2]) -> Array {
    crate::ops::zeros([&a.shape()[..a.ndim() - 2], &size].concat(), a.dtype())
}

/// The real part of the diagonal of `xᴴ y`.
fn column_products(x: &Array, y: &Array) -> Array {
    (x.conj() * y).sum(-2).real()
}

/// `1 / (w[j] - w[i])`, or 0 where the two are equal.
pub(super) fn inverse_gaps(w: &Array) -> Array {
    inverse_or_zero(&(w.expand_dims(-2) - w.expand_dims(-1)))
}

/// Whether each value occurs once, as a row. Only the vectors of those have derivatives.
///
/// The others' tangents are spoiled last. An infinite factor would meet the zero cotangents of vectors that are not
/// used, and make the whole gradient NaN.
pub(super) fn is_simple(w: &Array) -> Array {
    (w.expand_dims(-2).not_equal(w.expand_dims(-1)) | eye(w.shape()[w.ndim() - 1], Bool)).all(Keep(-2))
}

fn inverse_or_zero(x: &Array) -> Array {
    let is_zero = x.equal(0);
    is_zero.select(0.0, is_zero.select(1.0, x).reciprocal())
}

/// The tangent of an orthonormal basis, given that of its first columns. The others, which are arbitrary, turn as
/// little as keeps them orthogonal to those.
fn completed(basis: &Array, tangent: Array) -> Array {
    let (k, width) = (tangent.matrix_size()[1], basis.matrix_size()[1]);
    if k == width {
        return tangent;
    }
    let others = basis.slice_axis(0..k, -1).matmul(&tangent.adjoint().matmul(&basis.slice_axis(k..width, -1)));
    concatenate([tangent, -others], -1)
}

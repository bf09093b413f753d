//! Householder's reflections `1 - τ v vᵀ`, with LAPACK's signs, and the reductions that are made of them.

use super::numbers::{Matrix, Number};

/// A diagonal, and the elements beside it.
pub struct Band<N> {
    pub diagonal: Vec<N>,
    /// The last is a zero.
    pub beside: Vec<N>,
}

/// A long dot product is made of so many sums, which take the terms by turns. For one matrix they fill whole vectors.
const SUMS: usize = 8;

#[inline(always)]
fn dot<N: Number>(x: &[N], y: &[N], zero: N) -> N {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<SUMS>(), y[..x.len()].as_chunks::<SUMS>());
    let rest = short_dot(x_rest, y_rest, zero);
    if x.is_empty() {
        return rest;
    }
    let mut sums = [zero; SUMS];
    for (x, y) in x.iter().zip(y) {
        for k in 0..SUMS {
            sums[k] = sums[k].plus_product(x[k], y[k]);
        }
    }
    let [a, b, c, d, e, f, g, h] = sums;
    (((a + e) + (c + g)) + ((b + f) + (d + h))) + rest
}

#[inline(always)]
fn short_dot<N: Number>(x: &[N], y: &[N], zero: N) -> N {
    let ((x, last), mut sums) = (x.as_chunks::<2>(), [zero; 2]);
    for (x, y) in x.iter().zip(y.as_chunks::<2>().0) {
        sums = [sums[0].plus_product(x[0], y[0]), sums[1].plus_product(x[1], y[1])];
    }
    if let [last] = last {
        sums[0] = sums[0].plus_product(*last, y[2 * x.len()]);
    }
    sums[0] + sums[1]
}

#[inline(always)]
fn subtract_multiple<N: Number>(x: &mut [N], factor: N, v: &[N]) {
    for (x, &v) in x.iter_mut().zip(v) {
        *x = x.minus_product(factor, v);
    }
}

/// Replaces `x` by the `v` that clears all but its first element. Returns `τ`, and what is left in that element.
#[inline(always)]
fn make_reflection<N: Number>(x: &mut [N]) -> [N; 2] {
    let (head, [zero, one]) = (x[0], [x[0].like(0.0), x[0].like(1.0)]);
    let squares = dot(&x[1..], &x[1..], zero);
    let (norm, reflects) = (squares.plus_product(head, head).sqrt(), squares - head.least_square());
    let length = head.if_less(zero, norm, -norm);
    let factor = reflects.if_positive(one / (head - length), zero);
    for x in &mut x[1..] {
        *x = *x * factor;
    }
    x[0] = one;
    [reflects.if_positive((length - head) / length, zero), reflects.if_positive(length, head)]
}

/// Reflects the last rows of some columns of this `height`.
#[inline(always)]
fn reflect<N: Number>(v: &[N], tau: N, columns: &mut [N], height: usize) {
    for column in columns.chunks_exact_mut(height) {
        let x = &mut column[height - v.len()..];
        subtract_multiple(x, tau * dot(v, x, tau.like(0.0)), v);
    }
}

/// Clears column `j` below the diagonal, where it leaves `v`, and reflects the later ones. Returns as [`make_reflection`].
#[inline(always)]
fn clear_column<N: Number>(a: &mut Matrix<N>, j: usize) -> [N; 2] {
    let height = a.height;
    let (v, later) = a.split(j, j);
    let [tau, length] = make_reflection(v);
    reflect(v, tau, later, height);
    [tau, length]
}

/// Makes `q` the first columns of the product of the reflections in `vectors`, each of which starts `below` the diagonal.
#[inline(always)]
pub fn multiply_out<N: Number>(vectors: &mut Matrix<N>, below: usize, taus: &[N], q: &mut Matrix<N>) {
    let (height, like) = (q.height, vectors.elements[0]);
    q.elements.fill(like.like(0.0));
    for x in q.elements.iter_mut().step_by(height + 1) {
        *x = like.like(1.0);
    }
    for (j, &tau) in taus.iter().enumerate().rev() {
        if let Some(columns) = q.elements.get_mut((j + below) * height..) {
            reflect(vectors.split(j + below, j).0, tau, columns, height);
        }
    }
}

/// Leaves the reflections of `q` in `a`, and above them `r` without its `diagonal`.
#[inline(always)]
pub fn triangularise<N: Number>(a: &mut Matrix<N>, taus: &mut [N], diagonal: &mut [N]) {
    for (j, (tau, length)) in taus.iter_mut().zip(diagonal).enumerate() {
        [*tau, *length] = clear_column(a, j);
    }
}

/// Reduces the symmetric matrix with the lower triangle of `a`, where it leaves a reflection for each of the `taus`.
#[inline(always)]
pub fn tridiagonalise<N: Number>(a: &mut Matrix<N>, taus: &mut [N], band: &mut Band<N>, spare: &mut [N]) {
    let (n, zero) = (a.height, spare[0].like(0.0));
    for (j, slot) in taus.iter_mut().enumerate() {
        let (v, later) = a.split(j + 1, j);
        let [tau, length] = make_reflection(v);
        (*slot, band.beside[j]) = (tau, length);
        // Reflecting both sides subtracts `v wᵀ + w vᵀ`.
        let w = &mut spare[..v.len()];
        w.fill(zero);
        for (c, column) in later.chunks_exact(n).enumerate() {
            let column = &column[j + 1 + c..];
            w[c] = w[c].plus_product(tau, dot(column, &v[c..], zero));
            subtract_multiple(&mut w[c + 1..], -tau * v[c], &column[1..]);
        }
        subtract_multiple(w, tau.like(0.5) * tau * dot(w, v, zero), v);
        for (c, column) in later.chunks_exact_mut(n).enumerate() {
            for ((x, &own_v), &own_w) in column[j + 1 + c..].iter_mut().zip(&v[c..]).zip(&w[c..]) {
                *x = x.minus_product(own_v, w[c]).minus_product(own_w, v[c]);
            }
        }
    }
    for (j, x) in band.diagonal.iter_mut().enumerate() {
        *x = a.elements[j * n + j];
    }
}

/// Reduces a matrix that is not wide. The reflections from the left stay in `a`, and those from the right go to `rows`.
#[inline(always)]
pub fn bidiagonalise<N: Number>(
    [a, rows]: [&mut Matrix<N>; 2],
    taus: &mut [Vec<N>; 2],
    band: &mut Band<N>,
    spare: &mut [N],
) {
    let (m, n, zero) = (a.height, a.width(), spare[0].like(0.0));
    for j in 0..n {
        [taus[0][j], band.diagonal[j]] = clear_column(a, j);
        if j + 1 == n {
            break;
        }
        let (later, v, product) = (a.split(j, j).1, rows.split(j + 1, j).0, &mut spare[..m - j - 1]);
        for (x, column) in v.iter_mut().zip(later.chunks_exact(m)) {
            *x = column[j];
        }
        [taus[1][j], band.beside[j]] = make_reflection(v);
        product.fill(zero);
        for (&v, column) in v.iter().zip(later.chunks_exact(m)) {
            subtract_multiple(product, -v, &column[j + 1..]);
        }
        for (&v, column) in v.iter().zip(later.chunks_exact_mut(m)) {
            subtract_multiple(&mut column[j + 1..], taus[1][j] * v, product);
        }
    }
}

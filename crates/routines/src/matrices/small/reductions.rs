//! Householder's reflections `1 - τ v vᴴ`, with LAPACK's signs, and the reductions that are made of them.
//!
//! Each leaves a real number where it has cleared a column, so the band of a complex matrix is real too.

use super::entries::Entry;
use super::numbers::{Matrix, Number};

/// A diagonal, and the elements beside it.
pub struct Band<N> {
    pub diagonal: Vec<N>,
    /// The last is a zero.
    pub beside: Vec<N>,
}

/// A long dot product is made of so many sums, which take the terms by turns. For one matrix they fill whole vectors.
const SUMS: usize = 8;

/// `xᴴ y`.
#[inline(always)]
fn dot<N: Number, const P: usize>(x: &[[N; P]], y: &[[N; P]], zero: N) -> [N; P] {
    let (x, y) = (x.as_flattened(), y.as_flattened());
    let mut sum = [zero; P];
    match P {
        1 => sum[0] = real_dot(x, y, zero),
        _ => sum.copy_from_slice(&complex_dot(x, y, zero)),
    }
    sum
}

#[inline(always)]
fn real_dot<N: Number>(x: &[N], y: &[N], zero: N) -> N {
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

/// Takes two entries at a time, and sums each product of their parts by itself, which makes eight sums that need
/// not wait for each other.
#[inline(always)]
fn complex_dot<N: Number>(x: &[N], y: &[N], zero: N) -> [N; 2] {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<4>(), y[..x.len()].as_chunks::<4>());
    let (mut straight, mut crossed) = ([zero; 4], [zero; 4]);
    for (x, y) in x.iter().zip(y) {
        for k in 0..4 {
            straight[k] = straight[k].plus_product(x[k], y[k]);
            crossed[k] = crossed[k].plus_product(x[k], y[k ^ 1]);
        }
    }
    let ([a, b, c, d], [e, f, g, h]) = (straight, crossed);
    let sum = [(a + c) + (b + d), (e + g) - (f + h)];
    match (x_rest, y_rest) {
        (&[x_re, x_im], &[y_re, y_im]) => sum.plus_product([x_re, x_im].conjugate(), [y_re, y_im]),
        _ => sum,
    }
}

#[inline(always)]
fn subtract_multiple<N: Number, const P: usize>(x: &mut [[N; P]], factor: [N; P], v: &[[N; P]]) {
    let done = match factor[..] {
        [re, im] => N::subtract_along(x.as_flattened_mut(), [re, im], v.as_flattened()),
        _ => 0,
    };
    for (x, &v) in x[done..].iter_mut().zip(&v[done..]) {
        *x = x.minus_product(factor, v);
    }
}

/// Replaces `x` by the `v` whose adjoint reflection clears all but the real part of its first element. Returns `τ`, and
/// what is left in that part.
#[inline(always)]
fn make_reflection<N: Number, const P: usize>(x: &mut [[N; P]]) -> ([N; P], N) {
    let (head, [zero, one]) = (x[0][0], [x[0][0].like(0.0), x[0][0].like(1.0)]);
    let cleared = &x.as_flattened()[1..];
    let squares = real_dot(cleared, cleared, zero);
    let (norm, reflects) = (squares.plus_product(head, head).sqrt(), squares - head.least_square());
    let length = head.if_less(zero, norm, -norm);
    let gap = x[0].plus(Entry::real(-length));
    let (mut factor, mut tau) = (gap.reciprocal(), gap);
    for (factor, tau) in factor.iter_mut().zip(&mut tau) {
        (*factor, *tau) = (reflects.if_positive(*factor, zero), reflects.if_positive(-*tau / length, zero));
    }
    for x in &mut x[1..] {
        *x = x.times(factor);
    }
    x[0] = Entry::real(one);
    (tau, reflects.if_positive(length, head))
}

/// Reflects the last rows of some columns of this `height`.
#[inline(always)]
fn reflect<N: Number, const P: usize>(v: &[[N; P]], tau: [N; P], columns: &mut [[N; P]], height: usize) {
    for column in columns.chunks_exact_mut(height) {
        let x = &mut column[height - v.len()..];
        subtract_multiple(x, tau.times(dot(v, x, tau[0].like(0.0))), v);
    }
}

/// Clears column `j` below the diagonal, where it leaves `v`, and reflects the later ones. Returns as [`make_reflection`].
#[inline(always)]
fn clear_column<N: Number, const P: usize>(a: &mut Matrix<N, P>, j: usize) -> ([N; P], N) {
    let height = a.height;
    let (v, later) = a.split(j, j);
    let (tau, length) = make_reflection(v);
    reflect(v, tau.conjugate(), later, height);
    (tau, length)
}

/// Makes `q` the first columns of the product of the reflections in `vectors`, each of which starts `below` the diagonal.
#[inline(always)]
pub fn multiply_out<N: Number, const P: usize>(
    vectors: &mut Matrix<N, P>,
    below: usize,
    taus: &[[N; P]],
    q: &mut Matrix<N, P>,
) {
    let (height, like) = (q.height, vectors.elements[0][0]);
    q.elements.fill([like.like(0.0); P]);
    for x in q.elements.iter_mut().step_by(height + 1) {
        x[0] = like.like(1.0);
    }
    for (j, &tau) in taus.iter().enumerate().rev() {
        if let Some(columns) = q.elements.get_mut((j + below) * height..) {
            reflect(vectors.split(j + below, j).0, tau, columns, height);
        }
    }
}

/// Leaves the reflections of `q` in `a`, and above them `r` without its `diagonal`.
#[inline(always)]
pub fn triangularise<N: Number, const P: usize>(a: &mut Matrix<N, P>, taus: &mut [[N; P]], diagonal: &mut [N]) {
    for (j, (tau, length)) in taus.iter_mut().zip(diagonal).enumerate() {
        (*tau, *length) = clear_column(a, j);
    }
}

/// Reduces the Hermitian matrix with the lower triangle of `a`, where it leaves a reflection for each of the `taus`.
#[inline(always)]
pub fn tridiagonalise<N: Number, const P: usize>(
    a: &mut Matrix<N, P>,
    taus: &mut [[N; P]],
    band: &mut Band<N>,
    spare: &mut [[N; P]],
) {
    let (n, zero) = (a.height, spare[0][0].like(0.0));
    for (j, slot) in taus.iter_mut().enumerate() {
        let (v, later) = a.split(j + 1, j);
        let (tau, length) = make_reflection(v);
        (*slot, band.beside[j]) = (tau, length);
        // Reflecting both sides subtracts `v wᴴ + w vᴴ`.
        let w = &mut spare[..v.len()];
        w.fill([zero; P]);
        for (c, column) in later.chunks_exact(n).enumerate() {
            let column = &column[j + 1 + c..];
            w[c] = w[c].plus_product(tau, dot(column, &v[c..], zero));
            subtract_multiple(&mut w[c + 1..], tau.negated().times(v[c]), &column[1..]);
        }
        subtract_multiple(w, tau.scaled(zero.like(0.5)).times(dot(w, v, zero)), v);
        for (c, column) in later.chunks_exact_mut(n).enumerate() {
            let [of_v, of_w] = [w[c].conjugate(), v[c].conjugate()];
            for ((x, &own_v), &own_w) in column[j + 1 + c..].iter_mut().zip(&v[c..]).zip(&w[c..]) {
                *x = x.minus_product(of_v, own_v).minus_product(of_w, own_w);
            }
        }
    }
    for (j, x) in band.diagonal.iter_mut().enumerate() {
        *x = a.elements[j * n + j][0];
    }
}

/// Reduces a matrix that is not wide. The reflections from the left stay in `a`, and those from the right go to `rows`.
#[inline(always)]
pub fn bidiagonalise<N: Number, const P: usize>(
    [a, rows]: [&mut Matrix<N, P>; 2],
    taus: &mut [Vec<[N; P]>; 2],
    band: &mut Band<N>,
    spare: &mut [[N; P]],
) {
    let (m, n, zero) = (a.height, a.width(), spare[0][0].like(0.0));
    for j in 0..n {
        (taus[0][j], band.diagonal[j]) = clear_column(a, j);
        if j + 1 == n {
            break;
        }
        let (later, v, product) = (a.split(j, j).1, rows.split(j + 1, j).0, &mut spare[..m - j - 1]);
        for (x, column) in v.iter_mut().zip(later.chunks_exact(m)) {
            *x = column[j].conjugate();
        }
        (taus[1][j], band.beside[j]) = make_reflection(v);
        product.fill([zero; P]);
        for (&v, column) in v.iter().zip(later.chunks_exact(m)) {
            subtract_multiple(product, v.negated(), &column[j + 1..]);
        }
        for (&v, column) in v.iter().zip(later.chunks_exact_mut(m)) {
            subtract_multiple(&mut column[j + 1..], taus[1][j].times(v.conjugate()), product);
        }
    }
}

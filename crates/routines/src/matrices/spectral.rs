//! The Hermitian eigendecomposition and the SVD.
//!
//! The matrix is reduced to a narrow band, and that is diagonalised. The second step can fail, so each [`Method`] is
//! tried in turn until one gives factors that can be trusted. If none does, the results are NaN.

use std::cmp::Ordering::{Equal, Greater, Less};

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, Mat, MatRef, Par};

use super::division::{self, Band, Problem};
use super::element::{Element, largest_exponent, scale, times_two_to};
use super::reflections::Reflections;
use super::sharing::{Alone, Threads, add_product};
use super::vectors::Columns;
use super::{bidiagonal, bisection, fill, qr, tridiagonal};

/// The orders from which dividing and conquering finds the vectors sooner.
const SVD_DIVIDES_FROM: usize = 48;
const EIGH_DIVIDES_FROM: usize = 128;
/// A matrix that is this many times as tall as wide is first reduced to its triangular factor.
const TALL: f64 = 11.0 / 6.0;
/// The number of vectors on which factors are checked.
const PROBES: usize = 8;
/// The error that the check allows, in units of `n ε`. Sound factors have about 1.
const ALLOWED_ERROR: f64 = 4.0;

#[derive(Clone, Copy)]
enum Method {
    /// The fastest for large matrices, and shared by threads. It cannot tell if it has failed, so its factors are checked.
    DivideAndConquer,
    /// faer's QR iteration, which is backward stable. It stalls, and says so, where its products underflow: for example on
    /// a band whose elements differ widely in size, beside a diagonal of zeros.
    Iteration,
    /// The same after moving each element by a rounding error of the largest, so that none is tiny.
    DitheredIteration,
}

/// `a = left diag(values) rightᴴ`. An eigendecomposition has no `right`, since that is `left`.
struct Factors<T> {
    values: Diag<T>,
    left: Option<Mat<T>>,
    right: Option<Mat<T>>,
}

pub fn eigh<T: Element>(threads: &dyn Threads, a: MatRef<'_, T>, values: &mut [T::Part], vectors: Option<&mut [T]>) {
    let n = a.nrows();
    if n == 0 {
        return;
    }
    let mut a = Mat::from_fn(n, n, |i, j| match i.cmp(&j) {
        Less => T::conj_impl(&a[(j, i)]),
        Equal => T::narrow(a[(i, j)].widen().re.into()),
        Greater => a[(i, j)],
    });
    let run = |a: MatRef<'_, T>, divides: bool| diagonalise(threads, a, vectors.is_some(), divides);
    let divides_from = if vectors.is_some() { EIGH_DIVIDES_FROM } else { usize::MAX };
    let found = normalise(&mut a).and_then(|exponent| Some((first_sound(&a, divides_from, &run)?, exponent)));
    let Some((factors, exponent)) = found else { return fail(values, vectors) };

    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by(|&i, &j| factors.values[i].widen().re.total_cmp(&factors.values[j].widen().re));
    write_values(&factors.values, order.iter().copied(), exponent, values);
    if let Some((vectors, basis)) = vectors.zip(factors.left) {
        fill(vectors, n, |i, j| basis[(i, order[j])]);
    }
}

/// The eigenvalues of the Hermitian matrix with the lower triangle of `a`, and its vectors if they are `wanted`.
fn diagonalise<T: Element>(threads: &dyn Threads, a: MatRef<'_, T>, wanted: bool, divides: bool) -> Option<Factors<T>> {
    let (n, band) = (a.nrows(), tridiagonal::reduce(threads, a));
    let widened = |line: &Diag<T::Part>, count: usize| (0..count).map(|i| line[i].widen().re).collect::<Vec<_>>();
    let lines = Band { diagonal: widened(&band.diagonal, n), beside: widened(&band.beside, n - 1) };
    if !wanted {
        return Some(Factors::new(&bisection::eigenvalues::<T>(threads, &lines), None, None));
    }
    let (values, vectors) = if divides {
        let solution = division::solve(threads, lines, Problem::Eigenvalues);
        (solution.values, solution.right)
    } else {
        let recursion_threshold = usize::MAX;
        let params = SelfAdjointEvdParams { recursion_threshold, ..<SelfAdjointEvdParams as Auto<T::Part>>::auto() };
        let needed = evd::self_adjoint_evd_scratch::<T::Part>(n, ComputeEigenvectors::Yes, Par::Seq, params.into());
        let (mut scratch, mut values, mut vectors) = (MemBuffer::new(needed), Diag::zeros(n), Mat::zeros(n, n));
        let (diagonal, beside, stack) = (band.diagonal.as_ref(), band.beside.as_ref(), MemStack::new(&mut scratch));
        let basis = Some(vectors.as_mut());
        evd::tridiagonal_self_adjoint_evd(diagonal, beside, values.as_mut(), basis, Par::Seq, stack, params.into())
            .ok()?;
        (widened(&values, n), vectors)
    };
    Some(Factors::new(&values, Some(reflected(threads, &band.basis, vectors, [n, n])), None))
}

/// `q` times the identity of this shape, whose corner is replaced by the real `vectors`.
fn reflected<T: Element>(
    threads: &dyn Threads,
    q: &Reflections<T>,
    vectors: Mat<T::Part>,
    [m, n]: [usize; 2],
) -> Mat<T> {
    let mut x = Columns::zeros(m, n);
    let height = x.height;
    for (j, column) in x.chunks_mut(height).enumerate() {
        if j < vectors.ncols() {
            column.iter_mut().zip(vectors.col_as_slice(j)).for_each(|(x, &real)| *x = T::narrow(real.widen()));
        } else {
            column[j] = T::one_impl();
        }
    }
    drop(vectors);
    q.multiply(threads, &mut x);
    x.matrix().get(..m, ..).to_owned()
}

pub fn svd<T: Element>(
    threads: &dyn Threads,
    a: MatRef<'_, T>,
    values: &mut [T::Part],
    vectors: Option<[&mut [T]; 2]>,
) {
    // The factors of a wide matrix are the transposes of its transpose's.
    let is_wide = a.nrows() < a.ncols();
    let mut a = if is_wide { a.transpose() } else { a }.to_owned();
    let (m, n) = a.shape();
    let width = vectors.as_ref().map(|vectors| vectors[usize::from(is_wide)].len().checked_div(m).unwrap_or(0));
    let found = normalise(&mut a).and_then(|exponent| Some((tall_svd(threads, a, width)?, exponent)));
    let Some((factors, exponent)) = found else { return fail(values, vectors.into_iter().flatten()) };

    let mut order: Vec<usize> = (0..width.unwrap_or(n)).collect();
    order[..n].sort_by(|&i, &j| factors.values[j].widen().re.total_cmp(&factors.values[i].widen().re));
    write_values(&factors.values, order.iter().copied(), exponent, values);
    if let (Some([u, vh]), Some(left), Some(right)) = (vectors, factors.left, factors.right) {
        if is_wide {
            fill(u, n, |i, j| T::conj_impl(&right[(i, order[j])]));
            fill(vh, m, |i, j| left[(j, order[i])]);
        } else {
            fill(u, left.ncols(), |i, j| left[(i, order[j])]);
            fill(vh, n, |i, j| T::conj_impl(&right[(j, order[i])]));
        }
    }
}

/// The SVD of a matrix that is not wide. `width` is the number of left vectors, if vectors are wanted.
fn tall_svd<T: Element>(threads: &dyn Threads, a: Mat<T>, width: Option<usize>) -> Option<Factors<T>> {
    let (m, n) = a.shape();
    let bases = || width.map(|width| (Mat::identity(m, width), Mat::identity(n, n))).unzip();
    if n == 0 {
        let (left, right) = bases();
        return Some(Factors { values: Diag::zeros(0), left, right });
    }
    if m as f64 > TALL * n as f64 {
        let (q, r) = qr::factorise(threads, [m, n], &qr::copier(&a), width.is_some());
        drop(a);
        let square = tall_svd(threads, r, width.map(|_| n))?;
        let left = square.left.zip(width).map(|(corner, width)| {
            let mut left = Mat::zeros(m, width);
            q.multiply(threads, corner.as_ref(), left.as_mut());
            left
        });
        return Some(Factors { left, ..square });
    }
    let Some(width) = width else {
        let values = bisection::singular_values::<T>(threads, &bidiagonal::reduce(threads, a.as_ref()).0);
        return Some(Factors::new(&values, None, None));
    };
    let wanted = if width == m { ComputeSvdVectors::Full } else { ComputeSvdVectors::Thin };
    let run = |a: MatRef<'_, T>, divides: bool| {
        if divides {
            return Some(divided_svd(threads, a, width));
        }
        // faer must not reach for its own QR factorisation, nor divide: where values are clustered, that can go wrong.
        let (qr_ratio_threshold, recursion_threshold) = (f64::INFINITY, usize::MAX);
        let params = SvdParams { recursion_threshold, qr_ratio_threshold, ..<SvdParams as Auto<T>>::auto() };
        let mut scratch = MemBuffer::new(svd::svd_scratch::<T>(m, n, wanted, wanted, Par::Seq, params.into()));
        let (mut values, (mut left, mut right)) = (Diag::zeros(n), bases());
        let (u, v) = (left.as_mut().map(Mat::as_mut), right.as_mut().map(Mat::as_mut));
        svd::svd(a, values.as_mut(), u, v, Par::Seq, MemStack::new(&mut scratch), params.into()).ok()?;
        Some(Factors { values, left, right })
    };
    first_sound(&a, SVD_DIVIDES_FROM, &run)
}

fn divided_svd<T: Element>(threads: &dyn Threads, a: MatRef<'_, T>, width: usize) -> Factors<T> {
    let ((m, n), (band, [q, p])) = (a.shape(), bidiagonal::reduce(threads, a));
    let solution = division::solve(threads, band, Problem::SingularValues);
    let left = solution.left.map(|left| reflected(threads, &q, left, [m, width]));
    Factors::new(&solution.values, left, Some(reflected(threads, &p, solution.right, [n, n])))
}

/// Factorises a matrix, by dividing and conquering or else by iterating.
type Run<'a, T> = &'a dyn Fn(MatRef<'_, T>, bool) -> Option<Factors<T>>;

/// The factors of `a`, whose largest element is near 1, by the first method that works.
fn first_sound<T: Element>(a: &Mat<T>, divides_from: usize, run: Run<'_, T>) -> Option<Factors<T>> {
    let (m, n) = a.shape();
    let dithered = |i, j| T::narrow(a[(i, j)].widen() + T::EPSILON * noise(i, j) / n as f64);
    let attempt = |method| match method {
        Method::DivideAndConquer if n < divides_from => None,
        Method::DivideAndConquer => run(a.as_ref(), true).filter(|factors| factors.agree_with(a.as_ref())),
        Method::Iteration => run(a.as_ref(), false).filter(Factors::are_finite),
        Method::DitheredIteration => run(Mat::from_fn(m, n, dithered).as_ref(), false).filter(Factors::are_finite),
    };
    [Method::DivideAndConquer, Method::Iteration, Method::DitheredIteration].into_iter().find_map(attempt)
}

impl<T: Element> Factors<T> {
    fn new(values: &[f64], left: Option<Mat<T>>, right: Option<Mat<T>>) -> Factors<T> {
        let mut factors = Factors { values: Diag::zeros(values.len()), left, right };
        values.iter().enumerate().for_each(|(i, &value)| factors.values[i] = T::narrow(value.into()));
        factors
    }

    fn are_finite(&self) -> bool {
        let bases = self.left.iter().chain(&self.right);
        let mut columns = bases.flat_map(|basis| (0..basis.ncols()).map(|j| basis.col_as_slice(j)));
        self.values.column_vector().iter().all(T::is_finite_impl) && columns.all(|x| x.iter().all(T::is_finite_impl))
    }

    /// Whether the vectors are orthonormal and `a right = left diag(values)`, to rounding.
    ///
    /// Each side is applied to a few random vectors, which shows the size of the error at the cost of `n²` products.
    fn agree_with(&self, a: MatRef<'_, T>) -> bool {
        let n = a.ncols();
        let left = self.left.as_ref().expect("only factors with vectors are checked").get(.., ..n);
        let right = self.right.as_ref().map_or(left, Mat::as_ref);
        let probes = Mat::from_fn(n, PROBES, |i, j| T::narrow(noise(i, j).into()));
        let allowed = ALLOWED_ERROR * n as f64 * T::EPSILON * (PROBES as f64 / 3.0).sqrt();
        let are_within = |x: Mat<T>, y: &Mat<T>, bound: f64| {
            let pairs = (0..PROBES).flat_map(|j| x.col_as_slice(j).iter().zip(y.col_as_slice(j)));
            pairs.map(|(x, y)| (x.widen() - y.widen()).norm_sqr()).sum::<f64>().sqrt() <= bound
        };
        let is_orthonormal = |basis: MatRef<'_, T>| {
            are_within(product(basis.adjoint().to_owned().as_ref(), &product(basis, &probes)), &probes, allowed)
        };
        let norm = self.values.column_vector().iter().map(|value| value.magnitude()).fold(0.0, f64::max);
        let stretched = Mat::from_fn(n, PROBES, |i, j| self.values[i] * probes[(i, j)]);
        are_within(product(a, &product(right, &probes)), &product(left, &stretched), allowed * norm)
            && is_orthonormal(left)
            && (self.right.is_none() || is_orthonormal(right))
    }
}

fn product<T: Element>(x: MatRef<'_, T>, y: &Mat<T>) -> Mat<T> {
    let mut product = Mat::zeros(x.nrows(), y.ncols());
    add_product(&Alone, product.as_mut(), 1.0, [x, y.as_ref()]);
    product
}

/// A number from -1 to 1 that depends on a position alone, and shows no pattern.
pub fn noise(i: usize, j: usize) -> f64 {
    let mix = |x: u64| (x ^ (x >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(i as u64 + 1) ^ j as u64)) as i64 as f64 / i64::MAX as f64
}

/// Divides `a` by a power of two near its largest element, and returns the exponent, unless `a` is not finite.
///
/// The iterations square the elements, and would otherwise overflow or stall far from 1.
fn normalise<T: Element>(a: &mut Mat<T>) -> Option<i32> {
    let exponent = largest_exponent((0..a.ncols()).flat_map(|j| a.col_as_slice(j)))?;
    (0..a.ncols()).for_each(|j| scale(a.col_as_slice_mut(j), -exponent));
    Some(exponent)
}

/// Writes values in some order, and undoes their scaling.
fn write_values<T: Element>(
    found: &Diag<T>,
    order: impl Iterator<Item = usize>,
    exponent: i32,
    values: &mut [T::Part],
) {
    for (value, i) in values.iter_mut().zip(order) {
        *value = T::Part::narrow(times_two_to(exponent)(found[i].widen()));
    }
}

fn fail<'a, T: Element>(values: &mut [T::Part], vectors: impl IntoIterator<Item = &'a mut [T]>) {
    values.fill(T::Part::narrow(f64::NAN.into()));
    vectors.into_iter().for_each(|vectors| vectors.fill(T::nan_impl()));
}

#[cfg(test)]
mod tests {
    use num_complex::{Complex32, Complex64};

    use super::*;

    /// A failure would otherwise show only as the time of the method that takes over.
    fn division_is_sound<T: Element>() {
        let kinds: [fn(usize, usize, usize) -> f64; 8] = [
            |_, i, j| noise(i, j),
            |_, i, j| noise(i, 0) * noise(j, 0) + noise(i, 1) * noise(j, 1),
            |_, i, j| noise(i, j) * 0.6_f64.powi((i + j) as i32),
            |_, i, j| f64::from(i == j) + 1e-13 * noise(i, j),
            |_, i, j| f64::from(i.abs_diff(j) == 1),
            |_, i, j| f64::from(i == j) * ((i % 21) as f64 - 10.0).abs() / 8.0 + f64::from(i.abs_diff(j) == 1) / 8.0,
            |n, i, j| f64::from(i % 3 == 0 && j == (7 * i) % n),
            |_, _, _| 1.0,
        ];
        let is_complex = size_of::<T>() > size_of::<T::Part>();
        let phase = |i: usize, j: usize| Complex64::cis(if is_complex { 0.3 * (i as f64 - j as f64) } else { 0.0 });
        for (kind, [m, n]) in (0..kinds.len()).flat_map(|kind| [(kind, [49, 48]), (kind, [200, 151])]) {
            let a = Mat::from_fn(m, n, |i, j| T::narrow(kinds[kind](n, i, j) * phase(i, j)));
            assert!(divided_svd(&Alone, a.as_ref(), m).agree_with(a.as_ref()), "the SVD of kind {kind}, order {n}");
            let a = Mat::from_fn(n, n, |i, j| T::narrow(a[(i, j)].widen() + a[(j, i)].widen().conj()));
            let factors = diagonalise(&Alone, a.as_ref(), true, true).unwrap();
            assert!(factors.agree_with(a.as_ref()), "the eigenvectors of kind {kind}, order {n}");
        }
    }

    #[test]
    fn dividing_and_conquering_succeeds_on_hard_matrices() {
        division_is_sound::<f32>();
        division_is_sound::<f64>();
        division_is_sound::<Complex32>();
        division_is_sound::<Complex64>();
    }
}

//! Factorisations and solves of one matrix at a time, on one thread or several.

mod bidiagonal;
mod bisection;
mod cholesky;
mod division;
mod element;
mod elimination;
mod general;
mod panel;
mod qr;
mod reflections;
mod secular;
mod sharing;
mod small;
mod spectral;
mod substitution;
mod sylvester;
mod tridiagonal;
mod turning;
mod vectors;

use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use element::Element;
use faer::{MatMut, MatRef};
use num_complex::{Complex32, Complex64};
pub use small::{Factorisation, factorise_small, small_together};

use crate::Threads;

/// The element types.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// Complex numbers of two `f32`s.
    C64,
    /// Complex numbers of two `f64`s.
    C128,
}

/// Lends `run` the routines for a type, which share a large matrix among `threads` and round alike on any number.
// Inlined, this would make the caller's crate instantiate them all.
#[inline(never)]
pub fn with_routines(kind: Kind, threads: &dyn Threads, run: &mut dyn FnMut(&dyn Matrices)) {
    match kind {
        Kind::F32 => run(&Of::<f32>(threads, PhantomData)),
        Kind::F64 => run(&Of::<f64>(threads, PhantomData)),
        Kind::C64 => run(&Of::<Complex32>(threads, PhantomData)),
        Kind::C128 => run(&Of::<Complex64>(threads, PhantomData)),
    }
}

/// The routines for one element type.
///
/// A matrix is given as its aligned, row-major bytes, and `a` is `m` by `n`, or `n` by `n`. Every result is written in
/// full. No value is refused: singular, indefinite or non-finite input gives infinities or NaN.
pub trait Matrices: Sync {
    /// The lower Cholesky factor from the lower triangle. The triangle is NaN unless `a` is positive definite.
    fn cholesky(&self, n: usize, a: &[u8], factor: &mut [u8]);

    /// LU factors with partial pivoting: step `i` swaps rows `i` and `pivots[i]`, which gives the order `rows`.
    fn lu(&self, size: [usize; 2], a: &[u8], lu: &mut [u8], pivots: &mut [i32], rows: &mut [i32]);

    /// The order that complete pivoting gives to the rows and columns, and the sign that this gives the determinant.
    fn complete_pivots(&self, n: usize, a: &[u8], rows: &mut [i32], columns: &mut [i32], sign: &mut [u8]);

    /// The determinant.
    fn det(&self, n: usize, a: &[u8], det: &mut [u8]);

    /// The determinant's sign, and the real logarithm of its absolute value.
    fn log_det(&self, n: usize, a: &[u8], sign: &mut [u8], log: &mut [u8]);

    /// Solves `a x = b`.
    fn solve(&self, n: usize, a: &[u8], b: &[u8], x: &mut [u8]);

    /// Solves `a x = b`, or `aᵀ x = b`, given the results of [`lu`](Self::lu). `rows` is clamped into range.
    fn lu_solve(&self, lu: &[u8], rows: &[i32], transpose: bool, b: &[u8], x: &mut [u8]);

    /// Solves `a x = b` for a triangle of `a`.
    fn triangular_solve(&self, n: usize, triangle: Triangle, a: &[u8], b: &[u8], x: &mut [u8]);

    /// The QR factors, reduced or complete according to their sizes. An empty `q` is not formed.
    fn qr(&self, size: [usize; 2], a: &[u8], q: &mut [u8], r: &mut [u8]);

    /// The ascending, real eigenvalues and the eigenvectors of the Hermitian matrix with the lower triangle of `a`.
    fn eigh(&self, n: usize, a: &[u8], values: &mut [u8], vectors: Option<&mut [u8]>);

    /// The descending, real singular values, and `u` and `vᴴ`, reduced or complete according to their sizes.
    fn svd(&self, size: [usize; 2], a: &[u8], values: &mut [u8], vectors: Option<[&mut [u8]; 2]>);

    /// Schur's form `a = z t zᴴ`. A real `t` has a 2 by 2 block on its diagonal for each conjugate pair of eigenvalues.
    fn schur(&self, n: usize, a: &[u8], t: &mut [u8], z: &mut [u8]);

    /// The eigenvalues and the eigenvectors of any square matrix, as complex numbers.
    fn eig(&self, a: &[u8], values: &mut [u8], vectors: Option<&mut [u8]>);

    /// Solves `a x + x b = c` for an `x` of this size, or `x = a x b + c` if `discrete`, from the upper triangles of
    /// `a` and `b`. Where any value would do for an element, it is 0.
    fn sylvester(&self, size: [usize; 2], discrete: bool, operands: [&[u8]; 3], x: &mut [u8]);
}

/// Which part of a matrix a triangular solve reads, and how.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// Whether the lower triangle is read, and not the upper.
    pub lower: bool,
    /// Whether the triangle is then transposed.
    pub transpose: bool,
    /// Whether the diagonal is taken to be 1.
    pub unit_diagonal: bool,
}

struct Of<'a, T>(&'a dyn Threads, PhantomData<T>);

impl<T: Element> Matrices for Of<'_, T> {
    fn cholesky(&self, n: usize, a: &[u8], factor: &mut [u8]) {
        cholesky::cholesky::<T>(self.0, n, cast_slice(a), cast_slice_mut(factor));
    }

    fn lu(&self, size: [usize; 2], a: &[u8], lu: &mut [u8], pivots: &mut [i32], rows: &mut [i32]) {
        lu.copy_from_slice(a);
        elimination::factorise::<T>(self.0, cast_slice_mut(lu), size, pivots);
        elimination::order_rows(pivots, rows);
    }

    fn complete_pivots(&self, n: usize, a: &[u8], rows: &mut [i32], columns: &mut [i32], sign: &mut [u8]) {
        let value = elimination::complete_pivots::<T>(cast_slice(a).to_vec(), n, rows, columns);
        cast_slice_mut(sign)[0] = T::narrow(value.into());
    }

    fn det(&self, n: usize, a: &[u8], det: &mut [u8]) {
        cast_slice_mut(det)[0] = T::narrow(elimination::det::<T>(self.0, cast_slice(a), n));
    }

    fn log_det(&self, n: usize, a: &[u8], sign: &mut [u8], log: &mut [u8]) {
        let (phase, size) = elimination::log_det::<T>(self.0, cast_slice(a), n);
        cast_slice_mut(sign)[0] = T::narrow(phase);
        cast_slice_mut(log)[0] = T::Part::narrow(size.into());
    }

    fn solve(&self, n: usize, a: &[u8], b: &[u8], x: &mut [u8]) {
        if !x.is_empty() {
            elimination::solve::<T>(self.0, cast_slice(a), n, cast_slice(b), cast_slice_mut(x));
        }
    }

    fn lu_solve(&self, lu: &[u8], rows: &[i32], transpose: bool, b: &[u8], x: &mut [u8]) {
        if !x.is_empty() {
            elimination::lu_solve::<T>(self.0, cast_slice(lu), rows, transpose, cast_slice(b), cast_slice_mut(x));
        }
    }

    fn triangular_solve(&self, n: usize, triangle: Triangle, a: &[u8], b: &[u8], x: &mut [u8]) {
        if !x.is_empty() {
            x.copy_from_slice(b);
            substitution::substitute::<T>(self.0, matrix(cast_slice(a), [n, n]), triangle, cast_slice_mut(x));
        }
    }

    fn qr(&self, size: [usize; 2], a: &[u8], q: &mut [u8], r: &mut [u8]) {
        qr::qr::<T>(self.0, cast_slice(a), size, cast_slice_mut(q), cast_slice_mut(r));
    }

    fn eigh(&self, n: usize, a: &[u8], values: &mut [u8], vectors: Option<&mut [u8]>) {
        spectral::eigh::<T>(self.0, matrix(cast_slice(a), [n, n]), cast_slice_mut(values), vectors.map(cast_slice_mut));
    }

    fn svd(&self, size: [usize; 2], a: &[u8], values: &mut [u8], vectors: Option<[&mut [u8]; 2]>) {
        let vectors = vectors.map(|vectors| vectors.map(cast_slice_mut));
        spectral::svd::<T>(self.0, matrix(cast_slice(a), size), cast_slice_mut(values), vectors);
    }

    fn schur(&self, n: usize, a: &[u8], t: &mut [u8], z: &mut [u8]) {
        general::schur::<T>(self.0, n, cast_slice(a), cast_slice_mut(t), cast_slice_mut(z));
    }

    fn eig(&self, a: &[u8], values: &mut [u8], vectors: Option<&mut [u8]>) {
        general::eig::<T>(self.0, cast_slice(a), cast_slice_mut(values), vectors.map(cast_slice_mut));
    }

    fn sylvester(&self, size: [usize; 2], discrete: bool, [a, b, c]: [&[u8]; 3], x: &mut [u8]) {
        x.copy_from_slice(c);
        sylvester::solve::<T>(self.0, size, discrete, [a, b].map(cast_slice), cast_slice_mut(x));
    }
}

fn matrix<T>(elements: &[T], [m, n]: [usize; 2]) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(elements, m, n)
}

fn matrix_mut<T>(elements: &mut [T], [m, n]: [usize; 2]) -> MatMut<'_, T> {
    MatMut::from_row_major_slice_mut(elements, m, n)
}

/// A row of a part of a row-major matrix.
fn row<T>(a: MatRef<'_, T>, i: usize) -> &[T] {
    a.row(i).try_as_row_major().expect("rows are contiguous").as_slice()
}

fn row_mut<T>(a: MatMut<'_, T>, i: usize) -> &mut [T] {
    a.row_mut(i).try_as_row_major_mut().expect("rows are contiguous").as_slice_mut()
}

/// Fills a row-major matrix of the given width.
fn fill<T>(elements: &mut [T], width: usize, element: impl Fn(usize, usize) -> T) {
    for (i, row) in elements.chunks_exact_mut(width.max(1)).enumerate() {
        row.iter_mut().enumerate().for_each(|(j, slot)| *slot = element(i, j));
    }
}

//! Square matrices of `f64`s or their complex numbers, and what the QR iteration does to a few rows or columns.

use std::array::from_fn;
use std::ops::{Index, IndexMut, Range};

use faer::{MatMut, MatRef};

use crate::matrices::element::{Field, largest_exponent, scale};
use crate::matrices::sharing::{Threads, add_product};
use crate::matrices::vectors::vectorised;

/// A matrix whose columns follow one another.
#[derive(Clone)]
pub struct Square<S> {
    pub n: usize,
    pub elements: Vec<S>,
}

impl<S> Index<[usize; 2]> for Square<S> {
    type Output = S;

    fn index(&self, [i, j]: [usize; 2]) -> &S {
        &self.elements[j * self.n + i]
    }
}

impl<S> IndexMut<[usize; 2]> for Square<S> {
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut S {
        &mut self.elements[j * self.n + i]
    }
}

impl<S: Field> Square<S> {
    pub fn new(n: usize, element: impl Fn(usize, usize) -> S) -> Square<S> {
        let mut elements = Vec::with_capacity(n * n);
        (0..n).for_each(|j| elements.extend((0..n).map(|i| element(i, j))));
        Square { n, elements }
    }

    pub fn identity(n: usize) -> Square<S> {
        Square::new(n, |i, j| f64::from(i == j).into())
    }

    pub fn column(&self, j: usize) -> &[S] {
        &self.elements[j * self.n..][..self.n]
    }

    pub fn matrix(&self) -> MatRef<'_, S> {
        MatRef::from_column_major_slice(&self.elements, self.n, self.n)
    }

    pub fn matrix_mut(&mut self) -> MatMut<'_, S> {
        MatMut::from_column_major_slice_mut(&mut self.elements, self.n, self.n)
    }

    /// A copy of the block on the diagonal with these rows and columns.
    pub fn block(&self, range: Range<usize>) -> Square<S> {
        Square::new(range.len(), |i, j| self[[range.start + i, range.start + j]])
    }

    pub fn set_block(&mut self, start: usize, block: &Square<S>) {
        for j in 0..block.n {
            self.elements[(start + j) * self.n + start..][..block.n].copy_from_slice(block.column(j));
        }
    }

    /// The 2 by 2 block on the diagonal from row `k`, by rows.
    pub fn corner(&self, k: usize) -> [S; 4] {
        [self[[k, k]], self[[k, k + 1]], self[[k + 1, k]], self[[k + 1, k + 1]]]
    }

    /// Whether row `k` is joined to the one above it: the element left of its diagonal is not 0.
    pub fn is_joined(&self, k: usize) -> bool {
        (1..self.n).contains(&k) && self[[k, k - 1]] != 0.0.into()
    }

    /// Divides by a power of two near the largest element, and returns its exponent. The elements must be finite.
    pub fn normalise(&mut self) -> i32 {
        let exponent = largest_exponent(&self.elements).unwrap_or(0);
        scale(&mut self.elements, -exponent);
        exponent
    }

    /// Applies `mix` to the `N` elements from row `k` down in each of some columns.
    #[inline(always)]
    pub fn mix_rows<const N: usize>(&mut self, k: usize, columns: Range<usize>, mix: impl Fn([S; N]) -> [S; N]) {
        for column in self.elements[columns.start * self.n..columns.end * self.n].chunks_exact_mut(self.n) {
            let x = column[k..].first_chunk_mut().expect("the rows exist");
            *x = mix(*x);
        }
    }

    /// Applies `mix` to the `N` elements from column `k` on in each of some rows.
    #[inline(always)]
    pub fn mix_columns<const N: usize>(&mut self, k: usize, rows: Range<usize>, mix: impl Fn([S; N]) -> [S; N]) {
        let (mut columns, count) = (self.elements[k * self.n..].chunks_exact_mut(self.n), rows.len());
        let mut columns: [&mut [S]; N] =
            from_fn(|_| &mut columns.next().expect("the columns exist")[rows.start..][..count]);
        vectorised(
            #[inline(always)]
            move || {
                assert!(columns.iter().all(|column| column.len() == count));
                for i in 0..count {
                    let mixed = mix(from_fn(|c| columns[c][i]));
                    columns.iter_mut().zip(mixed).for_each(|(column, x)| column[i] = x);
                }
            },
        );
    }

    /// Multiplies the part with these rows and columns by a matrix on one side.
    pub fn multiply(&mut self, threads: &dyn Threads, [rows, columns]: [Range<usize>; 2], factor: Factor<'_, S>) {
        if rows.is_empty() || columns.is_empty() {
            return;
        }
        let mut old = Vec::with_capacity(rows.len() * columns.len());
        for j in columns.clone() {
            let part = &mut self.elements[j * self.n..][rows.clone()];
            old.extend_from_slice(part);
            part.fill(0.0.into());
        }
        let old = MatRef::from_column_major_slice(&old, rows.len(), columns.len());
        let operands = match factor {
            Factor::Left(left) => [left.matrix(), old],
            Factor::Right(right) => [old, right.matrix()],
        };
        add_product(threads, self.matrix_mut().get_mut(rows, columns), 1.0, operands);
    }
}

#[derive(Clone, Copy)]
pub enum Factor<'a, S> {
    Left(&'a Square<S>),
    Right(&'a Square<S>),
}

/// A Householder reflection `q = 1 - τ v vᴴ` of `N` neighbouring rows, with LAPACK's signs. `v` starts with 1.
#[derive(Clone, Copy)]
pub struct Reflection<S, const N: usize> {
    tau: S,
    v: [S; N],
}

impl<S: Field, const N: usize> Reflection<S, N> {
    /// The reflection whose adjoint leaves nothing of `x` but a first element, and that element.
    pub fn clearing(mut x: [S; N]) -> (Self, S) {
        if x[1..].iter().all(|&x| x == 0.0.into()) && x[0].widen().im == 0.0 {
            return (Reflection { tau: 0.0.into(), v: x }, x[0]);
        }
        let squares = |x: &[S; N]| x.iter().map(|x| x.widen().norm_sqr()).sum::<f64>();
        let mut exponent = 0;
        if !(1e-200..1e200).contains(&squares(&x)) {
            exponent = largest_exponent(&x).unwrap_or(0);
            scale(&mut x, -exponent);
        }
        let length = -squares(&x).sqrt().copysign(x[0].widen().re);
        let excess = x[0] - S::from(length);
        let factor = S::from(1.0).over(excess);
        let mut left = [S::from(length)];
        if exponent != 0 {
            scale(&mut left, exponent);
        }
        let tau = S::narrow(excess.widen() / -length);
        (Reflection { tau, v: from_fn(|i| if i == 0 { 1.0.into() } else { x[i] * factor }) }, left[0])
    }

    /// `qᴴ x` for a column.
    #[inline(always)]
    pub fn on_column(&self, x: [S; N]) -> [S; N] {
        let amount = self.tau.conjugate() * (1..N).fold(x[0], |sum, i| sum + self.v[i].conjugate() * x[i]);
        from_fn(|i| x[i] - if i == 0 { amount } else { amount * self.v[i] })
    }

    /// `x q` for a row.
    #[inline(always)]
    pub fn on_row(&self, x: [S; N]) -> [S; N] {
        let amount = self.tau * (1..N).fold(x[0], |sum, i| sum + self.v[i] * x[i]);
        from_fn(|i| x[i] - if i == 0 { amount } else { amount * self.v[i].conjugate() })
    }
}

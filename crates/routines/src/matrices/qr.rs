//! The QR factorisation.
//!
//! It is our own for two reasons. faer's takes what is left of a column for zero once it is below `16 m ε` of the whole,
//! which for `f32` and half a million rows is every column. And its sums down a column are chains, whose error grows
//! with the number of rows and would hide whether two columns are dependent.
//!
//! A tall matrix is cut into *leaves* of rows that fit in the cache, and threads replace each by its own `r`. The stack
//! of those has the same `r` as the matrix. The first `n` rows are stacked as they are: reflections take their signs
//! from those rows, so the signs come out as if nothing had been cut.

use std::sync::{Mutex, PoisonError};

use bytemuck::cast_slice;
use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef};
use pulp::Arch;

use super::element::{Element, largest_exponent, times_two_to};
use super::reflections::{BLOCK, PANEL, Reflections};
use super::sharing::{Alone, MOVE_WORK, Threads, for_each_strip, for_each_tile, share, strip_width};
use super::vectors::Columns;
use super::{fill, matrix, matrix_mut, row, row_mut};

/// The least size of a leaf. Twice this still fits in a core's own cache.
const LEAF_BYTES: usize = 256 << 10;
/// A leaf is at least this many times as tall as wide, so that the stack adds little to the work.
const LEAF_RATIO: usize = 8;
/// A narrow leaf needs no more rows than this, and a few of its columns then fit in the first cache.
const LEAF_ROWS: usize = 1024;
/// The rows that are transposed together. Their addresses stay in registers.
const COPIED_ROWS: usize = 8;

/// Writes the factors. If `q` is empty it is not formed.
pub fn qr<T: Element>(threads: &dyn Threads, a: &[T], [m, n]: [usize; 2], q: &mut [T], r: &mut [T]) {
    // Scaling a column scales that of `r` and changes nothing else, so each is brought near 1.
    let Some(exponents) = column_exponents(threads, a, n) else {
        q.fill(T::nan_impl());
        return r.fill(T::nan_impl());
    };
    let (basis, scaled) = factorise(threads, matrix(a, [m, n]), &exponents, !q.is_empty());
    let scalings: Vec<_> = exponents.iter().map(|&exponent| times_two_to(exponent)).collect();
    fill(r, n, |i, j| if i > j { T::zeroed() } else { scalings[j](scaled[(i, j)]) });
    if !q.is_empty() {
        let (k, width) = (m.min(n), q.len() / m);
        basis.multiply(threads, Mat::identity(k, k).as_ref(), matrix_mut(q, [m, width]));
    }
}

/// The exponent of each column's largest part, unless some element is not finite.
fn column_exponents<T: Element>(threads: &dyn Threads, a: &[T], n: usize) -> Option<Vec<i32>> {
    let (parts, each) = (cast_slice::<T, T::Part>(a), size_of::<T>() / size_of::<T::Part>());
    // Short rows are read several at a time, so that the inner loop is long enough for vectors.
    let length = (n * each).max(1) * 64_usize.div_ceil(n.max(1)).min(a.len() / n.max(1)).max(1);
    let peaks = Mutex::new(vec![0.0_f64; n]);
    let band = length * strip_width(parts.len().div_ceil(length), a.len() * MOVE_WORK / 2);
    share(threads, parts.chunks(band).collect(), &|_, band| {
        let mut found = vec![0.0; length];
        Arch::new().dispatch(
            #[inline(always)]
            || {
                for row in band.chunks(length) {
                    for (peak, x) in found.iter_mut().zip(row) {
                        // NaN counts as infinite.
                        let size = x.widen().re.abs();
                        let size = if size < f64::INFINITY { size } else { f64::INFINITY };
                        *peak = if size > *peak { size } else { *peak };
                    }
                }
            },
        );
        let mut peaks = peaks.lock().unwrap_or_else(PoisonError::into_inner);
        found.iter().enumerate().for_each(|(at, &size)| peaks[at / each % n] = size.max(peaks[at / each % n]));
    });
    peaks.into_inner().unwrap_or_else(PoisonError::into_inner).iter().map(|peak| largest_exponent([peak])).collect()
}

/// The square factor `q`.
pub enum Basis<T> {
    Whole(Reflections<T>),
    /// The factor of each leaf, with its number of rows, and that of their stack.
    Cut(Vec<(Reflections<T>, usize)>, Box<Basis<T>>),
}

/// `q`, and the first `min(m, n)` rows of `r`, for the matrix whose column `j` is that of `a` over `2^exponents[j]`. Its
/// elements must be at most about 1. Unless `q` is `wanted`, it may be incomplete.
pub fn factorise<T: Element>(
    threads: &dyn Threads,
    a: MatRef<'_, T>,
    exponents: &[i32],
    wanted: bool,
) -> (Basis<T>, Mat<T>) {
    let (m, n) = a.shape();
    let least = (LEAF_BYTES / size_of::<T>() / n.max(1)).min(LEAF_ROWS).max(LEAF_RATIO * n);
    let count = m.saturating_sub(n) / least / 2 * 2;
    if count == 0 || n == 0 {
        let mut r = Mat::zeros(m.min(n), n);
        return (Basis::Whole(reflect(threads, a, exponents, r.as_mut())), r);
    }
    let mut stack = Mat::zeros((count + 1) * n, n);
    let (top, mut rest) = stack.as_mut().split_at_row_mut(n);
    copy(a.get(..n, ..), exponents, top);
    let (mut leaves, mut tasks) = (Vec::from_iter((0..count).map(|_| None)), Vec::new());
    for leaf in &mut leaves {
        let r;
        (r, rest) = rest.split_at_row_mut(n);
        tasks.push((leaf, r));
    }
    let start = |leaf: usize| n + leaf * (m - n) / count;
    share(threads, tasks, &|number, (leaf, r)| {
        let rows = a.get(start(number)..start(number + 1), ..);
        *leaf = Some((reflect(&Alone, rows, exponents, r), rows.nrows())).filter(|_| wanted);
    });
    let (basis, r) = factorise(threads, stack.as_ref(), &vec![0; n], wanted);
    (Basis::Cut(leaves.into_iter().flatten().collect(), Box::new(basis)), r)
}

/// Factorises a matrix in one piece, and writes the upper triangle of `r`.
fn reflect<T: Element>(
    threads: &dyn Threads,
    a: MatRef<'_, T>,
    exponents: &[i32],
    mut r: MatMut<'_, T>,
) -> Reflections<T> {
    let ((m, n), steps) = (a.shape(), r.nrows());
    let mut columns = Columns::zeros(m, n);
    for_each_strip(threads, columns.matrix_mut().get_mut(..m, ..), m * n * MOVE_WORK, &|[_, j], strip| {
        copy(a.subcols(j, strip.ncols()), &exponents[j..], strip);
    });
    let mut q = Reflections::new(columns);
    for block in (0..steps).step_by(BLOCK) {
        let end = steps.min(block + BLOCK);
        for j in block..end {
            if j % PANEL == 0 {
                q.reduce(&Alone, block..j, j..end.min(j + PANEL));
            }
            q.reduce(&Alone, j - j % PANEL..j, j..j + 1);
            q.vectors.column(j)[..j].iter().enumerate().for_each(|(i, &x)| r[(i, j)] = x);
            r[(j, j)] = q.push(j).1;
        }
        q.reduce(threads, block..end, end..n);
    }
    r.get_mut(.., steps..).copy_from(q.vectors.matrix().get(..steps, steps..));
    q
}

impl<T: Element> Basis<T> {
    /// Writes the first columns of `q` times the identity, whose top left is replaced by the square `corner`.
    pub fn multiply(&self, threads: &dyn Threads, corner: MatRef<'_, T>, product: MatMut<'_, T>) {
        let (leaves, stack) = match self {
            Basis::Whole(q) => return multiply(threads, q, corner, corner.ncols(), product),
            Basis::Cut(leaves, stack) => (leaves, stack),
        };
        let (n, height) = (corner.nrows(), (leaves.len() + 1) * corner.nrows());
        let mut stacked = Mat::zeros(height, product.ncols().min(height));
        stack.multiply(threads, corner, stacked.as_mut());
        let (mut top, mut rest) = product.split_at_row_mut(n);
        top.fill(T::zeroed());
        top.get_mut(.., ..stacked.ncols()).copy_from(stacked.get(..n, ..));
        // The columns past those of the stack are the leaves' own last ones, a leaf at a time.
        let (mut tasks, mut own) = (Vec::new(), height);
        for (q, rows) in leaves {
            let band;
            (band, rest) = rest.split_at_row_mut(*rows);
            tasks.push((q, own, band));
            own += rows - n;
        }
        share(threads, tasks, &|number, (q, own, band)| {
            multiply(&Alone, q, stacked.as_ref().subrows((number + 1) * n, n), own, band);
        });
    }
}

/// Writes `q x`. `x` has `corner` at its top left, and below that a diagonal of ones from the column `ones_from` on.
fn multiply<T: Element>(
    threads: &dyn Threads,
    q: &Reflections<T>,
    corner: MatRef<'_, T>,
    ones_from: usize,
    product: MatMut<'_, T>,
) {
    let (m, width) = product.shape();
    let mut x = Columns::zeros(m, width);
    x.matrix_mut().get_mut(..corner.nrows(), ..corner.ncols()).copy_from(corner);
    (corner.nrows()..m).zip(ones_from..width).for_each(|at| x.matrix_mut()[at] = T::one_impl());
    q.multiply(threads, &mut x);
    let (height, x, band) = (x.height, &x, strip_width(m, m * width * MOVE_WORK));
    for_each_tile(threads, product, [band, width], &|[first, _], mut rows| {
        if rows.col_stride() != 1 {
            return rows.copy_from(x.matrix().subrows(first, rows.nrows()));
        }
        let columns: Vec<&[T]> = x.chunks_exact(height).map(|column| &column[first..]).collect();
        for i in 0..rows.nrows() {
            row_mut(rows.rb_mut(), i).iter_mut().zip(&columns).for_each(|(to, from)| *to = from[i]);
        }
    });
}

/// Copies a matrix of either layout into contiguous columns, and divides each by two to its exponent.
fn copy<T: Element>(from: MatRef<'_, T>, exponents: &[i32], to: MatMut<'_, T>) {
    let columns = to.col_iter_mut().map(|to| to.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut());
    let mut columns: Vec<_> =
        columns.zip(exponents).map(|(to, &exponent)| (to, times_two_to::<T>(-exponent))).collect();
    let whole = if from.col_stride() == 1 { from.nrows() / COPIED_ROWS } else { 0 };
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for tile in 0..whole {
                let mut rows = [&[][..]; COPIED_ROWS];
                for (i, slice) in rows.iter_mut().enumerate() {
                    *slice = &row(from, tile * COPIED_ROWS + i)[..columns.len()];
                }
                for (j, (column, scaled)) in columns.iter_mut().enumerate() {
                    let mut elements = [T::zeroed(); COPIED_ROWS];
                    elements.iter_mut().zip(rows).for_each(|(x, row)| *x = scaled(row[j]));
                    column.as_chunks_mut().0[tile] = elements;
                }
            }
        },
    );
    for (j, (column, scaled)) in columns.iter_mut().enumerate() {
        (whole * COPIED_ROWS..from.nrows()).for_each(|i| column[i] = scaled(from[(i, j)]));
    }
}

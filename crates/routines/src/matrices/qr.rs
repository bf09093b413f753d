//! The QR factorisation.
//!
//! It is our own for two reasons. faer's takes what is left of a column for zero once it is below `16 m ε` of the whole,
//! which for `f32` and half a million rows is every column. And its sums down a column are chains, whose error grows
//! with the number of rows and would hide whether two columns are dependent.
//!
//! A tall matrix is cut into *leaves* of rows that fit in the cache, and threads replace each by its own `r`. The stack
//! of those has the same `r` as the matrix. The first `n` rows are stacked as they are: reflections take their signs
//! from those rows, so the signs come out as if nothing had been cut.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, cast_slice};
use faer::{Mat, MatMut, MatRef};

use super::element::{Element, largest_exponent, times_two_to};
use super::reflections::{BLOCK, PANEL, Reflections};
use super::sharing::{Alone, MOVE_WORK, Threads, for_each_strip, for_each_tile, share, strip_width};
use super::turning::{read_columns, write_columns};
use super::vectors::{Columns, vectorised};
use super::{fill, matrix_mut};

/// The least size of a leaf. Twice this still fits in a core's own cache.
const LEAF_BYTES: usize = 256 << 10;
/// A leaf is at least this many times as tall as wide, so that the stack adds little to the work.
const LEAF_RATIO: usize = 8;
/// A narrow leaf needs no more rows than this, and a few of its columns then fit in the first cache.
const LEAF_ROWS: usize = 1024;
/// But it takes at least this much, which repays its allocations.
const NARROW_LEAF_BYTES: usize = 24 << 10;

/// Writes the factors. If `q` is empty it is not formed.
pub fn qr<T: Element>(threads: &dyn Threads, a: &[T], [m, n]: [usize; 2], q: &mut [T], r: &mut [T]) {
    // Scaling a column scales that of `r` and changes nothing else, so each is brought near 1.
    let Some(exponents) = column_exponents(threads, a, n) else {
        q.fill(T::nan_impl());
        return r.fill(T::nan_impl());
    };
    let read: Reader<'_, T> = &|[i, j], to| read_columns(a.get(i * n + j..).unwrap_or(&[]), n, &exponents[j..], to);
    let scaled = match leaves::<T>([m, n]) {
        leaves if !leaves.is_empty() && q.len() == m * n => factorise_within(threads, &leaves, n, read, q),
        _ => {
            let (basis, scaled) = factorise(threads, [m, n], read, !q.is_empty());
            if !q.is_empty() {
                let (k, width) = (m.min(n), q.len() / m);
                basis.multiply(threads, Mat::identity(k, k).as_ref(), matrix_mut(q, [m, width]));
            }
            scaled
        }
    };
    let scalings: Vec<_> = exponents.iter().map(|&exponent| times_two_to(exponent)).collect();
    fill(r, n, |i, j| if i > j { T::zeroed() } else { scalings[j](scaled[(i, j)]) });
}

/// The exponent of each column's largest part, unless some element is not finite.
fn column_exponents<T: Element>(threads: &dyn Threads, a: &[T], n: usize) -> Option<Vec<i32>> {
    // Without their signs, floats are ordered as their bits, and NaN comes last.
    let (each, work) = (size_of::<T>() / size_of::<T::Part>(), a.len() * MOVE_WORK / 2);
    let peaks: Vec<f64> = match size_of::<T::Part>() {
        4 => column_peaks(threads, cast_slice(a), n * each, work, |x: u32| x << 1, |x| f32::from_bits(x >> 1).into()),
        _ => column_peaks(threads, cast_slice(a), n * each, work, |x: u64| x << 1, |x| f64::from_bits(x >> 1)),
    };
    peaks.chunks(each).map(largest_exponent).collect()
}

/// The `value` of the largest `key` in each column of some words.
fn column_peaks<W: Pod + Ord + Send + Sync>(
    threads: &dyn Threads,
    words: &[W],
    width: usize,
    work: usize,
    key: impl Fn(W) -> W + Sync,
    value: fn(W) -> f64,
) -> Vec<f64> {
    // Short rows are read several at a time, so that the inner loop is long, and a whole number of vectors.
    let together =
        if width < 64 { (128 / width.max(1)).next_multiple_of(32).min(words.len() / width.max(1)) } else { 1 };
    let (length, peaks) = ((width * together).max(1), Mutex::new(vec![W::zeroed(); width]));
    share(threads, words.chunks(length * strip_width(words.len().div_ceil(length), work)).collect(), &|_, band| {
        let mut found = vec![W::zeroed(); length];
        vectorised(
            #[inline(always)]
            || {
                for rows in band.chunks(length) {
                    for (peak, &x) in found.iter_mut().zip(rows) {
                        *peak = key(x).max(*peak);
                    }
                }
            },
        );
        let mut peaks = peaks.lock().unwrap_or_else(PoisonError::into_inner);
        for row in found.chunks(width) {
            peaks.iter_mut().zip(row).for_each(|(peak, &x)| *peak = x.max(*peak));
        }
    });
    peaks.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().map(value).collect()
}

/// Fills contiguous columns with the part of a matrix that starts at a row and a column.
type Reader<'a, T> = &'a (dyn Fn([usize; 2], MatMut<'_, T>) + Sync);

/// The [`Reader`] of a matrix that lies in columns already.
pub fn copier<T: Element>(a: &Mat<T>) -> impl Fn([usize; 2], MatMut<'_, T>) + Sync {
    |[i, j], mut to| to.copy_from(a.submatrix(i, j, to.nrows(), to.ncols()))
}

/// The square factor `q`.
pub enum Basis<T> {
    Whole(Reflections<T>),
    /// The factor of each leaf, with its number of rows, and that of their stack.
    Cut(Vec<(Reflections<T>, usize)>, Box<Basis<T>>),
}

/// `q`, and the first `min(m, n)` rows of `r`, for a matrix whose elements are at most about 1. Unless `q` is `wanted`,
/// it may be incomplete.
pub fn factorise<T: Element>(
    threads: &dyn Threads,
    [m, n]: [usize; 2],
    read: Reader<'_, T>,
    wanted: bool,
) -> (Basis<T>, Mat<T>) {
    let leaves = leaves::<T>([m, n]);
    if leaves.is_empty() {
        let mut r = Mat::zeros(m.min(n), n);
        return (Basis::Whole(reflect(threads, [m, n], read, r.as_mut())), r);
    }
    let mut kept = Vec::from_iter(leaves.iter().map(|_| None));
    let stack = stack_leaves(threads, &leaves, n, read, kept.iter_mut(), &|kept, q| *kept = wanted.then_some(q));
    let (basis, r) = factorise(threads, [stack.nrows(), n], &copier(&stack), wanted);
    (Basis::Cut(kept.into_iter().flatten().zip(leaves.iter().map(Range::len)).collect(), Box::new(basis)), r)
}

/// The rows of each leaf. There are none unless the matrix is tall.
fn leaves<T>([m, n]: [usize; 2]) -> Vec<Range<usize>> {
    let rows_in = |bytes: usize| bytes / size_of::<T>() / n.max(1);
    let least = LEAF_ROWS.clamp(rows_in(NARROW_LEAF_BYTES), rows_in(LEAF_BYTES)).max(LEAF_RATIO * n);
    let count = if n == 0 { 0 } else { m.saturating_sub(n) / least / 2 * 2 };
    let start = |leaf: usize| n + leaf * (m - n) / count;
    (0..count).map(|leaf| start(leaf)..start(leaf + 1)).collect()
}

/// The first `n` rows above the `r` of each leaf. A leaf's `q` goes to `keep`, with the next of the `places`.
fn stack_leaves<T: Element, Place: Send>(
    threads: &dyn Threads,
    leaves: &[Range<usize>],
    n: usize,
    read: Reader<'_, T>,
    places: impl Iterator<Item = Place>,
    keep: &(dyn Fn(Place, Reflections<T>) + Sync),
) -> Mat<T> {
    let mut stack = Mat::zeros((leaves.len() + 1) * n, n);
    let (top, mut rest) = stack.as_mut().split_at_row_mut(n);
    read([0, 0], top);
    let mut tasks = Vec::new();
    for place in places {
        let r;
        (r, rest) = rest.split_at_row_mut(n);
        tasks.push((place, r));
    }
    share(threads, tasks, &|number, (place, r)| {
        let rows = &leaves[number];
        keep(place, reflect(&Alone, [rows.len(), n], &|[i, j], to| read([rows.start + i, j], to), r));
    });
    stack
}

/// Writes the reduced `q` of a matrix with leaves, and returns `r`.
///
/// Each leaf's vectors wait for the stack in the leaf's own rows of `q`. Fresh pages for them would cost more than all
/// the arithmetic of a thin matrix.
fn factorise_within<T: Element>(
    threads: &dyn Threads,
    leaves: &[Range<usize>],
    n: usize,
    read: Reader<'_, T>,
    q: &mut [T],
) -> Mat<T> {
    let (top, mut rest) = q.split_at_mut(n * n);
    let band = |rows: &Range<usize>| (None, rest.split_off_mut(..rows.len() * n).expect("`q` has the leaf's rows"));
    let mut bands: Vec<(Option<Reflections<T>>, &mut [T])> = leaves.iter().map(band).collect();
    let stack = stack_leaves(threads, leaves, n, read, bands.iter_mut(), &|(kept, band), mut q| {
        let rows = band.len() / n;
        band.chunks_mut(rows).enumerate().for_each(|(j, to)| to.copy_from_slice(&q.vectors.column(j)[..rows]));
        q.vectors = Columns::zeros(0, 0);
        *kept = Some(q);
    });
    let (basis, r) = factorise(threads, [stack.nrows(), n], &copier(&stack), true);
    let mut stacked = stack;
    basis.multiply(threads, Mat::identity(n, n).as_ref(), stacked.as_mut());
    matrix_mut(top, [n, n]).copy_from(stacked.get(..n, ..));
    share(threads, bands, &|number, (kept, band)| {
        let (mut q, rows) = (kept.expect("each leaf has been factorised"), band.len() / n);
        q.vectors = Columns::zeros(rows, n);
        let height = q.vectors.height;
        q.vectors.chunks_mut(height).zip(band.chunks(rows)).for_each(|(to, from)| to[..rows].copy_from_slice(from));
        multiply(&Alone, &q, stacked.as_ref().subrows((number + 1) * n, n), n, matrix_mut(band, [rows, n]));
    });
    r
}

/// Factorises a matrix in one piece, and writes the upper triangle of `r`.
fn reflect<T: Element>(
    threads: &dyn Threads,
    [m, n]: [usize; 2],
    read: Reader<'_, T>,
    mut r: MatMut<'_, T>,
) -> Reflections<T> {
    let (steps, mut columns) = (r.nrows(), Columns::zeros(m, n));
    for_each_strip(threads, columns.matrix_mut().get_mut(..m, ..), m * n * MOVE_WORK, read);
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
    let band = strip_width(m, m * width * MOVE_WORK);
    for_each_tile(threads, product, [band, width], &|[first, _], rows| {
        write_columns(x.matrix().subrows(first, rows.nrows()), rows);
    });
}

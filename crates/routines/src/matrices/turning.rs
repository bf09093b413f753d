//! Copying between the rows that a matrix is given in, and the columns that reflections work on.

#![allow(clippy::needless_range_loop, reason = "loops of a constant length index several arrays, and must unroll")]

use std::array::from_fn;

use faer::reborrow::ReborrowMut;
use faer::traits::math_utils::{from_f64, mul_real};
use faer::{MatMut, MatRef};

use super::element::{Element, times_two_to};
use super::row_mut;
use super::vectors::vectorised;

/// The rows that are transposed together. Their addresses stay in registers.
const COPIED_ROWS: usize = 8;
/// Rows up to this length are too short to be written one at a time.
const SHORT_ROW: usize = 8;

/// Fills contiguous columns from rows that start `step` elements apart, and divides each by two to its exponent.
pub fn read_columns<T: Element>(rows: &[T], step: usize, exponents: &[i32], to: MatMut<'_, T>) {
    let (m, n) = to.shape();
    let columns = to.col_iter_mut().map(|to| to.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut());
    let columns = columns.zip(exponents).map(|(to, &exponent)| (to, over_two_to::<T>(exponent)));
    match (n, step) {
        (1, 1) => read_narrow::<T, 1>(&rows[..m], columns),
        (2, 2) => read_narrow::<T, 2>(&rows[..2 * m], columns),
        (3, 3) => read_narrow::<T, 3>(&rows[..3 * m], columns),
        (4, 4) => read_narrow::<T, 4>(&rows[..4 * m], columns),
        _ => read_tiles(rows, step, m, &mut Vec::from_iter(columns)),
    }
}

/// The function that divides by `2^exponent` in the type's own precision, for an exponent that one of its numbers has.
fn over_two_to<T: Element>(exponent: i32) -> impl Fn(T) -> T {
    let [half, rest] = [exponent / 2, exponent - exponent / 2].map(|part| from_f64(times_two_to(-part)(1.0)));
    #[inline(always)]
    move |x| mul_real(&mul_real(&x, &half), &rest)
}

/// With a constant width, the compiler loads whole vectors of rows and shuffles the columns out of them.
fn read_narrow<'a, T: Element, const N: usize>(
    rows: &[T],
    mut columns: impl Iterator<Item = (&'a mut [T], impl Fn(T) -> T)>,
) {
    let (rows, _) = rows.as_chunks::<N>();
    let columns: [_; N] = from_fn(|_| columns.next().expect("there are so many columns"));
    vectorised(
        #[inline(always)]
        move || {
            assert!(columns.iter().all(|(column, _)| column.len() == rows.len()));
            for (i, &row) in rows.iter().enumerate() {
                for j in 0..N {
                    columns[j].0[i] = columns[j].1(row[j]);
                }
            }
        },
    );
}

fn read_tiles<T: Element>(from: &[T], step: usize, height: usize, columns: &mut [(&mut [T], impl Fn(T) -> T)]) {
    let whole = height / COPIED_ROWS;
    vectorised(
        #[inline(always)]
        || {
            for tile in 0..whole {
                let mut rows = [&[][..]; COPIED_ROWS];
                for (i, slice) in rows.iter_mut().enumerate() {
                    *slice = &from[(tile * COPIED_ROWS + i) * step..][..columns.len()];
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
        (whole * COPIED_ROWS..height).for_each(|i| column[i] = scaled(from[i * step + j]));
    }
}

/// Copies contiguous columns into a matrix of either layout.
pub fn write_columns<T: Element>(from: MatRef<'_, T>, mut to: MatMut<'_, T>) {
    let columns = from.col_iter().map(|column| column.try_as_col_major().expect("columns are contiguous").as_slice());
    if to.row_stride() == 1 {
        to.copy_from(from);
    } else if to.ncols() <= SHORT_ROW {
        for (to, from) in to.col_iter_mut().zip(columns) {
            to.iter_mut().zip(from).for_each(|(to, &x)| *to = x);
        }
    } else {
        let columns = Vec::from_iter(columns);
        for i in 0..to.nrows() {
            row_mut(to.rb_mut(), i).iter_mut().zip(&columns).for_each(|(to, from)| *to = from[i]);
        }
    }
}

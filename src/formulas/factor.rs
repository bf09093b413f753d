//! Factorisations as loops over columns, for those that one side of the bridge has no operation for.
//!
//! Masks take the place of shrinking slices, so each step has the same shapes, and batch axes need no care.

use tracelift_ir::{Axes, Contraction, DType, Draft, Monoid, Primitive, Value};

use super::arrays::{conj, is_extreme, parts};
use super::step::{Step, ensure};

/// The last two axes of a batch of matrices, with the number of each element's row and column.
pub struct Grid<'a> {
    pub shape: Vec<usize>,
    /// The axis along which the row changes, and the one along which the column does.
    pub down: usize,
    pub across: usize,
    pub rows: Value<'a>,
    pub columns: Value<'a>,
}

impl<'a> Grid<'a> {
    pub fn of(a: Value<'a>) -> Step<Grid<'a>> {
        let (batch, m, n) = matrix_shape(a)?;
        let (down, across) = (batch.len(), batch.len() + 1);
        let rows = a.draft().iota(DType::I32, &[&batch[..], &[m, 1]].concat(), down);
        let columns = a.draft().iota(DType::I32, &[&batch[..], &[1, n]].concat(), across);
        Ok(Grid { shape: a.shape().to_vec(), down, across, rows, columns })
    }

    /// Runs `step` on each diagonal position. Each step gives the carry, and then a number for each matrix; those
    /// numbers are returned last, along a last axis.
    pub fn sweep(
        &self,
        carry: &[Value<'a>],
        step: impl FnOnce(&[Value<'a>], Value<'a>) -> Vec<Value<'a>>,
    ) -> Step<Vec<Value<'a>>> {
        let (batch, steps) = (&self.shape[..self.down], self.shape[self.down].min(self.shape[self.across]));
        let draft = self.rows.draft();
        let positions = draft.iota(DType::I32, &[steps], 0);
        let mut results = draft.scan(false, carry, &[positions], |carry, j| Ok(step(carry, j[0])))?;
        let numbers = results[carry.len()].reshape(&[&[steps], batch].concat());
        results[carry.len()] = numbers.transpose(&(1..=batch.len()).chain([0]).collect::<Vec<_>>());
        Ok(results)
    }

    /// One step of Gaussian elimination, which stores its multipliers below the diagonal.
    fn eliminate(&self, a: Value<'a>, j: Value<'a>) -> Value<'a> {
        let Grid { down, across, rows, columns, .. } = *self;
        let (row, column) = (line(a, down, rows, j), line(a, across, columns, j));
        let (pivot, below) = (line(row, across, columns, j), rows.gt(j));
        let multipliers = column / pivot.ne(0).select(pivot, 1);
        let updated = columns.gt(j).select(a - multipliers * row, a);
        below.select(columns.eq(j).select(multipliers, updated), a)
    }
}

/// The batch axes, rows and columns of `a`.
pub fn matrix_shape(a: Value) -> Step<(Vec<usize>, usize, usize)> {
    let ty = a.ty();
    ensure!(ty.rank() >= 2 && ty.dtype.is_inexact(), "it needs a matrix of floats, but got {ty}");
    Ok((ty.shape[..ty.rank() - 2].to_vec(), ty.shape[ty.rank() - 2], ty.shape[ty.rank() - 1]))
}

pub fn transpose_matrix(a: Value) -> Step<Value> {
    let down = matrix_shape(a)?.0.len();
    Ok(a.swap_axes(down, down + 1))
}

pub fn adjoint(a: Value) -> Step<Value> {
    transpose_matrix(a).map(conj)
}

/// The product of matrices with the same batch axes.
pub fn product<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let down = x.rank().saturating_sub(2);
    let contract = [down + 1, down].map(|axis| Axes::from_elem(axis, 1));
    let contraction = Contraction { contract, batch: [(0..down).collect(), (0..down).collect()] };
    x.draft().apply(Primitive::Dot(Box::new(contraction)), &[x, y])
}

/// The Hermitian matrix with the lower triangle of `a`.
pub fn hermitian(a: Value) -> Step<Value> {
    let (Grid { rows, columns, .. }, lower) = (Grid::of(a)?, triangle(a, true)?);
    Ok(rows.eq(columns).select(parts(a)[0].convert(a.dtype()), lower + adjoint(lower)?))
}

/// A batch of matrices with ones on the diagonal.
pub fn identity<'a>(draft: &'a Draft, dtype: DType, batch: &[usize], rows: usize, columns: usize) -> Value<'a> {
    let numbers = |axis| draft.iota(DType::I32, &[batch, &[rows, columns]].concat(), batch.len() + axis);
    numbers(0).eq(numbers(1)).convert(dtype)
}

/// The lower or upper triangle of `a`, and zeros.
pub fn triangle(a: Value, lower: bool) -> Step<Value> {
    let Grid { rows, columns, .. } = Grid::of(a)?;
    Ok(if lower { rows.ge(columns) } else { rows.le(columns) }.select(a, 0))
}

pub fn diagonal(a: Value) -> Step<Value> {
    let Grid { rows, columns, across, .. } = Grid::of(a)?;
    Ok(rows.eq(columns).select(a, 0).reduce(Monoid::Add, &[across]))
}

/// The squared norms of the vectors that lie along `axis`, which is kept.
pub fn squared_norms(a: Value, axis: usize) -> Value {
    parts(conj(a) * a)[0].reduce_keeping(Monoid::Add, &[axis])
}

/// The row or column of `a` whose number along `axis` is `wanted`, keeping that axis.
pub fn line<'a>(a: Value<'a>, axis: usize, numbers: Value<'a>, wanted: Value<'a>) -> Value<'a> {
    numbers.eq(wanted).select(a, 0).reduce_keeping(Monoid::Add, &[axis])
}

/// `a` with two rows or two columns exchanged.
pub fn exchange<'a>(a: Value<'a>, axis: usize, numbers: Value<'a>, [i, j]: [Value<'a>; 2]) -> Value<'a> {
    let others = numbers.eq(j).select(line(a, axis, numbers, i), a);
    numbers.eq(i).select(line(a, axis, numbers, j), others)
}

/// The least of `numbers` along `axes` where `a` is largest within `allowed`, keeping those axes.
pub fn pivot<'a>(a: Value<'a>, allowed: Value<'a>, numbers: Value<'a>, axes: &[usize]) -> Value<'a> {
    // Like LAPACK, this measures a complex number by the sum of its parts' sizes.
    let size = parts(a).into_iter().map(Value::abs).reduce(|x, y| x + y).expect("a number has a part");
    let found = is_extreme(Monoid::Max, allowed.select(size, -1), axes);
    found.select(numbers, f64::INFINITY).reduce_keeping(Monoid::Min, axes)
}

/// The results of `Linalg::Lu`.
pub fn lu(a: Value<'_>) -> Step<[Value<'_>; 3]> {
    let grid @ &Grid { down, across, rows, columns, .. } = &Grid::of(a)?;
    let results = grid.sweep(&[a, rows], |carry, j| {
        let row = pivot(line(carry[0], across, columns, j), rows.ge(j), rows, &[down]);
        let exchanged = |x| exchange(x, down, rows, [j, row]);
        vec![grid.eliminate(exchanged(carry[0]), j), exchanged(carry[1]), row]
    })?;
    Ok([results[0], results[2], results[1].take(across, 0)])
}

/// The results of `Linalg::CompletePivots`.
pub fn complete_pivots(a: Value<'_>) -> Step<[Value<'_>; 3]> {
    let grid @ &Grid { down, across, rows, columns, .. } = &Grid::of(a)?;
    let results = grid.sweep(&[a, rows, columns], |carry, j| {
        let row = pivot(carry[0], rows.ge(j) & columns.ge(j), rows, &[down, across]);
        let column = pivot(line(carry[0], down, rows, row), columns.ge(j), columns, &[across]);
        let by_row = |x| exchange(x, down, rows, [j, row]);
        let by_column = |x| exchange(x, across, columns, [j, column]);
        let next = grid.eliminate(by_column(by_row(carry[0])), j);
        vec![next, by_row(carry[1]), by_column(carry[2]), row.ne(j) ^ column.ne(j)]
    })?;
    Ok([results[1].take(across, 0), results[2].take(down, 0), parity(results[3], down, a.dtype())])
}

/// 1 or -1, by whether an even or an odd number of `swaps` hold along `axis`.
pub fn parity(swaps: Value, axis: usize, dtype: DType) -> Value {
    swaps.select(swaps.draft().integer(dtype, -1), 1).reduce(Monoid::Mul, &[axis])
}

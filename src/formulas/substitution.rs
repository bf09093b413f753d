//! Triangular solves and Cholesky's factorisation as loops, each step of which finds one row from those before it.

use tracelift_ir::{DType, Monoid, Primitive, Value};

use super::arrays::{by_parts, conj, parts};
use super::factor::{Grid, adjoint, transpose_matrix};
use super::step::Step;

/// The result of `Linalg::TriangularSolve`.
pub fn triangular_solve([a, b]: [Value; 2], lower: bool, transpose: bool, unit_diagonal: bool) -> Step<Value> {
    let Grid { down, across, rows, .. } = Grid::of(a)?;
    let (t, is_lower) = (if transpose { transpose_matrix(a)? } else { a }, lower != transpose);
    by_rows(&[b, t], !is_lower, |x, given, j| {
        let weights = given[1].swap_axes(down, across);
        let known = if is_lower { rows.lt(j) } else { rows.gt(j) }.select(weights, 0);
        let rest = given[0] - (known * x).reduce_keeping(Monoid::Add, &[down]);
        if unit_diagonal { rest } else { rest / column(given[1], j) }
    })
}

/// The result of `Linalg::Cholesky`. It is the adjoint that is found by rows.
pub fn cholesky(a: Value) -> Step<Value> {
    let Grid { down, across, rows, columns, .. } = Grid::of(a)?;
    let upper = by_rows(&[adjoint(a)?], false, |upper, given, j| {
        let rest = given[0] - (conj(column(upper, j)) * upper).reduce_keeping(Monoid::Add, &[down]);
        let pivot = parts(column(rest, j))[0];
        let root = pivot.gt(0).select(pivot.sqrt(), f64::NAN);
        columns.gt(j).select(by_parts(rest, |part| part / root), columns.eq(j).select(root.convert(a.dtype()), 0))
    })?;
    let has_failed = upper.is_nan().reduce_keeping(Monoid::Or, &[down, across]);
    Ok(rows.ge(columns).select(by_parts(adjoint(upper)?, |part| has_failed.select(f64::NAN, part)), 0))
}

/// Fills a batch of matrices like the first of `given`, a row at a time. `row` takes what has been found so far, with zeros
/// for the rest, that row of each of `given`, and its number.
fn by_rows<'a>(
    given: &[Value<'a>],
    reverse: bool,
    row: impl FnOnce(Value<'a>, &[Value<'a>], Value<'a>) -> Value<'a>,
) -> Step<Value<'a>> {
    let (draft, shape, down) = (given[0].draft(), given[0].shape(), given[0].rank() - 2);
    let numbers = draft.iota(DType::I32, &shape[down..=down], 0);
    let found = draft.scan(reverse, &[draft.zeros(given[0].dtype(), &shape)], &[numbers], |found, j| {
        let rows: Vec<Value> = given.iter().map(|&x| section(x, down, j[0])).collect();
        let operands = [vec![found[0], row(found[0], &rows, j[0])], corner(shape.len(), down, j[0])].concat();
        Ok(vec![draft.apply(Primitive::DynamicUpdateSlice, &operands)])
    })?;
    Ok(found[0])
}

fn column<'a>(a: Value<'a>, j: Value<'a>) -> Value<'a> {
    section(a, a.rank() - 1, j)
}

/// One position of an axis, which is kept.
fn section<'a>(x: Value<'a>, axis: usize, position: Value<'a>) -> Value<'a> {
    let mut shape = x.shape();
    shape[axis] = 1;
    x.draft().apply(Primitive::DynamicSlice(shape), &[vec![x], corner(x.rank(), axis, position)].concat())
}

/// The index that is `position` on one axis, and 0 on the others.
fn corner(rank: usize, axis: usize, position: Value) -> Vec<Value> {
    (0..rank).map(|other| if other == axis { position } else { position.like(0) }).collect()
}

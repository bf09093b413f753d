//! The eigenvectors of one general matrix, and Sylvester's equation, as loops.

use tracelift_ir::{DType, Monoid, Value};

use super::arrays::by_parts;
use super::eigenvalues::{band, eigenvalues, settled};
use super::factor::{Grid, identity, product, triangle};
use super::scaling::{epsilon, largest_exponent, normalise, times_two_to};
use super::schur::{as_complex, blocks, repeat, schur, tiny, turned};
use super::step::Step;

/// The most rounds of balancing.
const BALANCING_ROUNDS: i64 = 64;

/// The eigenvalues, and then the vectors if they are `wanted`.
pub fn eig(a: Value<'_>, wanted: bool) -> Step<Vec<Value<'_>>> {
    let (n, units) = (a.shape()[0], balancing_units(a)?);
    let (balanced, unit) = normalise(times_two_to(a, units.reshape(&[1, n]) - units), &[0, 1]);
    let mut form = schur(balanced)?;
    let values = eigenvalues(form[0])?;
    let mut results = vec![by_parts(values, |part| part * unit).reshape(&[n])];
    if wanted {
        if !a.dtype().is_complex() {
            let [_, b, c, _] = blocks(form[0])?;
            let eigenvector = [as_complex(b.abs().sqrt()), b.like(0).complex(b.sign() * c.abs().sqrt())];
            form = turned(form.map(as_complex), c.ne(0), eigenvector)?;
        }
        let v = product(form[1], triangular_vectors(form[0], values)?);
        // Each vector's largest element is brought near 1 as the units are restored.
        let exponents = v.ne(0).select(largest_exponent(v, &[]) + units, i64::from(i32::MIN / 2));
        results.push(settled(times_two_to(v, units - exponents.reduce_keeping(Monoid::Max, &[0])), false)?);
    }
    Ok(results)
}

/// The exponents of units in which each row's largest element is near that of its column, as a column.
fn balancing_units(a: Value<'_>) -> Step<Value<'_>> {
    let (draft, n, exponents) = (a.draft(), a.shape()[0], largest_exponent(a, &[]));
    let start = [draft.zeros(DType::I32, &[n, 1]), draft.integer(DType::Bool, 1), draft.integer(DType::I32, 0)];
    let end = repeat(
        &start,
        |state| state[1] & state[2].lt(BALANCING_ROUNDS),
        |state| {
            let none = i64::from(i32::MIN / 2);
            let exponents = a.ne(0).select(exponents + state[0].reshape(&[1, n]) - state[0], none);
            let [row, column] = [1, 0].map(|axis| exponents.reduce(Monoid::Max, &[axis]).reshape(&[n, 1]));
            // Half the difference would level a row with its column, but the other end of each element moves too.
            let steps = row.min(column).gt(none).select((row - column) / 4, 0);
            Ok(vec![state[0] + steps, steps.ne(0).reduce(Monoid::Or, &[0, 1]), state[2] + 1])
        },
    )?;
    Ok(end[0])
}

/// The eigenvectors of a triangle with this column of `values`, a row of all of them at a time, from the last.
fn triangular_vectors<'a>(t: Value<'a>, values: Value<'a>) -> Step<Value<'a>> {
    let (Grid { rows, columns, .. }, draft, n) = (Grid::of(t)?, t.draft(), t.shape()[0]);
    let own = values.reshape(&[1, n]);
    let least = (own.abs() * epsilon(t)).max(tiny(t));
    let steps = [triangle(t, false)?, values.reshape(&[n]), draft.iota(DType::I32, &[n], 0)];
    let x = draft.scan(true, &[identity(draft, t.dtype(), &[], n, n)], &steps, |x, step| {
        let (rest, gap) = ((step[0].reshape(&[n, 1]) * x[0]).reduce_keeping(Monoid::Add, &[0]), own - step[1]);
        let row = rest / gap.abs().lt(least).select(as_complex(least), gap);
        Ok(vec![normalise((rows.eq(step[2]) & columns.gt(step[2])).select(row, x[0]), &[0]).0])
    })?;
    Ok(x[0])
}

/// The solution an element at a time: the columns from the left, and each from the bottom.
pub fn sylvester<'a>([a, b, c]: [Value<'a>; 3], discrete: bool) -> Step<Value<'a>> {
    let (draft, shape, dtype) = (c.draft(), c.shape(), c.dtype());
    let (Grid { rows, columns, .. }, numbers) = (Grid::of(c)?, |size| draft.iota(DType::I32, &[size], 0));
    let (a, b) = (triangle(a, false)?, triangle(b, false)?);
    let diagonal = |x: Value<'a>| Step::Ok(band(x, 0)?.take(1, 0));
    let by_column = [b.swap_axes(0, 1), diagonal(b)?, c.swap_axes(0, 1), numbers(shape[1])];
    let x = draft.scan(false, &[draft.zeros(dtype, &shape)], &by_column, |x, column| {
        let from_left = (x[0] * column[0].reshape(&[1, shape[1]])).reduce(Monoid::Add, &[1]);
        let by_row = [a, diagonal(a)?, column[2], from_left, numbers(shape[0])];
        // The carry is this column of what `a` multiplies: of `x b` if `discrete`, and otherwise of `x`.
        let found = draft.scan(true, &[draft.zeros(dtype, &shape[..1])], &by_row, |known, row| {
            let (from_below, from_left) = ((row[0] * known[0]).reduce(Monoid::Add, &[0]), row[3]);
            let (rest, pivot) = match discrete {
                true => (row[2] + from_below + row[1] * from_left, -(row[1] * column[1]) + 1),
                false => (row[2] - from_below - from_left, row[1] + column[1]),
            };
            let x = (rest.eq(0) & pivot.eq(0)).select(0, rest / pivot);
            let next = if discrete { from_left + x * column[1] } else { x };
            Ok(vec![rows.take(1, 0).eq(row[4]).select(next, known[0]), x])
        })?;
        Ok(vec![columns.eq(column[3]).select(found[1].reshape(&[shape[0], 1]), x[0])])
    })?;
    Ok(x[0])
}

//! Schur's form of one matrix, by Francis's QR iteration as loops.

use tracelift_ir::{DType, Monoid, Padding, Primitive, Value};

use super::arrays::{by_parts, conj, parts};
use super::eigenvalues::band;
use super::factor::{Grid, adjoint, identity, product};
use super::reflections::{Reflection, hessenberg, orthogonal_factor};
use super::scaling::{epsilon, normalise};
use super::step::Step;

/// Every so many sweeps without progress, the shift is arbitrary. That breaks any cycle.
const PATIENCE: i64 = 10;
/// After this many, elements are judged beside the whole matrix and not their neighbours.
const STALLED: i64 = 35;
/// After this many the iteration has failed, and gives NaN.
const MOST_SWEEPS: i64 = 400;

/// `t` and `z`.
pub fn schur(a: Value<'_>) -> Step<[Value<'_>; 2]> {
    let (draft, n) = (a.draft(), a.shape()[0]);
    let is_finite = parts(a).into_iter().map(Value::is_finite).reduce(|x, y| x & y).expect("a number has a part");
    let is_finite = is_finite.reduce(Monoid::And, &[0, 1]);
    if n == 1 {
        return Ok([a, a.like(1).expand(&[1, 1])].map(|x| is_finite.select(x, f64::NAN)));
    }
    let (a, unit) = normalise(is_finite.select(a, 0), &[0, 1]);
    let [packed, taus] = hessenberg(a)?;
    // The reflections start a row lower than those of a QR factorisation, as if the first column had needed none.
    let z = orthogonal_factor(padded(packed, &[[0, 0], [1, -1]]), padded(taus, &[[1, 0]]), n)?;

    // `z` goes below `t`, since their columns are mixed alike. A margin of zeros takes the end of a last reflection.
    let both = padded(draft.concatenate(&[padded(packed, &[[0, 1], [0, 0]]), z], 0), &[[0, 0], [0, 1]]);
    let zero = draft.integer(DType::I32, 0);
    let start = [&deflated(both, zero)?[..], &[zero]].concat();
    let end = repeat(
        &start,
        |state| state[2].gt(0) & state[3].lt(MOST_SWEEPS),
        |state| {
            let [both, first, last] = deflated(sweep(state[0], [state[1], state[2]], state[3])?, state[3])?;
            Ok(vec![both, first, last, last.eq(state[2]).select(state[3] + 1, 0)])
        },
    )?;
    let mut form = [0, n + 1].map(|top| end[0].narrow(0, top, n).narrow(1, 0, n));
    if !a.dtype().is_complex() {
        form = standardised(form)?;
    }
    Ok([by_parts(form[0], |part| part * unit), form[1]].map(|x| (is_finite & end[2].eq(0)).select(x, f64::NAN)))
}

/// A size below which an element is dropped whatever is beside it, since its rounding errors would underflow.
pub fn tiny(x: Value) -> f64 {
    2_f64.powi(8 - x.max_exponent() as i32) / epsilon(x)
}

/// The last state of a `while` loop.
pub fn repeat<'a>(
    start: &[Value<'a>],
    goes_on: impl FnOnce(&[Value<'a>]) -> Value<'a>,
    step: impl FnOnce(&[Value<'a>]) -> Step<Vec<Value<'a>>>,
) -> Step<Vec<Value<'a>>> {
    let draft = start[0].draft();
    let condition = draft.block(Value::types(start), |state| Step::Ok(vec![goes_on(state)]))?;
    draft.while_loop(condition, draft.block(Value::types(start), step)?, start)
}

/// `x` with so many zeros before and after it along each axis. A negative number cuts.
fn padded<'a>(x: Value<'a>, widths: &[[isize; 2]]) -> Value<'a> {
    let paddings = widths.iter().map(|&[low, high]| Padding { low, high, interior: 0 }).collect();
    x.draft().apply(Primitive::Pad(paddings), &[x, x.like(0)])
}

/// For each row of a column, the element of the row above, or 0.
fn from_above(x: Value) -> Value {
    padded(x, &[[1, -1], [0, 0]])
}

fn block<'a>(x: Value<'a>, [i, j]: [Value<'a>; 2], size: [usize; 2]) -> Value<'a> {
    x.draft().apply(Primitive::DynamicSlice(size[..].into()), &[x, i, j])
}

/// Drops what is negligible below the diagonal. Also returns the first and last rows of the lowest block that is not
/// finished, or 0 if there is none.
fn deflated<'a>(both: Value<'a>, sweeps: Value<'a>) -> Step<[Value<'a>; 3]> {
    let (Grid { rows, columns, .. }, n) = (Grid::of(both)?, both.shape()[1] - 1);
    let sizes = both.narrow(0, 0, n).abs();
    let (own, numbers) = (band(sizes, 0)?, rows.narrow(0, 0, n));
    let floor = sweeps.lt(STALLED).select(own.like(tiny(own)), epsilon(own));
    let is_joined = band(sizes, -1)?.gt(((own + from_above(own)) * epsilon(own)).max(floor));
    let is_open = if both.dtype().is_complex() { is_joined } else { is_joined & from_above(is_joined) };
    let last = is_open.select(numbers, 0).reduce(Monoid::Max, &[0, 1]);
    let first = (!is_joined & numbers.le(last)).select(numbers, 0).reduce(Monoid::Max, &[0, 1]);
    let is_beside = rows.eq(columns + 1) & padded(is_joined, &[[0, n as isize + 1], [0, 0]]);
    Ok([(rows.le(columns) | is_beside | rows.gt(n as i64)).select(both, 0), first, last])
}

/// Puts a bulge at the top of the block from `first` to `last`, and chases it off the bottom.
fn sweep<'a>(both: Value<'a>, [first, last]: [Value<'a>; 2], sweeps: Value<'a>) -> Step<Value<'a>> {
    let (draft, shape, zero) = (both.draft(), both.shape(), first.like(0));
    let bulge = first_column(both, first, shift(both, last, sweeps));
    let (grid, width) = (Grid::of(bulge)?, bulge.shape()[0]);
    let end = repeat(
        &[both, bulge, first],
        |state| state[2].lt(last),
        |state| {
            let (both, k) = (state[0], state[2]);
            let q = Reflection::clearing(&grid, (grid.rows + k).le(last).select(state[1], 0), zero).0;
            let rows = q.adjoint().on_left(block(both, [k, zero], [width, shape[1]]));
            let both = draft.apply(Primitive::DynamicUpdateSlice, &[both, rows, k, zero]);
            let columns = q.on_right(block(both, [zero, k], [shape[0], width]));
            let both = draft.apply(Primitive::DynamicUpdateSlice, &[both, columns, zero, k]);
            Ok(vec![both, block(both, [k + 1, k], [width, 1]), k + 1])
        },
    )?;
    Ok(end[0])
}

/// The complex elements of the 2 by 2 block on the diagonal from row `k`.
fn corner<'a>(both: Value<'a>, k: Value<'a>) -> [Value<'a>; 4] {
    let elements = as_complex(block(both, [k, k], [2, 2])).reshape(&[4]);
    [0, 1, 2, 3].map(|at| elements.take(0, at))
}

pub fn as_complex(x: Value) -> Value {
    x.convert(if x.dtype().real() == DType::F32 { DType::C64 } else { DType::C128 })
}

/// The eigenvalue of the last 2 by 2 block that is nearer to its last element, or now and then an arbitrary number.
fn shift<'a>(both: Value<'a>, last: Value<'a>, sweeps: Value<'a>) -> Value<'a> {
    let [a, b, c, d] = corner(both, last - 1);
    let half = (a - d) * 0.5;
    let unit = (half.abs() + b.abs().sqrt() * c.abs().sqrt()).max(tiny(a));
    let [half, above, below] = [half, b, c].map(|x| by_parts(x, |part| part / unit));
    let root = (half * half + above * below).sqrt();
    let sum = (conj(half) * root).real().lt(0).select(half - root, half + root);
    let nearer = d - above * c / sum.eq(0).select(1, sum);
    let size = c.abs() + corner(both, last - 2)[2].abs();
    (sweeps % PATIENCE).eq(PATIENCE - 1).select(d + (size * 0.75).complex(size * 0.66), nearer)
}

/// A multiple of the first column of `t - shift`. For a real `t`, it is that of the product with its conjugate.
fn first_column<'a>(both: Value<'a>, first: Value<'a>, shift: Value<'a>) -> Value<'a> {
    let [a, b, c, d] = corner(both, first);
    let elements = if both.dtype().is_complex() {
        vec![a - shift, c]
    } else {
        let (distance, below) = ((a - shift).abs(), corner(both, first + 1)[2].real());
        let (unit, trace) = (distance + c.abs(), ((a - shift) + (d - shift)).real());
        let c = c.real() / unit;
        vec![c * b.real() + distance * (distance / unit), c * trace, c * below]
    };
    both.draft().stack_last(&elements).reshape(&[elements.len(), 1])
}

/// Turns each 2 by 2 block of a real form so that its diagonal is level, and then makes it triangular if it can be.
fn standardised(form: [Value<'_>; 2]) -> Step<[Value<'_>; 2]> {
    let Grid { rows, columns, .. } = Grid::of(form[0])?;
    let [a, b, c, d] = blocks(form[0])?;
    let (starts, sum) = (c.ne(0), b + c);
    let sine = sum.lt(0).select(a - d, d - a);
    let form = turned(form, starts & sine.ne(0), [sum.hypot(sine) + sum.abs(), sine])?;

    let [_, b, c, _] = blocks(form[0])?;
    let is_pair = starts & (b.sign() * c.sign()).lt(0);
    let [t, z] = turned(form, starts & !is_pair & c.ne(0), [b.abs().sqrt(), c.sign() * c.abs().sqrt()])?;
    let (mean, ends) = ((a + d) * 0.5, from_above(is_pair));
    let own = is_pair.select(mean, ends.select(from_above(mean), band(t, 0)?));
    Ok([rows.eq(columns).select(own, (rows.lt(columns) | (rows.eq(columns + 1) & ends)).select(t, 0)), z])
}

/// The elements of the 2 by 2 block on the diagonal from each row, as columns.
pub fn blocks(t: Value<'_>) -> Step<[Value<'_>; 4]> {
    let lower = padded(t, &[[-1, 1], [0, 0]]);
    Ok([band(t, 0)?, band(t, 1)?, band(lower, 0)?, band(lower, 1)?])
}

/// The form in a basis that differs in the pairs of rows at `starts`. The first vector of each pair has this direction.
pub fn turned<'a>([t, z]: [Value<'a>; 2], starts: Value<'a>, direction: [Value<'a>; 2]) -> Step<[Value<'a>; 2]> {
    let (Grid { rows, columns, .. }, n) = (Grid::of(t)?, t.shape()[0]);
    let length = starts.select(direction[0].abs().hypot(direction[1].abs()), 1);
    let [x, y] = direction.map(|x| by_parts(x, |part| part / length));
    let pair = |own, offset: i64| (rows + offset).eq(columns).select(own, 0);
    let (upper, lower) = (pair(x, 0) - pair(conj(y), 1), pair(from_above(y), -1) + pair(from_above(conj(x)), 0));
    let g = starts.select(upper, from_above(starts).select(lower, identity(t.draft(), t.dtype(), &[], n, n)));
    Ok([product(adjoint(g)?, product(t, g)), product(z, g)])
}

//! The first few places of a sort, as for `top_k`, in little more than one reading of the array.
//!
//! Each row is cut into blocks. The first `k` elements of the row lie in the `k` blocks whose own best elements come first, so
//! only those blocks need to be sorted.

use tracelift_ir::{DType, Monoid, Padding, Primitive, Value};

use super::arrays::{first, is_extreme};
use super::floats::total_order;
use super::order::{argsort_at as by_sorting, sort_keys};
use super::step::Step;

/// With fewer elements than this for each place that is wanted, blocks save little.
const SPARSE: usize = 16;

/// The result of [`Primitive::ArgsortAt`], if that is not empty.
pub fn argsort_at([x, ranks]: [Value; 2], descending: bool, total: bool) -> Step<Value> {
    let (axis, shape) = (x.rank() - 1, x.shape());
    let Some(count) = bound(ranks).filter(|&count| count == 1 || count * SPARSE <= shape[axis]) else {
        return by_sorting([x, ranks], descending, total);
    };
    let keys = match x.dtype() {
        DType::Bool => x.convert(DType::U8),
        dtype if total && dtype.is_float() => total_order(x),
        _ => sort_keys([x])[0],
    };
    // Flipping every bit reverses the order of integers.
    let keys = if descending { !keys } else { keys };
    let rows = keys.reshape(&[x.ty().size() / shape[axis], shape[axis]]);
    let found = least(rows, count)?;
    let wanted = ranks.broadcast(&[rows.shape()[0], ranks.shape()[0]], &[1]);
    Ok(found.take_along(1, wanted).reshape(&[&shape[..axis], &ranks.shape()].concat()))
}

/// A number that all of `ranks` are known to be below. None of them is negative then.
fn bound(ranks: Value) -> Option<usize> {
    let node = ranks.definition(|_| true)?;
    match &node.primitive {
        Primitive::Iota { size, .. } => Some(*size),
        Primitive::Slice(spans) => {
            node.operands[0].definition(|equation| matches!(equation.primitive, Primitive::Iota { .. }))?;
            Some(spans[0].start + spans[0].size * spans[0].step)
        }
        Primitive::Concatenate { .. } => node.operands.iter().try_fold(0, |most, &part| Some(bound(part)?.max(most))),
        _ => None,
    }
}

/// The positions of the `count` least integers of each row, in order. The first wins a tie.
fn least(keys: Value<'_>, count: usize) -> Step<Value<'_>> {
    let (draft, rows, length) = (keys.draft(), keys.shape()[0], keys.shape()[1]);
    let numbers = |shape: &[usize]| draft.iota(DType::I64, shape, shape.len() - 1);
    if count == 1 {
        return Ok(first(is_extreme(Monoid::Min, keys, &[1]), numbers(&[rows, length]), &[1]).reshape(&[rows, 1]));
    }
    // This width makes the two sorts equally long. The filler is the largest integer, and loses each tie by coming last.
    let width = (length / count).isqrt();
    let blocks = length.div_ceil(width);
    let paddings = [0, blocks * width - length].map(|high| Padding { low: 0, high: high as isize, interior: 0 });
    let keys = draft.apply(Primitive::Pad(paddings.into()), &[keys, keys.like(f64::INFINITY)]);

    let leading = |keys| by_sorting([keys, numbers(&[count])], false, false);
    let chosen = leading(keys.reshape(&[rows, blocks, width]).reduce(Monoid::Min, &[2]))?;
    // The blocks go back into their own order, which settles ties.
    let chosen = draft.apply_many(Primitive::Sort { axis: 1, keys: 1, descending: false }, &[chosen])?[0];
    let places = chosen.reshape(&[rows, count, 1]) * width as i64 + numbers(&[rows, count, width]);
    let places = places.reshape(&[rows, count * width]);
    Ok(places.take_along(1, leading(keys.take_along(1, places))?))
}

//! The order of our own sort.

use tracelift_ir::{DType, Primitive, Value};

use super::arrays::parts;
use super::floats::{canonical, total_order};
use super::step::Step;

/// Integers or bools whose lexicographic order is that of some keys.
pub fn sort_keys<'a>(keys: impl IntoIterator<Item = Value<'a>>) -> Vec<Value<'a>> {
    let key = |x: Value<'a>| if x.dtype().is_float() { total_order(canonical(x)) } else { x };
    keys.into_iter().flat_map(parts).map(key).collect()
}

/// Whether one list of [`sort_keys`] goes strictly before another, unless there are none.
pub fn goes_before<'a>(left: &[Value<'a>], right: &[Value<'a>], descending: bool) -> Option<Value<'a>> {
    left.iter().zip(right).rev().fold(None, |rest, (&left, &right)| {
        let strict = if descending { left.gt(right) } else { left.lt(right) };
        Some(rest.map_or(strict, |rest| strict | (left.eq(right) & rest)))
    })
}

/// A selection, by way of a whole sort.
pub fn argsort_at([x, ranks]: [Value; 2], descending: bool, total: bool) -> Step<Value> {
    let (keys, axis) = (if total && x.dtype().is_float() { total_order(x) } else { x }, x.rank() - 1);
    let positions = x.draft().iota(DType::I64, &keys.shape(), axis);
    let order = x.draft().apply_many(Primitive::Sort { axis, keys: 1, descending }, &[keys, positions])?[1];
    Ok(order.take_along(axis, ranks.broadcast(&[&x.shape()[..axis], &ranks.shape()].concat(), &[axis])))
}

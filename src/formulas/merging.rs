//! A stable sort as loops: runs of 1, 2, 4, ... elements are merged in pairs, an element at a time and with no branch.

use tracelift_ir::{DType, Primitive, Value};

use super::order::{goes_before, sort_keys};
use super::step::Step;

/// The results of [`Primitive::Sort`], for arrays that are not empty.
pub fn sort<'a>(xs: &[Value<'a>], axis: usize, keys: usize, descending: bool) -> Step<Vec<Value<'a>>> {
    let (last, length) = (xs[0].rank() - 1, xs[0].shape()[axis]);
    let xs: Vec<Value> = xs.iter().map(|x| x.swap_axes(axis, last)).collect();
    let rows = sort_keys(xs[..keys].iter().map(|x| x.reshape(&[x.ty().size() / length, length])));
    let orders = xs[0].draft().scan(false, &[], &rows, |_, keys| Ok(vec![order(keys, descending)?]))?[0];
    Ok(xs.iter().map(|x| x.take_along(last, orders.reshape(&x.shape())).swap_axes(axis, last)).collect())
}

/// The positions in the order that vectors of keys give them.
fn order<'a>(keys: &[Value<'a>], descending: bool) -> Step<Value<'a>> {
    let (draft, length) = (keys[0].draft(), keys[0].shape()[0]);
    let passes = draft.iota(DType::I64, &[length.next_power_of_two().ilog2() as usize], 0);
    let arrays = [keys, &[draft.iota(DType::I64, &[length], 0)]].concat();
    let sorted =
        draft.scan(false, &arrays, &[passes], |arrays, pass| merge(arrays, pass[0].like(1) << pass[0], descending))?;
    Ok(sorted[keys.len()])
}

/// Merges each pair of runs of `width` elements. All the arrays but the last are keys.
fn merge<'a>(arrays: &[Value<'a>], width: Value<'a>, descending: bool) -> Step<Vec<Value<'a>>> {
    let (draft, length, keys) = (width.draft(), arrays[0].shape()[0], arrays.len() - 1);
    let elements = |position: Value<'a>| -> Vec<Value<'a>> {
        let element = |&x| draft.apply(Primitive::DynamicSlice([1][..].into()), &[x, position]).reshape(&[]);
        arrays.iter().map(element).collect()
    };
    // The carry is the next position in each of the two runs.
    let places = draft.iota(DType::I64, &[length], 0);
    let mut merged = draft.scan(false, &[width.like(0); 2], &[places], |next, place| {
        let start = place[0] & -(width + width);
        let (middle, end) = ((start + width).min(length as i64), (start + width + width).min(length as i64));
        let is_first = place[0].eq(start);
        let (left, right) = (is_first.select(start, next[0]), is_first.select(middle, next[1]));
        let (lefts, rights) = (elements(left), elements(right));
        let overtakes = goes_before(&rights[..keys], &lefts[..keys], descending).expect("a sort has a key");
        let takes_right = right.lt(end) & (left.ge(middle) | overtakes);
        let step = takes_right.convert(DType::I64);
        let taken = lefts.iter().zip(&rights).map(|(&left, &right)| takes_right.select(right, left));
        Ok([left + 1 - step, right + step].into_iter().chain(taken).collect())
    })?;
    Ok(merged.split_off(2))
}

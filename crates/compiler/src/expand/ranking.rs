//! Selection from many short rows, by counting: an element's rank is the number of others that go before it.
//!
//! That compares every pair, but has no branch, so the rows become a map that runs in the lanes of vectors.

use tracelift_ir::{DType, Draft, Primitive, Results, Type, Value};

use crate::tuning::{COUNTED_LENGTH, COUNTED_ROWS};

/// Whether an equation with these operands is a selection that is better counted.
pub(super) fn is_counted(primitive: &Primitive, operands: &[&Type]) -> bool {
    let (Primitive::ArgsortAt { .. }, [x, ranks]) = (primitive, operands) else { return false };
    let length = x.shape[x.rank() - 1];
    (2..=COUNTED_LENGTH).contains(&length)
        && (1..=length).contains(&ranks.size())
        && x.size() >= COUNTED_ROWS * length
        && x.dtype.size() >= 4
}

/// The results of any primitive, which are counted where that is better.
pub(super) fn apply<'a>(draft: &'a Draft, primitive: Primitive, operands: &[Value<'a>]) -> Results<'a> {
    match primitive {
        Primitive::ArgsortAt { descending, total }
            if is_counted(&primitive, &[&operands[0].ty(), &operands[1].ty()]) =>
        {
            Ok(vec![argsort_at(operands[0], operands[1], descending, total)?])
        }
        _ => draft.apply_many(primitive, operands),
    }
}

fn argsort_at<'a>(x: Value<'a>, ranks: Value<'a>, descending: bool, total: bool) -> Result<Value<'a>, String> {
    let (draft, mut shape, count) = (x.draft(), x.shape(), ranks.shape()[0]);
    let length = std::mem::replace(&mut shape[x.rank() - 1], count);
    let ranks = ranks.max(0).min(length as i64 - 1).convert(DType::I32);
    let rows = x.reshape(&[x.ty().size() / length, length]);
    let found = draft.scan(false, &[], &[rows], |_, row| {
        let keys: Vec<Value> = (0..length).map(|i| key(row[0].take(0, i), total)).collect();
        // Each element starts at its own position. A pair that is out of order moves both by one.
        let positions: Vec<Value> = (0..length).map(|i| draft.integer(DType::I32, i as i64)).collect();
        let mut places = positions.clone();
        for (i, j) in (0..length).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let passes = if descending { keys[i].lt(keys[j]) } else { keys[i].gt(keys[j]) }.convert(DType::I32);
            (places[i], places[j]) = (places[i] + passes, places[j] - passes);
        }
        let position =
            |rank: Value<'a>| (1..length).fold(positions[0], |found, i| places[i].eq(rank).select(positions[i], found));
        Ok(vec![draft.stack_last(&Vec::from_iter((0..count).map(|at| position(ranks.take(0, at)))))])
    })?;
    Ok(found[0].reshape(&shape).convert(DType::I64))
}

/// An integer that is ordered as the element is.
fn key(x: Value, total: bool) -> Value {
    if !x.dtype().is_float() {
        return x;
    }
    // A cast of infinity gives the largest integer, which has every bit but the sign.
    let bits = x.bits(true);
    let ordered = bits.lt(0).select(bits ^ f64::INFINITY, bits);
    if total { ordered } else { x.is_nan().select(f64::INFINITY, x.eq(0).select(0, ordered)) }
}

//! Sorts. A comparator is read as a list of keys, each of which is a function of one side's elements.

use tracelift_ir::{Binary, Block, Comparison, DType, Primitive, Value};

use super::Rule;
use super::regions::lift;
use crate::formulas::floats::{canonical, total_order};
use crate::formulas::step::{Step, ensure};

/// A sort of integers up to this length is written out, which spares a call of a routine. JAX inverts the pivots of a
/// solve by sorting them, and small solves often stand inside loops.
const LONGEST_NETWORK: usize = 6;

impl<'a> Rule<'_, 'a> {
    pub(super) fn sort(&self) -> Step<Vec<Value<'a>>> {
        let (axis, rank) = (self.attributes.integer_or("dimension", -1_isize)?, self.result()?.rank());
        let axis =
            if axis < 0 { rank.checked_add_signed(axis).ok_or("the axis is out of range")? } else { axis as usize };
        self.sort_by_region(self.operands, axis)
    }

    pub(super) fn sort_by_region(&self, xs: &[Value<'a>], axis: usize) -> Step<Vec<Value<'a>>> {
        let [region] = self.regions()?;
        ensure!(!xs.is_empty() && region.parameters.len() == 2 * xs.len(), "its region must take two of each operand");
        let (keys, descending) =
            read_keys(region).ok_or("only a comparator that orders by a list of keys is supported")?;
        let twice: Vec<_> = xs.iter().flat_map(|&x| [x, x]).collect();
        let keys = lift(&region.with_results(keys), &twice, &xs[0].shape())?;
        let operands = if xs.starts_with(&keys) { xs.to_vec() } else { [&keys, xs].concat() };
        let mut sorted = self.draft.apply_many(Primitive::Sort { axis, keys: keys.len(), descending }, &operands)?;
        if let [key] = keys[..]
            && !key.dtype().is_inexact()
            && (1..=LONGEST_NETWORK).contains(&key.shape()[axis])
        {
            sorted = sort_by_exchanges(&operands, axis, descending);
        }
        Ok(sorted.split_off(operands.len() - xs.len()))
    }

    /// The `k` largest along the last axis, and their positions. Unlike in our own sort, floats are in their total order.
    pub(super) fn top_k(&self, k: usize) -> Step<Vec<Value<'a>>> {
        let [x] = self.exactly()?;
        ensure!(
            x.shape().last().is_some_and(|&length| k <= length),
            "cannot take {k} elements of each row of {}",
            x.ty()
        );
        let descending = self.attributes.integer_or("largest", 1)? != 0;
        let ranks = self.draft.iota(DType::I64, &[k], 0);
        let positions = self.draft.apply(Primitive::ArgsortAt { descending, total: true }, &[x, ranks]).checked()?;
        Ok(vec![x.take_along(x.rank() - 1, positions), positions.convert(DType::I32)])
    }
}

/// A stable sort on the first of `xs`, in which odd and even pairs of neighbours take turns to change places.
fn sort_by_exchanges<'a>(xs: &[Value<'a>], axis: usize, descending: bool) -> Vec<Value<'a>> {
    let length = xs[0].shape()[axis];
    let apart = |&x: &Value<'a>| (0..length).map(|at| x.narrow(axis, at, 1)).collect();
    let mut lists = xs.iter().map(apart).collect::<Vec<Vec<_>>>();
    for at in (0..length).flat_map(|round| (round % 2..length - 1).step_by(2)) {
        let (left, right) = (lists[0][at], lists[0][at + 1]);
        let swaps = if descending { left.lt(right) } else { left.gt(right) };
        for list in &mut lists {
            let (left, right) = (list[at], list[at + 1]);
            (list[at], list[at + 1]) = (swaps.select(right, left), swaps.select(left, right));
        }
    }
    lists.iter().map(|list| xs[0].draft().concatenate(list, axis)).collect()
}

/// Reads `a < b || (a == b && rest)`, where each `b` is to the right elements what `a` is to the left ones.
fn read_keys<'a>(region: &Block<'a>) -> Option<(Vec<Value<'a>>, bool)> {
    let (pairs, _) = region.parameters.as_chunks::<2>();
    let (mut keys, mut direction, mut rest) = (Vec::new(), None, region.results.first().copied());
    while let Some(verdict) = rest {
        let (strict, tie) =
            verdict.operands_of(&Primitive::Binary(Binary::Or)).map_or((verdict, None), |[a, b]| (a, Some(b)));
        let node = strict.definition(|equation| equation.operands.len() == 2)?;
        let (Primitive::Compare(comparison @ (Comparison::Lt | Comparison::Gt)), &[a, b]) =
            (&node.primitive, &node.operands[..])
        else {
            return None;
        };
        let mirrored = |key| region.with_results(vec![key]).substitute(pairs.iter().map(|&[l, r]| (l, r)));
        let is_left = |key| {
            region.with_results(vec![key]).reach().leaves.iter().all(|leaf| pairs.iter().all(|pair| pair[1] != *leaf))
        };
        let (key, other) = if is_left(a) { (a, b) } else { (b, a) };
        let descending = (*comparison == Comparison::Gt) == (key == a);
        if !is_left(key)
            || region.draft.attempt(|| mirrored(key)).ok()? != [other]
            || *direction.get_or_insert(descending) != descending
        {
            return None;
        }
        rest = match tie {
            None => None,
            Some(tie) => {
                let [equal, rest] = tie.operands_of(&Primitive::Binary(Binary::And))?;
                Some((a.eq(b) == equal).then_some(rest)?)
            }
        };
        // Our sort orders floats as JAX's key does, and is faster without a copy of them.
        let is_own_order = |&x: &Value<'a>| x.dtype().is_float() && total_order(canonical(x)) == key;
        keys.push(pairs.iter().map(|pair| pair[0]).find(is_own_order).unwrap_or(key));
    }
    Some((keys, direction?))
}

//! Running folds by any associative function.

use super::arguments::Int;
use super::{concatenate, stack};
use crate::error::fail;
use crate::ir::Span;
use crate::tracing::{Array, at_caller};
use crate::tree::{Tree, flatten};

/// The running fold of `xs` along an axis by an associative function, in `log n` steps of whole-array work.
///
/// `combine` takes the earlier and the later of two trees like `xs`, but shorter on that axis, and joins them position
/// by position. Unlike in [`scan`](crate::scan), no step waits for the one before it.
///
/// ```
/// # use tracelift::prelude::*;
/// // h[t] = a[t] h[t - 1] + b[t]
/// let chain = |(a, b): &(Array, Array), (c, d): &(Array, Array)| (a * c, b * c + d);
/// let (_, h) = associative_scan(chain, &(array([2.0, 2.0, 2.0]), array([1.0, 1.0, 1.0])), 0);
/// assert_eq!(h.to_vec::<f64>(), [1.0, 3.0, 7.0]);
/// ```
#[track_caller]
pub fn associative_scan<T: Tree>(mut combine: impl FnMut(&T, &T) -> T, xs: &T, axis: impl Int) -> T {
    let (op, (leaves, structure)) = ("associative_scan", flatten(xs));
    at_caller(|| {
        let axes: Vec<usize> = leaves.iter().map(|leaf| leaf.axis(op, axis)).collect();
        if let Some(k) = (1..leaves.len()).find(|&k| leaves[k].shape()[axes[k]] != leaves[0].shape()[axes[0]]) {
            let (a, b, axis) = (leaves[0].ty(), leaves[k].ty(), axis.int());
            fail(op, format_args!("{a} and {b} differ in length on axis {axis}. Broadcast them first?"));
        }
        let mut join = |earlier: &[Array], later: &[Array]| {
            let [first, second] = [earlier, later].map(|leaves| structure.rebuild(leaves.iter().cloned()));
            let (joined, returned) = flatten(&combine(&first, &second));
            if returned != structure {
                fail(op, "the function must return a tree with the structure of its arguments");
            }
            if let Some((got, given)) = joined.iter().zip(later).find(|(got, given)| !got.ty().matches(given.ty())) {
                fail(op, format_args!("the function must keep each type, but made {} of {}", got.ty(), given.ty()));
            }
            joined
        };
        structure.rebuild(running_fold(&mut join, &leaves, &axes))
    })
}

type Join<'a> = dyn FnMut(&[Array], &[Array]) -> Vec<Array> + 'a;

/// The work is linear: neighbours are joined, the half as many pairs are folded, and the results between them are
/// filled in. Each of `xs` runs along its own of `axes`.
fn running_fold(join: &mut Join, xs: &[Array], axes: &[usize]) -> Vec<Array> {
    let size = xs.first().map_or(0, |x| x.shape()[axes[0]]);
    if size < 2 {
        return xs.to_vec();
    }
    let spans = |xs: &[Array], start, size, step| -> Vec<Array> {
        xs.iter().zip(axes).map(|(x, &axis)| x.span_axis(axis, Span { start, size, step })).collect()
    };
    let (pairs, between) = (size / 2, (size - 1) / 2);
    let joined = join(&spans(xs, 0, pairs, 2), &spans(xs, 1, pairs, 2));
    let odd = running_fold(join, &joined, axes);
    let later_even = join(&spans(&odd, 0, between, 1), &spans(xs, 2, between, 2));
    let weave = |(k, &axis): (usize, &usize)| {
        let even = concatenate([&xs[k].slice_axis(0..1, axis), &later_even[k]], axis);
        let woven = stack([&even.slice_axis(0..pairs, axis), &odd[k]], axis + 1).flatten(axis, axis + 1);
        if size.is_multiple_of(2) { woven } else { concatenate([woven, even.slice_axis(pairs..pairs + 1, axis)], axis) }
    };
    axes.iter().enumerate().map(weave).collect()
}

//! Tells a small jump in a function from a steep root, and from a stair that rounding has made.
//!
//! Values alone cannot tell a stair from a jump: `floor(x)` and `(x + 1e16) - 1e16` are both staircases. Slopes can.
//! Rounding errors do not add up, so over a wider stretch the function rises by what its slopes foretell. Across a jump
//! it rises by that much more.

use crate::ops::stack;
use crate::solve::vectors::{counter, quotient};
use crate::tracing::Array;
use crate::transforms::{jvp, map, while_loop};
use crate::tree::Tree;

/// The gap across a bracket is compared with that across one about this many times as wide...
pub(super) const NARROWING: f64 = 16.0;
/// ...and at a root has shrunk to this share, as it does even for `x^(1/9)`.
pub(super) const SHRINKING: f64 = 0.8;
/// Each stretch reaches this many times as far as the last. At least one then ends on the stairs beside the bracket.
const GROWTH: f64 = 3.0;
const MAX_STRETCHES: i32 = 64;
/// Rounding is to blame once the slopes make up for this share of the gap.
const EXPLAINED: f64 = 0.25;
/// No stretch rises so far that this many roundings of its ends would be as large as the gap.
const ROUNDINGS: f64 = 256.0;

#[derive(Tree)]
struct Stretch {
    /// Its two ends, and the slopes there.
    ends: Array,
    slopes: Array,
    /// The least that the slopes so far account for.
    foretold: Array,
    /// The most by which any stretch has risen beyond that.
    excess: Array,
    /// How far beyond the bracket the next one reaches.
    reach: Array,
    count: Array,
    is_explained: Array,
}

/// Whether `f` is continuous across a closed `bracket` in spite of its `rise` there, judging from within `limits`. Both
/// pairs ascend. Lanes that are not `in_doubt` take no step.
pub(super) fn is_continuous(
    f: impl Fn(&Array) -> Array,
    [bracket, limits]: [&[Array; 2]; 2],
    rise: &Array,
    in_doubt: &Array,
    epsilon: f64,
) -> Array {
    let (gap, outwards) = (rise.abs(), stack([-rise.ones_like(), rise.ones_like()], 0));
    let ([bracket, limits], width) = ([bracket, limits].map(|pair| stack(pair, 0)), &bracket[1] - &bracket[0]);
    let widen = |old: &Stretch| {
        let ends = (&bracket + &outwards * &old.reach).clip(limits.min(0), limits.max(0));
        let (values, slopes) = map(|x: &Array| jvp(|x| f(x) * rise.sign(), x, &x.ones_like()), &ends);
        let foretold = &old.foretold + ((&ends - &old.ends).abs() * slopes.minimum(&old.slopes)).sum(0);
        let risen = (values * &outwards).sum(0);
        let is_steep = old.reach.less(NARROWING * &width) & gap.less_equal(SHRINKING * &risen);
        let excess = risen - &foretold;
        // A stair is about as wide as the slope takes to climb the gap.
        let least = epsilon.sqrt() * quotient(&gap, &slopes.abs().max(0));
        Stretch {
            is_explained: is_steep | !excess.greater(&old.excess - EXPLAINED * &gap),
            excess: old.excess.maximum(excess),
            reach: (GROWTH * &old.reach).maximum(&width).maximum(least),
            count: &old.count + 1,
            ends,
            slopes,
            foretold,
        }
    };
    let goes_on = |now: &Stretch| {
        let can_grow = now.count.equal(0) | now.count.less(MAX_STRETCHES) & now.ends.not_equal(&limits).any(0);
        in_doubt & !&now.is_explained & can_grow & (ROUNDINGS * epsilon * now.foretold.abs()).less(&gap)
    };
    let (ends, slopes, zero) = (bracket.clone(), bracket.zeros_like(), gap.zeros_like());
    let first = Stretch {
        ends,
        slopes,
        foretold: zero.clone(),
        excess: gap.clone(),
        reach: zero,
        count: counter(),
        is_explained: !in_doubt,
    };
    while_loop(goes_on, widen, &first).is_explained
}

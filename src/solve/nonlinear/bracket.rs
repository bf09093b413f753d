//! A root between two numbers, by Chandrupatla's method.
//!
//! A step interpolates through the last three points where they lie on a smooth curve, and bisects elsewhere. A change of
//! sign need not be a root, so the search also watches the *gap*, the rise of the function across the bracket. As the
//! bracket closes, the gap shrinks at a root, stays at a jump and grows at a pole. A small gap that stays may
//! also be [rounding](super::jumps).

use tracelift_ir::DType::Bool;

use super::jumps::{NARROWING, SHRINKING, is_continuous};
use super::problem::{Kind, Problem};
use crate::caller::at_caller;
use crate::error::fail;
use crate::ops::scaling::least_normal;
use crate::ops::{Operand, Value, stack, zeros};
use crate::solve::linear::Method;
use crate::solve::options::NonlinearOptions;
use crate::solve::solution::{Call, Solution, Status};
use crate::solve::vectors::{choose, counter, quotient};
use crate::tracing::Array;
use crate::transforms::{has_callback, while_loop};
use crate::tree::Tree;

/// From this step on, every other one halves the number of floats in the bracket. So any search ends within 150 steps.
const PATIENCE: i32 = 16;

const KIND: Kind = Kind {
    max_steps: 200,
    dense_limit: 1,
    method: Method::Gmres,
    failures: &[
        (Status::NotFinite, "met NaN, or an infinite end", "Keep the bracket finite, and within the function's domain"),
        (Status::NoSignChange, "the function has the same sign at both ends", "Move an end past the root"),
        (Status::Discontinuous, "the function changes sign at a pole or a jump", "Move the bracket to one side of it"),
        (Status::MaxSteps, "did not converge", "Raise `max_steps`"),
    ],
};

/// The number between `low` and `high` at which `f` is zero. `f` must have opposite signs at the two.
///
/// It always converges, by default to a few roundings, and within 150 of its 200 steps. For many roots, use `vmap`.
/// Derivatives are taken in all that `f` captures.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::solve::{NonlinearOptions, bracketed_root};
///
/// let lambert = |a: &Array| bracketed_root(|w| w * w.exp() - a, 0.0, 10.0, NonlinearOptions::default());
/// let (w, slope) = value_and_grad(lambert)(&array(std::f64::consts::E));
/// assert!((w.item::<f64>() - 1.0).abs() < 1e-15 && (slope.item::<f64>() - 0.5 / std::f64::consts::E).abs() < 1e-15);
/// ```
///
/// # Panics
/// If the signs are the same, if `f` gives NaN, or if its sign changes at a pole or a jump.
#[track_caller]
pub fn bracketed_root(
    f: impl Fn(&Array) -> Array,
    low: impl Operand,
    high: impl Operand,
    options: NonlinearOptions<'_>,
) -> Array {
    at_caller(|| solve(Call::strict("bracketed_root"), &f, [Value::of(&low), Value::of(&high)], &options).value)
}

/// [`bracketed_root`], with a status in place of an error.
#[track_caller]
pub fn try_bracketed_root(
    f: impl Fn(&Array) -> Array,
    low: impl Operand,
    high: impl Operand,
    options: NonlinearOptions<'_>,
) -> Solution<Array> {
    at_caller(|| solve(Call::trying("try_bracketed_root"), &f, [Value::of(&low), Value::of(&high)], &options))
}

#[derive(Clone, Tree)]
struct Point {
    x: Array,
    y: Array,
}

/// The extent of a bracket.
#[derive(Clone, Tree)]
struct Extent {
    width: Array,
    gap: Array,
}

#[derive(Tree)]
struct Search {
    /// The ends of the bracket, and the point that the newer one replaced.
    newer: Point,
    older: Point,
    dropped: Point,
    /// An earlier bracket that is [`NARROWING`] times as wide, and the one that is next to take that role.
    wide: Extent,
    recent: Extent,
    least_gap: Array,
    /// Whether the bracket has closed on a gap that may be rounding, or a steep root.
    is_faint: Array,
    steps: Array,
    status: Array,
}

fn solve(call: Call, f: &dyn Fn(&Array) -> Array, ends: [Value; 2], options: &NonlinearOptions<'_>) -> Solution<Array> {
    let one_number = |role: &str, x: Array| {
        if x.ndim() > 0 || x.dtype().is_complex() {
            fail(
                call.name,
                format_args!("{role} must be one real number, but is {}. For many roots, use `vmap`", x.ty()),
            );
        }
        x
    };
    let ends = stack(ends.map(|end| one_number("each end", end.to_array(call.name).stop_gradient())), 0).unstack(0);
    let problem = Problem::new(call, &KIND, &|x| one_number("the function's result", f(x)), &ends[0], options);
    let found = search(&problem, [problem.guess.clone(), ends[1].astype(problem.guess.dtype())]);
    problem.unpack(problem.conclude(found, &[], |f, x, _| f(x)))
}

fn search(problem: &Problem, ends: [Array; 2]) -> Solution<Array> {
    let point = |x: Array| Point { y: problem.at(&x), x };
    let [newer, older] = ends.map(point);
    let limits = ascending(&newer, &older).map(|end| end.x);
    let finite = |y: &Array| y.isfinite().select(y.abs(), 0);
    let noise = problem.epsilon.sqrt() * finite(&newer.y).maximum(finite(&older.y));
    let finest = |x: &Array| 4.0 * problem.epsilon * x.abs() + 2.0 * least_normal(x.dtype());
    let tolerance = |x: &Array| finest(x).maximum(problem.limits.atol + problem.limits.rtol.unwrap_or(0.0) * x.abs());

    let step = |old: &Search| {
        let newer = point(next(old, tolerance));
        let has_crossed = newer.y.less(0).not_equal(old.newer.y.less(0));
        let (older, dropped) =
            choose(&has_crossed, &(old.newer.clone(), old.older.clone()), &(old.older.clone(), old.newer.clone()));
        let (now, best, steps) = (extent(&newer, &older), better(&newer, &older), &old.steps + 1);
        let has_narrowed = now.width.less_equal(&old.recent.width / NARROWING);
        let (wide, recent) =
            choose(&has_narrowed, &(old.recent.clone(), now.clone()), &(old.wide.clone(), old.recent.clone()));

        // A loose tolerance ends the search only once it is plain that there is a root.
        let is_shrinking = wide.gap.isfinite() & now.gap.less_equal(SHRINKING * &wide.gap);
        let is_closed = now.width.less_equal(finest(&best.x));
        let is_pole = (problem.epsilon.sqrt() * best.y.abs()).greater(&old.least_gap);
        // A jump shrinks too beside a much wider bracket. So the gap must also suit the slope that was last seen.
        let beside = extent(&newer, &dropped);
        let is_plain = &is_shrinking & (&now.gap / &now.width).less_equal(NARROWING * beside.gap / beside.width);
        let is_root = best.y.equal(0) | is_plain & now.width.less_equal(tolerance(&best.x));
        let is_faint = &is_closed & (is_shrinking | !is_pole & (now.gap.less_equal(&noise) | wide.width.equal(0)));
        let status = Status::first([
            (&newer.y.isnan(), Status::NotFinite),
            (&is_root, Status::Converged),
            (&is_closed, Status::Discontinuous),
            (&steps.greater_equal(problem.max_steps()), Status::MaxSteps),
        ]);
        Search {
            newer,
            older,
            dropped,
            wide,
            recent,
            least_gap: old.least_gap.minimum(now.gap),
            is_faint,
            steps,
            status,
        }
    };
    let is_sound = |end: &Point| end.x.isfinite() & !end.y.isnan();
    let status = Status::first([
        (&!(is_sound(&newer) & is_sound(&older)), Status::NotFinite),
        (&(newer.y.equal(0) | older.y.equal(0)), Status::Converged),
        (&newer.y.less(0).equal(older.y.less(0)), Status::NoSignChange),
    ]);
    let (recent, dropped) = (extent(&newer, &older), newer.clone());
    let (wide, least_gap) = (recent.map_leaves(Array::zeros_like), recent.gap.clone());
    let is_faint = zeros([], Bool);
    let first = Search { newer, older, dropped, wide, recent, least_gap, is_faint, steps: counter(), status };
    let last = while_loop(|now| Status::is_running(&now.status), step, &first);

    let mut is_root = last.status.equal(Status::Discontinuous.code()) & &last.is_faint;
    if !has_callback(|x| problem.at(x), &problem.guess) {
        let [low, high] = ascending(&last.newer, &last.older);
        // A bracket that was closed from the start leaves no room to look.
        let in_doubt = &is_root & last.wide.width.greater(0);
        is_root &= is_continuous(
            |x| problem.at(x),
            [&[low.x, high.x], &limits],
            &(high.y - low.y),
            &in_doubt,
            problem.epsilon,
        );
    }
    let (best, status) = (better(&last.newer, &last.older), is_root.select(Status::Converged.code(), &last.status));
    Solution { value: best.x, status, steps: last.steps, residual: best.y.abs() }
}

fn ascending(a: &Point, b: &Point) -> [Point; 2] {
    choose(&a.x.less(&b.x), &[a.clone(), b.clone()], &[b.clone(), a.clone()])
}

fn extent(a: &Point, b: &Point) -> Extent {
    Extent { width: (&a.x - &b.x).abs(), gap: (&a.y - &b.y).abs() }
}

fn better(a: &Point, b: &Point) -> Point {
    choose(&(a.y.abs().less(b.y.abs()) | b.y.isnan()), a, b)
}

/// Where to look next. It is half the tolerance inside the bracket, so that a root that is nearly found is overstepped.
fn next(search: &Search, tolerance: impl Fn(&Array) -> Array) -> Array {
    let (a, b, c) = (&search.newer, &search.older, &search.dropped);
    let (position, level) = (quotient(&(&a.x - &b.x), &(&c.x - &b.x)), quotient(&(&a.y - &b.y), &(&c.y - &b.y)));
    let is_smooth = level.square().less(&position) & (1.0 - level).square().less(1.0 - position);
    let weight =
        |own: &Point, other: &Point| quotient(&a.y, &(&own.y - &a.y)) * quotient(&other.y, &(&own.y - &other.y));
    let interpolated = &a.x + (&b.x - &a.x) * weight(b, c) + (&c.x - &a.x) * weight(c, b);

    let (low, high, middle) = (a.x.minimum(&b.x), a.x.maximum(&b.x), &a.x / 2.0 + &b.x / 2.0);
    let root = |x: &Array| x.abs().maximum(least_normal(x.dtype())).sqrt();
    let geometric = (low.less(0) & high.greater(0)).select(0, (root(&low) * root(&high)).copysign(&middle));
    let is_forced = search.steps.greater_equal(PATIENCE) & (&search.steps & 1).equal(0);
    let x = is_forced.select(geometric, (is_smooth & interpolated.isfinite()).select(interpolated, &middle));
    x.clip((&low + tolerance(&low) / 2.0).minimum(&middle), (&high - tolerance(&high) / 2.0).maximum(&middle))
}

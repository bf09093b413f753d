//! Nonlinear least squares, by Levenberg-Marquardt in Moré's form: a trust region, in units set by the Jacobian.

use tracelift_ir::DType::Bool;

use super::focus::Focus;
use super::problem::{Kind, Problem};
use super::trust_region::{Model, Proposal, Step};
use crate::caller::at_caller;
use crate::linalg;
use crate::ops::scaling::{power_of_two, scales};
use crate::ops::{ones, zeros};
use crate::solve::linear::Method;
use crate::solve::options::NonlinearOptions;
use crate::solve::solution::{Call, Solution, Status};
use crate::solve::vectors::{all_finite, choose, counter, norm, quotient};
use crate::tracing::Array;
use crate::transforms::{cond, grad, while_loop};
use crate::tree::Tree;

const KIND: Kind = Kind {
    max_steps: 2000,
    dense_limit: 1000,
    method: Method::Cg,
    failures: &[
        (
            Status::NotFinite,
            "the residuals or their derivatives are not finite at the guess",
            "Look for NaN in the data, and start within the model's domain",
        ),
        (
            Status::Singular,
            "reached a plateau, where an unknown has no effect on the residuals",
            "Start nearer to the fit",
        ),
        (
            Status::Stalled,
            "found no step that lowers the residual, though it is not at a minimum",
            "Look for a kink or an edge of the model's domain, or start elsewhere",
        ),
        (Status::MaxSteps, "did not converge", "Start nearer to the fit, or raise `max_steps`"),
    ],
};

/// The `x` near `guess` at which the sum of the squares of `residuals(x)` is least, by Levenberg-Marquardt.
///
/// The residuals are any tree. Each step forms their Jacobian, in forward mode, and the units of the unknowns do not
/// matter. By default it takes at most 2,000 steps. Derivatives are taken in all that `residuals` captures, such as the
/// data, and use the exact Hessian, so they hold however large the residuals are.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::solve::{NonlinearOptions, least_squares};
///
/// let (time, counts) = (array([0.0, 1.0, 2.0, 3.0]), array([80.0, 40.0, 20.0, 10.0]));
/// let misfit = |(start, rate): &(Array, Array)| start * (-rate * &time).exp() - &counts;
/// let (start, rate) = least_squares(misfit, &(array(50.0), array(1.0)), NonlinearOptions::default());
/// assert!((start.item::<f64>() - 80.0).abs() < 1e-12 && (rate.item::<f64>() - 2_f64.ln()).abs() < 1e-14);
/// ```
///
/// # Panics
/// If it does not converge, or the solve for a derivative does not.
#[track_caller]
pub fn least_squares<X: Tree, Y: Tree>(residuals: impl Fn(&X) -> Y, guess: &X, options: NonlinearOptions<'_, X>) -> X {
    at_caller(|| {
        let problem = Problem::new(Call::strict("least_squares"), &KIND, &residuals, guess, &options);
        problem.unpack(solve(&problem)).value
    })
}

/// [`least_squares`], with a status in place of an error. The residual that it reports is differentiable too.
#[track_caller]
pub fn try_least_squares<X: Tree, Y: Tree>(
    residuals: impl Fn(&X) -> Y,
    guess: &X,
    options: NonlinearOptions<'_, X>,
) -> Solution<X> {
    at_caller(|| {
        let problem = Problem::new(Call::trying("try_least_squares"), &KIND, &residuals, guess, &options);
        let found = solve(&problem);
        problem.unpack(Solution { residual: linalg::norm(&problem.differentiable_at(&found.value), ..), ..found })
    })
}

#[derive(Tree)]
struct Iterate {
    model: Model,
    /// What a change of each unknown counts for in the length of a step: the longest that its column has lately been.
    weights: Array,
    /// The longest that each column has ever been.
    peaks: Array,
    radius: Array,
    /// The norm of the part of the residual that the last model could remove.
    removable: Array,
    steps: Array,
    status: Array,
}

/// Where the fit stands after a descent on one [`Focus`].
#[derive(Tree)]
struct Round {
    found: Solution<Array>,
    /// The largest size of the residuals' terms in any round.
    scale: Array,
    next: Focus,
    goes_on: Array,
}

fn solve(problem: &Problem) -> Solution<Array> {
    let round = |old: &Round| {
        let Iterate { model, peaks, steps, status, .. } = descended(problem, &old.next, &old.found);
        let (scale, epsilon) = (reach(&model, &old.next) + &model.size, problem.epsilon);
        let has_faded =
            model.lengths.less(epsilon * &peaks) & (&model.lengths * model.x.abs()).less(epsilon * &model.size);
        let is_stuck = status.equal(Status::Converged.code()) | status.equal(Status::Stalled.code());
        let is_plateau = is_stuck & (has_faded.any(0) | peaks.equal(0).all(0)) & model.size.greater(0);
        let status = is_plateau.select(Status::Singular.code(), status);

        let is_blurred = (epsilon * &scale).greater(&model.lengths * problem.tolerance(&model.x));
        let in_doubt = is_blurred & model.lengths.greater(0) & status.equal(Status::Converged.code());
        // Steps that the sum of squares could not see may have led onto the plateau. Those unknowns start again.
        let (is_astray, guess) = (&is_plateau & has_faded, problem.guess.ravel());
        let narrowed = || {
            let next = old.next.narrowed(problem, &is_astray.select(&guess, &model.x));
            let is_wanted = is_plateau.select((&next.is_free | !&is_astray).all(0), (&next.is_free & &in_doubt).any(0));
            (is_wanted & next.is_narrower_than(&old.next), next)
        };
        let (goes_on, next) = cond(&(&in_doubt | &is_astray).any(0), narrowed, || (zeros([], Bool), old.next.clone()));
        let value = (&goes_on & is_plateau & &next.is_free).select(guess, model.x);
        let residual = model.size.hypot(norm(&old.next.offsets));
        Round { found: Solution { value, status, steps, residual }, scale: old.scale.maximum(scale), next, goes_on }
    };
    let none = zeros([], problem.guess.dtype());
    let found = Solution { value: problem.guess.ravel(), status: counter(), steps: counter(), residual: none.clone() };
    let first = Round { found, scale: none, next: Focus::whole(problem), goes_on: ones([], Bool) };
    let Round { found, scale, .. } = while_loop(|now| now.goes_on.clone(), round, &first);
    // The residuals are scaled, so that their squares stay in range.
    let factor = power_of_two(&scale.equal(0).select(1, &scale), scales(scale.dtype())).reciprocal();
    let found = found.map(|x| x.reshape(problem.guess.shape()));
    problem.conclude(found, &[factor], |f, x, extra| grad(|x: &Array| (f(x) * &extra[0]).square().sum(..))(x))
}

/// Takes steps from where the last round ended, until none helps.
fn descended(problem: &Problem, focus: &Focus, start: &Solution<Array>) -> Iterate {
    let (model, steps) = (focus.model_at(problem, start.value.clone()), start.steps.clone());
    let status = Status::first([(&!is_finite(&model), Status::NotFinite), (&model.size.equal(0), Status::Converged)]);
    let (weights, peaks, reach) = (model.lengths.clone(), model.lengths.clone(), reach(&model, focus));
    // The first step may change the unknowns by about their own size, if they have one.
    let radius = reach.equal(0).select(100.0 * &model.size, reach.maximum(1e-3 * &model.size));
    let first = Iterate { removable: 2.0 * &model.size, model, weights, peaks, radius, steps, status };
    while_loop(|now| Status::is_running(&now.status), |old| advanced(problem, focus, old), &first)
}

fn is_finite(model: &Model) -> Array {
    model.size.isfinite() & all_finite(&model.lengths) & all_finite(&model.x)
}

/// How much the residuals would change if each unknown changed by its own size. Rounding moves them by a share of that.
fn reach(model: &Model, focus: &Focus) -> Array {
    norm(&(&model.lengths * &model.x)) + &focus.background
}

fn advanced(problem: &Problem, focus: &Focus, old: &Iterate) -> Iterate {
    let (epsilon, here) = (problem.epsilon, &old.model);
    let Proposal { full, step, has_full_rank } = here.propose(&old.weights, &old.radius, epsilon);
    let trial = focus.model_at(problem, &here.x + &step.change);
    let gain = is_finite(&trial).select(1.0 - (&trial.size / &here.size).minimum(100).square(), -1e4);

    // Near the minimum, rounding hides what a step gains. The model still sees it, and is followed while it converges.
    let noise = epsilon * (reach(here, focus) + &here.size);
    let resolution = 8.0 * &noise / &here.size;
    let (is_faint, removable) = (full.promise.less_equal(&resolution), full.promise.sqrt() * &here.size);
    let is_accepted = gain.greater(is_faint.select(-resolution, 1e-4 * &step.promise));
    let radius = (&is_faint & &is_accepted).select(&old.radius, resized(&old.radius, &step, &gain));
    // The noise may all be in a few residuals, so an unknown that still takes long steps is followed below it.
    let is_last = full.change.abs().less_equal(problem.floor() + problem.rtol().sqrt() * here.x.abs()).all(0);
    let is_settled = full.change.abs().less_equal(problem.tolerance(&here.x)).all(0)
        | removable.less_equal(&noise) & is_last
        | is_faint & (!&is_accepted | removable.greater(0.9 * &old.removable));

    // The radius also collapses at a minimum whose curvature the model lacks, such as that of `x² + 1`.
    let is_stuck = !&is_accepted & !radius.greater(noise);
    let is_flat = norm(&quotient(&here.gradient(), &old.weights)).less_equal(epsilon.powf(0.25))
        | norm(&full.change).less_equal(problem.floor())
        | norm(&(&here.lengths * &full.change)).less_equal(epsilon.sqrt() * reach(here, focus));
    // Old weights can make a direction look lost that is not. So they are forgotten before that is believed.
    let is_credible = &has_full_rank | old.weights.equal(&here.lengths).all(0);

    let (model, steps) = (choose(&is_accepted, &trial, here), &old.steps + 1);
    let remembered = old.weights.clip(&model.lengths, &model.lengths / epsilon.sqrt());
    let status = Status::first([
        (&(model.size.equal(0) | &is_credible & (is_settled | &is_stuck & is_flat)), Status::Converged),
        (&(is_credible & is_stuck), Status::Stalled),
        (&steps.greater_equal(problem.max_steps()), Status::MaxSteps),
    ]);
    let weights = has_full_rank.select(remembered, &model.lengths);
    Iterate { peaks: old.peaks.maximum(&model.lengths), model, weights, radius, removable, steps, status }
}

/// The radius after a step that removed the share `gain` of the sum of squares.
fn resized(radius: &Array, step: &Step, gain: &Array) -> Array {
    // After a loss, it is where a parabola through what is known has its least point.
    let shrinking = quotient(&step.slope, &(2.0 * &step.slope - gain.minimum(0))).clip(0.1, 0.5);
    let is_poor = !gain.greater(0.25 * &step.promise);
    let is_good = gain.greater(0.75 * &step.promise) | !&step.is_damped;
    is_poor.select(shrinking * radius.minimum(10.0 * &step.length), is_good.select(2.0 * &step.length, radius))
}

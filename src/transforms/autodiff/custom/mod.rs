//! Functions whose derivatives the user shapes.

mod closure;
mod linear_solve;
mod root;
mod rule;
mod stand_in;

use std::sync::Arc;

pub use closure::closure_convert;
pub(crate) use closure::{Closed, Parameters, conformed, has_callback, settled};
pub use linear_solve::custom_linear_solve;
pub(crate) use linear_solve::{System, spoiled_tangent, spoiled_unless};
pub(crate) use root::Equation;
pub use root::custom_root;
pub(crate) use rule::batch_rule;
pub(super) use rule::{differentiate, fail_captured, is_pullback, pull_back};
pub(crate) use stand_in::with_derivatives_of;

use tracelift_ir::{CallKind, Primitive};

use super::boundary::{expect_like, materialize, perturbing};
use super::jvp::{Mode, push_forward};
use super::linear::Linear;
use crate::caller::{at, source};
use crate::function::{Func, Function, Signature, flat_fn};
use crate::tracing::{Array, bind_all, is_staging, resolve, stage, types_of};
use crate::transforms::emit::{Tangent, total};
use crate::transforms::mask::{pick, present};
use crate::tree::{Structure, Tree, flatten};

/// Applies `f` to `x`, with `rule` as its derivative.
///
/// `rule` takes `x` and its tangent, and returns `f(x)` and its tangent. That must be linear in the tangent of `x`, so
/// that reverse mode can transpose it. The rule may call the function itself, and then holds at every order.
///
/// ```
/// use tracelift::prelude::*;
///
/// /// The derivative of this formula, as it stands, is NaN for large `x`.
/// fn log1p_exp(x: &Array) -> Array {
///     custom_jvp(|x| x.exp().log1p(), |x, dx| (log1p_exp(x), dx / (1.0 + (-x).exp())), x)
/// }
///
/// assert_eq!(grad(log1p_exp)(&array(1000.0)).item::<f64>(), 1.0);
/// ```
///
/// # Panics
/// If a derivative is taken in a value that `f` or `rule` captures. Pass such a value as part of `x`:
/// [`closure_convert`] finds those of a closure.
#[track_caller]
pub fn custom_jvp<X: Tree, Y: Tree>(
    f: impl FnOnce(&X) -> Y,
    rule: impl Fn(&X, &X) -> (Y, Y) + Send + Sync + 'static,
    x: &X,
) -> Y {
    let ((xs, inputs), may_capture) = (flatten(x), size_of_val(&rule) > 0);
    let f = |xs: &[Array]| flatten(&f(&inputs.rebuild(xs.iter().cloned())));
    let inputs = inputs.clone();
    let rule = move |_, xs: &[Array], dxs: &[Tangent], _: &[Array]| {
        let (y, dy) = rule(&inputs.rebuild(xs.iter().cloned()), &inputs.rebuild(materialize(dxs, &types_of(xs))));
        let (ys, outputs) = resolved(&y);
        let dys =
            expect_like("custom_jvp", ["the rule's tangent", "its primal"], resolved(&dy), &types_of(&ys), &outputs);
        ((ys, perturbing(dys)), outputs)
    };
    let (ys, outputs) = rule::apply("custom_jvp", &xs, f, rule, may_capture);
    outputs.rebuild(ys)
}

/// Applies `f` to `x`, with a reverse-mode derivative given by two functions.
///
/// Under a derivative `forward` runs in place of `f`, and returns its output with any tree of *residuals*. `backward`
/// takes those and the output's cotangent, and returns the cotangent of `x`. Both may call the function itself.
///
/// Forward mode works too if `backward` is linear in the cotangent, as a true derivative is: it uses its transpose.
///
/// ```
/// use tracelift::prelude::*;
///
/// fn clip_gradient(x: &Array) -> Array {
///     custom_vjp(Array::clone, |x| (x.clone(), ()), |(), g| g.minimum(1.0).maximum(-1.0), x)
/// }
///
/// assert_eq!(grad(|x: &Array| 5.0 * clip_gradient(x))(&array(2.0)).item::<f64>(), 1.0);
/// ```
///
/// # Panics
/// If a derivative is taken in a value that one of the functions captures. Pass such a value as part of `x`:
/// [`closure_convert`] finds those of a closure.
#[track_caller]
pub fn custom_vjp<X: Tree, Y: Tree, R: Tree>(
    f: impl FnOnce(&X) -> Y,
    forward: impl Fn(&X) -> (Y, R) + Send + Sync + 'static,
    backward: impl Fn(&R, &Y) -> X + Send + Sync + 'static,
    x: &X,
) -> Y {
    let ((xs, inputs), may_capture) = (flatten(x), size_of_val(&forward) + size_of_val(&backward) > 0);
    let f = |xs: &[Array]| flatten(&f(&inputs.rebuild(xs.iter().cloned())));
    let (inputs, backward) = (inputs.clone(), Arc::new(backward));
    let rule = move |mode, xs: &[Array], dxs: &[Tangent], captured: &[Array]| {
        let (y, residuals) = forward(&inputs.rebuild(xs.iter().cloned()));
        let ((ys, outputs), (residuals, saved)) = (resolved(&y), resolved(&residuals));
        let (backward, types, perturbed) = (backward.clone(), types_of(xs), present(dxs));
        let structures = [inputs.clone(), outputs.clone(), saved];
        let pullback = move |residuals: &[Array], cotangents: &[Array]| {
            let [inputs, outputs, saved] = &structures;
            let ct = backward(&saved.rebuild(residuals.iter().cloned()), &outputs.rebuild(cotangents.iter().cloned()));
            let roles = ["the backward rule's output", "the argument"];
            pick(&expect_like("custom_vjp", roles, resolved(&ct), &types, inputs), &perturbed)
        };
        let (tangents, types): (Vec<Array>, _) = (dxs.iter().flatten().cloned().collect(), types_of(&ys));
        let dys = match mode {
            Mode::Reverse => perturbing(rule::defer(&residuals, captured, &tangents, &types, pullback)),
            Mode::Forward => Linear::of("custom_vjp", &types, |cotangents| pullback(&residuals, cotangents))
                .transpose(&perturbing(tangents)),
        };
        ((ys, dys), outputs)
    };
    let (ys, outputs) = rule::apply("custom_vjp", &xs, f, rule, may_capture);
    outputs.rebuild(ys)
}

/// Applies an op of this crate that has its own derivative. Neither closure may hold a tracer.
///
/// `term(operands, result, position, tangent)` is what one operand's tangent adds to the result's.
#[track_caller]
pub(crate) fn with_jvp(
    name: &'static str,
    operands: &[&Array],
    f: impl Fn(&[&Array]) -> Array + Clone + Send + Sync + 'static,
    term: impl Fn(&[&Array], &Array, usize, &Array) -> Array + Clone + Send + Sync + 'static,
) -> Array {
    if !is_staging() && !operands.iter().any(|x| x.is_tracer()) {
        return at(source(), || f(operands));
    }
    let again = f.clone();
    let rule = move |_, xs: &[Array], dxs: &[Tangent], _: &[Array]| {
        let xs: Vec<&Array> = xs.iter().collect();
        let y = with_jvp(name, &xs, again.clone(), term.clone());
        let dy = total(dxs.iter().enumerate().filter_map(|(k, dx)| Some(term(&xs, &y, k, dx.as_ref()?))));
        let (ys, outputs) = flatten(&y);
        ((ys, vec![dy.map(|dy| dy.broadcast_to(y.shape()))]), outputs)
    };
    let xs: Vec<Array> = operands.iter().copied().cloned().collect();
    at(source(), || rule::apply(name, &xs, |xs| flatten(&f(&xs.iter().collect::<Vec<_>>())), rule, false).0.remove(0))
}

/// The cotangents of the leaves that are `wanted`, in their own types: `(argument, result, its cotangent, wanted)`.
type Pullback<X, Y> = fn(&X, &Y, &Y, &[bool]) -> Vec<Array>;

/// Applies an op of this crate that has its own rule for reverse mode. Forward mode differentiates `f` as it stands.
#[track_caller]
pub(crate) fn with_pullback<X: Tree + 'static, Y: Tree + 'static>(
    name: &'static str,
    x: &X,
    f: fn(&X) -> Y,
    pullback: Pullback<X, Y>,
) -> Y {
    let (xs, inputs) = flatten(x);
    let structure = inputs.clone();
    let rule = move |mode, xs: &[Array], dxs: &[Tangent], _: &[Array]| {
        let argument = |xs: &[Array]| inputs.rebuild::<X>(xs.iter().cloned());
        if mode == Mode::Forward {
            let mut outputs = None;
            let duals = push_forward(name, mode, xs, dxs, |xs| {
                let (ys, structure) = flatten(&f(&argument(xs)));
                outputs = Some(structure);
                ys
            });
            return (duals, outputs.expect("forward mode calls the function"));
        }
        let (ys, outputs) = flatten(&with_pullback(name, &argument(xs), f, pullback));
        let (structures, wanted) = ([inputs.clone(), outputs.clone()], present(dxs));
        let flat = move |residuals: &[Array], cotangents: &[Array]| {
            let ([inputs, outputs], (xs, ys)) = (&structures, residuals.split_at(wanted.len()));
            let [y, ct] = [ys, cotangents].map(|leaves| outputs.rebuild(leaves.iter().cloned()));
            pullback(&inputs.rebuild(xs.iter().cloned()), &y, &ct, &wanted)
        };
        let tangents: Vec<Array> = dxs.iter().flatten().cloned().collect();
        let dys = rule::defer(&[xs, &ys].concat(), &[], &tangents, &types_of(&ys), flat);
        ((ys, perturbing(dys)), outputs)
    };
    let flat = |xs: &[Array]| flatten(&f(&structure.rebuild(xs.iter().cloned())));
    let (ys, outputs) = rule::apply(name, &xs, flat, rule, false);
    outputs.rebuild(ys)
}

/// `f`, with its intermediate values computed again in the backward pass instead of kept from the forward one.
///
/// This trades time for memory. On the body of a [`scan`](crate::scan), only the carry is kept for each step. Prints and
/// checks are not repeated, and the result of a callback is kept.
///
/// ```
/// use tracelift::prelude::*;
///
/// let block = checkpoint(|x: &Array| x.sin().sin());
/// assert_eq!(grad(|x: &Array| block(&block(x)))(&array(0.0)).item::<f64>(), 1.0);
/// ```
#[track_caller]
pub fn checkpoint<'a, S: Signature>(f: impl Function<S> + 'a) -> Func<'a, S> {
    let (f, line) = (flat_fn(f), source());
    S::func(move |arguments| {
        at(line, || {
            let (xs, mut outputs) = (arguments.to_vec(), None);
            let (body, captured) = stage("checkpoint", &types_of(&xs), |xs| {
                let (ys, structure) = f(&arguments.structure(), xs);
                outputs = Some(structure);
                ys
            });
            let ys = bind_all(Primitive::Call { body, kind: CallKind::Checkpoint }, &[xs, captured].concat());
            outputs.expect("staging calls the function").rebuild(ys)
        })
    })
}

/// Flattens what a rule returns, which may be a tracer that it captured.
fn resolved(tree: &impl Tree) -> (Vec<Array>, Structure) {
    let (leaves, structure) = flatten(tree);
    (leaves.iter().map(resolve).collect(), structure)
}

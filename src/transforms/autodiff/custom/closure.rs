//! Closures as functions of what they capture.

use std::sync::Arc;

use tracelift_ir::DType::{C64, C128, F64};
use tracelift_ir::Primitive;

use crate::caller::at_caller;
use crate::error::fail;
use crate::function::{Func, Signature};
use crate::tracing::{Array, any_equation, evaluate, input_types, stage_body, types_of};
use crate::transforms::autodiff::boundary::{expect_like, place};
use crate::transforms::emit::convert;
use crate::tree::{Tree, flatten};

/// Traces `f` for arguments like `like`. Gives it as a function that borrows nothing, and the arrays that it captured,
/// which that function takes as its second argument.
///
/// This is how a custom rule uses a closure: the function can move into the rule, and the arrays can join the argument
/// that the rule differentiates in.
///
/// ```
/// use tracelift::{closure_convert, prelude::*};
///
/// /// `f(x)`, with half its slope in `x` and in all that `f` captures.
/// fn damped(f: impl FnOnce(&Array) -> Array, x: &Array) -> Array {
///     let (f, captured) = closure_convert(f, x);
///     let f = move |(x, captured): &(Array, Vec<Array>)| f(x, captured);
///     let rule = {
///         let f = f.clone();
///         move |x: &_, dx: &_| {
///             let (y, dy) = jvp(&f, x, dx);
///             (y, dy / 2.0)
///         }
///     };
///     custom_jvp(f, rule, &(x.clone(), captured))
/// }
///
/// assert_eq!(grad(|c: &Array| damped(|x| c * x, &array(3.0)))(&array(1.0)).item::<f64>(), 1.5);
/// ```
#[track_caller]
#[allow(clippy::type_complexity, reason = "an alias would hide the signature from readers")]
pub fn closure_convert<X: Tree, Y: Tree>(
    f: impl FnOnce(&X) -> Y,
    like: &X,
) -> (Func<'static, fn(X, Vec<Array>) -> Y>, Vec<Array>) {
    const OP: &str = "closure_convert";
    let ((xs, inputs), mut outputs) = (flatten(like), None);
    let (program, captured) = at_caller(|| {
        stage_body(OP, &types_of(&xs), |xs| {
            let (ys, structure) = flatten(&f(&inputs.rebuild(xs.iter().cloned())));
            outputs = Some(structure);
            ys
        })
    });
    let (outputs, types) = (outputs.expect("staging calls the function"), input_types(&program));
    let closed = <fn(X, Vec<Array>) -> Y>::func(move |arguments| {
        let (x, captured): (X, Vec<Array>) = arguments.rebuild(arguments.to_vec());
        let (own, others) = types.split_at(inputs.leaf_count());
        let xs = expect_like(OP, ["the argument", "the one that was traced"], flatten(&x), own, &inputs);
        if captured.len() != others.len() || captured.iter().zip(others).any(|(x, ty)| !x.ty().matches(ty)) {
            fail(OP, "the second argument must have the types of the captured arrays that came with the function");
        }
        let operands: Vec<Array> = xs.iter().chain(&captured).zip(&types).map(|(x, ty)| convert(x, ty)).collect();
        outputs.rebuild(evaluate(&program, &operands))
    });
    (closed, captured)
}

/// A traced closure, whose second argument stands for the [`Parameters`] that it joined.
pub(crate) type Closed<X, Y> = Arc<dyn Fn(&X, &[Array]) -> Y + Send + Sync>;

/// What several closures captured, as one list of operands for a rule.
#[derive(Clone, Default)]
pub(crate) struct Parameters(pub Vec<Array>);

impl Parameters {
    /// Traces `f`, and adds what it captured.
    pub fn close<X: Tree, Y: Tree>(&mut self, f: impl FnOnce(&X) -> Y, like: &X) -> Closed<X, Y> {
        let (f, captured) = closure_convert(f, like);
        let own = self.0.len()..self.0.len() + captured.len();
        self.0.extend(captured);
        Arc::new(move |x, parameters| f(x, &parameters[own.clone()].to_vec()))
    }

    /// The same for a function that only helps to find a solution, so that no derivative is taken in what it captured.
    pub fn close_helper<X: Tree, Y: Tree>(&mut self, f: impl FnOnce(&X) -> Y, like: &X) -> Closed<X, Y> {
        let (first, f) = (self.0.len(), self.close(f, like));
        self.0[first..].iter_mut().for_each(|captured| *captured = captured.stop_gradient());
        f
    }
}

/// Whether `f` makes a callback, and so may have no derivative.
pub(crate) fn has_callback(f: impl FnOnce(&Array) -> Array, like: &Array) -> bool {
    let (program, _) = stage_body("callback", &[like.ty().clone()], |xs| vec![f(&xs[0])]);
    any_equation(&program, |_, equation| matches!(equation.primitive, Primitive::Callback { .. }))
}

/// The first value `x` of a solver's unknown, ready for `f`. As in a loop's carry, a weak leaf such as `array(1.0)` takes
/// the precision of what `f` gives.
pub(crate) fn settled<X: Tree, Y: Tree>(op: &str, role: &str, f: impl FnOnce(&X) -> Y, x: &X) -> X {
    let x = x.map_leaves(|x| if x.is_weak() && x.dtype().is_integer() { x.cast(F64, true) } else { x.clone() });
    let (leaves, structure) = flatten(&x);
    if let Some(position) = leaves.iter().position(|leaf| !leaf.dtype().is_inexact()) {
        let (ty, place) = (leaves[position].ty(), place(&structure, position));
        fail(op, format_args!("{role} is {ty}{place}, but an unknown must be a float. Cast it with `astype`"));
    }
    let mut precision = None;
    if leaves.iter().any(Array::is_weak) {
        let note = |x: &X| {
            let results = flatten(&f(x)).0;
            let strong = results.iter().filter(|y| !y.is_weak() && y.dtype().is_inexact());
            precision = strong.map(|y| y.dtype().real()).max_by_key(|dtype| dtype.size());
        };
        drop(closure_convert(note, &x));
    }
    x.map_leaves(|leaf| match (precision.filter(|_| leaf.is_weak()), leaf.dtype().is_complex()) {
        (None, _) => leaf.clone(),
        (Some(precision), true) => leaf.astype(if precision == F64 { C128 } else { C64 }),
        (Some(precision), false) => leaf.astype(precision),
    })
}

/// `tree` with exactly the types of `model`, from which it may differ only in being weak. `roles` name the two.
pub(crate) fn conformed<X: Tree>(op: &str, roles: [&str; 2], tree: &X, model: &X) -> X {
    let (like, structure) = flatten(model);
    let leaves = expect_like(op, roles, flatten(tree), &types_of(&like), &structure);
    structure.rebuild(leaves.iter().zip(&like).map(|(leaf, like)| convert(leaf, like.ty())))
}

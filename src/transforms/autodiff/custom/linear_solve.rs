//! Linear solves, whose derivatives and transposes are more solves.
//!
//! A solve is one call, which is linear in the right-hand side. Its tangent solves `A dx = db - dA x`, and its transpose
//! solves `Aᵀ y = c`. Both are calls of the same kind, so no transform ever looks at a solver's iterations.

use std::sync::Arc;

use tracelift_ir::Program;

use super::closure::{Closed, Parameters, conformed, settled};
use super::rule::Rule;
use crate::caller::at_caller;
use crate::function::{Func, Signature};
use crate::tracing::{Array, stage_closed, types_of};
use crate::transforms::autodiff::api::linear_transpose;
use crate::transforms::autodiff::boundary::materialize;
use crate::transforms::autodiff::jvp::{Duals, Mode, push_forward};
use crate::transforms::emit::{Tangent, total};
use crate::tree::{Structure, Tree, flatten};

/// The `x` with `matvec(x) = b`, by a solver of your own, with the derivatives of the exact solution.
///
/// `solve` is given `matvec` and a right-hand side. `transpose_solve` is given the transpose of `matvec`, with no
/// conjugate, and must solve that system. A solver that uses only the function it is given can serve as both.
///
/// Derivatives are taken in `b` and in all that `matvec` captures, in both modes and at any order. The solvers are never
/// differentiated, so they may hold any loop or callback. They are trusted: let them [`ensure`](crate::ensure) that
/// they converged.
///
/// ```
/// use tracelift::{prelude::*, solve::custom_linear_solve};
///
/// // Richardson's iteration, for a matrix near the identity.
/// let iterate = |matvec: &Func<fn(Array) -> Array>, b: &Array| {
///     let is_rough = |x: &Array| linalg::norm(&(b - matvec(x)), ..).greater(1e-13 * linalg::norm(b, ..));
///     while_loop(is_rough, |x| x + b - matvec(x), b)
/// };
/// let first = |c: &Array| {
///     custom_linear_solve(|x| x + c * x.roll(1, 0), iterate, iterate, &array([1.0, 2.0])).at(s![0])
/// };
/// // At 0 the loop takes no step, and still the slope is right.
/// assert_eq!(grad(first)(&array(0.0)).item::<f64>(), -2.0);
/// ```
#[track_caller]
pub fn custom_linear_solve<X: Tree>(
    matvec: impl Fn(&X) -> X,
    solve: impl FnOnce(&Func<'static, fn(X) -> X>, &X) -> X,
    transpose_solve: impl FnOnce(&Func<'static, fn(X) -> X>, &X) -> X,
    b: &X,
) -> X {
    const OP: &str = "custom_linear_solve";
    at_caller(|| {
        let (b, mut parameters) = (&settled(OP, "`b`", &matvec, b), Parameters::default());
        let matvec = parameters.close(|x| conformed(OP, ["the result of `matvec`", "`b`"], &matvec(x), x), b);
        let [plain, transposed] = [false, true].map(|is_transposed| {
            let (matvec, parameters) = (matvec.clone(), parameters.0.clone());
            <fn(X) -> X>::func(move |x| applied(&matvec, is_transposed, &x.rebuild(x.to_vec()), &parameters))
        });
        let solvers = [
            parameters.close_helper(|b| conformed(OP, ["the result of `solve`", "`b`"], &solve(&plain, b), b), b),
            parameters.close_helper(
                |b| conformed(OP, ["the result of `transpose_solve`", "`b`"], &transpose_solve(&transposed, b), b),
                b,
            ),
        ];
        let solve =
            move |b: &X, parameters: &[Array], is_transposed| solvers[usize::from(is_transposed)](b, parameters);
        System::new(OP, matvec, solve).solve(b, &parameters.0)
    })
}

/// `x`, whose tangents and cotangents become NaN where they are not zero and `is_sound` is false.
pub(crate) fn spoiled_unless(name: &'static str, is_sound: &Array, x: &Array) -> Array {
    spoiling(name).solve_by(|x, _| (x.clone(), ()), x, std::slice::from_ref(is_sound)).0
}

/// What that does to a tangent, for the rule of a primitive.
pub(crate) fn spoiled_tangent(name: &'static str, is_sound: &Array, dx: &Array) -> Array {
    spoiling(name).solve(dx, std::slice::from_ref(is_sound))
}

fn spoiling(name: &'static str) -> System<Array> {
    let spoil = |change: &Array, is_sound: &[Array], _| (&is_sound[0] | change.equal(0)).select(change, f64::NAN);
    System::new(name, Arc::new(|x: &Array, _| x.clone()), spoil)
}

/// The product of `x` by a matrix or by its transpose.
fn applied<X: Tree>(matvec: &Closed<X, X>, is_transposed: bool, x: &X, parameters: &[Array]) -> X {
    if is_transposed { linear_transpose(|x| matvec(x, parameters), x)(x) } else { matvec(x, parameters) }
}

type Solver<X> = dyn Fn(&X, &[Array], bool) -> X + Send + Sync;

/// A square linear system that depends on parameters, and a way to solve it.
pub(crate) struct System<X> {
    name: &'static str,
    matvec: Closed<X, X>,
    solver: Arc<Solver<X>>,
    is_transposed: bool,
}

impl<X> Clone for System<X> {
    fn clone(&self) -> Self {
        System { matvec: self.matvec.clone(), solver: self.solver.clone(), ..*self }
    }
}

impl<X: Tree> System<X> {
    /// `solver` takes a right-hand side, the parameters, and whether to solve the transposed system.
    pub fn new(
        name: &'static str,
        matvec: Closed<X, X>,
        solver: impl Fn(&X, &[Array], bool) -> X + Send + Sync + 'static,
    ) -> System<X> {
        System { name, matvec, solver: Arc::new(solver), is_transposed: false }
    }

    pub fn solve(&self, b: &X, parameters: &[Array]) -> X {
        self.solve_by(|b, parameters| ((self.solver)(b, parameters, self.is_transposed), ()), b, parameters).0
    }

    /// Solves by `first`, which captures no tracer and also gives a report. Derivatives use the system's own solver.
    pub fn solve_by<R: Tree>(&self, first: impl FnOnce(&X, &[Array]) -> (X, R), b: &X, parameters: &[Array]) -> (X, R) {
        let ((b, structure), mut outputs) = (flatten(b), None);
        let operands = [parameters, &b].concat();
        let body = stage_closed(self.name, &types_of(&operands), |operands| {
            let (parameters, b) = operands.split_at(parameters.len());
            let (results, structure) = flatten(&first(&structure.rebuild(b.to_vec()), parameters));
            outputs = Some(structure);
            results
        });
        let results = Arc::new(Solve { system: self.clone(), body, structure }).bind(&operands);
        outputs.expect("staging calls the function").rebuild(results)
    }
}

/// The call of a solver. Its operands are the parameters and then the right-hand side, and its first results are the
/// solution.
struct Solve<X> {
    system: System<X>,
    body: Program,
    /// That of the right-hand side and of the solution.
    structure: Structure,
}

impl<X: Tree> Solve<X> {
    fn bind(self: &Arc<Self>, operands: &[Array]) -> Vec<Array> {
        let (forward, backward) = (self.clone(), self.clone());
        let count = operands.len() - self.structure.leaf_count();
        let rule = Rule {
            jvp: Some(Arc::new(move |mode, xs, dxs| forward.differentiate(mode, xs, dxs))),
            pullback: Some((count, Arc::new(move |parameters, cts| backward.transpose(parameters, cts)))),
        };
        rule.bind(self.system.name, self.body.clone(), operands)
    }

    fn differentiate(self: &Arc<Self>, mode: Mode, operands: &[Array], tangents: &[Tangent]) -> Duals {
        let (system, results) = (&self.system, self.bind(operands));
        let count = operands.len() - self.structure.leaf_count();
        let ((parameters, b), (changes, db)) = (operands.split_at(count), tangents.split_at(count));
        let mut right = db.to_vec();
        if changes.iter().any(Option::is_some) {
            let x = self.structure.rebuild(results.clone());
            let product =
                |parameters: &[Array]| flatten(&applied(&system.matvec, system.is_transposed, &x, parameters)).0;
            for (sum, change) in right.iter_mut().zip(push_forward(system.name, mode, parameters, changes, product).1) {
                *sum = total(sum.take().into_iter().chain(change.map(|change| -change)));
            }
        }
        let mut tangents = Vec::new();
        if right.iter().any(Option::is_some) {
            let right = self.structure.rebuild(materialize(&right, &types_of(b)));
            tangents.extend(flatten(&system.solve(&right, parameters)).0.into_iter().map(Some));
        }
        tangents.resize(results.len(), None);
        (results, tangents)
    }

    fn transpose(&self, parameters: &[Array], cotangents: &[Array]) -> Vec<Array> {
        let transposed = System { is_transposed: !self.system.is_transposed, ..self.system.clone() };
        flatten(&transposed.solve(&self.structure.rebuild(cotangents.to_vec()), parameters)).0
    }
}

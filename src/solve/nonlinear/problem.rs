//! A user's function as one of real arrays, and the derivatives of what a solver finds for it.

use std::sync::Arc;

use crate::solve::linear::{Krylov, Method, solve_differentiably};
use crate::solve::options::{Limits, NonlinearOptions};
use crate::solve::solution::{Call, Failure, Solution};
use crate::solve::vectors::{Packing, norm, slopes};
use crate::tracing::Array;
use crate::transforms::{Closed, Equation, Parameters, linearize, settled, stop_gradient};
use crate::tree::Tree;

/// What sets one solver apart from the others, besides its steps.
pub(super) struct Kind {
    /// The default for the most steps.
    pub max_steps: usize,
    /// The default for the most unknowns whose matrix is formed.
    pub dense_limit: usize,
    /// The method for more unknowns than that.
    pub method: Method,
    pub failures: &'static [Failure],
}

pub(super) struct Problem {
    call: Call,
    kind: &'static Kind,
    packing: Packing,
    function: Closed<Array, Array>,
    parameters: Vec<Array>,
    /// The parameters without their derivatives.
    pub constants: Vec<Array>,
    /// How linear systems are solved, unless their matrix is formed.
    pub krylov: Option<Krylov>,
    pub guess: Array,
    /// The number of real numbers that the function gives.
    pub result_size: usize,
    pub limits: Limits,
    /// The machine epsilon of the least precise unknown or result.
    pub epsilon: f64,
}

impl Problem {
    pub fn new<X: Tree, Y: Tree>(
        call: Call,
        kind: &'static Kind,
        f: &dyn Fn(&X) -> Y,
        guess: &X,
        options: &NonlinearOptions<'_, X>,
    ) -> Problem {
        let like = stop_gradient(&settled(call.name, "the guess", f, guess));
        let packing = Packing::real(call.name, "the guess", &like);
        let (guess, mut epsilon, mut parameters) = (packing.pack(&like), packing.epsilon(), Parameters::default());
        let mut result_size = 0;
        let packed = |x: &Array| {
            let y = f(&packing.unpack(x));
            let results = Packing::real(call.name, "the function's result", &y);
            epsilon = epsilon.max(results.epsilon());
            let y = results.pack(&y).astype(x.dtype());
            result_size = y.size();
            y
        };
        let function = parameters.close(packed, &guess);
        let krylov = (guess.size() > options.dense_limit.unwrap_or(kind.dense_limit))
            .then(|| Krylov::new(call, kind.method, &options.linear, (&packing, &like), &mut parameters));
        let (constants, limits) = (stop_gradient(&parameters.0), options.limits);
        let parameters = parameters.0;
        Problem { call, kind, packing, function, parameters, constants, krylov, guess, result_size, limits, epsilon }
    }

    /// The function's value, which has no derivative in the parameters.
    pub fn at(&self, x: &Array) -> Array {
        (self.function)(x, &self.constants)
    }

    /// The function's value, with derivatives in the parameters too.
    pub fn differentiable_at(&self, x: &Array) -> Array {
        (self.function)(x, &self.parameters)
    }

    pub fn rtol(&self) -> f64 {
        self.limits.rtol(self.epsilon)
    }

    pub fn max_steps(&self) -> i32 {
        self.limits.max_steps(self.kind.max_steps)
    }

    /// The error that is allowed in each element of `x`.
    pub fn tolerance(&self, x: &Array) -> Array {
        self.limits.atol + self.rtol() * x.abs()
    }

    /// The size against which each element of `x` is judged: its own, so that a much larger one cannot hide its error. But
    /// one that tends to 0 has none, so it is at least that of the largest, or 1 if that is less.
    pub fn sizes(x: &Array) -> Array {
        x.abs().maximum(x.abs().max(..).minimum(1))
    }

    /// An error that is as good as none, once a solver can get no further. No relative test ever passes near a solution
    /// of 0, so this is a few roundings of the guess, or of 1 if that is smaller or the guess is 0.
    pub fn floor(&self) -> Array {
        let size = norm(&self.guess).minimum(1);
        self.limits.atol + 32.0 * self.epsilon * size.equal(0).select(1, &size)
    }

    /// Reports a failure, and gives the solution its derivatives. They follow from `condition(f, x, extra)` being zero.
    pub fn conclude(&self, found: Solution<Array>, extra: &[Array], condition: Condition) -> Solution<Array> {
        self.call.check(&found, self.kind.failures);
        let (call, epsilon, krylov) = (self.call, self.epsilon, self.krylov.clone());
        let (function, count) = (self.function.clone(), self.parameters.len());
        let equation: Closed<Array, Array> = Arc::new(move |x, parameters| {
            condition(&|x| function(x, parameters), x, &parameters[count..]).reshape(x.shape())
        });
        let f = equation.clone();
        let solver = move |b: &Array, root: &Array, parameters: &[Array]| match &krylov {
            None => solve_differentiably(call, &slopes(|x| f(x, parameters), root).t(), b, epsilon),
            Some(krylov) => {
                let mut all = Parameters(stop_gradient(&parameters.to_vec()));
                let matvec = all.close(linearize(|x| f(x, parameters), root).1, b);
                krylov.system(matvec).solve(b, &all.0)
            }
        };
        let equation = Equation::new(call.name, equation, solver);
        call.guard(found.map(|x| equation.differentiable(&x, &[&self.parameters, extra].concat())))
    }

    pub fn unpack<X: Tree>(&self, found: Solution<Array>) -> Solution<X> {
        found.map(|x| self.packing.unpack(&x))
    }
}

/// From the user's function, a point and a solver's extra values, what is zero if that point is a solution.
type Condition = fn(&(dyn Fn(&Array) -> Array + Sync), &Array, &[Array]) -> Array;

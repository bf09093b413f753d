//! The options of the solvers, and their defaults.

use std::fmt;
use std::sync::Arc;

use crate::error::fail;
use crate::tracing::Array;
use crate::tree::{Structure, Tree, flatten};

/// When a solver stops.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Limits {
    pub rtol: Option<f64>,
    pub atol: f64,
    pub max_steps: Option<usize>,
}

impl Limits {
    /// The relative tolerance, for numbers with this machine epsilon.
    pub fn rtol(self, epsilon: f64) -> f64 {
        self.rtol.unwrap_or(if epsilon > f64::EPSILON { 1e-5 } else { 1e-10 })
    }

    pub fn max_steps(self, default: usize) -> i32 {
        self.max_steps.unwrap_or(default).try_into().unwrap_or(i32::MAX)
    }
}

#[track_caller]
fn tolerance(name: &str, value: f64) -> f64 {
    if !(value.is_finite() && value >= 0.0) {
        fail(name, format_args!("a tolerance must be finite and not negative, but is {value}"));
    }
    value
}

#[track_caller]
fn count(name: &str, value: usize) -> Option<usize> {
    if value == 0 {
        fail(name, "must be at least 1, but is 0");
    }
    Some(value)
}

/// The methods that set the field `limits`, each with the documentation that precedes its name.
macro_rules! limit_builders {
    ($(#[$rtol:meta])* rtol, $(#[$atol:meta])* atol, $(#[$max_steps:meta])* max_steps) => {
        $(#[$rtol])*
        #[track_caller]
        pub fn rtol(mut self, rtol: f64) -> Self {
            self.limits.rtol = Some(tolerance("rtol", rtol));
            self
        }

        $(#[$atol])*
        #[track_caller]
        pub fn atol(mut self, atol: f64) -> Self {
            self.limits.atol = tolerance("atol", atol);
            self
        }

        $(#[$max_steps])*
        #[track_caller]
        pub fn max_steps(mut self, max_steps: usize) -> Self {
            self.limits.max_steps = count("max_steps", max_steps);
            self
        }
    };
}

type Preconditioner<'a, X> = dyn Fn(&X) -> X + Send + Sync + 'a;

/// The options of [`cg`](super::cg) and [`gmres`](super::gmres), for an unknown of type `X`.
///
/// They stop once the norm of `b - matvec(x)` is at most `rtol` times that of `b`, or at most `atol`. That is checked on
/// the residual itself, not on a recurrence for it.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::solve::{LinearOptions, try_cg};
///
/// let diagonal = array([1.0, 1e2, 1e4]);
/// let options = LinearOptions::default().rtol(1e-12).preconditioner(|r: &Array| r / &diagonal);
/// assert_eq!(try_cg(|x| &diagonal * x, &ones([3], F64), options).steps.item::<i32>(), 1);
/// ```
#[must_use]
pub struct LinearOptions<'a, X = Array> {
    pub(super) limits: Limits,
    pub(super) restart: Option<usize>,
    pub(super) guess: Option<(Vec<Array>, Structure)>,
    pub(super) preconditioner: Option<Arc<Preconditioner<'a, X>>>,
}

impl<'a, X: Tree> LinearOptions<'a, X> {
    limit_builders! {
        /// The relative tolerance, which holds for the solves of derivatives too.
        ///
        /// By default it is 1e-10, or 1e-5 for `f32`. Where rounding in `matvec` keeps the residual above that, the default
        /// also takes what rounding leaves, up to 1e-4, or 2e-2 for `f32`. A tolerance that you set must be met.
        rtol,
        /// The absolute tolerance, by default 0. The solves of derivatives ignore it, since their scale is another.
        atol,
        /// The most steps, each of which is one product. By default it is 100 more than ten for each unknown.
        max_steps
    }

    /// How many vectors GMRES keeps before it starts again. By default it is 200 for a small system, and 30 for a large one.
    #[track_caller]
    pub fn restart(mut self, restart: usize) -> Self {
        self.restart = count("restart", restart);
        self
    }

    /// Where to start, if that leaves a smaller residual than zeros do. It has no part in derivatives.
    pub fn guess(mut self, guess: &X) -> Self {
        self.guess = Some(flatten(guess));
        self
    }

    /// A linear function that is near the inverse of `matvec`, and cheap. It changes the number of steps, and neither the
    /// solution nor its derivatives. For `cg` it must be positive definite too.
    pub fn preconditioner(mut self, preconditioner: impl Fn(&X) -> X + Send + Sync + 'a) -> Self {
        self.preconditioner = Some(Arc::new(preconditioner));
        self
    }
}

impl<X> Default for LinearOptions<'_, X> {
    fn default() -> Self {
        LinearOptions { limits: Limits::default(), restart: None, guess: None, preconditioner: None }
    }
}

impl<X> Clone for LinearOptions<'_, X> {
    fn clone(&self) -> Self {
        LinearOptions { guess: self.guess.clone(), preconditioner: self.preconditioner.clone(), ..*self }
    }
}

impl<X> fmt::Debug for LinearOptions<'_, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinearOptions")
            .field("limits", &self.limits)
            .field("restart", &self.restart)
            .finish_non_exhaustive()
    }
}

/// The options of the solvers for roots, fixed points and minima, for an unknown of type `X`.
///
/// The tolerances are on the unknown, so they do not depend on the scale of the function. A solver stops once it
/// estimates the error in `x` to be at most `atol + rtol * |x|`, or once rounding hides all further progress.
#[must_use]
pub struct NonlinearOptions<'a, X = Array> {
    pub(super) limits: Limits,
    pub(super) history: Option<usize>,
    /// The most unknowns for which a Jacobian is formed, if that is not left to the solver.
    pub(super) dense_limit: Option<usize>,
    pub(super) linear: LinearOptions<'a, X>,
}

impl<'a, X: Tree> NonlinearOptions<'a, X> {
    limit_builders! {
        /// The relative tolerance. By default it is 1e-10, or 1e-5 for `f32`, and a bracket closes as far as it can.
        rtol,
        /// The absolute tolerance, by default 0. It saves steps where the solution may be 0.
        atol,
        /// The most steps. Each solver states its default.
        max_steps
    }

    /// How many steps L-BFGS remembers, by default 10.
    #[track_caller]
    pub fn history(mut self, history: usize) -> Self {
        self.history = count("history", history);
        self
    }

    /// Forms and factorises the matrix for derivatives and for Newton's steps, whatever its size.
    ///
    /// That is the default for up to 1,000 unknowns in `newton` and `least_squares`, and up to 100 elsewhere.
    pub fn dense(mut self) -> Self {
        self.dense_limit = Some(usize::MAX);
        self
    }

    /// Never forms that matrix. It is solved with these options, by CG at a minimum and otherwise by GMRES.
    ///
    /// A preconditioner is near the inverse of the Jacobian of `f(x)` or of `x - g(x)`, or of a minimum's Hessian.
    pub fn matrix_free(mut self, linear: LinearOptions<'a, X>) -> Self {
        (self.dense_limit, self.linear) = (Some(0), linear);
        self
    }
}

impl<X> Default for NonlinearOptions<'_, X> {
    fn default() -> Self {
        NonlinearOptions {
            limits: Limits::default(),
            history: None,
            dense_limit: None,
            linear: LinearOptions::default(),
        }
    }
}

impl<X> Clone for NonlinearOptions<'_, X> {
    fn clone(&self) -> Self {
        NonlinearOptions { linear: self.linear.clone(), ..*self }
    }
}

impl<X> fmt::Debug for NonlinearOptions<'_, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NonlinearOptions")
            .field("limits", &self.limits)
            .field("linear", &self.linear)
            .finish_non_exhaustive()
    }
}

//! Solvers whose derivatives are those of the solution, not of the iterations.
//!
//! | to find the `x` at which | use |
//! |---|---|
//! | `matvec(x) = b`, for a symmetric or Hermitian positive definite map | [`cg`] |
//! | `matvec(x) = b`, for any linear map | [`gmres`] |
//! | `f(x) = 0`, for one number between two others | [`bracketed_root`] |
//! | `f(x) = 0`, for as many equations as unknowns | [`newton`] |
//! | `g(x) = x`, for a contraction | [`fixed_point`] |
//! | a sum of squares is least | [`least_squares`] |
//! | a smooth function is least | [`lbfgs`] |
//! | a solver of your own stops | [`custom_linear_solve`], [`custom_root`] |
//!
//! The unknown is any tree of `f32`, `f64` or complex arrays. A function may borrow and capture arrays, and the solution
//! is differentiable in them, in both modes and at any order. Every solver works under `jit` and `vmap`.
//!
//! ```
//! use tracelift::prelude::*;
//! use tracelift::solve::{self, NonlinearOptions};
//!
//! // Kepler's equation, for the position on an orbit.
//! let anomaly = |eccentricity: &Array, time: &Array| {
//!     solve::newton(|x| x - eccentricity * x.sin() - time, time, NonlinearOptions::default())
//! };
//! let slopes = jit(vmap(grad(anomaly), (None, 0)))(&array(0.0), &array([0.5, 1.0]));
//! assert_eq!(slopes.to_vec::<f64>(), array([0.5, 1.0]).sin().to_vec::<f64>());
//! ```
//!
//! A solver that does not converge is an error that names your line, the residual and the way out, and so is a linear
//! solve for one of its derivatives. Each has a `try_` form, which gives a [`Solution`] with a [`Status`] instead.

mod linear;
mod nonlinear;
mod options;
mod solution;
mod vectors;

pub use linear::{cg, gmres, try_cg, try_gmres};
pub use nonlinear::{
    bracketed_root, fixed_point, lbfgs, least_squares, newton, try_bracketed_root, try_fixed_point, try_lbfgs,
    try_least_squares, try_newton,
};
pub use options::{LinearOptions, NonlinearOptions};
pub use solution::{Solution, Status};

pub use crate::transforms::{custom_linear_solve, custom_root};

//! Roots, fixed points and minima.
//!
//! Each solver iterates on a [`Problem`](problem::Problem), which carries no derivative, and then names the equation
//! that holds at its solution.

mod bracket;
mod contraction;
mod fitting;
mod focus;
mod jumps;
mod line_search;
mod newton_steps;
mod problem;
mod quasi_newton;
mod trust_region;

pub use bracket::{bracketed_root, try_bracketed_root};
pub use contraction::{fixed_point, try_fixed_point};
pub use fitting::{least_squares, try_least_squares};
pub use newton_steps::{newton, try_newton};
pub use quasi_newton::{lbfgs, try_lbfgs};

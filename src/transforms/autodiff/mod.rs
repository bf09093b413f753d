//! Derivatives.
//!
//! # Design
//!
//! Each primitive has one derivative rule, for forward mode ([`mod@jvp`]). Reverse mode is derived from it in two steps:
//!
//! 1. [`linear`] runs forward mode on tangents that are only recorded. The primal values are computed as usual, and
//!    what remains is a program that is linear in the tangents. Calls, branches and loops are first split by
//!    [`partial`] into a half that runs now and a half that is recorded.
//! 2. [`transpose`] runs that program backwards. Only the linear primitives need a rule for this.
//!
//! All rules are written with ordinary operations, so their results can be differentiated, batched and compiled again.
//! A tangent or cotangent that is known to be zero is `None`, and makes no equation.

mod api;
mod boundary;
mod check;
mod custom;
mod dataflow;
mod jacobian;
mod jvp;
mod linear;
mod loops;
mod partial;
mod transpose;

pub use api::{Objective, grad, jvp, linear_transpose, linearize, stop_gradient, value_and_grad, vjp};
pub use check::check_grads;
pub(crate) use custom::{
    Closed, Equation, Parameters, System, batch_rule, conformed, has_callback, settled, spoiled_tangent,
    spoiled_unless, with_derivatives_of, with_jvp, with_pullback,
};
pub use custom::{checkpoint, closure_convert, custom_jvp, custom_linear_solve, custom_root, custom_vjp};
pub(crate) use dataflow::pruned;
pub use jacobian::{Jacobian, hessian, jacfwd, jacrev, value_and_jacfwd, value_and_jacrev};

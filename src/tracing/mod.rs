//! Arrays, and the stack of interpreters that gives meaning to operations on them.
//!
//! # Design
//!
//! Every operation ends in [`bind`], which applies one [`Primitive`](tracelift_ir::Primitive) to [`Array`]s. An array
//! is data, or a *tracer*: a type, the [`Trace`] that owns it, and a payload that only that trace understands.
//!
//! A transform calls [`interpret`] to push an [`Interpreter`] on its thread's stack, wraps its arguments in tracers,
//! calls the user's function and unwraps the results. `bind` hands each primitive to the innermost interpreter that
//! owns an operand. That interpreter treats every other operand as a constant, and writes its rule with ordinary
//! operations on the payloads, which belong to outer levels or are data. So transforms nest without knowing of each
//! other, and an inner derivative cannot see an outer perturbation. With no tracer left, the primitive runs eagerly.
//!
//! [`stage`] records equations instead of running them. It also takes the primitives that have none of its tracers as
//! operands, so effects and operations on constants land in the program too. [`evaluate`] is its inverse: it binds a
//! program's equations again. A rule for a nested program is therefore `stage` around a transform around `evaluate`,
//! and [`derived`] remembers the result.
//!
//! Each trace has an id that is unique in the process. A tracer whose id is not on this thread's stack has escaped or
//! crossed threads, which is an error. Guards restore the stack, so it is clean after a panic.
//!
//! Equations and errors carry the user's line: see [`source`](crate::caller::source).

mod aliases;
mod array;
mod cache;
mod detach;
mod eager;
mod evaluate;
mod execute;
mod functions;
mod fused;
mod nan_checks;
mod programs;
#[cfg(feature = "pjrt")]
mod remote;
mod stack;
mod staging;

pub(crate) use aliases::{aliases, resolve, with_aliases};
pub use array::Array;
pub(crate) use cache::{Cache, EAGER, FUNCTIONS, Footprint, constants, derived};
pub(crate) use eager::run as on_data;
pub(crate) use evaluate::evaluate;
pub use execute::compilations;
pub(crate) use execute::{Arrays, Compiled, Target};
pub(crate) use fused::fused;
pub(crate) use nan_checks::indivisible;
pub(crate) use programs::{any_equation, check_types, input_types, output_types, types_of};
pub(crate) use stack::{Interpreter, Trace, Tracer, bind, bind_all, bind_many, interpret, is_staging, owner_of};
pub(crate) use staging::{stage, stage_body, stage_closed, stage_dependent, stage_with};
#[cfg(feature = "pjrt")]
pub(crate) use {
    remote::{Resident, for_device},
    staging::stage_body_with,
};

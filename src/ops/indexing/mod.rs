//! Reading and writing by position.
//!
//! The [`Subscript`]s that a user writes become a `Selection`, checked against the array, which `read` and `update`
//! turn into the cheapest primitives that serve: slices for fixed positions, dynamic slices for computed scalars, and
//! gathers and scatters for the rest. Those never fail, so a checked index also emits a `Check`.

mod counting;
mod dynamic;
mod raw;
mod read;
mod selection;
mod subscript;
mod update;

pub use subscript::{NewAxis, Subscript};
pub use update::Update;

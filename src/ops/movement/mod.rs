//! Ops that only rearrange, repeat or drop elements.

mod diagonal;
mod join;
mod pad;
mod shape;
mod slice;

pub use join::{concatenate, hstack, stack, vstack};
pub use pad::PadMode;
pub use shape::broadcast_arrays;

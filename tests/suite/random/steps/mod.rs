//! The steps that random programs are made of, by family.

mod control;
mod elementwise;
mod movement;
mod reduction;

pub use control::{branch, call, derivative, lanes, loop_of_rows, loop_on_carry};
pub use elementwise::{binary, convert, unary};
pub use movement::{index, rearrange, resize, update};
pub use reduction::{cumulative, product, reduce};

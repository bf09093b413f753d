//! The transforms, as interpreters over the primitives.

mod autodiff;
mod batching;
mod control;
mod library;

pub use autodiff::*;
pub use batching::*;
pub use control::*;

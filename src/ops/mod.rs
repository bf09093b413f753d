//! The array library, composed from the primitives.

pub mod fft;
pub mod linalg;
mod sort;

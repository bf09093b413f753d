//! The matrix factorisations and Fourier transforms that [tracelift](https://docs.rs/tracelift)'s programs call.
//!
//! This crate is an implementation detail of `tracelift`. `faer` and `rustfft` are generic and slow to instantiate, so
//! that is done here, once, behind interfaces that take bytes. It depends on no other part of the workspace, and is
//! therefore not rebuilt when they change. It starts no thread, and shares work only among those that it
//! is lent.

#![forbid(unsafe_code)]

#[cfg(feature = "fft")]
pub mod fourier;
#[cfg(feature = "linalg")]
pub mod matrices;
#[cfg(any(feature = "fft", feature = "linalg"))]
mod slots;
#[cfg(any(feature = "fft", feature = "linalg"))]
mod threads;

#[cfg(any(feature = "fft", feature = "linalg"))]
pub use threads::{Alone, Threads};

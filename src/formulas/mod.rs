//! Primitives in terms of plainer ones, for whatever has no library to call: both directions of the StableHLO bridge, and
//! object files.

pub(crate) mod arrays;
pub(crate) mod eigenvalues;
pub(crate) mod factor;
pub(crate) mod floats;
mod general;
#[cfg(feature = "aot")]
pub(crate) mod leaders;
pub(crate) mod linalg;
#[cfg(feature = "aot")]
pub(crate) mod merging;
pub(crate) mod order;
pub(crate) mod reflections;
pub(crate) mod scaling;
mod schur;
mod spectral;
pub(crate) mod step;
#[cfg(feature = "aot")]
pub(crate) mod substitution;

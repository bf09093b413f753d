//! Tests through the public API. They share one binary, since each binary costs a link.

#[cfg(all(feature = "aot", target_os = "linux"))]
mod aot;
mod autodiff;
mod compiler;
#[cfg(feature = "files")]
mod files;
mod layers;
mod library;
mod nn;
mod ode;
mod ops;
mod primitives;
mod random;
mod solve;
mod sparse;
mod stablehlo;
mod statistics;
mod support;
#[cfg(feature = "files")]
mod surface;
mod tracing;
mod trees;

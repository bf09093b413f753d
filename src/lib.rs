//! JAX's transforms in plain Rust.

mod compiler;
mod runtime;

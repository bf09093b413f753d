//! JAX's transforms in plain Rust.

// The derive macro names this crate, and is used inside it too.
extern crate self as tracelift;

mod compiler;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod function;
mod host;
pub mod nn;
mod ops;
mod runtime;
pub mod stablehlo;
mod tracing;
mod transforms;
mod tree;

pub use error::*;
pub use function::*;
pub use host::*;
pub use ops::*;
pub use runtime::*;
pub use tracelift_ir as ir;
pub use tracelift_ir::DType;
pub use tracing::*;
pub use transforms::*;
pub use tree::*;

/// Everything that a typical program uses.
pub mod prelude {
    pub use crate::DType::*;
    pub use crate::*;
}

//! `vmap`: an interpreter that applies each primitive to many *lanes* at once.
//!
//! A batched value always has its lanes on axis 0, so a rule has only to know which operands are batched. The
//! transposes that this costs are index arithmetic to the compiler.

mod arrays;
mod control;
mod custom;
mod indexing;
mod interpreter;
mod lanes;
mod mapping;
mod products;
mod vmap;

pub use custom::custom_vmap;
pub(crate) use interpreter::vmap_flat;
pub use mapping::{IntoMapping, MapAxis, Mapping, axes, by_path};
pub use vmap::vmap;

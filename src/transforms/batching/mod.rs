//! `vmap`: an interpreter that applies each primitive to many *lanes* at once.
//!
//! A batched value always has its lanes on axis 0, so a rule has only to know which operands are batched. The
//! transposes that this costs are index arithmetic to the compiler.

mod arrays;
mod control;
mod indexing;
mod interpreter;
mod lanes;
mod products;

pub(crate) use interpreter::vmap_flat;

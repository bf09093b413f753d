//! Rewrites of primitives into simpler ones.

pub(super) mod complex;
mod inline;
pub mod linalg;
mod ranking;
pub(super) mod routines;
pub(super) mod selection;

//! Rewrites of primitives into simpler ones.

mod complex;
mod linalg;

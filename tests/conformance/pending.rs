//! The families whose ops are not all written yet. In any other, an op that no table knows is a failure.

pub const FAMILIES: &[&str] = &["activations", "attention", "conv", "losses", "norms", "pool", "resize", "structured"];

//! Elementwise primitives as loop IR.

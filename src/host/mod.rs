//! Arrays to and from Rust values and text.

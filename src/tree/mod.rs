//! Nested collections of arrays.

//! What compiled programs need in order to run.

pub(crate) mod library;

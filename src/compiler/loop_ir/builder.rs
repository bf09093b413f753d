//! Making loop IR.

/// A function under construction.
pub(crate) struct Builder;

//! Why a program was not compiled.

/// Why a program was not compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The program is too large.
    #[error("{0}")]
    Limit(String),
    /// The machine has no back end, or a pass has gone wrong.
    #[error("{0}")]
    Failure(String),
    /// Code that is to stand alone would have to call the host for the primitive with this name.
    #[error("`{0}` needs a routine of the host")]
    NeedsHost(&'static str, tracelift_ir::Source),
}

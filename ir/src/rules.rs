//! Type rules.

use smallvec::SmallVec;

use crate::{Primitive, Type};

/// The types of an equation's results.
pub type Types = SmallVec<[Type; 1]>;

/// Why operands do not suit a primitive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{primitive}: {message}")]
#[non_exhaustive]
pub struct TypeError {
    /// The primitive's name.
    pub primitive: &'static str,
    /// The offending types and the way out.
    pub message: String,
}

/// The types of the results of applying `primitive` to operands of the given types.
pub fn result_types(primitive: &Primitive, operands: &[&Type]) -> Result<Types, TypeError> {
    todo!("{primitive:?} {operands:?}")
}

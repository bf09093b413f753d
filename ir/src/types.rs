//! Array types.

use std::fmt;

use smallvec::SmallVec;

use crate::DType;

/// The sizes of an array's axes. Elements are laid out in row-major order.
pub type Shape = SmallVec<[usize; 4]>;

/// A list of axis numbers.
pub type Axes = SmallVec<[usize; 4]>;

/// The type of an array: what is known of it without its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The element type.
    pub dtype: DType,
    /// The sizes of the axes.
    pub shape: Shape,
    /// Whether the element type gives way in promotion, as that of a Rust scalar does. It never changes a value.
    pub weak: bool,
}

impl Type {
    /// A strong type.
    pub fn new(dtype: DType, shape: &[usize]) -> Type {
        Type { dtype, shape: Shape::from_slice(shape), weak: false }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of bytes that the elements take.
    pub fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }

    /// The same type with another shape.
    pub fn with_shape(&self, shape: &[usize]) -> Type {
        Type { shape: Shape::from_slice(shape), ..*self }
    }

    /// Whether the element types and shapes are equal, whatever the weakness.
    pub fn matches(&self, other: &Type) -> bool {
        self.dtype == other.dtype && self.shape == other.shape
    }
}

/// Writes `f32[64,3]`. The alternate form, `{:#}`, marks a weak type with a leading `~`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.weak && f.alternate() { "~" } else { "" };
        write!(f, "{mark}{}[", self.dtype)?;
        for (axis, size) in self.shape.iter().enumerate() {
            write!(f, "{}{size}", if axis == 0 { "" } else { "," })?;
        }
        f.write_str("]")
    }
}

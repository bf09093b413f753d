//! Constant arrays.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{DType, Type};

/// One element of any type, widened without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A signed or unsigned integer.
    Int(i128),
    /// A real number.
    Float(f64),
    /// The real and imaginary parts of a complex number.
    Complex(f64, f64),
}

impl Scalar {
    /// Reads an element from its native-endian bytes.
    pub fn read(dtype: DType, bytes: &[u8]) -> Scalar {
        todo!("{dtype} {bytes:?}")
    }

    /// Casts to `dtype` as [`Primitive::Convert`](crate::Primitive::Convert) does, and writes the element's bytes.
    pub fn write(self, dtype: DType, bytes: &mut [u8]) {
        todo!("{dtype} {bytes:?}")
    }
}

/// A constant array. Clones share the bytes, and equality compares bits.
#[derive(Clone)]
pub struct Literal {
    ty: Type,
    bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
}

impl Literal {
    /// Wraps row-major, native-endian bytes without copying them. They must be aligned for the element type.
    pub fn shared(ty: Type, bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Literal {
        Literal { ty, bytes }
    }

    /// Copies row-major, native-endian bytes.
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Literal {
        todo!("{ty} {bytes:?}")
    }

    /// Casts each of the row-major `elements` to the element type.
    pub fn from_scalars(ty: Type, elements: impl IntoIterator<Item = Scalar>) -> Literal {
        todo!("{ty} {}", elements.into_iter().count())
    }

    /// A strong constant of rank 0.
    pub fn scalar(dtype: DType, value: Scalar) -> Literal {
        Literal::from_scalars(Type::new(dtype, &[]), [value])
    }

    /// The array's type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// The element at a row-major position.
    pub fn get(&self, position: usize) -> Scalar {
        let size = self.ty.dtype.size();
        Scalar::read(self.ty.dtype, &self.bytes()[position * size..][..size])
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Literal) -> bool {
        self.ty == other.ty && (std::ptr::eq(self.bytes(), other.bytes()) || self.bytes() == other.bytes())
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    /// Hashes only the first bytes, so that a large constant costs no more than a small one.
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ty.hash(state);
        self.bytes()[..self.bytes().len().min(64)].hash(state);
    }
}

impl fmt::Debug for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Literal({:#})", self.ty)
    }
}

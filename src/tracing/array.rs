//! The one value type.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{self, Ordering};

use tracelift_ir::{DType, Literal, Scalar, Type};

#[cfg(feature = "pjrt")]
use super::remote::{Remote, Resident};
use super::{Trace, Tracer};
use crate::error::{fail, raise};
use crate::runtime::{Buffer, StandardMode};

/// An immutable n-dimensional array that is cheap to clone.
///
/// Outside transforms an array holds data. Inside one it may be a *tracer*, which stands for the data and lets the
/// transform see each operation. A tracer is valid only on its own thread, until its transform returns.
///
/// The data may lie on a device, such as a GPU. It is then fetched when it is first read.
#[derive(Clone)]
pub struct Array(Arc<Node>);

struct Node {
    ty: Type,
    value: Value,
}

enum Value {
    Data(Buffer),
    #[cfg(feature = "pjrt")]
    Remote(Box<Remote<dyn Resident>>),
    Traced(Box<Traced<dyn Tracer>>),
}

struct Traced<T: ?Sized> {
    trace: Trace,
    payload: T,
}

impl Array {
    /// The sizes of the axes.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.0.ty.shape
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.ty.dtype
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.0.ty.rank()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.0.ty.size()
    }

    /// Whether the element type gives way to another array's in promotion, as that of a Rust scalar does.
    pub fn is_weak(&self) -> bool {
        self.0.ty.weak
    }

    #[inline]
    pub(crate) fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub(crate) fn from_buffer(ty: Type, buffer: Buffer) -> Array {
        debug_assert_eq!(ty.bytes(), buffer.len(), "a buffer has the size of its type");
        Array(Arc::new(Node { ty, value: Value::Data(buffer) }))
    }

    /// The array that became this constant, or else a copy of its bytes.
    pub(crate) fn from_literal(literal: &Literal) -> Array {
        let copy = || Array::filled(literal.ty().clone(), |bytes| bytes.copy_from_slice(literal.bytes()));
        literal.storage().map_or_else(copy, Array)
    }

    /// Data of rank 0.
    pub(crate) fn constant(dtype: DType, weak: bool, value: Scalar) -> Array {
        let _mode = StandardMode::enter();
        Array::filled(Type { weak, ..Type::new(dtype, &[]) }, |bytes| value.write(dtype, bytes))
    }

    /// Data whose bytes `fill` writes.
    pub(crate) fn filled(ty: Type, fill: impl FnOnce(&mut [u8])) -> Array {
        let mut buffer = Buffer::uninit(ty.bytes()).unwrap_or_else(|error| raise(error));
        fill(buffer.bytes_mut().expect("a new buffer is not shared"));
        Array::from_buffer(ty, buffer)
    }

    /// The elements, for `op` to read. It is an error if a transform hides them.
    #[track_caller]
    pub(crate) fn data(&self, op: &str) -> &Buffer {
        let mut array = self;
        loop {
            match &array.0.value {
                Value::Data(buffer) => return buffer,
                #[cfg(feature = "pjrt")]
                Value::Remote(remote) => return remote.buffer(),
                Value::Traced(traced) => {
                    traced.trace.expect_live(op, self.ty());
                    let Some(value) = traced.payload.value() else { self.fail_hidden(op, &traced.trace) };
                    array = value;
                }
            }
        }
    }

    #[track_caller]
    fn fail_hidden(&self, op: &str, trace: &Trace) -> ! {
        fail(
            op,
            format_args!(
                "this {} is a tracer of {trace}, and has no single value to read yet. Return it from the function and \
                 read it outside; branch with `select` or `cond`, loop with `while_loop`, print with `debug_print`, \
                 or pass a Rust value as a `Static`",
                self.ty()
            ),
        )
    }

    /// The elements, unless a transform hides them.
    pub(crate) fn concrete(&self) -> Option<&Buffer> {
        match &self.0.value {
            Value::Traced(traced) => traced.payload.value()?.concrete(),
            _ => self.buffer(),
        }
    }

    /// The elements, if this is no tracer.
    #[inline]
    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        match &self.0.value {
            Value::Data(buffer) => Some(buffer),
            #[cfg(feature = "pjrt")]
            Value::Remote(remote) => Some(remote.buffer()),
            Value::Traced(_) => None,
        }
    }

    /// The elements as a constant that shares them, if this is no tracer.
    pub(super) fn literal(&self) -> Option<Literal> {
        self.buffer().map(|_| Literal::shared(self.ty().clone(), self.0.clone()))
    }

    /// Whether there is no clone of this array, and no constant that shares it.
    pub(crate) fn is_unique(&self) -> bool {
        // Every clone is made from another, so none can appear while the only one is borrowed mutably.
        let is_unique = Arc::strong_count(&self.0) == 1;
        atomic::fence(Ordering::Acquire);
        is_unique
    }

    pub(crate) fn is_tracer(&self) -> bool {
        self.owner().is_some()
    }

    /// Whether ops on this thread can take this array now.
    pub(crate) fn is_usable(&self) -> bool {
        self.owner().is_none_or(Trace::is_live)
    }

    /// Fails unless [`is_usable`](Array::is_usable), as the error of `op`.
    #[track_caller]
    pub(crate) fn expect_usable(&self, op: &str) {
        if let Some(owner) = self.owner() {
            owner.expect_live(op, self.ty());
        }
    }

    /// The name of the transform whose tracer this is.
    pub(crate) fn transform(&self) -> Option<&'static str> {
        self.owner().map(Trace::name)
    }

    /// Whether the two are clones of each other.
    pub(crate) fn is_same(&self, other: &Array) -> bool {
        self.address() == other.address()
    }

    /// A number that clones share, and that no other living array has.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn owner(&self) -> Option<&Trace> {
        match &self.0.value {
            Value::Traced(traced) => Some(&traced.trace),
            _ => None,
        }
    }
}

#[cfg(feature = "pjrt")]
impl Array {
    /// Data that lies on a device.
    pub(crate) fn from_resident(ty: Type, resident: impl Resident) -> Array {
        Array(Arc::new(Node { ty, value: Value::Remote(Box::new(Remote::new(resident))) }))
    }

    /// What was given to [`from_resident`](Array::from_resident), if that was a `T`.
    pub(crate) fn resident<T: Resident>(&self) -> Option<&T> {
        let Value::Remote(remote) = &self.0.value else { return None };
        (&remote.resident as &dyn Any).downcast_ref()
    }

    /// Changes whether the type of an array that has no clones is weak.
    pub(crate) fn set_weak(&mut self, weak: bool) {
        Arc::get_mut(&mut self.0).expect("the array has no clones").ty.weak = weak;
    }
}

impl Trace {
    /// A tracer of this trace.
    pub(crate) fn tracer(self, ty: Type, payload: impl Tracer) -> Array {
        Array(Arc::new(Node { ty, value: Value::Traced(Box::new(Traced { trace: self, payload })) }))
    }

    /// The payload of a tracer of this trace, or `None` for any other array.
    pub(crate) fn payload<T: Tracer>(self, array: &Array) -> Option<&T> {
        match &array.0.value {
            Value::Traced(traced) if traced.trace == self => (&traced.payload as &dyn Any).downcast_ref(),
            _ => None,
        }
    }
}

impl AsRef<[u8]> for Node {
    fn as_ref(&self) -> &[u8] {
        match &self.value {
            Value::Data(buffer) => buffer.bytes(),
            // `Array::literal` has fetched it.
            #[cfg(feature = "pjrt")]
            Value::Remote(remote) => remote.buffer().bytes(),
            Value::Traced(_) => unreachable!("only data becomes a literal"),
        }
    }
}

//! The vocabulary of batching rules: values that may be batched, and moves of their axes.

use crate::ir::{Axes, DType, Primitive, Shape, Span, Type};
use crate::tracing::{Array, bind};

/// A value as all lanes see it.
#[derive(Clone)]
pub(super) struct Lanes {
    pub value: Array,
    /// Whether each lane has its own row of `value`. If not, all share the whole of it.
    pub batched: bool,
}

impl Lanes {
    pub fn batched(value: Array) -> Lanes {
        Lanes { value, batched: true }
    }

    pub fn shared(value: Array) -> Lanes {
        Lanes { value, batched: false }
    }

    pub fn zip(values: impl IntoIterator<Item = Array>, batched: &[bool]) -> Vec<Lanes> {
        values.into_iter().zip(batched).map(|(value, &batched)| Lanes { value, batched }).collect()
    }

    /// The shape that one lane sees.
    pub fn shape(&self) -> &[usize] {
        &self.value.shape()[usize::from(self.batched)..]
    }

    /// The type that one lane sees.
    pub fn ty(&self) -> Type {
        self.value.ty().with_shape(self.shape())
    }

    /// The value with a row for each of `size` lanes.
    pub fn spread(&self, size: usize) -> Array {
        if self.batched {
            return self.value.clone();
        }
        broadcast(&self.value, &prepend(size, self.shape()), 1..=self.value.ndim())
    }

    /// The value with a row for each lane if `batched`, and as it is otherwise.
    pub fn spread_if(&self, batched: bool, size: usize) -> Array {
        if batched { self.spread(size) } else { self.value.clone() }
    }
}

pub(super) fn flags(values: &[Lanes]) -> Vec<bool> {
    values.iter().map(|value| value.batched).collect()
}

pub(super) fn prepend(size: usize, shape: &[usize]) -> Shape {
    [size].into_iter().chain(shape.iter().copied()).collect()
}

/// The numbers that a lane's axes have in the batched value.
pub(super) fn shifted(axes: &[usize]) -> Axes {
    axes.iter().map(|axis| axis + 1).collect()
}

pub(super) fn broadcast(x: &Array, shape: &[usize], axes: impl IntoIterator<Item = usize>) -> Array {
    if x.shape() == shape {
        return x.clone();
    }
    bind(Primitive::Broadcast { shape: shape.into(), axes: axes.into_iter().collect() }, &[x])
}

pub(super) fn reshape(x: &Array, shape: &[usize]) -> Array {
    if x.shape() == shape { x.clone() } else { bind(Primitive::Reshape(shape.into()), &[x]) }
}

pub(super) fn transpose(x: &Array, permutation: Axes) -> Array {
    if permutation.is_sorted() { x.clone() } else { bind(Primitive::Transpose(permutation), &[x]) }
}

pub(super) fn move_axis(x: &Array, from: usize, to: usize) -> Array {
    let mut permutation: Axes = (0..x.ndim()).filter(|&axis| axis != from).collect();
    permutation.insert(to, from);
    transpose(x, permutation)
}

/// Joins `axis` with the next.
pub(super) fn merge_axes(x: &Array, axis: usize) -> Array {
    let mut shape = Shape::from_slice(x.shape());
    let outer = shape.remove(axis);
    shape[axis] *= outer;
    reshape(x, &shape)
}

/// Splits `axis` in two of the given sizes.
pub(super) fn split_axis(x: &Array, axis: usize, sizes: [usize; 2]) -> Array {
    reshape(x, &[&x.shape()[..axis], &sizes, &x.shape()[axis + 1..]].concat())
}

/// The `size` rows from `start` on.
pub(super) fn rows(x: &Array, start: usize, size: usize) -> Array {
    if size == x.shape()[0] {
        return x.clone();
    }
    let others = x.shape()[1..].iter().map(|&size| Span { start: 0, size, step: 1 });
    bind(Primitive::Slice([Span { start, size, step: 1 }].into_iter().chain(others).collect()), &[x])
}

pub(super) fn first_row(x: &Array) -> Array {
    reshape(&rows(x, 0, 1), &x.shape()[1..])
}

/// Each element's position on one axis of `shape`.
pub(super) fn positions(shape: &[usize], axis: usize) -> Array {
    broadcast(&bind(Primitive::Iota { dtype: DType::I64, size: shape[axis] }, &[]), shape, [axis])
}

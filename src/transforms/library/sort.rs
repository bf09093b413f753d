//! The derivative of a sort: tangents move as their primals do.

use super::Duals;
use crate::ir::Primitive;
use crate::ops::{index_dtype, positions};
use crate::tracing::{Array, bind, bind_many};

pub(super) fn jvp(sort: &Primitive, axis: usize, primals: &[&Array], tangents: &[Option<Array>]) -> Duals {
    let mut sorted = bind_many(sort.clone(), &[primals, &[&coordinates(primals[0], axis)]].concat());
    let order = sorted.pop().expect("the positions were sorted too");
    (sorted, tangents.iter().map(|tangent| Some(reordered(tangent.as_ref()?, axis, &order))).collect())
}

/// `x` reordered along an axis. `order` broadcasts against it, and is known to be in range.
pub(super) fn reordered(x: &Array, axis: usize, order: &Array) -> Array {
    let index = |other: usize| if other == axis { order.broadcast_to(x.shape()) } else { coordinates(x, other) };
    let indices: Vec<Array> = (0..x.ndim()).map(index).collect();
    bind(Primitive::Gather { axes: (0..x.ndim()).collect() }, &[x].into_iter().chain(&indices).collect::<Vec<_>>())
}

/// Each element's position along an axis.
fn coordinates(x: &Array, axis: usize) -> Array {
    let length = x.shape()[axis];
    positions(length, axis, x.ndim(), index_dtype(length)).broadcast_to(x.shape())
}

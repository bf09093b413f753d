//! Sorting and searching.
//!
//! Every sort is stable, also when it descends. NaN of either sign is largest, -0 equals +0, and complex numbers are
//! ordered by real part, then imaginary part.

use super::arguments::wrap;
use super::{Domain, Int, Operand, Value, full, positions};
use crate::DType::{self, I32, I64};
use crate::error::fail;
use crate::ir::Primitive;
use crate::tracing::{Array, at_caller, bind, bind_many};

impl Array {
    /// The elements in ascending order along an axis. The sort is stable, NaN is largest, and -0 equals +0.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let x = array([3.0, 1.0, 2.0]);
    /// assert_eq!(x.sort(0).to_vec::<f64>(), [1.0, 2.0, 3.0]);
    /// assert_eq!(x.argsort(0).to_vec::<i64>(), [1, 2, 0]);
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: impl Int) -> Array {
        bind(Primitive::Sort { axis: self.axis("sort", axis), keys: 1, descending: false }, &[self])
    }

    /// As [`sort`](Self::sort), largest first. Equal elements still keep their order.
    #[track_caller]
    pub fn sort_descending(&self, axis: impl Int) -> Array {
        bind(Primitive::Sort { axis: self.axis("sort_descending", axis), keys: 1, descending: true }, &[self])
    }

    /// The `i64` positions from which [`sort`](Self::sort) takes the elements.
    #[track_caller]
    pub fn argsort(&self, axis: impl Int) -> Array {
        self.stop_gradient().sort_with_positions(self.axis("argsort", axis), false, I64).1
    }

    /// The `i64` positions from which [`sort_descending`](Self::sort_descending) takes the elements.
    #[track_caller]
    pub fn argsort_descending(&self, axis: impl Int) -> Array {
        self.stop_gradient().sort_with_positions(self.axis("argsort_descending", axis), true, I64).1
    }

    /// The `k` largest elements along the last axis, largest first, and their `i32` positions. The first wins a tie.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let (values, positions) = array([1.0, 7.0, 3.0, 7.0]).top_k(2);
    /// assert_eq!((values.to_vec::<f64>(), positions.to_vec::<i32>()), (vec![7.0, 7.0], vec![1, 3]));
    /// ```
    #[track_caller]
    pub fn top_k(&self, k: usize) -> (Array, Array) {
        let axis = self.axis("top_k", -1);
        let length = self.numbered_length("top_k", axis);
        if k > length {
            fail(
                "top_k",
                format_args!("cannot take {k} elements from the last axis of {}, which has {length}", self.ty()),
            );
        }
        let (values, positions) = self.sort_with_positions(axis, true, I32);
        (values.slice_axis(axis, 0..k), positions.slice_axis(axis, 0..k))
    }

    /// The elements in an order along `axis` that has at `kth` what a sort would, with none larger before it and none
    /// smaller after it. A negative `kth` counts from the end. It costs as much as a sort.
    #[track_caller]
    pub fn partition(&self, kth: impl Int, axis: impl Int) -> Array {
        self.sort(self.partition_axis("partition", kth.int(), axis))
    }

    /// The `i64` positions from which [`partition`](Self::partition) takes the elements.
    #[track_caller]
    pub fn argpartition(&self, kth: impl Int, axis: impl Int) -> Array {
        self.argsort(self.partition_axis("argpartition", kth.int(), axis))
    }

    /// For each of `values`, the first `i32` position at which it could join this sorted vector and keep it sorted.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let edges = array([1.0, 2.0, 2.0, 4.0]);
    /// assert_eq!(edges.searchsorted(array([2.0, 5.0])).to_vec::<i32>(), [1, 4]);
    /// assert_eq!(edges.searchsorted_right(2.0).item::<i32>(), 3);
    /// ```
    #[track_caller]
    pub fn searchsorted(&self, values: impl Operand) -> Array {
        self.bisect("searchsorted", Value::of(&values), precedes)
    }

    /// As [`searchsorted`](Self::searchsorted), but the last such position.
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Operand) -> Array {
        self.bisect("searchsorted_right", Value::of(&values), |element, value| precedes(value, element).logical_not())
    }

    /// The piecewise linear function through the points `(xs, ys)`, at each element of this array. `xs` must ascend.
    /// Beyond its ends the function is constant.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let (xs, ys) = (array([0.0, 2.0]), array([10.0, 20.0]));
    /// assert_eq!(array([-1.0, 0.5, 9.0]).interp(&xs, &ys).to_vec::<f64>(), [10.0, 12.5, 20.0]);
    /// ```
    #[track_caller]
    pub fn interp(&self, xs: &Array, ys: &Array) -> Array {
        let op = "interp";
        if xs.ndim() != 1 || xs.shape() != ys.shape() || xs.size() == 0 {
            fail(op, format_args!("needs two vectors of one length, 1 or more, but got {} and {}", xs.ty(), ys.ty()));
        }
        let kind = Domain::Float.kind(op, &[Value::Array(self), Value::Array(xs)]);
        at_caller(|| {
            let [x, xs] = [self, xs].map(|x| Value::Array(x).to(op, kind).into_owned());
            let (ys, last) = (ys.promoted(op, Domain::Inexact), xs.size() - 1);
            let right = xs.searchsorted_right(&x).clip(1, last);
            let [(x0, y0), (x1, y1)] = [&right - 1, right].map(|i| (xs.gather(0, &i), ys.gather(0, &i)));
            let is_step = x1.equal(&x0);
            let is_after = x.greater(&x1) | (&is_step & x.equal(&x1));
            // An infinite distance would put NaN in the slopes, although it is not chosen.
            let is_level = x.less(&x0) | &is_after;
            let fraction = is_level.select(0, &x - &x0) / is_step.select(1, x1 - x0);
            is_level.select(is_after.select(&y1, &y0), &y0 + fraction * (&y1 - &y0))
        })
    }

    #[track_caller]
    fn sort_with_positions(&self, axis: usize, descending: bool, dtype: DType) -> (Array, Array) {
        let positions = positions(self.shape()[axis], axis, self.ndim(), dtype).broadcast_to(self.shape());
        let sorted = bind_many(Primitive::Sort { axis, keys: 1, descending }, &[self, &positions]);
        (sorted[0].clone(), sorted[1].clone())
    }

    #[track_caller]
    fn partition_axis(&self, op: &str, kth: isize, axis: impl Int) -> usize {
        let axis = self.axis(op, axis);
        if wrap(kth, self.shape()[axis]).is_none() {
            fail(op, format_args!("there is no position {kth} on axis {axis} of {}", self.ty()));
        }
        axis
    }

    /// The length of an axis whose positions `op` gives as `i32`.
    #[track_caller]
    fn numbered_length(&self, op: &str, axis: usize) -> usize {
        let length = self.shape()[axis];
        if i32::try_from(length).is_err() {
            fail(op, format_args!("axis {axis} of {} is too long for positions that are i32", self.ty()));
        }
        length
    }

    /// Counts the leading elements that are `before` each value. Every value takes the same steps, so they fuse.
    #[track_caller]
    fn bisect(&self, op: &str, values: Value, before: fn(&Array, &Array) -> Array) -> Array {
        if self.ndim() != 1 {
            fail(op, format_args!("needs a sorted vector, but got {}. Use `vmap` to search several", self.ty()));
        }
        at_caller(|| {
            let mut remaining = self.numbered_length(op, 0);
            let kind = Domain::Any.kind(op, &[Value::Array(self), values]);
            let [sorted, values] = [Value::Array(self), values].map(|x| x.to(op, kind).stop_gradient());
            let mut count = full(values.shape(), 0, I32);
            while remaining > 0 {
                let step = remaining.div_ceil(2);
                let is_passed = before(&sorted.gather(0, &(&count + (step - 1))), &values);
                count = is_passed.select(&count + step, &count);
                remaining /= 2;
            }
            count
        })
    }
}

/// Whether a sort must put `x` before `y`.
fn precedes(x: &Array, y: &Array) -> Array {
    if x.dtype().is_complex() {
        let (left, right) = (x.real(), y.real());
        return precedes(&left, &right) | (precedes(&right, &left).logical_not() & precedes(&x.imag(), &y.imag()));
    }
    if x.dtype().is_float() { x.less(y) | (y.isnan() & x.equal(x)) } else { x.less(y) }
}

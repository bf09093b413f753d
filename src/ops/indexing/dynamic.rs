//! Blocks whose place is known only when the program runs.

use smallvec::SmallVec;

use super::raw::wrapped;
use crate::DType::I64;
use crate::error::fail;
use crate::ir::{Primitive, Scalar, Shape};
use crate::ops::arguments::{Int, Ints, sizes};
use crate::ops::promotion::{Operand, Value};
use crate::tracing::{Array, bind};

/// Blocks of a fixed size at a computed place.
///
/// Each start is an integer scalar. A negative one wraps once, and then it is clamped so that the block fits.
impl Array {
    /// The block of these sizes at `starts`.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let pair_at = jit(|x: &Array, i: &Array| x.dynamic_slice([i], 2));
    /// assert_eq!(pair_at(&arange(5, I32), &array(9)).to_vec::<i32>(), [3, 4]);
    /// ```
    #[track_caller]
    pub fn dynamic_slice(&self, starts: impl IntoIterator<Item: Operand>, shape: impl Ints) -> Array {
        let starts: SmallVec<[_; 4]> = starts.into_iter().collect();
        let starts: Starts = starts.iter().map(Value::of).collect();
        self.read_block("dynamic_slice", &starts, sizes("dynamic_slice", shape))
    }

    /// The `size` positions from `start` on one axis.
    #[track_caller]
    pub fn dynamic_slice_axis(&self, start: impl Operand, size: usize, axis: impl Int) -> Array {
        let op = "dynamic_slice_axis";
        let axis = self.axis(op, axis);
        self.read_block(op, &self.starts_along(axis, Value::of(&start)), self.shape_with(axis, size))
    }

    /// This array with the block at `starts` replaced.
    #[track_caller]
    pub fn dynamic_update_slice(&self, starts: impl IntoIterator<Item: Operand>, block: &Array) -> Array {
        let starts: SmallVec<[_; 4]> = starts.into_iter().collect();
        self.write_block("dynamic_update_slice", &starts.iter().map(Value::of).collect::<Starts>(), block)
    }

    /// This array with the block from `start` on one axis, and from 0 on the others, replaced.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let cache = zeros([1, 4], I32).dynamic_update_slice_axis(array(2), &array([[7]]), 1);
    /// assert_eq!(cache.to_vec::<i32>(), [0, 0, 7, 0]);
    /// ```
    #[track_caller]
    pub fn dynamic_update_slice_axis(&self, start: impl Operand, block: &Array, axis: impl Int) -> Array {
        let op = "dynamic_update_slice_axis";
        self.write_block(op, &self.starts_along(self.axis(op, axis), Value::of(&start)), block)
    }

    fn starts_along<'a>(&self, axis: usize, start: Value<'a>) -> Starts<'a> {
        (0..self.ndim()).map(|other| if other == axis { start } else { Value::of(&0) }).collect()
    }

    #[track_caller]
    fn read_block(&self, op: &str, starts: &[Value], shape: Shape) -> Array {
        self.block_at(&self.place(op, starts, &shape), shape)
    }

    /// Reads a block, at starts that need no wrapping.
    #[track_caller]
    pub(super) fn block_at(&self, starts: &[Array], shape: Shape) -> Array {
        bind(Primitive::DynamicSlice(shape), &[self].into_iter().chain(starts).collect::<SmallVec<[_; 6]>>())
    }

    #[track_caller]
    fn write_block(&self, op: &str, starts: &[Value], block: &Array) -> Array {
        let starts = self.place(op, starts, block.shape());
        self.with_block(&starts, &Value::Array(block).stored_in(op, self))
    }

    /// Replaces a block, at starts that need no wrapping.
    #[track_caller]
    pub(super) fn with_block(&self, starts: &[Array], block: &Array) -> Array {
        bind(Primitive::DynamicUpdateSlice, &[self, block].into_iter().chain(starts).collect::<SmallVec<[_; 6]>>())
    }

    /// The wrapped starts of a block that fits.
    #[track_caller]
    fn place(&self, op: &str, starts: &[Value], block: &[usize]) -> SmallVec<[Array; 4]> {
        self.expect_one_per_axis(op, "starts", starts.len());
        if block.len() != self.ndim() || block.iter().zip(self.shape()).any(|(part, whole)| part > whole) {
            let why = "It needs as many axes, and none of them longer";
            fail(op, format_args!("a block of shape {block:?} does not fit in {}. {why}", self.ty()));
        }
        let mut placed = SmallVec::new();
        for (&start, &size) in starts.iter().zip(self.shape()) {
            placed.push(match start {
                Value::Number(Scalar::Int(n)) => {
                    let n = if n < 0 { n + size as i128 } else { n.min(size as i128) };
                    Array::constant(I64, false, Scalar::Int(n))
                }
                Value::Array(start) if start.dtype().is_integer() && start.ndim() == 0 => wrapped(start, size),
                _ => fail(
                    op,
                    format_args!("a start must be an integer scalar, but got {start}. Use `astype` or `vmap`?"),
                ),
            });
        }
        placed
    }
}

type Starts<'a> = SmallVec<[Value<'a>; 4]>;

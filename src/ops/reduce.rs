//! Reductions.

use std::ops::Range;

use tracelift_ir::DType::*;
use tracelift_ir::{Axes, Monoid, Primitive, Shape};

use super::creation::{arange, full, index_dtype, zeros};
use super::promotion::Domain;
use crate::arguments::ReduceAxes;
use crate::error::fail;
use crate::tracing::{Array, bind, fused};

/// The most elements whose extreme is found by comparing pairs, in one pass. More are quicker to fold twice, in vectors.
const FEW_RIVALS: usize = 15;

/// The axes of a reduction, checked against its operand.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Fold {
    axes: Axes,
    keep: bool,
}

impl Fold {
    #[track_caller]
    pub fn new(op: &str, x: &Array, axes: impl ReduceAxes) -> Fold {
        let (listed, keep) = axes.folded();
        Fold { axes: x.axis_set(op, listed), keep }
    }

    /// The number of elements of `x` that go into each result.
    pub fn count(&self, x: &Array) -> usize {
        self.axes.iter().map(|&axis| x.shape()[axis]).product()
    }

    /// The shape of `x` with size 1 on the folded axes.
    fn kept_shape(&self, x: &Array) -> Shape {
        (0..x.ndim()).map(|axis| if self.axes.contains(&axis) { 1 } else { x.shape()[axis] }).collect()
    }

    /// The shape of the result of folding `x`.
    pub fn shape(&self, x: &Array) -> Shape {
        let mut shape = self.kept_shape(x);
        if !self.keep {
            for &axis in self.axes.iter().rev() {
                shape.remove(axis);
            }
        }
        shape
    }

    /// `x` as a matrix, with a row for each result.
    #[track_caller]
    pub fn rows(&self, x: &Array) -> Array {
        let rows = self.shape(x).iter().product();
        x.moveaxis(&self.axes, x.ndim() - self.axes.len()..x.ndim()).reshape([rows, self.count(x)])
    }

    /// The first element that goes into each result, or 0 if there is none. It broadcasts against `x`.
    #[track_caller]
    pub fn first(&self, x: &Array) -> Array {
        if self.count(x) == 0 {
            return zeros(self.kept_shape(x), x.dtype()).cast_like(x);
        }
        let mut first = x.clone();
        for &axis in &self.axes {
            first = first.slice_axis(0..1, axis);
        }
        first
    }

    /// Folds `x`, keeping the axes if the caller asked to.
    #[track_caller]
    pub fn apply(&self, monoid: Monoid, x: &Array) -> Array {
        if self.keep { self.keeping(monoid, x) } else { self.dropping(monoid, x) }
    }

    /// Folds `x` to a result that broadcasts against it.
    #[track_caller]
    pub fn keeping(&self, monoid: Monoid, x: &Array) -> Array {
        self.dropping(monoid, x).reshaped(self.kept_shape(x))
    }

    #[track_caller]
    fn dropping(&self, monoid: Monoid, x: &Array) -> Array {
        if self.axes.is_empty() {
            return x.clone();
        }
        bind(Primitive::Reduce { monoid: monoid_for(monoid, x), axes: self.axes.clone() }, &[x])
    }

    /// Folds `x` in the type that it accumulates in. The wider array is never stored.
    #[track_caller]
    fn accumulate(self, monoid: Monoid, x: &Array) -> Array {
        if x.dtype().is_inexact() || x.dtype().size() == 8 {
            return self.apply(monoid, x);
        }
        let [total] = fused(&(self, monoid), [x], |(fold, monoid), [x]| [fold.apply(*monoid, &x.accumulable())]);
        total
    }

    /// Folds whether each element of `x` is nonzero.
    #[track_caller]
    fn of_truth(self, monoid: Monoid, x: &Array) -> Array {
        let [all] = fused(&(self, monoid), [x], |(fold, monoid), [x]| [fold.apply(*monoid, &x.truth())]);
        all
    }

    #[track_caller]
    pub fn expect_elements(self, op: &str, x: &Array) -> Fold {
        if let Some(axis) = self.axes.iter().find(|&&axis| x.shape()[axis] == 0) {
            fail(op, format_args!("axis {axis} of {} is empty, so there is no answer. Test the size first", x.ty()));
        }
        self
    }
}

/// `monoid`, or the logic that it comes to on truth values.
pub(super) fn monoid_for(monoid: Monoid, x: &Array) -> Monoid {
    match monoid {
        Monoid::Add | Monoid::Max if x.dtype() == Bool => Monoid::Or,
        Monoid::Mul | Monoid::Min if x.dtype() == Bool => Monoid::And,
        other => other,
    }
}

/// Reductions. Their axes are `..`, `1`, `-1`, `[0, 2]`, or any of those in [`Keep`](crate::Keep).
///
/// ```
/// # use tracelift::prelude::*;
/// let x = array([[1.0, 5.0], [3.0, 3.0]]);
/// assert_eq!(x.sum(..).item::<f64>(), 12.0);
/// assert_eq!(x.max(0).to_vec::<f64>(), [3.0, 5.0]);
/// assert_eq!((&x - x.mean(Keep(-1))).to_vec::<f64>(), [-2.0, 2.0, 0.0, 0.0]);
/// ```
impl Array {
    /// The sum. Bools and integers are widened to 64 bits first.
    #[track_caller]
    pub fn sum(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("sum", self, axes).accumulate(Monoid::Add, self)
    }

    /// The product. Bools and integers are widened to 64 bits first.
    #[track_caller]
    pub fn prod(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("prod", self, axes).accumulate(Monoid::Mul, self)
    }

    #[track_caller]
    pub(super) fn accumulable(&self) -> Array {
        match self.dtype() {
            Bool | I8 | I16 | I32 => self.astype(I64),
            U8 | U16 | U32 => self.astype(U64),
            _ => self.clone(),
        }
    }

    /// The largest element. NaN wins, and ties share the gradient. An empty axis is an error.
    #[track_caller]
    pub fn max(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("max", self, axes).expect_elements("max", self).apply(Monoid::Max, self)
    }

    /// The smallest element. NaN wins, and ties share the gradient. An empty axis is an error.
    #[track_caller]
    pub fn min(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("min", self, axes).expect_elements("min", self).apply(Monoid::Min, self)
    }

    /// Whether every element is nonzero.
    #[track_caller]
    pub fn all(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("all", self, axes).of_truth(Monoid::And, self)
    }

    /// Whether some element is nonzero.
    #[track_caller]
    pub fn any(&self, axes: impl ReduceAxes) -> Array {
        Fold::new("any", self, axes).of_truth(Monoid::Or, self)
    }

    /// The number of nonzero elements, as `i64`.
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl ReduceAxes) -> Array {
        let fold = Fold::new("count_nonzero", self, axes);
        let [count] = fused(&fold, [self], |fold, [x]| [fold.apply(Monoid::Add, &x.truth().astype(I64))]);
        count
    }

    /// The `i64` position of the first NaN, or else of the first largest element. Over several axes it is the
    /// row-major position among them.
    ///
    /// ```
    /// # use tracelift::prelude::*;
    /// let x = array([[1, 9, 9], [7, 2, 0]]);
    /// assert_eq!(x.argmax(-1).to_vec::<i64>(), [1, 0]);
    /// ```
    #[track_caller]
    pub fn argmax(&self, axes: impl ReduceAxes) -> Array {
        self.first_extreme("argmax", Monoid::Max, Fold::new("argmax", self, axes))
    }

    /// As [`argmax`](Self::argmax), for the smallest element.
    #[track_caller]
    pub fn argmin(&self, axes: impl ReduceAxes) -> Array {
        self.first_extreme("argmin", Monoid::Min, Fold::new("argmin", self, axes))
    }

    #[track_caller]
    fn first_extreme(&self, op: &'static str, monoid: Monoid, fold: Fold) -> Array {
        let settings = (op, monoid, fold.expect_elements(op, self));
        let [position] = fused(&settings, [self], |(op, monoid, fold), [x]| [x.position_of_extreme(op, *monoid, fold)]);
        position
    }

    fn position_of_extreme(&self, op: &str, monoid: Monoid, fold: &Fold) -> Array {
        let x = self.promoted(op, Domain::Real).stop_gradient();
        if let &[axis] = &fold.axes[..]
            && x.shape()[axis] <= FEW_RIVALS
        {
            let (_, position) = x.knockout(monoid, axis, 0..x.shape()[axis]);
            return position.broadcast_to(fold.kept_shape(&x)).reshaped(fold.shape(&x)).astype(I64);
        }
        let mut found = x.equal(fold.keeping(monoid, &x));
        if x.dtype().is_float() {
            found |= x.isnan();
        }
        let count = fold.count(&x);
        let along = (0..x.ndim()).map(|axis| if fold.axes.contains(&axis) { x.shape()[axis] } else { 1 });
        let position = arange(count, index_dtype(count)).reshaped(along.collect());
        fold.apply(Monoid::Min, &found.select(position, count - 1)).astype(I64)
    }

    /// The first extreme among some places on an axis, and its place. The later half wins only if it is beyond the earlier,
    /// or has the first NaN.
    fn knockout(&self, monoid: Monoid, axis: usize, places: Range<usize>) -> (Array, Array) {
        if places.len() == 1 {
            return (self.slice_axis(places.clone(), axis), full([], places.start, I32));
        }
        let middle = places.start.midpoint(places.end);
        let [(early, early_place), (late, late_place)] =
            [places.start..middle, middle..places.end].map(|half| self.knockout(monoid, axis, half));
        let mut holds = if monoid == Monoid::Max { late.less_equal(&early) } else { early.less_equal(&late) };
        if self.dtype().is_float() {
            holds |= early.isnan();
        }
        (holds.select(early, late), holds.select(early_place, late_place))
    }
}

//! Scatters. One that may add many updates to one element keeps its sums in twice the precision, and rounds once.
//!
//! A scatter of many updates takes one of these forms. Only the first changes the order of a sum.
//!
//! | form | for | how |
//! |---|---|---|
//! | [`parts`] | many updates to each element | each part of them goes into an array of its own, and the arrays are joined |
//! | [`groups`] | wide sums in long rows of a large array | the updates are listed by row, and each row takes in its own |
//! | listed | wide sums in a larger array | only the rows that are touched are widened |
//! | plain | the rest | the updates are applied in order, to a wider copy if the sums are wide |

mod groups;
mod parts;

use tracelift_ir::{Axes, Binary, Comparison, DType, Monoid, Padding, Primitive, Shape, Unary, other_axes};

use super::build::Builder;
use super::order::MAX_CHAIN;
use super::{Combine, Id, Op};
use crate::tuning::{BATCH_IN_ROWS, CACHED_BYTES, COST_OF_POSITION};

/// An array of indices, all of one shape, for each of some axes.
#[derive(Clone, Copy)]
pub(super) struct Positions<'a> {
    pub axes: &'a [usize],
    pub indices: &'a [Id],
}

impl Positions<'_> {
    /// The first of the axes that follow all those that are indexed. Together they make a row.
    fn row_axis(&self) -> usize {
        self.axes.iter().max().expect("a scatter has indices") + 1
    }
}

impl Builder {
    pub fn scatter(&mut self, x: Id, updates: Id, at: Positions, monoid: Option<Monoid>) -> Id {
        let combine = monoid.map_or(Combine::Replace, Combine::Join);
        // A wide sum of two terms has the bits of a plain one.
        if self[at.indices[0]].size() <= MAX_CHAIN || self.are_distinct(at) {
            return self.write(x, updates, at, combine);
        }
        if let Some(turned) = self.scatter_in_rows(x, updates, at, monoid) {
            return turned;
        }
        if let Some(joined) = monoid.and_then(|monoid| self.scatter_in_parts(x, updates, at, monoid)) {
            return joined;
        }
        if !is_wide(monoid, self[x].dtype) {
            return self.write(x, updates, at, combine);
        }
        self.add_in_groups(x, updates, at).unwrap_or_else(|| match self.touches_little(x, updates, at) {
            true => self.write(x, updates, at, Combine::AddListed),
            false => self.add_to_all(x, updates, at),
        })
    }

    /// A few arrays that take the same positions, as under `vmap`, with their batch last. Each position is then read once,
    /// and its updates share a vector.
    fn scatter_in_rows(&mut self, x: Id, updates: Id, at: Positions, monoid: Option<Monoid>) -> Option<Id> {
        let shape = self[x].shape.clone();
        let batch: usize = shape[..*at.axes.iter().min()?].iter().product();
        let is_worthwhile = BATCH_IN_ROWS.contains(&batch) && self[updates].size() >= 2 * self[x].size();
        (is_worthwhile && is_wide(monoid, self[x].dtype)).then_some(())?;
        let order: Axes = at.axes.iter().copied().chain(other_axes(shape.len(), at.axes)).collect();
        let (turned, axes) = (self.transpose(x, &order), Axes::from_iter(0..at.axes.len()));
        let turned = self.scatter(turned, updates, Positions { axes: &axes, ..at }, monoid);
        let mut back = Axes::from_iter(0..order.len());
        back.sort_by_key(|&place| order[place]);
        Some(self.transpose(turned, &back))
    }

    /// Whether listing the rows that are touched costs less than widening the whole array.
    fn touches_little(&self, x: Id, updates: Id, at: Positions) -> bool {
        let count = self[at.indices[0]].size();
        // The number of an entry, which is an `i32`, is kept in an element.
        self[x].dtype.size() >= 4
            && i32::try_from(count + 1).is_ok()
            && self[x].bytes() > self[updates].bytes() + COST_OF_POSITION * count
    }

    /// Adds to a wider copy of the whole array.
    fn add_to_all(&mut self, x: Id, updates: Id, at: Positions) -> Id {
        let dtype = self[x].dtype;
        if dtype != DType::F64 {
            let (x, updates) = (self.convert(x, DType::F64), self.convert(updates, DType::F64));
            let sums = self.write(x, updates, at, Combine::Join(Monoid::Add));
            return self.convert(sums, dtype);
        }
        let (x, zero) = (self.with_unit_axis(x, at.row_axis()), self.integer(dtype, 0));
        let (mut padding, mut doubled) = (vec![Padding::default(); self[x].shape.len()], self[x].shape.clone());
        (padding[at.row_axis()].high, doubled[at.row_axis()]) = (1, 2);
        let pairs = self.pad(x, zero, &padding, &doubled);
        let pair = self.add_to_pairs(pairs, updates, at);
        self.corrected(pair)
    }

    /// Adds to an array that is laid out for [`Combine::AddExactly`], and gives its sums and their errors.
    fn add_to_pairs(&mut self, pairs: Id, updates: Id, at: Positions) -> [Id; 2] {
        let (axis, mut shape) = (at.row_axis(), self[pairs].shape.clone());
        shape.remove(axis);
        let updates = self.with_unit_axis(updates, self[updates].shape.len() - (shape.len() - axis));
        let pairs = self.write(pairs, updates, at, Combine::AddExactly);
        [0, 1].map(|half| {
            let half = self.narrow(pairs, axis, half, 1);
            self.reshape(half, &shape)
        })
    }

    /// Sums plus their errors. The error of an infinite sum is NaN, and adding a zero could turn -0 into +0.
    fn corrected(&mut self, [sum, error]: [Id; 2]) -> Id {
        let (size, zero) = (self.alike(Primitive::Unary(Unary::Abs), &[error]), self.integer(DType::F64, 0));
        let counts = self.compare(Comparison::Gt, size, zero);
        let corrected = self.combined(Binary::Add, sum, error);
        self.chosen(counts, corrected, sum)
    }

    /// Whether no two positions can be equal, because along each of their axes one of the indices counts up.
    fn are_distinct(&self, at: Positions) -> bool {
        let unrepeated = |&id: &Id| if self[id].op == Op::Broadcast { self[id].operands[0] } else { id };
        let counters: Vec<Id> = at.indices.iter().map(unrepeated).filter(|&id| self.is_count(id)).collect();
        let mut points = self[at.indices[0]].shape.iter().enumerate();
        points.all(|(axis, size)| *size == 1 || counters.iter().any(|&id| self[id].shape.get(axis) == Some(size)))
    }

    /// `number` where the position is inside `x`, and otherwise the scalar `outside`.
    fn if_inside(&mut self, x: Id, at: Positions, mut number: Id, outside: Id) -> Id {
        for (&axis, &index) in at.axes.iter().zip(at.indices) {
            // As an unsigned number, a negative index is huge.
            let (index, size) = (self.convert(index, DType::U64), self.integer(DType::U64, self[x].shape[axis]));
            let inside = self.compare(Comparison::Lt, index, size);
            number = self.chosen(inside, number, outside);
        }
        number
    }

    fn write(&mut self, x: Id, updates: Id, at: Positions, combine: Combine) -> Id {
        let (dtype, shape) = (self[x].dtype, self[x].shape.clone());
        let operands = self.with_own_copy([&[x, updates], at.indices].concat());
        self.add(Op::Scatter(at.axes.into(), combine), &operands, dtype, &shape)
    }

    /// The operands of a scatter. A large input that it may not overwrite is copied by a kernel, which threads share.
    fn with_own_copy(&mut self, mut operands: Vec<Id>) -> Vec<Id> {
        let (x, owner) = (operands[0], self.graph.owner(operands[0]));
        if let Op::Input(position) = self[owner].op
            && self.graph.state.binary_search(&position).is_err()
            && self[x].bytes() > CACHED_BYTES
            && operands.iter().all(|&id| self[id].region == 0)
        {
            let shape = self[x].shape.clone();
            operands[0] = self.add(Op::Copy, &[x], self[x].dtype, &shape);
        }
        operands
    }

    fn with_unit_axis(&mut self, x: Id, axis: usize) -> Id {
        let mut shape: Shape = self[x].shape.clone();
        shape.insert(axis, 1);
        self.reshape(x, &shape)
    }

    /// An elementwise node with the type and shape of its first operand.
    fn alike(&mut self, primitive: Primitive, operands: &[Id]) -> Id {
        let (dtype, shape) = (self[operands[0]].dtype, self[operands[0]].shape.clone());
        self.elementwise(primitive, operands, dtype, &shape)
    }

    fn combined(&mut self, function: Binary, x: Id, y: Id) -> Id {
        self.alike(Primitive::Binary(function), &[x, y])
    }

    fn compare(&mut self, comparison: Comparison, x: Id, y: Id) -> Id {
        let shape = self[x].shape.clone();
        self.elementwise(Primitive::Compare(comparison), &[x, y], DType::Bool, &shape)
    }

    fn chosen(&mut self, condition: Id, x: Id, y: Id) -> Id {
        let (dtype, shape) = (self[x].dtype, self[x].shape.clone());
        self.elementwise(Primitive::Select, &[condition, x, y], dtype, &shape)
    }
}

/// Whether a scatter of many updates keeps wide sums.
fn is_wide(monoid: Option<Monoid>, dtype: DType) -> bool {
    monoid == Some(Monoid::Add) && dtype.is_float()
}

//! Scatters with many updates to each element, such as a histogram.
//!
//! The updates are cut into parts, and each part goes into an array of its own, so threads can share the parts. The
//! arrays are then joined in order. The number of parts depends on the shapes alone.

use smallvec::smallvec;
use tracelift_ir::{Axes, Binary, Comparison, DType, Monoid, Scalar, Shape, Span};

use super::{Positions, is_wide};
use crate::graph::build::Builder;
use crate::graph::order::{LONG_ROW_BYTES, MOST_PARTS, PART_ELEMENTS, SHARED_ROW_BYTES, SMALL_ARRAY_BYTES};
use crate::graph::{Combine, Id, Op, Stride};
use crate::tuning::PAGE;

/// An axis of the positions, cut into parts of one length. If that does not divide the axis, the parts overlap.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    parts: usize,
    /// The distance between the starts of parts.
    step: usize,
    /// The positions at the start of a part that belong to the part before.
    overlap: usize,
}

impl Builder {
    /// Gives `None` if there would be only one part.
    pub(super) fn scatter_in_parts(&mut self, x: Id, updates: Id, at: Positions, monoid: Monoid) -> Option<Id> {
        let (dtype, shape, cut) = (self[x].dtype, self[x].shape.clone(), self.cut(x, updates, at, monoid)?);
        // Small arrays are set a page apart, with unused ones between them, so that no two threads write to one line.
        let spacing = PAGE.div_ceil(self[x].bytes());
        let axes: Axes = [0].into_iter().chain(at.axes.iter().map(|axis| axis + 1)).collect();
        let indices = self.indices_in_parts(at, cut, spacing);
        let at = Positions { axes: &axes, indices: &indices };

        let is_wide = is_wide(Some(monoid), dtype);
        let sum_type = if is_wide { DType::F64 } else { dtype };
        let identity = self.scalar(sum_type, if is_wide { Scalar::Float(-0.0) } else { monoid.identity(dtype).get(0) });
        let (x, updates) = (self.convert(x, sum_type), self.convert(updates, sum_type));
        let updates = self.in_parts(updates, cut);
        let mut stacked: Shape = [cut.parts * spacing].into_iter().chain(shape.iter().copied()).collect();
        if is_wide && dtype == DType::F64 {
            stacked.insert(at.row_axis(), 2);
            let pairs = self.broadcast(identity, &stacked);
            let pairs = self.add_to_pairs(pairs, updates, at);
            return Some(self.join_exactly(x, pairs, spacing));
        }
        let arrays = self.broadcast(identity, &stacked);
        let arrays = self.write(arrays, updates, at, Combine::Join(monoid));
        let mut used: Vec<Span> = stacked.iter().map(|&size| Span::whole(size)).collect();
        used[0] = Span { start: 0, size: cut.parts, step: spacing };
        let arrays = self.slice(arrays, &used);
        let joined = self.reduce(arrays, monoid, &[0], &shape);
        let joined = self.combined(monoid.binary(), x, joined);
        Some(self.convert(joined, dtype))
    }

    /// The longest axis of the positions, in as many parts as repay their arrays.
    fn cut(&self, x: Id, updates: Id, at: Positions, monoid: Monoid) -> Option<Cut> {
        let (x, updates, points) = (&self[x], &self[updates], &self[at.indices[0]]);
        let row = x.shape[at.row_axis()..].iter().product::<usize>() * x.dtype.size();
        let rounds = monoid == Monoid::Mul && x.dtype.is_float();
        if rounds || row >= if x.bytes() > SMALL_ARRAY_BYTES { LONG_ROW_BYTES } else { SHARED_ROW_BYTES } {
            return None;
        }
        let (axis, &length) = points.shape.iter().enumerate().max_by_key(|&(_, length)| length)?;
        // The square root balances the updates of one part against the elements of all the arrays, which are joined.
        // Tasks that share an array of single sums each go through all its updates, so for wide ones two parts pay sooner.
        let each = updates.size() / x.size();
        let worthwhile = if is_wide(Some(monoid), x.dtype) && row == x.dtype.size() && each < 4 {
            each.min(2)
        } else {
            each.isqrt()
        };
        let most = MOST_PARTS.min(updates.size() / PART_ELEMENTS).min(worthwhile);
        // The overlaps are wasted work, and are kept under an eighth.
        let powers = (1..=most.checked_ilog2()?).rev().map(|power| 1 << power);
        powers
            .map(|parts| Cut { axis, parts, step: length / parts, overlap: length % parts })
            .find(|cut| 8 * cut.overlap <= cut.step)
    }

    /// A view with a first axis for the parts.
    fn in_parts(&mut self, x: Id, cut: Cut) -> Id {
        let mut shape: Shape = [cut.parts].into_iter().chain(self[x].shape.iter().copied()).collect();
        let mut strides: Vec<Stride> = (1..shape.len()).map(Stride::along).collect();
        shape[cut.axis + 1] = cut.step + cut.overlap;
        strides[cut.axis].steps = smallvec![(0, cut.step as isize), (cut.axis + 1, 1)];
        self.strided(x, strides, &shape)
    }

    /// The index of each part's array, and then the indices that were given. They are out of range in the overlaps.
    fn indices_in_parts(&mut self, at: Positions, cut: Cut, spacing: usize) -> Vec<Id> {
        let mut indices: Vec<Id> = at.indices.iter().map(|&index| self.in_parts(index, cut)).collect();
        let shape = self[indices[0]].shape.clone();
        let part = self.counting(0, &shape, DType::I64);
        if cut.overlap > 0 {
            // 32 bits put twice as many positions in a vector.
            let dtype = if i32::try_from(shape[cut.axis + 1]).is_ok() { DType::I32 } else { DType::I64 };
            let [one, overlap] = [1, cut.overlap].map(|number| self.integer(dtype, number));
            let [part, place] = [0, cut.axis + 1].map(|axis| self.counting(axis, &shape, dtype));
            let is_later = self.combined(Binary::Min, part, one);
            let first = self.combined(Binary::Mul, is_later, overlap);
            let is_own = self.compare(Comparison::Ge, place, first);
            // An index that is repeated along some axis may be a plain count, which is better left as it is.
            let chosen = at.indices.iter().position(|&index| self[index].op != Op::Broadcast).unwrap_or(0);
            let signed = Some(self[indices[chosen]].dtype).filter(|dtype| dtype.is_signed()).unwrap_or(DType::I64);
            let (index, outside) = (self.convert(indices[chosen], signed), self.scalar(signed, Scalar::Int(-1)));
            indices[chosen] = self.chosen(is_own, index, outside);
        }
        let spacing = self.integer(self[part].dtype, spacing);
        indices.insert(0, self.combined(Binary::Mul, part, spacing));
        indices
    }

    /// The position on one axis of a shape.
    fn counting(&mut self, axis: usize, shape: &[usize], dtype: DType) -> Id {
        let iota = self.add(Op::Iota, &[], dtype, &[shape[axis]]);
        let aligned: Shape = (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
        let iota = self.reshape(iota, &aligned);
        self.broadcast(iota, shape)
    }

    /// Adds the sums and errors of each part to `x` by Knuth's two-sum, and rounds once.
    fn join_exactly(&mut self, x: Id, parts: [Id; 2], spacing: usize) -> Id {
        let (shape, zero) = (self[x].shape.clone(), self.scalar(DType::F64, Scalar::Float(-0.0)));
        let (mut sum, mut error) = (x, zero);
        for part in (0..self[parts[0]].shape[0]).step_by(spacing) {
            let [term, own_error] = parts.map(|stacked| {
                let array = self.narrow(stacked, 0, part, 1);
                self.reshape(array, &shape)
            });
            let next = self.combined(Binary::Add, sum, term);
            let taken = self.combined(Binary::Sub, next, sum);
            let kept = self.combined(Binary::Sub, next, taken);
            let lost = [(sum, kept), (term, taken)].map(|(whole, got)| self.combined(Binary::Sub, whole, got));
            let lost = self.combined(Binary::Add, lost[0], lost[1]);
            let lost = self.combined(Binary::Add, lost, own_error);
            (sum, error) = (next, self.combined(Binary::Add, lost, error));
        }
        self.corrected([sum, error])
    }
}

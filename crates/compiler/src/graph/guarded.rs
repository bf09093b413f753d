//! A choice between small updates of one array, as updates that may write the old elements back.
//!
//! `is_due.select(buffer.update(..).set(row), buffer)` is how a loop writes only on some steps. Taken literally, each step would
//! copy the whole buffer and then choose among all its elements.

use tracelift_ir::{DType, Primitive, Scalar, Shape, other_axes};

use super::build::Builder;
use super::{Combine, Id, Op};
use crate::tuning::MOST_GUARDED_UPDATES;

/// Where a write takes effect: at the elements for which `condition` is `holds`.
#[derive(Clone, Copy)]
struct Guard {
    condition: Id,
    holds: bool,
}

impl Builder {
    /// The result of a `select` in a loop, if both choices are made from one array by a few small writes.
    pub fn guarded_updates(&mut self, condition: Id, choices: [Id; 2]) -> Option<Id> {
        (self.graph.regions[self.region()].loops > 0 && choices[0] != choices[1]).then_some(())?;
        let condition = self.unbroadcast(condition);
        let [then, otherwise] = choices.map(|choice| self.history(choice, condition));
        let &old = then.iter().find(|version| otherwise.contains(version))?;
        let mut x = old;
        for (versions, holds) in [(then, true), (otherwise, false)] {
            for write in versions.into_iter().rev().skip_while(|&version| version != old).skip(1) {
                x = self.guarded(x, write, Guard { condition, holds });
            }
        }
        Some(x)
    }

    /// An array and its earlier versions, from which it is made by small writes that a condition can guard.
    fn history(&self, x: Id, condition: Id) -> Vec<Id> {
        let earlier = |&version: &Id| {
            let (node, chosen) = (&self[version], &self[condition].shape);
            let can_guard = match &node.op {
                Op::Update => true,
                // A row is written whole or not at all.
                Op::Scatter(axes, Combine::Replace | Combine::Join(_)) => {
                    other_axes(chosen.len(), axes).iter().all(|&axis| chosen[axis] == 1)
                }
                _ => false,
            };
            (can_guard && 2 * self[node.operands[1]].size() <= node.size()).then(|| node.operands[0])
        };
        std::iter::successors(Some(x), earlier).take(1 + MOST_GUARDED_UPDATES).collect()
    }

    /// Makes a write again, to `x`.
    fn guarded(&mut self, x: Id, write: Id, Guard { condition, holds }: Guard) -> Id {
        let (mut write, chosen) = (self[write].clone(), self[condition].shape.clone());
        let choose = |builder: &mut Builder, condition: Id, new: Id, old: Id| {
            let (dtype, shape) = (builder[new].dtype, builder[new].shape.clone());
            let operands = if holds { [condition, new, old] } else { [condition, old, new] };
            builder.elementwise(Primitive::Select, &operands, dtype, &shape)
        };
        let Op::Scatter(axes, _) = &write.op else {
            let (update, starts) = (write.operands[1], &write.operands[2..]);
            let block = self[update].shape.clone();
            // Starts are clamped, so an axis along which the condition is repeated is read at 0.
            let part: Shape = chosen.iter().zip(&block).map(|(&size, &updated)| size.min(updated)).collect();
            let (condition, kept) =
                (self.dynamic_slice(condition, starts, &part), self.dynamic_slice(x, starts, &block));
            let update = choose(self, condition, update, kept);
            return self.update(x, update, starts);
        };
        let (indices, points) = (&write.operands[2..], self[write.operands[2]].shape.clone());
        let condition = if self[condition].size() == 1 {
            self.reshape(condition, &[])
        } else {
            let rows: Shape = points.iter().copied().chain(std::iter::repeat_n(1, chosen.len() - axes.len())).collect();
            let rows = self.add(Op::Gather(axes.clone()), &[&[condition], indices].concat(), DType::Bool, &rows);
            self.reshape(rows, &points)
        };
        // A scatter drops the updates whose index is negative.
        let (index, outside) = (self.convert(indices[0], DType::I64), self.scalar(DType::I64, Scalar::Int(-1)));
        (write.operands[0], write.operands[2]) = (x, choose(self, condition, index, outside));
        self.add(write.op, &write.operands, write.dtype, &write.shape)
    }
}

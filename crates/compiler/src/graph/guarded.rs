//! A choice between an array and a small update of it, as an update that may write the old elements back.
//!
//! `keep.select(buffer.update(..).set(row), buffer)` is how a loop writes only on some steps. Taken literally, each step would
//! copy the whole buffer and then choose among all its elements.

use tracelift_ir::{DType, Primitive, Scalar};

use super::build::Builder;
use super::{Combine, Id, Op};
use crate::tuning::MOST_GUARDED_UPDATES;

impl Builder {
    /// The result of a `select`, if its condition is one truth value, and one choice is made from the other by a few updates.
    pub fn guarded_updates(&mut self, condition: Id, [then, otherwise]: [Id; 2]) -> Option<Id> {
        let condition = self.unbroadcast(condition);
        (self[condition].size() == 1 && self.graph.regions[self.region()].loops > 0).then_some(())?;
        let (old, writes, writes_if) = match self.writes_between(otherwise, then) {
            Some(writes) => (otherwise, writes, true),
            None => (then, self.writes_between(then, otherwise)?, false),
        };
        let condition = self.reshape(condition, &[]);
        let choose = |builder: &mut Builder, new: Id, old: Id| {
            let (dtype, shape) = (builder[new].dtype, builder[new].shape.clone());
            let operands = if writes_if { [condition, new, old] } else { [condition, old, new] };
            builder.elementwise(Primitive::Select, &operands, dtype, &shape)
        };
        Some(writes.into_iter().rev().fold(old, |x, write| {
            let mut write = self[write].clone();
            if write.op == Op::Update {
                let (update, starts) = (write.operands[1], &write.operands[2..]);
                let kept = self.dynamic_slice(x, starts, &self[update].shape.clone());
                let update = choose(self, update, kept);
                return self.update(x, update, starts);
            }
            // A scatter drops the updates whose index is negative.
            let (index, outside) =
                (self.convert(write.operands[2], DType::I64), self.scalar(DType::I64, Scalar::Int(-1)));
            (write.operands[0], write.operands[2]) = (x, choose(self, index, outside));
            self.add(write.op, &write.operands, write.dtype, &write.shape)
        }))
    }

    /// The small updates that make `new` from `old`, from the last to the first.
    fn writes_between(&self, old: Id, mut new: Id) -> Option<Vec<Id>> {
        let mut writes = Vec::new();
        while new != old {
            let node = &self[new];
            let is_write = matches!(node.op, Op::Update | Op::Scatter(_, Combine::Replace | Combine::Join(_)));
            let is_small = is_write && 2 * self[node.operands[1]].size() <= node.size();
            (is_small && writes.len() < MOST_GUARDED_UPDATES).then(|| writes.push(new))?;
            new = node.operands[0];
        }
        Some(writes)
    }
}

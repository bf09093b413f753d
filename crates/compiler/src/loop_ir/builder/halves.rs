//! Halves that are only moved between being rounded and being stored, and so need rounding just once.

use super::Builder;
use crate::loop_ir::{Op, Unary, Value};

/// The most shuffles that are looked through: those of a square of the widest vectors.
const MOVES: usize = 4;

impl Builder {
    /// Bits that [`Unary::ToHalf`] rounds as it would these, from floats that have not been rounded already.
    pub(super) fn unrounded(&mut self, bits: Value) -> Value {
        let Op::Bitcast(float) = *self.op(bits) else { return bits };
        let earlier = self.before_moves(float, MOVES);
        if earlier == float { bits } else { self.share(Op::Bitcast(earlier), self.ty(bits)) }
    }

    fn before_moves(&mut self, float: Value, moves: usize) -> Value {
        let op = match (self.op(float).clone(), moves.checked_sub(1)) {
            (Op::Shuffle(x, y, pattern), Some(left)) => {
                Op::Shuffle(self.before_moves(x, left), self.before_moves(y, left), pattern)
            }
            (Op::Select(mask, x, y), Some(left)) => {
                Op::Select(mask, self.before_moves(x, left), self.before_moves(y, left))
            }
            _ => return self.rounded_from(float).unwrap_or(float),
        };
        if op == *self.op(float) { float } else { self.share(op, self.ty(float)) }
    }

    /// The float that was rounded to a half and widened again to give this one.
    fn rounded_from(&self, float: Value) -> Option<Value> {
        let &Op::Bitcast(widened) = self.op(float) else { return None };
        let &Op::Unary(Unary::FromHalf, half) = self.op(widened) else { return None };
        let &Op::Unary(Unary::ToHalf, bits) = self.op(half) else { return None };
        let &Op::Bitcast(exact) = self.op(bits) else { return None };
        Some(exact)
    }
}

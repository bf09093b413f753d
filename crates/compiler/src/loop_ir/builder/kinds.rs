//! What the builder and its users ask of kinds and operations.

use crate::loop_ir::{Access, Kind, Op, Value};

impl Kind {
    pub fn is_float(self) -> bool {
        matches!(self, Kind::F32 | Kind::F64)
    }

    pub fn is_mask(self) -> bool {
        matches!(self, Kind::Mask32 | Kind::Mask64)
    }

    /// The mask kind of the same width.
    pub fn mask(self) -> Kind {
        if self.size() == 4 { Kind::Mask32 } else { Kind::Mask64 }
    }

    /// The integer kind of the same width.
    pub fn integer(self) -> Kind {
        if self.size() == 4 { Kind::I32 } else { Kind::I64 }
    }

    /// The constant with every bit set.
    pub fn ones(self) -> u64 {
        if self.is_mask() { 1 } else { u64::MAX >> (64 - 8 * self.size()) }
    }
}

impl Access {
    /// Shows each value that the access reads.
    pub fn visit_operands(&self, visit: impl FnMut(Value)) {
        [Some(self.base), self.positions, self.mask].into_iter().flatten().for_each(visit);
    }
}

impl Op {
    /// Shows each value that the operation reads.
    pub fn visit_operands(&self, mut visit: impl FnMut(Value)) {
        match *self {
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => {}
            Op::Unary(_, x)
            | Op::Convert(x)
            | Op::Bitcast(x)
            | Op::Splat(x)
            | Op::Extract(x, _)
            | Op::Bytes(x, _)
            | Op::Any(x) => visit(x),
            Op::Binary(_, x, y) | Op::Compare(_, x, y) | Op::Shuffle(x, y, _) => [x, y].into_iter().for_each(visit),
            Op::MulAdd(x, y, z) | Op::Select(x, y, z) => [x, y, z].into_iter().for_each(visit),
            Op::Load(access) => access.visit_operands(visit),
            Op::Call(address, ref arguments) => [address].iter().chain(arguments).copied().for_each(visit),
        }
    }
}

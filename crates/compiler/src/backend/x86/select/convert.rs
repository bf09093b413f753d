//! Conversions between kinds.

use super::{Selector, length};
use crate::backend::x86::machine::Operand::{Any, Memory, Use};
use crate::backend::x86::machine::{Address, Reg};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Kind, Op, Type, Value};

impl Selector<'_> {
    pub(super) fn convert(&mut self, value: Value, ty: Type) -> Reg {
        use Kind::*;
        let from = self.function.ty(value);
        let opcode = match (from.kind, ty.kind) {
            _ if from == ty || (ty.kind.is_mask() && self.evex) => return self.reg(value),
            (Index, _) | (_, Index) => return self.convert_lanes(value, ty),
            (I64, I32) | (Mask64, Mask32) => return self.truncate(value, ty),
            (I32, I64) | (Mask32, Mask64) => I32_TO_I64,
            (F32, F64) => F32_TO_F64,
            (F64, F32) => F64_TO_F32,
            (I32, F32) => I32_TO_F32,
            (I32, F64) => I32_TO_F64,
            (I64, F32) => I64_TO_F32,
            (I64, F64) => I64_TO_F64,
            (F32, I32) => F32_TO_I32,
            (F64, I32) => F64_TO_I32,
            (F32, I64) => F32_TO_I64,
            (F64, I64) => F64_TO_I64,
            _ => unreachable!("no conversion makes {ty} of {from}"),
        };
        if !opcode.exists(self.evex) {
            return self.convert_lanes(value, ty);
        }
        let in_memory = if length(ty) > length(from) { self.parked_half(value) } else { None };
        let (x, result) = (in_memory.map_or_else(|| Any(self.reg(value)), Memory), self.fresh(ty));
        self.define(opcode.code(self.evex, length(from).max(length(ty))), result, &[x])
    }

    /// Where a value lies in the frame, if it is one half of a 256-bit vector, which is stored there once for both.
    ///
    /// Extracting a half and widening it both need the one unit that moves lanes between halves. Widening a load does not.
    fn parked_half(&mut self, value: Value) -> Option<Address> {
        let Op::Shuffle(whole, _, ref lanes) = *self.function.op(value) else { return None };
        let half = (0..2)
            .find(|half| lanes.iter().map(|&lane| usize::from(lane)).eq((half * lanes.len()..).take(lanes.len())))?;
        (!self.evex && [value, whole].map(|each| self.function.ty(each).bytes()) == [16, 32]).then_some(())?;
        let offset = self.state(whole).parked.unwrap_or_else(|| {
            let (reg, offset) = (self.reg(whole), self.procedure.frame.reserve(32));
            self.store_bytes(Address::frame(offset), reg, 32);
            self.state(whole).parked = Some(offset);
            self.waiting.push(whole);
            offset
        });
        Some(Address::frame(offset + 16 * half as i32))
    }

    fn truncate(&mut self, value: Value, ty: Type) -> Reg {
        let x = self.reg(value);
        if self.evex && ty.lanes > 2 {
            let result = self.fresh(ty);
            return self.define(I64_TO_I32.code(true, x.size()), result, &[Use(x)]);
        }
        let lower_halves: Vec<_> = (0..ty.lanes).map(|lane| Some(2 * lane)).collect();
        self.rearrange(x, x, &lower_halves)
    }

    /// Converts through general registers, to or from an integer.
    fn convert_lanes(&mut self, value: Value, ty: Type) -> Reg {
        let from = self.function.ty(value).kind;
        if from.is_float() {
            return self.assemble(ty, |this, lane| {
                let float = this.shuffle(value, value, &[lane as u8]);
                this.general(FLOAT_TO_INDEX.sized(from.size()).code(this.evex, 16), 8, &[Any(float)])
            });
        }
        let lanes = self.take_apart(value, 0);
        if !ty.kind.is_float() {
            return self.assemble(ty, |this, lane| this.lane(lanes, lane, true));
        }
        let float = |this: &mut Self, lane| {
            // The instruction keeps the other lanes of a register, so it is given one that it need not wait for.
            let (rest, integer) = (this.constant(Type { lanes: 1, ..ty }, &[0]), this.lane(lanes, lane, true));
            this.vector(INDEX_TO_FLOAT.of(ty), 16, &[Use(rest), Any(integer)])
        };
        if ty.lanes == 1 {
            return float(self, 0);
        }
        self.assemble(ty, |this, lane| {
            let float = float(this, lane);
            this.first_lane(float, ty.kind)
        })
    }
}

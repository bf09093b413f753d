//! Lanes of one or two bytes: conversions of `f16`, and arithmetic on several integers in each lane.
//!
//! The loop IR gives each such lane 32 bits, but x86 loads, converts and stores them *packed*, side by side. A value
//! that was extended from packed lanes remembers them, so it is not packed again, and its extension is often dropped.

use super::{Selector, length};
use crate::backend::x86::machine::Operand::{Any, Byte, Use};
use crate::backend::x86::machine::{Class, Reg};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Binary, Op, Value};

/// The rounding mode in which halves go to even.
const NEAREST: u8 = 0;

impl Selector<'_> {
    pub(super) fn widen_halves(&mut self, halves: Value) -> Reg {
        self.state(halves).widened.unwrap_or_else(|| {
            let packed = if self.function.ty(halves).lanes == 1 { self.reg(halves) } else { self.pack(halves, 2) };
            self.vector(F16_TO_F32, length(self.function.ty(halves)), &[Any(packed)])
        })
    }

    pub(super) fn round_to_halves(&mut self, result: Value, floats: Value) -> Reg {
        let floats = self.reg(floats);
        let packed = self.variable(Class::Vector, (floats.size() / 2).max(16), None);
        self.define(F32_TO_F16.code(self.evex, floats.size()), packed, &[Use(floats), Byte(NEAREST)]);
        self.state(result).packed = (self.function.ty(result).lanes > 1).then_some((packed, 2));
        self.vector(U16_TO_I32, floats.size(), &[Any(packed)])
    }

    pub(super) fn already_packed(&mut self, value: Value, size: usize) -> Option<Reg> {
        self.state(value).packed.filter(|&(_, own)| own == size).map(|(packed, _)| packed)
    }

    /// The low `size` bytes of each lane, side by side.
    pub(super) fn pack(&mut self, value: Value, size: usize) -> Reg {
        if let Some(packed) = self.already_packed(value, size) {
            return packed;
        }
        let (ty, lanes) = (self.function.ty(value), self.reg(value));
        if self.evex {
            let packed = self.variable(Class::Vector, (ty.lanes * size).max(16), None);
            let opcode = if size == 1 { I32_TO_I8 } else { I32_TO_I16 };
            return self.define(opcode.code(true, lanes.size()), packed, &[Use(lanes)]);
        }
        let bytes: &[u64] = if size == 1 { &[0x0c08_0400] } else { &[0x0504_0100, 0x0d0c_0908] };
        let bytes = self.constant(ty, bytes);
        let quads = self.apply(SHUFFLE_BYTES, lanes, bytes);
        let pattern: Vec<_> = (0..ty.lanes).step_by(4).flat_map(|quad| quad..quad + size).map(Some).collect();
        self.rearrange(quads, quads, &pattern)
    }

    pub(super) fn pick_bytes(&mut self, x: Value, pattern: &[Option<u8>]) -> Reg {
        // A pick with its top bit set gives 0.
        let word =
            |picks: &[Option<u8>]| picks.iter().rfold(0, |word, pick| word << 8 | u64::from(pick.unwrap_or(0x80)));
        let picks = self.constant(self.function.ty(x), &pattern.chunks(4).map(word).collect::<Vec<_>>());
        let x = self.reg(x);
        self.apply(SHUFFLE_BYTES, x, picks)
    }

    /// An instruction on the narrow integers in each lane. None can broadcast its operand, which only AVX-512 would ask.
    pub(super) fn in_fields(&mut self, opcode: Opcode, x: Value, y: Value) -> Reg {
        let sources = [Use(self.reg(x)), if self.evex { Any(self.reg(y)) } else { self.operand(y, opcode) }];
        self.vector(opcode, length(self.function.ty(x)), &sources)
    }

    /// A dot product in each lane. With VNNI its operands stay in registers, where [`Selector::add_dot`] may want them.
    pub(super) fn dot(&mut self, op: Binary, x: Value, y: Value) -> Reg {
        let ty = self.function.ty(x);
        let opcode = if op == Binary::DotPairs { DOT_PAIRS } else { DOT_BYTE_PAIRS };
        if op != Binary::DotQuads && !self.has_vnni {
            return self.in_fields(opcode, x, y);
        }
        let (x, y) = (self.reg(x), self.reg(y));
        if op != Binary::DotQuads {
            return self.apply(opcode, x, y);
        }
        assert!(self.has_vnni, "{op:?} needs VNNI");
        let zero = self.constant(ty, &[0]);
        self.update(ADD_DOT_QUADS.code(self.evex, length(ty)), zero, &[Use(x), Any(y)])
    }

    /// `sum + term` in one instruction, if the term is a dot product and the machine has VNNI.
    pub(super) fn add_dot(&mut self, sum: Value, term: Value) -> Option<Reg> {
        let (opcode, x, y) = match *self.function.op(term) {
            _ if !self.has_vnni || !self.is_local(term) => return None,
            Op::Binary(Binary::DotPairs, x, y) => (ADD_DOT_PAIRS, x, y),
            Op::Binary(Binary::DotQuads, x, y) => (ADD_DOT_QUADS, x, y),
            _ => return None,
        };
        let [sum, x, y] = [sum, x, y].map(|value| self.reg(value));
        Some(self.update(opcode.code(self.evex, sum.size()), sum, &[Use(x), Any(y)]))
    }
}

//! Arithmetic in vector registers.

use iced_x86::Code;

use super::{Selector, length};
use crate::backend::x86::machine::Operand::{Any, Byte, Def, Use};
use crate::backend::x86::machine::{Reg, Role};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Binary, Kind, Op, Type, Unary, Value};

/// The bit of a rounding mode that keeps it from raising the inexact flag.
const QUIET: u8 = 8;

impl Selector<'_> {
    pub(super) fn unary(&mut self, op: Unary, value: Value) -> Reg {
        let ty = self.function.ty(value);
        let x = self.reg(value);
        let mode = match op {
            Unary::Not if ty.kind.is_mask() => return self.mask_not(x, ty),
            Unary::Not => return self.with_constant(XOR, ty, x, ty.kind.ones()),
            Unary::Neg => return self.with_constant(XOR, ty, x, sign_bit(ty.kind)),
            Unary::Abs => return self.with_constant(AND, ty, x, sign_bit(ty.kind) - 1),
            Unary::Sqrt if ty.lanes == 1 => return self.apply(SQRT.of(ty), x, x),
            Unary::Sqrt => return self.vector(SQRT.of(ty), x.size(), &[Any(x)]),
            Unary::FromHalf | Unary::ToHalf => unreachable!("{op:?} is a conversion"),
            Unary::Round => 0,
            Unary::Floor => 1,
            Unary::Ceil => 2,
            Unary::Trunc => 3,
        };
        self.vector(ROUND.of(ty), x.size(), &[Any(x), Byte(mode | QUIET)])
    }

    pub(super) fn with_constant(&mut self, family: Family, ty: Type, x: Reg, bits: u64) -> Reg {
        let constant = self.constant(ty, &[bits]);
        self.apply(family.of(ty), x, constant)
    }

    pub(super) fn binary(&mut self, op: Binary, x: Value, y: Value) -> Reg {
        let ty = self.function.ty(x);
        let (family, commutes) = match (op, ty.kind.is_float()) {
            _ if ty.kind.is_mask() && self.evex => return self.mask_binary(op, x, y),
            (Binary::Add, true) => (ADD, true),
            (Binary::Sub, true) => (SUB, false),
            (Binary::Mul, true) => (MUL, true),
            (Binary::Div, true) => (DIV, false),
            (Binary::Min, true) => (MIN, false),
            (Binary::Max, true) => (MAX, false),
            (Binary::Add, false) if let Some(sum) = self.add_dot(x, y).or_else(|| self.add_dot(y, x)) => return sum,
            (Binary::DotPairs | Binary::DotQuads | Binary::DotBytePairs, _) => return self.dot(op, x, y),
            (Binary::AddBytes, _) => return self.in_fields(ADD_BYTES, x, y),
            (Binary::SubBytes, _) => return self.in_fields(SUB_BYTES, x, y),
            (Binary::MinBytes, _) => return self.in_fields(MIN_BYTES, x, y),
            (Binary::MaxBytes, _) => return self.in_fields(MAX_BYTES, x, y),
            (Binary::AddShorts, _) => return self.in_fields(ADD_SHORTS, x, y),
            (Binary::SubShorts, _) => return self.in_fields(SUB_SHORTS, x, y),
            (Binary::MulShorts, _) => return self.in_fields(MUL_SHORTS, x, y),
            (Binary::MinShorts, _) => return self.in_fields(MIN_SHORTS, x, y),
            (Binary::MaxShorts, _) => return self.in_fields(MAX_SHORTS, x, y),
            (Binary::Add, false) => (PADD, true),
            (Binary::Sub, false) => (PSUB, false),
            (Binary::Mul, false) => (PMUL, true),
            (Binary::Min, false) => (PMIN, true),
            (Binary::Max, false) => (PMAX, true),
            (Binary::MinUnsigned, _) => (PMIN_UNSIGNED, true),
            (Binary::MaxUnsigned, _) => (PMAX_UNSIGNED, true),
            (Binary::And, _) => (AND, true),
            (Binary::Or, false) if let Some(rotated) = self.rotate(x, y).or_else(|| self.rotate(y, x)) => {
                return rotated;
            }
            (Binary::Or, _) => (OR, true),
            (Binary::Xor, _) => (XOR, true),
            (Binary::Shl | Binary::Shr | Binary::ShrSigned, _) => {
                let x = self.reg(x);
                return self.shift_lanes(op, ty, x, y);
            }
            (Binary::Div | Binary::DivUnsigned, _) => return self.divide_lanes(x, y, op == Binary::Div),
        };
        let opcode = family.of(ty);
        if !opcode.exists(self.evex) {
            return if op == Binary::Mul { self.multiply_by_halves(x, y) } else { self.extreme(op, x, y) };
        }
        let (x, y) = if commutes && self.is_operand(x, opcode) { (y, x) } else { (x, y) };
        let sources = [Use(self.reg(x)), self.operand(y, opcode)];
        let result = self.vector(opcode, length(ty), &sources);
        if commutes {
            self.last().role = Role::Commutes;
        }
        result
    }

    pub(super) fn mul_add(&mut self, values: [Value; 3]) -> Reg {
        let ty = self.function.ty(values[0]);
        let [(x, x_is_negated), (y, y_is_negated), (z, subtracts)] = values.map(|value| self.without_negation(value));
        let forms =
            MUL_ADD[2 * usize::from(x_is_negated != y_is_negated) + usize::from(subtracts)].map(|form| form.of(ty));
        let load = [x, y, z].into_iter().find(|&value| self.is_operand(value, forms[0]));
        let [x, y, z] = [x, y, z]
            .map(|value| if load == Some(value) { self.operand(value, forms[0]) } else { Any(self.reg(value)) });
        let forms = forms.map(|form| form.code(self.evex, length(ty)));
        let result = self.fresh(ty);
        self.push(Code::INVALID, Role::MulAdd(forms), &[Def(result), x, y, z]);
        result
    }

    fn without_negation(&self, value: Value) -> (Value, bool) {
        match *self.function.op(value) {
            Op::Unary(Unary::Neg, x) if self.is_local(value) => (x, true),
            _ => (value, false),
        }
    }

    fn shift_lanes(&mut self, op: Binary, ty: Type, x: Reg, count: Value) -> Reg {
        let (by_lanes, by_constant) = match op {
            Binary::Shl => (SHL, SHL_BY),
            Binary::Shr => (SHR, SHR_BY),
            _ => (SAR, SAR_BY),
        };
        if !by_lanes.of(ty).exists(self.evex) {
            // AVX2 has no signed shift of 64 bits. Inverting the negative lanes makes it an unsigned one.
            let zero = self.constant(ty, &[0]);
            let negative = self.apply(GREATER.of(ty), zero, x);
            let inverted = self.apply(XOR.of(ty), x, negative);
            let shifted = self.shift_lanes(Binary::Shr, ty, inverted, count);
            return self.apply(XOR.of(ty), shifted, negative);
        }
        if let Op::Constant(count) = *self.function.op(count) {
            return self.shift_by(by_constant.of(ty), x, count as u8);
        }
        let count = self.reg(count);
        self.apply(by_lanes.of(ty), x, count)
    }

    /// `left | right` in one instruction, if they are the two parts of a rotation, as in a hash.
    fn rotate(&mut self, left: Value, right: Value) -> Option<Reg> {
        let (function, ty) = (self.function, self.function.ty(left));
        let (&Op::Binary(Binary::Shl, x, up), &Op::Binary(Binary::Shr, y, down)) =
            (function.op(left), function.op(right))
        else {
            return None;
        };
        let (&Op::Constant(up), &Op::Constant(down)) = (function.op(up), function.op(down)) else { return None };
        let is_rotation = x == y && up + down == 8 * ty.kind.size() as u64;
        (self.evex && is_rotation && self.is_local(left) && self.is_local(right)).then(|| {
            let x = self.reg(x);
            self.shift_by(ROL_BY.of(ty), x, up as u8)
        })
    }

    pub(super) fn shift_by(&mut self, opcode: Opcode, x: Reg, count: u8) -> Reg {
        self.vector(opcode, x.size(), &[Use(x), Byte(count)])
    }

    /// The product of 64-bit lanes, which AVX2 lacks.
    fn multiply_by_halves(&mut self, x: Value, y: Value) -> Reg {
        let (x, y) = (self.reg(x), self.reg(y));
        let [first, second] = [(x, y), (y, x)].map(|(x, y)| {
            let high = self.shift_by(SHR_BY.sized(8), x, 32);
            self.apply(MUL_HALVES_UNSIGNED, high, y)
        });
        let middle = self.apply(PADD.sized(8), first, second);
        let middle = self.shift_by(SHL_BY.sized(8), middle, 32);
        let low = self.apply(MUL_HALVES_UNSIGNED, x, y);
        self.apply(PADD.sized(8), low, middle)
    }

    /// The lesser or greater of 64-bit lanes, which AVX2 lacks.
    fn extreme(&mut self, op: Binary, x: Value, y: Value) -> Reg {
        let greater = self.greater(x, y, matches!(op, Binary::Min | Binary::Max));
        let (ty, x, y) = (self.function.ty(x), self.reg(x), self.reg(y));
        let (then, otherwise) = if matches!(op, Binary::Max | Binary::MaxUnsigned) { (x, y) } else { (y, x) };
        self.blend(ty, greater, Any(then), otherwise)
    }
}

pub(super) fn sign_bit(kind: Kind) -> u64 {
    1 << (8 * kind.size() - 1)
}

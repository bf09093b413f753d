//! The operations on values, in Cranelift's IR. What its vectors lack is done lane by lane.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, types};

use super::lower::{Lowering, lowered_type, scalar_type, vector_type};
use crate::backend::reciprocal::Reciprocal;
use crate::loop_ir::{Binary, Comparison, Kind, Op, Type, Unary, Value};

impl Lowering<'_> {
    pub fn compute(&mut self, value: Value) -> ir::Value {
        let function = self.function;
        let ty = function.ty(value);
        match *function.op(value) {
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => self.get(value),
            Op::Unary(op, x) => self.unary(op, x),
            Op::Binary(op, x, y) => self.binary(op, x, y),
            Op::MulAdd(x, y, z) => {
                // On x86 the result overwrites the first factor.
                let (x, y) = if self.is_last_use(y) { (y, x) } else { (x, y) };
                let [x, y, z] = [x, y, z].map(|operand| self.get(operand));
                self.builder.ins().fma(x, y, z)
            }
            Op::Compare(op, x, y) => {
                let kind = function.ty(x).kind;
                let [x, y] = [x, y].map(|operand| self.get(operand));
                let holds = self.compare(op, kind, x, y);
                if kind == Kind::Index { self.builder.ins().uextend(types::I64, holds) } else { holds }
            }
            Op::Select(condition, x, y) => self.choose(ty, condition, x, y),
            Op::Convert(x) => self.convert(x, ty),
            Op::Bitcast(x) => {
                let x = self.get(x);
                self.reinterpret(x, lowered_type(ty))
            }
            Op::Splat(x) if ty.lanes == 1 => self.get(x),
            Op::Splat(x) => {
                let mut x = self.get(x);
                if ty.kind.is_mask() {
                    x = self.builder.ins().bmask(scalar_type(ty.kind.integer()), x);
                }
                self.builder.ins().splat(vector_type(ty.kind), x)
            }
            Op::Extract(x, lane) => self.lane(x, lane),
            Op::Shuffle(x, y, ref pattern) => self.shuffle(x, y, pattern),
            Op::Bytes(x, ref pattern) => {
                // A position beyond the vector gives 0.
                let picks: Vec<u8> = pattern.iter().map(|pick| pick.unwrap_or(0x80)).collect();
                let picks = self.builder.func.dfg.constants.insert(picks.into());
                let (x, picks) = (self.get(x), self.builder.ins().vconst(types::I8X16, picks));
                let bytes = self.reinterpret(x, types::I8X16);
                let picked = self.builder.ins().swizzle(bytes, picks);
                self.reinterpret(picked, types::I32X4)
            }
            Op::Any(mask) => {
                let any = self.test_lanes(mask, false);
                self.builder.ins().uextend(types::I64, any)
            }
            Op::Load(ref access) => self.load(access, ty),
            Op::Call(address, ref arguments) => self.call(address, arguments),
        }
    }

    /// One lane as a scalar, which for a mask is nonzero if it is true.
    pub fn lane(&mut self, value: Value, lane: usize) -> ir::Value {
        let ty = self.function.ty(value);
        if let Some(bits) = self.function.known_lane(value, lane) {
            return self.constant(Type { lanes: 1, ..ty }, &[bits]);
        }
        let value = self.get(value);
        if ty.lanes == 1 { value } else { self.builder.ins().extractlane(value, lane as u8) }
    }

    /// A value made of scalars. A lane for which there is none is zero.
    pub fn by_lanes(&mut self, ty: Type, mut scalar: impl FnMut(&mut Self, usize) -> Option<ir::Value>) -> ir::Value {
        if ty.lanes == 1 {
            return scalar(self, 0).unwrap_or_else(|| self.constant(ty, &[0]));
        }
        let zero = self.constant(ty, &[0]);
        (0..ty.lanes).fold(zero, |vector, lane| match scalar(self, lane) {
            Some(scalar) => self.builder.ins().insertlane(vector, scalar, lane as u8),
            None => vector,
        })
    }

    pub fn reinterpret(&mut self, x: ir::Value, ty: ir::Type) -> ir::Value {
        if self.builder.func.dfg.value_type(x) == ty {
            return x;
        }
        self.builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x)
    }

    /// A byte that tells whether all lanes of a mask are true, or else whether any is.
    pub fn test_lanes(&mut self, mask: Value, all: bool) -> ir::Value {
        let ty = self.function.ty(mask);
        let mut mask = self.get(mask);
        if ty.lanes == 1 {
            return mask;
        }
        if ty.bytes() < 16 {
            mask = self.rearrange(mask, mask, 4, &[0, 1], types::I32X4);
        }
        if all { self.builder.ins().vall_true(mask) } else { self.builder.ins().vany_true(mask) }
    }

    /// A vector whose elements of `size` bytes are those of `x` and then `y` that the repeated pattern names.
    pub fn rearrange(&mut self, x: ir::Value, y: ir::Value, size: usize, pattern: &[u8], ty: ir::Type) -> ir::Value {
        let size = size as u8;
        let bytes = pattern.iter().cycle().flat_map(|element| element * size..(element + 1) * size).take(16).collect();
        let bytes = self.builder.func.dfg.immediates.push(bytes);
        let first = self.reinterpret(x, types::I8X16);
        let second = if x == y { first } else { self.reinterpret(y, types::I8X16) };
        let shuffled = self.builder.ins().shuffle(first, second, bytes);
        self.reinterpret(shuffled, ty)
    }

    fn unary(&mut self, op: Unary, x: Value) -> ir::Value {
        let ty = self.function.ty(x);
        let x = self.get(x);
        let ins = self.builder.ins();
        match op {
            Unary::Neg => ins.fneg(x),
            Unary::Abs => ins.fabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Trunc => ins.trunc(x),
            Unary::Round => ins.nearest(x),
            Unary::Not if ty.kind.is_mask() && ty.lanes == 1 => ins.bxor_imm_u(x, 1),
            Unary::Not => ins.bnot(x),
            Unary::FromHalf | Unary::ToHalf => unreachable!("{op:?} is for wider vectors"),
        }
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> ir::Value {
        let ty = self.function.ty(x);
        let scalar = Type { lanes: 1, ..ty };
        let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::ShrSigned);
        let (x, y) = match *self.function.op(y) {
            Op::Constant(factor) if op == Binary::Mul && ty.kind == Kind::Index && factor.is_power_of_two() => {
                // As a shift it can become part of an address.
                let x = self.get(x);
                return self.builder.ins().ishl_imm_u(x, i64::from(factor.ilog2()));
            }
            // Cranelift shifts all lanes of a vector by one count.
            Op::Constant(_) if is_shift => (self.get(x), self.lane(y, 0)),
            Op::Splat(count) if is_shift => (self.get(x), self.get(count)),
            _ if is_shift || (matches!(op, Binary::Div | Binary::DivUnsigned) && !ty.kind.is_float()) => {
                return self.by_lanes(ty, |this, lane| {
                    let divisor = this.function.known_lane(y, lane).filter(|_| op == Binary::Div);
                    let x = this.lane(x, lane);
                    Some(match divisor.and_then(|divisor| Reciprocal::new(divisor, ty.kind.size())) {
                        Some(reciprocal) => this.divide(scalar, x, reciprocal),
                        None => {
                            let y = this.lane(y, lane);
                            this.combine(op, scalar, x, y)
                        }
                    })
                });
            }
            _ => (self.get(x), self.get(y)),
        };
        self.combine(op, ty, x, y)
    }

    fn combine(&mut self, op: Binary, ty: Type, x: ir::Value, y: ir::Value) -> ir::Value {
        let is_float = ty.kind.is_float();
        if is_float && matches!(op, Binary::Min | Binary::Max) {
            // Cranelift's own minimum propagates NaN. On x86 it makes one instruction of this form.
            let (low, high) = if op == Binary::Min { (x, y) } else { (y, x) };
            let less = self.builder.ins().fcmp(FloatCC::LessThan, low, high);
            if ty.lanes == 1 {
                return self.builder.ins().select(less, x, y);
            }
            let less = self.reinterpret(less, vector_type(ty.kind));
            return self.builder.ins().bitselect(less, x, y);
        }
        let ins = self.builder.ins();
        match op {
            Binary::Add if is_float => ins.fadd(x, y),
            Binary::Sub if is_float => ins.fsub(x, y),
            Binary::Mul if is_float => ins.fmul(x, y),
            Binary::Div if is_float => ins.fdiv(x, y),
            Binary::Add => ins.iadd(x, y),
            Binary::Sub => ins.isub(x, y),
            Binary::Mul => ins.imul(x, y),
            Binary::Div => ins.sdiv(x, y),
            Binary::Min => ins.smin(x, y),
            Binary::Max => ins.smax(x, y),
            Binary::And => ins.band(x, y),
            Binary::Or => ins.bor(x, y),
            Binary::Xor => ins.bxor(x, y),
            Binary::Shl => ins.ishl(x, y),
            Binary::Shr => ins.ushr(x, y),
            Binary::ShrSigned => ins.sshr(x, y),
            Binary::DivUnsigned => ins.udiv(x, y),
            Binary::MinUnsigned => ins.umin(x, y),
            Binary::MaxUnsigned => ins.umax(x, y),
            Binary::DotPairs => self.dot_pairs(x, y),
            Binary::DotQuads | Binary::DotBytePairs => unreachable!("{op:?} is for wider vectors"),
            Binary::AddBytes => self.in_fields(Binary::Add, types::I8X16, x, y),
            Binary::SubBytes => self.in_fields(Binary::Sub, types::I8X16, x, y),
            Binary::MinBytes => self.in_fields(Binary::MinUnsigned, types::I8X16, x, y),
            Binary::MaxBytes => self.in_fields(Binary::MaxUnsigned, types::I8X16, x, y),
            Binary::AddShorts => self.in_fields(Binary::Add, types::I16X8, x, y),
            Binary::SubShorts => self.in_fields(Binary::Sub, types::I16X8, x, y),
            Binary::MulShorts => self.in_fields(Binary::Mul, types::I16X8, x, y),
            Binary::MinShorts => self.in_fields(Binary::MinUnsigned, types::I16X8, x, y),
            Binary::MaxShorts => self.in_fields(Binary::MaxUnsigned, types::I16X8, x, y),
        }
    }

    /// An operation on two vectors of `I32`, seen as vectors of narrower integers.
    fn in_fields(&mut self, op: Binary, fields: ir::Type, x: ir::Value, y: ir::Value) -> ir::Value {
        let [x, y] = [x, y].map(|operand| self.reinterpret(operand, fields));
        let result = self.combine(op, Type { kind: Kind::I32, lanes: 4 }, x, y);
        self.reinterpret(result, types::I32X4)
    }

    /// On x86, Cranelift makes one instruction of this form.
    fn dot_pairs(&mut self, x: ir::Value, y: ir::Value) -> ir::Value {
        let words = [x, y].map(|operand| self.reinterpret(operand, types::I16X8));
        let low = words.map(|operand| self.builder.ins().swiden_low(operand));
        let high = words.map(|operand| self.builder.ins().swiden_high(operand));
        let [low, high] = [low, high].map(|[x, y]| self.builder.ins().imul(x, y));
        self.builder.ins().iadd_pairwise(low, high)
    }

    fn divide(&mut self, ty: Type, x: ir::Value, reciprocal: Reciprocal) -> ir::Value {
        let multiplier = self.constant(ty, &[reciprocal.multiplier as u64 & ty.kind.ones()]);
        let high = self.builder.ins().smulhi(x, multiplier);
        let sum = self.builder.ins().iadd(x, high);
        let floor = self.builder.ins().sshr_imm_u(sum, i64::from(reciprocal.shift));
        let sign = self.builder.ins().sshr_imm_u(x, 8 * ty.bytes() as i64 - 1);
        self.builder.ins().isub(floor, sign)
    }

    pub fn compare(&mut self, op: Comparison, kind: Kind, x: ir::Value, y: ir::Value) -> ir::Value {
        let ins = self.builder.ins();
        match (op, kind.is_float()) {
            (Comparison::Eq, true) => ins.fcmp(FloatCC::Equal, x, y),
            (Comparison::Ne, true) => ins.fcmp(FloatCC::NotEqual, x, y),
            (Comparison::Lt, true) => ins.fcmp(FloatCC::LessThan, x, y),
            (Comparison::Le, true) => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
            (Comparison::Eq, false) => ins.icmp(IntCC::Equal, x, y),
            (Comparison::Ne, false) => ins.icmp(IntCC::NotEqual, x, y),
            (Comparison::Lt, false) => ins.icmp(IntCC::SignedLessThan, x, y),
            (Comparison::Le, false) => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            (Comparison::LtUnsigned, _) => ins.icmp(IntCC::UnsignedLessThan, x, y),
            (Comparison::LeUnsigned, _) => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            (Comparison::Unordered, _) => {
                // Cranelift has no `Unordered` for vectors on Arm.
                let x_is_nan = ins.fcmp(FloatCC::NotEqual, x, x);
                let y_is_nan = self.builder.ins().fcmp(FloatCC::NotEqual, y, y);
                self.builder.ins().bor(x_is_nan, y_is_nan)
            }
        }
    }

    fn convert(&mut self, value: Value, ty: Type) -> ir::Value {
        use Kind::*;
        let (from, to) = (self.function.ty(value).kind, vector_type(ty.kind));
        let x = self.get(value);
        match (from, ty.kind) {
            _ if from == ty.kind => x,
            _ if ty.lanes == 1 => self.convert_scalar(x, scalar_type(from), scalar_type(ty.kind)),
            (F32, F64) => self.builder.ins().fvpromote_low(x),
            (F64, F32) => self.builder.ins().fvdemote(x),
            (I32, I64) | (Mask32, Mask64) => self.builder.ins().swiden_low(x),
            (I64, I32) | (Mask64, Mask32) => self.rearrange(x, x, 4, &[0, 2], to),
            (I32, F32) | (I64, F64) => self.builder.ins().fcvt_from_sint(to, x),
            (I32, F64) => {
                let wide = self.builder.ins().swiden_low(x);
                self.builder.ins().fcvt_from_sint(to, wide)
            }
            (F32, I32) if self.is_x86() => self.builder.ins().x86_cvtt2dq(to, x),
            (F32, I32) => self.builder.ins().fcvt_to_sint_sat(to, x),
            _ => self.by_lanes(ty, |this, lane| {
                let x = this.lane(value, lane);
                Some(this.convert_scalar(x, scalar_type(from), scalar_type(ty.kind)))
            }),
        }
    }

    fn convert_scalar(&mut self, x: ir::Value, from: ir::Type, to: ir::Type) -> ir::Value {
        let (ins, widens) = (self.builder.ins(), to.bits() > from.bits());
        match (from.is_float(), to.is_float()) {
            _ if from == to => x,
            (true, true) if widens => ins.fpromote(to, x),
            (true, true) => ins.fdemote(to, x),
            (true, false) => ins.fcvt_to_sint_sat(to, x),
            (false, true) => ins.fcvt_from_sint(to, x),
            (false, false) if widens => ins.sextend(to, x),
            (false, false) => ins.ireduce(to, x),
        }
    }

    fn shuffle(&mut self, x: Value, y: Value, pattern: &[u8]) -> ir::Value {
        let Type { kind, lanes } = self.function.ty(x);
        if let &[lane] = pattern {
            let lane = usize::from(lane);
            return if lane < lanes { self.lane(x, lane) } else { self.lane(y, lane - lanes) };
        }
        let [x, y] = [x, y].map(|operand| {
            let (lanes, operand) = (self.function.ty(operand).lanes, self.get(operand));
            if lanes == 1 { self.builder.ins().splat(vector_type(kind), operand) } else { operand }
        });
        let spare = (16 / kind.size() - lanes) as u8;
        let pattern: Vec<_> = pattern.iter().map(|&i| if usize::from(i) < lanes { i } else { i + spare }).collect();
        self.rearrange(x, y, kind.size(), &pattern, vector_type(kind))
    }
}

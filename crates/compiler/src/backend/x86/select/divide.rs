//! Dividing integers in vector registers, for which x86 has no instruction.

use super::Selector;
use super::shuffle::SECOND;
use crate::backend::reciprocal::Reciprocal;
use crate::backend::x86::machine::Operand::Any;
use crate::backend::x86::machine::{Class, Reg};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Kind, Op, Type, Value};

impl Selector<'_> {
    pub(super) fn divide_lanes(&mut self, x: Value, y: Value, signed: bool) -> Reg {
        let ty = self.function.ty(x);
        match (ty.kind, self.function.op(y)) {
            (Kind::I32, &Op::Constant(divisor)) if signed && let Some(reciprocal) = Reciprocal::new(divisor, 4) => {
                let x = self.reg(x);
                self.multiply_by_reciprocal(ty, x, reciprocal)
            }
            (Kind::I32, &Op::Constant(divisor @ 2..)) if !signed => {
                let x = self.reg(x);
                self.multiply_by_unsigned_reciprocal(ty, x, divisor)
            }
            (Kind::I32, _) if signed && ty.lanes >= 4 => {
                let (x, y) = (self.reg(x), self.reg(y));
                self.divide_as_doubles(ty, x, y)
            }
            _ => {
                let (x, y) = (self.take_apart(x, 0), self.take_apart(y, 1));
                self.assemble(ty, |this, lane| {
                    let (x, y) = (this.lane(x, lane, signed), this.lane(y, lane, signed));
                    this.divide(x, y, signed)
                })
            }
        }
    }

    fn multiply_by_reciprocal(&mut self, ty: Type, x: Reg, Reciprocal { multiplier, shift }: Reciprocal) -> Reg {
        let high = self.high_product(MUL_HALVES, ty, x, multiplier as u32);
        let sum = self.apply(PADD.of(ty), high, x);
        let (floor, sign) = (self.shift_by(SAR_BY.of(ty), sum, shift), self.shift_by(SAR_BY.of(ty), x, 31));
        self.apply(PSUB.of(ty), floor, sign)
    }

    /// The reciprocal has 33 bits. Its top one adds `x` to the product of the others, which is done in halves lest it overflow.
    fn multiply_by_unsigned_reciprocal(&mut self, ty: Type, x: Reg, divisor: u64) -> Reg {
        let shift = (divisor - 1).ilog2();
        let multiplier = (1_u128 << (33 + shift)) / u128::from(divisor) + 1;
        let high = self.high_product(MUL_HALVES_UNSIGNED, ty, x, multiplier as u32);
        let rest = self.apply(PSUB.of(ty), x, high);
        let rest = self.shift_by(SHR_BY.of(ty), rest, 1);
        let half = self.apply(PADD.of(ty), rest, high);
        self.shift_by(SHR_BY.of(ty), half, shift as u8)
    }

    /// The upper 32 bits of the product of each lane and a constant.
    fn high_product(&mut self, multiply: Opcode, ty: Type, x: Reg, factor: u32) -> Reg {
        let factor = self.constant(ty, &[factor.into()]);
        let odd = self.shift_by(SHR_BY.sized(8), x, 32);
        let [even, odd] = [x, odd].map(|lanes| self.apply(multiply, lanes, factor));
        let upper_halves: Vec<_> = (0..ty.lanes).map(|lane| Some(lane % 2 * SECOND + (lane | 1))).collect();
        self.rearrange(even, odd, &upper_halves)
    }

    /// An `f64` has so many digits that rounding never takes the quotient of two `i32` to the next integer.
    fn divide_as_doubles(&mut self, ty: Type, x: Reg, y: Reg) -> Reg {
        let lanes = ty.lanes.min(self.function.width / 64);
        let part = |first: usize| {
            let pattern: Vec<_> = (first..first + lanes).map(Some).collect();
            let [x, y] = [x, y].map(|whole| {
                let part = self.rearrange(whole, whole, &pattern);
                self.vector(I32_TO_F64, 8 * lanes, &[Any(part)])
            });
            let (quotient, result) = (self.apply(DIV.sized(8), x, y), self.variable(Class::Vector, 4 * lanes, None));
            self.define(F64_TO_I32.code(self.evex, 8 * lanes), result, &[Any(quotient)])
        };
        let parts: Vec<Reg> = (0..ty.lanes).step_by(lanes).map(part).collect();
        let &[low, high] = &parts[..] else { return parts[0] };
        self.rearrange(low, high, &(0..lanes).chain(SECOND..SECOND + lanes).map(Some).collect::<Vec<_>>())
    }
}

//! Narrow integers and truth values, *packed* two or four to a lane.
//!
//! Each element has a *field* of one or two bytes, in which it is extended as it would be in a lane of its own. A truth
//! value is 0 or 1. The machine has only unsigned operations, so signed ones flip the sign bit first.

use tracelift_ir::{Binary, Comparison, DType, Primitive, Unary};

use super::term::{Term, build};
use crate::loop_ir::{Binary as Machine, Builder, Value};

/// The bytes of a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field(pub usize);

impl Field {
    /// The narrowest that holds a type, if any does.
    pub fn of(dtype: DType) -> Option<Field> {
        (dtype.size() <= 2 && !dtype.is_float()).then_some(Field(dtype.size()))
    }

    /// Whether [`Field::apply`] knows a primitive, given the value of its last operand if that is a constant.
    pub fn knows(primitive: &Primitive, constant: Option<i128>) -> bool {
        use Binary::*;
        match primitive {
            Primitive::Unary(function) => matches!(function, Unary::Neg | Unary::Not | Unary::Abs),
            Primitive::Binary(Shl | Shr) => constant.is_some_and(|count| (0..16).contains(&count)),
            Primitive::Binary(function) => matches!(function, Add | Sub | Mul | Min | Max | And | Or | Xor),
            Primitive::Compare(_) | Primitive::Select | Primitive::Convert { .. } | Primitive::Bitcast(_) => true,
            _ => false,
        }
    }

    /// A primitive of operands of type `dtype`, with a result of type `to`.
    pub fn apply(self, b: &mut Builder, primitive: &Primitive, [dtype, to]: [DType; 2], operands: &[Value]) -> Value {
        match (primitive, operands) {
            (&Primitive::Unary(function), &[x]) => build(b, [x], |[x]| self.unary(function, dtype, x)),
            (&Primitive::Binary(function), &[x, y]) => build(b, [x, y], |[x, y]| self.binary(function, dtype, x, y)),
            (&Primitive::Compare(op), &[x, y]) => build(b, [x, y], |[x, y]| self.compare(op, dtype, x, y)),
            (Primitive::Select, &[condition, x, y]) => {
                build(b, [condition, x, y], |[condition, x, y]| y ^ ((x ^ y) & self.negate(condition)))
            }
            (_, &[x]) if dtype == DType::Bool => x,
            (_, &[x]) => self.convert(b, x, to),
            _ => unreachable!("{primitive:?} is not done on packed elements"),
        }
    }

    /// Casts the integers that fill the fields.
    pub fn convert(self, b: &mut Builder, x: Value, to: DType) -> Value {
        build(b, [x], |[x]| if to == DType::Bool { self.is_nonzero(x) } else { self.wrap(x, to) })
    }

    /// An integer in a lane of its own, in all the fields of that lane.
    pub fn repeat(self, b: &mut Builder, x: Value) -> Value {
        build(b, [x], |[x]| (x & self.ones()) * self.each(1))
    }

    /// A lane with these bits in each field.
    fn each(self, bits: i64) -> i64 {
        (bits & self.ones()) * if self.0 == 1 { 0x0101_0101 } else { 0x0001_0001 }
    }

    fn ones(self) -> i64 {
        (1 << (8 * self.0)) - 1
    }

    fn sign_bit(self) -> i64 {
        1 << (8 * self.0 - 1)
    }

    fn pick(self, [of_bytes, of_shorts]: [Machine; 2]) -> Machine {
        if self.0 == 1 { of_bytes } else { of_shorts }
    }

    fn subtract<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        x.binary(self.pick([Machine::SubBytes, Machine::SubShorts]), y)
    }

    fn least<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        x.binary(self.pick([Machine::MinBytes, Machine::MinShorts]), y)
    }

    fn negate(self, x: Term) -> Term {
        self.subtract(x.like(0), x)
    }

    fn is_nonzero(self, x: Term) -> Term {
        self.least(x, x.like(self.each(1)))
    }

    /// A field whose order as an unsigned integer is that of its element. Doing this twice undoes it.
    fn ordered(self, x: Term, dtype: DType) -> Term {
        if dtype.is_signed() { x ^ self.each(self.sign_bit()) } else { x }
    }

    /// Extends a byte in a wider field again, after an operation that may have overflowed it.
    fn wrap(self, x: Term, dtype: DType) -> Term {
        match dtype {
            _ if dtype.size() == self.0 => x,
            DType::I8 => self.subtract((x & self.each(0xff)) ^ self.each(0x80), x.like(self.each(0x80))),
            _ => x & self.each(0xff),
        }
    }

    fn unary(self, function: Unary, dtype: DType, x: Term) -> Term {
        match function {
            Unary::Not if dtype == DType::Bool => x ^ self.each(1),
            Unary::Not => self.wrap(!x, dtype),
            Unary::Neg => self.wrap(self.negate(x), dtype),
            Unary::Abs if dtype.is_signed() => self.wrap(self.least(x, self.negate(x)), dtype),
            Unary::Abs => x,
            _ => unreachable!("{function:?} is not done on packed elements"),
        }
    }

    fn binary<'a>(self, function: Binary, dtype: DType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        let extreme = |ops| self.ordered(self.ordered(x, dtype).binary(self.pick(ops), self.ordered(y, dtype)), dtype);
        let count = || y.as_constant().expect("the count of a packed shift is a constant") as i64 & 0xff;
        match function {
            Binary::And => x & y,
            Binary::Or => x | y,
            Binary::Xor => x ^ y,
            Binary::Min => extreme([Machine::MinBytes, Machine::MinShorts]),
            Binary::Max => extreme([Machine::MaxBytes, Machine::MaxShorts]),
            Binary::Add => self.wrap(x.binary(self.pick([Machine::AddBytes, Machine::AddShorts]), y), dtype),
            Binary::Sub => self.wrap(self.subtract(x, y), dtype),
            Binary::Mul if self.0 == 2 => self.wrap(x.binary(Machine::MulShorts, y), dtype),
            // No instruction multiplies bytes, so the even and the odd ones are multiplied apart.
            Binary::Mul => {
                let odd = (x >> 8).binary(Machine::MulShorts, y & 0xff00_ff00);
                x.binary(Machine::MulShorts, y) & 0x00ff_00ff | odd
            }
            Binary::Shl => self.wrap((x << count()) & self.each(self.ones() << count()), dtype),
            Binary::Shr if dtype.is_signed() => {
                let count = count().min(8 * self.0 as i64 - 1);
                let shifted = (self.ordered(x, dtype) >> count) & self.each(self.ones() >> count);
                self.subtract(shifted, x.like(self.each(self.sign_bit() >> count)))
            }
            Binary::Shr => (x >> count()) & self.each(self.ones() >> count()),
            _ => unreachable!("{function:?} is not done on packed elements"),
        }
    }

    fn compare<'a>(self, comparison: Comparison, dtype: DType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        match comparison {
            Comparison::Ne => self.is_nonzero(x ^ y),
            Comparison::Lt => {
                let [x, y] = [x, y].map(|operand| self.ordered(operand, dtype));
                self.is_nonzero(self.least(x, y) ^ y)
            }
            Comparison::Gt => self.compare(Comparison::Lt, dtype, y, x),
            Comparison::Eq => self.compare(Comparison::Ne, dtype, x, y) ^ self.each(1),
            Comparison::Ge => self.compare(Comparison::Lt, dtype, x, y) ^ self.each(1),
            Comparison::Le => self.compare(Comparison::Ge, dtype, y, x),
        }
    }
}

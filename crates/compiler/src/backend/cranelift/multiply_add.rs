//! C's `fmaf` and `fma`, for code that has neither the instruction nor a library. They round once, to nearest.
//!
//! Both rest on *rounding to odd*: where bits are dropped, the lowest that is kept is set if any of them was. A later rounding
//! to at least two bits fewer then goes the same way as that of the exact number would.

use std::cell::RefCell;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64, I128};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use cranelift_frontend::FunctionBuilder;

use super::Cranelift;
use crate::backend::Object;
use crate::error::Error;

const INFINITY: i64 = f64::INFINITY.to_bits() as i64;

impl Cranelift {
    /// `fma` if `is_double`, and otherwise `fmaf`.
    pub fn multiply_add(&self, is_double: bool) -> Result<Object, Error> {
        self.c_function(&[if is_double { F64 } else { F32 }; 3], &[], |builder, arguments| {
            let builder = RefCell::new(builder);
            let writer: Writer = &|instruction| instruction(&mut builder.borrow_mut());
            let [x, y, z] = [0, 1, 2].map(|position| Term(writer, arguments[position]));
            if is_double { double(x, y, z) } else { single(x, y, z) }.1
        })
    }
}

/// The product is exact in `f64`, and Knuth's sum tells on which side of the rounded sum the true one lies.
fn single<'a>(x: Term<'a>, y: Term<'a>, z: Term<'a>) -> Term<'a> {
    let [x, y, z] = [x, y, z].map(|x| x.fpromote(F64));
    let product = x.fmul(y);
    let sum = product.fadd(z);
    let part = sum.fsub(product);
    let error = product.fsub(sum.fsub(part)).fadd(z.fsub(part));
    let zero = x.integer(0).bitcast(F64);
    let is_inexact = error.write(|b| b.ins().fcmp(FloatCC::OrderedNotEqual, error.1, zero.1));
    // All ones if the true sum is nearer to 0.
    let inwards = sum.bitcast(I64).bxor(error.bitcast(I64)).sshr(63);
    is_inexact.select(sum.bitcast(I64).iadd(inwards).bor(1).bitcast(F64), sum).fdemote(F32)
}

/// The sum is made in integers of 128 bits. Each term has low zeros, so it loses bits only where little cancels.
fn double<'a>(x: Term<'a>, y: Term<'a>, z: Term<'a>) -> Term<'a> {
    let [(x_digits, x_exponent), (y_digits, y_exponent), (z_digits, z_exponent)] = [x, y, z].map(unpack);
    let (product, addend) = (x_digits.imul(y_digits).ishl(20), z_digits.ishl(72));
    let (product_exponent, addend_exponent) = (x_exponent.iadd(y_exponent).isub(20), z_exponent.isub(72));
    let exponent = product_exponent.smax(addend_exponent);
    let term = |digits, own, sign: Term<'a>| {
        let aligned = shift_to_odd(digits, exponent.isub(own));
        sign.is(IntCC::SignedLessThan, 0).select(aligned.ineg(), aligned)
    };
    let product = term(product, product_exponent, x.bitcast(I64).bxor(y.bitcast(I64)));
    let sum = product.iadd(term(addend, addend_exponent, z.bitcast(I64)));

    // The leading bit goes to place 126, and then to place 62 or, for a subnormal, below. The 10 lowest are rounded off.
    let zeros = sum.iabs().clz().ireduce(I64);
    let biased = exponent.isub(zeros).iadd(127 + 1023);
    let word = shift_to_odd(sum.iabs().ishl(zeros.isub(1)), biased.ineg().iadd(65).smax(64)).ireduce(I64);
    let digits = word.iadd(0x1ff).iadd(word.ushr(10).band(1)).ushr(10);
    let size = biased.smax(1).smin(2047).isub(1).ishl(52).iadd(digits).umin(INFINITY);
    let bits = zeros.is(IntCC::Equal, 128).select(x.integer(0), size.bor(sum.ushr(64).ireduce(I64).band(i64::MIN)));

    // With a zero, an infinity or a NaN among the operands, at most one of the plain operations rounds.
    let is_ordinary = |x: Term<'a>| magnitude(x).isub(1).is(IntCC::UnsignedLessThan, INFINITY - 1);
    let by_addend = is_ordinary(z).select(bits.bitcast(F64), magnitude(z).is(IntCC::Equal, 0).select(x.fmul(y), z));
    is_ordinary(x).band(is_ordinary(y)).select(by_addend, x.fmul(y).fadd(z))
}

fn magnitude(x: Term<'_>) -> Term<'_> {
    x.bitcast(I64).band(i64::MAX)
}

/// An integer of exactly 53 bits and an exponent, such that `|x|` is the integer times two to that power.
fn unpack(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let biased = magnitude(x).ushr(52).smax(1);
    let digits = magnitude(x).isub(biased.isub(1).ishl(52));
    let shift = digits.clz().isub(11);
    (digits.ishl(shift).uextend(I128), biased.isub(shift).isub(1075))
}

/// A positive integer of 128 bits, shifted right and rounded to odd.
fn shift_to_odd<'a>(x: Term<'a>, count: Term<'a>) -> Term<'a> {
    let count = count.smin(127);
    let kept = x.ushr(count);
    kept.bor(kept.ishl(count).is(IntCC::NotEqual, x).uextend(I128))
}

/// A value whose methods add Cranelift's instructions of the same names.
#[derive(Clone, Copy)]
struct Term<'a>(Writer<'a>, ir::Value);

/// Lends the builder to what adds an instruction.
type Writer<'a> = &'a dyn Fn(&dyn Fn(&mut FunctionBuilder) -> ir::Value) -> ir::Value;

/// A term, or an integer of 64 bits.
trait Operand {
    fn beside(self, other: Term) -> ir::Value;
}

impl Operand for Term<'_> {
    fn beside(self, _: Term) -> ir::Value {
        self.1
    }
}

impl Operand for i64 {
    fn beside(self, other: Term) -> ir::Value {
        other.integer(self).1
    }
}

macro_rules! instructions {
    (unary: $($unary:ident)*; binary: $($binary:ident)*; casts: $($cast:ident)*) => {
        $(fn $unary(self) -> Self {
            self.write(|b| b.ins().$unary(self.1))
        })*
        $(fn $binary(self, other: impl Operand) -> Self {
            let other = other.beside(self);
            self.write(|b| b.ins().$binary(self.1, other))
        })*
        $(fn $cast(self, ty: ir::Type) -> Self {
            self.write(|b| b.ins().$cast(ty, self.1))
        })*
    };
}

impl Term<'_> {
    instructions! {
        unary: clz iabs ineg;
        binary: fadd fsub fmul iadd isub imul band bor bxor ishl ushr sshr smin smax umin;
        casts: fpromote fdemote ireduce uextend
    }

    fn write(self, instruction: impl Fn(&mut FunctionBuilder) -> ir::Value) -> Self {
        Term(self.0, self.0(&instruction))
    }

    fn integer(self, value: i64) -> Self {
        self.write(|b| b.ins().iconst(I64, value))
    }

    fn bitcast(self, ty: ir::Type) -> Self {
        self.write(|b| b.ins().bitcast(ty, MemFlagsData::new(), self.1))
    }

    fn is(self, relation: IntCC, other: impl Operand) -> Self {
        let other = other.beside(self);
        self.write(|b| b.ins().icmp(relation, self.1, other))
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        self.write(|b| b.ins().select(self.1, then.1, otherwise.1))
    }
}

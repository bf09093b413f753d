//! Functions of integers.

use tracelift_ir::{Binary, DType, Unary};

use super::term::Term;
use crate::loop_ir::{self, Kind};

/// Whether an unsigned type fills its lane, so that signed operations would misread it.
pub(super) fn uses_sign_bit(dtype: DType) -> bool {
    matches!(dtype, DType::U32 | DType::U64)
}

pub(super) fn width(dtype: DType) -> i64 {
    8 * dtype.size() as i64
}

/// Sign- or zero-extends an 8- or 16-bit integer again, after an operation that may have overflowed it: the `u8` sum
/// 200 + 100 is 300 in its 32-bit lane, and becomes 44.
pub(super) fn wrap(x: Term, dtype: DType) -> Term {
    let spare = 32 - width(dtype);
    if spare > 0 && dtype.is_signed() { (x << spare).shr_signed(spare) } else { zero_extend(x, dtype) }
}

fn zero_extend(x: Term, dtype: DType) -> Term {
    x & (u64::MAX >> (64 - width(dtype))) as i64
}

pub(super) fn unary(function: Unary, dtype: DType, x: Term) -> Term {
    match function {
        Unary::Neg => wrap(-x, dtype),
        Unary::Not => wrap(!x, dtype),
        Unary::Abs if dtype.is_signed() => wrap(x.max(-x), dtype),
        Unary::Abs => x,
        Unary::Sign if dtype.is_signed() => x.min(1).max(-1),
        Unary::Sign => x.binary(loop_ir::Binary::MinUnsigned, 1),
        Unary::PopCount => count_ones(zero_extend(x, dtype), dtype),
        Unary::LeadingZeros => {
            let smeared = (0..width(dtype).ilog2()).fold(zero_extend(x, dtype), |x, step| x | (x >> (1 << step)));
            x.like(width(dtype)) - count_ones(smeared, dtype)
        }
        _ => unreachable!("{function:?} of {dtype}"),
    }
}

pub(super) fn binary<'a>(function: Binary, dtype: DType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let shift = |op| {
        let shifted = x.binary(op, y & (width(dtype) - 1));
        y.lt_unsigned(width(dtype)).select(shifted, x.like(0))
    };
    match function {
        Binary::Add => wrap(x + y, dtype),
        Binary::Sub => wrap(x - y, dtype),
        Binary::Mul => wrap(x * y, dtype),
        Binary::Div => wrap(quotient(x, y, dtype), dtype),
        Binary::Rem => x - quotient(x, y, dtype) * y,
        Binary::Max if uses_sign_bit(dtype) => x.binary(loop_ir::Binary::MaxUnsigned, y),
        Binary::Min if uses_sign_bit(dtype) => x.binary(loop_ir::Binary::MinUnsigned, y),
        Binary::Max => x.max(y),
        Binary::Min => x.min(y),
        Binary::Shl => wrap(shift(loop_ir::Binary::Shl), dtype),
        Binary::Shr if dtype.is_signed() => x.shr_signed(y.binary(loop_ir::Binary::MinUnsigned, width(dtype) - 1)),
        Binary::Shr => shift(loop_ir::Binary::Shr),
        _ => unreachable!("{function:?} of {dtype}"),
    }
}

/// The truncated quotient, which is all ones for a divisor of 0. The CPU can trap on a divisor of 0 or -1, so it
/// divides by 1 instead, and the result is chosen afterwards.
fn quotient<'a>(x: Term<'a>, y: Term<'a>, dtype: DType) -> Term<'a> {
    let is_zero = y.eq(0);
    let quotient = match y.as_constant() {
        Some(divisor) if divisor.is_power_of_two() && dtype.is_unsigned() => x >> i64::from(divisor.ilog2()),
        // In both of these, the error is less than the distance from the quotient to the next integer.
        Some(divisor @ 3..=0xff) if dtype == DType::U8 => (x * (0x1_0000 / divisor as i64 + 1)) >> 16,
        _ if dtype.size() <= 2 => (x.convert(Kind::F32) / is_zero.select(1, y).convert(Kind::F32)).convert(Kind::I32),
        _ if dtype.is_unsigned() => x.binary(loop_ir::Binary::DivUnsigned, is_zero.select(1, y)),
        Some(divisor) if divisor.is_power_of_two() && i64::from(divisor.ilog2()) < width(dtype) - 1 => {
            x.lt(0).select(x + (divisor as i64 - 1), x).shr_signed(i64::from(divisor.ilog2()))
        }
        _ => y.eq(-1).select(-x, x / (is_zero | y.eq(-1)).select(1, y)),
    };
    is_zero.select(-1, quotient)
}

/// The number of set bits. They are counted in each pair of bits, and neighbouring counts are then added, in fields
/// that double in width.
fn count_ones(x: Term, dtype: DType) -> Term {
    let pairs = x - ((x >> 1) & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + ((pairs >> 2) & 0x3333_3333_3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f;
    (3..width(dtype).ilog2()).fold(bytes, |sums, step| sums + (sums >> (1 << step))) & 0x7f
}

/// Threefry-2x32 with 20 rounds, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
pub(super) fn threefry([key0, key1, count0, count1]: [Term; 4]) -> [Term; 2] {
    const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key0, key1, key0 ^ key1 ^ 0x1bd1_1bda];
    let [mut x, mut y] = [count0 + key0, count1 + key1];
    for injection in 1..=5 {
        for rotation in ROTATIONS[(injection - 1) % 2] {
            x = x + y;
            y = x ^ ((y << rotation) | (y >> (32 - rotation)));
        }
        x = x + keys[injection % 3];
        y = y + (keys[(injection + 1) % 3] + injection as i64);
    }
    [x, y]
}

//! What each operation makes of the bits of one lane. The caller drops the bits beyond the result's kind.
//!
//! An `f32` is computed as an `f64` and rounded again. That changes no sum, product, quotient or root, since an `f64`
//! has more than twice the digits.

use half::f16;

use crate::loop_ir::{Binary, Comparison, Kind, Unary};

pub(super) fn float(kind: Kind, bits: u64) -> f64 {
    if kind == Kind::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn float_bits(kind: Kind, value: f64) -> u64 {
    if kind == Kind::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn signed(kind: Kind, bits: u64) -> i64 {
    if kind == Kind::I32 { (bits as i32).into() } else { bits as i64 }
}

/// The reciprocal of a power of two, if both are normal.
pub(super) fn exact_reciprocal(kind: Kind, bits: u64) -> Option<u64> {
    let value = float(kind, bits);
    let least = if kind == Kind::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let exact = value.to_bits() << 12 == 0 && (least..=1.0 / least).contains(&value.abs());
    exact.then(|| float_bits(kind, 1.0 / value))
}

pub fn unary(op: Unary, kind: Kind, x: u64) -> u64 {
    let sign = 1 << (8 * kind.size() - 1);
    let function = match op {
        Unary::Not => return !x,
        Unary::FromHalf => return f16::from_bits(x as u16).to_f32().to_bits().into(),
        Unary::ToHalf => return f16::from_f32(f32::from_bits(x as u32)).to_bits().into(),
        Unary::Neg => return x ^ sign,
        Unary::Abs => return x & !sign,
        Unary::Sqrt => f64::sqrt,
        Unary::Floor => f64::floor,
        Unary::Ceil => f64::ceil,
        Unary::Trunc => f64::trunc,
        Unary::Round => f64::round_ties_even,
    };
    float_bits(kind, function(float(kind, x)))
}

/// A division by zero gives 0 rather than a panic: it may stand in a branch that never runs.
pub fn binary(op: Binary, kind: Kind, x: u64, y: u64) -> u64 {
    let arithmetic = |function: fn(f64, f64) -> f64| float_bits(kind, function(float(kind, x), float(kind, y)));
    let first_if = |op, left, right| if compare(op, kind, left, right) != 0 { x } else { y };
    let in_fields = |bits: usize, function: fn(u64, u64) -> u64| {
        let field = |word: u64| word & ((1 << bits) - 1);
        (0..32).step_by(bits).map(|at| field(function(field(x >> at), field(y >> at))) << at).sum()
    };
    match op {
        Binary::Add if kind.is_float() => arithmetic(|x, y| x + y),
        Binary::Sub if kind.is_float() => arithmetic(|x, y| x - y),
        Binary::Mul if kind.is_float() => arithmetic(|x, y| x * y),
        Binary::Div if kind.is_float() => arithmetic(|x, y| x / y),
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div => signed(kind, x).checked_div(signed(kind, y)).unwrap_or(0) as u64,
        Binary::DivUnsigned => x.checked_div(y).unwrap_or(0),
        Binary::Min => first_if(Comparison::Lt, x, y),
        Binary::Max => first_if(Comparison::Lt, y, x),
        Binary::MinUnsigned => x.min(y),
        Binary::MaxUnsigned => x.max(y),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x.wrapping_shl(y as u32),
        Binary::Shr => x.wrapping_shr(y as u32),
        Binary::ShrSigned => signed(kind, x).wrapping_shr(y as u32) as u64,
        Binary::DotPairs => {
            [0, 16].map(|at| i64::from((x >> at) as i16) * i64::from((y >> at) as i16)).iter().sum::<i64>() as u64
        }
        Binary::DotBytePairs => {
            let product = |at: u32| i16::from((x >> at) as u8) * i16::from((y >> at) as i8);
            [0, 16].map(|at| u64::from(product(at).saturating_add(product(at + 8)) as u16) << at).iter().sum()
        }
        Binary::AddBytes => in_fields(8, u64::wrapping_add),
        Binary::SubBytes => in_fields(8, u64::wrapping_sub),
        Binary::MinBytes => in_fields(8, u64::min),
        Binary::MaxBytes => in_fields(8, u64::max),
        Binary::AddShorts => in_fields(16, u64::wrapping_add),
        Binary::SubShorts => in_fields(16, u64::wrapping_sub),
        Binary::MulShorts => in_fields(16, u64::wrapping_mul),
        Binary::MinShorts => in_fields(16, u64::min),
        Binary::MaxShorts => in_fields(16, u64::max),
        Binary::DotQuads => {
            [0, 8, 16, 24].map(|at| i64::from((x >> at) as u8) * i64::from((y >> at) as i8)).iter().sum::<i64>() as u64
        }
    }
}

/// Not by `f64::mul_add`, which calls the C library: MinGW's does not round correctly.
pub fn mul_add(kind: Kind, x: u64, y: u64, z: u64) -> u64 {
    if kind == Kind::F32 {
        let [x, y, z] = [x, y, z].map(|bits| f32::from_bits(bits as u32));
        libm::fmaf(x, y, z).to_bits().into()
    } else {
        libm::fma(f64::from_bits(x), f64::from_bits(y), f64::from_bits(z)).to_bits()
    }
}

pub fn compare(op: Comparison, kind: Kind, x: u64, y: u64) -> u64 {
    use std::cmp::Ordering::{Equal, Less};
    let order = if kind.is_float() {
        float(kind, x).partial_cmp(&float(kind, y))
    } else {
        Some(signed(kind, x).cmp(&signed(kind, y)))
    };
    u64::from(match op {
        Comparison::Eq => order == Some(Equal),
        Comparison::Ne => order != Some(Equal),
        Comparison::Lt => order == Some(Less),
        Comparison::Le => matches!(order, Some(Less | Equal)),
        Comparison::LtUnsigned => x < y,
        Comparison::LeUnsigned => x <= y,
        Comparison::Unordered => order.is_none(),
    })
}

pub fn convert(from: Kind, to: Kind, x: u64) -> u64 {
    match (from.is_float(), to) {
        (true, Kind::F32 | Kind::F64) => float_bits(to, float(from, x)),
        (true, _) => float(from, x) as i64 as u64,
        (false, Kind::F32) => (signed(from, x) as f32).to_bits().into(),
        (false, Kind::F64) => (signed(from, x) as f64).to_bits(),
        (false, _) => signed(from, x) as u64,
    }
}

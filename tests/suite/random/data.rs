//! Random shapes, types and elements, and the way between arrays and the interpreter's literals.

use tracelift::prelude::*;
use tracelift_ir::{Literal, Scalar, Type};

use super::dice::Dice;

/// Lengths on both sides of the vector widths, of tiles, and of the blocks of a sum.
const EDGES: &[usize] = &[
    6, 7, 8, 9, 12, 15, 16, 17, 23, 24, 31, 32, 33, 47, 63, 64, 65, 97, 127, 128, 129, 255, 257, 385, 1023, 1025, 4095,
    4096, 4097, 8193, 12_289, 32_769, 65_537,
];

/// A length of at most `limit`, which is positive.
pub fn length(dice: &Dice, limit: usize) -> usize {
    let edges = &EDGES[..EDGES.partition_point(|&edge| edge <= limit)];
    match dice.below(40) {
        0 => 0,
        1..20 if !edges.is_empty() => dice.choose(edges),
        _ => dice.between(1, limit.min(5)),
    }
}

/// A shape of at most `limit` elements.
pub fn shape(dice: &Dice, limit: usize) -> Vec<usize> {
    let (rank, mut room) = (dice.choose(&[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4]), limit);
    let mut shape = vec![0; rank];
    for axis in dice.permutation(rank) {
        shape[axis] = length(dice, room);
        room /= shape[axis].max(1);
    }
    shape
}

/// A shape of between half of `limit` elements and all of them.
pub fn full_shape(dice: &Dice, limit: usize) -> Vec<usize> {
    let mut shape: Vec<usize> = shape(dice, limit / 8).into_iter().take(2).map(|size| size.max(1)).collect();
    if dice.one_in(3) {
        shape = vec![dice.between(limit.isqrt() / 2, limit.isqrt() * 2)];
    }
    let room = limit / shape.iter().product::<usize>();
    shape.insert(dice.below(shape.len() + 1), dice.between(room / 2 + 1, room));
    shape
}

pub fn dtype(dice: &Dice) -> DType {
    dice.choose(if dice.one_in(3) { DType::ALL } else { &[F32, F32, F32, F64, F64, I32, I64] })
}

/// Numbers of about 1. In some `wild` arrays a few are the extreme or special values of their type.
pub fn elements(dice: &Dice, shape: &[usize], dtype: DType, wild: bool) -> Array {
    const SPECIAL: [f64; 10] = [0.0, -0.0, 1.0, -2.5, 1e-40, -1e-310, 3e30, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let (ty, wild) = (Type::new(dtype, shape), wild && dice.one_in(5));
    let is_special = || wild && dice.one_in(8);
    let float = || if is_special() { dice.choose(&SPECIAL) } else { dice.uniform(-2.0, 2.0) };
    let element = || match dtype {
        Bool => Scalar::Bool(dice.one_in(2)),
        _ if dtype.is_inexact() => Scalar::Complex(float(), float()),
        // A cast from a float saturates.
        _ if is_special() => dice.choose(&[Scalar::Int(dice.bits().into()), Scalar::Float(-1e30), Scalar::Float(1e30)]),
        _ => Scalar::Int(dice.below(19) as i128 - if dtype.is_signed() { 9 } else { 0 }),
    };
    to_array(&Literal::from_scalars(ty, std::iter::repeat_with(element)))
}

/// Calls a generic function with the Rust type of an element type.
macro_rules! with_element {
    ($dtype:expr, $function:ident($argument:expr)) => {
        with_element!($dtype, $function($argument):
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 f16, BF16 bf16, F32 f32, F64 f64, C64 Complex<f32>, C128 Complex<f64>)
    };
    ($dtype:expr, $function:ident($argument:expr): $($name:ident $T:ty),*) => {
        match $dtype {
            $($name => $function::<$T>($argument),)*
            #[allow(unreachable_patterns, reason = "the enum may grow")]
            other => unreachable!("{other} has no Rust type here"),
        }
    };
}

pub fn to_array(literal: &Literal) -> Array {
    fn convert<T: Element>(literal: &Literal) -> Array {
        Array::from_slice::<T>(bytemuck::checked::cast_slice(literal.bytes()), &literal.ty().shape)
    }
    with_element!(literal.ty().dtype, convert(literal))
}

pub fn to_literal(x: &Array) -> Literal {
    fn convert<T: Element>(x: &Array) -> Literal {
        Literal::from_bytes(Type::new(x.dtype(), x.shape()), bytemuck::cast_slice(x.as_slice::<T>()))
    }
    with_element!(x.dtype(), convert(x))
}

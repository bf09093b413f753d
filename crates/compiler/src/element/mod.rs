//! What each elementwise primitive means in the loop IR, for every real element type and any number of lanes.
//!
//! | element type | in a register |
//! |---|---|
//! | `bool` | a mask of either width |
//! | `i8`, `i16`, `u8`, `u16` | `I32`, sign- or zero-extended |
//! | `i32`, `u32`; `i64`, `u64` | `I32`; `I64` |
//! | `f16`, `bf16` | `F32`, rounded to the element type after each operation |
//! | `f32`; `f64` | `F32`; `F64` |
//!
//! A lane's result never depends on its neighbours, on the number of lanes, or on which operands are constants.

mod cast;
mod cost;
mod float;
mod format;
mod functions;
mod half;
mod integer;
mod packed;
mod term;
mod word_dot;

pub use cost::{cost, widest_kind_size};
pub use packed::Field;
use term::{Term, build};
use tracelift_ir::{Binary, Comparison, DType, Primitive, Scalar, Unary};
pub use word_dot::{Fields, word_dot};

use super::loop_ir::{Access, Array, Builder, Kind, Storage, Type, Value};

/// How a register holds an element.
pub fn kind(dtype: DType) -> Kind {
    use DType::*;
    match dtype {
        Bool => Kind::Mask32,
        I8 | I16 | I32 | U8 | U16 | U32 => Kind::I32,
        I64 | U64 => Kind::I64,
        F16 | BF16 | F32 => Kind::F32,
        F64 => Kind::F64,
        _ => unreachable!("{dtype} is rewritten to a real type before the loop IR"),
    }
}

/// One lane that holds a value, cast to `dtype`.
pub fn constant(b: &mut Builder, dtype: DType, value: Scalar) -> Value {
    let bits = match value.cast(dtype) {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(integer) => integer as u64,
        Scalar::Float(float) | Scalar::Complex(float, _) if dtype == DType::F64 => float.to_bits(),
        Scalar::Float(float) | Scalar::Complex(float, _) => (float as f32).to_bits().into(),
    };
    b.constant(kind(dtype), bits)
}

/// An elementwise primitive, or a `Bitcast` between types of one size, of operands of type `dtype`.
pub fn apply(b: &mut Builder, primitive: &Primitive, dtype: DType, operands: &[Value]) -> Value {
    match (primitive, operands) {
        (&Primitive::Unary(function), &[x]) => build(b, [x], |[x]| unary(function, dtype, x)),
        (&Primitive::Binary(function), &[x, y]) => binary(b, function, dtype, x, y),
        (&Primitive::Compare(comparison), &[x, y]) => build(b, [x, y], |[x, y]| compare(comparison, dtype, x, y)),
        (Primitive::Select, &[condition, x, y]) => b.select(condition, x, y),
        (&Primitive::Convert { dtype: to, .. }, &[x]) => convert(b, x, dtype, to),
        (&Primitive::Bitcast(to), &[x]) => build(b, [x], |[x]| cast::reinterpret(x, dtype, to)),
        (&Primitive::Threefry { word }, &[key0, key1, count0, count1]) => {
            build(b, [key0, key1, count0, count1], |operands| integer::threefry(operands)[word])
        }
        _ => unreachable!("{primitive:?} of {} operands is not elementwise", operands.len()),
    }
}

/// A function of two elements. In a fold, pass the running result as `x`: `Max` puts the fewest instructions between
/// `x` and its result, and each step has to wait for those.
pub fn binary(b: &mut Builder, function: Binary, dtype: DType, x: Value, y: Value) -> Value {
    build(b, [x, y], |[x, y]| match function {
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Min if dtype == DType::Bool => x & y,
        Binary::Max if dtype == DType::Bool => x | y,
        _ if dtype.is_float() => float::binary(function, dtype, x, y),
        _ => integer::binary(function, dtype, x, y),
    })
}

/// Adds a term to an `f64` sum, and what that rounds away to the sum's error. This is Knuth's two-sum.
pub fn add_exactly(b: &mut Builder, [sum, error]: [Value; 2], term: Value) -> [Value; 2] {
    let next = binary(b, Binary::Add, DType::F64, sum, term);
    let error = build(b, [sum, error, term, next], |[sum, error, term, next]| {
        let taken = next - sum;
        error + ((sum - (next - taken)) + (term - taken))
    });
    [next, error]
}

/// The sum of [`add_exactly`] plus its error. The error is left out if it is NaN, as it is once the sum is infinite, or
/// if it is zero, since adding that could turn -0 into +0.
pub fn corrected(b: &mut Builder, pair: [Value; 2]) -> Value {
    build(b, pair, |[sum, error]| error.abs().gt(0.0).select(sum + error, sum))
}

/// The cast of [`Primitive::Convert`].
pub fn convert(b: &mut Builder, x: Value, from: DType, to: DType) -> Value {
    build(b, [x], |[x]| cast::convert(x, from, to))
}

/// Reads elements of type `dtype`, which overrides `access.storage`.
/// A load that names its array may be shared and moved.
pub fn load(b: &mut Builder, dtype: DType, access: Access, lanes: usize, array: Option<Array>) -> Value {
    let access = Access { storage: storage(dtype), ..access };
    let ty = Type { kind: if dtype.size() < 4 { Kind::I32 } else { kind(dtype) }, lanes };
    let stored = if let Some(array) = array { b.load_from(array, access, ty) } else { b.load(access, ty) };
    match dtype {
        DType::Bool => convert(b, stored, DType::U8, dtype),
        DType::F16 | DType::BF16 => build(b, [stored], |[bits]| half::decode(bits, dtype)),
        _ => stored,
    }
}

/// Writes elements of type `dtype`, which overrides `access.storage`.
pub fn store(b: &mut Builder, dtype: DType, access: Access, value: Value) {
    let stored = match dtype {
        DType::Bool => convert(b, value, dtype, DType::U8),
        DType::F16 | DType::BF16 => build(b, [value], |[x]| half::encode(x, dtype)),
        _ => value,
    };
    b.store_in_pieces(Access { storage: storage(dtype), ..access }, stored);
}

fn storage(dtype: DType) -> Storage {
    match dtype {
        DType::I8 => Storage::I8,
        DType::Bool | DType::U8 => Storage::U8,
        DType::I16 => Storage::I16,
        DType::U16 | DType::F16 | DType::BF16 => Storage::U16,
        _ => Storage::Full,
    }
}

fn unary(function: Unary, dtype: DType, x: Term) -> Term {
    match dtype {
        DType::Bool => !x,
        _ if dtype.is_float() => float::unary(function, dtype, x),
        _ => integer::unary(function, dtype, x),
    }
}

fn compare<'a>(comparison: Comparison, dtype: DType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let (is_bool, is_unsigned) = (dtype == DType::Bool, integer::uses_sign_bit(dtype));
    match comparison {
        Comparison::Gt => compare(Comparison::Lt, dtype, y, x),
        Comparison::Ge => compare(Comparison::Le, dtype, y, x),
        Comparison::Eq if is_bool => !(x ^ y),
        Comparison::Ne if is_bool => x ^ y,
        Comparison::Lt if is_bool => !x & y,
        Comparison::Le if is_bool => !x | y,
        Comparison::Lt if is_unsigned => x.lt_unsigned(y),
        Comparison::Le if is_unsigned => x.le_unsigned(y),
        Comparison::Eq => x.eq(y),
        Comparison::Ne => x.ne(y),
        Comparison::Lt => x.lt(y),
        Comparison::Le => x.le(y),
    }
}

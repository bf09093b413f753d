//! Primitives that StableHLO lacks, or lacks for some types, in terms of those that it has.

use std::f64::consts::{LN_2, LN_10};

use tracelift_ir::{
    Axes, Binary, CallKind, Comparison, DType, Draft, Monoid, Primitive, Program, Span, Type, Unary, Value,
};

use crate::formulas::arrays::{parts, untranspose, wide_index};
use crate::formulas::linalg;
use crate::formulas::order::{argsort_at, goes_before, sort_keys};
use crate::formulas::step::Step;
use crate::stablehlo::shortcuts;

/// Windows up to this size become slices, which XLA fuses. Longer ones become a gather.
const MOST_SLICES: usize = 16;

/// A program with the value of `primitive`, unless that is an operation of StableHLO as it stands.
pub(super) fn expansion(primitive: &Primitive, operands: &[&Type], results: &[Type]) -> Step<Option<Program>> {
    let mut is_expanded = false;
    let program = shortcuts::draft().program(operands.iter().copied().cloned().collect(), |draft, xs| {
        let expanded = match primitive {
            Primitive::Scan { body, length, constants, carries, reverse } => {
                let (constants, (carry, xs)) = (&xs[..*constants], xs[*constants..].split_at(*carries));
                Some(counted_loop(draft, body, *length, *reverse, [constants, carry, xs], &results[*carries..])?)
            }
            Primitive::Linalg(function) => linalg::expand(*function, xs)?,
            _ => single(draft, primitive, xs, &results[0])?.map(|result| vec![result]),
        };
        is_expanded = expanded.is_some();
        Ok(expanded.unwrap_or_default())
    })?;
    Ok(is_expanded.then_some(program))
}

fn single<'a>(draft: &'a Draft, primitive: &Primitive, xs: &[Value<'a>], result: &Type) -> Step<Option<Value<'a>>> {
    use Primitive::*;
    let is_complex = xs.first().is_some_and(|&x| x.dtype().is_complex());
    let expanded = match *primitive {
        Iota { dtype, size } if !is_index(dtype) => draft.iota(DType::I64, &[size], 0).convert(dtype),
        Unary(function) => return Ok(unary(function, xs[0])),
        Binary(function) => return Ok(binary(function, xs[0], xs[1])),
        Compare(comparison) if is_complex && !matches!(comparison, Comparison::Eq | Comparison::Ne) => {
            order_complex(comparison, xs[0], xs[1])
        }
        Convert { dtype: DType::Bool, .. } if is_complex => xs[0].ne(0),
        Convert { dtype, .. } if is_complex && !dtype.is_complex() => parts(xs[0])[0].convert(dtype),
        Threefry { word } => threefry([xs[0], xs[1]], [xs[2], xs[3]])[word],
        Bitcast(dtype) if is_complex || dtype.is_complex() => bitcast_complex(xs[0], result),
        StopGradient => xs[0],
        ArgsortAt { descending, total } => argsort_at([xs[0], xs[1]], descending, total)?,
        Window { axis, size, stride, dilation } => window(draft, xs[0], axis, [size, stride, dilation], result)?,

        Scatter { .. } if xs[1].ty().size() == 0 => xs[0],
        DynamicSlice(_) | Gather { .. } => return with_one_index_type(primitive, xs.split_at(1)),
        DynamicUpdateSlice | Scatter { .. } => return with_one_index_type(primitive, xs.split_at(2)),

        Dot(_) | Conv(_) if xs.iter().any(|&x| x.ty().size() == 0) => draft.zeros(result.dtype, &result.shape),
        Cumulative { axis, .. } if result.shape[axis] == 1 => xs[0],
        // XLA may round each partial result, and a sum of ones in `bf16` then stops at 256.
        Reduce { monoid: Monoid::Add | Monoid::Mul, .. } | Cumulative { monoid: Monoid::Add | Monoid::Mul, .. }
            if matches!(result.dtype, DType::F16 | DType::BF16) =>
        {
            xs[0].convert(DType::F32).apply(primitive.clone()).convert(result.dtype)
        }
        Fft { kind, axis, length } if axis + 1 < result.rank() => {
            let last = result.rank() - 1;
            xs[0].swap_axes(axis, last).apply(Fft { kind, axis: last, length }).swap_axes(axis, last)
        }
        _ => return Ok(None),
    };
    Ok(Some(expanded))
}

fn unary(function: Unary, x: Value) -> Option<Value> {
    let dtype = x.dtype();
    Some(match function {
        Unary::Abs if dtype.is_unsigned() => x,
        Unary::Sign if dtype.is_unsigned() => x.min(1),
        Unary::Trunc => x.lt(0).select(x.ceil(), x.floor()),
        Unary::Exp2 => x.like(2).pow(x),
        Unary::Log2 => logarithm(x, 2.0, LN_2),
        Unary::Log10 => logarithm(x, 10.0, LN_10),
        _ => return None,
    })
}

/// A plain quotient of logarithms misses the whole numbers, so the nearest power of the base is divided out first.
fn logarithm<'a>(x: Value<'a>, base: f64, ln_base: f64) -> Value<'a> {
    let quotient = |x: Value<'a>| x.log() / ln_base;
    if x.dtype().is_complex() {
        return quotient(x);
    }
    let (wide, limit) = (x.convert(DType::F64), (-f64::MIN_POSITIVE.ln() / ln_base).floor());
    let exponent = quotient(wide).round().max(-limit).min(limit);
    let power = wide.like(base).pow(exponent);
    (exponent + quotient(wide / power)).convert(x.dtype())
}

fn binary<'a>(function: Binary, x: Value<'a>, y: Value<'a>) -> Option<Value<'a>> {
    let dtype = x.dtype();
    Some(match function {
        Binary::Hypot => {
            let wide = |x: Value<'a>| x.convert(if dtype == DType::F64 { dtype } else { DType::F32 });
            // An infinite side outweighs a NaN.
            (x.is_infinite() | y.is_infinite()).select(f64::INFINITY, wide(x).complex(wide(y)).abs().convert(dtype))
        }
        Binary::Max if dtype.is_complex() => (x.is_nan() | x.gt(y)).select(x, y),
        Binary::Min if dtype.is_complex() => (x.is_nan() | x.lt(y)).select(x, y),
        _ => return None,
    })
}

/// Orders by real part, then imaginary part. Nothing is ordered with a NaN in either.
fn order_complex<'a>(comparison: Comparison, x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let (left, right) = (parts(x), parts(y));
    let by = |part: usize| left[part].compare(comparison, right[part]);
    left[0].eq(right[0]).select(by(1), by(0)) & (x.eq(x) & y.eq(y))
}

fn threefry<'a>(key: [Value<'a>; 2], count: [Value<'a>; 2]) -> [Value<'a>; 2] {
    const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1BD1_1BDA];
    let (mut x, mut y) = (count[0] + keys[0], count[1] + keys[1]);
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            x = x + y;
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x;
        }
        (x, y) = (x + keys[group % 3], y + (keys[(group + 1) % 3] + group as i64));
    }
    [x, y]
}

/// StableHLO casts no bits to or from a complex type, so this goes through the bytes of the parts.
fn bitcast_complex<'a>(x: Value<'a>, result: &Type) -> Value<'a> {
    let (bytes, real) = (x.draft().stack_last(&parts(x)).bitcast(DType::U8), result.dtype.real());
    let lengths = [result.dtype.size() / real.size(), real.size()].into_iter().filter(|&length| length > 1);
    let y = bytes.reshape(&result.shape.iter().copied().chain(lengths).collect::<Vec<_>>()).bitcast(real);
    if real == result.dtype { y } else { y.take(result.rank(), 0).complex(y.take(result.rank(), 1)) }
}

fn window<'a>(
    draft: &'a Draft,
    x: Value<'a>,
    axis: usize,
    [size, stride, dilation]: [usize; 3],
    result: &Type,
) -> Step<Value<'a>> {
    let (shape, count) = (x.shape(), result.shape[axis]);
    if size <= MOST_SLICES {
        let tap = |tap: usize| {
            let mut spans: Vec<_> = shape.iter().map(|&size| Span::whole(size)).collect();
            spans[axis] = Span { start: tap * dilation, size: count, step: stride };
            x.apply(Primitive::Slice(spans.into()))
        };
        return Ok(draft.stack_last(&(0..size).map(tap).collect::<Vec<_>>()));
    }
    let offsets = |along, step: usize| draft.iota(DType::I64, &[count, size], along) * step as i64;
    let positions = offsets(0, stride) + offsets(1, dilation);
    let places: Vec<_> = [axis, shape.len()].into_iter().chain((0..shape.len()).filter(|&at| at != axis)).collect();
    untranspose(draft.apply(Primitive::Gather { axes: Axes::from_elem(axis, 1) }, &[x, positions]), &places)
}

fn is_index(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64)
}

fn with_one_index_type<'a>(
    primitive: &Primitive,
    (arrays, indices): (&[Value<'a>], &[Value<'a>]),
) -> Step<Option<Value<'a>>> {
    if indices.iter().all(|&index| is_index(index.dtype()) && index.dtype() == indices[0].dtype()) {
        return Ok(None);
    }
    let wide = indices.iter().map(|&index| wide_index(index)).collect::<Step<Vec<_>>>()?;
    Ok(Some(wide[0].draft().apply(primitive.clone(), &[arrays, &wide].concat())))
}

/// A scan as JAX writes it: a loop that counts, and that carries the arrays into which it writes its rows.
fn counted_loop<'a>(
    draft: &'a Draft,
    body: &Program,
    length: usize,
    reverse: bool,
    [constants, carry, xs]: [&[Value<'a>]; 3],
    ys: &[Type],
) -> Step<Vec<Value<'a>>> {
    let (zero, limit) = (draft.integer(DType::I64, 0), draft.integer(DType::I64, length as i64));
    let ys = ys.iter().map(|ty| draft.zeros(ty.dtype, &ty.shape)).collect::<Vec<_>>();
    let mut state = [&[zero], carry, &ys].concat();
    if length > 0 {
        let condition = draft.block(Value::types(&state), |state| Step::Ok(vec![state[0].lt(limit)]))?;
        let step = draft.block(Value::types(&state), |state| {
            let (count, (carry, ys)) = (state[0], state[1..].split_at(carry.len()));
            let position = if reverse { limit - count - 1 } else { count };
            let starts = |x: Value| [vec![position], vec![zero; x.rank() - 1]].concat();
            let one_row = |x: Value| [&[1], &x.shape()[1..]].concat();

            let mut arguments = [constants, carry].concat();
            for &x in xs {
                let row = draft.apply(Primitive::DynamicSlice(one_row(x).into()), &[vec![x], starts(x)].concat());
                arguments.push(row.reshape(&x.shape()[1..]));
            }
            let mut next = draft.apply_many(Primitive::Call { body: body.clone(), kind: CallKind::Jit }, &arguments)?;
            for (row, &y) in next[carry.len()..].iter_mut().zip(ys) {
                let operands = [vec![y, row.reshape(&one_row(y))], starts(y)].concat();
                *row = draft.apply(Primitive::DynamicUpdateSlice, &operands);
            }
            Step::Ok([vec![count + 1], next].concat())
        })?;
        state = draft.while_loop(condition, step, &state)?;
    }
    Ok(state.split_off(1))
}

/// Whether one element of each of `arrays` comes before another in our own sort. The two sides' parameters alternate.
pub(super) fn comparator(arrays: &[Type], keys: usize, descending: bool) -> Step<Program> {
    shortcuts::draft().program(
        arrays.iter().flat_map(|ty| [ty.with_shape(&[]), ty.with_shape(&[])]).collect(),
        |_, parameters| {
            let side = |side: usize| sort_keys(parameters.iter().copied().skip(side).step_by(2).take(keys));
            Ok(Vec::from_iter(goes_before(&side(0), &side(1), descending)))
        },
    )
}

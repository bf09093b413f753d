//! Primitives on data: each runs as a cached program of one equation.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::execute::{Arrays, Compiled, Target};
use super::{Array, Cache, bind, bind_all, evaluate, stage_closed, types_of};
use crate::error::fail;
use crate::ir::{CallKind, DType, Primitive, Source, Span, Type, result_types};

/// One compiled primitive.
struct Entry {
    hash: u64,
    primitive: Primitive,
    operands: Vec<Type>,
    target: Target,
    /// The line, for code that names it in a message.
    source: Source,
    compiled: Compiled,
}

/// Small caches chosen by hash, so that a search is short and threads seldom meet.
static ENTRIES: [Cache<Entry, 16>; 256] = [const { Cache::new() }; 256];

/// Applies a primitive to data.
pub(super) fn run(primitive: Primitive, operands: &[&Array]) -> Arrays {
    use Primitive::*;
    match &primitive {
        Constant(literal) => smallvec![Array::from_literal(literal)],
        Reshape(_) | Bitcast(_) | StopGradient => view(&primitive, operands),
        Convert { dtype, .. } if *dtype == operands[0].dtype() => view(&primitive, operands),
        Slice(spans) => slice(&primitive, spans, operands[0]),
        Call { body, kind: CallKind::Jit } => Compiled::cached(body).run(operands.iter().copied()),
        // Such a body is traced anew for each call, so only its equations are worth caching.
        Call { body, .. } => evaluate(body, &operands.iter().copied().cloned().collect::<Vec<_>>()).into(),
        Cond(_) | While { .. } | Scan { .. } | Callback { .. } => {
            let program = stage_closed(primitive.name(), &types_of(operands.iter().copied()), |xs| {
                bind_all(primitive.clone(), xs)
            });
            Compiled::new(&program, &[]).run(operands.iter().copied())
        }
        _ => cached(&primitive, operands, |xs| bind_all(primitive.clone(), xs)),
    }
}

/// Runs `f`, which the primitive and the operands' types determine, compiling it only the first time.
fn cached(primitive: &Primitive, operands: &[&Array], f: impl FnOnce(&[Array]) -> Vec<Array>) -> Arrays {
    let types: SmallVec<[&Type; 4]> = operands.iter().map(|operand| operand.ty()).collect();
    let target = Target::current();
    let source = super::source().filter(|_| matches!(primitive, Primitive::Check(_)));
    let hash = FxBuildHasher.hash_one((primitive, &types, target, source.map(|source| source.line())));
    let cache = &ENTRIES[hash as usize % ENTRIES.len()];
    let found = cache.find(|entry| {
        (entry.hash, entry.target, entry.source) == (hash, target, source)
            && entry.primitive == *primitive
            && entry.operands.iter().eq(types.iter().copied())
    });
    let entry = found.unwrap_or_else(|| {
        let operands = types_of(operands.iter().copied());
        let compiled = Compiled::new(&stage_closed(primitive.name(), &operands, f), &[]);
        cache.insert(Arc::new(Entry { hash, primitive: primitive.clone(), operands, target, source, compiled }))
    });
    entry.compiled.run(operands.iter().copied())
}

fn result_type(primitive: &Primitive, operand: &Array) -> Type {
    result_types(primitive, &[operand.ty()]).unwrap_or_else(|error| fail(error.primitive, error.message)).remove(0)
}

/// Applies a primitive that leaves the bytes as they are.
fn view(primitive: &Primitive, operands: &[&Array]) -> Arrays {
    let buffer = operands[0].buffer().expect("only data is run").clone();
    smallvec![Array::from_buffer(result_type(primitive, operands[0]), buffer)]
}

/// Slices with the starts as an operand, so that a loop over batches compiles once.
fn slice(primitive: &Primitive, spans: &[Span], x: &Array) -> Arrays {
    let result = result_type(primitive, x);
    if result.size() == x.size() {
        return view(primitive, &[x]);
    }
    if result.size() == 0 {
        return smallvec![Array::filled(result, |_| ())];
    }
    let starts = Array::filled(Type::new(DType::U64, &[spans.len()]), |bytes| {
        for (bytes, span) in bytes.chunks_exact_mut(8).zip(spans) {
            bytes.copy_from_slice(&(span.start as u64).to_ne_bytes());
        }
    });
    let from_zero = Primitive::Slice(spans.iter().map(|&span| Span { start: 0, ..span }).collect());
    cached(&from_zero, &[x, &starts], |arguments| {
        let start = |axis| {
            let start = bind(Primitive::Slice(smallvec![Span { start: axis, size: 1, step: 1 }]), &[&arguments[1]]);
            bind(Primitive::Reshape(smallvec![]), &[&start])
        };
        let operands: Vec<Array> = [arguments[0].clone()].into_iter().chain((0..spans.len()).map(start)).collect();
        let extents = spans.iter().map(|span| (span.size - 1) * span.step + 1).collect();
        bind_all(from_zero.clone(), &bind_all(Primitive::DynamicSlice(extents), &operands))
    })
}

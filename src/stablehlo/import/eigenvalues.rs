//! Eigenvalues without their vectors.
//!
//! JAX's `eigvalsh` asks LAPACK for the vectors too, and drops them. They are most of the work. The compiler may not
//! leave them out, since the values are then found by another method and round differently, so the importer does.

use rustc_hash::{FxHashMap, FxHashSet};
use tracelift_ir::{Block, Linalg, Node, Primitive, Value, Var};

use crate::formulas::step::Step;

/// The block with only the values of each eigendecomposition whose vectors it does not read.
pub(super) fn without_unread_vectors(block: Block<'_>) -> Block<'_> {
    // What follows from the values is written again, and an effect must not happen twice.
    if !block.effects.is_empty() {
        return block;
    }
    block.draft.attempt(|| rewritten(&block)).map(|results| block.with_results(results)).unwrap_or(block)
}

fn rewritten<'a>(block: &Block<'a>) -> Step<Vec<Value<'a>>> {
    let nodes = block.reach().nodes;
    let read: FxHashSet<Var> =
        nodes.iter().flat_map(|node| &node.operands).chain(&block.results).map(|value| value.var()).collect();
    let mut new = FxHashMap::default();
    let renamed = |new: &FxHashMap<Var, Value<'a>>, values: &[Value<'a>]| -> Vec<_> {
        values.iter().map(|value| *new.get(&value.var()).unwrap_or(value)).collect()
    };
    for Node { primitive, operands, results } in nodes {
        let is_narrowed =
            primitive == Primitive::Linalg(Linalg::Eigh { vectors: true }) && !read.contains(&results[1].var());
        if is_narrowed || operands.iter().any(|operand| new.contains_key(&operand.var())) {
            let primitive = if is_narrowed { Primitive::Linalg(Linalg::Eigh { vectors: false }) } else { primitive };
            let values = block.draft.apply_many(primitive, &renamed(&new, &operands))?;
            new.extend(results.iter().map(|result| result.var()).zip(values));
        }
    }
    Ok(renamed(&new, &block.results))
}

//! The end of a fold with strands: the upper half of them joins the lower, until one is left.
//!
//! Within a vector, each halving takes a shuffle and leaves half of the lanes idle. The halves of a second result fill
//! those, so neighbouring results are joined together, in the same order, and are stored as one vector.

use tracelift_ir::{DType, Monoid};

use super::emitter::Emitter;
use super::mask::Mask;
use super::point::Point;
use crate::element;
use crate::fuse::Formula;
use crate::graph::{Fold, Id};
use crate::index::Expr;
use crate::loop_ir::Value;

/// Joins and stores the strands of some points. Each has as many of the `vectors`.
pub(super) fn finish(emitter: &mut Emitter, formula: &Formula, fold: Fold, points: &[Point], vectors: &[Value]) {
    let (graph, root) = (emitter.graph, formula.root);
    let Some(&start) = emitter.addresses.get(&root) else { return };
    // Masks cannot be shuffled, but bytes can.
    let dtype = if graph[root].dtype == DType::Bool { DType::U8 } else { graph[root].dtype };
    let join = |emitter: &mut Emitter, [low, high]: [Value; 2]| {
        element::binary(&mut emitter.b, fold.monoid.binary(), dtype, low, high)
    };
    let mut runs: Vec<(Expr, Vec<Value>)> = Vec::new();
    for (point, vectors) in points.iter().zip(vectors.chunks(vectors.len() / points.len())) {
        let whole = join_vectors(emitter, root, fold.monoid, vectors.to_vec());
        let whole = element::convert(&mut emitter.b, whole, graph[root].dtype, dtype);
        let target = formula.target(graph, emitter.indices, &point.index).expect("a fold has a result");
        let position = emitter.indices.flatten(&target.index, &graph[root].shape);
        match runs.last_mut() {
            Some((first, run))
                if run.len() < emitter.lanes && emitter.indices.offset(*first, run.len() as i64) == position =>
            {
                run.push(whole)
            }
            _ => runs.push((position, vec![whole])),
        }
    }
    for (first, run) in runs {
        let count = run.len();
        let totals = join_lanes(emitter, run, join);
        let position = emitter.in_lanes(first, count);
        emitter.store_at(start, dtype, position, totals, Mask::first(count));
    }
}

/// Joins the vectors that hold the strands of one result.
pub(super) fn join_vectors(emitter: &mut Emitter, root: Id, monoid: Monoid, mut vectors: Vec<Value>) -> Value {
    while vectors.len() > 1 {
        let upper = vectors.split_off(vectors.len().next_power_of_two() / 2);
        vectors.iter_mut().zip(upper).for_each(|(low, high)| *low = emitter.join(root, monoid, *low, high));
    }
    vectors[0]
}

/// Joins the lanes of each of some vectors, no more than a vector has lanes, and gives the results in order.
pub(super) fn join_lanes(
    emitter: &mut Emitter,
    mut run: Vec<Value>,
    join: impl Fn(&mut Emitter, [Value; 2]) -> Value,
) -> Value {
    let (count, lanes) = (run.len(), emitter.lanes);
    for half in (0..lanes.ilog2()).rev().map(|level| 1 << level) {
        let upper = run.split_off(run.len().next_power_of_two().div_ceil(2));
        for (number, low) in run.iter_mut().enumerate() {
            let halves = match upper.get(number) {
                Some(&high) => emitter.butterfly([*low, high], half),
                None => [*low, emitter.shuffled([*low; 2], |lane| lane ^ half)],
            };
            *low = join(emitter, halves);
        }
    }
    let apart = lanes / count.next_power_of_two();
    match count {
        1 => emitter.b.extract(run[0], 0),
        _ => emitter.shuffled([run[0]; 2], |lane| lane * apart % lanes),
    }
}

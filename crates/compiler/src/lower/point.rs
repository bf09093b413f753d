//! What formulas do at one point of their loops: compute an element each, and store it.

use super::emitter::Emitter;
use super::mask::Mask;
use crate::element;
use crate::fuse::{Formula, Reach};
use crate::graph::{Combine, Id, Op};
use crate::index::{Expr, Index};
use crate::loop_ir::{Kind, Value};

/// One copy of a loop's body: where it is, and which of its lanes are inside the space.
#[derive(Clone)]
pub(super) struct Point {
    pub index: Index,
    pub mask: Mask,
}

/// Computes some formulas that have no ordered axis, calls `meanwhile`, and only then stores them, so that they can
/// write over what they read. Until then, a read of one of them gives the element that it has just computed.
pub(super) fn emit<'s>(
    emitter: &mut Emitter,
    formulas: impl Iterator<Item = (&'s Formula, Point)>,
    meanwhile: impl FnOnce(&mut Emitter),
) {
    let results = evaluate(emitter, formulas);
    meanwhile(emitter);
    finish(emitter, results);
}

/// An element of a formula that is yet to be stored.
pub(super) type Pending<'s> = (Value, &'s Formula, Point);

/// The first half of [`emit`].
pub(super) fn evaluate<'s>(
    emitter: &mut Emitter,
    formulas: impl Iterator<Item = (&'s Formula, Point)>,
) -> Vec<Pending<'s>> {
    let mut results = Vec::new();
    for (formula, Point { index, mask }) in formulas {
        for index in formula.elements(emitter.graph, emitter.indices, &index) {
            let point = Point { index, mask };
            results.push((compute(emitter, formula, &point), formula, point));
        }
    }
    results
}

/// The second half.
pub(super) fn finish(emitter: &mut Emitter, results: Vec<Pending>) {
    results.into_iter().for_each(|(value, formula, point)| write(emitter, formula, &point, value));
    emitter.current.clear();
    emitter.current_columns.clear();
}

fn compute(emitter: &mut Emitter, formula: &Formula, &Point { ref index, mask }: &Point) -> Value {
    let node = &emitter.graph[formula.root];
    if node.op.is_in_place() {
        return emitter.value(node.operands[1], index, mask);
    }
    let value = emitter.compute(formula.root, index, mask);
    if formula.columns.is_some() {
        let position = emitter.indices.flatten(index, &node.shape);
        emitter.current_columns.entry(formula.root).or_default().push((emitter.indices.sample(position), value));
    } else {
        emitter.current.insert(formula.root, value);
    }
    value
}

/// Stores what a formula gave at a point, if anything outside its nest needs that.
pub(super) fn write(emitter: &mut Emitter, formula: &Formula, point: &Point, value: Value) {
    let (graph, root) = (emitter.graph, formula.root);
    if emitter.schedule.reach(root) == Reach::Registers && !graph[root].op.is_in_place() {
        return;
    }
    let Some(target) = formula.target(graph, emitter.indices, &point.index) else { return };
    let inside = emitter.guards(&target.guards, point.mask);
    let mut mask = emitter.both(point.mask, inside);
    if mask.is_empty() {
        return;
    }
    // A guard that all lanes share is a branch.
    let dynamic = mask.dynamic.take_if(|inside| emitter.b.ty(*inside).lanes == 1);
    let start = emitter.addresses[&root];
    let position = emitter.indices.flatten(&target.index, &graph[root].shape);
    let position = emitter.stored_position(root, position);
    if let Some(inside) = dynamic {
        emitter.b.begin_if(inside);
    }
    combine(emitter, root, start, position, value, mask);
    if dynamic.is_some() {
        emitter.b.end_if(&[]);
    }
}

/// Stores elements of `root` at a position after `start`. A scatter first combines them with those that are there.
pub(super) fn combine(emitter: &mut Emitter, root: Id, start: Value, position: Expr, mut value: Value, mask: Mask) {
    let (graph, dtype) = (emitter.graph, emitter.graph[root].dtype);
    match graph[root].op {
        Op::Scatter(_, Combine::Join(monoid)) => {
            let old = emitter.load_at(start, dtype, position, mask);
            value = emitter.join(root, monoid, old, value);
        }
        Op::Scatter(ref axes, Combine::AddExactly) => {
            let pairs = axes.iter().max().expect("a scatter has indices") + 1;
            let distance: usize = graph[root].shape[pairs + 1..].iter().product();
            let beside = emitter.indices.offset(position, distance as i64);
            let old = [position, beside].map(|at| emitter.load_at(start, dtype, at, mask));
            let [sum, error] = element::add_exactly(&mut emitter.b, old, value);
            emitter.store_at(start, dtype, beside, error, mask);
            value = sum;
        }
        Op::Scatter(_, Combine::Push) => {
            let top = emitter.load_at(start, dtype, position, mask);
            let top = emitter.add_constant(top, -1);
            let place = emitter.b.convert(top, Kind::Index);
            let place = emitter.bind(place, 1, 0, graph[root].size() - 1);
            emitter.store_at(emitter.addresses[&root], dtype, place, value, mask);
            value = top;
        }
        _ => {}
    }
    emitter.store_at(start, dtype, position, value, mask);
}

//! A fold down thin rows, such as the sums of the columns of `[n, 3]`, without transposing them.
//!
//! One term for each strand of each column is a stretch of memory. The running results lie in vectors in just that order,
//! so the upper half of the strands is the upper half of those vectors.

use super::{Chain, identity, monoid};
use crate::element;
use crate::index::Expr;
use crate::loop_ir::Value;
use crate::lower::emitter::Emitter;
use crate::lower::plan::Plan;
use crate::lower::point::{self, Point};
use crate::lower::sweep::Sweep;

impl Chain<'_> {
    /// Folds all the columns of the last loop, of which `first` is the first.
    pub(super) fn fold_unbroken(&self, emitter: &mut Emitter, plan: &Plan, first: &Point) {
        let (row, strands, folds) = (&plan.loops[plan.loops.len() - 1], plan.terms.1, self.ordered.len());
        // The points of some whole rows, from the row `term` on.
        let points = |emitter: &mut Emitter, term: Expr, rows: usize| {
            let origin = emitter.indices.constant(0);
            let vectors = emitter.vectors(origin, rows * row.extent).into_iter();
            let point = |(position, mask)| {
                let (later, column) = emitter.indices.divide(position, row.extent as i64);
                let mut point = Point { mask, ..self.moved(first, emitter.indices.add(term, later)) };
                row.place(emitter.indices, &self.nest.leader().extents, column, &mut point.index);
                point
            };
            vectors.map(point).collect::<Vec<_>>()
        };
        let identities: Vec<Value> = self.ordered.iter().map(|formula| identity(emitter, formula.root)).collect();
        // As many vectors as fit in registers go down all the rows together.
        let count = strands * row.extent / emitter.lanes;
        let together = count.div_ceil((count * folds).div_ceil(emitter.machine.registers * 3 / 4));
        let mut totals = Vec::new();
        for before in (0..count).step_by(together) {
            let (sweep, initial) = (
                Sweep::new(self.length(emitter, first), strands, None),
                identities.repeat(together.min(count - before)),
            );
            totals.extend(emitter.sweep(sweep, initial, &mut |emitter, term, rows, mut running| {
                for (point, running) in points(emitter, term, rows).iter().skip(before).zip(running.chunks_mut(folds)) {
                    self.take_in_with_others(emitter, plan, point, running);
                }
                running
            }));
        }
        let origin = emitter.indices.constant(0);
        for (number, formula) in self.ordered.iter().enumerate() {
            let (root, lanes) = (formula.root, emitter.lanes);
            let mut vectors: Vec<Value> = totals[number..].iter().copied().step_by(folds).collect();
            for half in (0..strands.ilog2()).rev().map(|level| row.extent << level) {
                let join = |low: usize| {
                    let source = |place: usize| (place < 2 * half).then(|| (vectors[place / lanes], place % lanes));
                    let sources: Vec<_> = (half + low * lanes..).take(lanes).map(source).collect();
                    let high = emitter.b.assemble(element::kind(emitter.graph[root].dtype), &sources);
                    emitter.join(root, monoid(emitter.graph, root), vectors[low], high)
                };
                vectors = (0..half.div_ceil(lanes)).map(join).collect();
            }
            for (point, total) in points(emitter, origin, 1).iter().zip(vectors) {
                point::write(emitter, formula, point, total);
            }
        }
    }
}

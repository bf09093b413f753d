//! Scatters whose updates are grouped by row. A few vectors of a row stay in registers while they take in its group.

use tracelift_ir::DType;

use super::wide;
use crate::element;
use crate::fuse::Formula;
use crate::graph::Id;
use crate::index::{Expr, Variable};
use crate::loop_ir::{Binary, Comparison, Kind, Value};
use crate::lower::emitter::Emitter;
use crate::lower::kernel::{Scratch, TASK};
use crate::lower::mask::Mask;
use crate::lower::sweep::Sweep;
use crate::tuning::{GROUP_VECTORS, HALVED_COST};

/// Tasks share the rows. Gives their number.
pub(super) fn emit(emitter: &mut Emitter, formula: &Formula, tasks: usize, scratch: &mut Scratch) -> usize {
    let (node, bits) = (&emitter.graph[formula.root], emitter.b.width());
    let (rows, width) = (node.shape[0], node.shape[1]);
    let is_narrow = node.dtype.size() < 8 && !emitter.is_wide && !formula.wide.has(Variable::Axis(1));
    let lanes = if is_narrow && formula.cost >= HALVED_COST { bits / 32 } else { bits / 64 };
    let halves = (lanes > bits / 64).then(|| scratch.take(emitter, bits / 8));
    let groups = Groups { root: formula.root, dtype: node.dtype, lanes, halves };

    let span = rows.div_ceil(tasks);
    let window = (span < rows).then(|| emitter.window(emitter.b.parameter(TASK), span));
    let step = if formula.cost < HALVED_COST && node.dtype.size() < 8 { 2 * GROUP_VECTORS } else { GROUP_VECTORS };
    emitter.for_each(Sweep::new(rows, 1, window), |emitter, row, _| {
        let next = emitter.indices.offset(row, 1);
        let group = [row, next].map(|place| groups.entry(emitter, place));
        let has_updates = emitter.b.compare(Comparison::Lt, group[0], group[1]);
        emitter.b.begin_if(has_updates);
        emitter.for_each(Sweep::new(width, step * lanes, None), |emitter, first, count| {
            groups.take_in(emitter, row, group, first, count);
        });
        emitter.b.end_if(&[]);
    });
    rows.div_ceil(span)
}

struct Groups {
    root: Id,
    dtype: DType,
    /// Those of a vector of updates.
    lanes: usize,
    /// Room for one such vector, if the running results have half as many lanes.
    halves: Option<Value>,
}

impl Groups {
    /// An entry of the table, as an index.
    fn entry(&self, emitter: &mut Emitter, place: Expr) -> Value {
        let table = emitter.addresses[&emitter.graph[self.root].operands[3]];
        let entry = emitter.load_at(table, DType::I32, place, Mask::ONE);
        emitter.b.convert(entry, Kind::Index)
    }

    /// Applies the updates that some places of the table list to `count` columns of a row.
    fn take_in(&self, emitter: &mut Emitter, row: Expr, [start, end]: [Value; 2], first: Expr, count: usize) {
        let (graph, address) = (emitter.graph, emitter.addresses[&self.root]);
        let lanes = if self.halves.is_some() { self.lanes / 2 } else { self.lanes };
        emitter.lanes = lanes;
        let mut places = emitter.vectors(first, count);
        let mut initial = Vec::new();
        for (place, mask) in &mut places {
            *place = emitter.indices.flatten(&[row, *place], &graph[self.root].shape);
            let old = emitter.load_at(address, self.dtype, *place, *mask);
            let running = wide::begin(&mut emitter.b, self.dtype, old);
            initial.extend(running.into_iter().map(|value| emitter.b.splat(value, lanes)));
        }
        let each = initial.len() / places.len();

        let (counter, mut running) = emitter.b.begin_nonempty_for(start, end, 1, &initial);
        let place = emitter.bind(counter, 1, 0, graph.operand(self.root, 3).size() - 1);
        let number = self.entry(emitter, place);
        let update = emitter.bind(number, 1, 0, graph.operand(self.root, 1).shape[0] - 1);
        for (running, term) in running.chunks_mut(each).zip(self.terms(emitter, update, first, count)) {
            wide::add(&mut emitter.b, self.dtype, running, term);
        }
        let totals = emitter.b.end_for(&running);

        emitter.lanes = lanes;
        for (&(place, mask), total) in places.iter().zip(totals.chunks(each)) {
            let total = wide::end(&mut emitter.b, self.dtype, total);
            emitter.store_now(address, self.dtype, place, total, mask);
        }
    }

    /// Some columns of an update, in vectors as long as those of the running results.
    fn terms(&self, emitter: &mut Emitter, update: Expr, first: Expr, count: usize) -> Vec<Value> {
        emitter.lanes = self.lanes;
        let (updates, zero) = (emitter.graph[self.root].operands[1], emitter.indices.constant(0));
        let mut terms = Vec::new();
        for (column, mask) in emitter.vectors(first, count) {
            let term = emitter.value(updates, &[update, column], mask);
            let Some(room) = self.halves else {
                terms.push(term);
                continue;
            };
            emitter.store_now(room, self.dtype, zero, term, Mask::ALL);
            for half in [0, self.lanes / 2] {
                let half = emitter.with_constant(Binary::Add, room, (half * self.dtype.size()) as i64);
                let access = emitter.access(half, zero, self.dtype.size(), Mask::ALL);
                terms.push(element::load(&mut emitter.b, self.dtype, access, self.lanes / 2, None));
            }
        }
        terms
    }
}

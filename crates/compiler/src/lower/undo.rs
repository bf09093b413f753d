//! The code that saves the state before a write that a failure may follow.

use super::entry::{CONTEXT, Entry};
use super::kernel::table_entry;
use super::mask::Mask;
use super::sweep::Sweep;
use crate::artifact::{Import, Symbol};
use crate::fuse::{Action, Formula, Step};
use crate::graph::{Graph, Op};
use crate::loop_ir::{Access, Binary, Builder, Comparison, Kind, Type, Value};
use crate::memory::{Save, Slot};
use crate::tuning::RECORD_COST;

/// What an update or a scatter writes, as runs of neighbouring elements.
struct Runs<'s> {
    formula: &'s Formula,
    /// The number of the formula's leading axes that choose a run.
    axes: usize,
    count: usize,
    bytes: usize,
}

impl Runs<'_> {
    fn of<'s>(graph: &Graph, formula: &'s Formula) -> Runs<'s> {
        let (node, extents) = (&graph[formula.root], formula.shape(graph));
        let axes = match &node.op {
            Op::Scatter(axes, _) => extents.len() + axes.iter().max().expect("it has indices") + 1 - node.shape.len(),
            _ => (0..extents.len()).rfind(|&axis| extents[axis] < node.shape[axis]).unwrap_or(0),
        };
        let [count, length] = [&extents[..axes], &extents[axes..]].map(|extents| extents.iter().product::<usize>());
        Runs { formula, axes, count, bytes: length * node.dtype.size() }
    }

    fn cost(&self) -> usize {
        self.count.saturating_mul(self.bytes + RECORD_COST)
    }
}

impl Entry<'_> {
    pub fn set_budgets(&mut self) {
        for &leaf in self.memory.undo.budgets.keys() {
            let (word, budget) = (self.budget_word(leaf), self.emitter.b.index(self.budget(leaf) as i64));
            self.emitter.b.store(word, budget);
        }
    }

    /// Saves what a step, or else the ending of a region, is about to overwrite.
    pub fn save(&mut self, Save { leaf, part }: Save, step: Option<&Step>) {
        let formula = part.zip(step).and_then(|(root, step)| match &step.action {
            Action::Scalars(formula) => Some(&**formula),
            Action::Kernel(kernel) => kernel.find(root).map(|(_, formula)| formula),
            Action::Call(_) => None,
        });
        let runs = formula.map(|formula| Runs::of(self.emitter.graph, formula));
        self.locate(step.into_iter().flat_map(|step| &step.needs).copied());
        let (start, word) = (self.address(leaf), self.budget_word(leaf));
        let left = self.emitter.b.load(word, Type { kind: Kind::Index, lanes: 1 });

        self.emitter.b.begin_if(left);
        if let Some(runs) = runs.filter(|runs| runs.cost() < self.budget(leaf)) {
            let b = &mut self.emitter.b;
            let cost = b.index(runs.cost() as i64);
            let is_affordable = b.compare(Comparison::Lt, cost, left);
            b.begin_if(is_affordable);
            let left = b.binary(Binary::Sub, left, cost);
            b.store(word, left);
            self.save_runs(start, &runs);
            self.emitter.b.begin_else(&[]);
            self.save_whole(start, leaf, word);
            self.emitter.b.end_if(&[]);
        } else {
            self.save_whole(start, leaf, word);
        }
        self.emitter.b.end_if(&[]);
    }

    fn save_runs(&mut self, start: Value, &Runs { formula, axes, count, bytes }: &Runs) {
        let (node, extents) = (&self.emitter.graph[formula.root], formula.shape(self.emitter.graph));
        self.emitter.for_each(Sweep::new(count, 1, None), |emitter, run, _| {
            let mut point = emitter.indices.unflatten(run, &extents[..axes]);
            point.resize(extents.len(), emitter.indices.constant(0));
            let Some(target) = formula.target(emitter.graph, emitter.indices, &point) else { return };
            let inside = emitter.guards(&target.guards, Mask::ONE);
            if !inside.has(0) {
                return;
            }
            let position = emitter.indices.flatten(&target.index, &node.shape);
            let position = emitter.scalar(position);
            let offset = emitter.with_constant(Binary::Mul, position, node.dtype.size() as i64);
            let address = emitter.b.binary(Binary::Add, start, offset);
            inside.dynamic.into_iter().for_each(|inside| emitter.b.begin_if(inside));
            record(&mut emitter.b, address, bytes);
            inside.dynamic.into_iter().for_each(|_| _ = emitter.b.end_if(&[]));
        });
    }

    fn save_whole(&mut self, start: Value, leaf: Slot, word: Access) {
        let b = &mut self.emitter.b;
        let nothing = b.index(0);
        b.store(word, nothing);
        record(b, start, self.memory.bytes(leaf));
    }

    /// What parts of a leaf may cost together: half as much as the whole, and never 0.
    fn budget(&self, leaf: Slot) -> usize {
        self.memory.bytes(leaf).div_ceil(2)
    }

    fn budget_word(&mut self, leaf: Slot) -> Access {
        table_entry(self.address(self.memory.undo.budgets[&leaf]), 0)
    }
}

fn record(b: &mut Builder, address: Value, bytes: usize) {
    let (save, bytes) = (b.address(Symbol::Import(Import::Save)), b.index(bytes as i64));
    let status = b.call(save, &[b.parameter(CONTEXT), address, bytes]);
    b.return_if_nonzero(status);
}

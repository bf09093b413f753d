//! The loops of a scatter, and how threads share them.
//!
//! The updates of one element must stay in order, so each element belongs to one task. How the elements are dealt out
//! then changes no bit.

mod apply;
mod batches;
mod groups;
mod owned;
mod pieces;
mod touched;
mod wide;

use super::emitter::Emitter;
use super::kernel::{self, Scratch, task_count};
use super::nest::{self, Share};
use super::plan::plan;
use crate::fuse::{Formula, Nest};
use crate::graph::{Combine, Graph, Op};
use crate::index::{Atom, Variable};
use crate::loop_ir::{Access, Kind, Storage, Type, Value};
use crate::tuning::{SCATTER_LANES, SEPARATE_BYTES};
use batches::Batches;

pub(super) fn is_scatter(graph: &Graph, nest: &Nest) -> bool {
    matches!(graph[nest.leader().root].op, Op::Scatter(..))
}

/// Emits a scatter in up to `tasks` tasks, and gives their number.
pub(super) fn emit(emitter: &mut Emitter, nest: &Nest, tasks: usize, scratch: &mut Scratch) -> usize {
    let formula = nest.leader();
    let tasks = tasks.min(task_count(formula.work(emitter.graph) / SCATTER_LANES, emitter.machine.threads));
    if let Op::Scatter(_, Combine::AddGroups) = emitter.graph[formula.root].op {
        return groups::emit(emitter, formula, tasks, scratch);
    }
    match Batches::of(emitter, formula, tasks) {
        Some(batches) => batches.emit(emitter, tasks, scratch),
        None => plain(emitter, nest, tasks),
    }
}

/// Applies the updates as they are computed. Tasks share a loop whose passes cannot meet.
fn plain(emitter: &mut Emitter, nest: &Nest, tasks: usize) -> usize {
    let (plan, separations) = (plan(emitter, nest, None), separations(emitter, nest.leader()));
    let shares = plan.loops.iter().enumerate().map(|(position, each)| {
        let bytes = each.axes.iter().map(|&axis| separations[axis]).min().unwrap_or(0).saturating_mul(each.extent);
        // Each task runs all of the loops outside the one that is shared.
        let most = if position == 0 { tasks } else { tasks.min(emitter.machine.threads) };
        (position, most.min(each.extent.div_ceil(each.step)).min(bytes / SEPARATE_BYTES))
    });
    let Some((position, tasks)) = shares.rev().max_by_key(|&(_, tasks)| tasks).filter(|&(_, tasks)| tasks > 1) else {
        nest::emit(emitter, nest, &plan, Share::default());
        return 1;
    };
    let each = &plan.loops[position];
    let span = each.extent.div_ceil(each.step).div_ceil(tasks) * each.step;
    let window = emitter.window(emitter.b.parameter(kernel::TASK), span);
    nest::emit(emitter, nest, &plan, Share { window: Some((position, window)), ..Share::default() });
    each.extent.div_ceil(span)
}

/// For each axis of the updates, how many bytes one step along it moves the target on an axis that follows it alone. That
/// holds for the axes of a row, and for a batch whose index counts up. It is 0 where two steps may reach one element.
fn separations(emitter: &mut Emitter, formula: &Formula) -> Vec<usize> {
    let (node, point) = (&emitter.graph[formula.root], emitter.indices.axes(&formula.extents));
    let mut separations = vec![0; point.len()];
    let Some(target) = formula.target(emitter.graph, emitter.indices, &point) else { return separations };
    for (position, &expr) in target.index.iter().enumerate() {
        if let [(atom, factor)] = emitter.indices.terms(expr).0[..]
            && let Some(&Atom::Variable(Variable::Axis(axis))) = emitter.indices.as_atom(atom)
        {
            let stride = node.shape[position + 1..].iter().product::<usize>() * node.dtype.size();
            separations[axis] = stride * factor.unsigned_abs() as usize;
        }
    }
    separations
}

fn at(address: Value) -> Access {
    Access { base: address, offset: 0, positions: None, mask: None, storage: Storage::Full }
}

fn load_index(emitter: &mut Emitter, address: Value) -> Value {
    emitter.b.load(at(address), Type { kind: Kind::Index, lanes: 1 })
}

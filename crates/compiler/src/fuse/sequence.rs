//! The order in which a region's formulas and calls get their steps. It is that of the program, with two exceptions.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Formula;
use crate::graph::{Graph, Id};

/// A formula or a call that has no step yet.
pub(super) struct Task {
    pub id: Id,
    pub formula: Option<Box<Formula>>,
    pub needs: SmallVec<[Id; 4]>,
}

impl Task {
    /// The nodes that it computes.
    pub fn makes<'a>(&'a self, graph: &'a Graph) -> &'a [Id] {
        graph.call(self.id).map_or(std::slice::from_ref(&self.id), |call| &call.results)
    }

    /// The nodes whose memory it may take over.
    fn takes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Id> {
        let node = &graph[self.id];
        let taken = match graph.call(self.id) {
            Some(call) if call.bodies.iter().any(|body| !body.carries.is_empty()) => &node.operands[..],
            Some(call) if !call.bodies.is_empty() && !call.results.is_empty() => &self.needs[..],
            _ => &node.operands[..usize::from(node.op.is_in_place())],
        };
        taken.iter().map(|&id| graph.owner(id))
    }
}

/// The old and the new leaves of the state.
pub(super) struct State(FxHashSet<Id>);

impl State {
    pub fn of(graph: &Graph) -> State {
        State(graph.state.iter().flat_map(|&leaf| [graph.inputs[leaf], graph.owner(graph.outputs[leaf])]).collect())
    }

    /// Whether a task of the top level is likely to write there. The memory plan has the last word.
    pub fn is_written_by(&self, graph: &Graph, task: &Task) -> bool {
        task.makes(graph).iter().copied().chain(task.takes(graph)).any(|id| self.0.contains(&id))
    }
}

/// Moves each update behind the other readers of the array that it changes, if nothing needs it sooner.
pub(super) fn delay_updates(graph: &Graph, tasks: Vec<Task>) -> Vec<Task> {
    if tasks.iter().all(|task| !graph[task.id].op.is_in_place()) {
        return tasks;
    }
    let mut last_reader = FxHashMap::default();
    tasks.iter().for_each(|task| last_reader.extend(task.needs.iter().map(|&need| (need, task.id))));
    let (mut ordered, mut delayed) = (Vec::with_capacity(tasks.len()), FxHashMap::<Id, Task>::default());
    for task in tasks {
        ordered.extend(task.needs.iter().filter_map(|need| delayed.remove(need)));
        let node = &graph[task.id];
        if node.op.is_in_place() && last_reader[&graph.owner(node.operands[0])] != task.id {
            delayed.insert(task.id, task);
        } else {
            ordered.push(task);
        }
    }
    let mut rest: Vec<Task> = delayed.into_values().collect();
    rest.sort_by_key(|task| task.id);
    ordered.extend(rest);
    ordered
}

/// Moves the calls that can fail, with all that they need, ahead of the first write to the state that they do not need.
pub(super) fn checks_first(graph: &Graph, state: &State, mut tasks: Vec<Task>) -> Vec<Task> {
    let Some(last) = tasks.iter().rposition(|task| graph.can_fail(task.id)) else { return tasks };
    let (mut wanted, mut taken, mut urgent) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for task in tasks[..=last].iter().rev() {
        // Effects keep their order, and an array is still read before it is taken over, or it would have to be copied.
        if graph.can_fail(task.id)
            || graph.call(task.id).is_some_and(|call| call.has_effects)
            || task.makes(graph).iter().any(|id| wanted.contains(id))
            || task.needs.iter().any(|id| taken.contains(id))
        {
            wanted.extend(task.needs.iter().copied());
            taken.extend(task.takes(graph));
            urgent.insert(task.id);
        }
    }
    let can_wait = |task: &Task| !urgent.contains(&task.id);
    if let Some(first) = tasks[..last].iter().position(|task| can_wait(task) && state.is_written_by(graph, task)) {
        tasks[first..=last].sort_by_key(can_wait);
    }
    tasks
}

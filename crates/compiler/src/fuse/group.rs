//! Putting each region's formulas and calls in order, and each formula in a kernel that is there already if it can.
//!
//! A formula joins only a kernel that comes after all else that it needs, so no cycle can arise.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::locality::keep_near;
use super::merge::merge_kernels;
use super::pieces;
use super::place::Placement;
use super::sequence::{State, Task, checks_first, delay_updates};
use super::{Action, Formula, Kernel, Place, Reach, Schedule, Step};
use crate::graph::{Graph, Id};
use crate::index::{Indices, Read};
use crate::tuning::{PARALLEL_WORK, SIBLINGS, UNRELATED};

pub(super) fn group(graph: &Graph, placement: Placement, indices: &mut Indices) -> Schedule {
    let Placement { places, reaches, formulas, .. } = placement;
    let steps = graph.regions.iter().map(|_| Vec::new()).collect();
    let mut schedule = Schedule { places, reaches, steps, cuts: Vec::new() };
    let mut waiting: Formulas = vec![None; graph.node_count()];
    for formula in formulas {
        let root = formula.root;
        waiting[root.index()] = Some(formula);
    }
    let is_undoable = !graph.state.is_empty() && graph.regions[0].nodes.iter().any(|&id| graph.can_fail(id));
    order_region(graph, 0, is_undoable, &mut waiting, &mut schedule, indices);
    extend_reaches(graph, &mut schedule);
    pieces::cut(graph, &mut schedule);
    // Other threads can read only what is in memory.
    for step in schedule.steps.iter().flatten() {
        if matches!(step.action, Action::Call(id) if graph.is_shareable(id)) {
            let in_registers = step.needs.iter().filter(|id| schedule.places[id.index()] == Place::Registers);
            in_registers.for_each(|id| schedule.reaches[id.index()] = Reach::Buffer);
        }
    }
    schedule
}

/// The formula of each node, until it has a step.
type Formulas = Vec<Option<Box<Formula>>>;

/// Orders a region and those in it, and gives the outer nodes that they need. A program `is_undoable` if it has state
/// and can fail.
fn order_region(
    graph: &Graph,
    region: usize,
    is_undoable: bool,
    formulas: &mut Formulas,
    schedule: &mut Schedule,
    indices: &mut Indices,
) -> Vec<Id> {
    let mut tasks = Vec::new();
    for &id in &graph.regions[region].nodes {
        let (node, formula) = (&graph[id], formulas[id.index()].take());
        let mut needs = SmallVec::<[Id; 4]>::new();
        if let Some(formula) = &formula {
            needs.extend(
                formula.reads.iter().map(|read| read.node).chain(node.op.is_in_place().then(|| node.operands[0])),
            );
        } else if let Some(call) = graph.call(id) {
            needs.extend_from_slice(&node.operands);
            for body in &call.bodies {
                needs.extend(order_region(graph, body.region, is_undoable, formulas, schedule, indices));
                needs.extend(
                    body.results.iter().copied().filter(|&result| graph[graph.owner(result)].region != body.region),
                );
            }
        } else {
            continue;
        }
        needs.iter_mut().for_each(|need| *need = graph.owner(*need));
        needs.sort_unstable();
        needs.dedup();
        tasks.push(Task { id, formula, needs });
    }
    let outer = tasks.iter().flat_map(|task| &task.needs).copied().filter(|&id| graph[id].region != region).collect();
    let mut order = Order {
        graph,
        entries: Vec::with_capacity(tasks.len()),
        makers: FxHashMap::default(),
        readers: tasks.iter().filter_map(|task| Some((updated(graph, task.id)?, Vec::new()))).collect(),
        clock: 0,
        kernels: Vec::new(),
    };
    let state = (is_undoable && region == 0).then(|| State::of(graph));
    tasks = delay_updates(graph, tasks);
    if let Some(state) = &state {
        tasks = checks_first(graph, state, tasks);
    }
    let (last_check, mut checked) = (state.as_ref().and(tasks.iter().rposition(|task| graph.can_fail(task.id))), None);
    for (position, task) in tasks.into_iter().enumerate() {
        let caution = match (checked, &state) {
            (Some(entry), Some(state)) if state.is_written_by(graph, &task) => Caution::After(entry),
            (None, _) if is_undoable => Caution::Saved,
            _ => Caution::None,
        };
        let entry = order.add(schedule.place(task.id), task, caution, indices);
        checked = checked.or((Some(position) == last_check).then_some(entry));
    }
    order.entries.sort_unstable_by_key(|entry| entry.time);
    let steps = order.entries.into_iter().map(|entry| entry.step).collect();
    schedule.steps[region] = if is_undoable { steps } else { merge_kernels(graph, indices, steps) };
    keep_near(graph, &mut schedule.steps[region]);
    outer
}

/// The array whose memory a node would take over, if it is an update.
fn updated(graph: &Graph, id: Id) -> Option<Id> {
    graph[id].op.is_in_place().then(|| graph.owner(graph[id].operands[0]))
}

struct Entry {
    step: Step,
    time: usize,
    /// Whether another step must come after it. Until then it is free to move to the end.
    is_needed: bool,
}

/// What keeping the state safe from a failure asks of a task.
#[derive(Clone, Copy, PartialEq)]
enum Caution {
    None,
    /// A failure may follow. If it is an update, its positions must be known before its kernel starts, to save what is
    /// there.
    Saved,
    /// It writes the state, and must not move ahead of this entry, the last that can fail.
    After(usize),
}

struct Order<'a> {
    graph: &'a Graph,
    entries: Vec<Entry>,
    /// The entry that makes each node.
    makers: FxHashMap<Id, usize>,
    /// Those that read each node that is updated.
    readers: FxHashMap<Id, Vec<usize>>,
    clock: usize,
    kernels: Vec<usize>,
}

impl Order<'_> {
    /// Gives the entry that the task has joined or begun.
    fn add(&mut self, place: Place, task: Task, caution: Caution, indices: &mut Indices) -> usize {
        let made = task.makes(self.graph).to_vec();
        let Task { id, formula, needs } = task;
        let mut before: Vec<usize> = needs.iter().filter_map(|need| self.makers.get(need).copied()).collect();
        // An update overwrites its operand, so it shares no kernel with what makes or reads that.
        let mut apart = FxHashSet::default();
        if let Some(old) = updated(self.graph, id) {
            // It follows all the readers so far, so a later update of the same array need only follow it.
            let mut earlier = self.readers.insert(old, Vec::new()).unwrap_or_default();
            earlier.extend(self.makers.get(&old));
            before.extend(&earlier);
            apart.extend(earlier);
            if caution == Caution::Saved {
                apart.extend(&before);
            }
        }
        if let Caution::After(check) = caution {
            before.push(check);
        }
        let entry = match formula {
            Some(formula) if place == Place::Kernel => self.add_formula(*formula, &before, &apart, indices),
            Some(formula) => self.push(Action::Scalars(formula)),
            None => self.push(Action::Call(id)),
        };
        before.iter().filter(|&&other| other != entry).for_each(|&other| self.entries[other].is_needed = true);
        self.makers.extend(made.into_iter().map(|id| (id, entry)));
        for need in needs.into_iter().filter(|need| self.makers.get(need) != Some(&entry)) {
            self.readers.entry(need).and_modify(|readers| readers.push(entry));
            self.entries[entry].step.needs.push(need);
        }
        entry
    }

    fn add_formula(
        &mut self,
        formula: Formula,
        before: &[usize],
        apart: &FxHashSet<usize>,
        indices: &mut Indices,
    ) -> usize {
        let graph = self.graph;
        let rows = formula.rows(graph, indices);
        let latest = before.iter().map(|&entry| self.entries[entry].time).max().unwrap_or(0);
        for entry in self.candidates(&formula, before) {
            let Entry { step: Step { action: Action::Kernel(kernel), .. }, time, is_needed } = &mut self.entries[entry]
            else {
                continue;
            };
            if apart.contains(&entry) || *time < latest && *is_needed {
                continue;
            }
            let Some(joint) = kernel.joint(graph, indices, &formula, &rows) else { continue };
            kernel.join(graph, formula, joint);
            if *time < latest {
                self.clock += 1;
                *time = self.clock;
            }
            return entry;
        }
        self.kernels.push(self.entries.len());
        self.push(Action::Kernel(Kernel::new(graph, formula, &rows)))
    }

    /// The entries that a formula would gain by joining, best first: those that hold a twin, or make what it reads, or
    /// read the same large arrays, or multiply the same few rows, then the latest if it is as small as the formula is, or a short pass like it, and
    /// then those with a few folds like it.
    fn candidates(&self, formula: &Formula, before: &[usize]) -> Vec<usize> {
        let recent = || self.kernels.iter().copied().rev().take(SIBLINGS);
        let formulas = |entry: usize| match &self.entries[entry].step.action {
            Action::Kernel(kernel) => kernel.formulas(),
            _ => unreachable!("the entry is listed as a kernel"),
        };
        // Twins that load their array have no computation to share.
        let is_inlined = formula.reads.iter().all(|read| Some(read.node) != formula.folded);
        let is_twin = |other: &Formula| is_inlined && formula.is_twin_of(other);
        let mut candidates: Vec<usize> = recent().filter(|&entry| formulas(entry).any(is_twin)).collect();
        let twins = candidates.len();
        candidates.extend(before);
        candidates[twins..].sort_by_key(|&entry| std::cmp::Reverse(self.entries[entry].time));
        let is_large = |id: Id| self.graph[id].size() * 4 >= formula.points();
        let shares =
            |step: &Step| formula.reads.iter().any(|read| is_large(read.node) && step.needs.contains(&read.node));
        candidates.extend(recent().filter(|&entry| shares(&self.entries[entry].step)));
        let is_beside = |other: &Formula| {
            let is_shared = |read: &Read| other.reads.iter().any(|own| own.node == read.node);
            [formula, other].iter().all(|product| product.is_stranded_product(self.graph))
                && other.extents == formula.extents
                && formula.reads.iter().any(is_shared)
        };
        candidates.extend(recent().filter(|&entry| formulas(entry).any(is_beside)));
        candidates.extend(recent().take(1).filter(|&entry| match &self.entries[entry].step.action {
            Action::Kernel(kernel) => {
                let is_alike =
                    |other: &Formula| other.along.or(formula.along).is_none() && other.extents == formula.extents;
                kernel.work.saturating_add(formula.work(self.graph)) < PARALLEL_WORK
                    || kernel.formulas().count() < UNRELATED && kernel.formulas().all(is_alike)
            }
            _ => false,
        }));
        candidates.extend(recent().filter(|&entry| {
            formulas(entry).count() < UNRELATED && formulas(entry).all(|other| formula.folds_like(other))
        }));
        candidates.dedup();
        candidates
    }

    fn push(&mut self, action: Action) -> usize {
        self.clock += 1;
        self.entries.push(Entry { step: Step { action, needs: SmallVec::new() }, time: self.clock, is_needed: false });
        self.entries.len() - 1
    }
}

/// Works out how far the result of each formula of a kernel has to travel.
fn extend_reaches(graph: &Graph, schedule: &mut Schedule) {
    let Schedule { places, reaches, steps, .. } = schedule;
    let mut extend = |id: Id, reach: Reach| {
        if places[id.index()] == Place::Kernel {
            reaches[id.index()] = reach.max(reaches[id.index()]);
        }
    };
    for step in steps.iter().flatten() {
        step.needs.iter().for_each(|&id| extend(id, Reach::Buffer));
        let Action::Kernel(kernel) = &step.action else { continue };
        for nest in &kernel.nests {
            for formula in &nest.formulas {
                let elsewhere = formula.reads.iter().filter(|read| nest.formula(read.node).is_none());
                elsewhere.for_each(|read| extend(read.node, Reach::Tile));
                if graph[formula.root].op.is_in_place() {
                    extend(formula.root, Reach::Buffer);
                }
            }
        }
    }
    // What a body gives is read when it ends, by no step of its own.
    let results = graph.calls.iter().flat_map(|call| &call.bodies).flat_map(|body| &body.results);
    results.for_each(|&id| extend(graph.owner(id), Reach::Buffer));
}

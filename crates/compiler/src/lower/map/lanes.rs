//! The steps of a map's body, for a few groups of rows at once.
//!
//! The groups leave a loop when all their lanes have. A lane that has left, or did not take a branch, computes on,
//! harmlessly, but keeps none of it.

use std::mem;

use rustc_hash::FxHashMap;
use tracelift_ir::{DType, Scalar};

use super::super::emitter::Emitter;
use super::super::known::Known;
use super::super::mask::Mask;
use super::stragglers::{Patience, Stragglers};
use super::{Column, Map};
use crate::fuse::{Action, Place};
use crate::graph::{Body, Call, CallKind, Id};
use crate::index::Expr;
use crate::loop_ir::{Access, Binary, Comparison, Kind, Type, Unary, Value};

/// One vector of rows.
pub(super) struct Group<'a> {
    pub rows: Expr,
    pub mask: Mask,
    /// The lanes that the body at hand is running for.
    pub active: Value,
    /// What the emitter has while it works on this group.
    pub registers: FxHashMap<Id, Vec<Value>>,
    known: Known<'a>,
    column: Option<Column>,
}

impl<'a> Group<'a> {
    fn exchange(&mut self, emitter: &mut Emitter<'a>) {
        mem::swap(&mut emitter.registers, &mut self.registers);
        mem::swap(&mut emitter.known, &mut self.known);
        mem::swap(&mut emitter.column, &mut self.column);
    }
}

pub(super) struct Lanes<'e, 'a> {
    pub emitter: &'e mut Emitter<'a>,
    map: &'e Map<'e>,
    pub groups: Vec<Group<'a>>,
}

impl<'e, 'a> Lanes<'e, 'a> {
    /// Starts a group for each vector of rows.
    pub fn new(emitter: &'e mut Emitter<'a>, map: &'e Map, vectors: Vec<(Expr, Mask)>) -> Lanes<'e, 'a> {
        let group = |(number, (rows, mask))| {
            let active = emitter.truth(mask).unwrap_or_else(|| emitter.constant(DType::Bool, Scalar::Bool(true)));
            let column = Some(map.arrays.column(emitter, number));
            Group { rows, mask, active, registers: FxHashMap::default(), known: Known::default(), column }
        };
        let groups = vectors.into_iter().enumerate().map(group).collect();
        Lanes { emitter, map, groups }
    }

    /// Runs the body and stores its results. The first `while` may leave some rows to the `stragglers`.
    pub fn run(mut self, stragglers: Option<&Stragglers>) {
        let (call, body) = (self.map.call, &self.map.call.bodies[0]);
        self.region(body.region, stragglers);
        let alarm = self.emitter.graph.alarm(call);
        for (&row, &result) in body.results.iter().zip(&call.results).filter(|&(_, &result)| Some(result) != alarm) {
            self.each(|emitter, group| {
                emitter.for_each_element(row, |emitter, index| {
                    let value = emitter.value(row, index, group.mask);
                    emitter.store(result, &[&[group.rows], index].concat(), value, group.mask);
                });
            });
        }
    }

    fn each<R>(&mut self, mut emit: impl FnMut(&mut Emitter, &Group) -> R) -> Vec<R> {
        let run = |group: &mut Group<'a>| {
            self.emitter.indices.bound.insert(self.map.counter, group.rows);
            group.exchange(self.emitter);
            let result = emit(self.emitter, group);
            group.exchange(self.emitter);
            result
        };
        self.groups.iter_mut().map(run).collect()
    }

    fn region(&mut self, region: usize, mut stragglers: Option<&Stragglers>) {
        let (graph, schedule, arrays) = (self.emitter.graph, self.emitter.schedule, &self.map.arrays);
        for step in &schedule.steps[region] {
            match step.action {
                Action::Scalars(ref formula) if self.is_in_registers(formula.root) => {
                    self.each(|emitter, group| emitter.evaluate(formula.root, group.mask));
                }
                Action::Scalars(ref formula) => _ = self.each(|emitter, group| arrays.compute(emitter, group, formula)),
                Action::Call(id) => self.call(id, &mut stragglers),
                Action::Kernel(_) => unreachable!("a map is one kernel"),
            }
            let results = step.action.results(graph);
            self.emitter.declare_written(results.into_iter().filter(|id| graph.lane_arrays.contains(id)));
        }
    }

    fn call(&mut self, id: Id, stragglers: &mut Option<&Stragglers>) {
        let (graph, arrays) = (self.emitter.graph, &self.map.arrays);
        let call = graph.call(id).expect("the node is a call");
        let results = match call.kind {
            CallKind::Counted { .. } | CallKind::While => {
                let initial = self.gather(&self.in_registers(call, &graph[id].operands));
                self.each(|emitter, group| arrays.begin(emitter, group, id));
                match call.kind {
                    CallKind::Counted { counter, reverse, .. } => self.count(call, counter, reverse, &initial),
                    _ => self.repeat(call, initial, stragglers.take()),
                }
            }
            CallKind::Cond => {
                let indices = self.gather(&graph[id].operands);
                self.branch(call, &indices)
            }
            CallKind::Alarm => {
                let alarm = self.alarm().expect("a map with checks has an alarm");
                let raised = self.emitter.b.constant(Kind::I32, 1);
                return self.emitter.b.store(alarm, raised);
            }
            CallKind::Map { .. } | CallKind::Routine(_) => unreachable!("these do not fit in lanes"),
        };
        self.scatter(&self.in_registers(call, &call.results), &results);
    }

    fn alarm(&mut self) -> Option<Access> {
        let alarm = self.emitter.graph.alarm(self.map.call)?;
        let origin = self.emitter.indices.constant(0);
        Some(self.emitter.access(self.emitter.addresses[&alarm], origin, size_of::<i32>(), Mask::ONE))
    }

    fn is_in_registers(&self, id: Id) -> bool {
        self.emitter.schedule.place(id) == Place::Registers
    }

    /// Of a node for each result of a call, those for the results that are in registers.
    fn in_registers(&self, call: &Call, ids: &[Id]) -> Vec<Id> {
        ids.iter().zip(&call.results).filter(|&(_, &result)| self.is_in_registers(result)).map(|(&id, _)| id).collect()
    }

    /// The elements of some nodes as whole vectors, one group after another.
    fn gather(&mut self, ids: &[Id]) -> Vec<Value> {
        let gather = |emitter: &mut Emitter, group: &Group| {
            let elements: Vec<Value> = ids.iter().flat_map(|&id| emitter.elements(id, group.mask)).collect();
            elements.into_iter().map(|element| emitter.b.splat(element, emitter.lanes)).collect::<Vec<_>>()
        };
        self.each(gather).concat()
    }

    fn scatter(&mut self, ids: &[Id], elements: &[Value]) {
        let mut elements = elements.iter().copied();
        for group in &mut self.groups {
            group
                .registers
                .extend(ids.iter().map(|&id| (id, elements.by_ref().take(self.emitter.graph[id].size()).collect())));
        }
    }

    /// Runs a body for the lanes that are active and, for each group, in `chosen`.
    fn body(&mut self, call: &Call, body: &Body, carries: &[Value], chosen: &[Value]) -> Vec<Value> {
        let (graph, arrays) = (self.emitter.graph, &self.map.arrays);
        let outer: Vec<Value> =
            self.groups.iter_mut().zip(chosen).map(|(group, &new)| mem::replace(&mut group.active, new)).collect();
        self.scatter(&self.in_registers(call, &body.carries), carries);
        self.emitter.declare_written(body.carries.iter().copied().filter(|id| graph.lane_arrays.contains(id)));
        self.region(body.region, None);
        let results = self.gather(&self.in_registers(call, &body.results));
        self.each(|emitter, group| arrays.end(emitter, group, body.region));
        self.groups.iter_mut().zip(outer).for_each(|(group, active)| group.active = active);
        results
    }

    fn count(&mut self, call: &Call, counter: Id, reverse: bool, initial: &[Value]) -> Vec<Value> {
        let (position, carries) = self.emitter.begin_count(counter, reverse, initial);
        self.groups.iter_mut().for_each(|group| _ = group.registers.insert(counter, vec![position]));
        let next = self.body(call, &call.bodies[0], &carries, &[]);
        self.emitter.b.end_for(&next)
    }

    /// The first carry of each group tells which lanes are still running.
    fn repeat(&mut self, call: &Call, mut initial: Vec<Value>, stragglers: Option<&Stragglers>) -> Vec<Value> {
        let (elements, count) = (initial.len(), initial.len() / self.groups.len());
        let running_in =
            |carries: &[Value]| -> Vec<Value> { carries[..elements].iter().copied().step_by(count).collect() };
        for (group, carries) in self.groups.iter().zip(initial.chunks_mut(count)) {
            carries[0] = self.emitter.b.binary(Binary::And, carries[0], group.active);
        }
        initial.extend(stragglers.iter().flat_map(|_| Patience::full(&mut self.emitter.b).values()));
        let carries = self.emitter.b.begin_while(&initial);
        let (running, patience) = (running_in(&carries), Patience::from_values(&carries[elements..]));
        let mut goes_on = self.any(&running);
        // A lane whose check has failed might never end.
        if let Some(alarm) = self.alarm() {
            let b = &mut self.emitter.b;
            let (alarm, zero) = (b.load(alarm, Type { kind: Kind::I32, lanes: 1 }), b.constant(Kind::I32, 0));
            let is_quiet = b.compare(Comparison::Eq, alarm, zero);
            goes_on = b.binary(Binary::And, goes_on, is_quiet);
        }
        if let Some(patience) = patience {
            let any = self.emitter.b.any(goes_on);
            goes_on = self.emitter.b.binary(Binary::And, any, patience.lasts);
        }
        self.emitter.b.while_condition(goes_on);
        // A processor overlaps short passes by itself, and one after another they take far fewer registers.
        let (graph, body) = (self.emitter.graph, call.bodies[0].region);
        let is_straight = graph.regions[body].nodes.iter().all(|&id| graph.call(id).is_none());
        let together = if self.map.has_short_passes && is_straight { 1 } else { self.groups.len() };
        let (mut waiting, mut next) = (mem::take(&mut self.groups).into_iter(), Vec::new());
        for carries in carries[..elements].chunks(together * count) {
            let groups = waiting.by_ref().take(together).collect();
            let mut some = Lanes { emitter: self.emitter, map: self.map, groups };
            next.extend(some.pass(call, carries));
            self.groups.append(&mut some.groups);
        }
        next.extend(
            patience
                .map(|patience| patience.after_pass(self.emitter, &running_in(&next)).values())
                .into_iter()
                .flatten(),
        );
        let last = self.emitter.b.end_while(&next);
        stragglers.into_iter().for_each(|stragglers| stragglers.take_over(self, &running_in(&last)));
        last
    }

    /// One pass of a `while`, which changes the carries of the lanes that are running.
    fn pass(&mut self, call: &Call, carries: &[Value]) -> Vec<Value> {
        let count = carries.len() / self.groups.len();
        let running: Vec<Value> = carries.iter().copied().step_by(count).collect();
        let mut next = self.body(call, &call.bodies[0], carries, &running);
        for (position, next) in next.iter_mut().enumerate() {
            let (b, running) = (&mut self.emitter.b, running[position / count]);
            *next = if position % count == 0 {
                b.binary(Binary::And, running, *next)
            } else {
                b.select(running, *next, carries[position])
            };
        }
        next
    }

    fn branch(&mut self, call: &Call, indices: &[Value]) -> Vec<Value> {
        let graph = self.emitter.graph;
        let small = self.in_registers(call, &call.results);
        let dtypes = small.iter().flat_map(|&id| std::iter::repeat_n(graph[id].dtype, graph[id].size()));
        let zeros: Vec<Value> = dtypes.map(|dtype| self.emitter.zero(dtype)).collect();
        let mut results = zeros.repeat(self.groups.len());
        let mut left: Vec<Value> = self.groups.iter().map(|group| group.active).collect();
        for (number, body) in call.bodies.iter().enumerate() {
            let b = &mut self.emitter.b;
            let limit =
                b.constant(Kind::I32, if number + 1 < call.bodies.len() { number as u64 } else { i32::MAX as u64 });
            let choose = |(left, &index): (&mut Value, &Value)| {
                let is_chosen = b.compare(Comparison::Le, index, limit);
                let (chosen, others) = (b.binary(Binary::And, is_chosen, *left), b.unary(Unary::Not, is_chosen));
                *left = b.binary(Binary::And, others, *left);
                chosen
            };
            let chosen: Vec<Value> = left.iter_mut().zip(indices).map(choose).collect();
            let any = self.any(&chosen);
            self.emitter.b.begin_if(any);
            let mut taken = self.body(call, body, &[], &chosen);
            for (position, taken) in taken.iter_mut().enumerate() {
                *taken = self.emitter.b.select(chosen[position / zeros.len()], *taken, results[position]);
            }
            self.emitter.b.begin_else(&taken);
            results = self.emitter.b.end_if(&results);
        }
        results
    }

    pub fn any(&mut self, masks: &[Value]) -> Value {
        masks
            .iter()
            .copied()
            .reduce(|any, mask| self.emitter.b.binary(Binary::Or, any, mask))
            .expect("there is a group")
    }
}

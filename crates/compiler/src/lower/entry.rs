//! The entry function: the steps of a program in order, with its loops and branches, as scalar code that calls kernels.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tracelift_ir::Primitive;

use super::catalogue::{Catalogue, Use};
use super::emitter::Emitter;
use super::kernel::{self, Launch, TABLE, table_entry};
use super::map;
use super::mask::Mask;
use super::module::{Outlet, Parts};
use super::outline::Inherited;
use super::point::{self, Point};
use super::ring;
use crate::artifact::{Import, Symbol};
use crate::fuse::{Action, Formula, Kernel, Place, Step};
use crate::graph::{Body, Call, CallKind, Id};
use crate::loop_ir::{Array, Comparison, Kind, Type, Value};
use crate::memory::{Home, Memory, Move, Slot};

/// The parameters: the addresses of the inputs and then the outputs, the arena, the calling thread's scratch memory,
/// and what the host's functions need.
pub(super) const ARGUMENTS: usize = 0;
pub(super) const ARENA: usize = 1;
const SCRATCH: usize = 2;
pub(super) const CONTEXT: usize = 3;
pub(super) const PARAMETERS: usize = 4;

/// The kernels of a program, and how the function of each recipe is run.
#[derive(Clone, Copy)]
pub(crate) struct Kernels<'a> {
    pub catalogue: &'a Catalogue,
    pub launches: &'a [Launch],
    /// Where the pieces of the entry go as they are finished, if not into the module.
    pub outlet: Option<Outlet<'a>>,
}

/// How the entry starts kernels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Starts {
    /// In whichever way is quickest.
    Freely,
    /// Always through the host, which can then time them.
    ThroughHost,
    /// Never from a list, since that holds addresses, which would have to be written when the code is loaded.
    Unlisted,
}

pub(super) struct Entry<'a> {
    pub emitter: Emitter<'a>,
    pub memory: &'a Memory,
    pub kernels: Kernels<'a>,
    pub parts: Parts,
    pub starts: Starts,
    /// The addresses of the slots that the loops at hand exchange, or that another function has handed to this one.
    pub moved: FxHashMap<Slot, Value>,
    /// The bytes of the slots in the arena that the function is given.
    pub arena_bytes: usize,
    /// Present while this writes not the entry itself, but one of its loops as a function.
    pub inherited: Option<Inherited>,
}

impl<'a> Entry<'a> {
    pub fn new(emitter: Emitter<'a>, memory: &'a Memory, kernels: Kernels<'a>, parts: Parts) -> Entry<'a> {
        let (moved, arena_bytes) = (FxHashMap::default(), memory.arena_bytes);
        Entry { emitter, memory, kernels, parts, starts: Starts::Freely, moved, arena_bytes, inherited: None }
    }

    /// Runs the whole program. If that is cut into pieces, all but the last are functions of their own.
    pub fn program(&mut self) {
        let schedule = self.emitter.schedule;
        self.set_budgets();
        let mut start = 0;
        for &end in &schedule.cuts {
            let entry = self.emitter.begin_function(PARAMETERS);
            self.top_steps(start..end);
            let piece = self.emitter.end_function(entry);
            let b = &mut self.emitter.b;
            b.is_overfull |= piece.is_overfull;
            if !b.is_overfull {
                let piece = b.address(self.parts.add_piece(piece.finish(), self.kernels.outlet));
                let status = b.call(piece, &std::array::from_fn::<_, PARAMETERS, _>(|position| b.parameter(position)));
                b.return_if_nonzero(status);
            }
            start = end;
        }
        self.top_steps(start..schedule.steps[0].len());
        self.end_region(0, &[]);
    }

    /// Runs some steps of the top level, and the long runs of kernels among them from lists.
    fn top_steps(&mut self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let kernels = if self.starts == Starts::Unlisted { Vec::new() } else { self.run_of_kernels(start..end) };
            let next = start + kernels.len().max(1);
            if Entry::is_worth_listing(&kernels) {
                self.run_listed(&kernels)
            } else {
                self.steps(0, start..next)
            }
            start = next;
        }
    }

    /// Runs the steps of a region, and gives the elements of `results`.
    pub fn region(&mut self, region: usize, results: &[Id]) -> Vec<Value> {
        self.steps(region, 0..self.emitter.schedule.steps[region].len());
        self.end_region(region, results)
    }

    fn steps(&mut self, region: usize, positions: Range<usize>) {
        let (steps, undo) = (&self.emitter.schedule.steps[region], &self.memory.undo);
        for (position, step) in positions.map(|position| (position, &steps[position])) {
            undo.before(region, position).iter().for_each(|&save| self.save(save, Some(step)));
            self.step(step);
            self.emitter.declare_written(step.action.results(self.emitter.graph));
        }
    }

    fn end_region(&mut self, region: usize, results: &[Id]) -> Vec<Value> {
        let end = self.emitter.schedule.steps[region].len();
        self.memory.undo.before(region, end).iter().for_each(|&save| self.save(save, None));
        let elements = self.elements(results);
        self.copy(&self.memory.endings[region].copies);
        elements
    }

    fn step(&mut self, Step { action, needs }: &Step) {
        let graph = self.emitter.graph;
        match *action {
            Action::Scalars(ref formula) => self.scalars(formula, needs),
            Action::Kernel(ref kernel) => {
                kernel.formulas().for_each(|formula| self.copy(self.memory.prelude(formula.root)));
                let (using, function, tasks, number) = self.add_kernel(kernel);
                let table = self.table(&using.arrays);
                if let Some(rows) = using.rows {
                    self.reserve_table(using.arrays.len() + 1);
                    let rows = self.emitter.b.index(rows as i64);
                    self.emitter.b.store(table_entry(table, using.arrays.len()), rows);
                }
                self.launch(function, table, tasks, number);
            }
            Action::Call(id) => {
                let call = graph.call(id).expect("the node is a call");
                match call.kind {
                    CallKind::Counted { .. } if self.memory.shared.contains_key(&id) => self.share(id, needs),
                    CallKind::Counted { .. } | CallKind::While => self.repeat(id, call, needs),
                    CallKind::Cond => {
                        let index = self.elements(&graph[id].operands)[0];
                        let results = self.branch(call, index, 0, &call.bodies);
                        let results = self.emitter.unbundle(&self.small(call, &call.results), &results);
                        self.define(&call.results, &results);
                    }
                    CallKind::Map { counter } => {
                        if let Some(alarm) = graph.alarm(call) {
                            self.locate([alarm].into_iter());
                            let quiet = self.emitter.zero(graph[alarm].dtype);
                            self.emitter.store(alarm, &[], quiet, Mask::ONE);
                        }
                        self.map(id, counter, needs.iter().chain(&call.results).copied());
                    }
                    CallKind::Alarm => unreachable!("only a map has an alarm"),
                    CallKind::Routine(ref primitive) => self.routine(id, primitive, &call.results),
                }
            }
        }
    }

    fn scalars(&mut self, formula: &Formula, needs: &[Id]) {
        self.copy(self.memory.prelude(formula.root));
        self.locate(needs.iter().copied().chain([formula.root]));
        let is_in_registers = self.is_in_registers(formula.root);
        match (is_in_registers, self.emitter.is_bundled(formula)) {
            (true, true) => self.emitter.evaluate_bundles(formula),
            (true, false) => self.emitter.evaluate(formula.root, Mask::ONE),
            (false, true) => self.emitter.store_bundles(formula),
            (false, false) => {
                for index in self.emitter.every_index(&formula.extents) {
                    point::emit(&mut self.emitter, [(formula, Point { index, mask: Mask::ONE })].into_iter(), |_| ());
                }
            }
        }
        if is_in_registers {
            self.spill(formula.root);
        }
    }

    /// How a kernel is used, its function, its tasks and its number.
    pub fn add_kernel(&mut self, kernel: &Kernel) -> (&'a Use, Symbol, usize, usize) {
        let using = self.kernels.catalogue.use_of(kernel);
        let launch = &self.kernels.launches[using.recipe];
        let (function, number) = self.parts.add_kernel(using.recipe, launch, kernel, self.emitter.graph);
        (using, function, launch.tasks, number)
    }

    fn map(&mut self, id: Id, counter: Id, arrays: impl Iterator<Item = Id>) {
        let Emitter { graph, schedule, ref mut indices, machine, .. } = self.emitter;
        let memory = self.memory;
        let arrays: Vec<Id> = arrays.filter(|&id| memory.slot(id).is_some()).collect();
        let emit = |emitter: &mut Emitter| map::emit(emitter, memory, id, counter);
        let (function, launch) = kernel::function(graph, schedule, indices, machine, &arrays, emit);
        let (function, number) = self.parts.add_call(function, &launch, id, graph);
        let table = self.table(&arrays);
        self.launch(function, table, launch.tasks, number);
    }

    fn launch(&mut self, function: Symbol, table: Value, tasks: usize, number: usize) {
        let b = &mut self.emitter.b;
        let function = b.address(function);
        if tasks == 1 && self.starts != Starts::ThroughHost {
            let task = b.index(0);
            b.call(function, &[table, b.parameter(SCRATCH), task]);
        } else {
            let [tasks, number] = [tasks, number].map(|x| b.index(x as i64));
            let launcher = b.address(Symbol::Import(Import::Launch));
            b.call(launcher, &[b.parameter(CONTEXT), function, table, tasks, number]);
        }
    }

    fn routine(&mut self, id: Id, primitive: &Primitive, results: &[Id]) {
        let (graph, operands) = (self.emitter.graph, &self.emitter.graph[id].operands);
        let number = self.parts.add_routine(graph, id, primitive, results);
        let table = self.table(&operands.iter().chain(results).map(|&id| graph.owner(id)).collect::<Vec<_>>());
        let b = &mut self.emitter.b;
        let (caller, number) = (b.address(Symbol::Import(Import::Routine)), b.index(number as i64));
        let status = b.call(caller, &[b.parameter(CONTEXT), number, table]);
        b.return_if_nonzero(status);
    }

    fn repeat(&mut self, id: Id, call: &Call, needs: &[Id]) {
        let initial = self.elements(&self.small(call, &self.emitter.graph[id].operands));
        self.copy(self.memory.prelude(id));
        let last = self.outline(id, call, needs, &initial).unwrap_or_else(|| {
            // Nothing has shown that bundles would repay their shuffles in this loop.
            let bundles = self.emitter.bundles.take();
            let last = self.run_loop(call, initial);
            self.emitter.bundles = bundles;
            last
        });
        self.define(&call.results, &last);
    }

    /// Runs a loop from the first elements of its small carries, and gives their last ones. The code's own loop carries
    /// those, and then the addresses that it exchanges.
    pub fn run_loop(&mut self, call: &Call, initial: Vec<Value>) -> Vec<Value> {
        let (memory, body) = (self.memory, &call.bodies[0]);
        let results = self.small(call, &body.results);
        let mut initial = self.emitter.bundle(&results, &initial);
        let rings = &memory.endings[body.region].rings;
        let slots: Vec<Slot> = rings.iter().flatten().map(|&slot| memory.resolve(slot)).collect();
        let (elements, outer) = (initial.len(), self.moved.clone());
        initial.extend(slots.iter().map(|&slot| self.address(slot)));

        let carries = if let CallKind::Counted { counter, reverse, .. } = call.kind {
            let (position, carries) = self.emitter.begin_count(counter, reverse, &initial);
            self.define(&[counter], &[position]);
            carries
        } else {
            let carries = self.emitter.b.begin_while(&initial);
            self.emitter.b.while_condition(carries[0]);
            carries
        };
        self.emitter.declare_written(body.carries.iter().copied());
        self.moved.extend(slots.iter().copied().zip(carries[elements..].iter().copied()));
        let current = self.emitter.unbundle(&results, &carries);
        self.define(&body.carries, &current);
        let next = self.region(body.region, &results);
        let mut next = self.emitter.bundle(&results, &next);
        next.extend(ring::turned(rings, &carries[elements..]));
        let b = &mut self.emitter.b;
        let last = if matches!(call.kind, CallKind::While) { b.end_while(&next) } else { b.end_for(&next) };

        self.moved = outer;
        self.return_home(rings, &initial[elements..], &last[elements..]);
        self.emitter.unbundle(&results, &last)
    }

    /// Chooses among `bodies`, the first of which has the number `first`, by halving.
    fn branch(&mut self, call: &Call, index: Value, first: usize, bodies: &[Body]) -> Vec<Value> {
        if let [body] = bodies {
            let results = self.small(call, &body.results);
            let elements = self.region(body.region, &results);
            return self.emitter.bundle(&results, &elements);
        }
        let (low, high) = bodies.split_at(bodies.len() / 2);
        let middle = self.emitter.b.constant(Kind::I32, (first + low.len()) as u64);
        let is_low = self.emitter.b.compare(Comparison::Lt, index, middle);
        self.emitter.b.begin_if(is_low);
        let results = self.branch(call, index, first, low);
        self.emitter.b.begin_else(&results);
        let results = self.branch(call, index, first + low.len(), high);
        self.emitter.b.end_if(&results)
    }

    pub fn is_in_registers(&self, id: Id) -> bool {
        self.emitter.schedule.place(id) == Place::Registers
    }

    /// Of a node for each result of a call, those for the results that are in registers.
    pub fn small(&self, call: &Call, ids: &[Id]) -> Vec<Id> {
        ids.iter().zip(&call.results).filter(|&(_, &result)| self.is_in_registers(result)).map(|(&id, _)| id).collect()
    }

    fn elements(&mut self, ids: &[Id]) -> Vec<Value> {
        let graph = self.emitter.graph;
        self.locate(ids.iter().map(|&id| graph.owner(id)));
        ids.iter().flat_map(|&id| self.emitter.elements(id, Mask::ONE)).collect()
    }

    /// Hands out elements to those of some nodes that are in registers.
    pub fn define(&mut self, ids: &[Id], elements: &[Value]) {
        let mut elements = elements.iter().copied();
        for &id in ids {
            if self.is_in_registers(id) {
                self.emitter.registers.insert(id, elements.by_ref().take(self.emitter.graph[id].size()).collect());
                self.spill(id);
            }
        }
    }

    /// Stores an array from registers, if some kernel, routine or output wants it.
    fn spill(&mut self, id: Id) {
        if let Some(slot) = self.memory.slot(id) {
            let start = self.address(slot);
            self.emitter.store_registers(id, start);
        }
    }

    pub fn locate(&mut self, ids: impl Iterator<Item = Id>) {
        for id in ids {
            if let Some(slot) = self.memory.slot(id) {
                let address = self.address(slot);
                self.emitter.addresses.insert(id, address);
            }
        }
    }

    /// The address of the table that lies after the arena's slots, which then has room for so many words.
    pub fn reserve_table(&mut self, length: usize) -> Value {
        self.parts.table_length = self.parts.table_length.max(length);
        self.emitter.add_constant(self.emitter.b.parameter(ARENA), self.arena_bytes as i64)
    }

    /// Writes the addresses of some arrays to the table.
    pub fn table(&mut self, arrays: &[Id]) -> Value {
        let table = self.reserve_table(arrays.len());
        for (position, &id) in arrays.iter().enumerate() {
            let address = self.address(self.memory.slot(id).expect("the array is stored"));
            self.emitter.b.store(table_entry(table, position), address);
        }
        table
    }

    pub fn address(&mut self, slot: Slot) -> Value {
        let slot = self.memory.resolve(slot);
        if let Some(&address) = self.moved.get(&slot) {
            return address;
        }
        let b = &mut self.emitter.b;
        if let Some(Inherited { start, slots }) = &mut self.inherited {
            let word = table_entry(b.parameter(TABLE), *start + slots.insert_full(slot).0);
            return b.load_from(Array::CONSTANT, word, Type { kind: Kind::Index, lanes: 1 });
        }
        let argument = match *self.memory.home(slot) {
            Home::Input(position) => position,
            Home::Output(position) => self.emitter.graph.inputs.len() + position,
            Home::Constant(ref literal) => return b.address(self.parts.add_constant(slot, literal)),
            Home::Arena(offset) => return self.emitter.add_constant(self.emitter.b.parameter(ARENA), offset as i64),
            Home::Merged(_) => unreachable!("the slot was resolved"),
        };
        // Loading it again for each step is cheaper than keeping the addresses of all the arguments.
        b.load(table_entry(b.parameter(ARGUMENTS), argument), Type { kind: Kind::Index, lanes: 1 })
    }

    fn copy(&mut self, moves: &[Move]) {
        for &Move { from, to } in moves {
            let (bytes, to, from) = (self.memory.bytes(to), self.address(to), self.address(from));
            self.copy_bytes(to, from, bytes);
        }
    }

    pub fn copy_bytes(&mut self, to: Value, from: Value, bytes: usize) {
        let b = &mut self.emitter.b;
        let (copier, bytes) = (b.address(Symbol::Import(Import::Copy)), b.index(bytes as i64));
        b.call(copier, &[to, from, bytes]);
    }
}

//! What lowering collects: functions, and all that they refer to.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use tracelift_ir::{Literal, Primitive, Type};

use super::kernel::Launch;
use super::list::List;
use crate::artifact::{Code, KernelSummary, Layout, Routine, Summary, Symbol};
use crate::fuse::Kernel;
use crate::graph::{CallKind, Graph, Id};
use crate::loop_ir::Function;
use crate::memory::{Memory, Slot};

/// An artifact whose functions are still in the loop IR.
pub(crate) struct Module {
    /// What each [`Symbol::Function`] names. The first is the entry.
    pub units: Vec<Unit>,
    pub constants: Vec<Literal>,
    pub routines: Vec<Routine>,
    pub layout: Layout,
    pub summary: Summary,
}

/// A part of a module's code.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    /// The kernel whose recipe is at this position of the catalogue.
    Kernel(usize),
    Function(Function),
    /// The function at this position, which has gone to the [`Outlet`].
    Sent(usize),
    List(List),
}

/// Takes a finished function and its position. The function names no later one.
pub(crate) type Outlet<'a> = &'a dyn Fn(usize, Function);

/// A module under construction.
#[derive(Default)]
pub(super) struct Parts {
    /// The position of each unit but the entry.
    units: FxHashMap<Unit, usize>,
    kernels: Vec<KernelSummary>,
    routines: Vec<Routine>,
    constants: IndexMap<Slot, Literal>,
    /// The most words that a function or a routine is given in its table.
    pub table_length: usize,
    pub scratch_bytes: usize,
    largest_tile: usize,
}

impl Parts {
    /// The function of a kernel that has this recipe, and the kernel's own number.
    pub fn add_kernel(&mut self, recipe: usize, launch: &Launch, kernel: &Kernel, graph: &Graph) -> (Symbol, usize) {
        let results = kernel.formulas().map(|formula| (graph.label(formula.root), ty(graph, formula.root))).collect();
        let nodes = kernel.formulas().flat_map(|formula| formula.inlined.iter().copied().chain([formula.root]));
        (self.add(Unit::Kernel(recipe)), self.record(launch, results, lines(graph, nodes)))
    }

    /// The same for a map or a shared loop.
    pub fn add_call(&mut self, function: Function, launch: &Launch, id: Id, graph: &Graph) -> (Symbol, usize) {
        let rows = graph.call(id).into_iter().flat_map(|call| &call.results);
        let results = rows.map(|&rows| (graph.label(id), ty(graph, rows))).collect();
        (self.add_function(function), self.record(launch, results, lines(graph, [id])))
    }

    pub fn add_function(&mut self, function: Function) -> Symbol {
        self.add(Unit::Function(function))
    }

    /// Adds a piece of the entry, which goes to the outlet if there is one.
    pub fn add_piece(&mut self, function: Function, outlet: Option<Outlet>) -> Symbol {
        let Some(outlet) = outlet else { return self.add_function(function) };
        let position = self.units.len() + 1;
        outlet(position, function);
        self.add(Unit::Sent(position))
    }

    pub fn add(&mut self, unit: Unit) -> Symbol {
        let next = self.units.len() + 1;
        Symbol::Function(*self.units.entry(unit).or_insert(next))
    }

    fn record(&mut self, launch: &Launch, results: Vec<(String, Type)>, lines: Vec<(&'static str, u32)>) -> usize {
        self.scratch_bytes = self.scratch_bytes.max(launch.scratch.most);
        self.largest_tile = self.largest_tile.max(launch.largest_tile);
        self.kernels.push(KernelSummary { results, tasks: launch.tasks, lines });
        self.kernels.len() - 1
    }

    /// The number of the routine that a call makes.
    pub fn add_routine(&mut self, graph: &Graph, call: Id, primitive: &Primitive, results: &[Id]) -> usize {
        let [operands, results] =
            [&graph[call].operands[..], results].map(|ids| ids.iter().map(|&id| ty(graph, id)).collect());
        let scale = graph.call(call).expect("a routine is a call").scale;
        self.routines.push(Routine {
            primitive: primitive.clone(),
            operands,
            results,
            scale,
            source: graph.source(call),
        });
        self.routines.len() - 1
    }

    pub fn add_constant(&mut self, slot: Slot, literal: &Literal) -> Symbol {
        Symbol::Constant(self.constants.insert_full(slot, literal.clone()).0)
    }

    pub fn finish(self, entry: Function, graph: &Graph, memory: &Memory) -> Module {
        let mut units: Vec<_> = self.units.into_iter().chain([(Unit::Function(entry), 0)]).collect();
        units.sort_by_key(|&(_, position)| position);
        let [inputs, outputs] =
            [&graph.inputs, &graph.outputs].map(|ids| ids.iter().map(|&id| graph[id].bytes()).collect());
        let layout = Layout {
            inputs,
            outputs,
            state: graph.state.clone(),
            // The table of addresses follows the arrays.
            arena: memory.arena_bytes + (size_of::<u64>() * self.table_length).next_multiple_of(Code::ALIGNMENT),
            scratch: self.scratch_bytes,
            is_parallel: self.kernels.iter().any(|kernel| kernel.tasks > 1),
            is_ordered: graph.ids().filter_map(|id| graph.call(id)).any(|call| matches!(call.kind, CallKind::Alarm)),
        };
        let largest_intermediate = memory.largest().max(self.largest_tile);
        Module {
            units: units.into_iter().map(|(unit, _)| unit).collect(),
            constants: self.constants.into_values().collect(),
            routines: self.routines,
            layout,
            summary: Summary { kernels: self.kernels, array_bytes: memory.arena_bytes, largest_intermediate },
        }
    }
}

/// The lines that some nodes came from, in order.
fn lines(graph: &Graph, nodes: impl IntoIterator<Item = Id>) -> Vec<(&'static str, u32)> {
    let mut sources: Vec<_> = nodes.into_iter().filter_map(|id| graph.source(id)).collect();
    // Neighbours mostly have the very same source, which is quicker to see than that their files are equal.
    sources.dedup_by(|a, b| a.location().zip(b.location()).is_some_and(|(a, b)| std::ptr::eq(a, b)));
    let mut lines: Vec<_> = sources.into_iter().map(|at| (at.file(), at.line())).collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

fn ty(graph: &Graph, id: Id) -> Type {
    Type::new(graph[id].dtype, &graph[id].shape)
}

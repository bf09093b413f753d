//! A loop over small arrays as a function of its own, so that it can keep those arrays in wide vectors.
//!
//! The loop is written both with [bundles](super::bundle) and with scalars. Unless the bundles repay the call, it stays in
//! the entry. The function's one parameter is a table. That holds the first values of its carries, which it replaces by
//! their last ones, then the elements that it reads from the entry's registers, and then the addresses of its arrays.

use indexmap::IndexSet;
use tracelift_ir::DType;

use super::emitter::Emitter;
use super::entry::Entry;
use super::kernel::{TABLE, table_entry};
use super::module::Parts;
use crate::element;
use crate::fuse::{Action, Step};
use crate::graph::{Call, CallKind, Id};
use crate::loop_ir::{Function, Value};
use crate::memory::Slot;
use crate::tuning::{CYCLES_TO_PASS_ELEMENT, MIN_BUNDLED};

/// The slots whose addresses a loop's function finds in its table.
pub(super) struct Inherited {
    /// The position of the first.
    pub start: usize,
    pub slots: IndexSet<Slot>,
}

impl Entry<'_> {
    /// Runs a loop as a function, if it gains by that, and gives the last values of its small carries.
    pub fn outline(&mut self, id: Id, call: &Call, needs: &[Id], initial: &[Value]) -> Option<Vec<Value>> {
        let (graph, registers) = (self.emitter.graph, &self.emitter.registers);
        if !call.is_long_loop(graph) || self.largest_small_array(call.bodies[0].region)? < MIN_BUNDLED {
            return None;
        }
        let given: Vec<Id> = needs.iter().copied().filter(|id| registers.contains_key(id)).collect();
        let elements: Vec<Value> = initial.iter().chain(given.iter().flat_map(|id| &registers[id])).copied().collect();
        let nodes = self.small(call, &call.results).into_iter().chain(given.iter().copied());
        let dtypes: Vec<DType> = nodes.flat_map(|id| std::iter::repeat_n(graph[id].dtype, graph[id].size())).collect();

        let (function, slots) = self.write_loop(call, &given, &dtypes, initial.len(), true)?;
        let scalars = self.write_loop(call, &given, &dtypes, initial.len(), false)?.0;
        let gain = scalars.cycles_of_pass().checked_sub(function.cycles_of_pass())? as usize;
        // A `while` inside another loop is often a guard that seldom makes a pass.
        let passes = if let CallKind::Counted { counter, .. } = call.kind { graph.length(counter) } else { 1 };
        let is_repeated = graph.regions[graph[id].region].loops > 0;
        if is_repeated && gain.saturating_mul(passes) < CYCLES_TO_PASS_ELEMENT * elements.len() {
            return None;
        }

        let table = self.reserve_table(elements.len() + slots.len());
        for (position, (&element, &dtype)) in elements.iter().zip(&dtypes).enumerate() {
            element::store(&mut self.emitter.b, dtype, table_entry(table, position), element);
        }
        for (position, slot) in (elements.len()..).zip(slots) {
            let address = self.address(slot);
            self.emitter.b.store(table_entry(table, position), address);
        }
        let function = self.emitter.b.address(self.parts.add_function(function));
        self.emitter.b.call(function, &[table]);
        Some(load_elements(&mut self.emitter, table, &dtypes[..initial.len()]))
    }

    /// The size of the largest array that a region and its branches compute in registers, unless they call anything or loop.
    fn largest_small_array(&self, region: usize) -> Option<usize> {
        let (graph, memory) = (self.emitter.graph, self.memory);
        let (steps, ending) = (&self.emitter.schedule.steps[region], &memory.endings[region]);
        let saves = (0..=steps.len()).any(|position| !memory.undo.before(region, position).is_empty());
        if saves || !ending.copies.is_empty() || !ending.rings.is_empty() {
            return None;
        }
        let size = |step: &Step| match step.action {
            Action::Scalars(ref formula) if memory.prelude(formula.root).is_empty() => {
                Some(if self.is_in_registers(formula.root) { graph[formula.root].size() } else { 0 })
            }
            Action::Call(id) => {
                let call = graph.call(id).filter(|call| matches!(call.kind, CallKind::Cond))?;
                call.bodies.iter().try_fold(0, |most, body| Some(most.max(self.largest_small_array(body.region)?)))
            }
            _ => None,
        };
        steps.iter().try_fold(0, |most, step| Some(most.max(size(step)?)))
    }

    /// The function and the slots that it needs, unless one of its vectors turns out too wide.
    fn write_loop(
        &mut self,
        call: &Call,
        given: &[Id],
        dtypes: &[DType],
        carried: usize,
        has_bundles: bool,
    ) -> Option<(Function, IndexSet<Slot>)> {
        let Emitter { graph, schedule, ref mut indices, machine, .. } = self.emitter;
        let mut emitter = Emitter::new(graph, schedule, indices, machine, 1);
        emitter.bundles = has_bundles.then(Default::default);
        let table = emitter.b.parameter(TABLE);
        let mut elements = load_elements(&mut emitter, table, dtypes).into_iter();
        let initial: Vec<Value> = elements.by_ref().take(carried).collect();
        emitter.registers.extend(given.iter().map(|&id| (id, elements.by_ref().take(graph[id].size()).collect())));

        let inherited = Some(Inherited { start: dtypes.len(), slots: IndexSet::new() });
        let mut inner = Entry { inherited, ..Entry::new(emitter, self.memory, self.kernels, Parts::default()) };
        let last = inner.run_loop(call, initial);
        let Entry { emitter: Emitter { mut b, .. }, inherited, .. } = inner;
        for (position, (element, &dtype)) in last.into_iter().zip(dtypes).enumerate() {
            element::store(&mut b, dtype, table_entry(table, position), element);
        }
        (!b.is_overfull).then(|| b.finish()).zip(inherited.map(|inherited| inherited.slots))
    }
}

fn load_elements(emitter: &mut Emitter, table: Value, dtypes: &[DType]) -> Vec<Value> {
    let load = |(position, &dtype)| element::load(&mut emitter.b, dtype, table_entry(table, position), 1, None);
    dtypes.iter().enumerate().map(load).collect()
}

//! Independent loops whose passes threads share.
//!
//! The body becomes a function like the entry, with its own loops, kernels and routines, which runs a range of passes.
//! Its arena lies in the scratch memory of the thread, and its arguments are the arrays from outside the loop.

use std::mem;

use super::emitter::Emitter;
use super::entry::{ARGUMENTS, CONTEXT, Entry, PARAMETERS};
use super::kernel::{Launch, table_entry, task_count};
use crate::artifact::{Code, Import, Symbol};
use crate::graph::{Call, CallKind, Id};
use crate::loop_ir::{Binary, Kind, Type};
use crate::machine::Machine;

/// The parameter that follows those of an entry.
const TASK: usize = PARAMETERS;

impl Entry<'_> {
    pub fn share(&mut self, id: Id, needs: &[Id]) {
        let (graph, schedule, memory) = (self.emitter.graph, self.emitter.schedule, self.memory);
        let call = graph.call(id).expect("the node is a call");
        let arrays: Vec<Id> =
            needs.iter().chain(&call.results).copied().filter(|&id| memory.slot(id).is_some()).collect();
        let most_tasks = task_count(memory.shared[&id], self.emitter.machine.threads);

        let machine = Machine { threads: 1, ..self.emitter.machine };
        let emitter = Emitter::new(graph, schedule, self.emitter.indices, machine, PARAMETERS + 1).narrowed();
        let passes = Entry::new(emitter, memory, self.kernels, mem::take(&mut self.parts));
        let mut passes = Entry { starts: self.starts, arena_bytes: memory.own_arena(id), ..passes };
        let earlier_scratch = mem::take(&mut passes.parts.scratch_bytes);
        let mut launch = Launch { tasks: passes.run_passes(call, &arrays, most_tasks), ..Launch::default() };
        let (function, mut parts) = (passes.emitter.b.finish(), passes.parts);
        let arena = passes.arena_bytes + (size_of::<u64>() * parts.table_length).next_multiple_of(Code::ALIGNMENT);
        launch.scratch.most = arena + mem::replace(&mut parts.scratch_bytes, earlier_scratch);
        let (function, number) = parts.add_call(function, &launch, id, graph);
        self.parts = parts;

        let (table, b) = (self.table(&arrays), &mut self.emitter.b);
        let [sharer, function] = [Symbol::Import(Import::Share), function].map(|symbol| b.address(symbol));
        let [tasks, number, arena] = [launch.tasks, number, arena].map(|x| b.index(x as i64));
        let status = b.call(sharer, &[b.parameter(CONTEXT), function, table, tasks, number, arena]);
        b.return_if_nonzero(status);
    }

    /// Writes the function of one task, and gives the number of tasks. Those ascend as the passes do, so the lowest that
    /// fails has the first failure.
    fn run_passes(&mut self, call: &Call, arrays: &[Id], most_tasks: usize) -> usize {
        let CallKind::Counted { counter, reverse, .. } = call.kind else { unreachable!("the loop is counted") };
        let (body, length) = (&call.bodies[0], self.emitter.graph.length(counter));
        for (position, slot) in arrays.iter().filter_map(|&id| self.memory.slot(id)).enumerate() {
            let access = table_entry(self.emitter.b.parameter(ARGUMENTS), position);
            self.moved.insert(slot, self.emitter.b.load(access, Type { kind: Kind::Index, lanes: 1 }));
        }
        let span = length.div_ceil(most_tasks);
        let window = self.emitter.window(self.emitter.b.parameter(TASK), span);
        let end = self.emitter.with_constant(Binary::Min, window.end, length as i64);
        let (pass, _) = self.emitter.b.begin_nonempty_for(window.start, end, 1, &[]);
        let position = self.emitter.counter_at(pass, counter, reverse);
        self.define(&[counter], &[position]);
        self.emitter.declare_written(body.carries.iter().copied());
        self.region(body.region, &[]);
        self.emitter.b.end_for(&[]);
        length.div_ceil(span)
    }
}

//! Maps as kernels: each lane runs the body for one row, loops and branches included.
//!
//! A few *groups* of rows, a vector each, run together. [`lanes`] writes their steps, [`arrays`] what they keep in memory,
//! and [`stragglers`] the second run of the rows that would have held the others up.

mod arrays;
mod lanes;
mod stragglers;

use arrays::Arrays;
pub(super) use arrays::Column;
use lanes::Lanes;
use stragglers::Stragglers;

use super::emitter::Emitter;
use super::kernel::{Launch, TASK, task_count};
use super::sweep::Sweep;
use crate::element;
use crate::graph::{Call, CallKind, Graph, Id, Op};
use crate::memory::Memory;
use crate::tuning::{GROUPED_CODE, LIKELY_PASSES, LONG_PASS, MAX_LANE_ARRAY, SHORT_PASS, STRAGGLER_ROWS};

/// What all the groups of a map share.
struct Map<'m> {
    call: &'m Call,
    counter: Id,
    arrays: Arrays<'m>,
    has_short_passes: bool,
}

/// What a body is like, with those inside it.
#[derive(Default)]
struct Survey {
    /// The cost of its code, and that of running it.
    code: usize,
    work: usize,
    /// The cost of the longest pass of any loop, the loops inside that aside.
    longest_pass: Option<usize>,
    is_wide: bool,
}

impl Survey {
    /// Gives the cost of the region without its loops.
    fn add(&mut self, graph: &Graph, region: usize, passes: usize) -> usize {
        let mut straight = 0;
        for &id in &graph.regions[region].nodes {
            let node = &graph[id];
            let dtype = node.operands.last().map_or(node.dtype, |&last| graph[last].dtype);
            let (cost, widest) = match &node.op {
                Op::Elementwise(primitive) => (
                    node.size() * element::cost(primitive, dtype) as usize,
                    element::widest_kind_size(primitive, dtype),
                ),
                Op::Counter(_) => continue,
                op if op.is_view() => (0, 4),
                Op::Update | Op::Scatter(..) if graph.lane_arrays.contains(&id) => (graph.operand(id, 1).size(), 4),
                Op::Carry | Op::Result | Op::Undefined if graph.lane_arrays.contains(&id) => (0, 4),
                _ => (node.size().min(MAX_LANE_ARRAY), 4),
            };
            self.is_wide |= node.dtype.size().max(widest) == 8;
            (straight, self.code) = (straight + cost, self.code + cost);
            self.work = self.work.saturating_add(cost.saturating_mul(passes));
            let Some(call) = graph.call(id) else { continue };
            let times = match call.kind {
                CallKind::Counted { counter, .. } => graph.length(counter),
                CallKind::While => LIKELY_PASSES,
                _ => 1,
            };
            for body in &call.bodies {
                match self.add(graph, body.region, passes.saturating_mul(times)) {
                    pass if times > 1 => self.longest_pass = self.longest_pass.max(Some(pass)),
                    once => straight += once,
                }
            }
        }
        straight
    }

    /// A loop over few values waits on its own results, unless other groups give the processor more to do.
    fn groups(&self, width: usize) -> usize {
        let wanted = match self.longest_pass {
            Some(..=SHORT_PASS) => 3 + usize::from(width == 512),
            Some(..=LONG_PASS) => 2,
            _ => 1,
        };
        wanted.min(GROUPED_CODE / self.code.max(1)).max(1)
    }
}

pub(super) fn emit(emitter: &mut Emitter, memory: &Memory, id: Id, counter: Id) -> Launch {
    let (graph, threads) = (emitter.graph, emitter.machine.threads);
    let (call, length) = (graph.call(id).expect("the node is a call"), graph.length(counter));
    let is_wide = emitter.is_wide || call.results.iter().any(|&id| graph[id].dtype.size() == 8);
    let mut survey = Survey { is_wide, ..Survey::default() };
    survey.add(graph, call.bodies[0].region, 1);
    let lanes = (emitter.b.width() / if survey.is_wide { 64 } else { 32 }).min(length.next_power_of_two());
    emitter.lanes = lanes;
    let tasks = task_count(survey.work.saturating_mul(length) / lanes, threads);
    let cached = emitter.machine.l2_bytes / 4 / (lanes * memory.own_arena(id)).max(1);
    let step = lanes * survey.groups(emitter.b.width()).min(cached).min(length / lanes / threads.min(tasks)).max(1);

    // A task takes its rows in rounds, after each of which it runs that round's stragglers.
    let share = length.div_ceil(tasks);
    let is_impatient = Stragglers::may_pay(graph, call, length, survey.code * step / lanes);
    let rounds = if is_impatient { share.div_ceil(STRAGGLER_ROWS) } else { 1 };
    let round = share.div_ceil(rounds).next_multiple_of(step);
    let mut launch = Launch { tasks: length.div_ceil(rounds * round), ..Launch::default() };
    let arrays = Arrays::new(emitter, memory, id, step, &mut launch.scratch);
    let map = Map { call, counter, arrays, has_short_passes: matches!(survey.longest_pass, Some(..=SHORT_PASS)) };
    let stragglers = is_impatient.then(|| Stragglers::new(emitter, round, step, &mut launch.scratch));

    let window = (launch.tasks > 1).then(|| emitter.window(emitter.b.parameter(TASK), rounds));
    let run_round = |emitter: &mut Emitter, number| {
        let window = (round < length).then(|| emitter.window(number, round));
        stragglers.iter().for_each(|stragglers| stragglers.clear(emitter));
        emitter.for_each(Sweep::new(length, step, window), |emitter, first, count| {
            let groups = emitter.vectors(first, count);
            Lanes::new(emitter, &map, groups).run(stragglers.as_ref().filter(|_| count == step));
        });
        stragglers.iter().for_each(|stragglers| stragglers.run(emitter, &map));
    };
    if rounds == 1 {
        let task = emitter.b.parameter(TASK);
        run_round(emitter, task);
    } else {
        emitter.for_each(Sweep::new(length.div_ceil(round), 1, window), |emitter, number, _| {
            let number = emitter.scalar(number);
            run_round(emitter, number);
        });
    }
    launch
}

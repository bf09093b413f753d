//! Overlaps the long chains of an innermost loop.
//!
//! A pass through an exponential is one chain of a hundred cycles, and a processor looks too few instructions ahead to
//! fill that wait with later passes. So such a loop is unrolled, and its statements are put in the order in which
//! their operands arrive. No operation changes, nor does the order of any sum.

mod graph;
mod order;
mod replay;

use graph::Graph;

use super::Builder;
use crate::loop_ir::{Binary, Carry, NARROW, Scope, Statement, Value};
use crate::tuning::{
    FEWEST_OVERLAPPED_PASSES, HIDDEN_CYCLES, ISSUE_WIDTH, MANY_OVERLAPPED_PASSES, MOST_IN_STEP, MOST_OVERLAPPED,
    MOST_OVERLAPPED_STATEMENTS, MOST_STATEMENTS_IN_STEP,
};

/// The parts of a [`Statement::For`].
pub(super) struct CountedLoop {
    pub counter: Value,
    pub start: Value,
    pub end: Value,
    pub step: i64,
    pub carries: Vec<Carry>,
    pub body: Scope,
}

impl Builder {
    /// Adds a loop that has just been closed, after an unrolled one that makes most of its passes if that pays.
    pub(super) fn push_overlapped(&mut self, mut repeated: CountedLoop, may_unroll: bool) -> Option<Vec<Value>> {
        // If the loop declares a write, its loads may have to wait for the stores before them.
        let is_calm = self.last_write.values <= repeated.counter.0 as usize;
        let graph = Graph::new(self, &repeated, is_calm);
        if let Some(graph) = graph.filter(|graph| graph.span > HIDDEN_CYCLES * ISSUE_WIDTH) {
            // Cranelift would take milliseconds over the copies.
            let copies = if is_calm && may_unroll && self.width > NARROW { self.copies(&repeated, &graph) } else { 1 };
            if copies > 1 {
                self.unroll(&mut repeated, copies);
                if self.runs(repeated.start, repeated.end) == Some(false) {
                    return Some(repeated.carries.iter().map(|carry| carry.initial).collect());
                }
            } else {
                let registers = if self.width == 512 { 32 } else { 16 };
                repeated.body = order::reordered(repeated.body, &graph, registers);
            }
        }
        let CountedLoop { counter, start, end, step, carries, body } = repeated;
        self.push(Statement::For { counter, start, end, step, carries, body });
        None
    }

    /// How many passes have enough work together to fill the wait of one.
    fn copies(&self, repeated: &CountedLoop, graph: &Graph) -> usize {
        let length = self.as_constant(repeated.end).zip(self.as_constant(repeated.start));
        let passes = length.map_or(i64::MAX, |(end, start)| end.wrapping_sub(start) as i64 / repeated.step);
        if self.depth() == 0 && passes.saturating_mul(self.calls as i64) < FEWEST_OVERLAPPED_PASSES {
            return 1;
        }
        let wanted = (graph.span / graph.work.max(graph.recurrence).max(1)).next_power_of_two() as usize;
        // A long body, such as that of a normal draw, still gains by a second copy, unless much of it is in branches.
        let is_straight = 4 * graph.nodes.len() >= 3 * graph.statements;
        let pair = if is_straight && graph.statements <= MOST_OVERLAPPED_STATEMENTS { 2 } else { 1 };
        let most = MOST_OVERLAPPED.min(MOST_OVERLAPPED_STATEMENTS / graph.statements).max(pair).min(passes as usize);
        let usual = 1 << wanted.min(most).max(1).ilog2();
        // The passes that are left over run alone, so only a long loop can afford more copies.
        if graph.is_long_chain() && usual > 1 && passes >= MANY_OVERLAPPED_PASSES {
            return wanted.min(MOST_IN_STEP).min(MOST_STATEMENTS_IN_STEP / graph.statements).max(usual);
        }
        usual
    }

    /// Adds a loop of several copies of the body, and leaves the rest of the passes to the old one.
    fn unroll(&mut self, repeated: &mut CountedLoop, copies: usize) {
        let long_step = repeated.step * copies as i64;
        let [zero, step, round_up] = [0, long_step, repeated.step - 1].map(|constant| self.index(constant));
        let length = self.binary(Binary::Sub, repeated.end, repeated.start);
        let length = self.binary(Binary::Add, length, round_up);
        let length = self.binary(Binary::Max, length, zero);
        let passes = self.binary(Binary::Div, length, step);
        let length = self.binary(Binary::Mul, passes, step);
        let end = self.binary(Binary::Add, repeated.start, length);

        let initial: Vec<_> = repeated.carries.iter().map(|carry| carry.initial).collect();
        let (counter, mut carries) = self.begin_for(repeated.start, end, long_step, &initial);
        for copy in 0..copies {
            let offset = self.index(repeated.step * copy as i64);
            let counter = self.binary(Binary::Add, counter, offset);
            carries = self.replay(repeated, counter, &carries);
        }
        let results = self.close_for(&carries, false);
        repeated.start = end;
        repeated.carries.iter_mut().zip(results).for_each(|(carry, result)| carry.initial = result);
    }
}

//! The order of the statements of a loop's body.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::graph::{Graph, Node};
use crate::loop_ir::Scope;

/// The candidates that are looked at in each step, which keeps the time linear.
const SIGHT: usize = 16;
/// The registers that statements may run ahead by even if that spills, which costs less than waiting.
const LEAST_SPARE: i32 = 8;
/// The values that may lack a register for the sake of keeping passes in step.
const FEW_SPILLS: i32 = 4;

/// The registers in use, as statements are placed.
#[derive(Clone)]
struct Pressure<'a> {
    nodes: &'a [Node],
    /// The reads of each node's results that are still to come.
    reads: Vec<u32>,
    live: i32,
}

impl<'a> Pressure<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut reads: Vec<_> = nodes.iter().map(|node| u32::from(node.escapes)).collect();
        nodes.iter().flat_map(|node| &node.operands).for_each(|&operand| reads[operand as usize] += 1);
        Pressure { nodes, reads, live: 0 }
    }

    fn growth(&self, number: usize) -> i32 {
        let node = &self.nodes[number];
        let freed = node.operands.iter().filter(|&&operand| self.reads[operand as usize] == 1);
        let made = if self.reads[number] > 0 { node.results } else { 0 };
        made as i32 - freed.map(|&operand| self.nodes[operand as usize].results as i32).sum::<i32>()
    }

    /// Gives the registers in use before the node.
    fn place(&mut self, number: usize) -> i32 {
        let before = self.live;
        self.live += self.growth(number);
        self.nodes[number].operands.iter().for_each(|&operand| self.reads[operand as usize] -= 1);
        before
    }
}

/// The statements of a body, in an order that leaves a processor little to wait for.
pub fn reordered(body: Scope, graph: &Graph, registers: i32) -> Scope {
    let order = in_step(graph, registers).unwrap_or_else(|| by_arrival(graph, registers));
    let mut statements: Vec<_> = body.into_iter().map(Some).collect();
    order.into_iter().filter_map(|number| statements[number].take()).collect()
}

/// Those first that are furthest from the end of the body, unless that needs too many registers. The copies of a pass are
/// then in step, and share the loads of what has no register of its own, such as the weights of a stencil.
fn in_step(graph: &Graph, registers: i32) -> Option<Vec<usize>> {
    let nodes = &graph.nodes[..];
    let mut heights: Vec<u32> = nodes.iter().map(|node| node.latency).collect();
    for (number, node) in nodes.iter().enumerate().rev() {
        for earlier in node.operands.iter().chain(&node.after).map(|&earlier| earlier as usize) {
            heights[earlier] = heights[earlier].max(heights[number] + nodes[earlier].latency);
        }
    }
    let mut order: Vec<usize> = (0..nodes.len()).collect();
    order.sort_by_key(|&number| Reverse(heights[number]));
    let mut pressure = Pressure::new(nodes);
    let peak = order.iter().map(|&number| pressure.place(number)).max()? + graph.carries as i32;
    (peak <= registers + FEW_SPILLS).then_some(order)
}

/// List scheduling: the oldest statement whose operands have arrived goes next, as in a processor with a long sight.
///
/// The given order is taken to be thrifty with registers. Statements may run ahead of it by only as many as it spares.
fn by_arrival(graph: &Graph, registers: i32) -> Vec<usize> {
    let nodes = &graph.nodes[..];
    let mut pressure = Pressure::new(nodes);
    let mut in_order = pressure.clone();
    let usual: Vec<_> = (0..nodes.len()).map(|number| in_order.place(number)).collect();
    let peak = usual.iter().copied().max().unwrap_or(0) + graph.carries as i32;
    // Where the longest chain outlasts all the work, a whole pass may run ahead of the one before, or all passes in step.
    let ahead = if graph.is_long_chain() {
        nodes.len() as i32
    } else if graph.span > graph.work {
        peak
    } else {
        0
    };
    let spare = (registers - peak).max(LEAST_SPARE).max(ahead);

    let mut followers = vec![SmallVec::<[u32; 4]>::new(); nodes.len()];
    let mut awaited: Vec<_> = nodes.iter().map(|node| node.operands.len() + node.after.len()).collect();
    for (number, node) in (0..).zip(nodes) {
        node.operands.iter().chain(&node.after).for_each(|&earlier| followers[earlier as usize].push(number));
    }
    // In descending order, so that the oldest are quick to remove.
    let mut candidates: Vec<_> = (0..nodes.len()).rev().filter(|&number| awaited[number] == 0).collect();
    let (mut arrivals, mut now) = (vec![0; nodes.len()], 0);
    let mut ordered = Vec::with_capacity(nodes.len());

    while let Some(&oldest) = candidates.last() {
        let room = usual[oldest] + spare - pressure.live;
        let in_sight = candidates.iter().enumerate().rev().take(SIGHT);
        let allowed = in_sight.filter(|&(_, &number)| number == oldest || pressure.growth(number) <= room.max(0));
        let (place, _) = allowed.min_by_key(|&(_, &number)| now.max(arrivals[number])).expect("the oldest is allowed");
        let number = candidates.remove(place);
        now = now.max(arrivals[number]);
        for follower in followers[number].iter().map(|&follower| follower as usize) {
            arrivals[follower] = arrivals[follower].max(now + nodes[number].latency);
            awaited[follower] -= 1;
            if awaited[follower] == 0 {
                candidates.insert(candidates.partition_point(|&candidate| candidate > follower), follower);
            }
        }
        now += u32::from(nodes[number].issues);
        pressure.place(number);
        ordered.push(number);
    }
    ordered
}

//! Which arrays may be kept in registers, one element in each.
//!
//! Outside a map those are the tiny ones, unless vectors do better. A loop decides that for all the tiny arrays that
//! are computed from one another together, since each passage between scalars and a vector costs a store, a call and a
//! load. If it chooses vectors, they are treated like larger arrays, so the costs meet where arrays cease to be tiny.
//! A long loop that has nothing but tiny arrays needs no such choice, since its registers can be vectors themselves.

use rustc_hash::FxHashMap;

use super::cost::{can_inline, own_cost, steps};
use crate::graph::{Call, CallKind, Families, Graph, Id, Op};
use crate::loop_ir::NARROW;
use crate::tuning::{KERNEL_COST, LONG_FORMULA, TINY, TINY_WORK, WIDEST_ROW};

pub(super) struct Registers {
    holds: Vec<bool>,
    /// For each region, whether it is in such a loop.
    is_closed: Vec<bool>,
}

impl Registers {
    pub fn choose(graph: &Graph) -> Registers {
        let region = |id: Id| &graph.regions[graph[id].region];
        let mut holds = vec![false; graph.node_count()];
        for id in graph.ids() {
            holds[id.index()] =
                if region(id).mapped { !graph.lane_arrays.contains(&id) } else { graph[id].size() <= TINY };
        }
        // One or two elements are always scalars.
        let is_open = |id: Id| {
            let is_repeated = region(id).loops > 0 || graph[id].op == Op::Result;
            is_repeated && !region(id).mapped && (3..=TINY).contains(&graph[id].size())
        };
        let mut families = Families::default();
        for id in graph.ids().filter(|&id| !graph.calls.is_empty() && (is_open(id) || graph.call(id).is_some())) {
            let pairs = graph[id].operands.iter().map(|&operand| [id, operand]).chain(graph.versions(id));
            pairs.filter(|pair| pair.iter().all(|&id| is_open(id))).for_each(|[a, b]| families.join(a, b));
        }
        let mut is_closed = vec![false; graph.regions.len()];
        for call in
            graph.ids().filter(|&id| !region(id).mapped && !graph.is_shareable(id)).filter_map(|id| graph.call(id))
        {
            if call.is_long_loop(graph) && needs_no_kernel(graph, call) {
                close(graph, call, &mut is_closed);
            }
        }
        let mut savings: FxHashMap<Id, isize> = FxHashMap::default();
        for id in graph.ids().filter(|&id| is_open(id) && region(id).loops > 0 && !is_closed[graph[id].region]) {
            let [scalars, vector] = costs(graph, id).map(|cost| cost.min(1 << 20) as isize);
            *savings.entry(families.head(id)).or_default() += scalars - vector;
        }
        for id in graph.ids().filter(|&id| is_open(id)) {
            holds[id.index()] = savings.get(&families.head(id)).is_none_or(|&saved| saved <= KERNEL_COST as isize);
        }
        statistics_of_rows(graph).chain(long_formulas(graph)).for_each(|id| holds[id.index()] = false);
        // Threads cannot share registers.
        for id in graph.ids().filter(|&id| graph.is_shareable(id)) {
            graph.versions(id).into_iter().flatten().for_each(|stack| holds[stack.index()] = false);
        }
        Registers { holds, is_closed }
    }

    pub fn may_hold(&self, id: Id) -> bool {
        self.holds[id.index()]
    }

    /// Whether a node outside a map is better computed by scalar code than by a kernel.
    pub fn is_scalar(&self, graph: &Graph, id: Id) -> bool {
        self.may_hold(id) && (self.is_closed[graph[id].region] || is_quick_in_scalars(graph, id))
    }
}

/// The tiny arrays outside loops that are made from a large array and then go into another, element by element, as the
/// means of a few rows do. In scalars they would cut one kernel into several, and be written out for each row.
fn statistics_of_rows(graph: &Graph) -> impl Iterator<Item = Id> {
    let is_open = |id: Id| graph[id].region == 0 && (3..=TINY).contains(&graph[id].size());
    let is_link = |id: Id| is_open(id) && matches!(graph[id].op, Op::Elementwise(_) | Op::Reshape);
    let [mut from_large, mut to_large] = [(); 2].map(|()| vec![false; graph.node_count()]);
    for id in graph.ids().filter(|&id| is_open(id)) {
        from_large[id.index()] = match graph[id].op {
            Op::Fold(fold) => !fold.is_short(),
            Op::Strided(_) => graph.operand(id, 0).size() >= graph[id].size() * WIDEST_ROW,
            _ => is_link(id) && graph[id].operands.iter().any(|operand| from_large[operand.index()]),
        };
    }
    for id in graph.ids().rev() {
        let is_large = graph[id].region == 0 && matches!(graph[id].op, Op::Elementwise(_)) && graph[id].size() > TINY;
        if is_large || is_link(id) && to_large[id.index()] {
            graph[id].operands.iter().for_each(|operand| to_large[operand.index()] = true);
        }
    }
    graph.ids().filter(move |id| from_large[id.index()] && to_large[id.index()])
}

/// The tiny arrays outside loops that are computed from one another in a long run of elementwise steps. A kernel has
/// that run once, and is no slower. In the entry it would be repeated for each bundle, where compiling takes longest.
fn long_formulas(graph: &Graph) -> Vec<Id> {
    let is_open = |id: Id| {
        let node = &graph[id];
        graph.regions[node.region].loops == 0 && can_inline(graph, id) && (3..=TINY).contains(&node.size())
    };
    let (open, mut families): (Vec<Id>, _) = (graph.ids().filter(|&id| is_open(id)).collect(), Families::default());
    for &id in &open {
        graph[id].operands.iter().filter(|&&operand| is_open(operand)).for_each(|&operand| families.join(id, operand));
    }
    let mut totals: FxHashMap<Id, [usize; 2]> = FxHashMap::default();
    for &id in &open {
        let bundles = (graph[id].size() * graph[id].dtype.size().max(4)).div_ceil(NARROW / 8);
        let [bundled, vector] = totals.entry(families.head(id)).or_default();
        *bundled += bundles * steps(graph, id) * own_cost(graph, id);
        // The entry stores a scalar and its address, and the kernel loads both.
        let is_passed = |&&x: &&Id| graph[x].size() == 1 && !matches!(graph[graph.owner(x)].op, Op::Constant(_));
        *vector += costs(graph, id)[1] + 4 * graph[id].operands.iter().filter(is_passed).count();
    }
    let is_long = |&id: &Id| {
        let [bundled, vector] = totals[&families.head(id)];
        bundled >= LONG_FORMULA && vector <= bundled + 2 * KERNEL_COST
    };
    open.into_iter().filter(is_long).collect()
}

/// Whether each node of a call's bodies can be written out in straight code, is a branch of such nodes, or is a large
/// array of which only a few elements are touched.
fn needs_no_kernel(graph: &Graph, call: &Call) -> bool {
    nodes(graph, call).all(|id| match graph[id].op {
        Op::Call(_) => {
            graph.call(id).is_some_and(|call| matches!(call.kind, CallKind::Cond) && needs_no_kernel(graph, call))
        }
        Op::Reinterpret => false,
        Op::Carry | Op::Counter(_) | Op::Reshape => true,
        Op::Update | Op::Scatter(..) => graph.operand(id, 1).size() <= TINY,
        Op::Fold(fold) if !fold.is_short() => false,
        _ => graph[id].size() <= TINY && steps(graph, id) <= TINY,
    })
}

fn close(graph: &Graph, call: &Call, is_closed: &mut [bool]) {
    call.bodies.iter().for_each(|body| is_closed[body.region] = true);
    nodes(graph, call).filter_map(|id| graph.call(id)).for_each(|inner| close(graph, inner, is_closed));
}

fn nodes(graph: &Graph, call: &Call) -> impl Iterator<Item = Id> {
    call.bodies.iter().flat_map(|body| graph.regions[body.region].nodes.iter().copied())
}

fn is_quick_in_scalars(graph: &Graph, id: Id) -> bool {
    match graph[id].op {
        Op::Fold(fold) => fold.is_short() && scalar_work(graph, id) <= TINY_WORK,
        Op::Dot => steps(graph, id) <= TINY && scalar_work(graph, id) <= TINY_WORK,
        Op::Scatter(..) => graph.operand(id, 1).size() <= TINY,
        _ => graph[id].size() <= 2 || scalar_work(graph, id) <= TINY_WORK,
    }
}

fn scalar_work(graph: &Graph, id: Id) -> usize {
    graph[id].size() * steps(graph, id) * own_cost(graph, id)
}

/// The instructions for a tiny node if its neighbours are scalars, and if they are vectors.
fn costs(graph: &Graph, id: Id) -> [usize; 2] {
    let node = &graph[id];
    let vector = match node.op {
        Op::Carry | Op::Result | Op::Undefined | Op::Reshape | Op::Broadcast | Op::DynamicSlice => return [0, 0],
        Op::Elementwise(_) => own_cost(graph, id),
        // Any other reads its operands in another order than they were written in, so it waits for memory.
        _ => steps(graph, id) * own_cost(graph, id) * node.operands.len() + KERNEL_COST,
    };
    let scalars = match is_quick_in_scalars(graph, id) {
        true => scalar_work(graph, id),
        false => vector + KERNEL_COST + 2 * node.size(),
    };
    [scalars, vector]
}

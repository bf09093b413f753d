//! What it costs to compute a node where it is used, as against storing it.

use smallvec::SmallVec;
use tracelift_ir::Primitive;

use super::registers::Registers;
use crate::element;
use crate::graph::{Graph, Id, Op};
use crate::tuning::{
    CACHED_BYTES, CHEAP, COPIED_CODE, COUNTED_NODES, EXPANDED_COST, EXPANSION, FEWEST_SPLIT_POINTS, GATHER_COST,
    MAX_INLINED_COPIES, NARROW_COST, TINY, UNCACHED,
};

/// How a node would be used if it were inlined.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// The number of different places that compute it.
    pub places: usize,
    /// How often each element would be computed, on average.
    pub repeats: f64,
    /// The part of `repeats` that is at positions which an array gives for each lane. Every load is then a gather.
    pub gathered: f64,
    /// Whether a loop that the node is outside of would compute it on every pass.
    pub in_loop: bool,
    /// Whether a product would compute it while packing, where guards cannot be cut away.
    pub is_packed: bool,
    /// Whether one formula makes all the requests.
    pub has_one_user: bool,
}

#[derive(Clone, Copy, Default)]
struct Estimate {
    /// The instructions for one element, supposing that costly shared operands are stored.
    cost: usize,
    /// The same, with everything inlined that can be.
    full_cost: usize,
    /// The same, as far as the operands are about as large as the node.
    even_cost: usize,
    /// The size of the largest array that would then be read.
    source: usize,
    /// The one large array that is read, if `cost` supposes no other.
    only: Option<Id>,
    /// Whether it is made from counting and scalar constants alone, so that an element at a known index is a constant.
    is_known: bool,
    /// Whether its consumers are supposed to load it.
    is_loaded: bool,
    /// Whether `cost` includes some rows of 64-bit elements.
    is_wide: bool,
}

pub(super) struct Costs<'a> {
    graph: &'a Graph,
    estimates: Vec<Estimate>,
}

impl Costs<'_> {
    pub fn new<'a>(graph: &'a Graph, registers: &Registers) -> Costs<'a> {
        let mut users = vec![0_u32; graph.node_count()];
        for id in graph.ids() {
            let operands = &graph[id].operands;
            let distinct = operands.iter().enumerate().filter(|&(i, operand)| i == 0 || *operand != operands[i - 1]);
            distinct.for_each(|(_, operand)| users[operand.index()] += 1);
        }
        let mut estimates = vec![Estimate::default(); graph.node_count()];
        for id in graph.ids() {
            let node = &graph[id];
            let load = usize::from(node.size() > 1);
            let mut estimate = Estimate {
                cost: load,
                full_cost: load,
                even_cost: load,
                source: node.size(),
                only: Some(id),
                is_known: false,
                is_loaded: true,
                is_wide: false,
            };
            if can_inline(graph, id) && (node.size() > TINY || !registers.may_hold(id)) {
                let own = own_cost(graph, id);
                estimate = Estimate { cost: own, full_cost: own, even_cost: own, ..Estimate::default() };
                let mut large = SmallVec::<[Option<Id>; 3]>::new();
                let mut operands = node.operands.clone();
                operands.dedup();
                for operand in operands {
                    let inner = estimates[operand.index()];
                    let stored = inner.is_loaded && inner.cost > CHEAP || graph[operand].size() * 4 < node.size();
                    estimate.cost += if stored { inner.cost.min(1) } else { inner.cost };
                    large.extend((graph[operand].size() * 4 >= node.size()).then_some(if stored {
                        Some(operand)
                    } else {
                        inner.only
                    }));
                    estimate.is_wide |= graph[operand].shape.last().is_some_and(|&last| last > 1)
                        && (graph[operand].dtype.size() == 8 || !stored && inner.is_wide);
                    estimate.full_cost += inner.full_cost;
                    estimate.even_cost += if graph[operand].size() * 4 < node.size() { 0 } else { inner.even_cost };
                    estimate.source = estimate.source.max(inner.source);
                }
                large.dedup();
                estimate.only = if let [only] = large[..] { only } else { None };
                let total = |cost: usize| (cost * steps(graph, id)).min(u32::MAX as usize);
                (estimate.cost, estimate.full_cost) = (total(estimate.cost), total(estimate.full_cost));
                estimate.even_cost = total(estimate.even_cost);
                estimate.is_loaded = users[id.index()] > 1 && estimate.cost > CHEAP;
            }
            estimate.is_known = match node.op {
                Op::Iota => true,
                Op::Constant(_) => node.size() == 1,
                ref op => {
                    let is_plain = op.is_view() || matches!(op, Op::Elementwise(_));
                    is_plain && node.operands.iter().all(|operand| estimates[operand.index()].is_known)
                }
            };
            estimates[id.index()] = estimate;
        }
        Costs { graph, estimates }
    }

    /// The instructions for one element, supposing that costly shared operands are stored.
    pub fn of(&self, id: Id) -> usize {
        self.estimates[id.index()].cost
    }

    pub fn is_known(&self, id: Id) -> bool {
        self.estimates[id.index()].is_known
    }

    /// Whether a node is much work on 32 bits alone, such as a hash, and so had better not share its lanes with 64.
    pub fn is_long_and_narrow(&self, id: Id) -> bool {
        let (node, estimate) = (&self.graph[id], self.estimates[id.index()]);
        // Shared operands may yet be inlined.
        let cost = estimate.cost.max(estimate.even_cost / 4);
        matches!(node.op, Op::Elementwise(_))
            && node.dtype.size() < 8
            && !estimate.is_wide
            && cost >= NARROW_COST
            && node.size() >= FEWEST_SPLIT_POINTS
    }

    /// Whether a node is likely to be computed from 64-bit elements.
    pub fn is_wide(&self, id: Id) -> bool {
        self.estimates[id.index()].is_wide
    }

    /// Whether a node that is too large to store would be better passed on a tile at a time than computed again.
    pub fn wants_tile(&self, id: Id, demand: Demand) -> bool {
        let node = &self.graph[id];
        let is_costly = |id: Id| self.of(id) > CHEAP && self.estimates[id.index()].full_cost > UNCACHED;
        // If the cost lies in a smaller operand, that is the one to store.
        let has_costly_part = node
            .operands
            .iter()
            .any(|&x| self.graph[x].size() < node.size() && is_costly(x) && self.graph[x].bytes() >= CACHED_BYTES);
        let is_plain = matches!(node.op, Op::Elementwise(_) | Op::Fold(_) | Op::Dot);
        let is_expanded = node.size() >= EXPANSION * self.estimates[id.index()].source;
        is_plain
            && is_expanded
            && is_costly(id)
            && !has_costly_part
            && !demand.in_loop
            && !demand.is_packed
            && demand.repeats > 1.25
    }

    pub fn should_inline(&self, id: Id, demand: Demand) -> bool {
        let Demand { places, repeats, in_loop, is_packed, has_one_user, .. } = demand;
        let (node, Estimate { cost, full_cost, source, only, .. }) = (&self.graph[id], self.estimates[id.index()]);
        // A product would copy a stored operand anyway.
        let expansion = if is_packed { EXPANSION / 2 } else { EXPANSION };
        let expands = node.size() >= expansion * source && node.bytes() >= CACHED_BYTES && full_cost <= EXPANDED_COST;
        match &node.op {
            Op::Iota | Op::Broadcast | Op::DynamicSlice => true,
            // A loop had better read a copy that is laid out as it wants.
            Op::Strided(strides) => {
                let last = node.shape.iter().rposition(|&size| size > 1);
                let inner = strides.iter().rfind(|stride| !stride.steps.is_empty());
                !in_loop || expands || inner.is_none_or(|stride| stride.steps.iter().any(|step| Some(step.0) == last))
            }
            _ if self.saves_gathers(id, demand) => false,
            _ if in_loop => expands && cost <= CHEAP,
            Op::Pad(_) | Op::Concatenate(_) => repeats <= if is_packed { 2.0 } else { 32.0 },
            // Reading a large array again in its narrow type beats reading a wide copy.
            Op::Elementwise(Primitive::Convert { .. })
                if only == Some(node.operands[0])
                    && node.bytes() >= (2 * self.graph.operand(id, 0).bytes()).max(4 * CACHED_BYTES)
                    && repeats <= 8.0 =>
            {
                true
            }
            _ if repeats <= 1.25 && (places == 1 || places * cost <= COPIED_CODE) => true,
            // A flux between cells, which a stencil reads on both sides of each. Its operands are in the cache the second
            // time, and stored it would take a pass of its own.
            Op::Elementwise(_)
                if has_one_user
                    && places == 2
                    && repeats <= 2.0
                    && !is_packed
                    && cost <= UNCACHED
                    && node.bytes() >= CACHED_BYTES =>
            {
                true
            }
            // As the epilogue of a product, it is computed once and stored in place of the sums.
            _ if only.is_some_and(|only| self.graph[only].op == Op::Dot) && places == 1 => false,
            _ if only.is_some() && node.bytes() >= 4 * CACHED_BYTES && cost <= UNCACHED && repeats <= 3.0 => {
                places <= 3
            }
            _ => (cost <= CHEAP && repeats <= 4.0 || expands && repeats <= 8.0) && places <= 16,
        }
    }

    /// Whether a pass that stores a node repays itself, since one gather then replaces one from each of its sources.
    fn saves_gathers(&self, id: Id, Demand { repeats, gathered, .. }: Demand) -> bool {
        if gathered == 0.0 {
            return false;
        }
        let spared = self.loads(id, &mut { COUNTED_NODES }).saturating_sub(1);
        let storing = if self.graph[id].bytes() < CACHED_BYTES { CHEAP } else { UNCACHED };
        let computing = self.of(id) as f64 * (1.0 - repeats);
        spared > 0 && gathered * (spared * GATHER_COST) as f64 > storing as f64 + computing
    }

    /// Whether an element of a node takes more loads than storing it and loading it again would.
    pub fn has_many_sources(&self, id: Id) -> bool {
        self.loads(id, &mut { COUNTED_NODES }) > 2
    }

    /// The loads that one element of a node takes, as far as so many nodes as are `left` show.
    fn loads(&self, id: Id, left: &mut usize) -> usize {
        let (graph, mut loads) = (self.graph, 0);
        // These are all read at the same index, so each counts once.
        let (mut alike, mut visited) = (SmallVec::<[Id; 8]>::from_elem(id, 1), 0);
        while let Some(&member) = alike.get(visited) {
            let (node, estimate) = (&graph[member], self.estimates[member.index()]);
            (visited, *left) = (visited + 1, left.saturating_sub(1));
            if node.size() == 1 || estimate.is_known {
                continue;
            }
            // The table of a gather is gathered from wherever that is computed.
            let operands = &node.operands[usize::from(matches!(node.op, Op::Gather(_)))..];
            let is_loaded = |x: Id| self.estimates[x.index()].is_loaded;
            if *left == 0 || member != id && estimate.is_loaded {
                loads += 1;
            } else if matches!(node.op, Op::Elementwise(_) | Op::Reshape) {
                operands.iter().for_each(|x| alike.extend((!alike.contains(x)).then_some(*x)));
            } else {
                let each = |&x: &Id| if is_loaded(x) { usize::from(graph[x].size() > 1) } else { self.loads(x, left) };
                loads += steps(graph, member).saturating_mul(operands.iter().map(each).sum()).min(COUNTED_NODES);
            }
        }
        loads
    }
}

/// Whether an element of a node can be computed on its own, in straight code.
pub(super) fn can_inline(graph: &Graph, id: Id) -> bool {
    let node = &graph[id];
    match node.op {
        Op::Iota | Op::Elementwise(_) | Op::WordDot(_) | Op::Pad(_) | Op::Concatenate(_) | Op::Gather(_) => true,
        Op::Fold(fold) => fold.is_short(),
        // These have too little to reuse for a tile of registers to pay.
        Op::Dot => match (&node.shape[node.shape.len() - 2..], steps(graph, id)) {
            (&[m, n], k) => k <= 4 || k < 16 && (m == 1 || n < 8) || m * n == 1 && k <= MAX_INLINED_COPIES,
            _ => unreachable!("a product has rows and columns"),
        },
        ref op => op.is_view(),
    }
}

/// The number of times that an element of a node takes in its operands.
pub(super) fn steps(graph: &Graph, id: Id) -> usize {
    match graph[id].op {
        Op::Fold(fold) => fold.block,
        Op::Dot => graph.operand(id, 1).shape[graph[id].shape.len() - 2],
        _ => 1,
    }
}

/// The instructions of one such step, its operands aside.
pub(super) fn own_cost(graph: &Graph, id: Id) -> usize {
    let node = &graph[id];
    match &node.op {
        Op::Elementwise(primitive) => {
            element::cost(primitive, graph.operand(id, node.operands.len() - 1).dtype) as usize
        }
        Op::Gather(_) | Op::Scatter(..) | Op::WordDot(_) => 4,
        Op::Concatenate(_) => node.operands.len().min(4),
        op => usize::from(!op.is_view()),
    }
}

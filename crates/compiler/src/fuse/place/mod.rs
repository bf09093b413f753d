//! Store or recompute: the decision for each node, made once all its consumers are decided.
//!
//! The pass runs backwards, and carries to each node the exact indices at which formulas would ask for it.

mod choice;

use rustc_hash::FxHashSet;
use tracelift_ir::{Primitive, Shape};

use super::columns::Grains;
use super::cost::{self, Costs};
use super::registers::Registers;
use super::{Columns, Formula, Place, Reach};
use crate::element;
use crate::graph::{CallKind, Graph, Id, Op};
use crate::index::{Index, Indices, Read, Variable};
use crate::tuning::MAX_INDEX_WEIGHT;

pub(super) struct Placement {
    pub places: Vec<Place>,
    pub reaches: Vec<Reach>,
    /// Consumers come before their producers.
    #[expect(clippy::vec_box, reason = "a formula is large, and passes through several lists on the way to its step")]
    pub formulas: Vec<Box<Formula>>,
    /// The nodes that are stored in the hope that a tile of them will do.
    pub hoped: Vec<Id>,
}

/// A formula's request for an element.
#[derive(Clone)]
struct Use {
    formula: usize,
    index: Index,
    /// The number of inlined nodes above it.
    depth: usize,
    /// The number of times that the short folds above it write it out.
    copies: usize,
    /// The share of the formula's points that make the request.
    share: f64,
}

struct Placer<'a> {
    graph: &'a Graph,
    indices: &'a mut Indices,
    costs: &'a Costs<'a>,
    grains: Grains<'a>,
    may_tile: &'a dyn Fn(Id) -> bool,
    placement: Placement,
    registers: Registers,
    uses: Vec<Vec<Use>>,
    /// The nodes that cannot be inlined, whatever it would cost.
    required: Vec<bool>,
    /// The nodes whose memory an update would like to take over.
    updated: FxHashSet<Id>,
}

pub(super) fn place(graph: &Graph, indices: &mut Indices, may_tile: &dyn Fn(Id) -> bool) -> Placement {
    let count = graph.node_count();
    let (places, reaches) = (vec![Place::Inline; count], vec![Reach::Registers; count]);
    let placement = Placement { places, reaches, formulas: Vec::new(), hoped: Vec::new() };
    let updated = graph.ids().filter(|&id| graph[id].op.is_in_place()).map(|id| graph.owner(graph[id].operands[0]));
    let (uses, required) = (vec![Vec::new(); count], vec![false; count]);
    let registers = Registers::choose(graph);
    let (costs, updated) = (&Costs::new(graph, &registers), updated.collect());
    let grains = Grains::new(graph, costs);
    let mut placer = Placer { graph, indices, costs, grains, may_tile, placement, registers, uses, required, updated };
    graph.outputs.iter().for_each(|&output| placer.require(output, true));
    graph.ids().rev().for_each(|id| placer.decide(id));
    placer.placement
}

impl Placer<'_> {
    fn decide(&mut self, id: Id) {
        let (graph, node) = (self.graph, &self.graph[id]);
        let mut uses = std::mem::take(&mut self.uses[id.index()]);
        uses.sort_by(|a, b| (a.formula, &a.index).cmp(&(b.formula, &b.index)));
        uses.dedup_by(|later, kept| {
            let same = later.formula == kept.formula && later.index == kept.index;
            kept.depth = if same { kept.depth.max(later.depth) } else { kept.depth };
            same
        });
        let place = match node.op {
            Op::Call(_) => return self.call(id),
            Op::Input(_) | Op::Constant(_) | Op::Undefined => Place::Memory,
            Op::Reinterpret => {
                self.require(id, true);
                Place::Memory
            }
            Op::Result if !self.steers(node.operands[0]) => Place::Memory,
            Op::Counter(_) | Op::Carry | Op::Result if self.registers.may_hold(id) => Place::Registers,
            Op::Carry | Op::Result => Place::Memory,
            _ if self.inlines(id, &uses) => return uses.iter().for_each(|request| self.inline(id, request)),
            _ if graph.lane_arrays.contains(&id) => self.start_formula(id, Place::Memory, None),
            _ if self.is_mapped(id) || self.registers.is_scalar(graph, id) => {
                self.start_formula(id, Place::Registers, None)
            }
            Op::Update | Op::Scatter(..) if self.registers.may_hold(node.operands[1]) => {
                self.start_formula(id, Place::Memory, None)
            }
            _ => {
                let layout = self.layout(id, &uses);
                self.start_formula(id, Place::Kernel, layout)
            }
        };
        self.placement.places[id.index()] = place;
        uses.into_iter().for_each(|request| self.load(id, request));
    }

    fn start_formula(&mut self, id: Id, place: Place, layout: Option<(Shape, Columns)>) -> Place {
        let formula = Formula::new(self.graph, id, place == Place::Registers, layout);
        let point = self.indices.axes(&formula.extents);
        let (number, elements) = (self.placement.formulas.len(), formula.elements(self.graph, self.indices, &point));
        self.placement.formulas.push(Box::new(formula));
        self.placement.places[id.index()] = place;
        for index in elements {
            self.compute(id, place, Use { formula: number, index, depth: 0, copies: 1, share: 1.0 });
        }
        place
    }

    /// Asks for all that one element of a formula's root is made from.
    fn compute(&mut self, id: Id, place: Place, whole: Use) {
        let (graph, node, formula) = (self.graph, &self.graph[id], &self.placement.formulas[whole.formula]);
        let is_choice = place == Place::Registers && node.op == Op::Update;
        let sources = if is_choice { None } else { formula.sources(graph, self.indices, &whole.index) };
        let target = (node.op.is_in_place() && !is_choice).then(|| formula.target(graph, self.indices, &whole.index));
        let Some(sources) = sources else { return self.inline(id, &whole) };
        self.charge(id, &whole, cost::own_cost(graph, id));
        if let Some(target) = target {
            self.note_positions(target.as_ref(), &whole);
            let enters_map = self.is_mapped(id) && !self.is_mapped(graph.owner(node.operands[0]));
            self.require(node.operands[0], place != Place::Registers || enters_map);
        }
        if node.op == Op::Dot && place == Place::Kernel {
            self.require_plain(&sources[0], whole.index.len(), graph.is_narrow(id));
        }
        if node.op == Op::StrandedDot {
            self.require_plain(&sources[0], whole.index.len(), true);
        }
        sources.into_iter().for_each(|read| self.request(read, &whole));
    }

    /// Passes a request on to the operands.
    fn inline(&mut self, id: Id, request: &Use) {
        let (graph, node) = (self.graph, &self.graph[id]);
        let steps = cost::steps(graph, id);
        let mut inner = Use { depth: request.depth + 1, copies: request.copies * steps, ..request.clone() };
        self.charge(id, &inner, cost::own_cost(graph, id));
        let inlined = &mut self.placement.formulas[request.formula].inlined;
        inlined.extend((!node.op.is_view() && inlined.last() != Some(&id)).then_some(id));
        let reads = match node.op {
            Op::Iota => return self.placement.formulas[request.formula].counts.push(request.index[0]),
            Op::Fold(_) | Op::Dot if self.placement.formulas[request.formula].columns.is_some() => {
                inner.copies = request.copies;
                let reads = |step: usize| {
                    let step = self.indices.constant(step as i64);
                    self.indices.step_reads(graph, id, &request.index, step)
                };
                (0..steps).flat_map(reads).collect()
            }
            Op::Fold(_) | Op::Dot => {
                let step = self.indices.variable(Variable::Step(request.copies.ilog2() as usize), steps);
                self.indices.step_reads(graph, id, &request.index, step)
            }
            _ => self.indices.reads(graph, id, &request.index),
        };
        for read in reads {
            if matches!(node.op, Op::Concatenate(_) | Op::Pad(_)) && !read.guards.is_empty() {
                inner.share = request.share * (graph[read.node].size() as f64 / node.size() as f64).min(1.0);
            }
            if matches!(node.op, Op::Gather(_) | Op::DynamicSlice | Op::Update) || !read.guards.is_empty() {
                self.note_positions(Some(&read), &inner);
            }
            self.request(read, &inner);
        }
    }

    fn request(&mut self, read: Read, like: &Use) {
        // Code holds such a constant itself.
        if matches!(self.graph[read.node].op, Op::Constant(_)) && self.graph[read.node].size() == 1 {
            return;
        }
        self.uses[read.node.index()].push(Use { index: read.index, ..*like });
    }

    /// Notes the guards of a read, and asks for the arrays that its positions come from.
    fn note_positions(&mut self, read: Option<&Read>, like: &Use) {
        let Some(read) = read else { return };
        let formula = &mut self.placement.formulas[like.formula];
        let mut elements = Vec::new();
        formula.guards.extend(&read.guards);
        read.index.iter().for_each(|&expr| self.indices.elements(expr, &mut elements));
        for (node, mut index) in elements {
            index.truncate(self.graph[node].shape.len());
            self.request(Read::new(node, index), like);
        }
    }

    /// Records that a formula loads a node.
    fn load(&mut self, id: Id, request: Use) {
        self.charge(id, &request, 1);
        let formula = &mut self.placement.formulas[request.formula];
        let reader = formula.root;
        // Most formulas of a long program read one or two arrays.
        formula.reads.reserve_exact(if formula.reads.is_empty() { 2 } else { 0 });
        formula.reads.push(Read::new(id, request.index));
        let in_kernel = self.placement.places[reader.index()] == Place::Kernel || self.is_mapped(reader);
        if in_kernel && !self.is_mapped(id) && self.placement.places[id.index()] == Place::Registers {
            self.placement.reaches[id.index()] = Reach::Buffer;
        }
    }

    fn charge(&mut self, id: Id, request: &Use, cost: usize) {
        let (graph, node) = (self.graph, &self.graph[id]);
        let formula = &mut self.placement.formulas[request.formula];
        formula.cost += cost * request.copies;
        let lane_bytes = |primitive: &Primitive| {
            element::widest_kind_size(primitive, graph.operand(id, node.operands.len() - 1).dtype)
        };
        let inner = if let Op::Elementwise(primitive) = &node.op { lane_bytes(primitive) } else { 0 };
        if node.dtype.size().max(inner) == 8 {
            formula.wide = formula.wide.with(self.indices.all_uses(&request.index));
        }
    }

    /// A product over `rank` axes reads its left operand one element at a time, so that must be in memory. Its terms
    /// must be evenly spaced, unless they are windows that overlap and all have the same offsets. Terms that are read
    /// several at a time, `in_vectors`, must be neighbours.
    fn require_plain(&mut self, read: &Read, rank: usize, in_vectors: bool) {
        let graph = self.graph;
        let (mut end, mut views) = (read.clone(), Vec::new());
        while graph[end.node].op.is_view() && self.indices.weight(&end.index) <= MAX_INDEX_WEIGHT {
            views.push(end.node);
            end = self.indices.reads(graph, end.node, &end.index).remove(0);
        }
        let position = self.indices.flatten(&end.index, &graph[end.node].shape);
        let [row, step] = [rank - 3, rank - 1].map(Variable::Axis);
        let first = |wanted: fn(&Op) -> bool| views.iter().copied().find(|&view| wanted(&graph[view].op));
        let copy = match self.indices.stride(position, step) {
            Some(1) => None,
            _ if in_vectors => first(|op| matches!(op, Op::Strided(_))),
            Some(_) => None,
            None => first(|op| *op == Op::Reshape).filter(|&copy| {
                let offset = self.indices.split(position, step).1;
                self.indices.uses(offset).has(row) || graph[copy].size() <= graph[end.node].size()
            }),
        };
        self.require(copy.unwrap_or(end.node), false);
    }

    fn call(&mut self, id: Id) {
        let (graph, call) = (self.graph, self.graph.call(id).expect("the node is a call"));
        let is_kernel = self.is_mapped(id) || matches!(call.kind, CallKind::Map { .. });
        let results = call.bodies.iter().flat_map(|body| body.results.iter().enumerate());
        for (position, &needed) in graph[id].operands.iter().enumerate().chain(results) {
            // The index of a branch is its only operand that does not become a result.
            let result = call.results.get(position).filter(|&&result| graph[result].size() == graph[needed].size());
            let in_memory = match call.kind {
                CallKind::Routine(_) => true,
                _ if is_kernel => !self.is_mapped(graph.owner(needed)),
                _ => result.is_some_and(|&result| !self.registers.may_hold(result)),
            };
            self.require(needed, in_memory);
        }
    }

    fn require(&mut self, id: Id, in_memory: bool) {
        let owner = self.graph.owner(id).index();
        self.required[owner] = true;
        if in_memory {
            self.placement.reaches[owner] = Reach::Buffer;
        }
    }

    /// Whether a call is a loop or a branch, which can leave its results in registers.
    fn steers(&self, id: Id) -> bool {
        self.graph.call(id).is_some_and(|call| !matches!(call.kind, CallKind::Map { .. } | CallKind::Routine(_)))
    }

    fn is_mapped(&self, id: Id) -> bool {
        self.graph.regions[self.graph[id].region].mapped
    }
}

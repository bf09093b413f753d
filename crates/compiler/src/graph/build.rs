//! Adding nodes: equal ones are shared, and each goes in the outermost region that can compute it.

use std::hash::BuildHasher;
use std::ops::Index;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use tracelift_ir::{DType, Literal, Program, Scalar, Source};

use super::align::Transposes;
use super::frame::Frames;
use super::layout::Layouts;
use super::ranges::Bounds;
use super::stacks::Stack;
use super::{Graph, Id, Node, Op, Region};
use crate::panels::Packer;

/// A scope, the address of a program, and its arguments.
type CallKey = (usize, usize, Vec<Id>);

#[derive(Default)]
pub(super) struct Builder {
    pub graph: Graph,
    open: Vec<Open>,
    /// The position in `open` of each region that is open.
    depths: Vec<Option<usize>>,
    /// For each node, the first pure one that has it as its newest operand, and the scope of that. Most nodes are found
    /// here, among the entries that were written last, so a long program does not wait for memory.
    first_users: Vec<Option<(Id, u32)>>,
    /// Of the other pure nodes, the latest with each hash, and its scope.
    known: FxHashMap<u64, (Id, u32)>,
    /// The results of calls so far. Each keeps its program alive, so that no other gets its address.
    pub inlined: FxHashMap<CallKey, (Program, Vec<Id>)>,
    /// Only nodes of one scope are shared, which keeps a checkpoint's recomputation apart from the first computation.
    pub scope: usize,
    pub scopes: usize,
    /// The line of the equation at hand.
    pub source: Source,
    /// The aligned copies of matrices so far.
    pub aligned: Vec<Id>,
    pub transposes: Transposes,
    /// The carries of loops that are known to stay within bounds.
    pub counters: FxHashMap<Id, Bounds>,
    pub packer: Option<Packer>,
    pub layouts: Layouts,
    pub frames: Frames,
    /// The stacks that the open loops update in place.
    pub stacks: Vec<Stack>,
}

struct Open {
    region: usize,
    /// The depth of the innermost branch, which no work leaves, since the branch may never be taken.
    floor: usize,
    /// How often it runs each time that the region around it does.
    passes: usize,
}

impl Builder {
    /// With room for about so many nodes.
    pub fn new(nodes: usize) -> Builder {
        let mut builder = Builder::default();
        builder.graph.nodes.reserve(nodes);
        builder.graph.sources.reserve(nodes);
        builder.open_region(None);
        builder
    }

    /// Starts the body of a loop of about so many passes, or else of a branch.
    pub fn open_region(&mut self, passes: Option<usize>) -> usize {
        let is_loop = passes.is_some();
        let (region, depth) = (self.graph.regions.len(), self.open.len());
        let outer = self.open.last();
        let loops = outer.map_or(0, |outer| self.graph.regions[outer.region].loops) + usize::from(is_loop);
        let floor = outer.filter(|_| is_loop).map_or(depth, |outer| outer.floor);
        self.graph.regions.push(Region { loops, ..Region::default() });
        self.depths.push(Some(depth));
        self.open.push(Open { region, floor, passes: passes.unwrap_or(1) });
        region
    }

    pub fn close_region(&mut self) {
        let closed = self.open.pop().expect("a region is open");
        self.depths[closed.region] = None;
    }

    /// A pure node. An empty array needs no computing, so no later pass sees an operation that makes one.
    pub fn add(&mut self, op: Op, operands: &[Id], dtype: DType, shape: &[usize]) -> Id {
        if shape.contains(&0) {
            return self.pin(Op::Undefined, &[], dtype, shape);
        }
        let scope = self.scope as u32;
        let is_same = |&(id, own): &(Id, u32)| {
            let node = &self[id];
            (own, &node.operands[..], &node.op, node.dtype, &node.shape[..]) == (scope, operands, &op, dtype, shape)
                && self.is_in_scope(id)
        };
        let newest = operands.iter().max().map(|id| id.index());
        let first = newest.and_then(|newest| self.first_users[newest]);
        let vacant = newest.filter(|_| first.is_none());
        let hash = vacant.is_none().then(|| FxBuildHasher.hash_one((scope, &op, operands, dtype, shape)));
        if let Some((id, _)) = first.filter(is_same).or_else(|| self.known.get(&hash?).copied().filter(is_same)) {
            return id;
        }
        let (region, operands) = (self.open[self.depth(operands)].region, SmallVec::from_slice(operands));
        let id = self.push(Node { op, operands, dtype, shape: SmallVec::from_slice(shape), region });
        if let Some(newest) = vacant {
            self.first_users[newest] = Some((id, scope));
        }
        self.known.extend(hash.map(|hash| (hash, (id, scope))));
        id
    }

    /// A node that is neither shared nor moved.
    pub fn pin(&mut self, op: Op, operands: &[Id], dtype: DType, shape: &[usize]) -> Id {
        self.push(Node { op, operands: operands.into(), dtype, shape: shape.into(), region: self.current().region })
    }

    pub fn constant(&mut self, literal: Literal) -> Id {
        let (dtype, shape) = (literal.ty().dtype, literal.ty().shape.clone());
        self.add(Op::Constant(literal), &[], dtype, &shape)
    }

    pub fn scalar(&mut self, dtype: DType, value: Scalar) -> Id {
        self.constant(Literal::scalar(dtype, value))
    }

    pub fn integer(&mut self, dtype: DType, value: usize) -> Id {
        self.scalar(dtype, Scalar::Int(value as i128))
    }

    /// The value of a constant with one element.
    pub fn as_scalar(&self, id: Id) -> Option<Scalar> {
        match &self[id].op {
            Op::Constant(literal) if literal.ty().size() == 1 => Some(literal.get(0)),
            _ => None,
        }
    }

    /// Whether the region of a node is still open.
    pub fn is_in_scope(&self, id: Id) -> bool {
        self.depths[self[id].region].is_some()
    }

    /// The region at hand.
    pub fn region(&self) -> usize {
        self.current().region
    }

    /// How many times a node of `x` and `y` would be computed for each time that a node of `x` alone is.
    pub fn reuses(&self, x: Id, y: Id) -> usize {
        let between = &self.open[self.depth(&[x]) + 1..self.depth(&[x, y]) + 1];
        between.iter().fold(1, |passes, open| passes.saturating_mul(open.passes))
    }

    /// The position in `open` of the region that a pure node of these operands goes in.
    fn depth(&self, operands: &[Id]) -> usize {
        let floor = if operands.is_empty() { 0 } else { self.current().floor };
        operands.iter().filter_map(|&id| self.depths[self[id].region]).fold(floor, usize::max)
    }

    fn current(&self) -> &Open {
        self.open.last().expect("the top level is open")
    }

    fn push(&mut self, node: Node) -> Id {
        let id = Id(self.graph.nodes.len() as u32);
        self.graph.regions[node.region].nodes.push(id);
        self.graph.nodes.push(node);
        self.graph.sources.push(self.source);
        self.first_users.push(None);
        id
    }
}

impl Index<Id> for Builder {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.graph[id]
    }
}

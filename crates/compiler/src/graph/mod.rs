//! The simplified program that fusion works on.
//!
//! Calls are inlined, and all nodes stand in one table, each after its operands. The body of a loop or branch is a
//! [`Region`] that names outer nodes directly, so sharing and hoisting need no plumbing. There are fewer operations
//! than primitives: scans are loops over slices and updates, convolutions are products of strided views, and every
//! reduction is a chain of [`Fold`]s that spells out its order.

mod align;
mod build;
mod control;
mod convolution;
mod display;
mod elementwise;
mod excerpt;
mod factors;
mod families;
mod folds;
mod frame;
mod guarded;
mod import;
mod lanes;
mod layout;
mod movement;
mod one_hot;
mod order;
mod packing;
mod products;
mod prune;
mod ranges;
mod rows;
mod scan;
mod scatter;
mod spacing;
mod spectra;
mod stacks;
mod stranded;
mod unroll;
mod verify;

use std::ops::Index;

pub(crate) use excerpt::{Cutter, Excerpt};
pub(crate) use families::Families;
pub(crate) use folds::Fold;
pub(crate) use import::import;
pub(crate) use order::{MOST_STRANDED_ROWS, PRODUCT_STRANDS};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tracelift_ir::{Axes, Binary, DType, FftKind, Literal, Monoid, Padding, Primitive, Shape, Source};

use crate::element::Fields;
use crate::tuning::{LONGEST_ROW_IN_PLACE, MIN_OUTLINED_PASSES};

/// A node of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An array, or a [`Call`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: SmallVec<[Id; 3]>,
    pub dtype: DType,
    pub shape: Shape,
    /// The position of the region that computes it.
    pub region: usize,
}

impl Node {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }

    /// Whether its elements can be an affine function of their index, if those of its operands are.
    pub fn keeps_affine(&self) -> bool {
        let keeps = match self.op {
            Op::Iota | Op::Counter(_) | Op::Reshape | Op::Broadcast | Op::Strided(_) => true,
            Op::Constant(_) => self.size() == 1,
            Op::Elementwise(Primitive::Binary(op)) => matches!(op, Binary::Add | Binary::Sub | Binary::Mul),
            ref op => matches!(op, Op::Elementwise(Primitive::Convert { .. })),
        };
        keeps && self.dtype.is_integer()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Input(usize),
    Constant(Literal),
    /// An array that is empty, or is about to be overwritten piece by piece.
    Undefined,
    /// The vector `0, 1, ...`, in `i32` or `i64`.
    Iota,
    /// The `i64` position, below this length, that a counted loop or a map is at.
    Counter(usize),
    /// A loop's variable, inside the loop.
    Carry,

    /// Operands have rank 0, or the result's rank with sizes that broadcast.
    Elementwise(Primitive),
    /// The operand, computed again in this node's region, and never inlined.
    Copy,

    Reshape,
    /// The operand's bytes as elements of another size.
    Reinterpret,
    /// The operand has rank 0, or the result's rank.
    Broadcast,
    /// A transpose, slice, flip or window: how to reach each axis of the operand.
    Strided(Box<[Stride]>),
    /// The second operand is what surrounds the first: a scalar, or an array of the result's shape.
    Pad(Box<[Padding]>),
    Concatenate(usize),
    DynamicSlice,
    Gather(Axes),

    /// As [`Primitive::DynamicUpdateSlice`].
    Update,
    Scatter(Axes, Combine),
    Fold(Fold),
    /// Its operand has the type of the running result, which for half floats is wider than its own.
    Cumulative {
        monoid: Monoid,
        axis: usize,
        reverse: bool,
        /// Whether a running sum is kept in twice the precision: `f64` for `f32`, and a sum with its error for `f64`.
        is_extended: bool,
    },
    /// `[batch.., m, k]` by `[batch.., k, n]`, in a type of 32 or 64 bits. Each element is made of chains of fused
    /// multiply-adds, as long as [`Graph::chain_length`] says, which are added in ascending order. The operands have the
    /// same type, or are *narrow*: each is `i8`, `u8` or `i16`, and the result is `i32`.
    Dot,
    /// The same product of floats, for a few rows and a large right operand. Term `i` joins strand `i % PRODUCT_STRANDS` by
    /// a fused multiply-add, from +0 and in ascending order. The strands are then joined as those of a [`Fold`] are.
    StrandedDot,
    /// The `i32` dot product of the narrow integers in each word of one operand with those in the other's. The words
    /// broadcast as for [`Op::Elementwise`].
    WordDot(Fields),

    /// The call at this position. The node itself has no value.
    Call(usize),
    /// One of the results of its operand, which is a call.
    Result,
}

impl Op {
    /// Whether each element is one of the first operand's, so that reading it costs only index arithmetic.
    pub fn is_view(&self) -> bool {
        matches!(self, Op::Reshape | Op::Broadcast | Op::Strided(_) | Op::DynamicSlice)
    }

    /// Whether the result is the first operand with some elements changed, and so can take over its memory.
    pub fn is_in_place(&self) -> bool {
        matches!(self, Op::Update | Op::Scatter(..))
    }
}

/// What a scatter does with an element and its update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Replace,
    Join(Monoid),
    /// Adds in `f64`, and adds what that rounds away to a second array. The axis after the last indexed one has size 2,
    /// for the sums and their errors, and size 1 in the updates.
    AddExactly,
    /// Adds floats of 32 or 64 bits in wide sums, which are kept in a list for just the rows that are touched.
    AddListed,
    /// Takes the element for the top of a stack in the same vector: lowers it by 1, and writes the update at that place.
    Push,
    /// Adds floats to the rows of a matrix, in wide sums. After the indices comes a table `t` of `i32`, whose places from
    /// `t[r]` up to `t[r + 1]` list the updates of row `r` in ascending order.
    AddGroups,
}

/// A position on an operand's axis: `start`, plus a multiple of the position on each of some axes of the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stride {
    pub start: usize,
    pub steps: SmallVec<[(usize, isize); 2]>,
}

/// The nodes of the program's top level, or of the body of a loop or branch.
#[derive(Debug, Default)]
pub(crate) struct Region {
    pub nodes: Vec<Id>,
    /// The number of loops and maps around it.
    pub loops: usize,
    /// Whether it is, or is inside, the body of a map.
    pub mapped: bool,
}

/// An operation with any number of results.
pub(crate) struct Call {
    pub kind: CallKind,
    pub bodies: Vec<Body>,
    pub results: Vec<Id>,
    pub has_effects: bool,
    /// As [`Routine::scale`](crate::Routine::scale).
    pub scale: f64,
}

impl Call {
    /// Whether it is a loop with enough passes to repay a function of its own. A `while` is taken to have them.
    pub fn is_long_loop(&self, graph: &Graph) -> bool {
        match self.kind {
            CallKind::Counted { counter, .. } => graph.length(counter) >= MIN_OUTLINED_PASSES,
            ref kind => matches!(kind, CallKind::While),
        }
    }
}

pub(crate) enum CallKind {
    /// The operands are the first values of the carries, and the results their last.
    Counted {
        counter: Id,
        reverse: bool,
        /// Whether the passes may run at the same time: each writes its own row of every carry and reads none, and they
        /// have no effects but checks.
        is_independent: bool,
    },
    /// The same, for as long as the first carry is true.
    While,
    /// The operand is the index of the body to run. One out of range runs the nearest.
    Cond,
    /// Independent runs of a body that fits in lanes. Each gives a row of every result but the [`Graph::alarm`].
    Map { counter: Id },
    /// Raises the alarm of the map around it, whose other results then mean nothing.
    Alarm,
    /// A primitive that is left to the host.
    Routine(Primitive),
}

#[derive(Debug)]
pub(crate) struct Body {
    pub region: usize,
    pub carries: Vec<Id>,
    pub results: Vec<Id>,
}

#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    /// The line of the user's that first asked for each node.
    sources: Vec<Source>,
    /// The first is the top level. They list only the nodes that are needed.
    pub regions: Vec<Region>,
    pub calls: Vec<Call>,
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
    /// The positions at which the output is written over the input: the state of a `jit_mut`.
    pub state: Vec<usize>,
    /// The nodes of maps that each lane keeps in memory.
    pub lane_arrays: FxHashSet<Id>,
    /// The constants that are [`Panels`](crate::panels::Panels).
    pub packed: FxHashSet<Id>,
    live: Vec<bool>,
}

impl Graph {
    /// The size of a table with an entry for each node.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The nodes that are needed, operands first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> {
        (0..self.nodes.len() as u32).map(Id).filter(|id| self.live[id.index()])
    }

    pub fn source(&self, id: Id) -> Source {
        self.sources[id.index()]
    }

    pub fn operand(&self, id: Id, position: usize) -> &Node {
        &self[self[id].operands[position]]
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        match self[id].op {
            Op::Call(position) => Some(&self.calls[position]),
            _ => None,
        }
    }

    /// Whether a node is a call that may stop the program with an error.
    pub fn can_fail(&self, id: Id) -> bool {
        self.call(id).is_some_and(|call| match call.kind {
            // Sorts and factorisations fail too, if their workspace cannot be allocated.
            CallKind::Routine(ref primitive) => !matches!(primitive, Primitive::Print(_)),
            _ => call.bodies.iter().flat_map(|body| &self.regions[body.region].nodes).any(|&id| self.can_fail(id)),
        })
    }

    /// Whether a node is a loop whose passes threads could share.
    pub fn is_shareable(&self, id: Id) -> bool {
        let is_independent = |call: &Call| matches!(call.kind, CallKind::Counted { is_independent: true, .. });
        self.call(id).is_some_and(is_independent) && !self.regions[self[id].region].mapped
    }

    /// Whether a node is a routine that can write its result over its operand: a complex transform of columns or of
    /// short rows, which copies a few of them aside at a time anyway.
    pub fn can_run_in_place(&self, id: Id) -> bool {
        let Some(Call { kind: CallKind::Routine(Primitive::Fft { kind, axis, .. }), results, .. }) = self.call(id)
        else {
            return false;
        };
        let shape = &self.operand(id, 0).shape;
        matches!(kind, FftKind::Forward | FftKind::Inverse)
            && self[results[0]].shape == *shape
            && (shape[axis + 1..].iter().product::<usize>() > 1 || shape[*axis] <= LONGEST_ROW_IN_PLACE)
    }

    /// The number of passes of the loop or map that a counter belongs to.
    pub fn length(&self, counter: Id) -> usize {
        let Op::Counter(length) = self[counter].op else { unreachable!("{counter} is no counter") };
        length
    }

    /// The node that owns the bytes of `id`, since neither a new shape nor a new type moves any.
    pub fn owner(&self, mut id: Id) -> Id {
        while matches!(self[id].op, Op::Reshape | Op::Reinterpret) {
            id = self[id].operands[0];
        }
        id
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

//! Fusion: which nodes are stored, and which loops compute them.
//!
//! It works at three scales. [`place`] inlines producers into their consumers, which leaves a [`Formula`] for each
//! array that is worth computing only once. Formulas over the same iteration space share a [`Nest`] of loops, and pass
//! values in registers. Nests that can advance row by row together share a [`Kernel`], and pass tiles through the
//! cache.

mod columns;
mod cost;
mod display;
mod extract;
mod formula;
mod group;
mod kernel;
mod locality;
mod merge;
mod pieces;
mod place;
mod registers;
mod sequence;
mod streaming;
mod verify;

pub(crate) use columns::Columns;
pub(crate) use extract::Extract;
pub(crate) use formula::{Formula, Rows};
pub(crate) use kernel::{Kernel, Nest};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::graph::{Graph, Id};
use super::index::Indices;
use super::tuning::CACHED_BYTES;

/// Where the elements of a node come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// Each consumer computes those that it needs.
    Inline,
    /// Scalar code computes them all, once.
    Registers,
    /// A kernel computes them all, once.
    Kernel,
    /// They are there already, or a call puts them there, or scalar code changes a few in place.
    Memory,
}

/// How far from the code that computes a node its elements are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// Only where they are still in registers.
    Registers,
    /// In later nests of the same kernel, a tile at a time.
    Tile,
    /// Anywhere, so the node has a buffer.
    Buffer,
}

pub(crate) enum Action {
    /// Computes a few elements in straight code.
    Scalars(Box<Formula>),
    Kernel(Kernel),
    Call(Id),
}

impl Action {
    /// The nodes that it computes.
    pub fn results(&self, graph: &Graph) -> Vec<Id> {
        match self {
            Action::Scalars(formula) => vec![formula.root],
            Action::Kernel(kernel) => kernel.formulas().map(|formula| formula.root).collect(),
            &Action::Call(id) => graph.call(id).expect("the node is a call").results.clone(),
        }
    }
}

pub(crate) struct Step {
    pub action: Action,
    /// The nodes that it, and any bodies that it has, read from earlier steps.
    pub needs: SmallVec<[Id; 4]>,
}

pub(crate) struct Schedule {
    places: Vec<Place>,
    reaches: Vec<Reach>,
    /// The steps of each region, in order.
    pub steps: Vec<Vec<Step>>,
    /// The positions among the steps of the top level at which a new [piece](pieces) begins.
    pub cuts: Vec<usize>,
}

impl Schedule {
    pub fn place(&self, id: Id) -> Place {
        self.places[id.index()]
    }

    pub fn reach(&self, id: Id) -> Reach {
        self.reaches[id.index()]
    }

    /// Whether a node that owns its bytes needs a buffer for them.
    pub fn is_stored(&self, id: Id) -> bool {
        self.place(id) == Place::Memory || self.reach(id) == Reach::Buffer
    }

    /// The nodes that never leave their kernel, and of which a row stays in the cache.
    fn small_tiles(&self, graph: &Graph) -> impl Iterator<Item = Id> {
        let kernels = self.steps.iter().flatten().filter_map(|step| match &step.action {
            Action::Kernel(kernel) => Some(kernel),
            _ => None,
        });
        kernels.flat_map(move |kernel| {
            let room = CACHED_BYTES.saturating_mul(kernel.rows.last().copied().unwrap_or(1));
            let is_small = move |&id: &Id| self.reach(id) < Reach::Buffer && graph[id].bytes() <= room;
            kernel.formulas().map(|formula| formula.root).filter(is_small)
        })
    }
}

pub(crate) fn fuse(graph: &Graph, indices: &mut Indices) -> Schedule {
    // Some nodes are worth storing only if that takes no more than a tile, which is not known until they are grouped.
    // Those for which it does not are inlined at the second attempt, and all at the third.
    let mut attempt = |may_tile: &dyn Fn(Id) -> bool| {
        let mut placement = place::place(graph, indices, may_tile);
        let hoped: FxHashSet<Id> = placement.hoped.drain(..).collect();
        let schedule = group::group(graph, placement, indices);
        let tiled: FxHashSet<Id> = schedule.small_tiles(graph).filter(|id| hoped.contains(id)).collect();
        (schedule, (tiled.len() < hoped.len()).then_some(tiled))
    };
    let (schedule, tiled) = attempt(&|_| true);
    let Some(tiled) = tiled else { return schedule };
    match attempt(&|id| tiled.contains(&id)) {
        (schedule, None) => schedule,
        _ => attempt(&|_| false).0,
    }
}

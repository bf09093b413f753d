//! Lowering: from a schedule and a memory plan to functions of the loop IR.
//!
//! A program becomes one [`entry`] function, which holds its loops and branches and the code of its small arrays, and a
//! function for each distinct kernel in its [`catalogue`], which is made from a [`recipe`]. Each layer below is written with those beneath it:
//!
//! | layer | modules | writes |
//! |---|---|---|
//! | functions | [`entry`], [`list`], [`undo`], [`ring`], [`share`], [`outline`], [`kernel`], [`rows`], [`map`] | the steps of a region; a kernel's tasks and tiles |
//! | nests | [`plan`], [`nest`], [`chain`], [`strands`], [`prefetch`], [`product`], [`stranded`], [`scatter`] | the loops around some formulas |
//! | points | [`point`], [`packed`] | what those formulas compute and store in one pass |
//! | elements | [`emitter`], with [`position`], [`mask`], [`access`], [`bytes`], [`transpose`], [`interleave`], [`registers`], [`bundle`] and [`sweep`] | one element or vector of any node |
//!
//! Every element comes from the one emitter, so fusing an operation cannot change what it computes.

mod access;
mod bundle;
mod bytes;
mod catalogue;
mod chain;
mod emitter;
mod entry;
mod interleave;
mod kernel;
mod known;
mod list;
mod map;
mod mask;
mod module;
mod nest;
mod outline;
mod packed;
mod plan;
mod point;
mod position;
mod prefetch;
mod product;
mod recipe;
mod registers;
mod ring;
mod rows;
mod scatter;
mod share;
mod stranded;
mod strands;
mod sweep;
mod transpose;
mod undo;

pub(crate) use catalogue::{Catalogue, IsKnown};
use emitter::Emitter;
use entry::Entry;
pub(crate) use entry::{Kernels, Starts};
pub(crate) use kernel::Launch;
pub(crate) use list::{List, Word};
use module::Parts;
pub(crate) use module::{Module, Outlet, Unit};
pub(crate) use recipe::Recipe;

use crate::fuse::Schedule;
use crate::graph::Graph;
use crate::index::Indices;
use crate::machine::Machine;
use crate::memory::Memory;

/// Writes all but the functions of the `kernels`.
pub(crate) fn lower(
    graph: &Graph,
    schedule: &Schedule,
    memory: &Memory,
    indices: &mut Indices,
    machine: &Machine,
    kernels: Kernels,
    starts: Starts,
) -> Module {
    let attempt = |has_bundles: bool| {
        let emitter = Emitter::new(graph, schedule, indices, *machine, entry::PARAMETERS).narrowed();
        let emitter = Emitter { bundles: has_bundles.then(Default::default), ..emitter };
        let mut entry = Entry { starts, ..Entry::new(emitter, memory, kernels, Parts::default()) };
        entry.program();
        (!entry.emitter.b.is_overfull).then(|| entry.parts.finish(entry.emitter.b.finish(), graph, memory))
    };
    // A bundle is too wide only if it turns out to need 64-bit positions, as in an array of billions of elements.
    [true, false].into_iter().find_map(attempt).expect("scalars fit any register")
}

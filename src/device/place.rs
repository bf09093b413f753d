//! What a device and a mesh have in common: somewhere to put arrays.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustc_hash::FxHashMap;
use tracelift_ir::Type;

use super::layout::{Grid, Layout};
use super::shards::Shards;
use super::split::Split;
use crate::error::fail;
use crate::tracing::Array;
use crate::transforms::leaf_name;
use crate::tree::{Tree, flatten};

pub(super) struct Place {
    pub grid: Grid,
    /// The arrays that functions here have captured, by address. All their programs share one copy of each.
    captured: Mutex<FxHashMap<usize, Weak<Captured>>>,
}

/// An array that a program takes besides its arguments.
pub(super) struct Captured {
    /// Holding it keeps its address from being given to another.
    original: Array,
    /// Absent if the original is on the devices.
    copy: Option<Shards>,
}

impl Captured {
    pub fn shards(&self) -> &Shards {
        self.copy.as_ref().or_else(|| self.original.resident()).expect("one of the two is on the devices")
    }
}

impl Place {
    pub fn new(grid: Grid) -> Arc<Place> {
        Arc::new(Place { grid, captured: Mutex::default() })
    }

    /// The layout of the leaf at `path`. If there is none, that is an error of `op` about what `name` gives.
    #[track_caller]
    pub fn layout(&self, op: &str, ty: &Type, split: &Split, path: &str, name: impl Fn() -> String) -> Arc<Layout> {
        match self.grid.layout(ty, &split.cuts(path)) {
            Ok(layout) => Arc::new(layout),
            Err(problem) => fail(op, format_args!("{} {problem}", name())),
        }
    }

    /// A tree whose data is here. Tracers stay as they are.
    #[track_caller]
    pub fn put<T: Tree>(&self, tree: &T, split: &Split) -> T {
        let (mut leaves, structure) = flatten(tree);
        for (position, (leaf, path)) in leaves.iter_mut().zip(tree.paths()).enumerate() {
            let layout = self.layout("put", leaf.ty(), split, &path, || leaf_name(&structure, position, "the tree"));
            if !leaf.is_tracer() && Shards::of(leaf, &layout).is_none() {
                *leaf = Shards::send("put", leaf, &layout).into_array(leaf.ty());
            }
        }
        structure.rebuild(leaves)
    }

    /// An array on these devices: as it lies if it is split over this grid already, and else whole on each.
    pub fn capture(&self, op: &str, array: &Array) -> Arc<Captured> {
        let original = array.clone();
        if array.resident::<Shards>().is_some_and(|shards| self.grid.has(array.ty(), &shards.layout)) {
            return Arc::new(Captured { original, copy: None });
        }
        let known = || self.captured.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(captured) = known().get(&array.address()).and_then(Weak::upgrade) {
            return captured;
        }
        let copy = Some(Shards::send(op, array, &Arc::new(self.grid.whole(array.ty()))));
        let (captured, mut known) = (Arc::new(Captured { original, copy }), known());
        if known.len() == known.capacity() {
            known.retain(|_, captured| captured.strong_count() > 0);
        }
        known.insert(array.address(), Arc::downgrade(&captured));
        captured
    }
}

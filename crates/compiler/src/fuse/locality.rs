//! Brief kernels that stay on the thread which has just made their operands.
//!
//! Another core would first have to fetch its share of those from that thread's cache. Where cores are far apart, that
//! takes several times as long as the whole kernel.

use rustc_hash::FxHashSet;

use super::{Action, Step};
use crate::graph::Graph;
use crate::tuning::{MOVED_BYTES, PARALLEL_WORK};

/// Lowers the work of each such kernel of a region to what is too little to share.
pub(super) fn keep_near(graph: &Graph, steps: &mut [Step]) {
    let mut near = FxHashSet::default();
    for Step { action, needs } in steps {
        let Action::Kernel(kernel) = action else { continue };
        let needed: FxHashSet<_> = needs.iter().copied().filter(|id| near.contains(id)).collect();
        let moving = needed.iter().map(|&id| graph[id].bytes()).sum::<usize>() / MOVED_BYTES;
        if kernel.work < PARALLEL_WORK + moving {
            kernel.work = kernel.work.min(PARALLEL_WORK - 1);
            near.extend(kernel.formulas().map(|formula| formula.root).filter(|&id| !graph[id].op.is_in_place()));
        }
    }
}

//! The schedule of one kernel alone, over the nodes of its [`Excerpt`].

use super::{Action, Formula, Kernel, Nest, Place, Reach, Schedule, fuse};
use crate::graph::{Cutter, Excerpt, Graph, Id};
use crate::index::{Copier, Indices, Read};

/// A kernel, with all that fusion has decided about its nodes.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Extract {
    pub kernel: Kernel,
    places: Vec<Place>,
    reaches: Vec<Reach>,
    pub indices: Indices,
}

impl Extract {
    /// A kernel of a schedule, whose excerpt is the latest that `cutter` has cut.
    pub fn new(schedule: &Schedule, indices: &Indices, kernel: &Kernel, cutter: &Cutter) -> Extract {
        let mut copier = Copier::new(indices, cutter);
        let nest = |nest: &Nest| Nest { formulas: nest.formulas.iter().map(|each| copy(each, &mut copier)).collect() };
        let nests = kernel.nests.iter().map(nest).collect();
        let kernel = Kernel { nests, rows: kernel.rows.clone(), work: kernel.work };

        // To a kernel, all that it only reads is alike.
        let is_own = |id: Id| schedule.place(id) == Place::Inline || kernel.find(cutter.number(id)).is_some();
        let decision = |&id: &Id| {
            if is_own(id) { (schedule.place(id), schedule.reach(id)) } else { (Place::Memory, Reach::Buffer) }
        };
        let (places, reaches) = cutter.originals.iter().map(decision).unzip();
        Extract { kernel, places, reaches, indices: copier.to }
    }

    /// Fuses the `graph` of an excerpt afresh, unless it does not become one kernel that needs only the excerpt's arrays.
    pub fn fused(excerpt: &Excerpt, graph: &Graph) -> Option<Extract> {
        let mut indices = Indices::default();
        let Schedule { places, reaches, mut steps, .. } = fuse(graph, &mut indices);
        let [step] = <[_; 1]>::try_from(steps.pop()?).ok()?;
        let Action::Kernel(kernel) = step.action else { return None };
        let is_given = |root: Id| reaches[root.index()] < Reach::Buffer || excerpt.outputs.contains(&root);
        let fits = step.needs.iter().all(|id| excerpt.arrays.contains(id))
            && kernel.formulas().all(|formula| is_given(formula.root));
        fits.then_some(Extract { kernel, places, reaches, indices })
    }

    /// A schedule with no steps, which tells where the elements of the nodes come from.
    pub fn to_schedule(&self) -> Schedule {
        Schedule { places: self.places.clone(), reaches: self.reaches.clone(), steps: Vec::new(), cuts: Vec::new() }
    }

    /// About the bytes that it holds.
    pub fn bytes(&self) -> usize {
        let bytes = |formula: &Formula| size_of::<Formula>() + size_of_val(&formula.reads[..]);
        2 * self.kernel.formulas().map(bytes).sum::<usize>() + self.indices.bytes()
    }
}

fn copy(formula: &Formula, copier: &mut Copier) -> Formula {
    let Formula { root, ref extents, columns, along, folded, ref reads, ref guards, ref counts, cost, wide, .. } =
        *formula;
    let root = copier.cutter.number(root);
    // They were in the order of the program, which depends on whether an operand is an input, say.
    let mut reads: Vec<&Read> = reads.iter().collect();
    reads.sort_by_key(|read| copier.cutter.number(read.node));
    Formula {
        root,
        extents: extents.clone(),
        columns,
        along,
        // What is folded may lie outside the excerpt.
        folded: folded.map(|id| copier.cutter.find(id).unwrap_or(root)),
        reads: reads.into_iter().map(|read| copier.read(read)).collect(),
        guards: guards.iter().map(|guard| copier.guard(guard)).collect(),
        // Those only tell users where a kernel came from.
        inlined: Default::default(),
        counts: counts.iter().map(|&count| copier.expr(count)).collect(),
        cost,
        wide,
    }
}

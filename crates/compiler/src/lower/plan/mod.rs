//! The shape of a nest's loops: which axes merge, which runs across the lanes, which are unrolled and where they are
//! cut.
//!
//! No choice here changes the order in which any result is added up.

mod packing;
mod seams;
mod strands;
mod unroll;
mod vector;

use smallvec::smallvec;
pub(super) use strands::Strands;
use tracelift_ir::{Axes, Shape};

use super::emitter::Emitter;
use super::packed::{self, Packing};
use super::prefetch::Stream;
use crate::fuse::{Formula, Nest, Reach, Rows};
use crate::graph::{Fold, Graph, Op};
use crate::index::{Expr, Guard, Index, Indices, Read, Variable};
use crate::tuning::{CUT_CODE, MOST_LANES, PAGE, STREAMED_POINTS, STREAMS, UNCACHED_POINTS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Each position of a step gets its own copy of the body.
    Serial,
    /// The positions of a step fill one vector or several.
    Vector,
    /// The positions of a step are adjacent in memory, while the lanes are not. They are transposed together.
    Rows,
}

/// A loop over one axis, or over several in row-major order.
pub(super) struct Loop {
    pub axes: Axes,
    pub extent: usize,
    pub role: Role,
    pub step: usize,
    pub cuts: Vec<usize>,
}

/// The loops over the axes that are not ordered, outermost first. That over the ordered axis is inside them all.
pub(super) struct Plan {
    pub loops: Vec<Loop>,
    pub lanes: usize,
    /// The role and the step of the loop over the ordered axis.
    pub terms: (Role, usize),
    pub strands: Strands,
    /// Whether a transposed tile is finished for one vector of lanes before the next, since their lines collide in L1.
    pub is_crowded: bool,
    /// The positions of the first loop in one tile of rows, if the nest is cut into such.
    pub span: Option<usize>,
    /// If the last loop runs several times and resumes a fold from its stored results, the rows that each run takes in.
    pub chained: Option<usize>,
    /// The first positions of the last loop's vectors, if those are written out and [overlap](seams).
    pub starts: Option<Vec<usize>>,
    /// Present if the vectors of the last loop hold narrow elements side by side.
    pub packing: Option<Packing>,
    /// The same for a short row, whose vectors are all written out. The last overlaps the one before.
    pub packed_row: Option<Packing>,
    /// What the nest fetches for the next tile.
    pub streams: Vec<Stream>,
}

/// A position that each point loads from or stores to.
struct Touch {
    position: Expr,
    is_store: bool,
    bytes: usize,
    /// Whether the same point touches the columns beside it.
    in_row: bool,
}

struct Planner<'a> {
    graph: &'a Graph,
    indices: &'a mut Indices,
    nest: &'a Nest,
    leader: &'a Formula,
    width: usize,
    is_wide: bool,
    touches: Vec<Touch>,
    guards: Vec<Guard>,
    plan: Plan,
}

impl Loop {
    /// Sets the loop's axes of a point to a position.
    pub fn place(&self, indices: &mut Indices, extents: &[usize], position: Expr, point: &mut Index) {
        let sizes: Shape = self.axes.iter().map(|&axis| extents[axis]).collect();
        self.axes.iter().zip(indices.unflatten(position, &sizes)).for_each(|(&axis, expr)| point[axis] = expr);
    }
}

/// The fold of a nest, if it has strands.
pub(super) fn stranded_fold(graph: &Graph, nest: &Nest) -> Option<Fold> {
    match graph[nest.leader().root].op {
        Op::Fold(fold) if fold.strands > 1 => Some(fold),
        _ => None,
    }
}

/// Plans a nest to run whole, or on a tile of some of `rows` at a time.
pub(super) fn plan(emitter: &mut Emitter, nest: &Nest, tile: Option<(Rows, usize)>) -> Plan {
    let (width, is_wide) = (emitter.b.width(), emitter.is_wide);
    let (graph, indices, leader) = (emitter.graph, &mut *emitter.indices, nest.leader());
    let point = indices.axes(&leader.extents);
    let (mut touches, mut guards) = (Vec::new(), Vec::new());
    for formula in &nest.formulas {
        let loads = formula.reads.iter().filter(|read| nest.formula(read.node).is_none()).map(|read| (read, false));
        let mut elements = formula.elements(graph, indices, &point);
        elements.retain(|_| emitter.schedule.reach(formula.root) > Reach::Registers);
        let targets: Vec<Read> = elements.iter().filter_map(|index| formula.target(graph, indices, index)).collect();
        for (read, is_store) in loads.chain(targets.iter().map(|target| (target, true))) {
            let (node, in_row) = (&graph[read.node], formula.columns.is_some_and(|columns| columns.width > 1));
            let position = indices.flatten(&read.index, &node.shape);
            touches.push(Touch { position, is_store, bytes: node.dtype.size(), in_row });
        }
        guards.extend(&formula.guards);
    }
    let (loops, span, chained, starts, streams) = Default::default();
    let plan = Plan {
        loops,
        lanes: 1,
        terms: (Role::Serial, 1),
        strands: Strands::None,
        is_crowded: false,
        span,
        chained,
        starts,
        packing: None,
        packed_row: None,
        streams,
    };
    let mut planner = Planner { graph, indices, nest, leader, width, is_wide, touches, guards, plan };
    planner.merge_axes(tile);
    match leader.along.zip(stranded_fold(graph, nest)) {
        Some((along, fold)) => planner.place_strands(along, fold),
        None => planner.vectorise(),
    }
    let copies = planner.unroll();
    if planner.folds_whole_rows() {
        planner.plan.strands = Strands::Unbroken;
    }
    if let Some(field) = packed::field(graph, emitter.schedule, nest) {
        planner.pack(field, copies);
    }
    planner.halve_vectors(copies);
    planner.cut(copies);
    planner.plan.starts = planner.overlapping_vectors(copies);
    planner.plan.chained = planner.chained_rows().filter(|_| tile.is_none());
    planner.plan
}

impl Planner<'_> {
    fn merge_axes(&mut self, tile: Option<(Rows, usize)>) {
        let leader = self.leader;
        let rows = tile.map_or(0, |(rows, _)| rows.axes);
        // A step of the loop over a tile must divide the tile, so an odd number of points would leave it scalar.
        let keeps_whole_vectors = |loops: usize| {
            let points = |(rows, size): (Rows, usize)| {
                size.div_ceil(rows.block) * leader.extents[rows.axes..].iter().product::<usize>()
            };
            loops > 1 || leader.along.is_some() || tile.is_none_or(|tile| points(tile).is_multiple_of(MOST_LANES))
        };
        for axis in (0..leader.extents.len()).filter(|&axis| leader.extents[axis] > 1 && Some(axis) != leader.along) {
            let outer = self.plan.loops.last().map(|outer| outer.axes[outer.axes.len() - 1]);
            let joins = outer.is_some_and(|outer| {
                axis < rows || self.continues(outer, axis) && keeps_whole_vectors(self.plan.loops.len())
            });
            match self.plan.loops.last_mut() {
                Some(last) if joins => {
                    last.axes.push(axis);
                    last.extent *= leader.extents[axis];
                }
                _ => {
                    let (axes, extent) = (smallvec![axis], leader.extents[axis]);
                    self.plan.loops.push(Loop { axes, extent, role: Role::Serial, step: 1, cuts: Vec::new() });
                }
            }
        }
        self.plan.span = tile.map(|(rows, size)| {
            let inner = self.plan.loops[0].axes.iter().filter(|&&axis| axis >= rows.axes);
            size.div_ceil(rows.block) * inner.map(|&axis| leader.extents[axis]).product::<usize>()
        });
    }

    /// Whether every address runs on from the end of one axis into the next position of another.
    fn continues(&self, outer: usize, inner: usize) -> bool {
        let stride = |position: Expr, axis: usize| self.indices.stride(position, Variable::Axis(axis));
        let runs_on = |position: Expr| match (stride(position, outer), stride(position, inner)) {
            (Some(long), Some(short)) => long == short * self.leader.extents[inner] as i64,
            _ => false,
        };
        let counts = self.nest.formulas.iter().flat_map(|formula| formula.counts.iter().copied());
        let positions =
            self.touches.iter().map(|touch| touch.position).chain(self.guards.iter().map(|guard| guard.position));
        ![outer, inner].contains(&self.ragged_axis().unwrap_or(usize::MAX)) && positions.chain(counts).all(runs_on)
    }

    /// The axis of a fold's blocks, if the last is shorter and so needs code of its own.
    fn ragged_axis(&self) -> Option<usize> {
        let is_ragged =
            |fold: &Fold| !self.graph.operand(self.leader.root, 0).shape[fold.axis].is_multiple_of(fold.block);
        self.leader.blocks(self.graph).filter(is_ragged).map(|fold| fold.axis)
    }

    fn is_scatter(&self) -> bool {
        matches!(self.graph[self.leader.root].op, Op::Scatter(..))
    }

    fn most_lanes(&self, axes: &[usize]) -> usize {
        let is_wide = |formula: &Formula| {
            let node = &self.graph[formula.root];
            // Long sums down columns need no shuffle, so fuller vectors would only have to be taken apart for their `f64`.
            let is_down_columns = axes.iter().all(|&axis| Some(axis) > formula.along);
            node.dtype.size() == 8
                || is_down_columns && matches!(node.op, Op::Cumulative { is_extended: true, .. })
                || axes.iter().any(|&axis| formula.wide.has(Variable::Axis(axis)))
        };
        self.width / if self.is_wide || self.nest.formulas.iter().any(is_wide) { 64 } else { 32 }
    }

    /// The largest power of two that a loop's step may be.
    fn longest_step(&self, position: usize) -> usize {
        let extent = self.plan.loops[position].extent;
        match self.plan.span {
            Some(span) if position == 0 => 1 << span.trailing_zeros(),
            _ => extent.next_power_of_two(),
        }
    }

    /// How many rows a large fold across rows should take in before it moves along them. A whole block at once would
    /// be more streams than the processor fetches ahead.
    fn chained_rows(&self) -> Option<usize> {
        let (along, last) = (self.leader.along?, self.plan.loops.last()?);
        let Op::Fold(Fold { axis, block, strands: 1, .. }) = self.graph[self.leader.root].op else { return None };
        let distance = |touch: &Touch| {
            Some(self.indices.stride(touch.position, Variable::Axis(along))?.unsigned_abs() as usize * touch.bytes)
        };
        let row = self.touches.iter().filter_map(distance).max()?;
        let moves_along = last.role == Role::Vector && last.axes[0] > axis && last.extent >= 2 * last.step;
        let points = self.leader.points();
        // Rows that share a page are one stream, which only pays to keep in order when it comes from memory.
        let rows = if 2 * row <= PAGE && points >= UNCACHED_POINTS { 1 } else { STREAMS };
        (moves_along && block > STREAMS && points >= STREAMED_POINTS).then_some(rows)
    }

    /// Cuts loops where guards begin or cease to hold, innermost first and for as long as the code stays small.
    fn cut(&mut self, copies: usize) {
        let (mut code, ragged) = (copies * self.nest.cost(), self.ragged_axis());
        for Loop { axes, extent, step, cuts, .. } in self.plan.loops.iter_mut().rev() {
            let &[axis] = &axes[..] else { continue };
            let crossings = self.guards.iter().flat_map(|&guard| crossings(self.indices, guard, axis));
            for crossing in crossings.filter_map(|crossing| usize::try_from(crossing).ok()).filter(|at| at < extent) {
                cuts.extend([crossing / *step * *step, crossing.next_multiple_of(*step)]);
            }
            cuts.retain(|cut| (1..*extent).contains(cut));
            cuts.sort_unstable();
            cuts.dedup();
            if code * (cuts.len() + 1) > CUT_CODE {
                cuts.clear();
            }
            let last = (*extent - 1) / *step * *step;
            if ragged == Some(axis) && cuts.last() < Some(&last) {
                cuts.push(last);
            }
            code *= cuts.len() + 1;
        }
    }
}

/// The first positions on an axis where a guard may, and where it must, have passed one of its edges.
fn crossings(indices: &mut Indices, guard: Guard, axis: usize) -> Vec<i64> {
    let variable = Variable::Axis(axis);
    let Some(stride) = indices.stride(guard.position, variable).filter(|&stride| stride != 0) else {
        return Vec::new();
    };
    let rest = indices.split(guard.position, variable).0;
    let distances = indices.bounds(rest).into_iter().flat_map(|rest| [-rest, guard.size as i64 - rest]);
    let crossing = |distance: i64| match stride {
        1.. => (distance + stride - 1).div_euclid(stride),
        _ => (-distance).div_euclid(-stride) + 1,
    };
    distances.map(crossing).collect()
}

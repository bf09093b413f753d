//! Which formulas can share loops.

use super::{Formula, Rows};
use crate::graph::{Graph, Id, Op};
use crate::index::{Indices, Read};
use crate::tuning::{
    FEWEST_SPLIT_POINTS, MAX_FORMULAS, MAX_NEST_COST, MAX_NESTS, MAX_ROW_COST, MIN_BLOCKS, MIN_ROWS, MOST_LANES,
    NARROW_COST, PARALLEL_WORK,
};

/// Formulas that one loop nest computes, in order at each point. If one is a product, it is the first, and the others
/// are applied to each tile of its result. Products of few rows may share a nest with others of the same shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Nest {
    pub formulas: Vec<Formula>,
}

/// Nests that run one after another on each tile of rows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    pub nests: Vec<Nest>,
    /// The numbers of rows that all nests can be cut into, such that a row needs only that row of earlier nests.
    pub rows: Vec<usize>,
    pub work: usize,
}

impl Nest {
    /// The formula that shapes the loops: one with an ordered axis, if any has one.
    pub fn leader(&self) -> &Formula {
        self.formulas.iter().find(|formula| formula.along.is_some()).unwrap_or(&self.formulas[0])
    }

    pub fn cost(&self) -> usize {
        self.formulas.iter().map(|formula| formula.cost).sum()
    }

    pub fn formula(&self, root: Id) -> Option<&Formula> {
        self.formulas.iter().find(|formula| formula.root == root)
    }

    /// Whether work on 32 bits would have only the lanes of work on 64. A few cheap steps are not worth a pass of their own,
    /// unless they come last, when more may follow.
    fn would_halve_lanes(&self, formula: &Formula) -> bool {
        let is_wide = self.formulas.iter().any(Formula::is_wide);
        let is_plain = |formula: &Formula| formula.columns.is_none() && formula.points() >= FEWEST_SPLIT_POINTS;
        is_wide != formula.is_wide()
            && is_plain(formula)
            && is_plain(self.leader())
            && if is_wide { formula.along.is_none() } else { self.cost() >= NARROW_COST }
    }

    fn admits(&self, graph: &Graph, indices: &mut Indices, formula: &Formula) -> bool {
        let leader = self.leader();
        let first = &graph[leader.root];
        let same_space =
            leader.extents == formula.extents && leader.blocks(graph).is_some() == formula.blocks(graph).is_some();
        let shares_loops = match (leader.kind(graph), formula.kind(graph)) {
            (Some(Op::StrandedDot), Some(Op::StrandedDot)) => {
                same_space
                    && first.dtype == graph[formula.root].dtype
                    && formula.reads.iter().all(|read| self.formula(graph.owner(read.node)).is_none())
                    && leader.streaming(graph, indices) == formula.streaming(graph, indices)
            }
            (Some(Op::Scatter(..) | Op::Cumulative { .. }), _)
            | (_, Some(Op::Scatter(..) | Op::Cumulative { .. } | Op::Dot | Op::StrandedDot)) => false,
            (Some(Op::StrandedDot), _) => {
                let is_epilogue = formula.reads.iter().any(|read| self.formula(read.node).is_some());
                // No vector of the product's columns may then cross the end of a row.
                let row = formula.extents.iter().copied().rfind(|&extent| extent > 1).unwrap_or(1);
                let is_even = row.is_multiple_of(MOST_LANES) && first.shape[first.shape.len() - 1].is_multiple_of(row);
                let same_rows = formula.points() == first.size() && (is_even || Some(&row) == first.shape.last());
                is_epilogue && same_rows && formula.along.is_none() && formula.columns.is_none()
            }
            (Some(Op::Dot), _) => {
                let is_epilogue = formula.reads.iter().any(|read| self.formula(read.node).is_some());
                let same_rows = formula.points() == first.size() && formula.extents.last() == first.shape.last();
                is_epilogue && same_rows && formula.along.is_none() && formula.columns.is_none()
            }
            (Some(Op::Fold(a)), Some(Op::Fold(b))) => {
                let same_length = graph.operand(leader.root, 0).shape == graph.operand(formula.root, 0).shape;
                same_space && same_length && (a.axis, a.strands) == (b.axis, b.strands)
            }
            _ => same_space && !self.would_halve_lanes(formula),
        };
        let in_registers = |read: &Read| {
            self.formula(graph.owner(read.node)).is_none_or(|source| {
                let is_ready = source.along.is_none() || source.is_product(graph) || source.is_stranded_product(graph);
                is_ready
                    && is_addressable(graph, source, read)
                    && formula.reads_in_step_with(source, graph, indices, read)
            })
        };
        // Columns that leave a nest are transposed twice, which is worse than a long body.
        let most = if formula.columns.is_some() { MAX_ROW_COST } else { MAX_NEST_COST };
        shares_loops && self.cost() + formula.cost <= most && formula.reads.iter().all(in_registers)
    }
}

/// How a formula would join a kernel.
pub(super) struct Joint {
    nest: Option<usize>,
    rows: Vec<usize>,
}

impl Kernel {
    pub(super) fn new(graph: &Graph, formula: Formula, rows: &[Rows]) -> Kernel {
        // A product of few rows reads its matrix faster whole than a few columns at a time, so only a producer of that
        // matrix may cut it so.
        let is_kept = |rows: &&Rows| !formula.is_stranded_product(graph) || rows.axes < formula.extents.len() - 1;
        let (work, rows) = (formula.work(graph), usable(rows).filter(is_kept).map(|rows| rows.count).collect());
        Kernel { nests: vec![Nest { formulas: vec![formula] }], rows, work }
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.nests.iter().flat_map(|nest| &nest.formulas)
    }

    /// The nest and the formula that compute a node.
    pub fn find(&self, root: Id) -> Option<(usize, &Formula)> {
        self.nests.iter().enumerate().find_map(|(position, nest)| Some((position, nest.formula(root)?)))
    }

    /// The arrays of earlier nests that `root` could be written over: no later nest reads them, and each point of its own
    /// reads only the element that it would replace.
    pub fn overwritable(&self, graph: &Graph, indices: &mut Indices, root: Id) -> Vec<Id> {
        let (home, writer) = self.find(root).expect("the kernel computes the node");
        let leader = self.nests[home].leader();
        if writer.along.is_some() || leader.is_product(graph) || leader.is_stranded_product(graph) {
            return Vec::new();
        }
        let is_free = |&old: &Id| {
            let is_harmless = |(position, nest): (usize, &Nest)| {
                nest.formulas.iter().all(|formula| {
                    let mut reads = formula.reads.iter().filter(|read| graph.owner(read.node) == old);
                    reads.all(|read| position == home && formula.reads_in_step_with(writer, graph, indices, read))
                })
            };
            (graph[old].size(), graph[old].dtype) == (graph[root].size(), graph[root].dtype)
                && self.find(old).is_some_and(|(position, _)| position < home)
                && self.nests.iter().enumerate().skip(home).all(is_harmless)
        };
        writer.reads.iter().map(|read| read.node).filter(is_free).collect()
    }

    /// How a formula that can be cut into `rows` would join, unless that is wrong or would cost parallelism.
    pub(super) fn joint(
        &self,
        graph: &Graph,
        indices: &mut Indices,
        formula: &Formula,
        rows: &[Rows],
    ) -> Option<Joint> {
        if self.formulas().count() >= MAX_FORMULAS {
            return None;
        }

        let inner: Vec<_> =
            formula.reads.iter().filter_map(|read| Some((read, self.find(graph.owner(read.node))?))).collect();
        let earliest = inner.iter().map(|(_, (nest, _))| *nest).max().unwrap_or(0);
        let nest = (earliest..self.nests.len()).find(|&nest| self.nests[nest].admits(graph, indices, formula));

        let mut in_step = |rows: &Rows| {
            let mut follows = |&(read, (_, source)): &(&Read, (usize, &Formula))| {
                let by_rows = source.rows(graph, indices).iter().any(|own| own.count == rows.count && own.block == 1);
                let is_one_piece = source.columns.is_none_or(|columns| columns.pieces == 1);
                by_rows
                    && is_one_piece
                    && is_addressable(graph, source, read)
                    && formula.stays_in_row(graph, indices, read, *rows)
            };
            rows.count == 1 || self.rows.contains(&rows.count) && inner.iter().all(&mut follows)
        };
        let rows: Vec<usize> = usable(rows).filter(|rows| in_step(rows)).map(|rows| rows.count).collect();
        let costs_nothing = nest.is_some() && (self.nests.len() == 1 || rows == self.rows);
        let is_small = self.work.saturating_add(formula.work(graph)) < PARALLEL_WORK;
        let has_room = nest.is_some() || self.nests.len() < MAX_NESTS;
        (has_room && (costs_nothing || is_small || rows.last() >= Some(&MIN_ROWS))).then_some(Joint { nest, rows })
    }

    pub(super) fn join(&mut self, graph: &Graph, formula: Formula, joint: Joint) {
        // A second twin adds about one vector instruction to each point of the first.
        let has_twin =
            joint.nest.is_some_and(|nest| self.nests[nest].formulas.iter().any(|own| own.is_twin_of(&formula)));
        let work = if has_twin { formula.points() / 8 } else { formula.work(graph) };
        (self.rows, self.work) = (joint.rows, self.work.saturating_add(work));
        match joint.nest {
            Some(nest) => self.nests[nest].formulas.push(formula),
            None => self.nests.push(Nest { formulas: vec![formula] }),
        }
    }
}

fn usable(rows: &[Rows]) -> impl Iterator<Item = &Rows> {
    rows.iter().filter(|rows| rows.block == 1 || rows.count >= MIN_BLOCKS * rows.block)
}

/// Whether the index of a read tells which point of `source` wrote the element.
fn is_addressable(graph: &Graph, source: &Formula, read: &Read) -> bool {
    read.node == source.root && !graph[source.root].op.is_in_place()
}

//! Where the strands of a fold go. Their order is the same everywhere.

use tracelift_ir::{Axes, DType};

use super::{Planner, Role, Touch, stranded_fold};
use crate::fuse::Formula;
use crate::graph::Fold;
use crate::index::{Atom, Variable};
use crate::tuning::{MOST_LANES, UNROLLED_CODE};

/// Where the strands of a fold are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strands {
    /// There is no fold, or it has only one.
    None,
    /// In the lanes.
    Across,
    /// Likewise, and the copies of the body take in their few terms one after another, which needs fewer registers.
    InTurn,
    /// In the lanes together with the columns of thin rows, as those lie in memory.
    Unbroken,
    /// Each in vectors of its own, whose lanes hold different results, since the terms of one result lie far apart.
    Apart,
}

impl Strands {
    pub fn are_in_lanes(self) -> bool {
        !matches!(self, Strands::None | Strands::Apart)
    }
}

impl Planner<'_> {
    /// Chooses the lanes of a fold with strands, whose ordered axis is `along`.
    pub(super) fn place_strands(&mut self, along: usize, fold: Fold) {
        if self.vectorise_results(along, fold) {
            self.plan.strands = Strands::Apart;
        } else {
            (self.plan.strands, self.plan.lanes) = (Strands::Across, self.most_lanes(&[along]));
            self.plan.terms = (Role::Vector, fold.strands);
            self.repeat_strands(along);
        }
    }

    /// Puts the results of a fold across the lanes, if its strands there would need far costlier loads, as they do in a
    /// transposed matrix.
    fn vectorise_results(&mut self, along: usize, fold: Fold) -> bool {
        // Terms that lie closer are shuffled from a few vectors, and have too few results beside them to overlap chains.
        let is_far = |touch: &Touch| {
            self.indices
                .stride(touch.position, Variable::Axis(along))
                .is_some_and(|stride| stride.unsigned_abs() as usize >= MOST_LANES / 2)
        };
        let is_thin = self.graph[self.leader.root].shape[fold.axis + 1..].iter().any(|&size| size > 1);
        if is_thin || !self.touches.iter().any(is_far) {
            return false;
        }
        let lanes = self.most_lanes(&[along]);
        let point = self.probe(&Axes::from_slice(&[along]), lanes, lanes, 0);
        let strains: f64 = self.strains(&point, lanes).iter().flatten().map(|strain| strain.cost).sum();
        let across = (self.nest.cost() as f64 + strains) / lanes as f64;
        let choices = (0..self.plan.loops.len()).filter_map(|position| self.along_loop(position));
        let best = choices.min_by(|a, b| a.cost.total_cmp(&b.cost)).filter(|best| 1.5 * best.cost < across);
        best.map(|best| self.adopt(best)).is_some()
    }

    /// If the ordered axis was joined from short rows, takes as many terms at once as end on the end of a row. The row and
    /// the column of each lane are then known, and need no gather.
    fn repeat_strands(&mut self, along: usize) {
        let terms = self.touches.iter().flat_map(|touch| self.indices.terms(touch.position).0);
        let rows = terms.filter_map(|(atom, _)| match self.indices.as_atom(atom)? {
            Atom::Quotient(x, by) | Atom::Remainder(x, by) => {
                self.indices.uses(*x).has(Variable::Axis(along)).then_some(*by as usize)
            }
            _ => None,
        });
        let strands = self.plan.terms.1;
        let Some(row) = rows.max().filter(|_| self.leader.blocks(self.graph).is_none()) else { return };
        let step = row * (strands >> row.trailing_zeros().min(strands.ilog2()));
        if step.min(self.leader.extents[along]) / self.plan.lanes * self.nest.cost() <= UNROLLED_CODE {
            self.plan.terms.1 = step;
        }
    }

    /// Whether a fold runs down thin rows that it reads whole, as they lie in memory, and so need not transpose.
    pub(super) fn folds_whole_rows(&self) -> bool {
        let (Some(along), Some(fold), [outer @ .., row]) =
            (self.leader.along, stranded_fold(self.graph, self.nest), &self.plan.loops[..])
        else {
            return false;
        };
        let is_plain = |touch: &Touch| {
            let stride = |axis: usize| self.indices.stride(touch.position, Variable::Axis(axis));
            matches!((stride(along), stride(row.axes[row.axes.len() - 1])),
                (Some(down), Some(across)) if down == 0 || (down, across) == (row.extent as i64, 1))
        };
        let is_shuffled =
            |formula: &Formula| formula.counts.is_empty() && self.graph[formula.root].dtype != DType::Bool;
        self.plan.strands == Strands::Across
            && row.axes[0] > fold.axis
            && (row.step, self.plan.terms.1) == (row.extent, fold.strands)
            && outer.iter().all(|each| each.step == 1)
            && self.guards.is_empty()
            && self.nest.formulas.iter().all(is_shuffled)
            && self.touches.iter().all(is_plain)
    }
}

//! Which loops take several steps at once, each with its own copy of the body.

use super::{Loop, Planner, Role, Strands, Touch, stranded_fold};
use crate::index::Variable;
use crate::tuning::{
    CHAINS, CHEAP_CODE, FEW_TERMS, MAX_CHAINS, MOST_LANES, PAGE, SHARING_ROWS, UNROLLED, UNROLLED_CODE,
};

impl Planner<'_> {
    /// Returns the copies of the body.
    pub(super) fn unroll(&mut self) -> usize {
        if !self.is_scatter() {
            self.write_out_short_loops();
            self.join_rows_together();
            self.share_shuffles();
            self.overlap_chains();
        }
        self.copies()
    }

    /// What does not vary along a short loop is then computed once, and its loads and stores make whole rows.
    fn write_out_short_loops(&mut self) {
        let (is_stranded, along) = (self.plan.strands == Strands::Across, self.leader.along);
        for position in (usize::from(self.plan.span.is_some())..self.plan.loops.len()).rev() {
            let (each, longest) = (&self.plan.loops[position], self.longest_step(position));
            // The lanes of such a fold run down thin rows. Loading those once is worth more than keeping to the registers.
            let is_thin_row = is_stranded && Some(each.axes[0]) > along.map(|along| self.folded_axis(along));
            let is_wanted = match each.extent {
                extent if is_thin_row => {
                    extent < MOST_LANES && self.copies() * extent * self.nest.cost() <= 2 * UNROLLED_CODE
                }
                extent => extent <= UNROLLED && self.has_room(extent) && !self.adds_streams(position),
            };
            let is_ragged = self.ragged_axis().is_some_and(|axis| each.axes.contains(&axis));
            if each.role == Role::Serial && each.extent <= longest && !is_ragged && is_wanted {
                self.plan.loops[position].step = self.plan.loops[position].extent;
            }
        }
    }

    /// Whether the positions of a loop around a fold's long vectors share nothing, and lie pages apart. Side by side
    /// they would only evict each other.
    fn adds_streams(&self, position: usize) -> bool {
        let axes = &self.plan.loops[position].axes;
        let is_far = |touch: &Touch| {
            let stride = self.indices.stride(touch.position, Variable::Axis(axes[axes.len() - 1]));
            touch.is_store || stride.is_some_and(|stride| stride.unsigned_abs() as usize * touch.bytes >= PAGE)
        };
        let is_long = |inner: &Loop| inner.role == Role::Vector && inner.extent >= CHAINS * inner.step;
        self.leader.along.is_some()
            && self.plan.loops[position + 1..].iter().any(is_long)
            && self.touches.iter().all(is_far)
    }

    /// The strands of neighbouring rows are joined in one vector.
    fn join_rows_together(&mut self) {
        if let Some(fold) = stranded_fold(self.graph, self.nest).filter(|fold| fold.block <= FEW_TERMS)
            && self.plan.strands == Strands::Across
            && let Some(last) = self.plan.loops.len().checked_sub(1)
        {
            if fold.block < 2 * fold.strands && self.plan.loops.iter().all(|each| each.step == 1) {
                self.plan.strands = Strands::InTurn;
            }
            self.lengthen(last, self.plan.lanes.min(self.plan.loops[last].extent / 2));
        }
    }

    /// Operands whose lanes are not adjacent take shuffles, which serve every position of a loop that they do not
    /// vary along.
    fn share_shuffles(&mut self) {
        let vector = self.plan.loops.iter().position(|each| each.role == Role::Vector);
        let lanes = match vector {
            Some(position) => self.plan.loops[position].axes.last().copied(),
            None => self.leader.along.filter(|_| self.plan.terms.0 == Role::Vector),
        };
        let stride = |touch: &Touch, axis: usize| self.indices.stride(touch.position, Variable::Axis(axis));
        let is_shuffled = |touch: &&Touch| lanes.is_some_and(|axis| !matches!(stride(touch, axis), Some(0 | 1)));
        let shares = |&position: &usize| {
            let (each, mut shuffled) = (&self.plan.loops[position], self.touches.iter().filter(is_shuffled));
            each.step == 1 && shuffled.any(|touch| each.axes.iter().all(|&axis| stride(touch, axis) == Some(0)))
        };
        if let Some(position) = (0..vector.unwrap_or(self.plan.loops.len())).rfind(shares) {
            self.lengthen(position, SHARING_ROWS);
        }
    }

    /// A chain of additions waits for each, unless there are others to overlap with.
    fn overlap_chains(&mut self) {
        let vector = self.plan.loops.iter().position(|each| each.role == Role::Vector);
        if let Some(position) = vector.filter(|_| self.leader.along.is_some()) {
            // A row of a few vectors more is taken whole, so that memory is read in order.
            let is_short = self.plan.loops[position].extent * self.copies() <= 2 * CHAINS * self.plan.lanes;
            let chains = if is_short { 2 * CHAINS } else { CHAINS };
            self.lengthen(position, self.plan.loops[position].step * chains / self.copies());
            // Rows of a vector or two leave only the blocks to run side by side.
            let is_serial = |&outer: &usize| self.plan.loops[outer].step == 1 && self.plan.span.is_none();
            if let Some(outer) = position.checked_sub(1).filter(is_serial) {
                self.lengthen(outer, CHAINS / self.copies());
            }
        }
    }

    /// Doubles the step of a loop up to `most`, for as long as there is room.
    fn lengthen(&mut self, position: usize, most: usize) {
        while 2 * self.plan.loops[position].step <= most.min(self.longest_step(position)) && self.has_room(2) {
            self.plan.loops[position].step *= 2;
        }
    }

    /// Whether so many times the code still fits the cache, and its running results the registers.
    fn has_room(&self, factor: usize) -> bool {
        let chains = self.nest.formulas.iter().filter(|formula| formula.along.is_some()).count();
        let copies = factor * self.copies();
        let running = match self.plan.terms.0 {
            Role::Rows => copies / self.terms(),
            // Beside a costlier body, joining more rows together would save too little to repay compiling them.
            _ if self.plan.strands == Strands::InTurn && copies * self.nest.cost() <= CHEAP_CODE => {
                copies / self.terms().div_ceil(self.plan.lanes)
            }
            _ => copies,
        };
        copies * self.nest.cost() <= UNROLLED_CODE && running * chains <= MAX_CHAINS
    }

    fn copies(&self) -> usize {
        let copies = |role: Role, step: usize| if role == Role::Vector { step.div_ceil(self.plan.lanes) } else { step };
        let outer: usize = self.plan.loops.iter().map(|each| copies(each.role, each.step.min(each.extent))).product();
        outer * copies(self.plan.terms.0, self.terms())
    }

    /// The terms that one pass of the ordered loop takes in.
    fn terms(&self) -> usize {
        self.leader.along.map_or(1, |along| self.plan.terms.1.min(self.leader.extents[along]))
    }

    /// The axis of the space after which those of a fold's rows come.
    fn folded_axis(&self, along: usize) -> usize {
        self.leader.blocks(self.graph).map_or(along, |fold| fold.axis)
    }
}

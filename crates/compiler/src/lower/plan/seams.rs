//! Short rows as whole vectors that overlap, where the last would be partly empty or a guard would change within one.
//!
//! Before AVX-512, a masked store takes as long as several plain ones, and narrow elements go one by one. Computing a few
//! elements twice is far cheaper. With 8 lanes, two joined pieces of 15 are the vectors from 0, 7, 15 and 22.

use super::{Loop, Planner, Role, Touch, crossings};
use crate::index::Variable;
use crate::loop_ir::NARROW;
use crate::tuning::CHEAP_CODE;

impl Planner<'_> {
    /// Takes a row that does not fill its one vector as two of half the length, if it is cheap and the machine has no good
    /// mask for it. A vector of under four bytes would be loaded a lane at a time.
    pub(super) fn halve_vectors(&mut self, copies: usize) {
        let (Some(last), lanes) = (self.plan.loops.last(), self.plan.lanes) else { return };
        let fills_words = self.touches.iter().all(|touch| lanes / 2 * touch.bytes >= 4);
        if fills_words && self.lacks_mask(last, lanes) && self.most_overlapping(copies) >= 2 {
            self.plan.lanes /= 2;
            self.plan.loops.last_mut().into_iter().for_each(|last| last.step /= 2);
        }
    }

    /// Whether a loop fills most of its one vector, but not all, and the machine has no good mask for that.
    pub(super) fn lacks_mask(&self, each: &Loop, lanes: usize) -> bool {
        let is_narrow = self.touches.iter().any(|touch| touch.bytes < 4);
        let bits = lanes * self.width / self.most_lanes(&each.axes);
        (lanes / 2 + 1..lanes).contains(&each.extent) && if is_narrow { self.width < 512 } else { bits <= NARROW }
    }

    /// Where each such vector of the innermost loop starts, if they suit a body of which there are so many `copies`. Only
    /// neighbours overlap.
    pub(super) fn overlapping_vectors(&mut self, copies: usize) -> Option<Vec<usize>> {
        let (last, lanes, most) = (self.plan.loops.last()?, self.plan.lanes, self.most_overlapping(copies));
        let (axis, extent) = (*last.axes.last()?, last.extent);
        let has_masks = self.width == 512 && lanes > 2;
        (!has_masks && lanes < extent && extent <= most * lanes).then_some(())?;

        let guards = self.guards.iter().filter(|_| last.axes.len() == 1);
        let mut seams: Vec<i64> = guards.flat_map(|&guard| crossings(self.indices, guard, axis)).collect();
        seams.sort_unstable();
        let inner = seams.into_iter().filter_map(|seam| usize::try_from(seam).ok());
        let (mut starts, mut first) = (Vec::new(), 0);
        for end in inner.filter(|seam| seam + lanes <= extent).chain([extent]) {
            if end >= first + lanes {
                starts.extend((first..end).step_by(lanes).map(|start| start.min(end - lanes)));
                first = end;
            }
        }
        (starts.len() <= most && starts.len() * lanes > extent).then_some(starts)
    }

    /// How many vectors of the innermost loop could be written out, and overlap.
    fn most_overlapping(&self, copies: usize) -> usize {
        let Some(last) = self.plan.loops.last() else { return 0 };
        let is_plain = |touch: &Touch| {
            let stride = self.indices.stride(touch.position, Variable::Axis(last.axes[last.axes.len() - 1]));
            stride == Some(1) || !touch.is_store && matches!(stride, Some(0 | -1))
        };
        let is_possible = (last.role, last.step) == (Role::Vector, self.plan.lanes)
            && self.leader.along.is_none()
            && !self.is_scatter()
            && self.touches.iter().all(is_plain);
        if is_possible { CHEAP_CODE / (copies * self.nest.cost()) } else { 0 }
    }
}

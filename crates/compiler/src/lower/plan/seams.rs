//! Short rows as whole vectors that overlap, where the last would be partly empty or a guard would change within one.
//!
//! Before AVX-512, a masked store takes as long as several plain ones, and narrow elements go one by one. Computing a few
//! elements twice is far cheaper. With 8 lanes, two joined pieces of 15 are the vectors from 0, 7, 15 and 22.

use super::{Planner, Role, Touch, crossings};
use crate::index::Variable;
use crate::tuning::CHEAP_CODE;

impl Planner<'_> {
    /// Where each such vector of the innermost loop starts, if they suit a body of which there are so many `copies`. Only
    /// neighbours overlap.
    pub(super) fn overlapping_vectors(&mut self, copies: usize) -> Option<Vec<usize>> {
        let (last, lanes) = (self.plan.loops.last()?, self.plan.lanes);
        let (axis, extent) = (*last.axes.last()?, last.extent);
        let is_plain = |touch: &Touch| {
            let stride = self.indices.stride(touch.position, Variable::Axis(axis));
            stride == Some(1) || !touch.is_store && matches!(stride, Some(0 | -1))
        };
        let is_possible = (last.role, last.step) == (Role::Vector, lanes)
            && extent > lanes
            && self.leader.along.is_none()
            && !self.is_scatter()
            && self.touches.iter().all(is_plain);
        let most = CHEAP_CODE / (copies * self.nest.cost());
        (is_possible && self.width < 512 && extent <= most * lanes).then_some(())?;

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
}

//! Which nests of narrow elements get [packed](crate::lower::packed) vectors.

use super::{Planner, Role, Touch};
use crate::element::Field;
use crate::lower::packed::Packing;
use crate::lower::position::Spread;
use crate::tuning::{CHEAP_CODE, PACKED_ROW, PACKED_STRIDE, SHORTEST_PACKED_JOIN};

impl Planner<'_> {
    /// Lengthens the steps of the last loop to whole vectors of packed elements, if its loads lie close enough.
    ///
    /// A short row ends in a whole vector too. Its last few elements would cost more than the rest, and much more if they
    /// replace an operand, since a load that reaches back into the last store waits for it.
    pub(super) fn pack(&mut self, field: Field, copies: usize) {
        let Some(last) = self.plan.loops.last().filter(|last| last.role == Role::Vector) else { return };
        if !self.guards.is_empty() && last.extent < SHORTEST_PACKED_JOIN {
            return;
        }
        let (axes, step, lanes, position) = (last.axes.clone(), last.step, self.plan.lanes, self.plan.loops.len() - 1);
        let span = self.plan.span.filter(|_| position == 0);
        let fits = |&count: &usize| {
            let step = step * count / lanes;
            count > lanes && step <= last.extent && span.is_none_or(|span| span.is_multiple_of(step))
        };
        let counts = [512, 256, 128].into_iter().filter(|&bits| bits <= self.width).map(|bits| bits / 8 / field.0);
        let Some(count) = counts.into_iter().find(fits) else { return };
        let vectors = last.extent.div_ceil(count);
        let is_short_row = position > 0
            && step == lanes
            && !last.extent.is_multiple_of(count)
            && vectors <= PACKED_ROW
            && copies * vectors * self.nest.cost() <= CHEAP_CODE;
        let point = self.probe(&axes, count, step * count / lanes, 0);
        let is_near = |touch: &Touch| {
            let position = self.indices.at(touch.position, &point);
            match self.indices.spread(position, count).1 {
                Spread::Uniform => true,
                Spread::Fixed(offsets) => offsets[0].abs_diff(offsets[count - 1]) as usize <= PACKED_STRIDE * count,
                Spread::Varying(_) => false,
            }
        };
        if self.plan.loops.iter().any(|each| each.role == Role::Rows) || !self.touches.iter().all(is_near) {
            return;
        }
        let packing = Some(Packing { field, count });
        if is_short_row {
            self.plan.packed_row = packing;
        } else {
            (self.plan.loops[position].step, self.plan.packing) = (step * count / lanes, packing);
        }
    }
}

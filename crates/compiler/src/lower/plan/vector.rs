//! Which loop runs across the lanes.

use tracelift_ir::Axes;

use super::super::access::near_vectors;
use super::super::position::Spread;
use super::super::transpose::{even_stride, transposing_cost};
use super::{Loop, Planner, Role, Touch};
use crate::index::{Expr, Index, Uses, Variable};
use crate::tuning::{CACHE_LINE, PAGE, UNROLLED, UNROLLED_CODE, WIDEST_ROW};

/// A way to fill the lanes.
pub(super) struct Choice {
    /// The instructions for each point.
    pub cost: f64,
    lanes: usize,
    /// The position of the loop across the lanes.
    position: usize,
    shape: Shape,
}

enum Shape {
    Plain,
    /// The loop at this position, or else that over the ordered axis, gets [`Role::Rows`].
    Transposed(Option<usize>),
    /// The loop takes in the one inside it, and its vectors run on from one row into the next. A step has so many rows,
    /// which fill whole vectors.
    Unbroken(usize),
}

/// A load or a store that takes more than one instruction.
pub(super) struct Strain {
    position: Expr,
    /// The distance between its lanes, if that is even.
    stride: Option<i64>,
    is_store: bool,
    pub cost: f64,
}

impl Planner<'_> {
    /// Puts across the lanes the loop that makes a point cheapest, if any beats scalar code.
    pub(super) fn vectorise(&mut self) {
        // Updates that meet in a scatter must stay in order.
        let outermost = if self.is_scatter() { self.plan.loops.len().saturating_sub(1) } else { 0 };
        let unbroken = self.unbroken();
        let choices = (outermost..self.plan.loops.len()).rev().filter_map(|position| self.along_loop(position));
        let best = choices.chain(unbroken).min_by(|a, b| a.cost.total_cmp(&b.cost));
        if let Some(best) = best.filter(|best| best.cost <= self.nest.cost() as f64) {
            self.adopt(best);
        }
    }

    pub(super) fn adopt(&mut self, Choice { lanes, position, shape, .. }: Choice) {
        self.plan.lanes = lanes;
        (self.plan.loops[position].role, self.plan.loops[position].step) = (Role::Vector, lanes);
        match shape {
            Shape::Plain => {}
            Shape::Transposed(None) => self.plan.terms = (Role::Rows, lanes),
            Shape::Transposed(Some(rows)) => {
                // A tile of whole cache lines uses each line while it has it, however the lines collide.
                let bytes = self.touches.iter().map(|touch| touch.bytes).max().unwrap_or(CACHE_LINE);
                let side = (CACHE_LINE / bytes).clamp(lanes, 2 * lanes);
                let side = if side * side / lanes * self.nest.cost() <= UNROLLED_CODE { side } else { lanes };
                self.plan.loops[rows].role = Role::Rows;
                self.plan.is_crowded = self.collides(position) && !self.collides(rows);
                // Narrow elements have longer lines than a square is wide, which matters where those collide.
                let length =
                    if self.plan.is_crowded { (CACHE_LINE / bytes).clamp(side, side * side / lanes) } else { side };
                for (position, step) in [(position, side * side / length), (rows, length)] {
                    self.plan.loops[position].step = step.min(self.longest_step(position));
                }
            }
            Shape::Unbroken(rows) => {
                let (inner, outer) = (self.plan.loops.remove(position + 1), &mut self.plan.loops[position]);
                outer.axes.extend(inner.axes);
                (outer.extent, outer.step) = (outer.extent * inner.extent, rows * inner.extent);
                self.plan.span = self.plan.span.map(|span| if position == 0 { span * inner.extent } else { span });
            }
        }
    }

    /// Whether each step of a loop moves some array on by whole pages.
    fn collides(&self, position: usize) -> bool {
        let axes = &self.plan.loops[position].axes;
        self.touches.iter().any(|touch| {
            let stride = self.indices.stride(touch.position, Variable::Axis(axes[axes.len() - 1]));
            stride.is_some_and(|stride| {
                stride != 0 && (stride.unsigned_abs() as usize * touch.bytes).is_multiple_of(PAGE)
            })
        })
    }

    pub(super) fn along_loop(&mut self, position: usize) -> Option<Choice> {
        let Loop { ref axes, extent, .. } = self.plan.loops[position];
        // The lanes of a vector must have equally many terms.
        self.ragged_axis().is_none_or(|axis| !axes.contains(&axis)).then_some(())?;
        let (axes, lanes) = (axes.clone(), self.most_lanes(axes).min(self.longest_step(position)));
        let point = self.probe(&axes, lanes, lanes, 0);
        let strains = self.strains(&point, lanes).filter(|_| lanes > 1)?;
        let (shape, saving) = self.transposed(position, lanes, &strains).unwrap_or((Shape::Plain, 0.0));
        let cost = self.nest.cost() as f64 + strains.iter().map(|strain| strain.cost).sum::<f64>() - saving;
        let vectors = extent.div_ceil(lanes) + usize::from(self.lacks_mask(&self.plan.loops[position], lanes));
        Some(Choice { cost: cost * vectors as f64 / extent as f64, lanes, position, shape })
    }

    /// The two innermost loops as one, if the rows are too short to fill their vectors.
    fn unbroken(&mut self) -> Option<Choice> {
        let [.., outer, inner] = &self.plan.loops[..] else { return None };
        let (position, axes) = (self.plan.loops.len() - 2, Axes::from([&outer.axes[..], &inner.axes].concat()));
        let (lanes, length) = (self.most_lanes(&axes), inner.extent);
        let rows = lanes >> length.trailing_zeros().min(lanes.ilog2());
        let uses_outer = |expr: Expr| outer.axes.iter().any(|&axis| self.indices.uses(expr).has(Variable::Axis(axis)));
        let is_possible = self.leader.along.is_none()
            && !self.is_scatter()
            && rows <= self.longest_step(position)
            && !self.guards.iter().any(|guard| uses_outer(guard.position));
        let is_small = length <= WIDEST_ROW && rows * length / lanes * self.nest.cost() <= UNROLLED_CODE;
        (is_possible && is_small && rows > 1 && outer.extent >= UNROLLED * rows).then_some(())?;
        let point = self.probe(&axes, lanes, rows * length, length / lanes * lanes);
        let strains = self.strains(&point, lanes)?;
        // The one instruction more keeps the longer code for where it gains something.
        let cost = (self.nest.cost() + 1) as f64 + strains.iter().map(|strain| strain.cost).sum::<f64>();
        Some(Choice { cost: cost / lanes as f64, lanes, position, shape: Shape::Unbroken(rows) })
    }

    /// The point of a typical vector of a loop over some axes: that at `offset` in a step.
    pub(super) fn probe(&mut self, axes: &Axes, lanes: usize, step: usize, offset: usize) -> Index {
        let extents = &self.leader.extents;
        let extent = axes.iter().map(|&axis| extents[axis]).product::<usize>();
        let (mut point, pass) = (self.indices.axes(extents), self.indices.counter(0, extent.max(step) / step - 1));
        let lane = self.indices.variable(Variable::Lane, lanes.min(extent));
        let position = self.indices.sum([(pass, step as i64), (lane, 1)], offset as i64);
        let each = Loop { axes: axes.clone(), extent, role: Role::Vector, step, cuts: Vec::new() };
        each.place(self.indices, extents, position, &mut point);
        point
    }

    /// The loads and stores at a point that are not plain, unless the point cannot be a vector.
    pub(super) fn strains(&mut self, point: &[Expr], lanes: usize) -> Option<Vec<Strain>> {
        let mut strains = Vec::new();
        for &Touch { position, is_store, bytes, in_row } in &self.touches {
            // No instruction gathers elements of under four bytes, so those go one by one.
            let gather = if bytes < 4 { 4.0 } else { 2.0 } * lanes as f64;
            let at = self.indices.at(position, point);
            let (base, spread) = self.indices.spread(at, lanes);
            let stride = if let Spread::Fixed(offsets) = &spread { even_stride(offsets) } else { None };
            let is_column = |&stride: &i64| stride > 1 && self.has_known_column(base, stride, is_store, in_row);
            let cost = match (spread, stride.filter(is_column)) {
                _ if stride == Some(1) => continue,
                // Lanes of a scatter must not meet.
                _ if self.is_scatter() && is_store => return None,
                (Spread::Uniform, _) => continue,
                (_, Some(stride)) => transposing_cost(stride, lanes.min(stride as usize), lanes),
                _ if is_store => gather,
                (Spread::Fixed(offsets), _) => {
                    let span = offsets.iter().max()? - offsets.iter().min()?;
                    let vectors = span as usize / lanes + 1;
                    if vectors <= near_vectors(lanes) { 2.0 * vectors as f64 } else { gather }
                }
                (Spread::Varying(_), _) => gather + 4.0,
            };
            let uses = self.indices.uses(position);
            let hoisted_from = self.leader.along.filter(|&along| !uses.has(Variable::Axis(along)));
            let steps =
                self.indices.terms(base).0.into_iter().filter(|term| self.indices.uses(term.0).has(Variable::Step(0)));
            let times = steps.map(|(step, _)| (self.indices.bounds(step)[1] + 1) as f64).product::<f64>()
                / hoisted_from.map_or(1, |along| self.leader.extents[along]) as f64;
            strains.push(Strain { position, stride, is_store, cost: cost * times });
        }
        Some(strains)
    }

    /// Whether lanes that lie `stride` apart from `base` will be transposed with their neighbours, since their place in the
    /// row is known once the short loops and folds are written out.
    fn has_known_column(&self, base: Expr, stride: i64, is_store: bool, in_row: bool) -> bool {
        let is_written_out = |atom: Expr| {
            let uses = self.indices.uses(atom);
            let is_ordered = self.leader.along.is_some_and(|along| uses.has(Variable::Axis(along)));
            uses.has(Variable::Step(0))
                || !is_ordered && !uses.meets(Uses::DATA) && self.indices.bounds(atom)[1] < UNROLLED as i64
        };
        let is_known =
            self.indices.terms(base).0.iter().all(|&(atom, factor)| factor % stride == 0 || is_written_out(atom));
        if is_store { in_row || is_known && stride <= UNROLLED as i64 } else { is_known && stride <= WIDEST_ROW as i64 }
    }

    /// The loop along which it saves most to transpose the strains that are contiguous along it, and the saving.
    fn transposed(&self, vector: usize, lanes: usize, strains: &[Strain]) -> Option<(Shape, f64)> {
        let loops = (0..self.plan.loops.len()).filter(|&position| position != vector && self.leader.along.is_none());
        let loops = loops.map(|position| {
            let Loop { ref axes, extent, .. } = self.plan.loops[position];
            (Some(position), axes[axes.len() - 1], extent.min(self.longest_step(position)))
        });
        let is_running = self.leader.folded.is_none();
        let ordered = self.leader.along.filter(|_| is_running).map(|along| (None, along, self.leader.extents[along]));
        let saving = |(position, axis, extent): (Option<usize>, usize, usize)| {
            let columns = extent.min(lanes);
            let saving = |strain: &Strain| {
                matches!(self.indices.stride(strain.position, Variable::Axis(axis))?, 1 | -1).then_some(())?;
                // Of two ways round, loads are the better to transpose.
                Some(strain.cost - transposing_cost(strain.stride?, columns, lanes) - f64::from(strain.is_store))
            };
            let fits = columns > 1 && !self.is_scatter() && columns * self.nest.cost() <= UNROLLED_CODE;
            fits.then(|| (Shape::Transposed(position), strains.iter().filter_map(saving).sum::<f64>()))
        };
        loops.chain(ordered).filter_map(saving).filter(|(_, saving)| *saving > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

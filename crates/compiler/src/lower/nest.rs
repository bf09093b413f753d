//! The loops of a nest that has no product, as its plan has shaped them.

use smallvec::smallvec;

use super::chain::Chain;
use super::emitter::Emitter;
use super::mask::Mask;
use super::packed::{self, Packing};
use super::plan::{Loop, Plan, Role};
use super::point::{self, Point};
use super::prefetch;
use super::sweep::{Sweep, Window};
use crate::fuse::Nest;
use crate::index::Expr;

/// The part of a nest that one task or tile runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    /// A loop, and the positions of it.
    pub window: Option<(usize, Window)>,
    /// Some terms of a block of a fold, which continue the results that the terms before have stored.
    pub terms: Option<Window>,
}

pub(super) fn emit(emitter: &mut Emitter, nest: &Nest, plan: &Plan, share: Share) {
    emitter.lanes = plan.lanes;
    let origin = Point { index: smallvec![emitter.indices.constant(0); nest.leader().extents.len()], mask: Mask::ONE };
    Loops { nest, plan }.from(emitter, 0, share, &[origin]);
}

struct Loops<'a> {
    nest: &'a Nest,
    plan: &'a Plan,
}

impl Loops<'_> {
    /// Emits the loops from `depth` inwards. There is a point for each copy that unrolling has made of the outer ones.
    fn from(&self, emitter: &mut Emitter, depth: usize, share: Share, points: &[Point]) {
        let Loops { nest, plan } = *self;
        let Some(each) = plan.loops.get(depth) else { return self.body(emitter, points, share.terms) };
        if let Some(terms) = plan.chained.filter(|_| depth + 1 == plan.loops.len() && share.terms.is_none()) {
            let parts = Chain::of(nest).map_or(1, |chain| chain.length(emitter, &points[0])).div_ceil(terms);
            return emitter.for_each(Sweep::new(parts, 1, None), |emitter, part, _| {
                let part = emitter.scalar(part);
                let terms = Some(emitter.window(part, terms));
                self.from(emitter, depth, Share { terms, ..share }, points);
            });
        }
        let window = share.window.filter(|&(position, _)| position == depth).map(|(_, window)| window);
        let is_whole_row = depth + 1 == plan.loops.len() && window.is_none();
        let unpacked: Vec<Point>;
        let points = match plan.packed_row.filter(|_| is_whole_row) {
            Some(packing) => {
                let is_left = |point: &&Point| self.packed_row(emitter, each, packing, point).is_none();
                unpacked = points.iter().filter(is_left).cloned().collect();
                &unpacked
            }
            None => points,
        };
        if points.is_empty() {
            return;
        }
        if let Some(starts) = plan.starts.as_ref().filter(|_| is_whole_row) {
            return points.iter().for_each(|point| self.overlapping(emitter, each, starts, point));
        }
        let sweep = Sweep { extent: each.extent, step: each.step, cuts: &each.cuts, window };
        emitter.for_each(sweep, |emitter, first, count| {
            if let Some(packing) = plan.packing.filter(|_| depth + 1 == plan.loops.len()) {
                return points.iter().for_each(|point| self.packed(emitter, packing, point, first, count));
            }
            let positions = emitter.positions(each.role, first, count);
            let mut inner = Vec::new();
            for point in points {
                for &(position, mask) in &positions {
                    let mut index = point.index.clone();
                    each.place(emitter.indices, &nest.leader().extents, position, &mut index);
                    inner.push(Point { index, mask: mask.unwrap_or(point.mask) });
                }
            }
            if plan.is_crowded && each.role == Role::Vector {
                let of_vector = |vector: usize| inner.iter().skip(vector).step_by(positions.len()).cloned();
                inner = (0..positions.len()).flat_map(of_vector).collect();
            }
            self.from(emitter, depth + 1, share, &inner);
        });
    }

    /// A step of the last loop: packed vectors where they can be, and ordinary ones elsewhere.
    fn packed(&self, emitter: &mut Emitter, packing: Packing, outer: &Point, first: Expr, count: usize) {
        let Loops { nest, plan } = *self;
        let at = |emitter: &mut Emitter, position: Expr| {
            let mut index = outer.index.clone();
            plan.loops[plan.loops.len() - 1].place(emitter.indices, &nest.leader().extents, position, &mut index);
            index
        };
        for offset in (0..count).step_by(packing.count) {
            let (first, count) = (emitter.indices.offset(first, offset as i64), packing.count.min(count - offset));
            let position = emitter.in_lanes(first, count);
            let index = at(emitter, position);
            if count < packing.count || packed::emit(emitter, nest, packing, &[index]).is_none() {
                let vectors = emitter.vectors(first, count).into_iter();
                let points: Vec<_> =
                    vectors.map(|(position, mask)| Point { index: at(emitter, position), mask }).collect();
                self.body(emitter, &points, None);
            }
        }
    }

    /// Writes out the last loop in packed vectors, or else stores nothing.
    fn packed_row(&self, emitter: &mut Emitter, last: &Loop, packing: Packing, outer: &Point) -> Option<()> {
        let at = |start: usize| {
            let first = emitter.indices.constant(start.min(last.extent - packing.count) as i64);
            let (position, mut index) = (emitter.in_lanes(first, packing.count), outer.index.clone());
            last.place(emitter.indices, &self.nest.leader().extents, position, &mut index);
            index
        };
        let points: Vec<_> = (0..last.extent).step_by(packing.count).map(at).collect();
        packed::emit(emitter, self.nest, packing, &points)
    }

    /// Writes out the last loop. A result may replace an operand, so each vector is stored only once the next is computed.
    fn overlapping(&self, emitter: &mut Emitter, last: &Loop, starts: &[usize], outer: &Point) {
        let Loops { nest, plan } = *self;
        let mut waiting = Vec::new();
        for &start in starts {
            let (first, mut at) = (emitter.indices.constant(start as i64), outer.clone());
            let position = emitter.in_lanes(first, plan.lanes);
            last.place(emitter.indices, &nest.leader().extents, position, &mut at.index);
            at.mask = Mask::first(plan.lanes);
            prefetch::emit(emitter, nest, &plan.streams, &at);
            let next = point::evaluate(emitter, nest.formulas.iter().map(|formula| (formula, at.clone())));
            point::finish(emitter, std::mem::replace(&mut waiting, next));
        }
        point::finish(emitter, waiting);
    }

    fn body(&self, emitter: &mut Emitter, points: &[Point], terms: Option<Window>) {
        match Chain::of(self.nest) {
            Some(chain) => {
                // The last block of a fold may be shorter.
                let length = chain.length(emitter, &points[0]);
                let parts: (Vec<_>, Vec<_>) =
                    points.iter().cloned().partition(|at| chain.length(emitter, at) == length);
                for points in [parts.0, parts.1].iter().filter(|points| !points.is_empty()) {
                    chain.emit(emitter, self.plan, points, terms);
                }
            }
            None => emitter.interleaving(|emitter| {
                for at in points {
                    prefetch::emit(emitter, self.nest, &self.plan.streams, at);
                    point::emit(emitter, self.nest.formulas.iter().map(|formula| (formula, at.clone())), |_| ());
                }
            }),
        }
    }
}

//! Loads and stores, in the cheapest form that their positions allow.

use tracelift_ir::DType;

use super::emitter::{Emitter, Widened};
use super::mask::Mask;
use super::position::Spread;
use super::transpose::{Pattern, even_stride};
use crate::element;
use crate::fuse::{Place, Reach};
use crate::graph::Id;
use crate::index::{Expr, Variable};
use crate::loop_ir::{Access, Array, QUAD, Value};

/// Lanes that lie within this many vectors are loaded with those and shuffled. Others are gathered.
///
/// A gather is as slow as a dozen shuffles.
pub(super) fn near_vectors(lanes: usize) -> usize {
    (lanes - 1).clamp(4, 12)
}

/// A stored array that is being read.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    /// The node that owns the bytes.
    pub owner: Id,
    shape: &'a [usize],
    pub start: Value,
    pub dtype: DType,
    /// The number of elements that may be read whether they are needed or not.
    readable: i64,
}

impl Source<'_> {
    /// Whether some last axes have so many elements together. With one element, all of such a row may be read.
    pub fn has_rows_of(self, length: i64) -> bool {
        (0..self.shape.len()).any(|axis| self.shape[axis..].iter().product::<usize>() as i64 == length)
    }

    /// The elements along the last axis.
    pub fn row_length(self) -> i64 {
        self.shape.last().map_or(1, |&length| length as i64)
    }

    pub fn array(self) -> Array {
        Array(self.owner.index())
    }
}

impl<'a> Emitter<'a> {
    pub fn load(&mut self, id: Id, position: Expr, mask: Mask) -> Value {
        let (source, position) = (self.source(id), self.stored_position(id, position));
        let value = self.load_source(source, position, mask);
        element::convert(&mut self.b, value, source.dtype, self.graph[id].dtype)
    }

    pub fn source(&self, id: Id) -> Source<'a> {
        let (node, owner) = (&self.graph[id], self.graph.owner(id));
        let is_tile = self.schedule.place(owner) == Place::Kernel && self.schedule.reach(owner) == Reach::Tile;
        Source {
            owner,
            shape: &node.shape,
            start: self.addresses[&owner],
            // Masks cannot be shuffled, but bytes can.
            dtype: if node.dtype == DType::Bool { DType::U8 } else { node.dtype },
            readable: if is_tile || self.rows.is_some() { 0 } else { node.size() as i64 },
        }
    }

    /// The elements of an inlined node from scratch memory, if they are sure to be among those that are there.
    pub fn load_widened(&mut self, id: Id, index: &[Expr], mask: Mask) -> Option<Value> {
        let (&Widened { first, count, room, offset }, node) = (self.widened.get(&id)?, &self.graph[id]);
        let position = self.indices.flatten(index, &node.shape);
        let within = self.indices.sum([(position, 1), (first, -1)], 0);
        let [least, most] = self.indices.bounds(within);
        (least >= 0 && most < count as i64).then(|| {
            let readable = self.indices.bounds(offset)[1] + (count + self.lanes) as i64;
            let position = self.indices.add(offset, within);
            self.load_source(Source { owner: id, shape: &[], start: room, dtype: node.dtype, readable }, position, mask)
        })
    }

    fn load_source(&mut self, source: Source, position: Expr, mask: Mask) -> Value {
        match self.indices.spread(position, self.lanes) {
            (base, Spread::Uniform) => {
                let needed = mask.dynamic.filter(|_| !self.is_readable(source, base, 0, 0));
                let needed = needed.map(|needed| self.b.any(needed));
                let access = self.access(source.start, base, source.dtype.size(), mask);
                element::load(&mut self.b, source.dtype, Access { mask: needed, ..access }, 1, Some(source.array()))
            }
            (base, Spread::Fixed(offsets)) => {
                self.load_fixed(source, base, &offsets, mask).unwrap_or_else(|| self.gather(source, position, mask))
            }
            (_, Spread::Varying(_)) => self.gather(source, position, mask),
        }
    }

    pub fn store(&mut self, id: Id, index: &[Expr], value: Value, mask: Mask) {
        let position = self.indices.flatten(index, &self.graph[id].shape);
        let position = self.stored_position(id, position);
        self.store_at(self.addresses[&id], self.graph[id].dtype, position, value, mask);
    }

    pub fn store_at(&mut self, start: Value, dtype: DType, position: Expr, value: Value, mask: Mask) {
        if self.defer(start, dtype, position, value, mask).is_none() {
            self.store_now(start, dtype, position, value, mask);
        }
    }

    pub fn store_now(&mut self, start: Value, dtype: DType, position: Expr, value: Value, mask: Mask) {
        let is_scalar = mask.bits == 1 && self.b.ty(value).lanes == 1;
        let (access, lanes) = self.lanes_at(start, dtype, position, mask, is_scalar);
        let value = self.b.splat(value, lanes);
        element::store(&mut self.b, dtype, access, value);
    }

    /// Reads elements that the code at hand also writes.
    pub fn load_at(&mut self, start: Value, dtype: DType, position: Expr, mask: Mask) -> Value {
        let (access, lanes) = self.lanes_at(start, dtype, position, mask, mask.bits == 1);
        element::load(&mut self.b, dtype, access, lanes, None)
    }

    /// An access to exactly the lanes of a mask, and its number of lanes.
    fn lanes_at(&mut self, start: Value, dtype: DType, position: Expr, mask: Mask, is_scalar: bool) -> (Access, usize) {
        let (base, spread) = self.indices.spread(position, self.lanes);
        let access = self.access(start, base, dtype.size(), mask);
        let positions = match spread {
            Spread::Uniform if is_scalar => return (Access { mask: mask.dynamic, ..access }, 1),
            Spread::Uniform => None,
            Spread::Fixed(offsets) if (0..).zip(&offsets).all(|(lane, &offset)| offset == lane) => None,
            _ => {
                let rest = self.indices.split(position, Variable::Lane).1;
                Some(self.integer(rest, self.position_kind(rest, 0), mask))
            }
        };
        (Access { positions, mask: self.truth(mask), ..access }, self.lanes)
    }

    fn gather(&mut self, source: Source, position: Expr, mask: Mask) -> Value {
        let (mut access, lanes) = self.lanes_at(source.start, source.dtype, position, mask, false);
        if mask.bits.count_ones() as usize == lanes && self.is_readable(source, position, 0, 0) {
            access.mask = None;
        }
        element::load(&mut self.b, source.dtype, access, lanes, Some(source.array()))
    }

    /// Lanes at known offsets, as shuffles of whole vectors, unless they lie too far apart.
    fn load_fixed(&mut self, source: Source, base: Expr, offsets: &[i64], mask: Mask) -> Option<Value> {
        let lanes = self.lanes as i64;
        let needed = || offsets.iter().copied().enumerate().filter(|&(lane, _)| mask.has(lane));
        let (least, most) = (needed().map(|(_, offset)| offset).min()?, needed().map(|(_, offset)| offset).max()?);
        let shift = needed().map(|(lane, offset)| offset - lane as i64).next()?;
        if needed().all(|(lane, offset)| offset == shift + lane as i64) {
            return Some(self.load_run(source, base, shift, mask));
        }
        // Halves are converted as they are loaded, and a tile of rows is better transposed.
        let is_bytes = source.dtype.size() < 4 && source.dtype != DType::F16 && self.indices.tile_row(base).is_none();
        if is_bytes
            && most - least >= lanes
            && 4 * self.lanes >= QUAD
            && mask.dynamic.is_none()
            && let Some(value) = self.load_scattered_bytes(source, base, offsets, mask)
        {
            return Some(value);
        }
        if let Some(stride) = even_stride(offsets)
            && let Some(column) = self.load_column(source, base, stride, mask)
        {
            return Some(column);
        }
        let is_safe = self.is_readable(source, base, least, most);
        if most - least >= lanes * near_vectors(self.lanes) as i64 || mask.dynamic.is_some() && !is_safe {
            return None;
        }
        if let Some(value) = self.load_around(source, base, offsets, mask, [least, most]) {
            return Some(value);
        }
        let mut result = None;
        for first in (least..=most).step_by(self.lanes) {
            // The last vector ends at the last element that is needed, so that it seldom needs a mask.
            let first = first.min(most + 1 - lanes).max(least);
            let here = || needed().filter(|(_, offset)| (first..first + lanes).contains(offset));
            let bits = here().fold(0, |bits, (_, offset)| bits | 1 << (offset - first));
            if bits == 0 {
                continue;
            }
            let run = self.load_run(source, base, first, Mask { bits, dynamic: None });
            let mut pattern: Pattern = (0..lanes as u8).collect();
            here().for_each(|(lane, offset)| pattern[lane] = (lanes + offset - first) as u8);
            result = Some(self.b.shuffle(result.unwrap_or(run), run, &pattern));
        }
        result
    }

    /// Lanes that lie from `least` to `most` beyond a position, from one vector around them that stays inside the array,
    /// unless that from `least` does. Neighbours that take the same few elements then share it, and need no mask.
    fn load_around(
        &mut self,
        source: Source,
        base: Expr,
        offsets: &[i64],
        mask: Mask,
        [least, most]: [i64; 2],
    ) -> Option<Value> {
        (!self.is_readable(source, base, least, least + self.lanes as i64 - 1)).then_some(())?;
        let [lowest, highest] = self.indices.bounds(base);
        let (length, first) = (1..=self.lanes.ilog2()).rev().map(|power| 1 << power).find_map(|length: i64| {
            let first = (most + 1 - length).max(lowest.saturating_neg());
            let fits = first <= least && highest.saturating_add(first + length) <= source.readable;
            (fits && length as usize * source.dtype.size() >= 4).then_some((length, first))
        })?;
        let position = self.indices.offset(base, first);
        let access = self.access(source.start, position, source.dtype.size(), mask);
        let run = element::load(&mut self.b, source.dtype, access, length as usize, Some(source.array()));
        let lane = |(lane, &offset): (usize, &i64)| mask.has(lane).then_some((run, (offset - first) as usize));
        Some(self.b.assemble(element::kind(source.dtype), &offsets.iter().enumerate().map(lane).collect::<Vec<_>>()))
    }

    /// The consecutive elements from `first` beyond a position.
    pub fn load_run(&mut self, source: Source, base: Expr, first: i64, mask: Mask) -> Value {
        let position = self.indices.offset(base, first);
        let mut access = self.access(source.start, position, source.dtype.size(), mask);
        if !self.is_readable(source, position, 0, self.lanes as i64 - 1) {
            if let Some(shifted) = self.load_shifted(source, position, mask) {
                return shifted;
            }
            access.mask = self.truth(mask);
        }
        element::load(&mut self.b, source.dtype, access, self.lanes, Some(source.array()))
    }

    /// Some lanes of a run of narrow elements, from a whole vector beside it that stays inside the array. Before AVX-512 a
    /// masked load would take them one by one.
    fn load_shifted(&mut self, source: Source, position: Expr, mask: Mask) -> Option<Value> {
        let (lanes, bits) = (self.lanes as i64, mask.bits & Mask::first(self.lanes).bits);
        (source.dtype.size() < 4 && self.b.width() < 512 && bits.count_ones() > 1).then_some(())?;
        let shifts = [i64::from(bits.trailing_zeros()), i64::from(bits.ilog2()) + 1 - lanes];
        let is_inside = |&shift: &i64| self.is_readable(source, position, shift, shift + lanes - 1);
        let Some(shift) = shifts.into_iter().find(is_inside) else {
            return if mask.dynamic.is_none() { self.load_pieces(source, position, bits) } else { None };
        };
        let run = self.load_run(source, position, shift, Mask::ALL);
        Some(self.shuffled([run; 2], |lane| (lane as i64 - shift).rem_euclid(lanes) as usize))
    }

    /// Some lanes of such a run, from two shorter vectors that reach from the first of them to the last.
    fn load_pieces(&mut self, source: Source, position: Expr, bits: u32) -> Option<Value> {
        let (first, last) = (bits.trailing_zeros() as usize, bits.ilog2() as usize);
        let piece = 1 << (last + 1 - first).ilog2();
        (piece * source.dtype.size() >= 4).then_some(())?;
        let starts = [first, last + 1 - piece];
        let pieces = starts.map(|start| {
            let position = self.indices.offset(position, start as i64);
            let access = self.access(source.start, position, source.dtype.size(), Mask::ONE);
            element::load(&mut self.b, source.dtype, access, piece, Some(source.array()))
        });
        let lane = |lane: usize| {
            let number = usize::from(lane >= first + piece);
            (first..=last).contains(&lane).then(|| (pieces[number], lane - starts[number]))
        };
        Some(self.b.assemble(element::kind(source.dtype), &(0..self.lanes).map(lane).collect::<Vec<_>>()))
    }

    /// Whether the elements from `first` to `last` beyond a position are inside the array, whatever the guards say.
    pub fn is_readable(&self, source: Source, position: Expr, first: i64, last: i64) -> bool {
        let [least, most] = self.indices.bounds(position);
        least.saturating_add(first) >= 0 && most.saturating_add(last) < source.readable
    }
}

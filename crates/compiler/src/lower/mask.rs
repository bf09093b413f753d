//! Which lanes count: those before the end of an axis, and those whose guards hold.

use smallvec::SmallVec;

use super::emitter::Emitter;
use super::position::Spread;
use crate::index::{Guard, Indices};
use crate::loop_ir::{Binary, Comparison, Kind, Value};

/// The lanes that are in `bits` and for which `dynamic` holds. Tails and borders are mostly known while compiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Mask {
    pub bits: u32,
    /// A mask, or an index that is 0 or 1.
    pub dynamic: Option<Value>,
}

impl Mask {
    pub const ALL: Mask = Mask { bits: u32::MAX, dynamic: None };
    /// The one lane of scalar code.
    pub const ONE: Mask = Mask::first(1);

    pub const fn first(lanes: usize) -> Mask {
        Mask { bits: (1 << lanes) - 1, dynamic: None }
    }

    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    pub fn has(self, lane: usize) -> bool {
        self.bits >> lane & 1 == 1
    }
}

impl Emitter<'_> {
    pub fn both(&mut self, x: Mask, y: Mask) -> Mask {
        let dynamic = match (x.dynamic, y.dynamic) {
            (Some(x), Some(y)) => Some(self.b.binary(Binary::And, x, y)),
            (x, y) => x.or(y),
        };
        match dynamic.and_then(|dynamic| self.b.as_constant(dynamic)) {
            Some(0) => Mask { bits: 0, dynamic: None },
            Some(_) => Mask { bits: x.bits & y.bits, dynamic: None },
            None => Mask { bits: x.bits & y.bits, dynamic },
        }
    }

    /// A mask as a value, unless it has every lane.
    pub fn truth(&mut self, mask: Mask) -> Option<Value> {
        if (0..self.lanes).all(|lane| mask.has(lane)) {
            return mask.dynamic;
        }
        let bits: SmallVec<[u64; 16]> = (0..self.lanes).map(|lane| mask.has(lane).into()).collect();
        let known = self.b.lanes(Kind::Mask32, &bits);
        Some(mask.dynamic.map_or(known, |dynamic| self.b.binary(Binary::And, dynamic, known)))
    }

    /// `inside` in the lanes of a mask, and `outside` in the others.
    pub fn blend(&mut self, mask: Mask, inside: Value, outside: Value) -> Value {
        self.truth(mask).map_or(inside, |truth| self.b.select(truth, inside, outside))
    }

    /// Where all the guards hold, among the lanes of `mask`. It says anything of the others.
    pub fn guards(&mut self, guards: &[Guard], mask: Mask) -> Mask {
        guards.iter().fold(Mask::ALL, |all, &guard| {
            let holds = self.guard(guard, mask);
            self.both(all, holds)
        })
    }

    fn guard(&mut self, guard @ Guard { position, size }: Guard, mask: Mask) -> Mask {
        if let Some(inside) = lanes_inside(self.indices, guard, self.lanes, mask.bits.into()) {
            return Mask { bits: inside as u32, dynamic: None };
        }
        let size = size.min(self.indices.bounds(position)[1].max(0) as usize + 1);
        let kind = self.position_kind(position, size);
        let (position, size) = (self.integer(position, kind, mask), self.b.constant(kind, size as u64));
        Mask { dynamic: Some(self.b.compare(Comparison::LtUnsigned, position, size)), ..Mask::ALL }
    }
}

/// A bit for each of some lanes in which a guard holds, if that is known for all that are in `mask`.
pub(super) fn lanes_inside(
    indices: &mut Indices,
    Guard { position, size }: Guard,
    lanes: usize,
    mask: u64,
) -> Option<u64> {
    let (base, Spread::Fixed(offsets)) = indices.spread(position, lanes) else { return None };
    let [least, most] = indices.bounds(base);
    let lanes = |holds: &dyn Fn(i64) -> bool| {
        offsets.iter().enumerate().map(|(lane, &offset)| u64::from(holds(offset)) << lane).sum::<u64>()
    };
    let inside = lanes(&|offset| least + offset >= 0 && most + offset < size as i64);
    let outside = lanes(&|offset| most + offset < 0 || least + offset >= size as i64);
    (mask & !(inside | outside) == 0).then_some(inside)
}

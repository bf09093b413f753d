//! Rows in whole vectors of several lengths, so that no access to them has a mask.
//!
//! The next update may read the same row at once, and a load waits long for stores that are shorter than itself.

use tracelift_ir::DType;

use crate::element;
use crate::index::Expr;
use crate::loop_ir::Value;
use crate::lower::emitter::Emitter;
use crate::lower::mask::Mask;
use crate::lower::sweep::Sweep;
use crate::tuning::UNROLLED;

/// The columns of a row, and the most that fit a vector.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub width: usize,
    pub lanes: usize,
}

impl Row {
    /// Calls `visit` with the columns of each piece and its mask.
    pub fn for_each(self, emitter: &mut Emitter, mut visit: impl FnMut(&mut Emitter, Expr, Mask)) {
        self.vectors(emitter, |emitter, first, count| {
            pieces(emitter, first, count, |emitter, _, columns, mask| visit(emitter, columns, mask));
        });
    }

    /// The same with a piece of some values, which `compute` gives for the columns of a whole vector.
    pub fn for_each_with(
        self,
        emitter: &mut Emitter,
        dtype: DType,
        mut compute: impl FnMut(&mut Emitter, Expr, Mask) -> Value,
        mut visit: impl FnMut(&mut Emitter, Expr, Value, Mask),
    ) {
        self.vectors(emitter, |emitter, first, count| {
            emitter.lanes = count.next_power_of_two();
            let (columns, mask) = emitter.vectors(first, count)[0];
            let values = compute(emitter, columns, mask);
            pieces(emitter, first, count, |emitter, offset, columns, mask| {
                let piece = part(emitter, values, dtype, offset);
                visit(emitter, columns, piece, mask);
            });
        });
    }

    fn vectors(self, emitter: &mut Emitter, mut visit: impl FnMut(&mut Emitter, Expr, usize)) {
        emitter.for_each(Sweep::new(self.width, UNROLLED * self.lanes, None), |emitter, first, count| {
            for offset in (0..count).step_by(self.lanes) {
                let first = emitter.indices.offset(first, offset as i64);
                visit(emitter, first, self.lanes.min(count - offset));
            }
        });
    }
}

/// Cuts `count` columns into powers of two, and sets the emitter's lanes to each in turn.
fn pieces(emitter: &mut Emitter, first: Expr, count: usize, mut visit: impl FnMut(&mut Emitter, usize, Expr, Mask)) {
    let mut offset = 0;
    while offset < count {
        emitter.lanes = 1 << (count - offset).ilog2();
        let (first, lanes) = (emitter.indices.offset(first, offset as i64), emitter.lanes);
        let columns = if lanes == 1 { first } else { emitter.in_lanes(first, lanes) };
        visit(emitter, offset, columns, Mask::first(lanes));
        offset += lanes;
    }
}

/// As many lanes of a value as the emitter has, from `offset` on.
fn part(emitter: &mut Emitter, values: Value, dtype: DType, offset: usize) -> Value {
    let (b, lanes) = (&mut emitter.b, emitter.lanes);
    if b.ty(values).lanes <= lanes {
        return values;
    }
    // Masks cannot be shuffled, but bytes can.
    let movable = if dtype == DType::Bool { DType::U8 } else { dtype };
    let values = if movable == dtype { values } else { element::convert(b, values, dtype, movable) };
    let sources = Vec::from_iter((offset..offset + lanes).map(|lane| Some((values, lane))));
    let piece = if lanes == 1 { b.extract(values, offset) } else { b.assemble(element::kind(movable), &sources) };
    if movable == dtype { piece } else { element::convert(b, piece, movable, dtype) }
}

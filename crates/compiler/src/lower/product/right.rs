//! Reading a product's right operand, through any producers that are fused into it, in the order that its tiles want.

use super::super::emitter::Emitter;
use super::super::mask::Mask;
use super::super::sweep::Sweep;
use super::{Job, Packing, Tiling};
use crate::index::{Expr, Variable};
use crate::loop_ir::Value;

impl Job<'_> {
    /// A vector of the right operand, with so many terms from `k` on in each lane.
    pub(super) fn right(&self, emitter: &mut Emitter, k: Expr, terms: usize, column: Expr, mask: Mask) -> Value {
        if self.tiling.packing == Packing::None {
            return self.along_row(emitter, k, terms, column, mask);
        }
        // Packing has written whole vectors, and a mask would take a register from the sums.
        let is_whole =
            matches!(self.tiling.packing, Packing::Rows(lanes) | Packing::Columns(lanes) if lanes == emitter.lanes);
        let (first, mask) =
            (emitter.indices.split(column, Variable::Lane).0, if is_whole { Mask::first(emitter.lanes) } else { mask });
        let start = self.packed(emitter, k, first);
        let at = emitter.in_lanes(start, emitter.lanes);
        emitter.load_at(self.panel, self.dtype, at, mask)
    }

    pub(super) fn pack_right(&self, emitter: &mut Emitter) {
        let Tiling { n, k, tile, packing, group, .. } = *self.tiling;
        match packing {
            Packing::None => {}
            Packing::Rows(lanes) => {
                emitter.lanes = lanes;
                emitter.for_each(Sweep::new(k, group, Some(self.stretch)), |emitter, k, terms| {
                    emitter.for_each(Sweep::new(n, tile[1], Some(self.columns)), |emitter, first, count| {
                        let start = self.packed(emitter, k, first);
                        for (number, (column, mask)) in emitter.vectors(first, count).into_iter().enumerate() {
                            let value = self.along_row(emitter, k, terms, column, mask);
                            let at = emitter.indices.offset(start, (number * lanes) as i64);
                            self.store_whole(emitter, self.panel, at, value);
                        }
                    });
                });
            }
            Packing::Columns(lanes) => {
                emitter.lanes = lanes;
                emitter.for_each(Sweep::new(n, lanes, Some(self.columns)), |emitter, column, columns| {
                    emitter.for_each(Sweep::new(k, lanes * group, Some(self.stretch)), |emitter, k, terms| {
                        self.pack_square(emitter, [k, column], [terms, columns]);
                    });
                });
            }
        }
    }

    fn along_row(&self, emitter: &mut Emitter, k: Expr, terms: usize, column: Expr, mask: Mask) -> Value {
        match self.tiling.group {
            1 => self.operand(emitter, 1, k, column, mask),
            _ => self.group_rows(emitter, k, terms, column, mask),
        }
    }

    fn pack_square(&self, emitter: &mut Emitter, [k, column]: [Expr; 2], [terms, columns]: [usize; 2]) {
        let mut square = match self.tiling.group {
            1 => {
                let (along, mask) = emitter.vectors(k, terms)[0];
                let load = |offset: usize| {
                    let column = emitter.indices.offset(column, offset as i64);
                    let value = self.operand(emitter, 1, along, column, mask);
                    emitter.b.splat(value, emitter.lanes)
                };
                (0..columns).map(load).collect()
            }
            _ => self.group_columns(emitter, [k, column], [terms, columns]),
        };
        square.resize(emitter.lanes, square[columns - 1]);
        emitter.transpose(&mut square);
        let start = self.packed(emitter, k, column);
        for (row, &value) in square[..terms.div_ceil(self.tiling.group)].iter().enumerate() {
            let at = emitter.indices.offset(start, (row * self.tiling.tile[1]) as i64);
            self.store_whole(emitter, self.panel, at, value);
        }
    }

    /// A panel holds one column of tiles after another, each in row-major order.
    fn packed(&self, emitter: &mut Emitter, k: Expr, column: Expr) -> Expr {
        let Tiling { tile: [_, width], depth, group, .. } = *self.tiling;
        let (tile, within) = emitter.indices.divide(column, width as i64);
        let row = emitter.indices.divide(k, group as i64).0;
        emitter.indices.sum([(tile, (depth.div_ceil(group) * width) as i64), (row, width as i64), (within, 1)], 0)
    }

    /// Packed memory has room for whole vectors.
    pub(super) fn store_whole(&self, emitter: &mut Emitter, start: Value, first: Expr, value: Value) {
        let at = emitter.in_lanes(first, emitter.lanes);
        emitter.store_at(start, self.dtype, at, value, Mask::first(emitter.lanes));
    }
}

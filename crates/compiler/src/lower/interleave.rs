//! Stores to the columns of a matrix, such as the parts of complex numbers, from vectors that run down its rows.
//!
//! Each alone would be scattered lane by lane. Adjacent ones are transposed, and stored as rows.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use tracelift_ir::DType;

use super::emitter::Emitter;
use super::mask::Mask;
use super::position::Spread;
use super::transpose::{Patch, even_stride, rows_per_vector};
use crate::element;
use crate::index::Expr;
use crate::loop_ir::{QUAD, Value};

/// What the stores to the columns of the same rows have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rows {
    start: Value,
    dtype: DType,
    /// The position from which the columns of the first row are counted.
    origin: Expr,
    stride: i64,
    count: usize,
}

/// The stores that are waiting, each with its column.
pub(super) type Deferred = IndexMap<Rows, Vec<(i64, Value)>, FxBuildHasher>;

impl Emitter<'_> {
    /// Emits straight code that reads nothing that it stores, so that its stores can wait for each other.
    pub fn interleaving<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        self.deferred = Some(Deferred::default());
        let result = emit(self);
        for (rows, mut columns) in self.deferred.take().unwrap_or_default() {
            columns.sort_by_key(|&(column, _)| column);
            let lanes = self.lanes;
            for adjacent in columns.chunk_by(|left, right| left.0 + 1 == right.0).flat_map(|run| run.chunks(lanes)) {
                self.store_columns(rows, adjacent);
            }
        }
        result
    }

    /// Keeps a store for later, if it is to a column.
    pub fn defer(&mut self, start: Value, dtype: DType, position: Expr, value: Value, mask: Mask) -> Option<()> {
        let count = mask.bits.count_ones() as usize;
        self.deferred.as_ref().filter(|_| (2..=self.lanes).contains(&count) && mask == Mask::first(count))?;
        let (base, Spread::Fixed(offsets)) = self.indices.spread(position, self.lanes) else { return None };
        let stride = even_stride(&offsets).filter(|&stride| stride > 1)?;
        let (row, (atom, direction)) = self.indices.tile_row(base).unwrap_or((0, (base, 0)));
        let constant = self.indices.terms(base).1;
        let origin = self.indices.sum([(base, 1), (atom, -direction)], -constant);
        // Masks cannot be shuffled, but bytes can.
        let stored = if dtype == DType::Bool { DType::U8 } else { dtype };
        let value = if stored == dtype { value } else { element::convert(&mut self.b, value, dtype, stored) };
        let column = (constant + row as i64 * direction, self.b.splat(value, self.lanes));
        self.deferred.as_mut()?.entry(Rows { start, dtype: stored, origin, stride, count }).or_default().push(column);
        Some(())
    }

    fn store_columns(&mut self, Rows { start, dtype, origin, stride, count }: Rows, columns: &[(i64, Value)]) {
        let (lanes, corner, rows) = (self.lanes, self.indices.offset(origin, columns[0].0), Mask::first(count));
        if let &[(_, value)] = columns {
            let lane = self.indices.constant(0);
            let lane = self.in_lanes(lane, count);
            let position = self.indices.sum([(corner, 1), (lane, stride)], 0);
            return self.store_now(start, dtype, position, value, rows);
        }
        let fits_lane = columns.len() * dtype.size() <= 4 && dtype != DType::F16;
        if fits_lane && columns.len() as i64 == stride && count == lanes && 4 * lanes >= QUAD {
            let columns: Vec<Value> = columns.iter().map(|&(_, value)| value).collect();
            return self.store_rows_of_bytes(start, dtype, corner, &columns);
        }
        if let (&[(_, x), (_, y)], true) = (columns, stride == 2 && count == lanes && self.splits_pairs(dtype)) {
            let half = lanes / 2;
            let source = |lane: usize| lane % 2 * lanes + lane / half * half + lane % half / 2;
            let pairs = [0, half / 2].map(|first| self.shuffled([x, y], |lane| source(lane) + first));
            let vectors = self.butterfly(pairs, half);
            return self.store_run(start, dtype, corner, &vectors);
        }
        if let (&[a, b, c, d], true) = (columns, stride == 4 && count == lanes && self.has_two_quads(dtype)) {
            let [a, b, c, d] = self.transpose_quads([a.1, b.1, c.1, d.1]);
            let ([first, third], [second, fourth]) = (self.butterfly([a, b], 4), self.butterfly([c, d], 4));
            return self.store_run(start, dtype, corner, &[first, second, third, fourth]);
        }
        if matches!(stride, 3 | 5) && columns.len() as i64 == stride && count == lanes && self.b.width() == 256 {
            return self.store_odd_rows(start, dtype, corner, columns);
        }
        let patch = Patch { corner, stride, columns: columns.len(), rows: rows.bits };
        let group = rows_per_vector(stride, patch.columns, lanes);
        let mut vectors: Vec<_> = (0..lanes / group).map(|column| Some(columns.get(column)?.1)).collect();
        self.exchange(&mut vectors, lanes, patch.columns == lanes);
        let stride = stride as usize;
        for (row, vector) in (0..lanes).step_by(group).zip(vectors) {
            let (Some(bits), Some(vector)) = (patch.elements(row, group), vector) else { continue };
            let source = |lane: usize| if group == 1 { lane } else { (lane % stride * group + lane / stride) % lanes };
            let vector = self.shuffled([vector; 2], source);
            // Where no gaps lie between the rows, the next store covers what this one writes beyond its own.
            let is_covered = patch.columns == stride && row * stride + lanes <= count * stride;
            let mask = if is_covered { Mask::first(lanes) } else { Mask { bits, dynamic: None } };
            let first = self.indices.offset(corner, (row * stride) as i64);
            let position = self.in_lanes(first, mask.bits.ilog2() as usize + 1);
            self.store_now(start, dtype, position, vector, mask);
        }
    }

    /// Whole rows of a small odd length. Each element of a column goes to a different lane, so one shuffle puts them all
    /// there, and blends collect each vector.
    fn store_odd_rows(&mut self, start: Value, dtype: DType, corner: Expr, columns: &[(i64, Value)]) {
        let (lanes, width) = (self.lanes, columns.len());
        let place = |(column, &(_, value)): (usize, &(i64, Value))| {
            let row =
                |lane: usize| (0..lanes).find(|row| (row * width + column) % lanes == lane).expect("the width is odd");
            self.shuffled([value; 2], row)
        };
        let placed: Vec<Value> = columns.iter().enumerate().map(place).collect();
        let collect = |vector: usize| {
            let source = |lane: usize| Some((placed[(vector * lanes + lane) % width], lane));
            self.b.assemble(element::kind(dtype), &(0..lanes).map(source).collect::<Vec<_>>())
        };
        let vectors: Vec<Value> = (0..width).map(collect).collect();
        self.store_run(start, dtype, corner, &vectors);
    }

    /// Stores whole vectors end to end.
    fn store_run(&mut self, start: Value, dtype: DType, corner: Expr, vectors: &[Value]) {
        for (first, &vector) in (0..).step_by(self.lanes).zip(vectors) {
            let first = self.indices.offset(corner, first);
            let position = self.in_lanes(first, self.lanes);
            self.store_now(start, dtype, position, vector, Mask::first(self.lanes));
        }
    }
}

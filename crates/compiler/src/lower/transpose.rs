//! Columns of a matrix as vectors, whose lanes run down the rows.
//!
//! Gathering a column takes a load for each element. Loading whole rows and transposing them takes about `log n` shuffles
//! for each of `n` columns. Rows that are much shorter than a vector are loaded several at a time.

use smallvec::SmallVec;
use tracelift_ir::DType;

use super::access::Source;
use super::emitter::Emitter;
use super::mask::Mask;
use crate::index::{Atom, Expr, Indices, Variable};
use crate::loop_ir::{NARROW, Value};
use crate::tuning::WIDEST_ROW;

pub(super) type Pattern = SmallVec<[u8; 16]>;

/// Some adjacent columns, no more than a vector has lanes, of as many rows as it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Patch {
    /// The position of the first column in the first row.
    pub corner: Expr,
    /// The elements from one row to the next.
    pub stride: i64,
    pub columns: usize,
    /// The rows that count, as the bits of a mask.
    pub rows: u32,
}

/// How many rows of a patch one vector holds as it lies in memory: a power of two.
pub(super) fn rows_per_vector(stride: i64, columns: usize, lanes: usize) -> usize {
    let fit = usize::try_from(stride).map_or(1, |stride| (lanes - columns) / stride.max(columns) + 1);
    1 << fit.ilog2()
}

/// About the shuffles, and the loads or stores, for each column of a patch.
pub(super) fn transposing_cost(stride: i64, columns: usize, lanes: usize) -> f64 {
    let vectors = lanes / rows_per_vector(stride, columns, lanes);
    let shuffles: usize = (0..vectors.ilog2()).map(|level| columns.next_multiple_of(1 << level)).sum();
    (shuffles + vectors / 2) as f64 / columns as f64
}

/// The distance between lanes, if it is the same throughout.
pub(super) fn even_stride(offsets: &[i64]) -> Option<i64> {
    let stride = *offsets.get(1)?;
    (0..).zip(offsets).all(|(lane, &offset)| offset == lane * stride).then_some(stride)
}

impl Indices {
    /// The number of a position's [`Variable::Row`] and the term that it is in, if it moves by one with that.
    pub(super) fn tile_row(&self, position: Expr) -> Option<(usize, (Expr, i64))> {
        let mut terms = self.terms(position).0.into_iter().filter(|term| self.uses(term.0).has(Variable::Row(0)));
        match (terms.next()?, terms.next()) {
            (term @ (atom, 1 | -1), None) => match self.as_atom(atom)? {
                &Atom::Variable(Variable::Row(row)) => Some((row, term)),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Emitter<'_> {
    /// Exchanges the rows and the lanes of a square of vectors.
    pub fn transpose(&mut self, rows: &mut [Value]) {
        let mut square: Vec<_> = rows.iter().copied().map(Some).collect();
        self.exchange(&mut square, rows.len(), false);
        rows.iter_mut().zip(square.into_iter().flatten()).for_each(|(row, value)| *row = value);
    }

    /// Exchanges the number of each vector with the upper bits of the number of each lane. A vector is `None` if it may
    /// hold anything. With `from_the_top`, asking for only the first few results leaves the most shuffles unused.
    pub fn exchange(&mut self, vectors: &mut [Option<Value>], lanes: usize, from_the_top: bool) {
        let group = lanes / vectors.len();
        // x86 interleaves 32-bit lanes in one instruction, which leaves the middle two of every four rows exchanged.
        let interleaves =
            group == 1 && lanes >= 4 && vectors.iter().flatten().all(|&value| self.b.ty(value).kind.size() == 4);
        let mut distances: SmallVec<[usize; 4]> = (0..vectors.len().ilog2()).map(|level| 1 << level).collect();
        if from_the_top {
            distances.sort_by_key(|&distance| (interleaves && distance == 2, std::cmp::Reverse(distance)));
        }
        for distance in distances {
            for low in (0..vectors.len()).filter(|number| number & distance == 0) {
                let (x, y) = (vectors[low], vectors[low + distance]);
                let Some(any) = x.or(y) else { continue };
                let pair = [x.unwrap_or(any), y.unwrap_or(any)];
                [vectors[low], vectors[low + distance]] = if interleaves && distance == 1 {
                    let source = |upper: usize, lane: usize| lane % 2 * lanes + lane / 4 * 4 + upper * 2 + lane % 4 / 2;
                    [0, 1].map(|upper| Some(self.shuffled(pair, |lane| source(upper, lane))))
                } else {
                    let [lower, upper] = self.butterfly(pair, distance * group);
                    [y.and(Some(lower)).or(x), x.and(Some(upper)).or(y)]
                };
            }
            if interleaves && distance == 2 {
                vectors.chunks_mut(4).for_each(|four| four.swap(1, 2));
            }
        }
    }

    /// Sees two vectors as runs of `run` lanes, and gives the even runs of both, and then the odd ones. In each result,
    /// the runs come from the two vectors in turn.
    pub fn butterfly(&mut self, pair: [Value; 2], run: usize) -> [Value; 2] {
        let lanes = self.b.ty(pair[0]).lanes;
        [0, run].map(|odd| self.shuffled(pair, |lane| usize::from(lane & run != 0) * lanes + (lane & !run) + odd))
    }

    /// Whether rows of two elements, such as complex numbers, are best exchanged as halves of vectors and then within
    /// those halves. AVX2 is slow to move single lanes from one half to the other.
    pub fn splits_pairs(&self, dtype: DType) -> bool {
        self.b.width() == 256 && self.lanes * dtype.size().max(4) == 32
    }

    /// Likewise for rows of four elements, each of which is then half a vector.
    pub fn has_two_quads(&self, dtype: DType) -> bool {
        self.splits_pairs(dtype) && self.lanes == 8
    }

    /// Transposes the square that the lower halves of four vectors make, and that of their upper halves.
    pub fn transpose_quads(&mut self, [a, b, c, d]: [Value; 4]) -> [Value; 4] {
        let source = |upper: usize, lane: usize| lane % 2 * 8 + lane / 4 * 4 + upper * 2 + lane % 4 / 2;
        let [near, far] = [0, 1].map(|upper| {
            let pairs = [[a, b], [c, d]].map(|pair| self.shuffled(pair, |lane| source(upper, lane)));
            self.butterfly(pairs, 2)
        });
        [near[0], near[1], far[0], far[1]]
    }

    /// The vector whose each lane has that `source` among the lanes of a pair.
    pub fn shuffled(&mut self, [x, y]: [Value; 2], source: impl Fn(usize) -> usize) -> Value {
        let pattern: Pattern = (0..self.b.ty(x).lanes).map(|lane| source(lane) as u8).collect();
        self.b.shuffle(x, y, &pattern)
    }

    /// The lanes that lie `stride` apart from `base`, if they are a column of a patch that is worth loading whole: one of
    /// a tile that the loops have laid out, or a known column of short rows.
    pub fn load_column(&mut self, source: Source, base: Expr, stride: i64, mask: Mask) -> Option<Value> {
        let (lanes, is_whole_row) = (self.lanes, mask.dynamic.is_none() && source.has_rows_of(stride));
        let (corner, column, columns) = match self.indices.tile_row(base) {
            Some((row, (atom, direction))) => {
                let last = self.indices.bounds(atom)[1];
                let corner = self.indices.sum([(base, 1), (atom, -direction)], direction.min(0) * last);
                (corner, if direction > 0 { row } else { last as usize - row }, last as usize + 1)
            }
            None if (2..=WIDEST_ROW as i64).contains(&stride) => {
                let column = self.indices.divide(base, stride).1;
                let column = self.indices.as_constant(column)? as usize;
                let within = column % lanes;
                (self.indices.offset(base, -(within as i64)), within, lanes.min(stride as usize - (column - within)))
            }
            None => return None,
        };
        let patch = Patch { corner, stride, columns, rows: mask.bits & Mask::first(lanes).bits };
        if let Some(value) = self.known.columns.get(&self.b, &(source.owner, patch, lanes, column)) {
            return Some(value);
        }
        let stays_in_rows = is_whole_row && {
            let first = self.indices.divide(corner, stride).1;
            self.indices.bounds(first)[1] + columns as i64 <= stride
        };
        let [least, most] = patch.reach()?;
        (stays_in_rows || self.is_readable(source, corner, least, most)).then_some(())?;
        let values = self.load_patch(source, patch, [least, most]);
        for (column, &value) in values.iter().enumerate() {
            self.known.columns.insert((source.owner, patch, lanes, column), value);
        }
        Some(values[column])
    }

    /// The columns of a patch, all of whose elements from the least offset to the greatest may be read.
    fn load_patch(&mut self, source: Source, patch: Patch, [least, most]: [i64; 2]) -> Vec<Value> {
        let is_dense = patch.columns as i64 == patch.stride && patch.rows == Mask::first(self.lanes).bits;
        if is_dense && matches!(patch.columns, 3 | 5) && self.b.width() > NARROW {
            return self.load_odd_patch(source, patch);
        }
        if is_dense && patch.columns == 2 && self.splits_pairs(source.dtype) {
            let (lanes, half, quarter) = (self.lanes, self.lanes / 2, self.lanes / 4);
            // With a third vector that overlaps the two, no half has to change sides.
            let runs = [0, half, lanes].map(|first| self.load_run(source, patch.corner, first as i64, Mask::ALL));
            let blend = |lane: usize| lane / half * lanes + lane;
            let halves = [0, 1].map(|first| self.shuffled([runs[first], runs[first + 1]], blend));
            let source = |lane: usize| lane / quarter % 2 * lanes + lane / half * half + lane % quarter * 2;
            return (0..2).map(|column| self.shuffled(halves, |lane| source(lane) + column)).collect();
        }
        if is_dense && patch.columns == 4 && self.has_two_quads(source.dtype) {
            let [a, b, c, d] = [0, 8, 16, 24].map(|first| self.load_run(source, patch.corner, first, Mask::ALL));
            let ([first, second], [third, fourth]) = (self.butterfly([a, c], 4), self.butterfly([b, d], 4));
            return self.transpose_quads([first, second, third, fourth]).into();
        }
        let (lanes, group) = (self.lanes, rows_per_vector(patch.stride, patch.columns, self.lanes));
        let load = |row: usize| {
            let (first, bits) = (row as i64 * patch.stride, patch.elements(row, group)?);
            let is_inside = least <= first && first + lanes as i64 <= most + 1;
            let mask = if is_inside { Mask::ALL } else { Mask { bits, dynamic: None } };
            let run = self.load_run(source, patch.corner, first, mask);
            let source = |lane: usize| (lane % group * patch.stride.unsigned_abs() as usize + lane / group) % lanes;
            Some(self.shuffled([run; 2], source))
        };
        let mut vectors: Vec<_> = (0..lanes).step_by(group).map(load).collect();
        self.exchange(&mut vectors, lanes, true);
        vectors.into_iter().flatten().take(patch.columns).collect()
    }

    /// The columns of whole rows of a small odd length, from vectors that do not overlap. Each element of a column then
    /// lies in a different lane, so blends collect them, and one shuffle puts them in order. Blends are the quicker.
    fn load_odd_patch(&mut self, source: Source, Patch { corner, columns, .. }: Patch) -> Vec<Value> {
        let lanes = self.lanes;
        let load = |vector: usize| self.load_run(source, corner, (vector * lanes) as i64, Mask::ALL);
        let vectors: Vec<Value> = (0..columns).map(load).collect();
        // AVX-512 shuffles two vectors as quickly as one, which saves the last blend.
        let blended = columns - usize::from(self.b.width() == 512);
        let column = |column: usize| {
            let collected = (1..blended).fold(vectors[0], |collected, vector| {
                let is_wanted = |lane: usize| (vector * lanes + lane) % columns == column;
                self.shuffled([collected, vectors[vector]], |lane| usize::from(is_wanted(lane)) * lanes + lane)
            });
            let source = |position: usize| usize::from(position / lanes == blended) * lanes + position % lanes;
            self.shuffled([collected, vectors[columns - 1]], |row| source(row * columns + column))
        };
        (0..columns).map(column).collect()
    }
}

impl Patch {
    /// The lanes that hold elements of the patch in a vector of `group` rows from `first` on, if any do.
    pub fn elements(self, first: usize, group: usize) -> Option<u32> {
        let rows = (0..group).filter(|row| self.rows >> (first + row) & 1 == 1);
        rows.map(|row| Mask::first(self.columns).bits << (row as i64 * self.stride)).reduce(|all, row| all | row)
    }

    /// The least and the greatest offset of an element from the corner.
    fn reach(self) -> Option<[i64; 2]> {
        let [a, b] = [self.rows.checked_ilog2()?, self.rows.trailing_zeros()].map(|row| i64::from(row) * self.stride);
        Some([a.min(b), a.max(b) + self.columns as i64 - 1])
    }
}

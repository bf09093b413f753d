//! Narrow elements that are moved as the bytes that they are, a [quad](QUAD) at a time.
//!
//! The red of eight pixels is then two short loads and two shuffles, and the green and the blue one more shuffle each.

use smallvec::SmallVec;
use tracelift_ir::{DType, Primitive};

use super::access::Source;
use super::emitter::Emitter;
use super::mask::Mask;
use crate::element;
use crate::index::Expr;
use crate::loop_ir::{Access, Binary, Kind, QUAD, Type, Value};

/// Where each byte of a vector comes from, in bytes beyond some position, unless it is 0.
type Picks = SmallVec<[Option<i64>; 64]>;

/// The bytes around a position that may be read.
#[derive(Clone, Copy)]
struct Extent {
    first: i64,
    end: i64,
    /// The bytes of a short row, at whose start a load had better begin, so that it serves all the columns.
    row: i64,
}

impl Emitter<'_> {
    /// A vector with a field of `field` bytes for each offset, which holds the element there or else 0. There is none if
    /// some quad would need more than `most_loads`.
    pub fn load_fields(
        &mut self,
        source: Source,
        base: Expr,
        offsets: &[Option<i64>],
        field: usize,
        most_loads: usize,
    ) -> Option<Value> {
        let size = source.dtype.size() as i64;
        let bytes =
            |&offset: &Option<i64>| (0..field as i64).map(move |byte| (byte < size).then_some(offset? * size + byte));
        let mut picks: Picks = offsets.iter().flat_map(bytes).collect();
        let extent = self.extent(source, base, offsets)?;
        let access = self.access(source.start, base, source.dtype.size(), Mask::ONE);
        let mut result = None;
        for _ in 0..most_loads {
            let part = self.load_windows(source, access, extent, &mut picks)?;
            result = Some(result.map_or(part, |earlier| self.b.binary(Binary::Or, earlier, part)));
            if picks.iter().all(Option::is_none) {
                return result;
            }
        }
        None
    }

    /// Lanes at known offsets, each extended to its own 32 bits.
    pub fn load_scattered_bytes(&mut self, source: Source, base: Expr, offsets: &[i64], mask: Mask) -> Option<Value> {
        let offsets: Picks =
            offsets.iter().enumerate().map(|(lane, &offset)| mask.has(lane).then_some(offset)).collect();
        let bits = self.load_fields(source, base, &offsets, 4, 2)?;
        Some(element::apply(&mut self.b, &Primitive::Bitcast(source.dtype), unsigned(source.dtype), &[bits]))
    }

    /// Stores whole rows of up to four bytes, which are first joined in the lanes that hold their columns.
    pub fn store_rows_of_bytes(&mut self, start: Value, dtype: DType, corner: Expr, columns: &[Value]) {
        let (size, lanes) = (dtype.size(), self.lanes);
        let mut rows = self.b.constant(Kind::I32, 0);
        for (column, &value) in columns.iter().enumerate() {
            let bits = element::apply(&mut self.b, &Primitive::Bitcast(unsigned(dtype)), dtype, &[value]);
            let placed = self.with_constant(Binary::Shl, bits, (8 * size * column) as i64);
            rows = self.b.binary(Binary::Or, rows, placed);
        }
        let rows = self.b.splat(rows, lanes);
        let access = self.access(start, corner, size, Mask::ONE);
        self.store_low_bytes(access, rows, 4, size * columns.len());
    }

    /// Stores the `kept` low bytes of each field of a vector, side by side.
    pub fn store_low_bytes(&mut self, mut access: Access, mut vector: Value, field: usize, kept: usize) {
        if kept < field {
            let (lanes, words) = (self.b.ty(vector).lanes, QUAD / field * kept / 4);
            let pick = |byte: usize| {
                (byte % QUAD < 4 * words).then_some((byte % QUAD / kept * field + byte % QUAD % kept) as u8)
            };
            vector = self.b.bytes(vector, &(0..4 * lanes).map(pick).collect::<Vec<_>>());
            let count = lanes / 4 * words;
            let source = |word: usize| (word < count).then_some((vector, word / words * 4 + word % words));
            vector = self.b.assemble(Kind::I32, &(0..count.next_power_of_two()).map(source).collect::<Vec<_>>());
            let mask: Vec<u64> = (0..count.next_power_of_two()).map(|word| (word < count).into()).collect();
            access.mask = Some(self.b.lanes(Kind::Mask32, &mask));
        }
        element::store(&mut self.b, DType::U32, access, vector);
    }

    /// All from the first element that is needed to the last, with the rest of their rows if those are short, and more if
    /// that is known to be inside the array.
    fn extent(&mut self, source: Source, base: Expr, offsets: &[Option<i64>]) -> Option<Extent> {
        let (least, most) = (*offsets.iter().flatten().min()?, *offsets.iter().flatten().max()?);
        let (size, width) = (source.dtype.size() as i64, source.row_length());
        let column = self.indices.divide(base, width).1;
        let (column, width) = match self.indices.as_constant(column) {
            Some(column) if width * size <= QUAD as i64 / 2 => (column, width),
            _ => (0, 1),
        };
        let [first, last] = [least, most].map(|offset| offset - (offset + column).rem_euclid(width));
        let quad = QUAD as i64 / size;
        let is_short = last + width - first < quad && self.is_readable(source, base, first, first + quad - 1);
        let end = if is_short { first + quad } else { last + width };
        Some(Extent { first: first * size, end: end * size, row: width * size })
    }

    /// Takes from `picks` what one load for each quad can give.
    fn load_windows(&mut self, source: Source, access: Access, extent: Extent, picks: &mut Picks) -> Option<Value> {
        let (length, quad) = (extent.end - extent.first, QUAD as i64);
        let mut load = |first: i64, bytes: usize| {
            let access = Access { offset: access.offset.checked_add(first.try_into().ok()?)?, ..access };
            Some(self.b.load_from(source.array(), access, Type { kind: Kind::I32, lanes: bytes / 4 }))
        };
        let mut words: SmallVec<[Option<(Value, usize)>; 16]> = SmallVec::new();
        let mut pattern: SmallVec<[Option<u8>; 64]> = SmallVec::new();
        if length < quad {
            // Two pieces that overlap, in every quad.
            let piece = 1 << (length >= 4).then(|| length.ilog2())?;
            let pieces = [load(extent.first, piece)?, load(extent.end - piece as i64, piece)?];
            let word = |word: usize| pieces.get(word % 4 * 4 / piece).map(|&value| (value, word % (piece / 4)));
            words.extend((0..picks.len() / 4).map(word));
            let place = |at: i64| if at < piece as i64 { at } else { at + 2 * piece as i64 - length } as u8;
            pattern.extend(picks.iter_mut().map(|pick| pick.take().map(|at| place(at - extent.first))));
        } else {
            let starts: SmallVec<[Option<i64>; 4]> = picks.chunks(QUAD).map(|picks| extent.window(picks)).collect();
            let is_run =
                starts.iter().zip(0..).all(|(&start, number)| start == starts[0].map(|first| first + number * quad));
            let whole = starts[0].filter(|_| is_run).and_then(|first| load(first, picks.len()));
            for (&start, picks) in starts.iter().zip(picks.chunks_mut(QUAD)) {
                let window = match (whole, start) {
                    (Some(whole), _) => Some((whole, words.len())),
                    (None, Some(start)) => Some((load(start, QUAD)?, 0)),
                    (None, None) => None,
                };
                words.extend((0..4).map(|word| window.map(|(value, first)| (value, first + word))));
                let take = |pick: &mut Option<i64>| Some((pick.take_if(|at| Some(*at - quad) < start)? - start?) as u8);
                pattern.extend(picks.iter_mut().map(take));
            }
        }
        let words = self.b.assemble(Kind::I32, &words);
        Some(self.b.bytes(words, &pattern))
    }
}

impl Extent {
    /// Where the quad starts that has the first of some picks, and as many of the others as any could.
    fn window(self, picks: &[Option<i64>]) -> Option<i64> {
        let (first, quad) = (*picks.iter().flatten().min()?, QUAD as i64);
        let last = *picks.iter().flatten().filter(|&&at| at < first + quad).max()?;
        let row = first - (first - self.first) % self.row;
        Some(if last < row + quad { row } else { first }.min(self.end - quad))
    }
}

fn unsigned(dtype: DType) -> DType {
    if dtype.size() == 1 { DType::U8 } else { DType::U16 }
}

//! Moving rows and columns into the slots of groups, and back.
//!
//! On the way in, each real number of a sequence has its *place*. If the numbers come in pairs, the places of a pair are
//! the two slots of a point. On the way out they are in order.

#![allow(clippy::needless_range_loop, reason = "loops of a constant length index several arrays, and must unroll")]

use std::array::from_fn;
use std::mem;

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::points::{Float, Point};
use super::shuffles::{MOST_LANES, transpose, unzip, zip};
use crate::slots::{Slot, Unit, ZERO};

/// How many bytes of a run of columns are asked for ahead, since the CPU does not foresee steps as long as a row.
const BYTES_AHEAD: usize = 2048;
/// The same for each of several rows that are read or written by turns.
const PIECES_AHEAD: usize = 16;

/// A slot's worth of an array, at any address.
type Piece = [u8; size_of::<Slot>()];

/// The whole pieces of some numbers.
#[inline(always)]
fn pieces<T: Float>(numbers: &[T]) -> &[Piece] {
    cast_slice::<T, u8>(numbers).as_chunks().0
}

#[inline(always)]
fn pieces_mut<T: Float>(numbers: &mut [T]) -> &mut [Piece] {
    cast_slice_mut::<T, u8>(numbers).as_chunks_mut().0
}

/// Asks for the cache line of an address, which need not be valid.
#[inline(always)]
pub fn prefetch<T: Float>(unit: Unit<T>, address: *const T) {
    #[cfg(target_arch = "x86_64")]
    unit.0.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (unit, address);
}

/// Puts some rows, one for each lane or fewer, in their slots. Spare lanes repeat the last row.
#[inline(always)]
pub fn read_rows<T: Float>(unit: Unit<T>, rows: &[T], places: &[u32], group: &mut [Point]) {
    let (length, slots, mut each) = (places.len(), group.as_flattened_mut(), [rows; MOST_LANES]);
    for lane in 0..T::LANES {
        each[lane] = &rows[(lane * length).min(rows.len() - length)..][..length];
    }
    if length < T::LANES {
        for (i, &place) in places.iter().enumerate() {
            let lanes: &mut [T] = cast_slice_mut(&mut slots[place as usize]);
            (0..T::LANES).for_each(|lane| lanes[lane] = each[lane][i]);
        }
    } else if length.is_multiple_of(2) {
        read_squares::<T, 2>(unit, each, places, slots);
    } else {
        read_squares::<T, 1>(unit, each, places, slots);
    }
}

/// Transposes a square of as many numbers as lanes at a time. The last square overlaps the one before.
#[inline(always)]
fn read_squares<T: Float, const PARTS: usize>(
    unit: Unit<T>,
    rows: [&[T]; MOST_LANES],
    places: &[u32],
    slots: &mut [Slot],
) {
    let length = places.len();
    for (start, count) in [(0, length / T::LANES), (length - T::LANES, usize::from(!length.is_multiple_of(T::LANES)))] {
        let mut pieces_of = [&[][..]; MOST_LANES];
        for lane in 0..T::LANES {
            pieces_of[lane] = &pieces(&rows[lane][start..])[..count];
        }
        for (i, places) in (0..count).zip(places[start..].chunks_exact(T::LANES)) {
            let mut x = [ZERO; MOST_LANES];
            for lane in 0..T::LANES {
                prefetch(unit, pieces_of[lane].as_ptr().wrapping_add(i + PIECES_AHEAD).cast());
                x[lane] = cast(pieces_of[lane][i]);
            }
            let x = transpose(unit, x);
            for k in 0..T::LANES / PARTS {
                let place = places[PARTS * k] as usize;
                slots[place..place + PARTS].copy_from_slice(&x[PARTS * k..][..PARTS]);
            }
        }
    }
}

/// Fills some rows, one for each lane or fewer, with a number from each of the `slots`, times `scale`.
#[inline(always)]
pub fn write_rows<T: Float>(unit: Unit<T>, rows: &mut [T], slots: &[Slot], scale: T) {
    let length = slots.len();
    if length < T::LANES {
        for (lane, row) in rows.chunks_exact_mut(length).enumerate() {
            row.iter_mut().zip(slots).for_each(|(x, slot)| *x = cast_slice::<_, T>(slot)[lane] * scale);
        }
        return;
    }
    for (start, count) in [(0, length / T::LANES), (length - T::LANES, usize::from(!length.is_multiple_of(T::LANES)))] {
        // A spare lane has no pieces.
        let (mut pieces_of, mut rest): ([&mut [Piece]; MOST_LANES], _) = (from_fn(|_| Default::default()), &mut *rows);
        for lane in 0..T::LANES {
            if let Some((row, later)) = mem::take(&mut rest).split_at_mut_checked(length) {
                (pieces_of[lane], rest) = (pieces_mut(&mut row[start..]), later);
            }
        }
        for (i, slots) in (0..count).zip(slots[start..].chunks_exact(T::LANES)) {
            let mut x = [ZERO; MOST_LANES];
            x[..T::LANES].copy_from_slice(slots);
            let x = transpose(unit, x);
            for lane in 0..T::LANES {
                if let Some(piece) = pieces_of[lane].get_mut(i) {
                    prefetch(unit, std::ptr::from_ref(piece).wrapping_add(PIECES_AHEAD).cast());
                    *piece = cast(unit.times(x[lane], unit.splat(scale)));
                }
            }
        }
    }
}

/// The rows of a matrix that is read.
#[derive(Clone, Copy)]
pub enum Rows<'a, T> {
    /// Each starts so many numbers after the one before.
    Strided(&'a [T], usize),
    /// Those that the results will replace.
    Listed(&'a [&'a mut [T]]),
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    pub fn get(self, i: usize) -> &'a [T] {
        match self {
            Rows::Strided(numbers, step) => &numbers[i * step..],
            Rows::Listed(rows) => rows[i],
        }
    }

    #[inline(always)]
    pub fn address(self, i: usize) -> usize {
        self.get(i).as_ptr().addr()
    }
}

/// Some neighbouring columns of a matrix, which are moved together since memory is quickest in long runs.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: usize,
    pub width: usize,
    /// The real numbers in an element of the input, and in one of the output.
    pub parts: [usize; 2],
    /// The slots of a group.
    pub slots: usize,
}

impl Run {
    /// Puts the columns in the slots of as many groups as they fill.
    pub fn read<T: Float>(self, unit: Unit<T>, rows: Rows<'_, T>, places: &[u32], groups: &mut [Point]) {
        unit.run(
            #[inline(always)]
            move || match self.parts[0] {
                1 => self.read_parts::<T, 1>(unit, rows, places, groups.as_flattened_mut()),
                _ => self.read_parts::<T, 2>(unit, rows, places, groups.as_flattened_mut()),
            },
        );
    }

    /// Fills the columns from the slots of the groups, from their slot `first` on, times `scale`.
    pub fn write<T: Float>(self, unit: Unit<T>, rows: &mut [&mut [T]], first: usize, groups: &[Point], scale: T) {
        unit.run(
            #[inline(always)]
            move || match self.parts[1] {
                1 => self.write_parts::<T, 1>(unit, rows, &groups.as_flattened()[first..], scale),
                _ => self.write_parts::<T, 2>(unit, rows, &groups.as_flattened()[first..], scale),
            },
        );
    }

    pub fn rows_ahead<T, const PARTS: usize>(self) -> usize {
        BYTES_AHEAD.div_ceil((self.width * PARTS * size_of::<T>()).max(size_of::<Point>()))
    }

    #[inline(always)]
    fn read_parts<T: Float, const PARTS: usize>(
        self,
        unit: Unit<T>,
        rows: Rows<'_, T>,
        places: &[u32],
        slots: &mut [Slot],
    ) {
        let (start, end, height) = (PARTS * self.start, PARTS * (self.start + self.width), places.len() / PARTS);
        let rows_ahead = self.rows_ahead::<T, PARTS>();
        for (i, places) in places.as_chunks::<PARTS>().0.iter().enumerate() {
            let mut ahead = rows.get((i + rows_ahead).min(height - 1)).as_ptr().wrapping_add(start);
            prefetch(unit, ahead.wrapping_add(end - start - 1));
            let (numbers, mut at) = (&rows.get(i)[start..end], places[0] as usize);
            for x in pieces(numbers).as_chunks::<PARTS>().0 {
                prefetch(unit, ahead);
                let x = [cast(x[0]), cast(x[PARTS - 1])];
                slots[at..at + PARTS].copy_from_slice(&if PARTS == 2 { unzip(unit, x) } else { x }[..PARTS]);
                (at, ahead) = (at + self.slots, ahead.wrapping_add(PARTS * T::LANES));
            }
            if !self.width.is_multiple_of(T::LANES) {
                prefetch(unit, ahead);
                let rest = numbers.chunks_exact(PARTS * T::LANES).remainder();
                // Half of a group of complex columns is a piece too.
                let piece = pieces(rest).first().map(|&piece| unzip(unit, [cast(piece), ZERO]));
                slots[at..at + PARTS].copy_from_slice(&piece.unwrap_or([ZERO; 2])[..PARTS]);
                for (k, &x) in rest.iter().enumerate().skip(rest.len() / T::LANES * T::LANES) {
                    cast_slice_mut(&mut slots[at + k % PARTS])[k / PARTS] = x;
                }
            }
        }
    }

    #[inline(always)]
    fn write_parts<T: Float, const PARTS: usize>(self, unit: Unit<T>, rows: &mut [&mut [T]], slots: &[Slot], scale: T) {
        let (start, end) = (PARTS * self.start, PARTS * (self.start + self.width));
        let rows_ahead = self.rows_ahead::<T, PARTS>();
        for i in 0..rows.len() {
            let mut ahead = rows[(i + rows_ahead).min(rows.len() - 1)].as_ptr().wrapping_add(start);
            prefetch(unit, ahead.wrapping_add(end - start - 1));
            let (numbers, mut at) = (&mut rows[i][start..end], PARTS * i);
            for pieces in pieces_mut(numbers).as_chunks_mut::<PARTS>().0 {
                prefetch(unit, ahead);
                let x = [slots[at], slots[at + PARTS - 1]];
                let x = if PARTS == 2 { zip(unit, x) } else { x };
                for part in 0..PARTS {
                    pieces[part] = cast(unit.times(x[part], unit.splat(scale)));
                }
                (at, ahead) = (at + self.slots, ahead.wrapping_add(PARTS * T::LANES));
            }
            if !self.width.is_multiple_of(T::LANES) {
                prefetch(unit, ahead);
                let rest = numbers.chunks_exact_mut(PARTS * T::LANES).into_remainder();
                if let [piece] = pieces_mut(rest) {
                    *piece = cast(unit.times(zip(unit, [slots[at], slots[at + PARTS - 1]])[0], unit.splat(scale)));
                }
                let done = rest.len() / T::LANES * T::LANES;
                for (k, x) in rest.iter_mut().enumerate().skip(done) {
                    *x = cast_slice::<_, T>(&slots[at + k % PARTS])[k / PARTS] * scale;
                }
            }
        }
    }
}

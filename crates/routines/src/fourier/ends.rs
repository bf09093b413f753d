//! The first and the last pass over complex columns, done while the columns are moved.
//!
//! Moving waits for the caches and a pass for the multipliers, so together they take little longer than either. The
//! operations are those of the separate passes, and so are the bits.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{cast, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::joins::{Join, spectra, with_radix};
use super::moves::{Rows, Run, prefetch};
use super::points::{Float, Point};
use super::shuffles::{unzip_halves, zip_halves};
use crate::slots::{Slot, Unit, ZERO};

/// A `for` loop up to a constant radix, written out. The compiler would keep these loops, and their points in memory.
macro_rules! unrolled {
    (for $k:ident in 0..$end:ident $body:block) => {
        unrolled!($k, $end, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    ($k:ident, $end:ident, $body:block, $($value:literal)*) => {$(
        if const { $value < $end } {
            let $k: usize = $value;
            $body
        }
    )*};
}

impl Run {
    /// Whether a row of the run fills at least a slot.
    pub fn fills_a_slot<T: Float>(self) -> bool {
        2 * self.width >= T::LANES
    }

    /// The numbers in a row of the run that make a point of a group: a slot's worth twice. Where the row is too short for
    /// them, they overlap earlier ones. A column that is in two lanes gets the same bits in both.
    #[inline(always)]
    fn numbers_of<T: Float>(self, group: usize) -> [Range<usize>; 2] {
        let [low, high] = [2 * group, 2 * group + 1].map(|slot| (slot * T::LANES).min(2 * self.width - T::LANES));
        [low..low + T::LANES, high..high + T::LANES]
    }

    /// Fills a `part` of each group with the results of the `first` pass. `sources` has the row of each point.
    pub fn read_and_join<T: Float>(
        self,
        unit: Unit<T>,
        first: &Join<T>,
        rows: Rows<'_, T>,
        sources: &[u32],
        part: Range<usize>,
        groups: &mut [Point],
    ) {
        with_radix!(first.radix, unreachable!("the pass is unrolled"), |RADIX| unit.run(
            #[inline(always)]
            move || self.read_as::<T, RADIX>(unit, first, rows, sources, part, groups),
        ));
    }

    /// Fills the columns with the results of the `last` pass, times `scale`.
    pub fn join_and_write<T: Float>(
        self,
        unit: Unit<T>,
        last: &Join<T>,
        rows: &mut [&mut [T]],
        groups: &[Point],
        scale: T,
    ) {
        with_radix!(last.radix, unreachable!("the pass is unrolled"), |RADIX| unit.run(
            #[inline(always)]
            move || self.write_as::<T, RADIX>(unit, last, rows, groups, scale),
        ));
    }

    #[inline(always)]
    fn read_as<T: Float, const RADIX: usize>(
        self,
        unit: Unit<T>,
        first: &Join<T>,
        rows: Rows<'_, T>,
        sources: &[u32],
        part: Range<usize>,
        groups: &mut [Point],
    ) {
        let (columns, roots) = (2 * self.start..2 * (self.start + self.width), &first.roots[..]);
        let (lead, address) = (self.rows_ahead::<T, 2>().next_multiple_of(RADIX), |i: u32| rows.address(i as usize));
        for at in part.step_by(RADIX) {
            let (own, mut from) = (&sources[at..][..RADIX], [&[][..]; RADIX]);
            // The rows of every butterfly are equally far apart, so one distance leads from each to a later butterfly's.
            let later = sources[(at + lead).min(sources.len() - RADIX) + 1];
            let ahead = address(later).wrapping_sub(address(own[1]));
            unrolled!(for k in 0..RADIX {
                from[k] = &rows.get(own[k] as usize)[columns.clone()];
                prefetch(unit, from[k].as_ptr_range().end.wrapping_sub(1).wrapping_byte_add(ahead));
            });
            for group in 0..self.width.div_ceil(T::LANES) {
                let ([low, high], mut x) = (self.numbers_of::<T>(group), [[ZERO; 2]; RADIX]);
                unrolled!(for k in 0..RADIX {
                    let (low, high) = (&from[k][low.clone()], &from[k][high.clone()]);
                    prefetch(unit, low.as_ptr().wrapping_byte_add(ahead));
                    x[k] = unzip_halves(unit, [load(low), load(high)]);
                });
                unit.butterfly::<RADIX, 2>(&mut x, roots);
                groups[group * (self.slots / 2) + at..][..RADIX].copy_from_slice(&x);
            }
        }
    }

    #[inline(always)]
    fn write_as<T: Float, const RADIX: usize>(
        self,
        unit: Unit<T>,
        last: &Join<T>,
        rows: &mut [&mut [T]],
        groups: &[Point],
        scale: T,
    ) {
        let (columns, roots, span) = (2 * self.start..2 * (self.start + self.width), &last.roots[..], last.span);
        let ahead = self.rows_ahead::<T, 2>().div_ceil(RADIX) * (rows[1].as_ptr().addr() - rows[0].as_ptr().addr());
        let mut spectra = spectra::<_, RADIX>(rows, span);
        for (j, twiddles) in (0..span).zip(last.twiddles.chunks_exact(RADIX - 1)) {
            let (mut spectra, mut to): (_, [&mut [T]; RADIX]) = (spectra.iter_mut(), from_fn(|_| Default::default()));
            unrolled!(for q in 0..RADIX {
                to[q] = &mut spectra.next().expect("each result has a spectrum")[j][columns.clone()];
                prefetch(unit, to[q].as_ptr_range().end.wrapping_sub(1).wrapping_byte_add(ahead));
            });
            for group in 0..self.width.div_ceil(T::LANES) {
                let ([low, high], points) = (self.numbers_of::<T>(group), &groups[group * (self.slots / 2) + j..]);
                let mut x = [[ZERO; 2]; RADIX];
                unrolled!(for k in 0..RADIX {
                    x[k] = points[k * span];
                    if let Some(later) = k.checked_sub(1) {
                        x[k] = unit.product(x[k], unit.point(twiddles[later]));
                    }
                });
                unit.butterfly::<RADIX, 2>(&mut x, roots);
                unrolled!(for q in 0..RADIX {
                    prefetch(unit, to[q][low.clone()].as_ptr().wrapping_byte_add(ahead));
                    let slots = zip_halves(unit, x[q]);
                    store(&mut to[q][low.clone()], unit.times(slots[0], unit.splat(scale)));
                    store(&mut to[q][high.clone()], unit.times(slots[1], unit.splat(scale)));
                });
            }
        }
    }
}

#[inline(always)]
fn load<T: Float>(numbers: &[T]) -> Slot {
    pod_read_unaligned(cast_slice(numbers))
}

#[inline(always)]
fn store<T: Float>(numbers: &mut [T], slot: Slot) {
    cast_slice_mut(numbers).copy_from_slice(&cast::<_, [u8; size_of::<Slot>()]>(slot));
}

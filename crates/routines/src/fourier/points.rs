//! The arithmetic of *points*. A point holds one complex number of each of several sequences, one in each lane.

use std::cell::Cell;

use bytemuck::cast_slice_mut;
use num_complex::Complex;
use rustfft::FftNum;

use crate::slots::{Real, Slot, Unit, ZERO};

/// A thread keeps a workspace of up to this size, since fresh pages cost more than a pass over them.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// The real parts and the imaginary parts.
pub type Point = [Slot; 2];

/// A type that both we and rustfft transform.
pub trait Float: Real + FftNum {}

impl<T: Real + FftNum> Float for T {}

impl<T: Float> Unit<T> {
    #[inline(always)]
    pub fn point(self, z: Complex<T>) -> Point {
        [self.splat(z.re), self.splat(z.im)]
    }

    #[inline(always)]
    pub fn conjugate(self, [re, im]: Point) -> Point {
        [re, self.minus(ZERO, im)]
    }

    /// `x + y` and `x - y`.
    #[inline(always)]
    pub fn both(self, x: Point, y: Point) -> [Point; 2] {
        [[self.plus(x[0], y[0]), self.plus(x[1], y[1])], [self.minus(x[0], y[0]), self.minus(x[1], y[1])]]
    }

    /// `x + i y` and `x - i y`.
    #[inline(always)]
    pub fn both_turned(self, x: Point, y: Point) -> [Point; 2] {
        let [sum, difference] = self.both(x, [y[1], y[0]]);
        [[difference[0], sum[1]], [sum[0], difference[1]]]
    }

    #[inline(always)]
    pub fn product(self, [re, im]: Point, [cos, sin]: Point) -> Point {
        [self.minus_product(im, sin, self.times(re, cos)), self.plus_product(im, cos, self.times(re, sin))]
    }
}

/// Calls `run` with `count` points that each fill a cache line, and with some `spare` ones. They may hold anything.
pub fn with_points(count: usize, spare: usize, run: &mut dyn FnMut(&mut [Point], &mut [Point])) {
    thread_local! {
        static ROOM: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
    }
    // A thread that is ending has no room, and keeps none.
    let (mut room, words) = (ROOM.try_with(Cell::take).unwrap_or_default(), 8 * (count + spare));
    if room.len() < words + 8 {
        room = vec![0; words + 8];
    }
    let start = room.as_ptr().addr().wrapping_neg() % size_of::<Point>() / size_of::<u64>();
    let (points, spare) = cast_slice_mut(&mut room[start..][..words]).split_at_mut(count);
    run(points, spare);
    if size_of_val(&room[..]) <= MOST_KEPT_BYTES {
        let _ = ROOM.try_with(|kept| kept.set(room));
    }
}

//! *Butterflies*: the forward transforms of a few points, from which longer ones are made.

#![allow(clippy::needless_range_loop, reason = "loops of a constant length index several arrays, and must unroll")]

use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex;

use super::points::{Float, Point};
use super::{number, root};
use crate::slots::{Unit, ZERO};

/// The sines of a third and of a fifth of a turn.
const SIN_THIRD: f64 = 0.866_025_403_784_438_6;
const SIN_FIFTH: f64 = 0.951_056_516_295_153_5;
/// `(√5 - 1) / 2`, and `√5 / 4`.
const GOLDEN_SECTION: f64 = 0.618_033_988_749_894_9;
const COSINE_GAP: f64 = 0.559_016_994_374_947_5;

/// The most results of an odd butterfly that are summed together.
pub const MOST_TOGETHER: usize = 4;

/// The table for the odd radix `2h + 1`: row `q` has the root of unity to the powers `q k`, for `q` and `k` from 1 to `h`.
/// Some more rows follow, so that they can be taken several at a time.
pub fn roots<T: Float>(radix: usize) -> Vec<Complex<T>> {
    let (half, powers) = (radix / 2, Vec::from_iter((0..radix).map(|k| root(k, radix))));
    (0..half * half.next_multiple_of(MOST_TOGETHER)).map(|i| powers[(i / half + 1) * (i % half + 1) % radix]).collect()
}

impl<T: Float> Unit<T> {
    /// Transforms 2, 4, 8 or an odd number of points. For `PARTS`, see [`Unit::odd`].
    #[inline(always)]
    pub fn butterfly<const RADIX: usize, const PARTS: usize>(self, x: &mut [Point; RADIX], roots: &[Complex<T>]) {
        let x = &mut x[..];
        match RADIX {
            2 => [x[0], x[1]] = self.both(x[0], x[1]),
            4 => [x[0], x[1], x[2], x[3]] = self.four([x[0], x[1], x[2], x[3]]),
            8 => self.eight(x),
            3 if PARTS == 2 => self.three(x),
            5 if PARTS == 2 => self.five(x),
            _ => self.odd::<PARTS, 1>(x, &mut [[ZERO; 2]; RADIX], roots),
        }
    }

    /// `x + factor y` and `x - factor y`.
    #[inline(always)]
    fn both_scaled(self, x: Point, factor: f64, y: Point) -> [Point; 2] {
        let factor = self.splat(number(factor));
        [
            [self.plus_product(factor, y[0], x[0]), self.plus_product(factor, y[1], x[1])],
            [self.minus_product(factor, y[0], x[0]), self.minus_product(factor, y[1], x[1])],
        ]
    }

    /// `x + i factor y` and `x - i factor y`.
    #[inline(always)]
    fn both_scaled_and_turned(self, x: Point, factor: f64, y: Point) -> [Point; 2] {
        let [sum, difference] = self.both_scaled(x, factor, [y[1], y[0]]);
        [[difference[0], sum[1]], [sum[0], difference[1]]]
    }

    #[inline(always)]
    fn three(self, x: &mut [Point]) {
        let [sum, difference] = self.both(x[1], x[2]);
        [x[2], x[1]] = self.both_scaled_and_turned(self.both_scaled(x[0], 0.5, sum)[1], SIN_THIRD, difference);
        x[0] = self.both(x[0], sum)[0];
    }

    /// The two cosines are `-1/4 ± √5/4`, and the second sine is the golden section of the first.
    #[inline(always)]
    fn five(self, x: &mut [Point]) {
        let (outer, inner) = (self.both(x[1], x[4]), self.both(x[2], x[3]));
        let [sum, difference] = self.both(outer[0], inner[0]);
        let cosines = self.both_scaled(self.both_scaled(x[0], 0.25, sum)[1], COSINE_GAP, difference);
        x[0] = self.both(x[0], sum)[0];
        let sines = [
            self.both_scaled(outer[1], GOLDEN_SECTION, inner[1])[0],
            self.both_scaled(inner[1], GOLDEN_SECTION, outer[1])[1],
        ];
        [x[4], x[1]] = self.both_scaled_and_turned(cosines[0], SIN_FIFTH, sines[0]);
        [x[2], x[3]] = self.both_scaled_and_turned(cosines[1], SIN_FIFTH, sines[1]);
    }

    #[inline(always)]
    fn four(self, x: [Point; 4]) -> [Point; 4] {
        let (even, odd) = (self.both(x[0], x[2]), self.both(x[1], x[3]));
        let (level, turned) = (self.both(even[0], odd[0]), self.both_turned(even[1], odd[1]));
        [level[0], turned[1], level[1], turned[0]]
    }

    #[inline(always)]
    fn eight(self, x: &mut [Point]) {
        let (even, odd) = (self.four([x[0], x[2], x[4], x[6]]), self.four([x[1], x[3], x[5], x[7]]));
        [x[0], x[4]] = self.both(even[0], odd[0]);
        [x[6], x[2]] = self.both_turned(even[2], odd[2]);
        // The roots on the diagonals are `(1 - i) / √2` and `-(1 + i) / √2`.
        let ([a, b], [c, d]) = (odd[1], odd[3]);
        [x[1], x[5]] = self.both_scaled(even[1], FRAC_1_SQRT_2, [self.plus(a, b), self.minus(b, a)]);
        [x[7], x[3]] = self.both_scaled(even[3], FRAC_1_SQRT_2, [self.minus(c, d), self.plus(c, d)]);
    }

    /// Transforms an odd number of points. If they have one part, they are real, and half of their spectrum is written.
    ///
    /// Points `k` and `-k` meet conjugate roots, so the cosines multiply their sum and the sines their difference, and
    /// results `q` and `-q` share those products. The sums for some `q`s run `TOGETHER`, so that none waits for itself.
    #[inline(always)]
    pub fn odd<const PARTS: usize, const TOGETHER: usize>(
        self,
        x: &mut [Point],
        spare: &mut [Point],
        roots: &[Complex<T>],
    ) {
        let (radix, half, first) = (x.len(), x.len() / 2, x[0]);
        let (pairs, mut total) = (&mut spare.as_chunks_mut::<2>().0[..half], first);
        for k in 0..half {
            for part in 0..PARTS {
                let (ahead, behind) = (x[k + 1][part], x[radix - 1 - k][part]);
                let sum = self.plus(ahead, behind);
                (pairs[k][part], total[part]) = ([sum, self.minus(ahead, behind)], self.plus(total[part], sum));
            }
        }
        x[0] = if PARTS == 1 { [total[0], ZERO] } else { total };
        for batch in 0..half.div_ceil(TOGETHER) {
            let (mut sums, mut rows) = ([[first, [ZERO; 2]]; TOGETHER], [roots; TOGETHER]);
            for i in 0..TOGETHER {
                rows[i] = &roots[(batch * TOGETHER + i) * half..][..half];
            }
            for k in 0..half {
                for i in 0..TOGETHER {
                    let [cos, sin] = self.point(rows[i][k]);
                    for part in 0..PARTS {
                        sums[i][0][part] = self.plus_product(cos, pairs[k][part][0], sums[i][0][part]);
                        sums[i][1][part] = self.plus_product(sin, pairs[k][part][1], sums[i][1][part]);
                    }
                }
            }
            for i in 0..TOGETHER {
                if batch * TOGETHER + i < half {
                    self.set_pair::<PARTS>(x, batch * TOGETHER + i + 1, sums[i]);
                }
            }
        }
    }

    /// Writes results `q` and `-q`, from the sums with the real and with the imaginary parts of the roots.
    #[inline(always)]
    pub fn set_pair<const PARTS: usize>(self, x: &mut [Point], q: usize, [cosines, sines]: [Point; 2]) {
        if PARTS == 1 {
            x[q] = [cosines[0], sines[0]];
        } else {
            [x[q], x[x.len() - q]] = self.both_turned(cosines, sines);
        }
    }
}

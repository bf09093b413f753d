//! The passes that join short spectra into longer ones, in place.

#![allow(clippy::needless_range_loop, reason = "loops of a constant length index several arrays, and must unroll")]

use num_complex::Complex;

use super::butterflies::{self, MOST_TOGETHER};
use super::points::{Float, Point};
use super::primes::{self, Rader};
use super::root;
use crate::slots::{Unit, ZERO};

/// The largest radix whose points are kept in registers, as far as they fit.
const MOST_UNROLLED: usize = 13;

/// Evaluates `large` if a radix is above [`MOST_UNROLLED`], and otherwise `unrolled` with it as a constant of this `name`.
macro_rules! with_radix {
    ($radix:expr, $large:expr, |$name:ident| $unrolled:expr) => {
        with_radix!($radix, $large, $name, $unrolled, 2 3 4 5 7 8 11 13)
    };
    ($radix:expr, $large:expr, $name:ident, $unrolled:expr, $($value:literal)*) => {
        match $radix {
            $($value => {
                const $name: usize = $value;
                $unrolled
            })*
            _ => $large,
        }
    };
}
pub(super) use with_radix;

/// Joins each `radix` neighbouring spectra of `span` points into one.
pub struct Join<T> {
    pub radix: usize,
    pub span: usize,
    /// Whether the spectra are of real sequences of odd length. Only the first half of each is then read and written.
    is_real: bool,
    /// For each position in a spectrum, the factors of all but the first spectrum.
    pub twiddles: Vec<Complex<T>>,
    pub roots: Vec<Complex<T>>,
    /// For a large prime this takes the place of the `roots`: for complex points, and for real ones.
    raders: [Option<Rader<T>>; 2],
}

impl<T: Float> Join<T> {
    pub fn new(unit: Unit<T>, radix: usize, span: usize, is_real: bool) -> Self {
        let positions = 0..if span == 1 {
            0
        } else if is_real {
            span / 2 + 1
        } else {
            span
        };
        let twiddles = positions.flat_map(|j| (1..radix).map(move |k| root(j * k, radix * span))).collect();
        let padded = primes::convolution_length(radix);
        let roots = if padded.is_none() && radix % 2 == 1 { butterflies::roots(radix) } else { Vec::new() };
        let rader = |real, wanted: bool| padded.filter(|_| wanted).map(|length| Rader::new(unit, radix, length, real));
        let raders = [rader(false, !is_real || span > 1), rader(true, is_real)];
        Join { radix, span, is_real, twiddles, roots, raders }
    }

    pub fn is_unrolled(&self) -> bool {
        self.radix <= MOST_UNROLLED
    }

    /// The points that `run` needs beside those that it transforms.
    pub fn spare_points(&self) -> usize {
        let butterfly = self.raders.iter().flatten().map(Rader::spare_points).max().unwrap_or(self.radix);
        if self.is_unrolled() { 0 } else { self.radix + butterfly }
    }

    pub fn bytes(&self) -> usize {
        let raders: usize = self.raders.iter().flatten().map(Rader::bytes).sum();
        (self.twiddles.capacity() + self.roots.capacity()) * size_of::<Complex<T>>() + raders
    }

    pub fn run(&self, unit: Unit<T>, points: &mut [Point], spare: &mut [Point]) {
        with_radix!(self.radix, self.large(unit, points, spare), |RADIX| self.unrolled::<RADIX>(unit, points));
    }

    fn unrolled<const RADIX: usize>(&self, unit: Unit<T>, points: &mut [Point]) {
        let (span, twiddles, roots) = (self.span, &self.twiddles[..], &self.roots[..]);
        if const { RADIX % 2 == 1 } && self.is_real {
            unit.run(
                #[inline(always)]
                || join_halves::<T, RADIX>(unit, points, span, twiddles, roots),
            );
        } else {
            unit.run(
                #[inline(always)]
                || join::<T, RADIX>(unit, points, span, twiddles, roots),
            );
        }
    }

    /// The points of each butterfly are copied aside, unless they are neighbours.
    fn large(&self, unit: Unit<T>, points: &mut [Point], spare: &mut [Point]) {
        let Join { radix, span, is_real, .. } = *self;
        let (x, spare) = spare.split_at_mut(radix);
        for block in points.chunks_exact_mut(radix * span) {
            if span == 1 {
                self.large_butterfly(unit, block, spare, is_real);
                continue;
            }
            unit.run(
                #[inline(always)]
                || {
                    for (j, twiddles) in self.twiddles.chunks_exact(radix - 1).enumerate() {
                        x[0] = block[j];
                        for (k, &twiddle) in (1..).zip(twiddles) {
                            x[k] = unit.product(block[k * span + j], unit.point(twiddle));
                        }
                        self.large_butterfly(unit, x, spare, is_real && j == 0);
                        for q in 0..radix {
                            if !is_real || q <= radix / 2 {
                                block[q * span + j] = x[q];
                            } else if j > 0 {
                                block[(radix - q) * span - j] = unit.conjugate(x[q]);
                            }
                        }
                    }
                },
            );
        }
    }

    #[inline(never)]
    fn large_butterfly(&self, unit: Unit<T>, x: &mut [Point], spare: &mut [Point], is_real: bool) {
        let roots = &self.roots[..];
        match &self.raders[usize::from(is_real)] {
            Some(rader) => rader.run(x, spare),
            None if is_real => unit.run(
                #[inline(always)]
                || unit.odd::<1, MOST_TOGETHER>(x, spare, roots),
            ),
            None => unit.run(
                #[inline(always)]
                || unit.odd::<2, { MOST_TOGETHER / 2 }>(x, spare, roots),
            ),
        }
    }
}

/// The spectra of a block. Their lengths are then known to be `span`, so that no index below that is checked again.
#[inline(always)]
pub fn spectra<E, const RADIX: usize>(mut block: &mut [E], span: usize) -> [&mut [E]; RADIX] {
    let mut spectra: [&mut [E]; RADIX] = std::array::from_fn(|_| Default::default());
    for k in 0..RADIX {
        spectra[k] = block.split_off_mut(..span).expect("a block has its spectra");
    }
    spectra
}

/// The points at position `j` of the spectra, times their twiddles if there are any.
#[inline(always)]
fn gathered<T: Float, const RADIX: usize>(
    unit: Unit<T>,
    spectra: &[&mut [Point]; RADIX],
    j: usize,
    twiddles: Option<&[Complex<T>]>,
) -> [Point; RADIX] {
    let mut x = [[ZERO; 2]; RADIX];
    for k in 0..RADIX {
        x[k] = match twiddles {
            Some(twiddles) if k > 0 => unit.product(spectra[k][j], unit.point(twiddles[k - 1])),
            _ => spectra[k][j],
        };
    }
    x
}

#[inline(always)]
fn join<T: Float, const RADIX: usize>(
    unit: Unit<T>,
    points: &mut [Point],
    span: usize,
    twiddles: &[Complex<T>],
    roots: &[Complex<T>],
) {
    if span == 1 {
        for x in points.as_chunks_mut().0 {
            unit.butterfly::<RADIX, 2>(x, roots);
        }
        return;
    }
    for block in points.chunks_exact_mut(RADIX * span) {
        let spectra = spectra::<_, RADIX>(block, span);
        for (j, twiddles) in (0..span).zip(twiddles.chunks_exact(RADIX - 1)) {
            let mut x = gathered(unit, &spectra, j, Some(twiddles));
            unit.butterfly::<RADIX, 2>(&mut x, roots);
            for q in 0..RADIX {
                spectra[q][j] = x[q];
            }
        }
    }
}

/// The same for real sequences. A result in the second half is written as its mirror image, which is in the first.
#[inline(always)]
fn join_halves<T: Float, const RADIX: usize>(
    unit: Unit<T>,
    points: &mut [Point],
    span: usize,
    twiddles: &[Complex<T>],
    roots: &[Complex<T>],
) {
    if span == 1 {
        for x in points.as_chunks_mut().0 {
            unit.butterfly::<RADIX, 1>(x, roots);
        }
        return;
    }
    for block in points.chunks_exact_mut(RADIX * span) {
        let spectra = spectra::<_, RADIX>(block, span);
        let mut x = gathered(unit, &spectra, 0, None);
        unit.butterfly::<RADIX, 1>(&mut x, roots);
        for q in 0..RADIX / 2 + 1 {
            spectra[q][0] = x[q];
        }
        for (j, twiddles) in (1..span).zip(twiddles[RADIX - 1..].chunks_exact(RADIX - 1)) {
            let mut x = gathered(unit, &spectra, j, Some(twiddles));
            unit.butterfly::<RADIX, 2>(&mut x, roots);
            spectra[0][j] = x[0];
            for q in 1..RADIX / 2 + 1 {
                spectra[q][j] = x[q];
                spectra[q - 1][span - j] = unit.conjugate(x[RADIX - q]);
            }
        }
    }
}

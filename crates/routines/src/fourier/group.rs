//! The transform of a *group* of sequences, one in each lane.
//!
//! No lane exchanges anything with another, so odd factors cost only their arithmetic, and a NaN stays in its sequence.
//! Whoever fills the slots puts each number where the passes want it, so nothing else needs reordering. The passes only
//! go forwards: an inverse transform is the forward one of the sequence read backwards.

use std::ops::Range;

use num_complex::Complex;

use super::joins::Join;
use super::points::{Float, Point};
use super::primes::radices;
use super::{number, root};
use crate::slots::{Unit, ZERO};

/// Up to this many points stay in the first cache through all their passes.
const CACHED_POINTS: usize = 384;

pub struct Group<T> {
    pub unit: Unit<T>,
    /// The slot of each real number of an input sequence.
    pub before: Vec<u32>,
    /// The other way round, if there are [`ends`](Group::ends): the element of the input that each point starts as.
    pub sources: Vec<u32>,
    /// The slots of an output sequence.
    pub after: Range<usize>,
    /// The points that the passes transform. One more follows them, for a bin that has no other place.
    count: usize,
    inverse: bool,
    /// Each joins the results of the one before.
    joins: Vec<Join<T>>,
    samples: Samples<T>,
}

enum Samples<T> {
    Complex,
    /// An even number of real ones, which are read as half as many complex ones. The spectrum of those is turned into
    /// their own, or back, in pairs of points that each have a twiddle: see [`mirror`].
    Even(Vec<([u32; 2], Complex<T>)>),
    /// An odd number of real ones. The inverse is then a forward transform too: that of the sums of each bin's two
    /// parts, whose own two parts add up to the samples.
    Odd(Vec<[u32; 2]>),
}

impl<T: Float> Group<T> {
    pub fn new(unit: Unit<T>, length: usize, inverse: bool, real: bool) -> Self {
        let is_odd = real && length % 2 == 1;
        let n = if real && !is_odd { length / 2 } else { length };
        let (mut places, mut joins) = (vec![0_u32], Vec::new());
        for radix in radices(n) {
            // Every `radix`th point of the longer sequence goes to one of the shorter ones.
            let span = places.len();
            places = places.iter().flat_map(|&place| (0..radix).map(move |k| (k * span) as u32 + place)).collect();
            joins.push(Join::new(unit, radix, span, is_odd));
        }
        if inverse && !is_odd {
            places[1..].reverse();
        }
        let has_ends = !real && joins.len() > 1 && joins.iter().all(Join::is_unrolled);
        let mut sources = vec![0; if has_ends { n } else { 0 }];
        places.iter().zip(0..sources.len()).for_each(|(&place, i)| sources[place as usize] = i as u32);
        places.push(n as u32);

        let parts = |places: &[u32]| places.iter().flat_map(|&place| [2 * place, 2 * place + 1]).collect();
        let (before, after) = match (real, is_odd, inverse) {
            (false, ..) => (parts(&places[..n]), 0..2 * n),
            (_, false, false) => (parts(&places[..n]), 0..2 * n + 2),
            (_, false, true) => (parts(&places), 0..2 * n),
            (_, true, false) => (places[..n].iter().map(|place| 2 * place).collect(), 0..n + 1),
            (_, true, true) => (parts(&places[..=n / 2]), n + 1..2 * n + 1),
        };
        let pair = |k: usize| match root::<T>(4 * k + length, 4 * length) {
            twiddle if inverse => ([places[k], places[n - k]], twiddle.conj()),
            twiddle => ([k as u32, (n - k) as u32], twiddle),
        };
        let samples = match real {
            false => Samples::Complex,
            true if is_odd => {
                Samples::Odd((1..=n / 2).filter(|_| inverse).map(|k| [places[k], places[n - k]]).collect())
            }
            true => Samples::Even((0..=n / 2).map(pair).collect()),
        };
        Group { unit, before, sources, after, count: n, inverse, joins, samples }
    }

    /// The first and the last pass, if they can be done [on the move](super::ends).
    pub fn ends(&self) -> Option<[&Join<T>; 2]> {
        (!self.sources.is_empty()).then(|| [&self.joins[0], &self.joins[self.joins.len() - 1]])
    }

    /// The points that the group takes.
    pub fn points(&self) -> usize {
        self.count + 1
    }

    /// The points that a transform needs beside those.
    pub fn spare_points(&self) -> usize {
        self.joins.iter().map(Join::spare_points).max().unwrap_or(0)
    }

    pub fn bytes(&self) -> usize {
        let pairs = match &self.samples {
            Samples::Complex => 0,
            Samples::Even(pairs) => size_of_val(&pairs[..]),
            Samples::Odd(pairs) => pairs.capacity() * size_of::<[u32; 2]>(),
        };
        let tables = (self.before.capacity() + self.sources.capacity()) * size_of::<u32>();
        tables + pairs + self.joins.iter().map(Join::bytes).sum::<usize>()
    }

    /// Transforms a group whose input is in its slots. The imaginary parts of the bins that are their own mirror images
    /// are ignored.
    pub fn transform(&self, points: &mut [Point], spare: &mut [Point]) {
        let (unit, n) = (self.unit, self.count);
        match &self.samples {
            Samples::Even(pairs) if self.inverse => {
                (points[0][1], points[n][1]) = (ZERO, ZERO);
                mirror::<T, false>(unit, points, pairs);
            }
            Samples::Odd(pairs) if self.inverse => add_parts(unit, points, pairs),
            _ => {}
        }
        match &self.joins[..] {
            [first, .., last] if n > CACHED_POINTS => {
                self.join_all_but_last(points, spare, &|part, points, spare| first.run(unit, &mut points[part], spare));
                last.run(unit, &mut points[..n], spare);
            }
            joins => joins.iter().for_each(|join| join.run(unit, &mut points[..n], spare)),
        }
        match &self.samples {
            Samples::Even(pairs) if !self.inverse => {
                points[n] = points[0];
                mirror::<T, true>(unit, points, pairs);
                (points[0][1], points[n][1]) = (ZERO, ZERO);
            }
            Samples::Odd(_) if self.inverse => add_parts_in_order(unit, points, n),
            Samples::Odd(_) => points[0][1] = ZERO,
            _ => {}
        }
    }

    /// Runs all passes but the last on some groups. `first` does the first pass, on a part of each group.
    pub fn join_all_but_last(&self, groups: &mut [Point], spare: &mut [Point], first: FirstPass<'_>) {
        self.join_before(self.joins.len() - 1, 0..self.count, groups, spare, first);
    }

    /// Runs the passes before this one on a range of each group. It finishes each part that fits in the cache before it
    /// begins the next.
    fn join_before(
        &self,
        pass: usize,
        range: Range<usize>,
        groups: &mut [Point],
        spare: &mut [Point],
        first: FirstPass<'_>,
    ) {
        let span = self.joins[pass].span;
        let length = (CACHED_POINTS / span).max(1) * span;
        for start in range.clone().step_by(length) {
            let part = start..range.end.min(start + length);
            let done = if length > CACHED_POINTS && pass > 1 {
                self.join_before(pass - 1, part.clone(), groups, spare, first);
                pass - 1
            } else {
                first(part.clone(), groups, spare);
                1
            };
            for points in groups.chunks_mut(self.points()) {
                self.joins[done..pass].iter().for_each(|join| join.run(self.unit, &mut points[part.clone()], spare));
            }
        }
    }
}

/// It is given a range of points, the groups, and the spare points.
type FirstPass<'a> = &'a dyn Fn(Range<usize>, &mut [Point], &mut [Point]);

/// With `s = x + ȳ` and `d = twiddle (x - ȳ)`, two points `x` and `y` become `s + d` and `conj(s - d)`, or half of that.
fn mirror<T: Float, const HALVES: bool>(unit: Unit<T>, points: &mut [Point], pairs: &[([u32; 2], Complex<T>)]) {
    unit.run(
        #[inline(always)]
        || {
            let half = unit.splat(number(0.5));
            for &([low, high], twiddle) in pairs {
                let [sum, difference] = unit.both(points[low as usize], points[high as usize]);
                let (s, d) = ([sum[0], difference[1]], unit.product([difference[0], sum[1]], unit.point(twiddle)));
                let mut x = [unit.plus(s[0], d[0]), unit.plus(s[1], d[1])];
                let mut y = [unit.minus(s[0], d[0]), unit.minus(d[1], s[1])];
                if HALVES {
                    x = [unit.times(x[0], half), unit.times(x[1], half)];
                    y = [unit.times(y[0], half), unit.times(y[1], half)];
                }
                points[high as usize] = y;
                points[low as usize] = x;
            }
        },
    );
}

/// Turns the bins of an odd number of real samples into the real sequence that adds the two parts of each. A pair is
/// the places of a bin and of its mirror image.
fn add_parts<T: Float>(unit: Unit<T>, points: &mut [Point], pairs: &[[u32; 2]]) {
    unit.run(
        #[inline(always)]
        || {
            for &[own, image] in pairs {
                let [re, im] = points[own as usize];
                (points[own as usize][0], points[image as usize][0]) = (unit.plus(re, im), unit.minus(re, im));
            }
        },
    );
}

/// The same for bins that are in order. The sequence follows them, in order too.
fn add_parts_in_order<T: Float>(unit: Unit<T>, points: &mut [Point], count: usize) {
    let (bins, samples) = points.split_at_mut(count / 2 + 1);
    let (low, high) = samples.as_flattened_mut()[..count].split_at_mut(bins.len());
    low[0] = bins[0][0];
    unit.run(
        #[inline(always)]
        || {
            for ((&[re, im], own), image) in bins[1..].iter().zip(&mut low[1..]).zip(high.iter_mut().rev()) {
                (*own, *image) = (unit.plus(re, im), unit.minus(re, im));
            }
        },
    );
}

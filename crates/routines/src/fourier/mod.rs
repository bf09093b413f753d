//! Fourier transforms along one axis of an array.
//!
//! Many sequences are transformed side by side, in the `lanes` of vectors. One `long` sequence is cut into many. What is
//! left goes to rustfft, a `single` sequence at a time.

mod butterflies;
mod crew;
mod ends;
mod group;
mod joins;
mod lanes;
mod long;
mod moves;
mod points;
mod primes;
mod shuffles;
mod single;
mod turning;

use std::f64::consts::FRAC_PI_2;

use crate::slots::Unit;
use bytemuck::{Pod, cast_slice};
pub use crew::Crew;
use lanes::InLanes;
use long::Long;
use num_complex::Complex;
use points::Float;
use rustfft::FftNum;
use single::Planned;

/// The bytes of a plan that do not grow with its length.
const PLAN_OVERHEAD: usize = 8 << 10;
/// The fewest columns that are transformed where they lie.
const LEAST_COLUMNS: usize = 4;
/// The most points of a sequence in a lane. Their group then takes 8 MB.
const MOST_IN_LANES: usize = 1 << 17;
/// Complex rows up to this length do not repay being turned into lanes, if rustfft fills its vectors from a single one.
const SHORT_ROW: usize = 64;
/// Several rows beyond this length are worth sharing among threads.
const SHARED_ROW: usize = 2048;
/// The points beyond which a sequence is cut into columns: one of a few, and one of many rows.
const LONG_ALONE: usize = 1 << 13;
const LONG_ROW: usize = 1 << 15;

/// What is transformed, and which way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    /// The number of samples in time, at least 1.
    pub length: usize,
    /// Whether the exponent is positive.
    pub inverse: bool,
    /// Whether the samples in time are real, so that only the first `length / 2 + 1` bins are kept.
    pub real: bool,
    /// Whether the numbers are made of `f64`s, and not `f32`s.
    pub double: bool,
    /// How the sequences will come. It chooses the method, and so must not depend on how threads share them.
    pub batch: Batch,
}

impl Transform {
    /// The length of the complex transform. A real sequence of even length is read as a complex one of half that.
    fn points(self) -> usize {
        if self.real && self.length.is_multiple_of(2) { self.length / 2 } else { self.length }
    }

    /// The real numbers in an element of the input, and in one of the output.
    fn parts(self) -> [usize; 2] {
        [!self.inverse, self.inverse].map(|is_time| if self.real && is_time { 1 } else { 2 })
    }

    /// The elements of a sequence of the input, and of one of the output.
    fn heights(self) -> [usize; 2] {
        [!self.inverse, self.inverse]
            .map(|is_time| if self.real && !is_time { self.length / 2 + 1 } else { self.length })
    }

    /// The real numbers of those sequences.
    fn numbers(self) -> [usize; 2] {
        [0, 1].map(|side| self.parts()[side] * self.heights()[side])
    }

    fn element_bytes(self) -> [usize; 2] {
        self.parts().map(|parts| parts * if self.double { 8 } else { 4 })
    }
}

/// How many sequences are transformed together, and how they lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Batch {
    /// Too few to fill the lanes of a vector.
    Few,
    /// Rows enough for that, but up to half of the lanes may be idle, and threads may have only one group to share.
    Several,
    /// Many, one after another or only a few side by side.
    Rows,
    /// Many, side by side.
    Columns,
}

impl Batch {
    /// The columns of `count` matrices that are `width` wide. Each is a row if that is 1.
    pub fn of(count: usize, width: usize) -> Batch {
        match (count * width, width) {
            (_, LEAST_COLUMNS..) => Batch::Columns,
            (16.., _) => Batch::Rows,
            (8.., _) => Batch::Several,
            _ => Batch::Few,
        }
    }
}

/// A planned transform.
///
/// Arrays are given as their aligned bytes. If `input` is empty, complex sequences in `output` are transformed in place.
/// The results are multiplied by a positive `scale`.
pub trait Plan: Send + Sync {
    /// Transforms each of some consecutive sequences.
    fn rows(&self, crew: Crew<'_>, scale: f64, input: &[u8], output: &mut [u8]);

    /// Transforms each column of some matrices that are `width` wide.
    fn columns(&self, crew: Crew<'_>, scale: f64, width: usize, input: &[u8], output: &mut [u8]);

    /// No less than the memory that the plan holds.
    fn bytes(&self) -> usize;
}

/// Plans a transform.
pub fn plan(transform: Transform) -> Box<dyn Plan> {
    if transform.double { choose::<f64>(transform) } else { choose::<f32>(transform) }
}

fn choose<T: Float>(transform: Transform) -> Box<dyn Plan> {
    let Some(unit) = Unit::<T>::new() else { return Box::new(Planned::<T>::new(transform)) };
    let (Transform { real, double, batch, .. }, points) = (transform, transform.points());
    let fits_lanes = match batch {
        Batch::Few => false,
        // With these factors, rustfft is nearly as quick for a row as full lanes are, or two threads make up for it.
        Batch::Several if !double && points > SHARED_ROW => real || !has_only(&[2, 3, 5], points),
        Batch::Several => real || !has_only(&[2, 3], points),
        Batch::Rows => real || points > SHORT_ROW || !has_only(&[2, 3], points),
        Batch::Columns => true,
    } && points <= MOST_IN_LANES;
    let is_long = points > if batch == Batch::Few { LONG_ALONE } else { LONG_ROW };
    if is_long && !(fits_lanes && batch == Batch::Columns) {
        // A long prime cannot be cut, and a group of such rows would outgrow the cache.
        return match Long::new(unit, transform, MOST_IN_LANES) {
            Some(plan) => Box::new(plan),
            None => Box::new(Planned::<T>::new(transform)),
        };
    }
    if fits_lanes { Box::new(InLanes::new(unit, transform)) } else { Box::new(Planned::<T>::new(transform)) }
}

/// `exp(-2πi k / n)`. It is exact at each quarter turn.
fn root<T: FftNum>(k: usize, n: usize) -> Complex<T> {
    let quarters = (4 * k + n / 2) / n;
    let (sin, cos) = (FRAC_PI_2 * ((4 * k) as f64 - (quarters * n) as f64) / n as f64).sin_cos();
    let (re, im) = [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarters % 4];
    Complex::new(number(re), number(-im))
}

/// The numbers of an input. An empty one need not be aligned.
fn numbers_of<T: Pod>(input: &[u8]) -> &[T] {
    if input.is_empty() { &[] } else { cast_slice(input) }
}

/// Whether `length` has no prime factors but these.
fn has_only(primes: &[usize], mut length: usize) -> bool {
    for &prime in primes {
        while length.is_multiple_of(prime) {
            length /= prime;
        }
    }
    length == 1
}

fn number<T: FftNum>(value: f64) -> T {
    T::from_f64(value).expect("a float holds any number")
}

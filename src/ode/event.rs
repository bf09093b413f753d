//! Finding where the event's function passes through zero.

use tracelift_ir::DType::{Bool, F32};

use super::field::Field;
use super::options::Crossing;
use super::step::Piece;
use crate::ops::{full, zeros};
use crate::tracing::Array;
use crate::transforms::{fori_loop, jvp, stop_gradient};
use crate::tree::Tree;

/// The function is looked at this many times in each step, since the state may be far smoother than it is.
const SAMPLES: usize = 8;
/// A bound on `|g g''| / g'²`, which is 1/2 for a function `g` that touches zero as a square does, and 0 where one crosses.
const CURVED: f64 = 0.1;

/// What has been seen of the function.
#[derive(Clone, Tree)]
pub(super) struct Watch {
    /// Its latest value.
    pub level: Array,
    /// Its value at the last sample before it crossed, or 0 if it has not.
    pub before: Array,
    /// The fraction of the step at which that sample is.
    pub fraction: Array,
    /// Whether it crossed at the edge of the slope's domain.
    pub is_at_edge: Array,
}

impl Watch {
    pub fn start(event: &Field, time: &Array, state: &Array) -> Watch {
        let level = event.at(time, state);
        Watch { before: level.zeros_like(), level, fraction: time.zeros_like(), is_at_edge: zeros([], Bool) }
    }

    pub fn has_crossed(&self) -> Array {
        self.before.not_equal(0)
    }

    /// What is seen over the next step.
    pub fn over(&self, event: &Field, piece: &Piece, crossing: Crossing) -> (Watch, Samples) {
        let fraction = |sample: usize| full([], sample as f64 / SAMPLES as f64, self.fraction.dtype());
        let level = |sample| {
            let time = piece.span.after(sample as f64 / SAMPLES as f64);
            event.at(&time, &piece.state_after(&fraction(sample)))
        };
        let levels: Vec<Array> = [self.level.clone()].into_iter().chain((1..=SAMPLES).map(level)).collect();

        let mut seen = Watch { level: levels[SAMPLES].clone(), ..self.clone() };
        for sample in (0..SAMPLES).rev() {
            let (before, after) = (&levels[sample], &levels[sample + 1]);
            let crosses = match crossing {
                Crossing::Falling => before.greater(0) & after.less_equal(0),
                Crossing::Rising => before.less(0) & after.greater_equal(0),
                Crossing::Either => before.not_equal(0) & (before.sign() * after).less_equal(0),
            };
            seen.before = crosses.select(before, &seen.before);
            seen.fraction = crosses.select(fraction(sample), &seen.fraction);
        }
        (seen, Samples(levels))
    }

    /// The last fraction of the step at which the function has not passed through zero, by bisection.
    pub fn root(&self, event: &Field, piece: &Piece) -> Array {
        let (event, piece, side) = (event.frozen(), stop_gradient(piece), self.before.sign());
        let level = |fraction: &Array| &side * event.at(&piece.time_after(fraction), &piece.state_after(fraction));
        let halve = |_: &Array, (low, high): &(Array, Array)| {
            let middle = 0.5 * (low + high);
            let is_before = level(&middle).greater(0);
            (is_before.select(&middle, low), is_before.select(high, &middle))
        };
        let bits = if self.fraction.dtype() == F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let (low, high) = fori_loop(0, bits, halve, &(self.fraction.clone(), &self.fraction + 1.0 / SAMPLES as f64));
        level(&high).equal(0).select(high, low)
    }
}

/// The function's values over one step, from its start to its end.
pub(super) struct Samples(Vec<Array>);

impl Samples {
    /// It is above 0 if they bend so much, for their distance from zero, that the function might have crossed between
    /// them. It is NaN if one is NaN.
    pub fn roughness(&self) -> Array {
        let roughness = self.0.windows(3).map(|near| {
            4.0 * (&near[0] - 2.0 * &near[1] + &near[2]).abs() - (near[0].abs() + near[1].abs() + near[2].abs())
        });
        roughness.reduce(|a, b| a.maximum(b)).expect("there are samples")
    }

    /// Whether the function heads for a zero within so many `steps` of the middle, at a rate that changes wholly on the way.
    pub fn curves_into_zero(&self, steps: &Array) -> Array {
        let [first, middle, last] = [0, SAMPLES / 2, SAMPLES].map(|sample| &self.0[sample]);
        let (fall, bend) = (first - last, 4.0 * (first - 2.0 * middle + last));
        let ahead = middle / &fall;
        ahead.greater(0) & ahead.less_equal(steps) & (ahead * bend / fall).abs().greater(CURVED)
    }
}

/// How much later than `time` the function is zero. That is 0, with the derivatives of the root up to `order`. `state`
/// gives the solution so much later.
pub(super) fn delay(event: &Field, time: &Array, state: impl Fn(&Array) -> Array, order: usize) -> Array {
    let (level, zero) = (|delay: &Array| event.at(&(time + delay), &state(delay)), time.zeros_like());
    if order == 0 {
        return zero;
    }
    // Each of these steps of Newton's method makes one more derivative right.
    let (residual, rate) = stop_gradient(&jvp(level, &zero, &time.ones_like()));
    (0..order).fold(zero, |delay, _| &delay - ((level(&delay) - &residual) / &rate).cast_like(time))
}

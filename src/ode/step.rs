//! What a step of either method starts from, and what it gives.

use crate::tracing::Array;
use crate::tree::Tree;

/// A state and its slope. Each step ends by computing the slope that the next one starts with.
#[derive(Clone, Tree)]
pub(super) struct Point {
    pub state: Array,
    pub slope: Array,
}

/// The times at which a step starts and ends.
#[derive(Clone, Tree)]
pub(super) struct Span {
    pub start: Array,
    pub end: Array,
}

impl Span {
    /// It is negative for a step backwards.
    pub fn length(&self) -> Array {
        &self.end - &self.start
    }

    /// The time after a fraction of the step, which is never beyond its end.
    pub fn after(&self, fraction: f64) -> Array {
        if fraction == 1.0 { self.end.clone() } else { &self.start + fraction * self.length() }
    }
}

/// How the state changes over a step: after the fraction `s` of it, by `s (total + (1 - s) (a + s b + s² c))`, where
/// `a`, `b` and `c` are the `bends`. This form is exact at both ends.
#[derive(Clone, Tree)]
pub(super) struct Change {
    pub total: Array,
    pub bends: [Array; 3],
}

impl Change {
    pub fn straight(total: Array) -> Change {
        Change { bends: [(); 3].map(|()| total.zeros_like()), total }
    }

    pub fn after(&self, fraction: &Array) -> Array {
        let (s, [a, b, c]) = (&fraction.cast_like(&self.total), &self.bends);
        s * (&self.total + (1.0 - s) * (a + s * (b + s * c)))
    }
}

#[derive(Clone, Tree)]
pub(super) struct Step {
    pub end: Point,
    pub change: Change,
    /// An estimate of the error at the end.
    pub error: Array,
    /// One of the error halfway, if that may be large when the other is not.
    pub error_halfway: Option<Array>,
}

/// The solution over one step.
#[derive(Clone, Tree)]
pub(super) struct Piece {
    pub span: Span,
    pub first: Array,
    pub change: Change,
}

impl Piece {
    /// One that stays at the state.
    pub fn constant(time: &Array, state: &Array) -> Piece {
        let span = Span { start: time.clone(), end: time.clone() };
        Piece { span, first: state.clone(), change: Change::straight(state.zeros_like()) }
    }

    pub fn time_after(&self, fraction: &Array) -> Array {
        &self.span.start + fraction * self.span.length()
    }

    pub fn state_after(&self, fraction: &Array) -> Array {
        &self.first + self.change.after(fraction)
    }
}

/// The sum of the first stages, each times its weight.
pub(super) fn combine(weights: &[f64], stages: &[Array]) -> Array {
    let terms = weights.iter().zip(stages).map(|(&weight, stage)| weight * stage);
    terms.reduce(|sum, term| sum + term).expect("there is a stage")
}
